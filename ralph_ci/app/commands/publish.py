"""`ralph-ci publish`: a finished run, brought to its pull or merge request."""

import os
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_ci import reports
from ralph_ci.app.config_loading import open_repository
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.masking import mask
from ralph_ci.core.results import PATCH_FILE, RunResult
from ralph_ci.core.text import counted
from ralph_ci.hosts import detect_host, publishing
from ralph_ci.hosts.base import Host
from ralph_ci.hosts.request import Forge
from ralph_ci.reports.folder import read_run
from ralph_ci.system.console import show, tell

_LARGEST_PATCH = 100 * 2**20
_LONGEST_COMMENT = 64_000
_START_OF_A_FILES_DIFF = re.compile(r"^(?=diff --git )", re.MULTILINE)


class PublishOptions(NamedTuple):
    comment: bool
    suggest: bool
    push: bool
    key: str
    """Tells apart the comments of several jobs on one request."""


def publish(folder: Path, options: PublishOptions) -> bool:
    """Says what it does as it goes. Gives False where fixes were to be pushed, and were not."""
    result = read_run(folder)
    host = detect_host()
    patch = _read_patch(folder, result)
    if not host.invocation.in_ci:
        raise UsageError("`publish` works in a job of GitHub Actions or GitLab CI. Here, use `ralph-ci report`.")
    writes = options.comment or options.suggest
    if not patch and not writes:
        show("The run has no fixes to push.")

    if options.push and patch:
        delivery = _push(host, result, patch)
        if delivery:
            result = result._replace(delivery=delivery, undelivered_files=())
            patch = b""
    if writes:
        try:
            _comment_and_suggest(host, result, folder, patch, options)
        except RalphError as error:
            _warn(f"Nothing was commented. {error}")
    return not (options.push and patch)


def _warn(text: str) -> None:
    tell(f"Warning: {text}")


def _read_patch(folder: Path, result: RunResult) -> bytes:
    """Empty where there are no fixes, or the run has delivered them itself."""
    path = folder / PATCH_FILE
    if not os.path.lexists(path) or (result.delivery and not result.undelivered_files):
        return b""
    if path.is_symlink() or not path.is_file():
        raise UsageError(f"{path} is no plain file, so no run wrote it. Download the run's folder again.")
    if path.stat().st_size > _LARGEST_PATCH:
        raise UsageError(f"{path} is larger than {_LARGEST_PATCH >> 20} MiB. Apply it yourself.")
    return path.read_bytes()


def _push(host: Host, result: RunResult, patch: bytes) -> str | None:
    try:
        request = host.request()
        if request is None:
            raise RalphError("This job belongs to no pull or merge request. Use `run --on-fix push` or `--branch`.")
        done = publishing.push(host.remote(open_repository()), request, result, patch)
    except RalphError as error:
        _warn(f"The fixes were not pushed, and stay in {PATCH_FILE}. {error}")
        return None
    show(done)
    return done


def _comment_and_suggest(host: Host, result: RunResult, folder: Path, patch: bytes, options: PublishOptions) -> None:
    forge = host.forge()
    if forge is None:
        show("This job belongs to no pull or merge request, so there is nothing to comment on.")
        return
    title = "The fixes"
    diffs = _START_OF_A_FILES_DIFF.split(patch.decode(errors="replace"))[1:]
    fix_step = ""
    if options.suggest and patch:
        suggested = _suggest(host, forge, result, patch)
        if suggested is not None:
            title = "Fixes that are not among the suggestions"
            diffs = list(suggested.diffs.values())
            fix_step = _step_for(suggested)
    if not options.comment and not diffs:
        return

    marker = _comment_marker(options.key + mask(result.shard))
    summary = reports.render_comment(result, folder, fix_step)
    body = f"{marker}\n{summary}\n<sub>For commit {forge.request.source_commit[:12]}</sub>\n"
    if diffs:
        body += "\n" + publishing.folded_diffs(title, diffs, _LONGEST_COMMENT - len(body))
    show(f"{forge.comment(marker, body)} the comment on {forge.name}.")


def _comment_marker(key: str) -> str:
    """Hidden in the comment, so that a later run finds it and updates it."""
    safe_key = re.sub("[^A-Za-z0-9_./]+", "-", key)[:100]
    return f"<!-- ralph-ci comment {safe_key} -->"


def _suggest(host: Host, forge: Forge, result: RunResult, patch: bytes) -> publishing.Suggested | None:
    """None where no fix could be suggested."""
    note_on = partial(reports.suggestion_note, result)
    try:
        suggested = publishing.suggest(host.remote(open_repository()), forge, result, patch, note_on)
    except RalphError as error:
        _warn(f"No suggestions were made. {error}")
        return None
    if suggested.problem:
        _warn(f"Not all suggestions were posted. {suggested.problem}")
    show(f"{forge.name.capitalize()} has {counted(suggested.posted, 'suggestion')} from this run.")
    return suggested


def _step_for(suggested: publishing.Suggested) -> str:
    """Empty where the patch is the only way to take the fixes."""
    if not suggested.posted:
        return ""
    step = f"Review and apply the {counted(suggested.posted, 'suggestion')} on this request."
    if suggested.diffs:
        step += " Make the other fixes, which stand at the end of this comment, by hand."
    return step
