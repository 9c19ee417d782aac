"""The fixes that earlier runs made for a `--branch`, so that none is paid for twice. Any damage is only a miss."""

import base64
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ralph_ci.core.changes import Content, FileChange, PastFix
from ralph_ci.core.findings import Finding
from ralph_ci.core.history import KEPT_DAYS
from ralph_ci.core.masking import mask_bytes
from ralph_ci.core.results import typed
from ralph_ci.git.file_states import digest
from ralph_ci.system.database import Database, Unavailable
from ralph_ci.worktree.state_dir import StateDir

if TYPE_CHECKING:
    from sqlite3 import Connection

LARGEST_FILE = 512 * 1024
MOST_FIXES = 1_000
_FILE = "fixes-1.sqlite"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS fixes (
        branch TEXT, id TEXT, file TEXT, stored TEXT, checksum TEXT, used REAL, PRIMARY KEY (branch, id)
    );
"""
_PRUNE = """
    DELETE FROM fixes WHERE used < ? OR rowid NOT IN (SELECT rowid FROM fixes ORDER BY used DESC LIMIT ?)
"""


class Origin(NamedTuple):
    """Who made a fix, and what the reports said of it."""

    subagent: str = ""
    """Empty for the work of `fix` commands, which costs nothing to make again."""
    is_own_file: bool = True
    """Whether the file was among the subagent's."""
    explanation: str = ""
    mended: tuple[Finding, ...] = ()
    doubts: tuple[Finding, ...] = ()


class RememberedFix(NamedTuple):
    fix: PastFix
    origin: Origin


class FixMemory:
    def __init__(self, state: StateDir, branch: str) -> None:
        self._database = Database(state.cache / _FILE, _SCHEMA)
        self._branch = branch

    @cached_property
    def fixes(self) -> list[RememberedFix]:
        """As they were when first asked for, oldest first."""
        try:
            return self._database.read(self._read) or []
        except Unavailable:
            return []

    def keep(self, fixes: Sequence[RememberedFix]) -> None:
        kept = [remembered for remembered in fixes if _may_be_kept(remembered.fix.change)]
        if kept:
            with suppress(Unavailable):
                self._database.write(lambda connection: self._write(connection, kept))

    def _read(self, connection: "Connection") -> list[RememberedFix]:
        rows = connection.execute("SELECT stored, checksum FROM fixes WHERE branch = ? ORDER BY rowid", (self._branch,))
        return [_from_json(json.loads(stored)) for stored, checksum in rows if checksum == digest(stored)]

    def _write(self, connection: "Connection", fixes: Sequence[RememberedFix]) -> None:
        now = time.time()
        for remembered in fixes:
            change = remembered.fix.change
            stored = json.dumps(_to_json(remembered))
            # A fix keeps the commit that it was first made on, since only a later commit can revert it.
            row = (self._branch, digest(change), digest(change.path), stored, digest(stored), now)
            connection.execute("INSERT OR IGNORE INTO fixes VALUES (?, ?, ?, ?, ?, ?)", row)
            connection.execute("UPDATE fixes SET used = ? WHERE file = ?", (now, digest(change.path)))
        connection.execute(_PRUNE, (now - KEPT_DAYS * 24 * 3600, MOST_FIXES))


def _may_be_kept(change: FileChange) -> bool:
    """A CI system's cache is no place for a secret."""
    contents = [content.data for content in (change.before, change.after) if content]
    return all(len(data) <= LARGEST_FILE and mask_bytes(data) == data for data in contents)


def _to_json(remembered: RememberedFix) -> dict[str, Any]:
    change = remembered.fix.change
    origin = remembered.origin
    return {
        "path": change.path,
        "before": _content_to_json(change.before),
        "after": _content_to_json(change.after),
        "made_on": remembered.fix.made_on,
        "origin": {
            **origin._asdict(),
            "mended": [finding._asdict() for finding in origin.mended],
            "doubts": [finding._asdict() for finding in origin.doubts],
        },
    }


def _from_json(fields: dict[str, Any]) -> RememberedFix:
    change = FileChange(fields["path"], _content_from_json(fields["before"]), _content_from_json(fields["after"]))
    return RememberedFix(PastFix(change, fields["made_on"]), typed(fields["origin"], Origin, "origin"))


def _content_to_json(content: Content | None) -> list[str] | None:
    if content is None:
        return None
    return [content.mode, base64.b64encode(content.data).decode()]


def _content_from_json(stored: list[str] | None) -> Content | None:
    if stored is None:
        return None
    mode, data = stored
    return Content(mode, base64.b64decode(data))
