"""What is at a path, told by its raw bytes: no filter or line-end conversion of git's comes between."""

import hashlib
import os
import stat
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ralph_ci.system.environment import GIT_LOCATIONS
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.git import GitError, Repository, split_paths, start_git

SIZE_CAP = 50 * 1024 * 1024
"""Above this, a file is not copied: an edit to it is reported, but can't be taken back."""

FILE = "100644"
EXECUTABLE = "100755"
LINK = "120000"
REPOSITORY = "160000"
OPAQUE = "opaque"
"""The mode of what is too large, unreadable, or no regular file."""


class FileState(NamedTuple):
    mode: str
    id: str
    """What git would call the raw bytes, so that an untouched file equals its index entry."""

    @property
    def opaque(self) -> bool:
        return self.mode in (OPAQUE, REPOSITORY)


class Edit(NamedTuple):
    before: FileState | None
    after: FileState | None

    @property
    def opaque(self) -> bool:
        return any(entry and entry.opaque for entry in self)

    @property
    def reversible(self) -> bool:
        """What can't be copied can still be moved aside, but not brought back."""
        return not (self.before and self.before.opaque) and not (self.after and self.after.mode == REPOSITORY)


Edits: TypeAlias = Mapping[str, Edit]


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


class FileReader:
    """Reads entries from disk, hashing a file again only when its `lstat` differs or is recent."""

    def __init__(self, repo: Repository, copies: Path | None = None) -> None:
        self._repo = repo
        self._root = f"{repo.root}/"
        self.copies = copies
        self._known: dict[str, tuple[tuple[int, ...], FileState]] = {}
        self.permissions: dict[str, int] = {}
        """Each file's bits when it was first read; git's modes know only whether it is executable."""

    def read_all(self, in_git: Mapping[str, FileState | None]) -> dict[str, FileState | None]:
        """Reads each path, and keeps a copy unless it equals the given entry, which git can give back."""
        real_folders = {"": True}
        return {
            path: self._read(path, known) if self._is_real_folder(path.rpartition("/")[0], real_folders) else None
            for path, known in in_git.items()
        }

    def read_bytes(self, path: str) -> bytes | None:
        """A file's content or a link's target; None for anything else, and above the size cap."""
        try:
            return _raw_bytes(self._root + path, os.lstat(self._root + path))
        except (OSError, ValueError):
            return None

    def _is_real_folder(self, folder: str, answers: dict[str, bool]) -> bool:
        if folder not in answers:
            full = self._root + folder
            inside = self._is_real_folder(folder.rpartition("/")[0], answers)
            answers[folder] = inside and os.path.isdir(full) and not os.path.islink(full)
        return answers[folder]

    def _read(self, path: str, in_git: FileState | None) -> FileState | None:
        full = self._root + path
        try:
            status = os.lstat(full)
        except OSError:
            return None
        if stat.S_ISDIR(status.st_mode):
            if not os.path.lexists(f"{full}/.git"):
                return None
            return self._nested_repository(Path(full))
        signature = (status.st_mode, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        if path in self._known and self._known[path][0] == signature:
            return self._known[path][1]
        settled = _is_settled(status)
        data = _raw_bytes(full, status)
        if data is None:
            return FileState(OPAQUE, digest(signature))
        if stat.S_ISLNK(status.st_mode):
            mode = LINK
        else:
            if status.st_mode & stat.S_IXUSR:
                mode = EXECUTABLE
            else:
                mode = FILE
        entry = FileState(mode, self.id_of(data))
        if self.copies and (in_git is None or in_git.id != entry.id) and not (self.copies / entry.id).exists():
            write_whole(self.copies / entry.id, data, 0o600)
        if mode != LINK:
            self.permissions.setdefault(path, stat.S_IMODE(status.st_mode))
        if settled:
            self._known[path] = signature, entry
        return entry

    def id_of(self, data: bytes) -> str:
        hasher = hashlib.new(self._repo.hash_name, b"blob %d\0" % len(data), usedforsecurity=False)
        hasher.update(data)
        return hasher.hexdigest()

    def _nested_repository(self, folder: Path) -> FileState:
        env = {name: value for name, value in self._repo.env.items() if name not in GIT_LOCATIONS}
        questions = ["rev-parse", "HEAD"], ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]
        answers = []
        for pending in [start_git(question, folder, env) for question in questions]:
            try:
                answers.append(pending())
            except GitError:
                answers.append(b"")
        head = answers[0].decode().strip()
        prefix = f"{folder.relative_to(self._repo.root)}/"
        inner = [prefix + name.rstrip("/") for name in split_paths(answers[1]) if "__pycache__/" not in name]
        dirty = FileReader(self._repo).read_all(dict.fromkeys(inner))
        return FileState(REPOSITORY, digest(head, dirty) if dirty else head)


def _is_settled(status: os.stat_result) -> bool:
    """Whether a further edit would be sure to get a later ctime."""
    if status.st_ctime_ns % 10**9 == 0:
        clock_step = 2 * 10**9
    else:
        clock_step = 50 * 10**6
    return time.time_ns() - status.st_ctime_ns > clock_step


def _raw_bytes(full: str, status: os.stat_result) -> bytes | None:
    try:
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(full))
        if stat.S_ISREG(status.st_mode) and status.st_size <= SIZE_CAP:
            with open(full, "rb") as stream:
                return stream.read()
    except OSError:
        pass
    return None
