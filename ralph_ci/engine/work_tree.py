"""The work tree over a run: which of its changes are fixes, and which a check merely left behind."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from ralph_ci.core.text import digest
from ralph_ci.core.trees import (
    Contents,
    Edits,
    FileChange,
    FileState,
    KnownFiles,
    Overlay,
    States,
    Tree,
    diff,
    overwritten,
)
from ralph_ci.git.changes import untracked_folders
from ralph_ci.git.index import Listing
from ralph_ci.worktree import restore
from ralph_ci.worktree.head import HeadWatch, without_head_move
from ralph_ci.worktree.leftovers import Step, write_step
from ralph_ci.worktree.tracker import Snapshot, Tracker

_MOST_FILES_READ_DIRECTLY = 500
_HEAD_MOVED = (
    "HEAD changed during the run, so this tree can't be judged. What came with it is no fix, and was left as it is. "
    "Look at `git status` and `git reflog`, then run again."
)


class Look(NamedTuple):
    snapshot: Snapshot
    edits: dict[str, FileChange]
    """How it differs from the tree as last accepted."""


class Moment(NamedTuple):
    """A point in the run. Its `WorkTree` can tell what was touched since."""

    fixes: Edits = MappingProxyType({})
    outside_edits: Edits = MappingProxyType({})


def fold_edits(net: dict[str, FileChange], edits: Edits) -> None:
    """Adds `edits` to `net`, which keeps each file's first and last state, and drops a file that is as it was."""
    for path, edit in edits.items():
        whole = net[path].then(edit) if path in net else edit
        if whole.old == whole.new:
            net.pop(path, None)
        else:
            net[path] = whole


def combined_edits(earlier: Edits, later: Edits) -> dict[str, FileChange]:
    net = dict(earlier)
    fold_edits(net, later)
    return net


def edits_digest(edits: Edits) -> str:
    """Equal for equal edits, and empty for none."""
    return digest(sorted((path, edit.old, edit.new) for path, edit in edits.items())) if edits else ""


def differing_paths(first: Mapping[str, object], second: Mapping[str, object]) -> set[str]:
    if first is second:
        return set()
    return {path for path, _ in first.items() ^ second.items()}


def _taken_from(source: Edits, wanted: Edits) -> dict[str, FileChange]:
    return {path: source[path] for path in wanted if path in source}


