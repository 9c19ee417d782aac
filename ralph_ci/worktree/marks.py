"""A work tree at one moment, kept as `HEAD` and the few files that differ from it.

Taking a mark costs about one `git status`, and nothing here writes into git. The contents lie in one folder of copies,
each once, however many marks hold it. A file is read again only when its `lstat` has changed.
"""

import json
import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.trees import (
    LINK,
    Content,
    FileChange,
    FileState,
    KnownFiles,
    Overlay,
    States,
    Tree,
    changes_between,
    diff,
)
from ralph_ci.git.disk import DiskTree, keep_copy
from ralph_ci.git.index import FLAGS, exclude_patterns, read_flagged
from ralph_ci.git.readings import KeptFiles, Reading
from ralph_ci.git.repository import Repository
from ralph_ci.git.sources import WorkTreeFiles
from ralph_ci.git.trees import MOST_PATHSPECS, Blobs, CommitTree
from ralph_ci.git.untracked import EXCLUDE_LITTER, UNTRACKED
from ralph_ci.git.worktrees import other_worktrees
from ralph_ci.system.files import write_whole
from ralph_ci.worktree.run_folders import state_folder

# One plain `git status`, which a large repository may have sped up with its untracked cache or a file monitor.
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=none")
_READINGS_FORMAT = 1
_MOST_LINKS = 40


class Mark(NamedTuple):
    head: str | None
    """None before the first commit."""
    files: States
    """What was read from disk. None is no file. Any other path is as in `head`."""
    excludes: Sequence[str] = ()
    """The copies of git's exclude files."""
    branches: Sequence[str] = ()
    """The commits at their tips."""
    other_heads: Mapping[str, str | None] = {}
    """Of the repository's other worktrees, by name."""
    taken_ns: int = 0

    def shows_the_same_as(self, other: "Mark") -> bool:
        """Without asking git. Where it says no, the two may still hold the same files."""
        return (self.head, self.files, self.excludes) == (other.head, other.files, other.excludes)

    def copy_names(self) -> set[str]:
        return {*self.excludes, *(state.id for state in self.files.values() if state)}


def take_mark(repo: Repository, copies: Path, always: Iterable[str] = ()) -> Mark:
    """Keeps the files' contents in `copies`. Those in `always` are read even where git calls them clean or ignored."""
    taken_ns = time.time_ns()
    status = repo.start(*_STATUS)
    flags = repo.start(*FLAGS)
    branches = repo.start("rev-parse", "--branches")
    head = repo.commit_id("HEAD")  # not `repo.head`, which is remembered: a check may have committed since
    excludes = [keep_copy(copies, repo.id_of(patterns), patterns) for patterns in exclude_patterns(repo).values()]
    others = other_worktrees(repo)
    # In a sparse checkout git looks at each file that is on the disk, whatever its flag.
    is_sparse = (repo.git_dir / "info/sparse-checkout").exists()
    flagged = [path for path, is_skipped in read_flagged(flags).items() if not (is_skipped and is_sparse)]

    lines = status.paths()
    tracked = [line[3:] for line in lines if not line.startswith("?? ")]
    untracked = [line[3:] for line in lines if line.startswith("?? ")]
    # git doesn't list a new folder that has taken a tracked file's place.
    untracked += [
        path for path in tracked if os.path.isdir(repo.root / path) and not os.path.lexists(repo.root / path / ".git")
    ]
    paths = dict.fromkeys([*tracked, *flagged, *_untracked_files(repo, untracked), *always])
    for other in others.values():  # one that lies within this one has marks of its own
        paths.pop(os.path.relpath(other.root, repo.root), None)
    return Mark(
        head=head,
        files=_read(repo, copies, paths),
        excludes=excludes,
        branches=sorted(set(branches.output().decode().split())),
        other_heads={name: other.head for name, other in others.items()},
        taken_ns=taken_ns,
    )


def _untracked_files(repo: Repository, files_and_folders: Sequence[str]) -> list[str]:
    """Lists what is in the folders, and leaves out litter."""
    if not files_and_folders:
        return []
    if len(files_and_folders) > MOST_PATHSPECS:
        files_and_folders = ()
    return repo.start("--literal-pathspecs", *UNTRACKED, "--", *files_and_folders).files()


def _read(repo: Repository, copies: Path, paths: States) -> States:
    """Leaves in `repo.kept` what it has learned, for later marks and for a run in this process."""
    file = state_folder(repo, None).readings
    if repo.kept is None or repo.kept.folder != copies:
        repo.kept = KeptFiles(copies, _load_readings(file, copies))
    disk = DiskTree(repo, copies)
    states = disk.read_all(paths)
    if disk.readings != repo.kept.readings:
        repo.kept = KeptFiles(copies, disk.readings)
        write_whole(file, json.dumps({"format": _READINGS_FORMAT, "files": disk.readings}).encode(), 0o600)
    return states


