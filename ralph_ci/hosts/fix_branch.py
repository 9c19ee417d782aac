"""The `--branch`: the judged commit, with the fixes that still wait and people's own commits. It is never forced."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import NamedTuple

from ralph_ci.core.changes import PastFix
from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import diff
from ralph_ci.git import commits
from ralph_ci.git.file_log import includes, read_file_log, resolved_by_people
from ralph_ci.git.history import tree_of
from ralph_ci.git.remote import Moved, Remote
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.hosts.pushing import Fixes
from ralph_ci.hosts.reverts import Allowed, without_reverted

SEARCHED_COMMITS = 1_000
"""How far back a revert or a squash merge is looked for."""


class BranchUpdate(NamedTuple):
    commit: str | None = None
    """The commit with new fixes, if there were any."""
    waiting: tuple[str, ...] = ()
    """The files whose fixes the branch now holds, and the judged commit lacks."""
    reverted: Mapping[str, str] = MappingProxyType({})


class _CaughtUp(NamedTuple):
    """The branch with the judged commit merged in."""

    tree: str
    parents: tuple[str, ...]
    ours: Collection[str] = ()
    """The paths that ralph-ci's unmerged commits touch."""
    peoples: Collection[str] = ()
    was_squashed: bool = False
    """The judged commit has got some of the branch's work, but not its commits."""


def update_fix_branch(
    remote: Remote, branch: str, fixes: Fixes, remembered: Sequence[PastFix] = (), attempts: int = 1
) -> BranchUpdate:
    """Brings `branch` up to the judged commit, and adds `fixes`, which may be none. Raises RalphError."""
    for _ in range(attempts - 1):
        with suppress(Moved):
            return _try_to_update(remote, branch, fixes, remembered)
    return _try_to_update(remote, branch, fixes, remembered)


def _try_to_update(remote: Remote, branch: str, fixes: Fixes, remembered: Sequence[PastFix]) -> BranchUpdate:
    repo = remote.repo
    ref = f"refs/heads/{branch}"
    tip = remote.fetch_ref(ref)
    caught_up = _catch_up(remote, branch, tip, fixes.base)
    # With no fix to bring, a branch that holds only people's work is none of our business.
    if not fixes.paths and (tip is None or (caught_up.peoples and not caught_up.ours)):
        return BranchUpdate()

    allowed = _allowed_fixes(remote, tip, fixes, remembered)
    tree = _with_fixes(repo, branch, caught_up, fixes.base, allowed.tree)
    new_paths = commits.differing(repo, caught_up.tree, tree)
    commit = None
    if new_paths:
        commit = fixes._replace(paths=new_paths).commit(repo, tree, *caught_up.parents)
        remote.push({ref: commit})
    elif tip and (target := _without_new_fixes(repo, branch, tip, caught_up, fixes)):
        remote.push({ref: target})

    fixed_paths = {*caught_up.ours, *new_paths}
    waiting = [path for path in commits.differing(repo, fixes.base, tree) if path in fixed_paths]
    return BranchUpdate(commit, tuple(waiting), allowed.reverted)


def ends_with_our_commit(remote: Remote, branch: str) -> bool:
    tip = remote.fetch_ref(f"refs/heads/{branch}")
    return tip is not None and commits.all_ours(remote.repo, "-1", tip)


def _catch_up(remote: Remote, branch: str, tip: str | None, judged: str) -> _CaughtUp:
    repo = remote.repo
    fork_point = remote.merge_base(judged, tip) if tip else None
    if tip is None or fork_point == tip:
        return _CaughtUp(tree_of(repo, judged), parents=(judged,))
    if fork_point is None:
        raise RalphError(f"`{branch}` shares no history with this commit. Delete it, or name another branch.")

    unmerged = read_file_log(repo, [f"{judged}..{tip}"], SEARCHED_COMMITS)
    peoples = unmerged.peoples.keys() | resolved_by_people(repo, f"{judged}..{tip}")
    if fork_point == judged:
        return _CaughtUp(tree_of(repo, tip), (tip,), ours=unmerged.ours.keys(), peoples=peoples)

    tree, conflicts = commits.merge_trees(repo, fork_point, tip, judged)
    squashed = _squashed_paths(repo, fork_point, tip, judged)
    _refuse_conflicts(branch, [path for path in conflicts if path in peoples and path not in squashed])
    # A fix that no longer fits stays in the branch's history. If the fault is still there, it is mended anew.
    return _CaughtUp(
        tree=commits.tree_taking(repo, tree, judged, [*conflicts, *squashed]),
        parents=(tip, judged),
        ours=unmerged.ours.keys(),
        peoples=peoples - squashed,
        was_squashed=bool(squashed),
    )


def _squashed_paths(repo: Repository, fork_point: str, tip: str, judged: str) -> set[str]:
    """The paths whose change on the branch has reached the judged commit, whatever has happened to them since."""
    since_fork = read_file_log(repo, [f"{fork_point}..{judged}"], SEARCHED_COMMITS)
    squashed = set()
    for path, on_branch in diff(CommitTree(repo, fork_point), CommitTree(repo, tip)).items():
        candidates = [*since_fork.ours.get(path, ()), *since_fork.peoples.get(path, ())]
        if any(includes(candidate.change, on_branch) for candidate in candidates):
            squashed.add(path)
    return squashed


def _allowed_fixes(remote: Remote, tip: str | None, fixes: Fixes, remembered: Sequence[PastFix]) -> Allowed:
    if not fixes.paths:
        return Allowed(fixes.tree, {})
    remote.deepen(fixes.base, SEARCHED_COMMITS)
    revisions = [fixes.base]
    if tip:
        revisions.append(tip)
    return without_reverted(remote.repo, fixes, read_file_log(remote.repo, revisions, SEARCHED_COMMITS), remembered)


def _with_fixes(repo: Repository, branch: str, caught_up: _CaughtUp, judged: str, fixed_tree: str) -> str:
    if caught_up.tree == tree_of(repo, judged):
        return fixed_tree
    tree, conflicts = commits.merge_trees(repo, judged, caught_up.tree, fixed_tree)
    _refuse_conflicts(branch, [path for path in conflicts if path in caught_up.peoples])
    # The newer fix wins over an earlier run's, which stays in the branch's history.
    return commits.tree_taking(repo, tree, fixed_tree, conflicts)


def _without_new_fixes(repo: Repository, branch: str, tip: str, caught_up: _CaughtUp, fixes: Fixes) -> str | None:
    """Where the branch must move all the same, so that it differs from the judged commit by nothing else."""
    if caught_up.parents == (tip,):
        return None
    if caught_up.parents == (fixes.base,):  # it was merged
        return fixes.base
    if caught_up.tree == tree_of(repo, tip) and not caught_up.was_squashed:
        return None
    message = f"Merge {fixes.base[:12]} into {branch}"
    return commits.commit_tree(repo, caught_up.tree, caught_up.parents, message, fixes.run_id)


def _refuse_conflicts(branch: str, paths: Sequence[str]) -> None:
    if paths:
        raise RalphError(
            f"Someone has committed to `{branch}`, and it conflicts with this run in {some_paths(paths)}. "
            "Merge or delete that branch."
        )
