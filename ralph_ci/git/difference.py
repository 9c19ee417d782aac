"""What differs between a base and a head, with the content of both. Nothing is written, not even the index."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import cached_property
from typing import IO, NamedTuple, TypeAlias

from ralph_ci.core.errors import RalphError
from ralph_ci.core.guard import FileEdit
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.regex import regex
from ralph_ci.core.text import printable_path
from ralph_ci.git.file_states import LINK, REPOSITORY
from ralph_ci.git.repository import Repository
from ralph_ci.git.untracked import UNTRACKED
from ralph_ci.system.process import spawn

LARGEST_FILE = 4 * 2**20
"""A larger file is only known to have changed."""


class Uncommitted(Enum):
    INDEX = "index"
    WORK_TREE = "work tree"


Head: TypeAlias = str | Uncommitted
"""A commit, a tree's id, or what is not committed yet."""

_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty")
# An entry of such a listing: ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", then the path.
_RAW_ENTRY = regex(r":(\d+) (\d+) (\w+) (\w+) (\w)\d*\0([^\0]+)\0")
# What `git cat-file --batch` says ahead of an object that it has: "ID KIND SIZE".
_OBJECT_HEADER = regex(rb"[0-9a-f]+ (\w+) (\d+)\n")
_NO_FILE = "000000"
_UNMERGED = "U"


class _Version(NamedTuple):
    """One side of a file."""

    data: bytes | None = None
    is_link: bool = False
    opaque: bool = False


_OPAQUE = _Version(b"", opaque=True)


class _Objects:
    """Reads git's objects through one process, however many they are."""

    def __init__(self, questions: IO[bytes], answers: IO[bytes]) -> None:
        self._questions = questions
        self._answers = answers

    def read(self, name: str) -> _Version:
        """The file that `name` stands for, as an id or as `TREE:PATH`."""
        if "\n" in name:  # it would be read as two questions
            return _Version()
        self._questions.write(os.fsencode(name) + b"\n")
        self._questions.flush()
        line = self._answers.readline()
        if not line:
            raise RalphError("`git cat-file` ended early. Check the repository with `git fsck`.")
        header = _OBJECT_HEADER.fullmatch(line)
        if header is None:
            return _Version()
        size = int(header[2])
        if size > LARGEST_FILE:
            self._skip(size + 1)
            return _OPAQUE
        data = self._answers.read(size + 1)[:-1]
        if header[1] != b"blob":
            return _Version()
        return _Version(_with_plain_line_ends(data))

    def _skip(self, size: int) -> None:
        for start in range(0, size, LARGEST_FILE):
            self._answers.read(min(LARGEST_FILE, size - start))


class Difference:
    """Get one from `open_difference`."""

    def __init__(self, repo: Repository, base: str, head: Head, objects: _Objects) -> None:
        self._repo = repo
        self._base = base
        self._head = head
        self._objects = objects
        self._read_files: dict[str, bytes | None] = {}

    def edits(self, ignore: Patterns) -> list[FileEdit]:
        """One for each file whose content differs, sorted. A renamed file is one deleted and one added."""
        edits = []
        for path, (before, after) in sorted(self._versions(ignore).items()):
            if before == after and not before.opaque:
                continue
            edit = FileEdit(
                path=path,
                before=before.data,
                after=after.data,
                original=before.data,
                was_link=before.is_link,
                is_link=after.is_link,
                opaque=before.opaque or after.opaque,
            )
            edits.append(edit)
        return edits

    def read_before(self, path: str) -> bytes | None:
        return self._read_from(self._base, path)

    def read_after(self, path: str) -> bytes | None:
        if _leaves_the_tree(path):
            return None
        if self._head is Uncommitted.WORK_TREE:
            return self._on_disk(path).data
        if self._head is Uncommitted.INDEX:
            return self._read_from(":0", path)
        return self._read_from(self._head, path)

    def files_before(self) -> Sequence[str]:
        return self._base_listing

    @cached_property
    def _base_listing(self) -> list[str]:
        return sorted(self._repo.start("ls-tree", "-rz", "--name-only", self._base).paths())

    def _read_from(self, tree: str, path: str) -> bytes | None:
        if _leaves_the_tree(path):
            return None
        name = f"{tree}:{path}"
        if name not in self._read_files:
            self._read_files[name] = self._objects.read(name).data
        return self._read_files[name]

    def _versions(self, ignore: Patterns) -> dict[str, tuple[_Version, _Version]]:
        """Before and after, for each file that may differ."""
        listing = self._repo.start(*self._diff_command())
        untracked = []
        if self._head is Uncommitted.WORK_TREE:
            untracked = self._repo.start(*UNTRACKED).paths()

        versions = {}
        for old_mode, new_mode, old_id, new_id, status, path in _RAW_ENTRY.findall(os.fsdecode(listing.output())):
            if old_id == new_id or ignore.matches(path):
                continue
            # git writes zeros for the id of what it has not stored.
            is_only_on_disk = new_mode != _NO_FILE and not new_id.strip("0")
            if is_only_on_disk or status == _UNMERGED:
                after = self._on_disk(path)
                if after.opaque and self._is_unchanged(path, old_id):
                    continue
            else:
                after = self._stored(path, new_mode, new_id)
            versions[path] = (self._stored(path, old_mode, old_id), after)

        for name in untracked:
            path = name.removesuffix("/")
            if not ignore.matches(path):
                # After `git rm --cached`, a file is both deleted and untracked.
                before, _ = versions.get(path, (_Version(), None))
                versions[path] = (before, self._on_disk(path))
        return versions

    def _diff_command(self) -> list[str]:
        if self._head is Uncommitted.WORK_TREE:
            return ["diff-index", *_RAW, self._base, "--"]
        if self._head is Uncommitted.INDEX:
            return ["diff-index", "--cached", *_RAW, self._base, "--"]
        return ["diff-tree", "-r", *_RAW, self._base, self._head, "--"]

    def _is_unchanged(self, path: str, object_id: str) -> bool:
        """For a file that is too large to compare: git also lists one that was only touched."""
        return self._repo.ask("hash-object", "--", path) == object_id

    def _stored(self, path: str, mode: str, object_id: str) -> _Version:
        if mode == _NO_FILE:
            return _Version()
        if mode == REPOSITORY:
            return _OPAQUE
        version = self._objects.read(object_id)
        if version.data is None:
            raise RalphError(f"This clone lacks the content of {printable_path(path)}. Fetch it, and try again.")
        return version._replace(is_link=mode == LINK)

    def _on_disk(self, path: str) -> _Version:
        file = self._repo.root / path
        try:
            if file.is_symlink():
                return _Version(os.fsencode(os.readlink(file)), is_link=True)
            if not file.exists():
                return _Version()
            if not file.is_file() or file.stat().st_size > LARGEST_FILE:
                return _OPAQUE
            return _Version(_with_plain_line_ends(file.read_bytes()))
        except OSError:
            return _OPAQUE


@contextmanager
def open_difference(repo: Repository, base: str, head: Head) -> Iterator[Difference]:
    """`base` is a commit or a tree's id."""
    command = ["git", "cat-file", "--batch"]
    with spawn(command, cwd=repo.root, env=repo.env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        yield Difference(repo, base, head, _Objects(process.stdin, process.stdout))


def _with_plain_line_ends(data: bytes) -> bytes:
    """git may convert line ends between its objects and the work tree, and that is nobody's edit."""
    return data.replace(b"\r\n", b"\n")


def _leaves_the_tree(path: str) -> bool:
    """git ends with an error when it is asked for such a path."""
    return path.startswith("/") or ".." in path.split("/")