class WorkTree:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._head = HeadWatch(tracker.repo)
        self._head_has_moved = False
        self._start = tracker.first_snapshot()
        self._current = self._start
        self._origin: Tree | None = None
        self._earlier_edits: Edits = {}
        self._also_reported: Edits = {}
        # These two are replaced and never changed, so that a `Moment` needs no copy.
        self._fixes: Edits = {}
        self._outside_edits: Edits = {}
        """What a check or a person changed in the project's files while checks ran."""
        self._hidden_edits: dict[str, FileChange] = {}
        """Edits to ignored files that no guard took back: no change, but `undo` must know them."""
        self._undone_by_git: dict[str, FileChange] = {}
        self._unjudged: set[str] = set()
        self._displaced: dict[str, FileChange] = {}
        self._version = ""
        self._being_edited = False
        """From the start of a `fix` command or a call until its edits are accepted."""
        self._fault: str | None = None
        self._step = Step()
        may_take_back = tracker.reader.copies and tracker.watch.expects_edits
        self._old_folders = untracked_folders(tracker.repo) if may_take_back else set()
        self._listing: Listing | None = None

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
    def origin(self) -> Tree:
        """The tree whose tests the guards protect: the start, but for what a goal's earlier calls have written."""
        return self._origin or self._start

    @property
    def earlier_edits(self) -> Edits:
        """From `origin` to `start`."""
        return self._earlier_edits

    @property
    def reported_edits(self) -> Edits:
        """For the patch and the report: the fixes, and in a goal's last call those of the earlier ones too."""
        return combined_edits(self._also_reported, self._fixes) if self._also_reported else self._fixes

    def go_on_from(self, states: States, load: Callable[[str, FileState], bytes]) -> None:
        """For a goal, whose earlier calls found these files in these `states`."""
        self._origin = Overlay(self._start, states.keys(), KnownFiles(states, load))
        self._earlier_edits = combined_edits({}, {path: FileChange(path, self._origin, self._start) for path in states})

    def report_too(self, edits: Edits) -> None:
        """`edits` end at `start`."""
        self._also_reported = combined_edits({}, edits)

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

    @property
    def step(self) -> Step:
        return self._step

    def note_step(self, **changes: Any) -> None:
        """Writes down `step` with `changes`. What was accepted so far has met the guards, but for a fault."""
        if not self._fault:
            changes["judged"] = {path: edit.new for path, edit in diff(self._start, self._current).items()}
        self._step = self._step._replace(**changes)
        if copies := self._tracker.reader.copies:
            write_step(copies.parent, self._step)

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

    def overwritten_work(self) -> Contents:
        """Uncommitted contents that were overwritten and that `undo` won't bring back."""
        return overwritten(self._displaced)

    def give_up(self, fault: str | None) -> None:
        """Ends the run's judging where there is a `fault`. The first one stands."""
        if self._fault is None:
            self._fault = fault

    def rewind(self, edits: Edits) -> None:
        """Makes those of `edits` that are still in the tree, uncommitted, look new to the next `look`."""
        differences = dict(self._current.differences)
        for path, edit in edits.items():
            is_still_there = path in differences and differences[path] == edit.new
            if edit.opaque or not is_still_there:
                continue
            if edit.old == self._tracker.origins[path]:
                del differences[path]
            else:
                differences[path] = edit.old
        self._start = Snapshot(self._tracker, differences, self._current.taken_ns)
        self._current = self._start

    def look(self) -> Look:
        """The tree now, and how it differs from `current`."""
        snapshot = self._tracker.snapshot(self._current)
        self.look_at_head()
        return Look(snapshot, diff(self._current, snapshot))

    def look_at_head(self) -> bool:
        """Whether `HEAD` has moved, which ends the run's judging."""
        if not self._head_has_moved and self._head.has_moved():
            self._head_has_moved = True
            self.give_up(_HEAD_MOVED)
        return self._head_has_moved

    def drop_head_move(self) -> None:
        """Takes out of the run's edits what came with a move of `HEAD`."""
        edits = self.undoable_edits
        own_edits = without_head_move(self._tracker, self._tracker.repo.head, edits)
        if self._tracker.reader.copies:
            for path, edit in {**self._outside_edits, **edits}.items():
                if edit.old and path in self._start.differences and own_edits.get(path) != edit:
                    self._displaced.setdefault(path, edit)
        self._fixes = _taken_from(own_edits, self._fixes)
        self._hidden_edits = _taken_from(own_edits, self._hidden_edits)
        self._undone_by_git = _taken_from(own_edits, self._undone_by_git)
        self._outside_edits = _taken_from(own_edits, self._outside_edits)

    @property
    def undoable_edits(self) -> dict[str, FileChange]:
        """All that `undo` takes back: also what an agent's code wrote while a check ran it."""
        edits = {**self._fixes, **self._hidden_edits, **self._undone_by_git}
        for path in self._unjudged & self._outside_edits.keys():
            first = edits.get(path, self._outside_edits[path])
            edits[path] = FileChange(path, first.old_tree, self._current)
        return edits

    def absorb(self, among_new: Callable[[Edits], Iterable[str]] = lambda _new: ()) -> dict[str, FileChange]:
        """Moves on to the tree as it is now, without counting what changed as a fix.

        Gives the edits to the project's files, and those that `among_new` picks. Other new files are a check's output.
        """
        self._current, edits = self.look()
        outside_edits = {path: edit for path, edit in edits.items() if self._belongs_to_the_project(path)}
        new = {path: edit for path, edit in edits.items() if edit.old is None and path not in outside_edits}
        outside_edits.update((path, new[path]) for path in among_new(new))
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

    def accept(self, snapshot: Snapshot, edits: Edits) -> dict[str, FileChange]:
        """Moves on to `snapshot`, with `edits` as fixes. Gives those that count: not ignored, nor undone by git."""
        self._current = snapshot
        self.end_editing()
        hidden = {path: edit for path, edit in edits.items() if path in self._tracker.hidden}
        fold_edits(self._hidden_edits, hidden)
        visible = {path: edit for path, edit in edits.items() if path not in hidden}
        if not visible:
            return {}
        self._note_displaced(visible)

        since_start = {path: FileChange(path, self._start, edit.new_tree) for path, edit in visible.items()}
        undone = self._tracker.undone_by_git(since_start)
        were_fixes = visible.keys() & self._fixes.keys()
        fixes = dict(self._fixes)
        for path, edit in since_start.items():
            fixes.pop(path, None)
            self._undone_by_git.pop(path, None)
            if path in undone:
                self._undone_by_git[path] = edit
            elif edit.old != edit.new:
                fixes[path] = edit
        self._fixes = fixes
        # Checks read the bytes on disk, whatever git makes of them.
        self._version = edits_digest(fixes | self._undone_by_git)
        self._listing = None
        return {path: edit for path, edit in visible.items() if path not in undone or path in were_fixes}

    def _note_displaced(self, edits: Edits) -> None:
        """What was saved during a check is in no undo record, which goes back to the start."""
        for path in edits.keys() & self._outside_edits.keys():
            saved = self._outside_edits[path].new
            if saved and saved == edits[path].old:
                self._displaced[path] = edits[path]

    def accept_all(self) -> dict[str, FileChange]:
        """Accepts whatever has changed since `current`, unguarded."""
        snapshot, edits = self.look()
        return self.accept(snapshot, edits)

    def put_back(self, changes: Sequence[FileChange], rescue: Path) -> list[str]:
        """Saves `changes` in `rescue` and takes them back. Gives the paths that could not be put back."""
        return restore.take_back(
            self._tracker.repo.root, changes, rescue, self._tracker.reader.permissions, self._old_folders
        )

    def write(self, files: Contents, rescue: Path) -> None:
        """Writes or removes `files`, once what they overwrite is saved in `rescue`."""
        restore.write(self._tracker.repo.root, files, rescue, self._tracker.reader.permissions, self._old_folders)

    def read_states(self, paths: Sequence[str]) -> dict[str, FileState | None]:
        """What is at `paths` just now. Its cost grows with them, and not with the tree."""
        return self._tracker.glance.read_all(dict.fromkeys(paths))

    def states(self, paths: Sequence[str]) -> dict[str, FileState | None]:
        """Enough to tell, by comparing two answers, which of `paths` changed in between."""
        if len(paths) <= _MOST_FILES_READ_DIRECTLY:
            return self.read_states(paths)
        wanted = set(paths)
        snapshot, _ = self.look()
        return {path: state for path, state in snapshot.differences.items() if path in wanted}

    def listing(self) -> Listing:
        """Every file as it is now, but without the checks' own output."""
        if self._listing is None:
            changed = {path: self._current.state(path) for path in [*self._fixes, *self._outside_edits]}
            self._listing = Snapshot(self._tracker, {**self._start.differences, **changed}).listing()
        return self._listing

    def moment(self) -> Moment:
        return Moment(self._fixes, self._outside_edits)

    def fixed_since(self, moment: Moment) -> set[str]:
        return differing_paths(moment.fixes, self._fixes)

    def changed_from_outside_since(self, moment: Moment) -> set[str]:
        """By a check or a person."""
        return differing_paths(moment.outside_edits, self._outside_edits)
