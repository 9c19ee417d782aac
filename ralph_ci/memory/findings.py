"""The cache's other half: what an agent left open in a file."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.history import KEPT_DAYS
from ralph_ci.memory.store import Kind, Store


class _Entry(NamedTuple):
    findings: tuple[Finding, ...]
    """All on one file."""
    is_latest: bool
    """No other content of the file has been judged since. An older entry still counts if its content comes back."""


_FINDINGS = Kind("findings", _Entry, KEPT_DAYS)


class OpenFindings:
    """One subagent's, under the cache key of their file."""

    def __init__(self, store: Store, subagent: str) -> None:
        self._store = store
        self._subagent = subagent

    def standing(self, keys: Sequence[str]) -> dict[str, tuple[Finding, ...]]:
        """For those of `keys` under which findings are kept."""
        return {key: self._entries[key].findings for key in keys if key in self._entries}

    def latest(self, files: Sequence[str]) -> list[Finding]:
        """What was open in `files` when each was last judged, whatever it holds now."""
        by_path = {entry.findings[0].path: entry.findings for entry in self._entries.values() if entry.is_latest}
        return [finding for path in files for finding in by_path.get(path, ())]

    def keep(self, judged: Sequence[str], findings_by_key: Mapping[str, Sequence[Finding]]) -> None:
        """Notes what is open now in the `judged` files, which for most of them is nothing."""
        if not self._store.enabled:
            return
        files = set(judged)
        changed = {
            key: entry._replace(is_latest=False)
            for key, entry in self._entries.items()
            if entry.is_latest and entry.findings[0].path in files
        }
        changed |= {key: _Entry(tuple(findings), is_latest=True) for key, findings in findings_by_key.items()}
        self._entries.update(changed)
        self._store.put(_FINDINGS, changed, owner=self._subagent)

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        return self._store.get(_FINDINGS, owner=self._subagent)
