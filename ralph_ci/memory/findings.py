"""The cache's other half: what an agent left open in a file. Any damage is only a miss."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.history import KEPT_DAYS
from ralph_ci.core.results import typed
from ralph_ci.git.file_states import digest
from ralph_ci.system.database import Database, Unavailable
from ralph_ci.worktree.state_dir import StateDir

if TYPE_CHECKING:
    from sqlite3 import Connection

_FILE = "findings-1.sqlite"
_KEPT_SECONDS = KEPT_DAYS * 24 * 3600
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS findings (
        key TEXT, by_request INTEGER, subagent TEXT, listed TEXT, checksum TEXT, is_latest INTEGER, used REAL,
        PRIMARY KEY (key, by_request)
    ) WITHOUT ROWID;
"""
_READ = """
    SELECT key, listed, checksum, is_latest FROM findings
    WHERE subagent = ? AND by_request <= ? AND used > ? ORDER BY used
"""


class _Entry(NamedTuple):
    findings: tuple[Finding, ...]
    """All on one file."""
    is_latest: bool
    """No other content of the file has been judged since. An older entry still counts if its content comes back."""


class OpenFindings:
    """One subagent's, under the cache key of their file. A request reads a branch's, but no branch a request's."""

    def __init__(self, state: StateDir | None, subagent: str, *, by_request: bool = False) -> None:
        """Without `state`, nothing is read or kept."""
        self._database = None
        if state:
            self._database = Database(state.cache / _FILE, _SCHEMA)
        self._subagent = subagent
        self._by_request = by_request

    def standing(self, keys: Sequence[str]) -> dict[str, tuple[Finding, ...]]:
        """For those of `keys` under which findings are kept."""
        return {key: self._entries[key].findings for key in keys if key in self._entries}

    def latest(self, files: Sequence[str]) -> list[Finding]:
        """What was open in `files` when each was last judged, whatever it holds now."""
        by_path = {entry.findings[0].path: entry.findings for entry in self._entries.values() if entry.is_latest}
        return [finding for path in files for finding in by_path.get(path, ())]

    def keep(self, judged: Sequence[str], findings_by_key: Mapping[str, Sequence[Finding]]) -> None:
        """Notes what is open now in the `judged` files, which for most of them is nothing."""
        if self._database is None:
            return
        files = set(judged)
        outdated = [key for key, entry in self._entries.items() if entry.is_latest and entry.findings[0].path in files]
        if not outdated and not findings_by_key:
            return
        for key in outdated:
            self._entries[key] = self._entries[key]._replace(is_latest=False)
        for key, findings in findings_by_key.items():
            self._entries[key] = _Entry(tuple(findings), is_latest=True)
        with suppress(Unavailable):
            self._database.write(lambda connection: self._write(connection, outdated, findings_by_key))

    def _write(
        self, connection: "Connection", outdated: Sequence[str], findings_by_key: Mapping[str, Sequence[Finding]]
    ) -> None:
        now = time.time()
        for key in outdated:
            query = "UPDATE findings SET is_latest = 0 WHERE key = ? AND by_request = ?"
            connection.execute(query, (key, self._by_request))
        for key, findings in findings_by_key.items():
            listed = json.dumps([finding._asdict() for finding in findings])
            row = (key, self._by_request, self._subagent, listed, digest(key, listed), now)
            connection.execute("REPLACE INTO findings VALUES (?, ?, ?, ?, ?, 1, ?)", row)
        connection.execute("DELETE FROM findings WHERE used < ?", (now - _KEPT_SECONDS,))

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        if self._database is None:
            return {}
        try:
            return self._database.read(self._read) or {}
        except Unavailable:
            return {}

    def _read(self, connection: "Connection") -> dict[str, _Entry]:
        entries = {}
        rows = connection.execute(_READ, (self._subagent, self._by_request, time.time() - _KEPT_SECONDS))
        for key, listed, checksum, is_latest in rows:
            if checksum == digest(key, listed):
                entries[key] = _Entry(typed(json.loads(listed), tuple[Finding, ...], "findings"), bool(is_latest))
        return entries
