"""Snapshots of the work tree, each holding only what differs from the index as the run found it."""

import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.trees import (
    EXECUTABLE,
    FILE,
    OPAQUE,
    Edits,
    FileChange,
    FileState,
    States,
    Tree,
    changes_between,
)
from ralph_ci.git import filters
from ralph_ci.git.changes import uncommitted
from ralph_ci.git.disk import FILE_CLOCK_LAG_NS, DiskTree
from ralph_ci.git.index import STANDARD_EXCLUDES, Index, Listing, frozen_excludes, read_flagged, read_suspects
from ralph_ci.git.repository import GitProcess, Repository
from ralph_ci.git.trees import as_checked_out

INDEX_COPY = "index"
EXCLUDES_COPY = "excludes"
COPIES = "copies"
"""In a tracker's folder: the contents that git couldn't give back, each named by its id."""

_NOT_CHECKED_OUT = FileState(OPAQUE, "absent")
"""In a listing, so that a verdict on a tree without such a file is none on the tree with it."""
_LFS_POINTER = b"version https://git-lfs."


class Snapshot(Tree):
    def __init__(self, tracker: "Tracker", differences: States, taken_ns: int = 0) -> None:
        self._tracker = tracker
        self.differences = differences
        """The files that are not as `Tracker.origins` has them."""
        self.taken_ns = taken_ns

    def listing(self) -> Listing:
        """Every file that is not ignored. Its cost grows with the repository."""
        tracker = self._tracker
        indexed = tracker.index.listing
        empty = [path for path in indexed.submodules() if not os.path.lexists(tracker.repo.root / path / ".git")]
        absent = dict.fromkeys([*tracker.not_checked_out(), *empty], _NOT_CHECKED_OUT)
        shown = {path: None if path in tracker.hidden else state for path, state in self.differences.items()}
        return indexed.changed({**absent, **shown}, tracker.watch.ignore)

    def files(self) -> Sequence[str]:
        return sorted(self.listing())

    def state(self, path: str) -> FileState | None:
        if path in self.differences:
            return self.differences[path]
        origins = self._tracker.origins
        return origins[path] if path in origins else self._tracker.index.state(path)

    def read(self, path: str) -> bytes | None:
        state = self.state(path)
        return None if state is None or state.opaque else self._tracker.load(path, state)

    def changes_from(self, old: Tree) -> Iterable[FileChange]:
        if not (isinstance(old, Snapshot) and old._tracker is self._tracker):
            return super().changes_from(old)
        paths = {path for path, _ in old.differences.items() ^ self.differences.items()}
        # With just these states, so that a change that is kept doesn't keep two whole snapshots.
        before, after = old.states(paths), self.states(paths)
        return changes_between(before, after, self._tracker.load).values()


class Watch(NamedTuple):
    """Which files a tracker looks at."""

    ignore: Patterns = Patterns()
    protected: Patterns = Patterns()
    """Watched even when ignored, and then `hidden`."""
    expects_edits: bool = True
    """Where only checks run, nothing is taken back, and so only uncommitted work needs copies."""


class _Untracked(NamedTuple):
    shown: list[str]
    ignored: list[str]
    """Ignored by git, but protected."""


