"""The `--branch`: the judged commit, with the fixes that still wait and people's own commits. It is never forced."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import NamedTuple

from ralph_ci.core.changes import PastFix
from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import printable_path, some_paths
from ralph_ci.core.trees import diff
from ralph_ci.git import commits
from ralph_ci.git.file_log import includes, read_file_log, resolved_by_people
from ralph_ci.git.fix_commits import FixCommit, Part, file_lines, read_fix_commits
from ralph_ci.git.history import tree_of
from ralph_ci.git.remote import Moved, Remote
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.hosts.pushing import Fixes
from ralph_ci.hosts.reverts import Allowed, reworded, without_amended, without_reverted

SEARCHED_COMMITS = 1_000
"""How far back a revert, an amendment or a squash merge is looked for."""


class Offer(NamedTuple):
    """What a run brings to the branch."""

    fixes: Fixes
    """There may be none."""
    parts: Mapping[str, Part]
    halves: Collection[str]
    """The fixed files of loops whose other edits are held back."""
    remembered: Sequence[PastFix]
    has_lapsed: Callable[[str, Collection[str]], bool]
    """Whether the run has found that a subagent's earlier fix to these files no longer counts."""
    objection: Callable[[str], str | None]
    """Runs the checks on a tree, and says what fails."""


class BranchUpdate(NamedTuple):
    commit: str | None = None
    """The commit with new fixes, if there were any."""
    waiting: tuple[str, ...] = ()
    """The files whose fixes the branch now holds, and the judged commit lacks."""
    reverted: Mapping[str, str] = MappingProxyType({})
    dropped: Sequence[str] = ()
    """The files whose earlier fixes were taken off the branch."""
    held_back: Collection[str] = ()
    """The `halves`, where the checks fail with them."""


class _CaughtUp(NamedTuple):
    """The branch with the judged commit merged in."""

    tree: str
    parents: tuple[str, ...]
    ours: Collection[str] = ()
    """The paths that ralph-ci's unmerged commits touch."""
    peoples: Collection[str] = ()
    fix_commits: Sequence[FixCommit] = ()
    """The unmerged ones, newest first."""
    was_squashed: bool = False
    """The judged commit has got some of the branch's work, but not its commits."""


class _Candidate(NamedTuple):
    tree: str
    dropped: Collection[str]
    held_back: Collection[str]


def update_fix_branch(remote: Remote, branch: str, offer: Offer, attempts: int = 1) -> BranchUpdate:
    """Brings `branch` up to the judged commit, with the fixes that count, if the checks agree. Raises RalphError."""
    for _ in range(attempts - 1):
        with suppress(Moved):
            return _try_to_update(remote, branch, offer)
    return _try_to_update(remote, branch, offer)


def _try_to_update(remote: Remote, branch: str, offer: Offer) -> BranchUpdate:
    repo = remote.repo
    fixes = offer.fixes
    ref = f"refs/heads/{branch}"
    tip = remote.fetch_ref(ref)
    caught_up = _catch_up(remote, branch, tip, fixes.base)
    # With no fix to bring, a branch that holds only people's work is none of our business.
    if not fixes.paths and (tip is None or (caught_up.peoples and not caught_up.ours)):
        return BranchUpdate()

    allowed = _allowed_fixes(remote, tip, caught_up, offer)
    # Nobody is offered a new tree by these. But a run with fixes is green only if they pass where they wait, and no
    # run has seen what people did there.
    unchanged = (fixes.base,) if fixes.paths and caught_up.peoples else (fixes.base, tip)
    known = () if allowed.reverted else [tree_of(repo, commit) for commit in unchanged if commit]
    tree, dropped, held_back = _first_to_pass(
        _candidates(repo, branch, caught_up, allowed, offer), known, allowed, offer
    )
    brought = set(commits.differing(repo, fixes.base, allowed.tree)).difference(held_back)
    changed = commits.differing(repo, caught_up.tree, tree)
    new_paths = [path for path in changed if path in brought]
    dropped = [path for path in changed if path in dropped and path not in brought]

    files = _file_lines(repo, caught_up.parents[-1], tree, {path: offer.parts[path] for path in brought})
    commit = None
    if new_paths:
        commit = fixes._replace(paths=new_paths).commit(repo, tree, *caught_up.parents, files=files)
        remote.push({ref: commit})
    elif changed:
        message = f"Drop the fixes that no longer count\n\n{files}"
        remote.push({ref: commits.commit_tree(repo, tree, caught_up.parents, message, fixes.run_id)})
    elif tip and (target := _without_new_fixes(repo, branch, tip, caught_up, fixes, files)):
        remote.push({ref: target})

    fixed_paths = {*caught_up.ours, *new_paths}
    waiting = [path for path in commits.differing(repo, fixes.base, tree) if path in fixed_paths]
    return BranchUpdate(commit, tuple(waiting), allowed.reverted, dropped, held_back)


