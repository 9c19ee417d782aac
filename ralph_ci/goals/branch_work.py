"""The work of a goal that has a branch: into the work tree before the rounds, and into a commit after each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import FileChange
from ralph_ci.git import commits
from ralph_ci.git.goal_refs import TRAILER_VALUE, trailer_values
from ralph_ci.git.history import is_ancestor, tree_of
from ralph_ci.git.remote import Remote
from ralph_ci.goals.bookmark import mark_work, read_bookmark
from ralph_ci.goals.journal import Journal
from ralph_ci.worktree.overlay import Overlaid, overlay


class Offer(NamedTuple):
    """What to push so that the work reaches the remote."""

    refs: Mapping[str, str]
    """The commit for each ref."""
    moved: bool = False
    """Whether the branch holds commits that the work tree lacks."""
    conflict: str = ""
    """A message for the user, if the work conflicts with those commits."""


class _Merge(NamedTuple):
    commit: str = ""
    """Empty if there are conflicts."""
    conflicts: Sequence[str] = ()


class BranchWork:
    """Keeps a goal's work as commits for its branch, without touching `HEAD`, the index or a local branch."""

    def __init__(self, remote: Remote, branch: str, journal: Journal) -> None:
        self._remote = remote
        self._repo = remote.repo
        self._journal = journal
        self.branch = branch
        self.ref = f"refs/heads/{branch}"

    @property
    def held(self) -> str | None:
        """The commit that the work tree holds, beside the user's own changes."""
        bookmark = read_bookmark(self._journal)
        if bookmark.branch != self.branch:
            return None
        return self._repo.commit_id(bookmark.commit)

    @property
    def unpushed(self) -> bool:
        """Whether the held commit has yet to reach the remote."""
        return read_bookmark(self._journal).unpushed and self.held is not None

    def settle(self) -> None:
        """Notes that nothing is left to push: the work is on the remote, or will never get there."""
        if self.unpushed:
            mark_work(self._journal, self.branch, self.held or "", unpushed=False)

    def was_used(self) -> bool:
        """Whether a goal has left work on the branch that `HEAD` lacks."""
        tip = self._remote.fetch_ref(self.ref)
        head = self._repo.head
        if not tip or not head:
            return False
        base = self._remote.merge_base(head, tip)
        if not base:
            return False
        return TRAILER_VALUE in trailer_values(self._repo, f"{base}..{tip}")

    def bring_in(self, rescue: Path) -> Overlaid:
        """Makes the work tree hold the branch's work together with `HEAD`'s."""
        head = self._repo.head
        if head is None:
            raise RalphError("The repository has no commit yet, so `--branch` has nothing to start from. Make one.")
        tip = self._remote.fetch_ref(self.ref)
        if tip is None and (obstacle := self._remote.obstacle(self.ref)):
            raise RalphError(obstacle)
        merge = self._merge(tip, head)
        if merge.conflicts:
            raise RalphError(
                f"`{self.branch}` conflicts with the checked-out commit in {some_paths(merge.conflicts)}. "
                f"Both are as they were. Merge this commit into `{self.branch}` and push that, and the goal carries on."
            )
        overlaid = overlay(self._repo, head, self.held or head, merge.commit, rescue)
        mark_work(self._journal, self.branch, merge.commit, unpushed=False)
        return overlaid

    def commit(self, changes: Sequence[FileChange], message: str) -> None:
        """Commits `changes` on top of the held commit, unless they leave its tree as it is."""
        held = self.held
        if not changes or not held:
            return
        tree = commits.tree_with(self._repo, held, changes)
        if tree == tree_of(self._repo, held):
            return
        commit = commits.commit_tree(self._repo, tree, [held], message, TRAILER_VALUE)
        mark_work(self._journal, self.branch, commit, unpushed=True)

    def offer(self) -> Offer:
        """Merges the held commit with the branch. If they conflict, it is offered for a spare branch instead."""
        held = self.held
        tip = self._remote.fetch_ref(self.ref)
        if held is None or held == tip:
            return Offer({})
        merge = self._merge(tip, held)
        if not merge.conflicts:
            return Offer({self.ref: merge.commit}, moved=merge.commit != held)
        spare_branch = f"{self.branch}-unmerged-{held[:8]}"
        conflict = (
            f"Someone pushed to `{self.branch}` meanwhile, and that conflicts with the goal's last round in "
            f"{some_paths(merge.conflicts)}. Their commits are untouched, and the round's work is on the branch "
            f"`{spare_branch}`. Merge what you want of it into `{self.branch}`."
        )
        return Offer({f"refs/heads/{spare_branch}": held}, moved=True, conflict=conflict)

    def _merge(self, tip: str | None, ours: str) -> _Merge:
        """Finds or makes a commit that holds both. `tip` is None while the branch doesn't exist."""
        if not tip or is_ancestor(self._repo, tip, ours):
            return _Merge(ours)
        base = self._remote.merge_base(ours, tip)
        if base is None:
            raise RalphError(f"`{self.branch}` shares no history with this commit. Delete it, or name another branch.")
        if base == tip:  # a shallow clone shows this only once `merge_base` has fetched more history
            return _Merge(ours)
        if base == ours:
            return _Merge(tip)
        tree, conflicts = commits.merge_trees(self._repo, base, tip, ours)
        if conflicts:
            return _Merge(conflicts=conflicts)
        message = f"Merge {ours[:12]} into {self.branch}"
        return _Merge(commits.commit_tree(self._repo, tree, [tip, ours], message, TRAILER_VALUE))
