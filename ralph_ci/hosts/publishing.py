"""Bringing a finished run's fixes to its request. The run came as an artifact, so what it claims is checked."""

from typing import NamedTuple

from ralph_ci.core.config import BASELINE_NAME, CONFIG_NAMES
from ralph_ci.core.errors import RalphError
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.results import RunResult
from ralph_ci.core.text import counted, fenced, plain, some_paths
from ralph_ci.hosts.api import ApiError
from ralph_ci.hosts.forge import Forge
from ralph_ci.hosts.payload import commit_or_nothing
from ralph_ci.hosts.pushing import Fixes, carried_over, push_onto
from ralph_ci.hosts.request import Request
from ralph_ci.hosts.suggestions import suggestions_by_file
from ralph_ci.system.masking import mask
from ralph_ci.workspace import commits, proposals
from ralph_ci.workspace.history import parents
from ralph_ci.workspace.remote import Remote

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
    """Raises RalphError unless the run judged this request as it was when the pipeline started."""
    repo = remote.repo
    head = commit_or_nothing(result.head)
    source = request.source_commit
    if not head or not source:
        raise RalphError("The run or the host names no commit.")
    remote.fetch_commit(source, f"refs/heads/{request.source_branch}")
    remote.fetch_commit(head)
    if head != source and parents(repo, head)[1:] != [source]:
        raise RalphError(f"The run judged {head[:12]}, but the request is at {source[:12]}. Publish its own run.")
    tree = proposals.tree_after_patch(repo, head, patch)
    paths = commits.differing(repo, head, tree)
    if unlisted := sorted(set(paths) - set(result.fixed_files)):
        raise RalphError(f"fixes.patch changes {some_paths(unlisted)}, which the run does not list as fixed.")
    return Fixes(head, tree, paths, "".join(filter(str.isalnum, result.id))[:40])


def push(remote: Remote, request: Request, result: RunResult, patch: bytes) -> str:
    if (
        result.open_failures
        or result.status not in ("green", "red")
        or any(it.fails_the_run for it in result.subagents)
    ):
        raise RalphError("The run did not converge, so nothing vouches for them.")
    destination = request.destination()
    fixes = fixes_of(remote, request, result, patch)
    if guarded := _RUNS_WITH_SECRETS.select(fixes.paths):
        raise RalphError(f"They change {some_paths(guarded)}, which an artifact may not. Apply fixes.patch yourself.")
    return f"The fixes were pushed as {push_onto(remote, destination, fixes)[:12]}."


def suggest(remote: Remote, forge: Forge, result: RunResult, patch: bytes) -> Suggested:
    repo = remote.repo
    request = forge.request
    head = request.source_commit
    fixed = carried_over(repo, fixes_of(remote, request, result, patch), head)
    count = 0
    diffs = {}
    problem = ""
    for path, suggestions in suggestions_by_file(repo, _diff_base(remote, request), head, fixed).items():
        diff = proposals.readable_diff(repo, head, fixed, path)
        posted = 0
        if not problem and count + len(suggestions) <= MOST_SUGGESTIONS and mask(diff) == diff:
            try:
                posted = sum(map(forge.suggest, suggestions))
            except ApiError as error:
                problem = str(error)
        count += posted
        if not posted or posted < len(suggestions):
            diffs[path] = diff
    return Suggested(count, diffs, problem)


def _diff_base(remote: Remote, request: Request) -> str:
    target = request.diff_base or request.target_commit
    if target:
        remote.fetch_commit(target, f"refs/heads/{request.target_branch}")
    if base := request.diff_base or (target and remote.merge_base(request.source_commit, target)):
        return base
    raise RalphError("The request's base is unknown.")


def folded_diffs(title: str, diffs: list[str], room: int) -> str:
    """Markdown of about `room` characters at most. Each file's diff is shown whole or not at all."""
    shown = []
    for diff in diffs:
        if len(block := fenced(plain(diff), "diff")) < room:
            shown.append(block)
            room -= len(block) + 2
    if len(shown) < len(diffs):
        shown.append(f"Too long to show: {counted(len(diffs) - len(shown), 'file')}. All are in `fixes.patch`.")
    return "\n\n".join([f"<details><summary>{title}</summary>", *shown, "</details>"])