def _candidates(
    repo: Repository, branch: str, caught_up: _CaughtUp, allowed: Allowed, offer: Offer
) -> Iterator[_Candidate]:
    """The trees that the branch may get, from that with the most fixes to that with only this run's whole ones."""
    judged = offer.fixes.base
    droppable = set(commits.differing(repo, judged, caught_up.tree)).difference(caught_up.peoples)
    for dropped in (droppable & _lapsed_paths(repo, caught_up, allowed, offer), droppable):
        rest = commits.tree_taking(repo, caught_up.tree, judged, sorted(dropped)) if dropped else caught_up.tree
        for held_back in dict.fromkeys([(), tuple(offer.halves)]):
            fixed = commits.tree_taking(repo, allowed.tree, judged, held_back) if held_back else allowed.tree
            yield _Candidate(
                _with_fixes(repo, branch, caught_up._replace(tree=rest), judged, fixed), dropped, held_back
            )


def _first_to_pass(
    candidates: Iterator[_Candidate], known: Collection[str], allowed: Allowed, offer: Offer
) -> _Candidate:
    objections: dict[str, str | None] = dict.fromkeys(known)
    for candidate in candidates:
        if candidate.tree not in objections:
            objections[candidate.tree] = offer.objection(candidate.tree)
        if objections[candidate.tree] is None:
            return candidate
    step = "Mend that first. If it comes from what people have committed there, you may also delete the branch."
    if allowed.reverted:
        step = f"A person reverted the fix to {with_commits(allowed.reverted)}, or amended it. Mend that by hand."
    elif offer.halves or not offer.fixes.paths:
        step = "Mend that first."
    raise RalphError(f"{objections[candidate.tree]} {step}")


def with_commits(reverted: Mapping[str, str]) -> str:
    return some_paths([f"{printable_path(path)} (in {commit[:12]})" for path, commit in sorted(reverted.items())])


def _lapsed_paths(repo: Repository, caught_up: _CaughtUp, allowed: Allowed, offer: Offer) -> set[str]:
    """Those of earlier fixes that no longer count. The branch's own history tells, so this needs no cache."""
    judged = offer.fixes.base
    on_branch, tonight = CommitTree(repo, caught_up.tree), CommitTree(repo, allowed.tree)
    replaced = {
        path for path in commits.differing(repo, judged, allowed.tree) if on_branch.state(path) != tonight.state(path)
    }
    lapsed: set[str] = set()
    superseded: set[str] = set()
    for commit in caught_up.fix_commits:
        wholes: dict[Part, set[str]] = {}
        for path, part in commit.parts.items():
            wholes.setdefault(part, set()).add(path)
        if not superseded.issuperset(commit.parts):
            made_on = repo.ask("merge-base", commit.id, judged) or judged
            moved = replaced.union(commits.differing(repo, made_on, judged))
            for part, paths in wholes.items():
                if not moved.isdisjoint(paths) or offer.has_lapsed(part.subagent, paths):
                    lapsed |= paths - superseded
        superseded.update(commit.parts)
    return lapsed


