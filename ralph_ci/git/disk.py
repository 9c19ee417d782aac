"""The files on disk, told by their raw bytes: no filter or line-end conversion of git's comes between."""

import os
import stat
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.text import digest
from ralph_ci.core.trees import (
    EXECUTABLE,
    FILE,
    LINK,
    OPAQUE,
    REPOSITORY,
    Content,
    FileState,
    States,
    Tree,
    leaves_the_tree,
)
from ralph_ci.git.readings import Reading
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.git.untracked import UNTRACKED
from ralph_ci.system.files import write_whole
from ralph_ci.system.permissions import Permissions, folder_key

SIZE_CAP = 50 * 1024 * 1024
"""Above this, a file is not copied: an edit to it is reported, but can't be taken back."""
FILE_CLOCK_LAG_NS = 20 * 10**6
"""How far a file's time stamp may be behind the clock."""

_SECOND_NS = 10**9
_COARSE_CLOCK_STEP_NS = 2 * _SECOND_NS
_FINE_CLOCK_STEP_NS = 50 * 10**6


class DiskTree(Tree):
    """The files as they are whenever it is asked. It hashes one again only when its `lstat` differs or is recent."""

    def __init__(self, repo: Repository, copies: Path | None = None) -> None:
        """With `copies`, keeps what it reads in that folder."""
        self._repo = repo
        self._root = f"{repo.root}/"
        self.readings: dict[str, Reading] = {}
        self.copies = copies
        self.permissions: dict[str, Permissions] = {}
        """Of each file and folder when it was first seen. git knows only whether a file is executable."""

    def files(self) -> Sequence[str]:
        """Those that git tracks or doesn't ignore. `state` and `read` know the others too."""
        names = set(self._repo.start(*UNTRACKED, "--cached").files())
        return sorted(name for name in names if os.path.lexists(self._root + name))

    def state(self, path: str) -> FileState | None:
        return self.read_all({path: None})[path]

    def states(self, paths: Collection[str]) -> dict[str, FileState | None]:
        return self.read_all(dict.fromkeys(paths))

    def read_all(self, in_git: States) -> dict[str, FileState | None]:
        """Reads each path, and keeps a copy unless it equals the given entry, which git can give back."""
        real_folders = {"": True}
        return {
            path: self._read(path, entry) if self._is_in_real_folder(path, real_folders) else None
            for path, entry in in_git.items()
        }

    def read(self, path: str) -> bytes | None:
        if leaves_the_tree(path):
            return None
        full_path = self._root + path
        try:
            return _raw_bytes(full_path, os.lstat(full_path))
        except (OSError, ValueError):
            return None

    def note_permissions(self, paths: Iterable[str]) -> None:
        """Notes the permissions of `paths` and of their folders, before anything can change or delete them."""
        real_folders = {"": True}
        for path in paths:
            if not self._is_in_real_folder(path, real_folders):
                continue
            try:
                self._note_permissions(path, os.lstat(self._root + path))
            except OSError:
                continue

    def _note_permissions(self, path: str, status: os.stat_result) -> None:
        if stat.S_ISDIR(status.st_mode):
            self.permissions.setdefault(folder_key(path), Permissions.of(status))
        elif stat.S_ISREG(status.st_mode):
            self.permissions.setdefault(path, Permissions.of(status))

    def _is_in_real_folder(self, path: str, real_folders: dict[str, bool]) -> bool:
        """Whether all that leads to `path` is a folder, and none of it a link. `real_folders` keeps the answers."""
        unknown = []
        folder = path.rpartition("/")[0]
        while folder not in real_folders:
            unknown.append(folder)
            folder = folder.rpartition("/")[0]
        is_real = real_folders[folder]
        for folder in reversed(unknown):
            is_real = is_real and self._is_folder(folder)
            real_folders[folder] = is_real
        return is_real

    def _is_folder(self, path: str) -> bool:
        try:
            status = os.lstat(self._root + path)
        except OSError:
            return False
        if not stat.S_ISDIR(status.st_mode):
            return False
        self._note_permissions(path, status)
        return True

    def _read(self, path: str, in_git: FileState | None) -> FileState | None:
        full_path = self._root + path
        try:
            status = os.lstat(full_path)
        except OSError:
            return None
        if stat.S_ISDIR(status.st_mode):
            return self._read_nested_repository(path)

        signature = signature_of(status)
        earlier = self.readings.get(path)
        if earlier and earlier.signature == signature:
            return earlier.state
        if kept := self._take_over(path, signature):
            self._note_permissions(path, status)
            self.readings[path] = kept
            return kept.state

        was_settled = _is_settled(status)  # asked first, since the file may be edited while it is read
        data = _raw_bytes(full_path, status)
        if data is None:
            return FileState(OPAQUE, digest(signature))
        state = FileState(_git_mode(status), self._repo.id_of(data))
        if self.copies and (in_git is None or in_git.id != state.id):
            keep_copy(self.copies, state.id, data)
        self._note_permissions(path, status)
        if was_settled:
            self.readings[path] = Reading(signature, state)
        return state

    def _take_over(self, path: str, signature: tuple[int, ...]) -> Reading | None:
        """A mark's reading, if it still holds. Its copy is linked, and so outlasts the mark."""
        kept = self._repo.kept
        reading = kept.readings.get(path) if kept else None
        if not (kept and reading and reading.signature == signature):
            return None
        if self.copies is None or self.copies is kept.folder:
            return reading
        try:
            if not self.readings:
                self.copies.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                os.link(f"{kept.folder}/{reading.state.id}", f"{self.copies}/{reading.state.id}")
        except OSError:  # as on a file system without links
            return None
        return reading

    def _read_nested_repository(self, path: str) -> FileState | None:
        """Its id is its `HEAD`, or a digest of that and its uncommitted files. None for a plain folder."""
        folder = self._repo.root / path
        if not os.path.lexists(folder / ".git"):
            return None
        from ralph_ci.git.nested import NestedRepository  # most projects hold none

        nested = NestedRepository(self._repo, folder)
        head = nested.head()
        try:
            names = nested.uncommitted()
        except GitError:
            return FileState(REPOSITORY, _digest_of_folder(folder))

        dirty_paths = [f"{path}/{name}" for name in names if "__pycache__/" not in name]
        for name, commit in nested.submodules().items():
            inner = None if (folder / name).is_symlink() else self._read_nested_repository(f"{path}/{name}")
            if inner and inner.id != commit:
                dirty_paths.append(f"{path}/{name}")
        if not dirty_paths:
            return FileState(REPOSITORY, head)
        dirty_states = DiskTree(self._repo).states(dirty_paths)
        return FileState(REPOSITORY, digest(head, dirty_states))