def _load_readings(file: Path, copies: Path) -> dict[str, Reading]:
    """Those whose copies are still there. They only save time, so a damaged file is an empty one."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        record = json.loads(file.read_bytes())
        if record["format"] == _READINGS_FORMAT:
            present = set(os.listdir(copies))
            return {
                path: Reading(tuple(signature), FileState(mode, name))
                for path, (signature, (mode, name)) in record["files"].items()
                if name in present
            }
    return {}


def hidden_since(repo: Repository, copies: Path, mark: Mark) -> list[str]:
    """The untracked files that git ignores only because its exclude files are no longer as at `mark`."""
    patterns_now = [repo.id_of(patterns) for patterns in exclude_patterns(repo).values()]
    if not mark.excludes or list(mark.excludes) == patterns_now:
        return []
    as_then = [f"--exclude-from={copies / name}" for name in mark.excludes]
    then = repo.start("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore", *as_then, *EXCLUDE_LITTER)
    shown = set(repo.start(*UNTRACKED).files())
    return [path for path in then.files() if path not in shown]


class MarkedTree(Overlay):
    def __init__(self, repo: Repository, mark: Mark, copies: Path, blobs: Blobs | None = None) -> None:
        self.repo = repo
        self.mark = mark
        self.copies = copies
        self._blobs = blobs or Blobs(repo)
        super().__init__(CommitTree(repo, mark.head, self._blobs), mark.files, KnownFiles(mark.files, self.load))

    def changed(self, states: States) -> "MarkedTree":
        """With `states` in it, whose contents are among the copies or in git."""
        return MarkedTree(self.repo, self.mark._replace(files={**self.mark.files, **states}), self.copies, self._blobs)

    def load(self, path: str, state: FileState) -> bytes:
        try:
            return (self.copies / state.id).read_bytes()
        except FileNotFoundError:
            return self._blobs.load(path, state)

    def copied(self, path: str) -> Content | None:
        """The file as it lay on the disk, where the mark holds a copy of it."""
        state = self.mark.files.get(path)
        return self.content(path) if state and (self.copies / state.id).exists() else None

    def changes_from(self, old: Tree) -> Iterable[FileChange]:
        if not isinstance(old, MarkedTree):
            return super().changes_from(old)
        committed = {} if old.mark.head == self.mark.head else diff(old._below, self._below)
        in_one_mark = (old.mark.files.keys() ^ self.mark.files.keys()) - committed.keys()
        in_both_commits = self._below.states(in_one_mark)
        before = {**in_both_commits, **{path: edit.old for path, edit in committed.items()}, **old.mark.files}
        after = {**in_both_commits, **{path: edit.new for path, edit in committed.items()}, **self.mark.files}
        differing = {path: state for path, state in after.items() if state != before[path]}
        return changes_between(before, differing, self.load).values()

    def paths_that_differ(self) -> list[str]:
        """From the files on disk."""
        # What was read raw is read raw again: a file that was only committed since must not differ by git's line ends.
        now = take_mark(self.repo, self.copies, filter(self._has_copy_or_none, self.mark.files))
        return list(diff(self, MarkedTree(self.repo, now, self.copies)))

    def _has_copy_or_none(self, path: str) -> bool:
        state = self.mark.files[path]
        return state is None or state.opaque or (self.copies / state.id).exists()


class MarkedFiles:
    """The files as they were at a mark. Those that haven't changed are read from disk, so ignored ones are there."""

    def __init__(self, tree: MarkedTree, changed: Collection[str]) -> None:
        self._root = tree.repo.root
        self._then = tree
        self._now = WorkTreeFiles(tree.repo)
        self._changed = frozenset(changed)

    def read(self, path: str, limit: int) -> bytes | None:
        for _ in range(_MOST_LINKS):
            path = self._through_unchanged_links(path)
            if path not in self._changed:
                return self._now.read(path, limit)
            content = self._then.content(path)
            if content is None or content.mode != LINK:
                return content.data[:limit] if content else None
            path = os.path.normpath(os.path.join(os.path.dirname(path), os.fsdecode(content.data)))
        return None

    def _through_unchanged_links(self, path: str) -> str:
        return path if path in self._changed else os.path.relpath(os.path.realpath(self._root / path), self._root)

    def below(self, folder: str) -> Sequence[str]:
        unchanged = set(self._now.below(folder)) - self._changed
        within = [path for path in sorted(self._changed) if not folder or path.startswith(f"{folder}/")]
        return sorted(unchanged.union(path for path, state in self._then.states(within).items() if state))
