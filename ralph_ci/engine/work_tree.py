"""The work tree over a run: which of its changes are fixes, and which a check merely left behind."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.changes import FileChange
from ralph_ci.git.changes import untracked_folders
from ralph_ci.git.file_states import Edit, Edits, FileState, digest
from ralph_ci.worktree.head import HeadWatch, without_head_move
from ralph_ci.worktree.restore import take_back
from ralph_ci.worktree.tracker import Snapshot, Tracker

_MOST_FILES_READ_DIRECTLY = 500
_HEAD_MOVED = (
    "HEAD changed during the run, so this tree can't be judged. What came with it is no fix, and was left as it is. "
    "Look at `git status` and `git reflog`, then run again."
)


class Look(NamedTuple):
    snapshot: Snapshot
    edits: dict[str, Edit]
    """How it differs from the tree as last accepted."""


def fold_edits(net: dict[str, Edit], edits: Edits) -> None:
    """Adds `edits` to `net`, which keeps each file's first and last state, and drops a file that is as it was."""
    for path, edit in edits.items():
        first_state = net.get(path, edit).before
        if first_state == edit.after:
            net.pop(path, None)
        else:
            net[path] = Edit(first_state, edit.after)


def combined_edits(earlier: Edits, later: Edits) -> dict[str, Edit]:
    net = dict(earlier)
    fold_edits(net, later)
    return net


def edits_digest(edits: Edits) -> str:
    """Equal for equal edits, and empty for none."""
    if not edits:
        return ""
    return digest(sorted(edits.items()))


def differing_paths(first: Mapping[str, object], second: Mapping[str, object]) -> set[str]:
    return {path for path, _ in first.items() ^ second.items()}


def _taken_from(source: Edits, wanted: Edits) -> dict[str, Edit]:
    return {path: source[path] for path in wanted if path in source}


