"""The cache's other half: what an agent left open in a file."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.history import KEPT_DAYS
from ralph_ci.memory.store import Kind, Store


class _Entry(NamedTuple):
    findings: tuple[Finding, ...]
    is_latest: bool
    """No other content of their files has been judged since. An older entry still counts if its content comes back."""
    is_final: bool = True
    """The agent has had its try at them, so another call is not worth paying for."""


_FINDINGS = Kind("findings", _Entry, KEPT_DAYS)


class OpenFindings:
    """One subagent's, under the cache key of their file, or of the tree for a subagent that judges it as a whole."""

    def __init__(self, store: Store, subagent: str) -> None:
        self._store = store
        self._subagent = subagent
        self._retractable: set[str] = set()
        """The keys of what was first said in this run, and may yet be taken back by a later answer."""

    def standing(self, keys: Sequence[str]) -> list[Finding]:
        """What no answer may overlook."""
        kept = (key for key in keys if key in self._entries and key not in self._retractable)
        return [finding for key in kept for finding in self._entries[key].findings]

    def final(self, keys: Sequence[str]) -> list[str]:
        """Those of `keys` whose findings need no further call."""
        return [key for key in keys if key in self._entries and self._entries[key].is_final]

    def latest(self, files: Sequence[str]) -> list[Finding]:
        """What was open in `files` when each was last judged by an earlier loop, whatever it holds now."""
        wanted = set(files)
        keys = [key for key in self._latest_keys(files) if key not in self._retractable]
        return [finding for key in keys for finding in self._entries[key].findings if finding.path in wanted]

    def keep(self, judged: Sequence[str], findings_by_key: Mapping[str, Sequence[Finding]], *, is_final: bool) -> None:
        """Notes what is open now in the `judged` files. For most of their keys that is nothing."""
        if not self._store.enabled:
            return
        changed = {key: self._entries[key]._replace(is_latest=False) for key in self._latest_keys(judged)}
        for key, findings in findings_by_key.items():
            earlier = None if key in self._retractable else self._entries.get(key)
            if findings or key in self._retractable:
                stays_final = earlier is not None and earlier.is_final
                changed[key] = _Entry(tuple(findings), True, bool(findings) and (is_final or stays_final))
                if is_final:
                    self._retractable.discard(key)
                elif not (earlier and earlier.findings):
                    self._retractable.add(key)
                for finding in findings:
                    self._keys_by_path.setdefault(finding.path, {})[key] = None
        self._entries.update(changed)
        self._store.put(_FINDINGS, changed, owner=self._subagent)

    def _latest_keys(self, files: Sequence[str]) -> list[str]:
        keys = dict.fromkeys(key for path in files for key in self._keys_by_path.get(path, ()))
        return [key for key in keys if self._entries[key].is_latest]

    @cached_property
    def _keys_by_path(self) -> dict[str, dict[str, None]]:
        keys: dict[str, dict[str, None]] = {}
        for key, entry in self._entries.items():
            for finding in entry.findings:
                keys.setdefault(finding.path, {})[key] = None
        return keys

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        return self._store.get(_FINDINGS, owner=self._subagent)
