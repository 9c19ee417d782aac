"""Agents' green verdicts, so that the same content is paid for once. Any damage is only a miss."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ralph_ci import __version__
from ralph_ci.core.config import Subagent
from ralph_ci.workspace.file_states import digest
from ralph_ci.workspace.state_dir import StateDir
from ralph_ci.workspace.tracker import listing_digest

if TYPE_CHECKING:
    import sqlite3

MAX_ENTRIES = 500_000
MAX_AGE_SECONDS = 30 * 24 * 3600
_FILE = "verdicts-1.sqlite"
_KEYS_PER_QUERY = 500


class Cache:
    """Keys with a number each and the time of their last use."""

    def __init__(self, state: StateDir | None) -> None:
        """None turns it off."""
        self._file = state.cache / _FILE if state else None
        self._database: sqlite3.Connection | None = None

    @property
    def enabled(self) -> bool:
        return self._file is not None

    @property
    def is_empty(self) -> bool:
        return not (self._file and self._file.exists())

    def get(self, keys: Sequence[str]) -> dict[str, float]:
        found: dict[str, float] = {}
        for start in range(0, 0 if self.is_empty else len(keys), _KEYS_PER_QUERY):
            chunk = keys[start : start + _KEYS_PER_QUERY]
            query = f"SELECT key, value FROM entries WHERE used > ? AND key IN ({','.join('?' * len(chunk))})"
            found.update(self._execute(query, [(time.time() - MAX_AGE_SECONDS, *chunk)]))
        return found

    def put(self, keys: Iterable[str], value: float = 0) -> None:
        now = time.time()
        self._execute("REPLACE INTO entries VALUES (?, ?, ?)", [(key, value, now) for key in keys])

    def close(self, *, prune: bool) -> None:
        if self._database and prune:
            oldest_kept = "SELECT used FROM entries ORDER BY used DESC LIMIT 1 OFFSET ?"
            query = f"DELETE FROM entries WHERE used < ? OR used <= ({oldest_kept})"
            self._execute(query, [(time.time() - MAX_AGE_SECONDS, MAX_ENTRIES)])
        if self._database:
            self._database.close()
        self._file = self._database = None

    def _execute(self, query: str, rows: Sequence[tuple[Any, ...]]) -> list[Any]:
        if self._file is None:
            return []
        import sqlite3

        try:
            if self._database is None:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._database = sqlite3.connect(self._file)
                self._database.executescript(
                    "PRAGMA synchronous = OFF;"
                    "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value REAL, used REAL) WITHOUT ROWID"
                )
            with self._database as database:
                return (
                    database.execute(query, rows[0]) if len(rows) == 1 else database.executemany(query, rows)
                ).fetchall()
        except (OSError, sqlite3.OperationalError):  # read-only, full or busy
            self.close(prune=False)
        except sqlite3.Error:  # damaged: the next query starts afresh
            file = self._file
            self.close(prune=False)
            with suppress(OSError):
                file.unlink()
                self._file = file
        return []


class Verdicts:
    """One subagent's part of the cache."""

    def __init__(self, cache: Cache, subagent: Subagent, extra_context: str) -> None:
        self._cache, self._subagent = cache, subagent
        self.enabled = cache.enabled and subagent.cache and subagent.agent is not None
        self._identity = digest(__version__, subagent, extra_context) if self.enabled else ""
        self._surroundings: tuple[Mapping[str, str], str] | None = None

    @property
    def may_hit(self) -> bool:
        return self.enabled and not self._cache.is_empty

    def keys(self, files: Sequence[str], listing: Mapping[str, str]) -> list[str]:
        """One for each file with `per_file`; else one for them all."""
        if self._surroundings is None or self._surroundings[0] is not listing:
            inputs, per_file = self._subagent.inputs, self._subagent.per_file
            paths = sorted(listing) if inputs or not per_file else []
            self._surroundings = listing, listing_digest(listing, inputs.select(paths) if per_file else paths)
        common = digest(self._identity, self._surroundings[1])
        if self._subagent.per_file and files:
            return [digest(common, path, listing.get(path)) for path in files]
        return [digest(common, tuple(files))]

    def vouch_for(self, keys: Sequence[str]) -> bool:
        return len(self._cache.get(keys)) == len(keys)

    def remember(self, keys: Sequence[str]) -> None:
        self._cache.put(keys)

    def split(self, files: Sequence[str], listing: Mapping[str, str]) -> tuple[list[str], list[str]]:
        """The misses, those tried longest ago first so that files that stay red starve no others; and the hits."""
        keys = self.keys(files, listing)
        known = self._cache.get(keys)
        misses = [path for path, key in zip(files, keys, strict=True) if key not in known]
        tried = self._cache.get([self._attempt_key(path) for path in misses])
        misses.sort(key=lambda path: tried.get(self._attempt_key(path), 0))
        return misses, [path for path, key in zip(files, keys, strict=True) if key in known]

    def note_call(self, files: Sequence[str], tokens: int) -> None:
        if self.enabled and self._subagent.per_file:
            self._cache.put(map(self._attempt_key, files), time.time())
        if self.enabled and tokens:
            self._cache.put([digest("tokens", self._subagent.name)], tokens)

    def tokens_of_last_call(self) -> int | None:
        return next(map(int, self._cache.get([digest("tokens", self._subagent.name)]).values()), None)

    def _attempt_key(self, path: str) -> str:
        return digest("tried", self._subagent.name, path)