def keep_copy(copies: Path, name: str, data: bytes) -> str:
    """A folder of copies holds each content once, under its id. Gives that `name` back."""
    if not (copies / name).exists():
        write_whole(copies / name, data, 0o600)
    return name


def content_at(path: Path) -> Content | None:
    """What is at `path` just now. None for nothing and for a folder; opaque for what can't be read."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return None
    data = _raw_bytes(str(path), status)
    return Content(OPAQUE, b"") if data is None else Content(_git_mode(status), data)


def _digest_of_folder(folder: Path) -> str:
    """Changes with any file in `folder`. For a nested repository that git refuses to read."""
    signatures = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        for name in names:
            path = os.path.join(parent, name)
            with suppress(OSError):
                signatures[path] = signature_of(os.lstat(path))
    return digest(sorted(signatures.items()))


def signature_of(status: os.stat_result) -> tuple[int, ...]:
    """The parts of `lstat` that an edit changes."""
    return (status.st_mode, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def _git_mode(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return LINK
    return EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE


def _is_settled(status: os.stat_result) -> bool:
    """Whether a further edit would be sure to get a later ctime."""
    age_ns = time.time_ns() - status.st_ctime_ns
    keeps_whole_seconds = status.st_ctime_ns % _SECOND_NS == 0
    return age_ns > (_COARSE_CLOCK_STEP_NS if keeps_whole_seconds else _FINE_CLOCK_STEP_NS)


def _raw_bytes(full_path: str, status: os.stat_result) -> bytes | None:
    try:
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(full_path))
        if stat.S_ISREG(status.st_mode) and status.st_size <= SIZE_CAP:
            with open(full_path, "rb") as stream:
                return stream.read()
    except OSError:
        pass
    return None
