"""What an agent said beside its verdict, for the next run on the same files: its blocker and its notes."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.history import KEPT_DAYS
from ralph_ci.memory.store import Kind, Store


class _Notes(NamedTuple):
    findings: tuple[Finding, ...]


_BLOCKER = Kind("blocker", str, KEPT_DAYS)
_NOTES = Kind("notes", _Notes, KEPT_DAYS)


class Answers:
    """One subagent's."""

    def __init__(self, store: Store, subagent: str) -> None:
        self._store = store
        self._subagent = subagent

    def blocker(self, keys: Callable[[], Sequence[str]]) -> str:
        """Empty where there is none. `keys` name the tree, which takes a while, so they are asked for last."""
        stored = self._store.get(_BLOCKER, owner=self._subagent)
        return next(filter(None, map(stored.get, keys())), "") if any(stored.values()) else ""

    def keep_blocker(self, keys: Callable[[], Sequence[str]], blocker: str) -> None:
        if self._store.enabled and (blocker or self.blocker(keys)):
            self._store.put(_BLOCKER, dict.fromkeys(keys(), blocker), owner=self._subagent)

    def notes(self, keys: Sequence[str]) -> tuple[Finding, ...]:
        stored = self._store.get(_NOTES, keys, owner=self._subagent)
        return tuple(dict.fromkeys(note for notes in stored.values() for note in notes.findings))

    def keep_notes(self, notes_by_key: Mapping[str, Sequence[Finding]]) -> None:
        entries = {key: _Notes(tuple(notes)) for key, notes in notes_by_key.items() if notes}
        self._store.put(_NOTES, entries, owner=self._subagent)