class WorkTree:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self._head = HeadWatch(tracker.repo)
        self.head_has_moved = False
        self.start = tracker.first_snapshot()
        self.current = self.start
        self.fixes: dict[str, Edit] = {}
        """What `fix` commands and agents have changed since the start."""
        self.hidden_edits: dict[str, Edit] = {}
        """Edits to ignored files that no guard took back: no change, but `undo` must know them."""
        self.undone_by_git: dict[str, Edit] = {}
        """Edits that git's filters or line-end conversion undo: no fix either."""
        self.outside_edits: dict[str, Edit] = {}
        """What a check or a person changed in the project's files while checks ran."""
        self.unjudged: set[str] = set()
        """The files whose edits stay in the tree, though no guard has let them."""
        self.displaced: dict[str, FileState] = {}
        """Uncommitted contents that were overwritten, and that `undo` won't bring back."""
        self.version = ""
        """Identifies `fixes`. What checks change doesn't count, or a check that writes a date would never be done."""
        self.being_edited = False
        """From the start of a `fix` command or a call until its edits are accepted."""
        self.fault: str | None = None
        """Why nothing in this tree can be judged any more."""
        self._old_folders: set[str] = set()
        if tracker.reader.copies:
            self._old_folders = untracked_folders(tracker.repo)
        self._listing: dict[str, str] | None = None

    def begin_editing(self) -> None:
        self.being_edited = True

    def end_editing(self) -> None:
        self.being_edited = False

    def give_up(self, fault: str | None) -> None:
        """Ends the run's judging where there is a `fault`. The first one stands."""
        if self.fault is None:
            self.fault = fault

    def rewind(self, edits: Edits) -> None:
        """Makes those of `edits` that are still in the tree, uncommitted, look new to the next `look`."""
        differences = dict(self.current.differences)
        for path, edit in edits.items():
            is_still_there = path in differences and differences[path] == edit.after
            if edit.opaque or not is_still_there:
                continue
            if edit.before == self.tracker.origins[path]:
                del differences[path]
            else:
                differences[path] = edit.before
        self.start = self.current._replace(differences=differences)
        self.current = self.start

    def look(self) -> Look:
        """The tree now, and how it differs from `current`."""
        snapshot = self.tracker.snapshot(self.current)
        self.look_at_head()
        return Look(snapshot, self.tracker.edits(self.current, snapshot))

    def look_at_head(self) -> bool:
        """Whether `HEAD` has moved, which ends the run's judging."""
        if not self.head_has_moved and self._head.has_moved():
            self.head_has_moved = True
            self.give_up(_HEAD_MOVED)
        return self.head_has_moved

    def drop_head_move(self) -> None:
        """Takes out of the run's edits what came with a move of `HEAD`."""
        repo = self.tracker.repo
        edits = self.undoable_edits
        own_edits = without_head_move(repo, repo.head, edits)
        if self.tracker.reader.copies:
            for path, edit in (self.outside_edits | edits).items():
                if edit.before and path in self.start.differences and own_edits.get(path) != edit:
                    self.displaced.setdefault(path, edit.before)
        self.fixes = _taken_from(own_edits, self.fixes)
        self.hidden_edits = _taken_from(own_edits, self.hidden_edits)
        self.undone_by_git = _taken_from(own_edits, self.undone_by_git)
        self.outside_edits = _taken_from(own_edits, self.outside_edits)

    @property
    def undoable_edits(self) -> dict[str, Edit]:
        """All that `undo` takes back: also what an agent's code wrote while a check ran it."""
        edits = self.fixes | self.hidden_edits | self.undone_by_git
        for path in self.unjudged & self.outside_edits.keys():
            first = edits.get(path, self.outside_edits[path])
            edits[path] = Edit(first.before, self.state_now(path))
        return edits

    def absorb(self) -> dict[str, Edit]:
        """Moves on to the tree as it is now, without counting what changed as a fix.

        Gives the edits to the project's files, leaving out new files, which are a check's own output.
        """
        self.current, edits = self.look()
        outside_edits = {path: edit for path, edit in edits.items() if self._belongs_to_the_project(path)}
        if outside_edits:
            fold_edits(self.outside_edits, outside_edits)
            self._listing = None
        return outside_edits

    def _belongs_to_the_project(self, path: str) -> bool:
        if path in self.tracker.hidden:
            return False
        return self.is_tracked(path) or path in self.start.differences or path in self.fixes

    def is_tracked(self, path: str) -> bool:
        return self.tracker.origins[path] is not None

    def accept(self, snapshot: Snapshot, edits: Edits) -> dict[str, Edit]:
        """Moves on to `snapshot`, with `edits` as fixes. Gives those that count: not ignored, nor undone by git."""
        self.current = snapshot
        self.end_editing()
        hidden = {path: edit for path, edit in edits.items() if path in self.tracker.hidden}
        fold_edits(self.hidden_edits, hidden)
        visible = {path: edit for path, edit in edits.items() if path not in hidden}
        if not visible:
            return {}
        self._note_displaced(visible)

        since_start = {path: Edit(self.state_at_start(path), edit.after) for path, edit in visible.items()}
        undone = self.tracker.undone_by_git(since_start)
        were_fixes = visible.keys() & self.fixes.keys()
        for path, edit in since_start.items():
            self.fixes.pop(path, None)
            self.undone_by_git.pop(path, None)
            if path in undone:
                self.undone_by_git[path] = edit
            elif edit.before != edit.after:
                self.fixes[path] = edit
        # Checks read the bytes on disk, whatever git makes of them.
        self.version = edits_digest(self.fixes | self.undone_by_git)
        self._listing = None
        return {path: edit for path, edit in visible.items() if path not in undone or path in were_fixes}

    def _note_displaced(self, edits: Edits) -> None:
        """What was saved during a check is in no undo record, which goes back to the start."""
        for path in edits.keys() & self.outside_edits.keys():
            saved = self.outside_edits[path].after
            if saved and saved == edits[path].before:
                self.displaced[path] = saved

    def accept_all(self) -> dict[str, Edit]:
        """Accepts whatever has changed since `current`, unguarded."""
        snapshot, edits = self.look()
        return self.accept(snapshot, edits)

    def state_at_start(self, path: str) -> FileState | None:
        return self.tracker.entry(self.start, path)

    def state_now(self, path: str) -> FileState | None:
        return self.tracker.entry(self.current, path)

    def put_back(self, changes: Sequence[FileChange], rescue: Path) -> list[str]:
        """Saves `changes` in `rescue` and takes them back. Gives the paths that could not be put back."""
        return take_back(self.tracker.repo.root, changes, rescue, self.tracker.reader.permissions, self._old_folders)

    def states(self, paths: Sequence[str]) -> dict[str, FileState | None]:
        """Enough to tell, by comparing two answers, which of `paths` changed in between."""
        if len(paths) <= _MOST_FILES_READ_DIRECTLY:
            return self.tracker.glance.read_all(dict.fromkeys(paths))
        wanted = set(paths)
        snapshot, _ = self.look()
        return {path: state for path, state in snapshot.differences.items() if path in wanted}

    def listing(self) -> dict[str, str]:
        """Every file's mode and content id, as they are now but without the checks' own output."""
        if self._listing is None:
            changed = {path: self.state_now(path) for path in [*self.fixes, *self.outside_edits]}
            self._listing = self.tracker.listing({**self.start.differences, **changed})
        return self._listing

    def touched_since(self, earlier_fixes: Edits) -> set[str]:
        return differing_paths(earlier_fixes, self.fixes)
