"""Bringing a finished run's fixes to its request. The run came as an artifact, so what it claims is checked."""

from collections.abc import Callable
from typing import NamedTuple

from ralph_ci.core.config import BASELINE_NAME, CONFIG_NAMES
from ralph_ci.core.errors import RalphError
from ralph_ci.core.masking import mask
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.results import RunResult, doubts_of
from ralph_ci.core.text import counted, fenced, plain, some_paths
from ralph_ci.git import commits, proposals
from ralph_ci.git.history import parents
from ralph_ci.git.remote import Remote
from ralph_ci.hosts.api import ApiError
from ralph_ci.hosts.payload import commit_or_nothing
from ralph_ci.hosts.pushing import Fixes, carried_over, push_onto
from ralph_ci.hosts.request import Forge, Request
from ralph_ci.hosts.suggestions import suggestions_by_file

MOST_SUGGESTIONS = 30
_RUNS_WITH_SECRETS = Patterns(
    ["/.github/workflows/", "/.github/actions/", "/.gitlab/ci/", "*.gitlab-ci.{yml,yaml}", *CONFIG_NAMES, BASELINE_NAME]
)


class Suggested(NamedTuple):
    posted: int
    diffs: dict[str, str]
    """By file, the fixes that found no place as suggestions."""
    problem: str = ""


def fixes_of(remote: Remote, request: Request, result: RunResult, patch: bytes) -> Fixes:
    """Applies `patch` to the judged commit.

    Raises RalphError unless the run judged this request as it was when the pipeline started.
    """
    repo = remote.repo
    head = commit_or_nothing(result.head)
    source = request.source_commit
    if not head or not source:
        raise RalphError("The run or the host names no commit.")
    remote.fetch_commit(source, request.source_ref)
    remote.fetch_commit(head)
    # A trial merge has the request as its second parent.
    if head != source and parents(repo, head)[1:] != [source]:
        raise RalphError(f"The run judged {head[:12]}, but the request is at {source[:12]}. Publish its own run.")
    tree = proposals.tree_after_patch(repo, head, patch)
    paths = commits.differing(repo, head, tree)
    unlisted = sorted(set(paths) - set(result.fixed_files))
    if unlisted:
        raise RalphError(f"fixes.patch changes {some_paths(unlisted)}, which the run does not list as fixed.")
    run_id = "".join(filter(str.isalnum, mask(result.id)))[:40]
    return Fixes(base=head, tree=tree, paths=paths, run_id=run_id, authors=result.subagents)


def push(remote: Remote, request: Request, result: RunResult, patch: bytes) -> str:
    """Pushes a converged run's fixes to the request's branch, and gives a sentence that says so."""
    has_verdict = result.status in ("green", "red")
    has_failures = result.open_failures or any(entry.fails_the_run for entry in result.subagents)
    if has_failures or not has_verdict:
        raise RalphError("The run did not converge, so nothing vouches for them.")
    destination = request.destination()
    fixes = fixes_of(remote, request, result, patch)
    guarded = _RUNS_WITH_SECRETS.select(fixes.paths)
    if guarded:
        raise RalphError(f"They change {some_paths(guarded)}, which an artifact may not. Apply fixes.patch yourself.")
    commit = push_onto(remote, destination, fixes)
    return f"The fixes were pushed as {commit[:12]}."


def suggest(remote: Remote, forge: Forge, result: RunResult, patch: bytes, note_on: Callable[[str], str]) -> Suggested:
    """Posts the fixes as suggestions, file by file, until the API refuses one. `note_on` explains a file's."""
    repo = remote.repo
    request = forge.request
    head = request.source_commit
    fixed = carried_over(repo, fixes_of(remote, request, result, patch), head)
    by_file = suggestions_by_file(repo, _diff_base(remote, request), head, fixed)
    # A fix that may be a shortcut is not to be taken with one click.
    doubted = {doubt.path for doubt in doubts_of(result)}
    total = 0
    diffs = {}
    problem = ""
    for path, suggestions in by_file.items():
        diff = proposals.readable_diff(repo, head, fixed, path)
        has_room = total + len(suggestions) <= MOST_SUGGESTIONS
        # A masked suggestion would write the mask into the file.
        holds_secret = mask(diff) != diff
        posted = 0
        if has_room and not holds_secret and path not in doubted and not problem:
            try:
                note = note_on(path)
                posted = sum(forge.suggest(suggestion, note) for suggestion in suggestions)
            except ApiError as error:
                problem = str(error)
        total += posted
        if not suggestions or posted < len(suggestions):
            diffs[path] = diff
    return Suggested(total, diffs, problem)


def _diff_base(remote: Remote, request: Request) -> str:
    """The commit that the host's own diff of the request starts from."""
    if request.diff_base:
        remote.fetch_commit(request.diff_base, request.target_ref)
        return request.diff_base
    if request.target_commit:
        remote.fetch_commit(request.target_commit, request.target_ref)
        if base := remote.merge_base(request.source_commit, request.target_commit):
            return base
    raise RalphError("The request's base is unknown.")


def folded_diffs(title: str, diffs: list[str], room: int) -> str:
    """Markdown of about `room` characters at most. Each file's diff is shown whole or not at all."""
    shown = []
    for diff in diffs:
        block = fenced(mask(plain(diff)), "diff")
        if len(block) < room:
            shown.append(block)
            room -= len(block) + 2
    left_out = len(diffs) - len(shown)
    if left_out:
        shown.append(f"Too long to show: {counted(left_out, 'file')}. All are in `fixes.patch`.")
    return "\n\n".join([f"<details><summary>{title}</summary>", *shown, "</details>"])
