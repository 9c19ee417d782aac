"""Noticing that `HEAD` has moved during a run, and telling what came with it from the run's own edits."""

import time
from typing import NamedTuple

from ralph_ci.core.trees import Edits, FileChange, KnownFiles, diff
from ralph_ci.git.changes import work_tree_changes
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.worktree.tracker import Tracker

# The newest entries, each as the commit that `HEAD` went to, the time and the cause.
_REFLOG = ("log", "--walk-reflogs", "--max-count=100", "--no-show-signature", "--date=raw", "--format=%H %gd %gs")
_LONGEST_WAIT_FOR_GIT = 3.0
_POLL_SECONDS = 0.05


class _Head(NamedTuple):
    branch: bytes
    commit: str | None
    reflog: list[bytes]


def _read_head(repo: Repository, *, is_first: bool = False) -> _Head:
    """Asks git, since with reftable no file says any of this. At first, the commit is the one that the run judges."""
    branch = repo.start("symbolic-ref", "--quiet", "HEAD")
    reflog = repo.start(*_REFLOG, "HEAD", "--")
    commit = repo.head if is_first else repo.commit_id("HEAD")
    return _Head(branch.result().stdout, commit, reflog.result().stdout.splitlines())


class HeadWatch:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._start = _read_head(repo, is_first=True)
        self._index_lock = repo.git_dir / "index.lock"
        # `git commit -a` holds that lock for as long as its hook runs.
        self._lock_is_lasting = self._index_lock.exists()

    def has_moved(self) -> bool:
        """Whether `HEAD` is on another commit or branch than at the start, or has been on another commit since."""
        self._wait_for_git()
        start = self._start
        now = _read_head(self._repo)
        if (now.branch, now.commit) != (start.branch, start.commit):
            return True
        # `git stash` logs a move from a commit to itself. Two visits within a second leave equal entries.
        visit = next((entry for entry in now.reflog if entry.partition(b" ")[0].decode() != start.commit), None)
        return visit is not None and now.reflog.count(visit) > start.reflog.count(visit)

    def _wait_for_git(self) -> None:
        """A branch switch writes the files while it holds the index's lock, and moves `HEAD` just after."""
        if self._lock_is_lasting or not self._index_lock.exists():
            return
        deadline = time.monotonic() + _LONGEST_WAIT_FOR_GIT
        while self._index_lock.exists() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        self._lock_is_lasting = self._index_lock.exists()
        time.sleep(_POLL_SECONDS)


def without_head_move(tracker: Tracker, old_head: str | None, edits: Edits) -> dict[str, FileChange]:
    """Those of `edits` that are uncommitted now. In a file that the move changed, they start from the new commit."""
    repo = tracker.repo
    moved = diff(CommitTree(repo, old_head and repo.commit_id(old_head)), CommitTree(repo, repo.commit_id("HEAD")))
    committed = KnownFiles({path: change.new for path, change in moved.items()}, tracker.load)
    uncommitted = set(work_tree_changes(repo).files)
    own_edits = [
        FileChange(path, committed, edit.new_tree) if path in moved else edit
        for path, edit in edits.items()
        if path in uncommitted
    ]
    return {edit.path: edit for edit in own_edits if edit.old != edit.new}
