"""The work tree over a run: which of its changes are fixes, and which a check merely left behind."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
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


class Moment(NamedTuple):
    """A point in the run. Its `WorkTree` can tell what was touched since."""

    fixes: Edits = MappingProxyType({})
    outside_edits: Edits = MappingProxyType({})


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
    return digest(sorted(edits.items())) if edits else ""


def differing_paths(first: Mapping[str, object], second: Mapping[str, object]) -> set[str]:
    if first is second:
        return set()
    return {path for path, _ in first.items() ^ second.items()}


def _taken_from(source: Edits, wanted: Edits) -> dict[str, Edit]:
    return {path: source[path] for path in wanted if path in source}


class WorkTree:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._head = HeadWatch(tracker.repo)
        self._head_has_moved = False
        self._start = tracker.first_snapshot()
        self._current = self._start
        # These two are replaced and never changed, so that a `Moment` needs no copy.
        self._fixes: Edits = {}
        self._outside_edits: Edits = {}
        """What a check or a person changed in the project's files while checks ran."""
        self._hidden_edits: dict[str, Edit] = {}
        """Edits to ignored files that no guard took back: no change, but `undo` must know them."""
        self._undone_by_git: dict[str, Edit] = {}
        self._unjudged: set[str] = set()
        self._displaced: dict[str, FileState] = {}
        self._version = ""
        self._being_edited = False
        """From the start of a `fix` command or a call until its edits are accepted."""
        self._fault: str | None = None
        self._old_folders = untracked_folders(tracker.repo) if tracker.reader.copies else set()
        self._listing: dict[str, str] | None = None

    @property
    def tracker(self) -> Tracker:
        return self._tracker

    @property
    def start(self) -> Snapshot:
        return self._start

    @property
    def current(self) -> Snapshot:
        """The tree as last accepted."""
        return self._current

    @property
    def fixes(self) -> Edits:
        """What `fix` commands and agents have changed since the start."""
        return self._fixes

    @property
    def version(self) -> str:
        """Identifies `fixes`. What checks change doesn't count, or a check that writes a date would never be done."""
        return self._version

    @property
    def fault(self) -> str | None:
        """Why nothing in this tree can be judged any more."""
        return self._fault

    @property
    def head_has_moved(self) -> bool:
        """As of the last look."""
        return self._head_has_moved

    def begin_editing(self) -> None:
        self._being_edited = True

    def end_editing(self) -> None:
        self._being_edited = False

    def keep_unfinished_edits(self) -> None:
        """After a signal: what was being written counts as the run's, so that `undo` and the next run know of it."""
        if self._being_edited:
            self.accept_all()

    def leave_unjudged(self, paths: Iterable[str]) -> None:
        """The edits to `paths` stay in the tree, though no guard has let them."""
        self._unjudged.update(paths)

    def unjudged_files(self) -> frozenset[str]:
        return frozenset(self._unjudged)

    def undone_by_git(self) -> list[str]:
        """The files whose edits git's filters or line-end conversion undo, and which are no fixes."""
        return sorted(self._undone_by_git)

    def overwritten_work(self) -> list[FileChange]:
        """Uncommitted contents that were overwritten and that `undo` won't bring back, each as a new file."""
        return self._tracker.changes({path: Edit(None, state) for path, state in self._displaced.items()})

    def give_up(self, fault: str | None) -> None:
        """Ends the run's judging where there is a `fault`. The first one stands."""
        if self._fault is None:
            self._fault = fault

    def rewind(self, edits: Edits) -> None:
        """Makes those of `edits` that are still in the tree, uncommitted, look new to the next `look`."""
        differences = dict(self._current.differences)
        for path, edit in edits.items():
            is_still_there = path in differences and differences[path] == edit.after
            if edit.opaque or not is_still_there:
                continue
            if edit.before == self._tracker.origins[path]:
                del differences[path]
            else:
                differences[path] = edit.before
        self._start = self._current._replace(differences=differences)
        self._current = self._start

    def look(self) -> Look:
        """The tree now, and how it differs from `current`."""
        snapshot = self._tracker.snapshot(self._current)
        self.look_at_head()
        return Look(snapshot, self._tracker.edits(self._current, snapshot))

    def look_at_head(self) -> bool:
        """Whether `HEAD` has moved, which ends the run's judging."""
        if not self._head_has_moved and self._head.has_moved():
            self._head_has_moved = True
            self.give_up(_HEAD_MOVED)
        return self._head_has_moved

    def drop_head_move(self) -> None:
        """Takes out of the run's edits what came with a move of `HEAD`."""
        repo = self._tracker.repo
        edits = self.undoable_edits
        own_edits = without_head_move(repo, repo.head, edits)
        if self._tracker.reader.copies:
            for path, edit in {**self._outside_edits, **edits}.items():
                if edit.before and path in self._start.differences and own_edits.get(path) != edit:
                    self._displaced.setdefault(path, edit.before)
        self._fixes = _taken_from(own_edits, self._fixes)
        self._hidden_edits = _taken_from(own_edits, self._hidden_edits)
        self._undone_by_git = _taken_from(own_edits, self._undone_by_git)
        self._outside_edits = _taken_from(own_edits, self._outside_edits)

    @property
    def undoable_edits(self) -> dict[str, Edit]:
        """All that `undo` takes back: also what an agent's code wrote while a check ran it."""
        edits = {**self._fixes, **self._hidden_edits, **self._undone_by_git}
        for path in self._unjudged & self._outside_edits.keys():
            first = edits.get(path, self._outside_edits[path])
            edits[path] = Edit(first.before, self.state_now(path))
        return edits

    def absorb(self) -> dict[str, Edit]:
        """Moves on to the tree as it is now, without counting what changed as a fix.

        Gives the edits to the project's files, leaving out new files, which are a check's own output.
        """
        self._current, edits = self.look()
        outside_edits = {path: edit for path, edit in edits.items() if self._belongs_to_the_project(path)}
        if outside_edits:
            self._outside_edits = combined_edits(self._outside_edits, outside_edits)
            self._listing = None
        return outside_edits

    def _belongs_to_the_project(self, path: str) -> bool:
        if path in self._tracker.hidden:
            return False
        return self.is_tracked(path) or path in self._start.differences or path in self._fixes

    def is_tracked(self, path: str) -> bool:
        return self._tracker.origins[path] is not None

    def accept(self, snapshot: Snapshot, edits: Edits) -> dict[str, Edit]:
        """Moves on to `snapshot`, with `edits` as fixes. Gives those that count: not ignored, nor undone by git."""
        self._current = snapshot
        self.end_editing()
        hidden = {path: edit for path, edit in edits.items() if path in self._tracker.hidden}
        fold_edits(self._hidden_edits, hidden)
        visible = {path: edit for path, edit in edits.items() if path not in hidden}
        if not visible:
            return {}
        self._note_displaced(visible)

        since_start = {path: Edit(self.state_at_start(path), edit.after) for path, edit in visible.items()}
        undone = self._tracker.undone_by_git(since_start)
        were_fixes = visible.keys() & self._fixes.keys()
        fixes = dict(self._fixes)
        for path, edit in since_start.items():
            fixes.pop(path, None)
            self._undone_by_git.pop(path, None)
            if path in undone:
                self._undone_by_git[path] = edit
            elif edit.before != edit.after:
                fixes[path] = edit
        self._fixes = fixes
        # Checks read the bytes on disk, whatever git makes of them.
        self._version = edits_digest(fixes | self._undone_by_git)
        self._listing = None
        return {path: edit for path, edit in visible.items() if path not in undone or path in were_fixes}

    def _note_displaced(self, edits: Edits) -> None:
        """What was saved during a check is in no undo record, which goes back to the start."""
        for path in edits.keys() & self._outside_edits.keys():
            saved = self._outside_edits[path].after
            if saved and saved == edits[path].before:
                self._displaced[path] = saved

    def accept_all(self) -> dict[str, Edit]:
        """Accepts whatever has changed since `current`, unguarded."""
        snapshot, edits = self.look()
        return self.accept(snapshot, edits)

    def state_at_start(self, path: str) -> FileState | None:
        return self._tracker.entry(self._start, path)

    def state_now(self, path: str) -> FileState | None:
        return self._tracker.entry(self._current, path)

    def put_back(self, changes: Sequence[FileChange], rescue: Path) -> list[str]:
        """Saves `changes` in `rescue` and takes them back. Gives the paths that could not be put back."""
        return take_back(self._tracker.repo.root, changes, rescue, self._tracker.reader.permissions, self._old_folders)

    def write(self, changes: Sequence[FileChange], rescue: Path) -> None:
        """Makes `changes`, once what they overwrite is saved in `rescue`."""
        self.put_back([FileChange(path, before=after, after=before) for path, before, after in changes], rescue)

    def states(self, paths: Sequence[str]) -> dict[str, FileState | None]:
        """Enough to tell, by comparing two answers, which of `paths` changed in between."""
        if len(paths) <= _MOST_FILES_READ_DIRECTLY:
            return self._tracker.glance.read_all(dict.fromkeys(paths))
        wanted = set(paths)
        snapshot, _ = self.look()
        return {path: state for path, state in snapshot.differences.items() if path in wanted}

    def listing(self) -> dict[str, str]:
        """Every file's mode and content id, as they are now but without the checks' own output."""
        if self._listing is None:
            changed = {path: self.state_now(path) for path in [*self._fixes, *self._outside_edits]}
            self._listing = self._tracker.listing({**self._start.differences, **changed})
        return self._listing

    def moment(self) -> Moment:
        return Moment(self._fixes, self._outside_edits)

    def fixed_since(self, moment: Moment) -> set[str]:
        return differing_paths(moment.fixes, self._fixes)

    def changed_from_outside_since(self, moment: Moment) -> set[str]:
        """By a check or a person."""
        return differing_paths(moment.outside_edits, self._outside_edits)
