"""The cache's other half: what an agent left open."""

from collections.abc import Callable, Mapping, Sequence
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


class Loose(NamedTuple):
    """What an answer on `files` left open with no place in them."""

    files: tuple[str, ...]
    findings: tuple[Finding, ...]
    is_latest: bool = True


_LOOSE = Kind("loose findings", Loose, KEPT_DAYS)


class LooseFindings:
    """One subagent's. They belong to no one file's key, so they stand until any file that they may be about changes.

    `key_of` gives an entry's key for the tree as it is now.
    """

    def __init__(self, store: Store, subagent: str) -> None:
        self._store = store
        self._subagent = subagent
        self._retractable: set[str] = set()
        """The keys of what was first said in this run."""
        self._goes_with: dict[str, str] = {}
        """By key, one of its files. Batches differ from run to run, and just one is to count it."""

    def standing(self, files: Sequence[str], key_of: Callable[[Loose], str]) -> list[Finding]:
        findings: list[Finding] = []
        for key, entry in self._about(files).items():
            if key not in self._retractable and key == key_of(entry):
                shared = set(files).intersection(entry.files)
                if not shared or self._goes_with.setdefault(key, min(shared)) in shared:
                    findings += entry.findings
        return findings

    def latest(self, files: Sequence[str]) -> list[Finding]:
        earlier = (entry for key, entry in self._about(files).items() if key not in self._retractable)
        return [finding for entry in earlier if entry.is_latest for finding in entry.findings]

    def keep(self, answer: Loose, key_of: Callable[[Loose], str]) -> None:
        """For each answer, though most leave nothing. It takes back only what was first said in this run."""
        changed = {}
        for key, entry in self._about(answer.files).items():
            if key in self._retractable:
                changed[key] = entry._replace(findings=())
            else:
                changed[key] = entry._replace(is_latest=key == key_of(entry))
        self._entries.update(changed)
        if answer.findings and not self._entries.get(key := key_of(answer), Loose((), ())).findings:
            changed[key] = self._entries[key] = answer
            self._retractable.add(key)
        self._store.put(_LOOSE, changed, owner=self._subagent)

    def _about(self, files: Sequence[str]) -> dict[str, Loose]:
        wanted = set(files)
        entries = ((key, entry) for key, entry in self._entries.items() if entry.findings)
        return {key: entry for key, entry in entries if not (entry.files and wanted.isdisjoint(entry.files))}

    @cached_property
    def _entries(self) -> dict[str, Loose]:
        return self._store.get(_LOOSE, owner=self._subagent)
