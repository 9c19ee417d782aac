"""`ralph-ci publish`."""

import os
import re
from pathlib import Path

import click

from ralph_ci import reports
from ralph_ci.app.config_loading import open_repository
from ralph_ci.core.errors import GREEN, RED, RalphError, UsageError
from ralph_ci.core.results import RunResult
from ralph_ci.core.text import counted
from ralph_ci.hosts import Host, detect_host, publishing
from ralph_ci.hosts.forge import Forge
from ralph_ci.reports.folder import PATCH_FILE
from ralph_ci.system.console import show, tell
from ralph_ci.system.masking import mask

_LARGEST_PATCH = 100 * 2**20
_LONGEST_COMMENT = 64_000


@click.command("publish")
@click.argument("folder", type=click.Path(path_type=Path), metavar="DIR")
@click.option("--comment", is_flag=True, help="Write one comment, or update it. The default when no flag is given.")
@click.option("--suggest", is_flag=True, help="Post the fixes as suggestions; the rest go into the comment.")
@click.option("--push", is_flag=True, help="Push a converged run's fixes to the request's branch.")
@click.option("--key", default="ralph-ci", help="Tells apart the comments of several jobs on one request.")
def command(folder: Path, comment: bool, suggest: bool, push: bool, key: str) -> int:
    """Bring a finished run to its pull or merge request, from a CI job that runs no agent.

    The token comes from RALPH_CI_TOKEN. --suggest and --push need a checkout, of any commit.
    Exits 0 whatever the run's verdict, and when a comment is refused; 1 when --push could not push the fixes.

    \b
    Examples:
      ralph-ci publish downloads/ralph-ci --comment --suggest
      ralph-ci publish downloads/ralph-ci --push
    """
    result = reports.read_run(folder)
    host = detect_host()
    patch = _read_patch(folder, result)
    if not host.invocation.in_ci:
        raise UsageError("`publish` works in a job of GitHub Actions or GitLab CI. Here, use `ralph-ci report`.")
    pushed = None
    if push and patch:
        pushed = _push(host, result, patch)
    if pushed:
        result = result._replace(delivery=pushed, undelivered_files=())
        patch = b""
    if comment or suggest or not push:
        try:
            _write(host, result, folder, patch, suggest=suggest, comment=comment or not suggest, key=key)
        except RalphError as error:
            _warn(f"Nothing was commented. {error}")
    elif not patch and not pushed:
        show("The run has no fixes to push.")
    if push and patch:
        return RED
    return GREEN


def _warn(text: str) -> None:
    tell(f"Warning: {mask(text)}")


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


def _write(
    host: Host, result: RunResult, folder: Path, patch: bytes, *, suggest: bool, comment: bool, key: str
) -> None:
    forge = host.forge()
    if forge is None:
        show("This job belongs to no pull or merge request, so there is nothing to comment on.")
        return
    title = "The fixes"
    diffs = re.split(r"(?m)^(?=diff --git )", patch.decode(errors="replace"))[1:]
    if suggest and patch and (rest := _suggest(host, forge, result, patch)) is not None:
        title = "Fixes that are not among the suggestions"
        diffs = rest
    if comment or diffs:
        marker = f"<!-- ralph-ci comment {re.sub('[^A-Za-z0-9_./]+', '-', key + result.shard)[:100]} -->"
        summary = reports.render("markdown", result, folder).decode()
        body = f"{marker}\n{summary}\n<sub>For commit {forge.request.source_commit[:12]}</sub>\n"
        if diffs:
            body += "\n" + publishing.folded_diffs(title, diffs, _LONGEST_COMMENT - len(body))
        show(f"{forge.comment(marker, mask(body))} the comment on {forge.name}.")


def _suggest(host: Host, forge: Forge, result: RunResult, patch: bytes) -> list[str] | None:
    """The diffs that are left for the comment; None for all of them."""
    try:
        suggested = publishing.suggest(host.remote(open_repository()), forge, result, patch)
    except RalphError as error:
        _warn(f"No suggestions were made. {error}")
        return None
    if suggested.problem:
        _warn(f"Not all suggestions were posted. {suggested.problem}")
    show(f"{forge.name.capitalize()} has {counted(suggested.posted, 'suggestion')} from this run.")
    return list(suggested.diffs.values())
