"""The work tree at one moment, kept as `HEAD` and the few files that differ from it.

Taking a mark costs about one `git status`, and writes nothing into git. Only `marked_tree` adds objects there, for the
comparison of two marks that differ. Neither touches the index or a ref.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.text import digest
from ralph_ci.core.trees import REPOSITORY, FileState, States
from ralph_ci.git.disk import DiskTree
from ralph_ci.git.repository import Repository
from ralph_ci.git.sources import CommitFiles, WorkTreeFiles
from ralph_ci.git.trees import MOST_PATHSPECS, CommitTree
from ralph_ci.git.untracked import UNTRACKED

# One plain `git status`, which a large repository may have sped up with its untracked cache or a file monitor.
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=none")


class Mark(NamedTuple):
    head: str | None
    """None before the first commit."""
    files: States
    """What was read from disk. None is no file. Any other path is as in `head`."""


def take_mark(repo: Repository, copies: Path, always: Iterable[str] = ()) -> Mark:
    """Keeps the files' contents in `copies`. Those in `always` are read even where git calls them clean or ignored."""
    status = repo.start(*_STATUS)
    head = repo.commit_id("HEAD")  # not `repo.head`, which is remembered: a check may have committed since
    tracked = []
    untracked = []
    for line in status.paths():
        if line.startswith("?? "):
            untracked.append(line[3:])
        else:
            tracked.append(line[3:])
    # git doesn't list a new folder that has taken a tracked file's place.
    untracked += [
        path for path in tracked if os.path.isdir(repo.root / path) and not os.path.lexists(repo.root / path / ".git")
    ]
    paths = [*tracked, *_untracked_files(repo, untracked), *always]
    return Mark(head, DiskTree(repo, copies).read_all(dict.fromkeys(paths)))


def _untracked_files(repo: Repository, files_and_folders: Sequence[str]) -> list[str]:
    """Lists what is in the folders, and leaves out litter."""
    if not files_and_folders:
        return []
    if len(files_and_folders) > MOST_PATHSPECS:
        files_and_folders = ()
    paths = repo.start("--literal-pathspecs", *UNTRACKED, "--", *files_and_folders).paths()
    # A nested repository is listed with a slash at its end.
    return [path.removesuffix("/") for path in paths]


def drop_other_copies(mark: Mark, copies: Path) -> None:
    """Removes the copies that `mark` doesn't need."""
    needed = {state.id for state in mark.files.values() if state}
    for copy in copies.glob("*"):
        if copy.name not in needed:
            copy.unlink(missing_ok=True)


def marked_tree(repo: Repository, mark: Mark, copies: Path) -> CommitTree:
    """Writes the mark into git's objects, with its files' raw bytes."""
    copied = [state for state in mark.files.values() if state and not state.opaque]
    paths = b"".join(os.fsencode(copies / state.id) + b"\n" for state in copied)
    repo.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths)
    states = {path: state and _storable(state, len(repo.empty_tree)) for path, state in mark.files.items()}
    from ralph_ci.git.commits import tree_from  # a turn without edits never gets here

    return CommitTree(repo, tree_from(repo, mark.head, states, missing_ok=True))


def _storable(state: FileState, id_length: int) -> FileState:
    """What has no copy stands as a submodule, whose id git never looks up."""
    if not state.opaque or (state.mode == REPOSITORY and len(state.id) == id_length):
        return state
    return FileState(REPOSITORY, digest(state.id)[:id_length])


class MarkedFiles:
    """The files as they were at a mark. Those that haven't changed are read from disk, so ignored ones are there."""

    def __init__(self, repo: Repository, tree: CommitTree, changed: Collection[str]) -> None:
        self._root = repo.root
        self._then = CommitFiles(repo, tree.revision)
        self._now = WorkTreeFiles(repo)
        self._changed = frozenset(changed)

    def read(self, path: str, limit: int) -> bytes | None:
        link_target = os.path.relpath((self._root / path).resolve(), self._root)
        if path in self._changed or link_target in self._changed:
            return self._then.read(path, limit)
        return self._now.read(path, limit)

    def below(self, folder: str) -> Sequence[str]:
        unchanged = set(self._now.below(folder)) - self._changed
        return sorted(unchanged.union(self._then.below(folder)))
