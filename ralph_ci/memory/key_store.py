"""The cache's file: keys with a number each and the time of their last use. Any damage is only a miss."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import sqlite3

MAX_ENTRIES = 500_000
MAX_AGE_SECONDS = 30 * 24 * 3600
_KEYS_PER_QUERY = 500
_SET_UP = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value REAL, used REAL) WITHOUT ROWID
"""
_PRUNE = """
    DELETE FROM entries
    WHERE used < ? OR used <= (SELECT used FROM entries ORDER BY used DESC LIMIT 1 OFFSET ?)
"""


class KeyStore:
    def __init__(self, file: Path | None) -> None:
        """None turns it off."""
        self._file = file
        self._database: sqlite3.Connection | None = None

    @property
    def enabled(self) -> bool:
        return self._file is not None

    @property
    def is_empty(self) -> bool:
        return self._file is None or not self._file.exists()

    def get(self, keys: Sequence[str]) -> dict[str, float]:
        """Those of `keys` that are stored and not too old, with their numbers."""
        found: dict[str, float] = {}
        if self.is_empty:
            return found
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            chunk = keys[start : start + _KEYS_PER_QUERY]
            placeholders = ",".join("?" for _ in chunk)
            query = f"SELECT key, value FROM entries WHERE used > ? AND key IN ({placeholders})"
            found.update(self._execute(query, [(time.time() - MAX_AGE_SECONDS, *chunk)]))
        return found

    def put(self, keys: Iterable[str], value: float = 0) -> None:
        now = time.time()
        rows = [(key, value, now) for key in keys]
        if rows:
            self._execute("REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def close(self, *, prune: bool) -> None:
        if self._database and prune:
            self._execute(_PRUNE, [(time.time() - MAX_AGE_SECONDS, MAX_ENTRIES)])
        if self._database:
            self._database.close()
        self._database = None
        self._file = None

    def _execute(self, query: str, rows: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Runs `query` once for each of `rows`, in one transaction."""
        file = self._file
        if file is None:
            return []
        import sqlite3  # a hook with no agent doesn't need it

        try:
            if self._database is None:
                file.parent.mkdir(parents=True, exist_ok=True)
                self._database = sqlite3.connect(file)
                self._database.executescript(_SET_UP)
            with self._database as database:
                if len(rows) == 1:
                    return database.execute(query, rows[0]).fetchall()
                return database.executemany(query, rows).fetchall()
        except (OSError, sqlite3.OperationalError):  # read-only, full or busy
            self.close(prune=False)
        except sqlite3.Error:  # damaged: the next query starts afresh
            self.close(prune=False)
            with suppress(OSError):
                file.unlink()
                self._file = file
        return []
