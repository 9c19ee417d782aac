"""Noticing that `HEAD` has moved during a run, and telling what came with it from the run's own edits."""

import re
import time
from pathlib import Path

from ralph_ci.core.trees import Edits, FileChange, KnownFiles, diff
from ralph_ci.git.changes import work_tree_changes
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.worktree.tracker import Tracker

# A line of a reflog starts with the old and the new commit.
_REFLOG_ENTRY = re.compile(rb"^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) ", re.MULTILINE)
_LONGEST_WAIT_FOR_GIT = 3.0
_POLL_SECONDS = 0.05


class HeadWatch:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._commit = repo.head
        self._branch = _read(repo.git_dir / "HEAD")
        self._reflog = repo.git_dir / "logs/HEAD"
        self._reflog_size = _size(self._reflog)
        self._index_lock = repo.git_dir / "index.lock"
        # `git commit -a` holds that lock for as long as its hook runs.
        self._lock_is_lasting = self._index_lock.exists()

    def has_moved(self) -> bool:
        """Whether `HEAD` is on another commit or branch than at the start, or has been on another commit since."""
        self._wait_for_git()
        if _read(self._repo.git_dir / "HEAD") != self._branch:
            return True
        new_entries = _REFLOG_ENTRY.findall(_read(self._reflog, self._reflog_size))
        if any(old != new for old, new in new_entries):  # `git stash` logs a move from a commit to itself
            return True
        return self._repo.commit_id("HEAD") != self._commit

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
    new_head = repo.commit_id("HEAD") or repo.empty_tree
    if old_head is None or repo.commit_id(old_head) is None:
        old_head = repo.empty_tree
    moved = diff(CommitTree(repo, old_head), CommitTree(repo, new_head))
    committed = KnownFiles({path: change.new for path, change in moved.items()}, tracker.load)
    uncommitted = set(work_tree_changes(repo).files)
    own_edits = [
        FileChange(path, committed, edit.new_tree) if path in moved else edit
        for path, edit in edits.items()
        if path in uncommitted
    ]
    return {edit.path: edit for edit in own_edits if edit.old != edit.new}


def _read(file: Path, start: int = 0) -> bytes:
    try:
        with file.open("rb") as stream:
            stream.seek(start)
            return stream.read()
    except OSError:
        return b""


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0
