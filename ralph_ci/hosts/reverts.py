"""Leaving out of a run's fixes what a person has reverted before."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ralph_ci.core.changes import Content, PastFix
from ralph_ci.git import commits
from ralph_ci.git.file_log import Change, FileLog
from ralph_ci.git.history import is_ancestor
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.pushing import Fixes


class Allowed(NamedTuple):
    tree: str
    """The judged commit's, with the fixes that may be pushed."""
    reverted: Mapping[str, str]
    """For each file with a fix that may not, the commit that reverted it."""


def without_reverted(repo: Repository, fixes: Fixes, log: FileLog, remembered: Sequence[PastFix]) -> Allowed:
    """`remembered` adds the fixes of which a squash merge has left no trace in the history."""
    judged = commits.entries_of(repo, fixes.base)
    fixed = commits.entries_of(repo, fixes.tree)
    allowed: dict[str, str | None] = {}
    reverted = {}
    for path in fixes.paths:
        if path not in log.peoples:
            continue
        earlier_fixes = [*log.ours.get(path, ()), *_as_changes(repo, path, remembered)]
        entry = fixed.get(path)
        for revert in _reverts(repo, earlier_fixes, log.peoples[path]):
            if entry == judged.get(path):
                break
            rest = _with_revert(repo, revert, Change(repo, fixes.base, judged.get(path), entry), earlier_fixes)
            if rest != entry:
                entry = rest
                allowed[path] = rest
                reverted[path] = revert.commit
    return Allowed(commits.tree_from(repo, fixes.tree, allowed), reverted)


def _reverts(repo: Repository, earlier_fixes: Sequence[Change], peoples: Sequence[Change]) -> list[Change]:
    """The commit that brought a fault in also is its fix in reverse. Only a later one reverts it."""
    reverts = []
    for change in peoples:
        undone = [fix for fix in earlier_fixes if change.undoes(fix)]
        if any(not is_ancestor(repo, change.commit, fix.commit) for fix in undone):
            reverts.append(change)
    return reverts


def _with_revert(repo: Repository, revert: Change, new_fix: Change, earlier_fixes: Sequence[Change]) -> str | None:
    """The file after `new_fix`, with `revert` made once more. Where the two can't be told apart, with no fix at all."""
    # An insertion that comes again in other words shares no line with its revert.
    inserts_again = not new_fix.lines.removed and any(fix.before == new_fix.before for fix in earlier_fixes)
    same_lines = (new_fix.lines.removed & revert.lines.added) or (new_fix.lines.added & revert.lines.removed)
    if not (inserts_again or same_lines or new_fix.after == revert.before):
        return new_fix.after
    name = "file"
    base, fixed, undone = (
        commits.tree_from(repo, None, {name: entry}) for entry in (revert.before, new_fix.after, revert.after)
    )
    merged = commits.merge_trees(repo, base, fixed, undone)
    return new_fix.before if merged.conflicts else commits.entries_of(repo, merged.tree).get(name)


def _as_changes(repo: Repository, path: str, remembered: Sequence[PastFix]) -> list[Change]:
    """Without its commit, a fix can't be told to be older than a revert."""
    changes = []
    for fix in remembered:
        if fix.change.path == path and repo.commit_id(fix.made_on):
            before = _entry(repo, path, fix.change.before)
            after = _entry(repo, path, fix.change.after)
            changes.append(Change(repo, fix.made_on, before, after))
    return changes


def _entry(repo: Repository, path: str, content: Content | None) -> str | None:
    return None if content is None else f"{content.mode} {commits.store_blob(repo, content.data, path)}"