class Tracker:
    def __init__(self, repo: Repository, watch: Watch, folder: Path | None = None) -> None:
        """With `folder`, it keeps there all that is needed to put any file back."""
        self.repo = repo
        self.watch = watch
        self.index = Index(repo, folder / INDEX_COPY if folder else None)
        self.reader = DiskTree(repo, folder / COPIES if folder else None)
        # Files are protected where an agent may be called.
        self._excludes = (
            frozen_excludes(repo, folder / EXCLUDES_COPY) if folder and watch.protected else STANDARD_EXCLUDES
        )
        self.glance = DiskTree(repo)
        """Reads without keeping copies."""
        self.origins: dict[str, FileState | None] = {}
        """The state of a path that a snapshot leaves out. Only paths that may ever have differed are here."""
        self.hidden: set[str] = set()
        """Ignored, and so never a change, but watched for the guards."""
        self.left_out: set[str] = set()
        """Uncommitted, but in no snapshot, since `ignore` matches them."""
        self.unchecked_by_git: list[str] = []
        """Marked assume-unchanged or skip-worktree, and so read at every snapshot."""
        self.untracked_at_start: list[str] = []
        self._suspected: dict[str, FileState | None] = {}
        """Every tracked file that git has listed as possibly edited, with its entry in the index."""
        self._loaded: dict[tuple[str, FileState], bytes] = {}
        self._lfs_verdicts: dict[FileChange, bool] = {}
        """Whether what looks like that edit is only a Git LFS pointer and its own content."""
        self._uncovered: set[str] = set()
        """The user's ignored files that an edit to a `.gitignore` brought to light. They stay out of snapshots."""

    def first_snapshot(self) -> Snapshot:
        """The tree as the run finds it. Also notes the origin of each file that git can't vouch for."""
        flagged_listing, suspect_listing, shown_listing = self.repo.head_start or self.index.start_scan(self._excludes)
        self.repo.head_start = ()
        converted = self._converted_files()
        untracked = self._list_untracked(shown_listing)
        self.untracked_at_start = untracked.shown
        self.unchecked_by_git = list(read_flagged(flagged_listing))
        suspects = read_suspects(suspect_listing)

        for path in self.unchecked_by_git:
            # Outside a sparse checkout, a missing file is no deletion.
            self.origins[path] = self.index.state(path) if os.path.lexists(self.repo.root / path) else None
        untouched = [path for path in converted if path not in suspects and path not in self.origins]
        self.origins.update(self.reader.states(untouched))
        if self.reader.copies and self.watch.protected:  # an agent may delete or replace any file
            self.reader.note_permissions(self.index.listing)
        return self._read_differences(Snapshot(self, {}), suspects, untracked)

    def snapshot(self, previous: Snapshot) -> Snapshot:
        """The tree now. The files of `previous` stay watched, even where a new pattern ignores them."""
        suspect_listing = self.index.start_suspects()
        untracked = self._list_untracked(self.index.start_untracked(self._excludes))
        return self._read_differences(previous, read_suspects(suspect_listing), untracked)

    def unstaged(self, snapshot: Snapshot) -> list[str]:
        """The tracked files that `git status` calls edited, asking it only about those that `snapshot` has differ."""
        # An unmerged file has no origin, and so is no difference where it is missing.
        candidates = {path for path in self._suspected if path in snapshot.differences or self.origins[path] is None}
        if not candidates:
            return []
        statuses = uncommitted(self.repo, sorted(candidates))
        return [path for path, is_unstaged in statuses.items() if is_unstaged and path in candidates]

    def not_checked_out(self) -> set[str]:
        """The tracked files that a sparse checkout keeps off the disk."""
        return {path for path in self.unchecked_by_git if self.origins[path] is None}

    def undone_by_git(self, edits: Edits) -> set[str]:
        """Those of `edits` after which git would store the same as before, through its filters and line ends."""
        candidates = {path: edit for path, edit in edits.items() if _changes_only_content(edit)}
        rewritten = filters.rewritten_by_git(self.repo, candidates)
        return {path for path, edit in candidates.items() if self._is_undone(path, edit, path in rewritten)}

    def _is_undone(self, path: str, edit: FileChange, is_rewritten: bool) -> bool:
        indexed = self._suspected.get(path)
        after = edit.after or b""
        if edit.old and edit.old == indexed:
            may_be_undone = is_rewritten or b"\r" in after
            return may_be_undone and filters.stored_id(self.repo, path, after) == edit.old.id

        before = edit.before or b""
        if not is_rewritten and before.replace(b"\r", b"") != after.replace(b"\r", b""):
            return False
        if not is_rewritten and indexed and not indexed.opaque and b"\r\n" in self.load(path, indexed):
            return False  # git leaves alone the line ends of a file that was committed with CRLF
        id_after = filters.stored_id(self.repo, path, after)
        return id_after is not None and id_after == filters.stored_id(self.repo, path, before)

    def load(self, path: str, state: FileState) -> bytes:
        """The bytes that `state` stands for, from the copies or from git. Once read, they outlast the copies."""
        if (path, state) not in self._loaded:
            self._loaded[path, state] = load_copy(self.repo, self.reader.copies, path, state)
        return self._loaded[path, state]

    def _converted_files(self) -> list[str]:
        """The files that must be copied before any edit, since git holds other bytes for them."""
        if not (self.reader.copies and self.watch.expects_edits):
            return []
        # Files are protected where an agent may be called, and beside a call the full search costs nothing.
        # A hook that only runs a formatter would feel it, and so goes by the settings.
        if self.watch.protected or filters.may_convert(self.repo, self.index):
            return filters.converted_files(self.index)
        return []

    def _list_untracked(self, shown_listing: GitProcess) -> _Untracked:
        protected = self.watch.protected
        below_protected = self.index.start_untracked_below(protected.prefixes).paths() if protected else []
        shown = shown_listing.files()
        ignored = set(protected.select(sorted(below_protected))).difference(shown)
        return _Untracked(shown=shown, ignored=[path for path in ignored if not path.endswith("/")])

    def _read_differences(self, previous: Snapshot, suspects: States, untracked: _Untracked) -> Snapshot:
        """Reads every file that may differ from its origin, and keeps those that do."""
        now = time.time_ns()
        newcomers = [path for path in untracked.shown if path not in self.origins and path not in self._uncovered]
        new_ignore_files = [path for path in newcomers if is_ignore_file(path)]
        self.hidden.update(untracked.ignored)
        self.hidden.update(self.index.ignored_among(new_ignore_files))

        self._suspected.update(suspects)
        for path, entry in suspects.items():
            self.origins.setdefault(path, entry)
        for path in [*untracked.shown, *untracked.ignored]:
            self.origins.setdefault(path, None)

        paths = {*suspects, *untracked.shown, *untracked.ignored, *self.unchecked_by_git, *previous.differences}
        for path in self.watch.ignore.select(sorted(paths)):
            if self.watch.protected.matches(path):
                self.hidden.add(path)
            else:
                paths.remove(path)
                self.left_out.add(path)

        if previous.taken_ns and self._ignore_files_changed(previous, paths):
            self._uncovered.update(path for path in newcomers if self._is_older(path, previous.taken_ns))

        states = self._read(paths - self._uncovered)
        differences = {path: state for path, state in states.items() if state != self.origins[path]}
        for path in self._unchanged_in_lfs(differences):
            del differences[path]
        return Snapshot(self, differences, now)

    def _unchanged_in_lfs(self, differences: States) -> list[str]:
        """The origin of a file in Git LFS is its pointer, so it seems to differ as soon as it is touched."""
        touched = {}
        for path, state in differences.items():
            indexed = self._suspected.get(path)
            if state and indexed and indexed == self.origins[path] and state.mode in (indexed.mode, OPAQUE):
                touched[path] = state
        candidates = changes_between({path: self._suspected[path] for path in touched}, touched, self.load)
        unknown = [path for path, edit in candidates.items() if edit not in self._lfs_verdicts]
        lfs_files = filters.in_lfs(self.repo, unknown)
        for path in unknown:
            edit = candidates[path]
            self._lfs_verdicts[edit] = path in lfs_files and self._matches_its_pointer(path, edit)
        return [path for path, edit in candidates.items() if self._lfs_verdicts[edit]]

    def _matches_its_pointer(self, path: str, edit: FileChange) -> bool:
        if edit.old is None or filters.stored_id_of_file(self.repo, path) != edit.old.id:
            return False
        # It may have been saved between our reading it and git's.
        return self._read([path])[path] == edit.new

    def _read(self, paths: Iterable[str]) -> dict[str, FileState | None]:
        return self.reader.read_all({path: self.origins[path] for path in paths})

    def _ignore_files_changed(self, previous: Snapshot, paths: Iterable[str]) -> bool:
        states = self._read(path for path in paths if is_ignore_file(path))
        return any(state != previous.state(path) for path, state in states.items())

    def _is_older(self, path: str, moment_ns: int) -> bool:
        try:
            changed_ns = os.lstat(self.repo.root / path).st_ctime_ns
        except OSError:
            return False
        return changed_ns < moment_ns - FILE_CLOCK_LAG_NS


def load_copy(repo: Repository, copies: Path | None, path: str, state: FileState) -> bytes:
    """The bytes that `state` stands for, from a tracker's `copies` or from git."""
    if copies and (copies / state.id).exists():
        return (copies / state.id).read_bytes()
    data = repo.git("--no-replace-objects", "cat-file", "blob", state.id)
    return as_checked_out(repo, path, state).data if data.startswith(_LFS_POINTER) else data


def _changes_only_content(edit: FileChange) -> bool:
    old, new = edit.old, edit.new
    return old is not None and new is not None and old != new and old.mode == new.mode in (FILE, EXECUTABLE)


def is_ignore_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"