def _file_lines(repo: Repository, parent: str, tree: str, parts: Mapping[str, Part]) -> str:
    files = CommitTree(repo, tree)
    return file_lines({path: files.state(path) for path in {*commits.differing(repo, parent, tree), *parts}}, parts)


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
    fix_commits = read_fix_commits(repo, [f"{judged}..{tip}"], unmerged, SEARCHED_COMMITS, unmerged=True)
    peoples = unmerged.peoples.keys() | resolved_by_people(repo, f"{judged}..{tip}") | _amended_files(fix_commits)
    if fork_point == judged:
        return _CaughtUp(tree_of(repo, tip), (tip,), unmerged.ours.keys(), peoples, fix_commits)

    tree, conflicts = commits.merge_trees(repo, fork_point, tip, judged)
    squashed = _squashed_paths(repo, fork_point, tip, judged)
    _refuse_conflicts(branch, [path for path in conflicts if path in peoples and path not in squashed])
    # A fix that no longer fits stays in the branch's history. If the fault is still there, it is mended anew.
    return _CaughtUp(
        tree=commits.tree_taking(repo, tree, judged, [*conflicts, *squashed]),
        parents=(tip, judged),
        ours=unmerged.ours.keys(),
        peoples=peoples - squashed,
        fix_commits=fix_commits,
        was_squashed=bool(squashed),
    )


def _amended_files(fix_commits: Sequence[FixCommit]) -> set[str]:
    """A commit that a person has amended is theirs, with all its files."""
    return {path for commit in fix_commits if commit.amended for path in commit.files}


def _squashed_paths(repo: Repository, fork_point: str, tip: str, judged: str) -> set[str]:
    """The paths whose change on the branch has reached the judged commit, whatever has happened to them since."""
    since_fork = read_file_log(repo, [f"{fork_point}..{judged}"], SEARCHED_COMMITS)
    squashed = set()
    for path, on_branch in diff(CommitTree(repo, fork_point), CommitTree(repo, tip)).items():
        candidates = [*since_fork.ours.get(path, ()), *since_fork.peoples.get(path, ())]
        if any(includes(candidate.change, on_branch) for candidate in candidates):
            squashed.add(path)
    return squashed


def _allowed_fixes(remote: Remote, tip: str | None, caught_up: _CaughtUp, offer: Offer) -> Allowed:
    repo = remote.repo
    fixes = offer.fixes
    if not fixes.paths:
        return Allowed(fixes.tree, {})
    remote.deepen(fixes.base, SEARCHED_COMMITS)
    revisions = [fixes.base, tip] if tip else [fixes.base]
    log = read_file_log(repo, revisions, SEARCHED_COMMITS)
    allowed = without_reverted(repo, fixes, log, offer.remembered)
    fix_commits = [*caught_up.fix_commits, *read_fix_commits(repo, revisions, log, SEARCHED_COMMITS)]
    fix_commits += reworded(repo, fixes.base, log, caught_up.peoples, offer.remembered)
    amended = {commit.id: commit for commit in fix_commits if commit.amended}
    return without_amended(repo, fixes, allowed, list(amended.values()), offer.remembered)


def _with_fixes(repo: Repository, branch: str, caught_up: _CaughtUp, judged: str, fixed_tree: str) -> str:
    if caught_up.tree == tree_of(repo, judged):
        return fixed_tree
    tree, conflicts = commits.merge_trees(repo, judged, caught_up.tree, fixed_tree)
    amended = _amended_files(caught_up.fix_commits).intersection(conflicts)
    conflicts = [path for path in conflicts if path not in amended]
    _refuse_conflicts(branch, [path for path in conflicts if path in caught_up.peoples])
    if amended:
        tree = commits.tree_taking(repo, tree, caught_up.tree, sorted(amended))
    # The newer fix wins over an earlier run's, which stays in the branch's history.
    return commits.tree_taking(repo, tree, fixed_tree, conflicts)


def _without_new_fixes(
    repo: Repository, branch: str, tip: str, caught_up: _CaughtUp, fixes: Fixes, files: str
) -> str | None:
    """Where the branch must move all the same, so that it differs from the judged commit by nothing else."""
    if caught_up.parents == (tip,):
        return None
    if caught_up.parents == (fixes.base,):  # it was merged
        return fixes.base
    if caught_up.tree == tree_of(repo, tip) and not caught_up.was_squashed:
        return None
    message = f"Merge {fixes.base[:12]} into {branch}\n\n{files}"
    return commits.commit_tree(repo, caught_up.tree, caught_up.parents, message, fixes.run_id)


def _refuse_conflicts(branch: str, paths: Sequence[str]) -> None:
    if paths:
        raise RalphError(
            f"Someone has committed to `{branch}`, and it conflicts with this run in {some_paths(paths)}. "
            "Merge or delete that branch."
        )
