"""What an agent said beside its verdict, for the next run on the same files: its blocker, notes and account."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.history import KEPT_DAYS
from ralph_ci.memory.store import Kind, Store


class Asides(NamedTuple):
    notes: tuple[Finding, ...] = ()
    account: str = ""
    """A reviewer's."""


_BLOCKER = Kind("blocker", str, KEPT_DAYS)
_ASIDES = Kind("asides", Asides, KEPT_DAYS)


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

    def asides(self, keys: Sequence[str]) -> Asides:
        """Those under all of the cache's `keys`, as one."""
        stored = self._store.get(_ASIDES, keys, owner=self._subagent).values()
        notes = dict.fromkeys(note for asides in stored for note in asides.notes)
        return Asides(tuple(notes), " ".join(dict.fromkeys(asides.account for asides in stored)).strip())

    def keep_asides(self, by_key: Mapping[str, Asides]) -> None:
        self._store.put(_ASIDES, by_key, owner=self._subagent)
