"""The work of a goal that has a branch: into the work tree before the rounds, and into a commit after each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.changes import FileChange
from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import some_paths
from ralph_ci.goals.bookmark import mark_work, read_bookmark
from ralph_ci.goals.journal import Journal
from ralph_ci.workspace import commits
from ralph_ci.workspace.goal_refs import TRAILER_VALUE, trailer_values
from ralph_ci.workspace.history import is_ancestor, tree_of
from ralph_ci.workspace.overlay import Overlaid, overlay
from ralph_ci.workspace.remote import Remote


class Offer(NamedTuple):
    """How the work can reach the remote."""

    refs: Mapping[str, str]
    moved: bool = False
    """The branch holds commits that the work tree lacks."""
    conflict: str = ""


class BranchWork:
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
        return read_bookmark(self._journal).unpushed and self.held is not None

    def settle(self) -> None:
        """The work is on the remote, or will never get there."""
        if self.unpushed:
            mark_work(self._journal, self.branch, self.held or "", unpushed=False)

    def was_used(self) -> bool:
        """Whether a goal has left work on the branch that `HEAD` lacks."""
        tip = self._remote.fetch_ref(self.ref)
        head = self._repo.head
        base = tip and head and self._remote.merge_base(head, tip)
        return bool(base) and TRAILER_VALUE in trailer_values(self._repo, f"{base}..{tip}")

    def bring_in(self, rescue: Path) -> Overlaid:
        """Makes the work tree hold the branch's work together with `HEAD`'s."""
        head = self._repo.head
        if head is None:
            raise RalphError("The repository has no commit yet, so `--branch` has nothing to start from. Make one.")
        tip = self._remote.fetch_ref(self.ref)
        if tip:
            wanted, conflicts = self._joined(tip, head)
        else:
            wanted = head
            conflicts = []
        if conflicts:
            raise RalphError(
                f"`{self.branch}` conflicts with the checked-out commit in {some_paths(conflicts)}. Both are as they "
                f"were. Merge this commit into `{self.branch}` and push that, and the goal carries on."
            )
        overlaid = overlay(self._repo, head, self.held or head, wanted, rescue)
        mark_work(self._journal, self.branch, wanted, unpushed=False)
        return overlaid

    def commit(self, changes: Sequence[FileChange], message: str) -> None:
        held = self.held
        if changes and held and (tree := commits.tree_with(self._repo, held, changes)) != tree_of(self._repo, held):
            commit = commits.commit_tree(self._repo, tree, [held], message, TRAILER_VALUE)
            mark_work(self._journal, self.branch, commit, unpushed=True)

    def offer(self) -> Offer:
        held = self.held
        tip = self._remote.fetch_ref(self.ref)
        if held is None or held == tip:
            return Offer({})
        if tip:
            joined, conflicts = self._joined(tip, held)
        else:
            joined = held
            conflicts = []
        if not conflicts:
            return Offer({self.ref: joined}, moved=joined != held)
        spare = f"{self.branch}-unmerged-{held[:8]}"
        conflict = (
            f"Someone pushed to `{self.branch}` meanwhile, and that conflicts with the goal's last round in "
            f"{some_paths(conflicts)}. Their commits are untouched, and the round's work is on the branch `{spare}`. "
            f"Merge what you want of it into `{self.branch}`."
        )
        return Offer({f"refs/heads/{spare}": held}, moved=True, conflict=conflict)

    def _joined(self, tip: str, ours: str) -> tuple[str, list[str]]:
        """A commit that holds both; or the paths in which they conflict."""
        repo = self._repo
        base: str | None
        if is_ancestor(repo, tip, ours):
            base = tip
        else:
            base = self._remote.merge_base(ours, tip)
        if base is None:
            raise RalphError(f"`{self.branch}` shares no history with this commit. Delete it, or name another branch.")
        if base in (tip, ours):
            return ours if base == tip else tip, []
        tree, conflicts = commits.merge_trees(repo, base, tip, ours)
        message = f"Merge {ours[:12]} into {self.branch}"
        return "" if conflicts else commits.commit_tree(repo, tree, [tip, ours], message, TRAILER_VALUE), conflicts
