"""Leaving out of a run's fixes what a person has reverted, or amended, before."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ralph_ci.core.changes import PastFix
from ralph_ci.core.trees import Content, FileChange, FileState
from ralph_ci.git import commits
from ralph_ci.git.file_log import FileLog, Logged, changed_lines, stored_change, undoes
from ralph_ci.git.fix_commits import FixCommit, seal
from ralph_ci.git.history import is_ancestor, parents
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.hosts.pushing import Fixes


class Allowed(NamedTuple):
    tree: str
    """The judged commit's, with the fixes that may be pushed."""
    reverted: Mapping[str, str]
    """For each file with a fix that may not, the commit that reverted it."""


def without_reverted(repo: Repository, fixes: Fixes, log: FileLog, remembered: Sequence[PastFix]) -> Allowed:
    """`remembered` adds the fixes of which a squash merge has left no trace in the history."""
    judged = CommitTree(repo, fixes.base)
    fixed = CommitTree(repo, fixes.tree)
    allowed: dict[str, FileState | None] = {}
    reverted = {}
    for path in fixes.paths:
        if path not in log.peoples:
            continue
        earlier_fixes = [*log.ours.get(path, ()), *_as_logged(repo, path, remembered)]
        state = fixed.state(path)
        for revert in _reverts(repo, earlier_fixes, log.peoples[path]):
            if state == judged.state(path):
                break
            new_fix = stored_change(repo, path, judged.state(path), state)
            rest = _with_revert(repo, revert.change, new_fix, earlier_fixes)
            if rest != state:
                state = rest
                allowed[path] = rest
                reverted[path] = revert.commit
    return Allowed(commits.tree_from(repo, fixes.tree, allowed), reverted)


def reworded(
    repo: Repository, judged: str, log: FileLog, unmerged: Collection[str], remembered: Sequence[PastFix]
) -> list[FixCommit]:
    """People's commits that stand where one of ours stood, and have no seals left. Only the cache can tell.

    Such a commit follows the one that the fixes were made on, and changes one of their files. `unmerged` are the
    files of people's commits on the branch.
    """
    lost = [fix for fix in remembered if fix.change.path not in log.ours]
    touched = {fix.change.path for fix in lost}.intersection(unmerged, log.peoples)
    found = []
    # The judged commit's own history may go on from the same commit, and change the same files.
    on_branch = (
        next((theirs.commit for theirs in log.peoples[path] if not is_ancestor(repo, theirs.commit, judged)), None)
        for path in touched
    )
    for commit in sorted(set(filter(None, on_branch))):
        parent = parents(repo, commit)[0]
        tree = CommitTree(repo, commit)
        made = [fix for fix in lost if fix.made_on == parent]
        fixed = {path: _as_logged(repo, path, made)[-1].change.new for path in {fix.change.path for fix in made}}
        amended = {path: seal(state) for path, state in fixed.items() if tree.state(path) != state}
        found.append(FixCommit(commit, parent, {}, fixed.keys(), amended))
    return found


def without_amended(
    repo: Repository, fixes: Fixes, allowed: Allowed, amended: Sequence[FixCommit], remembered: Sequence[PastFix]
) -> Allowed:
    """`allowed`, less what would make again a fix that a person has changed in, or taken out of, one of `amended`."""
    judged = CommitTree(repo, fixes.base)
    fixed = CommitTree(repo, allowed.tree)
    states: dict[str, FileState | None] = {}
    reverted = dict(allowed.reverted)
    for commit in amended:
        before, after = CommitTree(repo, commit.parent), CommitTree(repo, commit.id)
        for path in commit.amended.keys() & set(fixes.paths):
            new_fix = stored_change(repo, path, judged.state(path), states.get(path, fixed.state(path)))
            theirs = stored_change(repo, path, before.state(path), after.state(path))
            if new_fix.new in (new_fix.old, theirs.new):
                continue
            known = (fix.change for fix in _as_logged(repo, path, remembered))
            first_fix = next((fix for fix in known if seal(fix.new) == commit.amended[path]), None)
            rest = _with_amendment(repo, new_fix, theirs, first_fix)
            if rest != new_fix.new:
                states[path] = rest
                reverted[path] = commit.id
    return Allowed(commits.tree_from(repo, allowed.tree, states), reverted) if states else allowed


def _with_amendment(
    repo: Repository, new_fix: FileChange, theirs: FileChange, first_fix: FileChange | None
) -> FileState | None:
    """The file after what is left of `new_fix`. `theirs` took the place of `first_fix`, which only the cache knows."""
    if new_fix.old in (theirs.old, theirs.new):
        return new_fix.old
    fixed = changed_lines(new_fix)
    if first_fix is None:
        seen_by_them = {*(theirs.before or b"").splitlines(), *(theirs.after or b"").splitlines()}
        return new_fix.new if fixed.removed and fixed.removed.isdisjoint(seen_by_them) else new_fix.old
    first = changed_lines(first_fix)
    both_only_insert = not fixed.removed and not first.removed
    if fixed.removed & (first.removed | changed_lines(theirs).added) or fixed.added & first.added or both_only_insert:
        return _merged(repo, stored_change(repo, new_fix.path, first_fix.new, theirs.new), new_fix)
    return new_fix.new


def _reverts(repo: Repository, earlier_fixes: Sequence[Logged], peoples: Sequence[Logged]) -> list[Logged]:
    """The commit that brought a fault in also is its fix in reverse. Only a later one reverts it."""
    reverts = []
    for theirs in peoples:
        undone = [fix for fix in earlier_fixes if undoes(theirs.change, fix.change)]
        if any(not is_ancestor(repo, theirs.commit, fix.commit) for fix in undone):
            reverts.append(theirs)
    return reverts


def _with_revert(
    repo: Repository, revert: FileChange, new_fix: FileChange, earlier_fixes: Sequence[Logged]
) -> FileState | None:
    """The file after `new_fix`, with `revert` made once more. Where the two can't be told apart, with no fix at all."""
    fixed, reverted = changed_lines(new_fix), changed_lines(revert)
    # An insertion that comes again in other words shares no line with its revert.
    inserts_again = not fixed.removed and any(fix.change.old == new_fix.old for fix in earlier_fixes)
    same_lines = (fixed.removed & reverted.added) or (fixed.added & reverted.removed)
    if not (inserts_again or same_lines or new_fix.new == revert.old):
        return new_fix.new
    return _merged(repo, revert, new_fix)


def _merged(repo: Repository, revert: FileChange, new_fix: FileChange) -> FileState | None:
    name = "file"
    base, with_fix, undone = (
        commits.tree_from(repo, None, {name: state}) for state in (revert.old, new_fix.new, revert.new)
    )
    merged = commits.merge_trees(repo, base, with_fix, undone)
    return new_fix.old if merged.conflicts else CommitTree(repo, merged.tree).state(name)


def _as_logged(repo: Repository, path: str, remembered: Sequence[PastFix]) -> list[Logged]:
    """Without its commit, a fix can't be told to be older than a revert."""

    def stored(content: Content | None) -> FileState | None:
        return FileState(content.mode, commits.store_blob(repo, content.data, path)) if content else None

    return [
        Logged(stored_change(repo, path, stored(change.old_content), stored(change.new_content)), made_on)
        for change, made_on in remembered
        if change.path == path and repo.commit_id(made_on)
    ]
