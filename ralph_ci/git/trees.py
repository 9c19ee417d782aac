"""The trees that git holds, and its quick way to compare two of them. Nothing is written, not even the index."""

import os
import subprocess
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import IO, NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.core.text import printable_path
from ralph_ci.core.trees import LINK, Content, FileChange, FileState, States, Tree, changes_between, leaves_the_tree
from ralph_ci.git.repository import GitError, GitProcess, Repository
from ralph_ci.system.process import spawn

MOST_PATHSPECS = 200
"""git holds each file against each name that it is given, so with more it is quicker to ask about all files."""
RAW = ("-z", "--raw", "--no-abbrev", "--no-renames")
"""Makes a diff command list what `raw_entries` reads."""
UNMERGED = "U"
"""As an entry's `status`."""

# ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", then the path.
_RAW_ENTRY = regex(r":(\d+) (\d+) (\w+) (\w+) (\w)\d*\0([^\0]+)\0")
# What `git cat-file --batch` says ahead of an object that it has: "ID KIND SIZE".
_OBJECT_HEADER = regex(rb"[0-9a-f]+ (\w+) (\d+)\n")
_NO_FILE = "000000"
_CHUNK = 2**20


class RawEntry(NamedTuple):
    path: str
    old: FileState | None
    new: FileState | None
    status: str


def raw_entries(process: GitProcess) -> Iterator[RawEntry]:
    for old_mode, new_mode, old_id, new_id, status, path in _RAW_ENTRY.findall(os.fsdecode(process.output())):
        yield RawEntry(path, listed_state(old_mode, old_id), listed_state(new_mode, new_id), status)


def listed_state(mode: str, object_id: str) -> FileState | None:
    return None if mode == _NO_FILE else FileState(mode, object_id)


class Blobs:
    """Reads files out of git's objects, with a process for each."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def read(self, name: str) -> bytes | None:
        """The file that `name` stands for, as an id or as `TREE:PATH`."""
        try:
            return self._repo.git("cat-file", "blob", name)
        except GitError as error:
            if error.could_not_fetch:  # the file is there, so None would be untrue
                raise
            return None

    def read_in(self, tree: str, path: str) -> bytes | None:
        return None if leaves_the_tree(path) else self.read(f"{tree}:{path}")

    def load(self, path: str, state: FileState) -> bytes:
        data = self.read(state.id)
        if data is None:
            raise self._repo.unreadable(f"the content of {printable_path(path)}")
        return data


class _BatchedBlobs(Blobs):
    def __init__(self, repo: Repository, questions: IO[bytes], answers: IO[bytes], limit: int) -> None:
        super().__init__(repo)
        self._questions = questions
        self._answers = answers
        self._limit = limit

    def read(self, name: str) -> bytes | None:
        if "\n" in name:  # it would be read as two questions
            return None
        self._questions.write(os.fsencode(name) + b"\n")
        self._questions.flush()
        line = self._answers.readline()
        if not line:
            raise self._repo.unreadable(printable_path(name))
        header = _OBJECT_HEADER.fullmatch(line)
        if header is None:
            return None
        size = int(header[2])
        data = self._answers.read(min(size, self._limit))
        rest = size + len(b"\n") - len(data)
        for start in range(0, rest, _CHUNK):
            self._answers.read(min(_CHUNK, rest - start))
        return data if header[1] == b"blob" else None


@contextmanager
def batched_blobs(repo: Repository, limit: int) -> Iterator[Blobs]:
    """Reads through one process, however many the files are, and keeps at most `limit` bytes of each."""
    command = ["git", "cat-file", "--batch"]
    with spawn(
        command, cwd=repo.root, env=repo.environment(), stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        yield _BatchedBlobs(repo, process.stdin, process.stdout, limit)


def as_checked_out(repo: Repository, path: str, state: FileState) -> Content:
    """One of git's files as a checkout would write it: through the filters, and with converted line ends."""
    how = ["blob"] if state.mode == LINK else ["--filters", f"--path={path}"]
    return Content(state.mode, repo.git("cat-file", *how, state.id))


class CommitTree(Tree):
    """The files of a commit, or of any of git's tree objects, with the bytes that git stores."""

    def __init__(self, repo: Repository, revision: str | None, blobs: Blobs | None = None) -> None:
        """With no `revision`, as before the first commit, it is empty."""
        self.revision = revision or repo.empty_tree
        self._repo = repo
        self._blobs = blobs or Blobs(repo)

    def files(self) -> Sequence[str]:
        return sorted(self._entries)

    def state(self, path: str) -> FileState | None:
        """Lists the whole tree, once. `states` doesn't."""
        return _state_of(self._entries.get(path))

    def states(self, paths: Collection[str]) -> States:
        names = list(paths)
        entries: dict[str, str] = {}
        for start in range(0, len(names), MOST_PATHSPECS):
            entries |= self._list(paths=names[start : start + MOST_PATHSPECS])
        return {path: _state_of(entries.get(path)) for path in names}

    def names(self) -> set[str]:
        """Of the files and folders at the top."""
        return set(self._list())

    def read(self, path: str) -> bytes | None:
        return self._blobs.read_in(self.revision, path)

    def changes_from(self, old: Tree) -> Iterable[FileChange]:
        if not isinstance(old, CommitTree):
            return super().changes_from(old)
        listing = self._repo.start("diff-tree", "-r", *RAW, "--ignore-submodules=dirty", old.revision, self.revision)
        entries = list(raw_entries(listing))
        before = {entry.path: entry.old for entry in entries}
        return changes_between(before, {entry.path: entry.new for entry in entries}, self._blobs.load).values()

    @cached_property
    def _entries(self) -> dict[str, str]:
        return self._list("-r")

    def _list(self, *options: str, paths: Sequence[str] = ()) -> dict[str, str]:
        """Each path's "MODE KIND ID". Few of them are ever asked for, so they are not taken apart here."""
        command = ("--literal-pathspecs", "ls-tree", "-z", "--full-tree", *options, self.revision, "--", *paths)
        lines = (line.partition("\t") for line in self._repo.start(*command).paths())
        return {path: entry for entry, _, path in lines}


def _state_of(entry: str | None) -> FileState | None:
    if entry is None:
        return None
    mode, kind, object_id = entry.split()
    return None if kind == "tree" else FileState(mode, object_id)
