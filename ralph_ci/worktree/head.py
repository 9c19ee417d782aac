"""Noticing that `HEAD` has moved during a run, and telling what came with it from the run's own edits."""

import re
import time
from pathlib import Path

from ralph_ci.git.changes import commit_changes, work_tree_changes
from ralph_ci.git.file_states import Edit, Edits, FileState
from ralph_ci.git.repository import Repository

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


def without_head_move(repo: Repository, old_head: str | None, edits: Edits) -> dict[str, Edit]:
    """Those of `edits` that are uncommitted now. In a file that the move changed, they start from the new commit."""
    new_head = repo.commit_id("HEAD") or repo.empty_tree
    if old_head is None or repo.commit_id(old_head) is None:
        old_head = repo.empty_tree
    moved = set(commit_changes(repo, old_head, new_head).files)
    uncommitted = set(work_tree_changes(repo).files)

    own_edits = {}
    for path, edit in edits.items():
        if path not in uncommitted:
            continue
        before = edit.before
        if path in moved:
            before = _committed_state(repo, new_head, path)
        if before != edit.after:
            own_edits[path] = Edit(before, edit.after)
    return own_edits


def _committed_state(repo: Repository, commit: str, path: str) -> FileState | None:
    entry = repo.git("--literal-pathspecs", "ls-tree", "-z", commit, "--", path).partition(b"\t")[0].decode()
    if not entry:
        return None
    mode, kind, object_id = entry.split()
    if kind == "tree":
        return None
    return FileState(mode, object_id)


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
