"""Agents' verdicts, green or with open findings, so that the same content is paid for once."""

import time
from collections.abc import Sequence

from ralph_ci import __version__
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import Subagent
from ralph_ci.core.text import digest
from ralph_ci.core.trees import FileState, Tree
from ralph_ci.git.index import Listing
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.memory.answers import Answers
from ralph_ci.memory.findings import LooseFindings, OpenFindings
from ralph_ci.memory.store import Kind, Store

KEPT_DAYS = 30
_GREEN = Kind("green", bool, KEPT_DAYS)
_TRIED_AT = Kind("tried", float, KEPT_DAYS)
_LAST_CALL = Kind("last call", float, KEPT_DAYS)


class SubagentVerdicts:
    """One subagent's part of the cache. A `listing` gives each file's mode and content id."""

    def __init__(self, store: Store, subagent: Subagent, extra_context: str, base: Tree | None) -> None:
        self.answers = Answers(store, subagent.name)
        self.open_findings = OpenFindings(store, subagent.name)
        self.loose_findings = LooseFindings(store, subagent.name)
        self._store = store
        self._subagent = subagent
        self._base = base if subagent.review_only else None
        self.enabled = store.enabled and subagent.cache and subagent.agent is not None
        # With `on_failure`, only the checks say what is open.
        self.keeps_findings = self.enabled and subagent.call == "always"
        self._identity = digest(__version__, subagent, extra_context) if self.enabled else ""
        self._digested_listing: Listing | None = None
        self._common_part = ""

    @property
    def may_hit(self) -> bool:
        return self.enabled and self._store.has(_GREEN.tables)

    def keys(self, files: Sequence[str], listing: Listing) -> tuple[str, ...]:
        """One for each file with `per_file`; else one for them all."""
        if listing is not self._digested_listing:
            self._common_part = digest(self._identity, listing.digest(self._surroundings(listing)))
            self._digested_listing = listing
        if self._subagent.per_file and files:
            return tuple(
                digest(self._common_part, path, listing.get(path), self._before(path, listing)) for path in files
            )
        return (digest(self._common_part, tuple(files), [self._before(path, listing) for path in files]),)

    def _before(self, path: str, listing: Listing) -> FileState | None:
        """A review of a change lets older problems pass, so it vouches neither for another change nor for the whole."""
        state = self._base.state(path) if self._base else None
        return None if state == listing.get(path) else state

    def _surroundings(self, listing: Listing) -> Sequence[str]:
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
        known = set(self._store.get(_GREEN, keys))
        if self.keeps_findings:
            known.update(self.open_findings.final(keys))
        return known

    def remember(self, keys: Sequence[str]) -> None:
        self._store.put(_GREEN, dict.fromkeys(keys, True))

    def split(self, files: Sequence[str], listing: Listing) -> tuple[list[str], list[str]]:
        """The misses and the hits. Misses tried longest ago come first, so that red files starve no others."""
        keys = self.keys(files, listing)
        known = self._with_a_verdict(keys)
        misses = [path for path, key in zip(files, keys, strict=True) if key not in known]
        hits = [path for path, key in zip(files, keys, strict=True) if key in known]
        tried_at = self._store.get(_TRIED_AT, [digest(path) for path in misses], owner=self._subagent.name)
        misses.sort(key=lambda path: tried_at.get(digest(path), 0))
        return misses, hits

    def note_call(self, files: Sequence[str], tokens: int, cost: float | None) -> None:
        """Keeps when `files` were tried, for `split`, and what it cost, for `plan`."""
        if not self.enabled:
            return
        name = self._subagent.name
        if self._subagent.per_file:
            self._store.put(_TRIED_AT, dict.fromkeys(map(digest, files), time.time()), owner=name)
        spent = {"tokens": tokens, "cost": cost}
        self._store.put(_LAST_CALL, {unit: amount for unit, amount in spent.items() if amount}, owner=name)

    def cost_of_last_call(self) -> float | None:
        return self._store.get(_LAST_CALL, owner=self._subagent.name).get("cost")

    def tokens_of_last_call(self) -> int | None:
        return int(self._store.get(_LAST_CALL, owner=self._subagent.name).get("tokens", 0)) or None


class VerdictCache:
    def __init__(self, store: Store, extra_context: str, repo: Repository, change: ChangeSet) -> None:
        self._base = CommitTree(repo, change.reviewed_since) if change.reviewed_since else None
        self._store = store
        self._extra_context = extra_context
        self._parts: dict[str, SubagentVerdicts] = {}

    def of(self, subagent: Subagent) -> SubagentVerdicts:
        if subagent.name not in self._parts:
            self._parts[subagent.name] = SubagentVerdicts(self._store, subagent, self._extra_context, self._base)
        return self._parts[subagent.name]
