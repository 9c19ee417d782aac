"""Agents' verdicts, green or with open findings, so that the same content is paid for once."""

import time
from collections.abc import Mapping, Sequence

from ralph_ci import __version__
from ralph_ci.core.config import Subagent
from ralph_ci.git.file_states import digest
from ralph_ci.memory.findings import OpenFindings
from ralph_ci.memory.key_store import KeyStore
from ralph_ci.worktree.state_dir import StateDir
from ralph_ci.worktree.tracker import listing_digest

_FILE = "verdicts-1.sqlite"


class SubagentVerdicts:
    """One subagent's part of the cache. A `listing` gives each file's mode and content id."""

    def __init__(self, store: KeyStore, open_findings: OpenFindings, subagent: Subagent, extra_context: str) -> None:
        self.open_findings = open_findings
        self._store = store
        self._subagent = subagent
        self.enabled = store.enabled and subagent.cache and subagent.agent is not None
        # With `on_failure`, only the checks say what is open.
        self.keeps_findings = self.enabled and subagent.per_file and subagent.call == "always"
        self._identity = ""
        if self.enabled:
            self._identity = digest(__version__, subagent, extra_context)
        self._digested_listing: Mapping[str, str] | None = None
        self._common_part = ""

    @property
    def may_hit(self) -> bool:
        return self.enabled and not self._store.is_empty

    def keys(self, files: Sequence[str], listing: Mapping[str, str]) -> tuple[str, ...]:
        """One for each file with `per_file`; else one for them all."""
        if listing is not self._digested_listing:
            self._common_part = digest(self._identity, listing_digest(listing, self._surroundings(listing)))
            self._digested_listing = listing
        if self._subagent.per_file and files:
            return tuple(digest(self._common_part, path, listing.get(path)) for path in files)
        return (digest(self._common_part, tuple(files)),)

    def _surroundings(self, listing: Mapping[str, str]) -> Sequence[str]:
        """The files beside its own that a verdict rests on: the whole tree, or with `per_file` only the `inputs`."""
        if not self._subagent.per_file:
            return sorted(listing)
        if not self._subagent.inputs:
            return ()
        return self._subagent.inputs.select(sorted(listing))

    def vouch_for(self, keys: Sequence[str]) -> bool:
        """Whether the cache holds a verdict for each of `keys`, so that no call is needed."""
        return len(self._with_a_verdict(keys)) == len(keys)

    def _with_a_verdict(self, keys: Sequence[str]) -> set[str]:
        known = set(self._store.get(keys))
        if self.keeps_findings:
            known.update(self.open_findings.standing(keys))
        return known

    def remember(self, keys: Sequence[str]) -> None:
        self._store.put(keys)

    def split(self, files: Sequence[str], listing: Mapping[str, str]) -> tuple[list[str], list[str]]:
        """The misses and the hits. Misses tried longest ago come first, so that red files starve no others."""
        keys = self.keys(files, listing)
        known = self._with_a_verdict(keys)
        misses = []
        hits = []
        for path, key in zip(files, keys, strict=True):
            if key in known:
                hits.append(path)
            else:
                misses.append(path)
        tried_at = self._store.get([self._attempt_key(path) for path in misses])
        misses.sort(key=lambda path: tried_at.get(self._attempt_key(path), 0))
        return misses, hits

    def note_call(self, files: Sequence[str], tokens: int, cost: float | None) -> None:
        """Keeps when `files` were tried, for `split`, and what it cost, for `plan`."""
        if not self.enabled:
            return
        if self._subagent.per_file:
            self._store.put([self._attempt_key(path) for path in files], time.time())
        if tokens:
            self._store.put([self._tokens_key], tokens)
        if cost:
            self._store.put([self._cost_key], cost)

    def cost_of_last_call(self) -> float | None:
        return self._store.get([self._cost_key]).get(self._cost_key)

    @property
    def _cost_key(self) -> str:
        return digest("cost", self._subagent.name)

    def tokens_of_last_call(self) -> int | None:
        tokens = self._store.get([self._tokens_key]).get(self._tokens_key)
        if tokens is None:
            return None
        return int(tokens)

    @property
    def _tokens_key(self) -> str:
        return digest("tokens", self._subagent.name)

    def _attempt_key(self, path: str) -> str:
        return digest("tried", self._subagent.name, path)


class VerdictCache:
    def __init__(self, state: StateDir | None, extra_context: str, *, for_request: bool = False) -> None:
        """Without `state`, nothing is read or kept."""
        self.store = KeyStore(state.cache / _FILE if state else None)
        self._state = state
        self._for_request = for_request
        self._extra_context = extra_context
        self._parts: dict[str, SubagentVerdicts] = {}

    def of(self, subagent: Subagent) -> SubagentVerdicts:
        if subagent.name not in self._parts:
            open_findings = OpenFindings(self._state, subagent.name, by_request=self._for_request)
            self._parts[subagent.name] = SubagentVerdicts(self.store, open_findings, subagent, self._extra_context)
        return self._parts[subagent.name]

    def close(self, *, prune: bool) -> None:
        self.store.close(prune=prune)
