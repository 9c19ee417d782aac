"""The work tree over a run: which of its changes are fixes, and which a check merely left behind."""

from collections.abc import Sequence
from pathlib import Path

from ralph_ci.core.changes import FileChange
from ralph_ci.workspace import changes as listings
from ralph_ci.workspace.file_states import Edit, Edits, FileState, digest
from ralph_ci.workspace.restore import take_back
from ralph_ci.workspace.tracker import Snapshot, Tracker

_MOST_FILES_READ_DIRECTLY = 500


def add_edits(net: dict[str, Edit], edits: Edits) -> None:
    """Folds `edits` into `net`, which keeps each file's first and last state."""
    for path, edit in edits.items():
        net[path] = Edit(net[path].before if path in net else edit.before, edit.after)
        if net[path].before == edit.after:
            del net[path]


def edits_digest(net: Edits) -> str:
    return digest(sorted(net.items())) if net else ""


class Tree:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.start = self.current = tracker.first_snapshot()
        self.fixes: dict[str, Edit] = {}
        """What `fix` commands and agents have changed since the start."""
        self.hidden_edits: dict[str, Edit] = {}
        """Edits to ignored files that no guard took back: no change, but `undo` must know them."""
        self.version = ""
        """Identifies `fixes`. What checks change doesn't count, or a check that writes a date would never be done."""
        self.being_edited = False
        """From the start of a `fix` command or a call until its edits are accepted."""
        self._old_folders = listings.untracked_folders(tracker.repo) if tracker.reader.copies else set()
        self._listing: tuple[str, dict[str, str]] | None = None

    def rewind(self, edits: Edits) -> None:
        """Makes those of `edits` that are still in the tree, uncommitted, look new to the next `look`."""
        differences = dict(self.current.differences)
        for path, edit in edits.items():
            if path in differences and differences[path] == edit.after and not edit.opaque:
                differences[path] = edit.before
                if edit.before == self.tracker.origins[path]:
                    del differences[path]
        self.start = self.current = self.current._replace(differences=differences)

    def look(self) -> tuple[Snapshot, dict[str, Edit]]:
        """The tree now, and how it differs from `current`."""
        snapshot = self.tracker.snapshot(self.current)
        return snapshot, self.tracker.edits(self.current, snapshot)

    def absorb(self) -> dict[str, Edit]:
        """Takes what has changed for no fix, and gives the edits among it that are no check's own leftovers."""
        self.current, edits = self.look()
        known = (
            path for path in edits if self.is_tracked(path) or path in self.start.differences or path in self.fixes
        )
        return {path: edits[path] for path in known if path not in self.tracker.hidden}

    def is_tracked(self, path: str) -> bool:
        return self.tracker.origins[path] is not None

    def accept(self, snapshot: Snapshot, edits: Edits) -> dict[str, Edit]:
        """Takes `edits` for fixes, and gives those that count as changes."""
        self.current, self.being_edited = snapshot, False
        counted = {path: edit for path, edit in edits.items() if path not in self.tracker.hidden}
        add_edits(self.hidden_edits, {path: edit for path, edit in edits.items() if path not in counted})
        if counted:
            from_start = {
                path: Edit(self.tracker.entry(self.start, path), edit.after) for path, edit in counted.items()
            }
            add_edits(self.fixes, from_start)
            self.version = edits_digest(self.fixes)
        return counted

    def put_back(self, changes: Sequence[FileChange], rescue: Path) -> list[str]:
        """Gives the paths that could not be put back."""
        return take_back(self.tracker.repo.root, changes, rescue, self.tracker.reader.permissions, self._old_folders)

    def states(self, paths: Sequence[str]) -> dict[str, FileState | None]:
        """Enough to tell, by comparing two answers, which of `paths` changed in between."""
        if len(paths) <= _MOST_FILES_READ_DIRECTLY:
            return self.tracker.glance.read_all(dict.fromkeys(paths))
        wanted = set(paths)
        return {path: entry for path, entry in self.look()[0].differences.items() if path in wanted}

    def listing(self) -> dict[str, str]:
        """Every file's mode and content id, as at the start with the fixes applied."""
        if self._listing is None or self._listing[0] != self.version:
            differences = {**self.start.differences, **{path: edit.after for path, edit in self.fixes.items()}}
            self._listing = self.version, self.tracker.listing(differences)
        return self._listing[1]

    def touched_since(self, earlier_fixes: Edits) -> set[str]:
        return {path for path, _ in earlier_fixes.items() ^ self.fixes.items()}
