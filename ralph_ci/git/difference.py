"""A base and a head as the audit compares them: as text, whether the head is committed or not."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from enum import Enum
from functools import cached_property, lru_cache
from typing import TypeAlias

from ralph_ci.core.trees import LINK, OPAQUE, FileChange, FileState, KnownFiles, Tree, diff
from ralph_ci.git import filters
from ralph_ci.git.disk import SIZE_CAP, DiskTree, content_at
from ralph_ci.git.index import FLAGS, Index, read_flagged
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import RAW, UNMERGED, Blobs, CommitTree, RawEntry, batched_blobs, raw_entries
from ralph_ci.git.untracked import UNTRACKED

LARGEST_FILE = 4 * 2**20
"""A larger file is only known to have changed."""
_BINARY_PROBE_LENGTH = 1024
_KEPT_BINARY_FILES = 4
_AGAINST = (*RAW, "--ignore-submodules=dirty")


class Uncommitted(Enum):
    INDEX = "index"
    WORK_TREE = "work tree"


Head: TypeAlias = str | Uncommitted
"""A commit, a tree's id, or what is not committed yet."""


@contextmanager
def text_trees(
    repo: Repository, base: str | Tree, head: Head | Tree, must_read: Callable[[str], bool] = lambda path: False
) -> Iterator[tuple[Tree, Tree]]:
    """`base`, a commit or a tree's id, and `head`. The files that one `must_read` may be larger than `LARGEST_FILE`.

    Their `diff` reads no file that git has stored, and so may list one that `has_the_same_text`.
    """
    with batched_blobs(repo, SIZE_CAP + 1) as blobs:

        def as_text(side: Head | Tree) -> Tree:
            if isinstance(side, Uncommitted):
                side = _Staged(repo, blobs=blobs) if side is Uncommitted.INDEX else _CheckedOut(repo, blobs)
            return _TextTree(CommitTree(repo, side, blobs) if isinstance(side, str) else side, must_read)

        yield as_text(base), as_text(head)


def paths_that_differ(repo: Repository, base: str) -> list[str]:
    """Between `base`, a commit or a tree's id, and the files on disk."""
    with text_trees(repo, base, Uncommitted.WORK_TREE) as (before, after):
        return list(diff(before, after))


def has_the_same_text(change: FileChange) -> bool:
    return not change.opaque and change.was_link == change.is_link and change.before == change.after


class _Staged(Index):
    def changes_from(self, old: Tree) -> Iterable[FileChange]:
        if not isinstance(old, CommitTree):
            return super().changes_from(old)
        listing = self._repo.start("diff-index", "--cached", *_AGAINST, old.revision, "--")
        return _CheckedOut(self._repo, self._blobs).listed_changes(old, raw_entries(listing))


class _CheckedOut(DiskTree):
    """The files on disk as git sees them: one that a sparse checkout hides is as the index has it."""

    def __init__(self, repo: Repository, blobs: Blobs) -> None:
        super().__init__(repo)
        self._blobs = blobs

    def changes_from(self, old: Tree) -> Iterable[FileChange]:
        if not isinstance(old, CommitTree):
            return super().changes_from(old)
        listing = self._repo.start("diff-index", *_AGAINST, old.revision, "--")
        flags = self._repo.start(*FLAGS)
        untracked = self._repo.start(*UNTRACKED).files()
        flagged = read_flagged(flags).items()
        overlooked = {path for path, is_skipped in flagged if not is_skipped or os.path.lexists(self._root + path)}
        return self.listed_changes(old, raw_entries(listing), untracked, overlooked)

    def listed_changes(
        self, old: Tree, listed: Iterable[RawEntry], untracked: Iterable[str] = (), overlooked: Set[str] = frozenset()
    ) -> list[FileChange]:
        """What git has not stored, or was told not to look at, is read from disk."""
        entries = {entry.path: entry for entry in listed}
        on_disk = {*untracked, *overlooked, *(path for path, entry in entries.items() if _is_only_on_disk(entry))}
        in_base = old.states(overlooked - entries.keys())
        before = KnownFiles({**in_base, **{path: entry.old for path, entry in entries.items()}}, self._blobs.load)
        stored = KnownFiles({path: entry.new for path, entry in entries.items()}, self._blobs.load)
        changes = [FileChange(path, before, stored) for path in entries.keys() - on_disk]
        # git also lists a file that was only touched, and after `git rm --cached` one is deleted and untracked.
        return changes + [FileChange(path, before, self) for path in on_disk if self._differs(path, before)]

    def _differs(self, path: str, before: Tree) -> bool:
        old = before.state(path)
        content = content_at(self._repo.root / path) if old else None
        if old is None or content is None or (old.mode == LINK) != (content.mode == LINK):
            return True
        if content.mode == OPAQUE or len(content.data) > LARGEST_FILE:
            return filters.stored_id_of_file(self._repo, path) != old.id
        return all(self._repo.id_of(data) != old.id for data in {content.data, _with_plain_line_ends(content.data)})


def _is_only_on_disk(entry: RawEntry) -> bool:
    """git writes zeros for the id of what it has not stored."""
    return entry.status == UNMERGED or (entry.new is not None and not entry.new.id.strip("0"))


class _TextTree(Tree):
    """Another tree with plain line ends, in which a huge file is opaque. Text is read once; other files aren't kept."""

    def __init__(self, tree: Tree, must_read: Callable[[str], bool]) -> None:
        self._tree = tree
        self._must_read = must_read
        self._states: dict[str, FileState | None] = {}
        self._texts: dict[str, bytes | None] = {}
        self._read_raw = lru_cache(_KEPT_BINARY_FILES)(self._read_enough)

    def _read_enough(self, path: str) -> bytes | None:
        data = self._tree.read(path)
        return data and data[: self._limit(path) + 1]

    def _limit(self, path: str) -> int:
        return SIZE_CAP if self._must_read(path) else LARGEST_FILE

    def files(self) -> Sequence[str]:
        return self._files

    @cached_property
    def _files(self) -> Sequence[str]:
        return self._tree.files()

    def exists(self, path: str) -> bool:
        return self._tree.exists(path)

    def state(self, path: str) -> FileState | None:
        if path not in self._states:
            state = self._tree.state(path)
            if state and not state.opaque and len(self._read_raw(path) or b"") > self._limit(path):
                state = FileState(OPAQUE, state.id)
            self._states[path] = state
        return self._states[path]

    def read(self, path: str) -> bytes | None:
        if path in self._texts:
            return self._texts[path]
        data = self._read_raw(path)
        if data is not None:
            data = b"" if len(data) > self._limit(path) else _with_plain_line_ends(data)
        if data is None or b"\0" not in data[:_BINARY_PROBE_LENGTH]:
            self._texts[path] = data
        return data

    def changes_from(self, old: Tree) -> Iterable[FileChange]:
        if not isinstance(old, _TextTree):
            return super().changes_from(old)
        as_text = lru_cache(None)(lambda tree: _TextTree(tree, self._must_read))
        return [
            FileChange(change.path, as_text(change.old_tree), as_text(change.new_tree))
            for change in self._tree.changes_from(old._tree)
            if not _only_in_its_mode(change)
        ]


def _only_in_its_mode(change: FileChange) -> bool:
    if isinstance(change.new_tree, DiskTree):  # asking would read it
        return False
    return change.old is not None and change.new is not None and change.old.id == change.new.id


def _with_plain_line_ends(data: bytes) -> bytes:
    """git may convert line ends between its objects and the work tree, and that is nobody's edit."""
    return data.replace(b"\r\n", b"\n")
