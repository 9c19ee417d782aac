"""ralph-ci's own files: written so that a kill or a full disk never leaves half of one, locked, and read safely."""

import errno
import fcntl
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ralph_ci.core.errors import RalphError


def draft_beside(path: Path) -> Path:
    """A free name, which is never taken for a change."""
    return path.with_name(f".ralph-ci-draft-{os.urandom(6).hex()}")


def write_whole(path: Path, content: bytes, mode: int = 0o666, *, exact_mode: bool = False) -> None:
    """Replaces `path` in one step. The umask applies to `mode`, unless `exact_mode`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with open(descriptor, "wb") as stream:
            stream.write(content)
        if exact_mode:
            draft.chmod(mode)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, refusal: str = "", shared: bool = False) -> Iterator[None]:
    """Locks a folder, or a file that it creates. Waits for another holder, or else raises `refusal`.

    The system releases the lock when the process ends, so no kill leaves it stuck. Every release takes the same
    `flock`, and so excludes the others. The package filelock would cost each hook some 35 ms to import.
    """
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise RalphError(refusal) from None
        yield
    finally:
        os.close(descriptor)


def open_below(folder: Path, relative: str) -> int:
    """A descriptor of `relative`. Raises OSError unless it lies below `folder` and is reached through no link."""
    names = relative.split("/")
    if not relative.isprintable() or "" in names or ".." in names:
        raise OSError(errno.EINVAL, "it is not a path inside the folder")
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    for name in names:
        parent = descriptor
        try:
            # Without O_NONBLOCK, a named pipe would hang here.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        finally:
            os.close(parent)
    return descriptor


def open_file_below(folder: Path, relative: str) -> BinaryIO:
    descriptor = open_below(folder, relative)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "it is not a plain file")
    return open(descriptor, "rb")


@contextmanager
def room_for_deep_folders() -> Iterator[None]:
    """`mkdir`, `rmtree` and `walk` recurse for each level, and a path of 4,096 bytes can have 2,048 of them."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 2_048)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
