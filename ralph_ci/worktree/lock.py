"""One run at a time in a work tree."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ralph_ci.core.errors import RalphError
from ralph_ci.git.repository import Repository

HOLDER = "RALPH_LOOP_LOCK"
"""Names the git directory whose lock an outer run holds."""


def held_by_outer_run(repo: Repository) -> bool:
    return os.environ.get(HOLDER) == str(repo.git_dir)


@contextmanager
def work_tree_lock(repo: Repository) -> Iterator[None]:
    """Holds the work tree's lock. The system releases it when the process ends, so no kill leaves it stuck."""
    if held_by_outer_run(repo):
        yield
        return
    descriptor = _open_lock_file(repo)
    try:
        _lock_or_refuse(descriptor)
        yield
    finally:
        os.close(descriptor)


def _open_lock_file(repo: Repository) -> int:
    try:
        return os.open(repo.git_dir / "ralph-ci.lock", os.O_WRONLY | os.O_CREAT, 0o666)
    except OSError:  # a git directory that can't be written to can still be locked itself
        return os.open(repo.git_dir, os.O_RDONLY)


def _lock_or_refuse(descriptor: int) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RalphError("Another run holds this work tree. Wait for it to end, or use another worktree.") from None
