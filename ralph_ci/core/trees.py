"""A project's files at one moment, and how one file differs between two such moments."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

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
        """Whether its content can't be copied."""
        return self.mode in (OPAQUE, REPOSITORY)


class Content(NamedTuple):
    mode: str
    data: bytes
    """A file's bytes or a link's target. Empty where it is opaque."""


States: TypeAlias = Mapping[str, FileState | None]
Contents: TypeAlias = Mapping[str, Content | None]
"""By path. In both, None is no file."""


class Tree(ABC):
    """A commit, the index, the files on disk, a snapshot or a mark. Paths are relative to the root."""

    @abstractmethod
    def files(self) -> Sequence[str]:
        """Every path, sorted. Its cost grows with the repository, so a hook should do without."""

    @abstractmethod
    def state(self, path: str) -> FileState | None:
        """None where there is no file."""

    @abstractmethod
    def read(self, path: str) -> bytes | None:
        """A file's bytes or a link's target. None where there is no file; None or empty where it is opaque."""

    def states(self, paths: Collection[str]) -> States:
        """A tree overrides this where a few files can be had for less than `state` costs."""
        return {path: self.state(path) for path in paths}

    def exists(self, path: str) -> bool:
        """A tree whose `state` reads the file overrides this."""
        return self.state(path) is not None

    def content(self, path: str) -> Content | None:
        state = self.state(path)
        if state is None:
            return None
        return Content(state.mode, b"" if state.opaque else self.read(path) or b"")

    def changes_from(self, old: "Tree") -> Iterable["FileChange"]:
        """For `diff`. A tree that knows a quicker way than looking at every file overrides this."""
        paths = {*old.files(), *self.files()}
        return [FileChange(path, old, self) for path in paths if old.state(path) != self.state(path)]


class KnownFiles(Tree):
    """Some files whose states are at hand, and a way to get the bytes that a state stands for."""

    def __init__(self, states: States, load: Callable[[str, FileState], bytes]) -> None:
        self._states = states
        self._load = load

    @classmethod
    def holding(cls, files: Mapping[str, Content | bytes | None]) -> "KnownFiles":
        """Files in memory. Their ids are not git's, and so compare only with each other."""
        contents = {path: Content(FILE, file) if isinstance(file, bytes) else file for path, file in files.items()}
        present = {path: content for path, content in contents.items() if content}
        states = {path: FileState(mode, hashlib.sha256(data).hexdigest()) for path, (mode, data) in present.items()}
        return cls(states, lambda path, _state: present[path].data)

    def files(self) -> Sequence[str]:
        return self._files

    @cached_property
    def _files(self) -> Sequence[str]:
        return sorted(path for path, state in self._states.items() if state)

    def state(self, path: str) -> FileState | None:
        return self._states.get(path)

    def read(self, path: str) -> bytes | None:
        state = self.state(path)
        return None if state is None or state.opaque else self._load(path, state)


class Overlay(Tree):
    """The tree `below`, with `paths` as they are in `above`."""

    def __init__(self, below: Tree, paths: Container[str], above: Tree) -> None:
        self._below = below
        self._paths = paths
        self._above = above

    def files(self) -> Sequence[str]:
        return sorted([*self._above.files(), *(path for path in self._below.files() if path not in self._paths)])

    def state(self, path: str) -> FileState | None:
        return (self._above if path in self._paths else self._below).state(path)

    def states(self, paths: Collection[str]) -> States:
        below = self._below.states([path for path in paths if path not in self._paths])
        return {path: below[path] if path in below else self._above.state(path) for path in paths}

    def read(self, path: str) -> bytes | None:
        return (self._above if path in self._paths else self._below).read(path)


