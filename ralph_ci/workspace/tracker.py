"""Snapshots of the work tree, each holding only what differs from the index as the run found it."""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.core.patterns import Patterns
from ralph_ci.workspace.changes import uncommitted
from ralph_ci.workspace.file_states import Edit, Edits, FileReader, FileState
from ralph_ci.workspace.git import GitError, Repository, split_paths
from ralph_ci.workspace.index import Index

_MOST_PATHSPECS = 200
_LFS_POINTER = b"version https://git-lfs."


class Snapshot(NamedTuple):
    differences: Mapping[str, FileState | None]
    taken_ns: int = 0


class Watch(NamedTuple):
    ignore: Patterns = Patterns()
    protected: Patterns = Patterns()
    """Watched even when ignored, and then `hidden`."""
    untracked: bool = True


def is_ignore_file(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"


class Tracker:
    def __init__(self, repo: Repository, watch: Watch, folder: Path | None = None) -> None:
        """With `folder`, it keeps there all that is needed to put any file back."""
        self.repo = repo
        self.watch = watch
        self.index = Index(repo, folder / "index" if folder else None)
        self.reader = FileReader(repo, folder / "copies" if folder else None)
        self.glance = FileReader(repo)
        """Reads without keeping copies."""
        self.origins: dict[str, FileState | None] = {}
        """What a snapshot means by leaving a path out. Only paths that ever differed are here."""
        self.hidden: set[str] = set()
        """Ignored, and so never a change, but watched for the guards."""
        self.unchecked_by_git: list[str] = []
        self._uncovered: set[str] = set()

    def first_snapshot(self) -> Snapshot:
        flagged = self.index.start_flagged()
        suspects = self.index.start_suspects()
        # Beside an agent's call the search costs nothing; a hook that only runs a formatter would feel it.
        searches = self.reader.copies and (self.watch.protected or self.index.may_convert())
        if searches:
            converted = self.index.converted_files()
        else:
            converted = []
        self.unchecked_by_git = flagged()
        differing = suspects()
        for path in self.unchecked_by_git:
            self.origins[path] = None
            if os.path.lexists(self.repo.root / path):
                self.origins[path] = self.index.entry(path)
        untouched = (path for path in converted if path not in differing and path not in self.origins)
        self.origins |= self.reader.read_all(dict.fromkeys(untouched))
        return self._complete(Snapshot({}), differing, *self._list_untracked())

    def snapshot(self, previous: Snapshot) -> Snapshot:
        """The files of `previous` stay watched, even where a new pattern ignores them."""
        suspects = self.index.start_suspects()
        untracked, ignored = self._list_untracked()
        return self._complete(previous, suspects(), untracked, ignored)

    def _list_untracked(self) -> tuple[list[str], list[str]]:
        """The untracked files that git shows, and the protected ones that it ignores."""
        if not self.watch.untracked:
            return [], []
        protected = self.watch.protected
        if protected:
            below = self.index.start_untracked_below(protected.prefixes)
        else:
            below = bytes
        shown = [path.rstrip("/") for path in split_paths(self.index.start_untracked()())]
        ignored = set(protected.select(sorted(split_paths(below())))).difference(shown)
        return shown, [path for path in ignored if not path.endswith("/")]

    def _complete(
        self, previous: Snapshot, suspects: Mapping[str, FileState | None], untracked: list[str], ignored: list[str]
    ) -> Snapshot:
        now = time.time_ns()
        newcomers = [path for path in untracked if path not in self.origins and path not in self._uncovered]
        self.hidden.update(ignored, self._self_ignoring(newcomers))
        self.origins = {**dict.fromkeys([*untracked, *ignored]), **suspects, **self.origins}
        paths = {*suspects, *untracked, *ignored, *self.unchecked_by_git, *previous.differences}
        for path in self.watch.ignore.select(sorted(paths)):
            (self.hidden.add if self.watch.protected.matches(path) else paths.remove)(path)
        if previous.taken_ns and self._ignore_files_changed(previous, paths):
            self._uncovered.update(path for path in newcomers if self._is_older(path, previous.taken_ns))
        found = self.reader.read_all({path: self.origins[path] for path in paths - self._uncovered})
        return Snapshot({path: entry for path, entry in found.items() if entry != self.origins[path]}, now)

    def _self_ignoring(self, paths: list[str]) -> list[str]:
        question = b"".join(b"./%s\0" % os.fsencode(path) for path in paths if is_ignore_file(path))
        try:
            answer = b""
            if question:
                answer = self.index.start("check-ignore", "-z", "--stdin", stdin=question)()
        except GitError:
            return []
        return [path.removeprefix("./") for path in split_paths(answer)]

    def _ignore_files_changed(self, previous: Snapshot, paths: Iterable[str]) -> bool:
        found = self.reader.read_all({path: self.origins[path] for path in paths if is_ignore_file(path)})
        return any(entry != self.entry(previous, path) for path, entry in found.items())

    def _is_older(self, path: str, moment_ns: int) -> bool:
        """A file that a changed `.gitignore` brings to light is the user's, and must not pass for a new one."""
        try:
            return os.lstat(self.repo.root / path).st_ctime_ns < moment_ns - 20 * 10**6
        except OSError:
            return False

    def entry(self, snapshot: Snapshot, path: str) -> FileState | None:
        if path in snapshot.differences:
            return snapshot.differences[path]
        if path in self.origins:
            return self.origins[path]
        return self.index.entry(path)

    def edits(self, before: Snapshot, after: Snapshot) -> dict[str, Edit]:
        paths = {path for path, _ in before.differences.items() ^ after.differences.items()}
        return {path: Edit(self.entry(before, path), self.entry(after, path)) for path in sorted(paths)}

    def unstaged(self, snapshot: Snapshot) -> list[str]:
        """The tracked files that git itself calls edited. It has to look only where the raw bytes differ."""
        suspects = list(snapshot.differences)
        if not suspects:
            return []
        if len(suspects) > _MOST_PATHSPECS:
            suspects = []
        return [path for path, is_unstaged in uncommitted(self.repo, suspects).items() if is_unstaged]

    def content(self, path: str, entry: FileState | None) -> Content | None:
        if entry is None or entry.opaque:
            return entry and Content(entry.mode, b"")
        if self.reader.copies and (self.reader.copies / entry.id).exists():
            return Content(entry.mode, (self.reader.copies / entry.id).read_bytes())
        data = self.repo.git("--no-replace-objects", "cat-file", "blob", entry.id)
        if data.startswith(_LFS_POINTER):
            data = self.repo.git("cat-file", "--filters", f"--path={path}", entry.id)
        return Content(entry.mode, data)

    def changes(self, edits: Edits, *, to_take_back: bool = False) -> list[FileChange]:
        """`edits` with their bytes, leaving out those that can't be copied, or else can't be taken back."""
        return [
            FileChange(path, self.content(path, edit.before), self.content(path, edit.after))
            for path, edit in sorted(edits.items())
            if (edit.reversible if to_take_back else not edit.opaque)
        ]

    def listing(self, differences: Mapping[str, FileState | None]) -> dict[str, str]:
        """`MODE ID` of every file that is not ignored."""
        listing = dict(self.index.listing)
        for path, entry in differences.items():
            if entry is None or path in self.hidden:
                listing.pop(path, None)
            else:
                listing[path] = " ".join(entry)
        for path in self.watch.ignore.select(sorted(listing)) if self.watch.ignore else ():
            del listing[path]
        return listing


def listing_digest(listing: Mapping[str, str], paths: Iterable[str]) -> str:
    """Equal for equal content, whether it is committed, staged or neither."""
    lines = "".join([f"{listing.get(path)} {path}\0" for path in paths])
    return hashlib.sha256(os.fsencode(lines)).hexdigest()