class FileChange:
    """One path in two trees. It reads nothing until asked, so look at `path` first and at the rest only if need be.

    `old` and `new` are its states; `before` and `after` its bytes, which are empty where it is opaque.
    Each is None where there is no file.
    """

    __slots__ = ("hidden", "new_tree", "old_tree", "path", "start_tree")

    def __init__(
        self, path: str, old_tree: Tree, new_tree: Tree, *, start_tree: Tree | None = None, hidden: bool = False
    ) -> None:
        self.path = path
        self.old_tree = old_tree
        self.new_tree = new_tree
        self.start_tree = start_tree or old_tree
        """The tree as the run found it. `old_tree` differs from it by `fix` commands and earlier calls."""
        self.hidden = hidden
        """Ignored by git or by `ignore`, and watched only because it is protected."""

    @classmethod
    def of(cls, path: str, before: Content | bytes | None, after: Content | bytes | None) -> "FileChange":
        """One that is held in memory."""
        return cls(path, KnownFiles.holding({path: before}), KnownFiles.holding({path: after}))

    def then(self, later: "FileChange") -> "FileChange":
        """This change and a later one of the same file, as one."""
        return FileChange(self.path, self.old_tree, later.new_tree, start_tree=self.start_tree, hidden=self.hidden)

    @property
    def old(self) -> FileState | None:
        return self.old_tree.state(self.path)

    @property
    def new(self) -> FileState | None:
        return self.new_tree.state(self.path)

    @property
    def old_content(self) -> Content | None:
        return self.old_tree.content(self.path)

    @property
    def new_content(self) -> Content | None:
        return self.new_tree.content(self.path)

    @property
    def before(self) -> bytes | None:
        return _data(self.old_content)

    @property
    def after(self) -> bytes | None:
        return _data(self.new_content)

    @property
    def original(self) -> bytes | None:
        return _data(self.start_tree.content(self.path))

    @property
    def is_new(self) -> bool:
        """Whether the file was there neither before nor at the start of the run."""
        return not self.old_tree.exists(self.path) and not self.start_tree.exists(self.path)

    @property
    def was_link(self) -> bool:
        return (old := self.old) is not None and old.mode == LINK

    @property
    def is_link(self) -> bool:
        return (new := self.new) is not None and new.mode == LINK

    @property
    def opaque(self) -> bool:
        """Whether a side is too large or is a nested repository."""
        return any(state.opaque for state in (self.old, self.new) if state)

    @property
    def reversible(self) -> bool:
        """Whether it can be taken back. What can't be copied can still be moved aside, but not brought back."""
        old, new = self.old, self.new
        return not (old and old.opaque) and not (new and new.mode == REPOSITORY)

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return isinstance(other, FileChange) and (self.path, self.old, self.new) == (other.path, other.old, other.new)

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"FileChange({self.path!r}, {self.old}, {self.new})"


Edits: TypeAlias = Mapping[str, FileChange]


def _data(content: Content | None) -> bytes | None:
    return None if content is None else content.data


def leaves_the_tree(path: str) -> bool:
    return path.startswith("/") or ".." in path.split("/")


def folders_above(path: str) -> Iterator[str]:
    """Innermost first, and without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def decode_states(stored: Mapping[str, Sequence[str] | None]) -> dict[str, FileState | None]:
    """`States` that have been through JSON."""
    return {path: FileState(*state) if state else None for path, state in stored.items()}


def diff(old: Tree, new: Tree) -> dict[str, FileChange]:
    """The files that differ, sorted. A renamed file is one deleted and one added."""
    return {change.path: change for change in sorted(new.changes_from(old), key=lambda change: change.path)}


def changes_between(old: States, new: States, load: Callable[[str, FileState], bytes]) -> dict[str, FileChange]:
    """A change for each path of `new`. `load` gives the bytes of either side."""
    old_tree, new_tree = KnownFiles(old, load), KnownFiles(new, load)
    return {path: FileChange(path, old_tree, new_tree) for path in new}


def copyable(edits: Edits) -> list[FileChange]:
    """Those of `edits` that a patch or a commit can hold, sorted. They are read now, and so outlast their trees."""
    plain = [edits[path] for path in sorted(edits) if not edits[path].opaque]
    return [FileChange.of(edit.path, edit.old_content, edit.new_content) for edit in plain]


def undoing(edits: Edits) -> Contents:
    """What takes `edits` back, as far as they can be copied."""
    return {path: edit.old_content for path, edit in edits.items() if not edit.opaque}


def overwritten(edits: Edits) -> Contents:
    """What `edits` replaced, as far as it can be copied."""
    return {path: edit.old_content for path, edit in sorted(edits.items()) if edit.old and not edit.old.opaque}
