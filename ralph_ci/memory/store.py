"""What runs remember, in SQLite files that several may share. A kill loses only the transaction under way.

The store alone decides what damage costs, when an entry expires, and what a request's run may leave for a branch.
"""

import json
import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from ralph_ci.core.errors import RalphError
from ralph_ci.core.masking import mask
from ralph_ci.core.results import typed
from ralph_ci.worktree.state_dir import StateDir

if TYPE_CHECKING:
    from sqlite3 import Connection

SECONDS_A_DAY = 24 * 3600
_SECONDS_TO_WAIT_FOR_OTHERS = 30
_KEYS_PER_QUERY = 500
_Value = TypeVar("_Value")


class Unavailable(RalphError):
    """The file is read-only, full, busy or damaged."""


class Damaged(Unavailable):
    pass


class Tables(NamedTuple):
    """One file of the store."""

    file: str
    """Within the state folder. The number in its name is its format."""
    schema: str = ""
    """Creates the tables where they are missing."""
    expiry: Sequence[str] = ()
    """Statements that delete what is too old at `:now`. Where the first finds nothing, the others don't run."""


ENTRIES = Tables(
    "cache/memory-1.sqlite",  # CI runners keep this folder, and nothing else
    """
    CREATE TABLE IF NOT EXISTS entries (
        kind TEXT, owner TEXT, by_request INTEGER, key BLOB, value BLOB, checksum INTEGER, expires REAL,
        PRIMARY KEY (kind, owner, key, by_request)
    ) WITHOUT ROWID
    """,
    ("DELETE FROM entries WHERE expires < :now",),
)
_SELECT = "SELECT key, value, checksum, expires FROM entries WHERE kind = ? AND owner = ? AND by_request <= ?"
_DROP_SURPLUS = """
    DELETE FROM entries WHERE kind = :kind AND (owner, key, by_request) IN (
        SELECT owner, key, by_request FROM entries WHERE kind = :kind ORDER BY expires DESC LIMIT -1 OFFSET :most
    )
"""
# Verdicts count for one release only, and a host's cache would carry these for ever.
_OBSOLETE_FILES = ("verdicts-1.sqlite", "findings-1.sqlite")


class Kind(NamedTuple, Generic[_Value]):
    """Entries of one immutable type, each kept for `days` after it was last put. Past `most` of them, the oldest go."""

    name: str
    shape: type[_Value]
    days: int
    most: int = 500_000
    tables: Tables = ENTRIES


class Store:
    """An entry that is damaged, too old or out of reach is a miss. A request reads a branch's, but no branch its."""

    def __init__(self, state: StateDir | None, *, by_request: bool = False) -> None:
        """Without `state`, nothing is read or kept."""
        self.by_request = by_request
        self._state = state
        self._given_up = False
        """Entries were out of reach once. A busy file must not keep each later query waiting too."""
        self._tidied: set[Tables | str] = set()
        """Expiry and bounds scan a whole table, so each takes place only at the first write."""

    @property
    def enabled(self) -> bool:
        return self._state is not None

    def path(self, tables: Tables) -> Path:
        assert self._state
        return self._state.path / tables.file

    def has(self, tables: Tables) -> bool:
        return self.enabled and self.path(tables).exists()

    def get(self, kind: Kind[_Value], keys: Sequence[str] | None = None, *, owner: str = "") -> dict[str, _Value]:
        """Those of `keys` that are stored, or all of `owner`'s, in the order in which they were put."""

        def select(connection: "Connection") -> dict[str, _Value]:
            scope = (kind.name, ascii(owner), self.by_request)
            rows = list(connection.execute(_SELECT, scope)) if keys is None else _select_keys(connection, scope, keys)
            now = time.time()
            rows.sort(key=itemgetter(-1))
            intact = {key: text for key, text, crc, expires in rows if expires > now and crc == zlib.crc32(key + text)}
            values = {}
            for text in set(intact.values()):  # a large tree's verdicts are all alike
                with suppress(ValueError):  # another release's type
                    values[text] = typed(json.loads(text), kind.shape, kind.name)
            return {key.decode(): values[text] for key, text in intact.items() if text in values}

        if self._given_up or (keys is not None and not keys):
            return {}
        try:
            return self.read(kind.tables, select) or {}
        except Unavailable as error:
            self._given_up = not isinstance(error, Damaged)
            return {}

    def put(self, kind: Kind[_Value], entries: Mapping[str, _Value], *, owner: str = "") -> bool:
        """Stores the values with their texts masked, and tells whether it could."""
        if not entries or not self.enabled or self._given_up:
            return False
        expires = time.time() + kind.days * SECONDS_A_DAY
        encode = cache(lambda value: json.dumps(_as_json(value)).encode())
        texts = sorted((key.encode(), encode(value)) for key, value in entries.items())
        scope = (kind.name, ascii(owner), int(self.by_request))
        rows = [(*scope, key, text, zlib.crc32(key + text), expires) for key, text in texts]

        def insert(connection: "Connection") -> None:
            connection.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            if kind.name not in self._tidied:
                self._tidied.add(kind.name)
                [count] = connection.execute("SELECT count(*) FROM entries").fetchone()
                if count > kind.most:
                    connection.execute(_DROP_SURPLUS, {"kind": kind.name, "most": kind.most})
                for name in _OBSOLETE_FILES:
                    self.path(kind.tables).with_name(name).unlink(missing_ok=True)

        try:
            self.write(kind.tables, insert)
        except Unavailable:
            self._given_up = True
        return not self._given_up

    def read(self, tables: Tables, query: Callable[["Connection"], _Value]) -> _Value | None:
        """For what has tables of its own. None where nothing was ever written. Raises Unavailable."""
        return self._transact(tables, query, "BEGIN") if self.has(tables) else None

    def write(self, tables: Tables, update: Callable[["Connection"], None]) -> None:
        """Starts afresh where the file is damaged, and keeps that one beside it. Raises Unavailable."""

        def update_and_expire(connection: "Connection") -> None:
            update(connection)
            if tables not in self._tidied:
                self._tidied.add(tables)
                first, *others = tables.expiry
                clock = {"now": time.time()}
                if connection.execute(first, clock).rowcount:
                    for statement in others:
                        connection.execute(statement, clock)

        try:
            self._transact(tables, update_and_expire, "BEGIN IMMEDIATE")
        except Damaged:
            file = self.path(tables)
            with suppress(OSError):
                file.replace(file.with_suffix(".damaged"))
            self._transact(tables, update_and_expire, "BEGIN IMMEDIATE")

    def _transact(self, tables: Tables, work: Callable[["Connection"], _Value], begin: str) -> _Value:
        import sqlite3  # a hook with nothing to run doesn't need it

        file = self.path(tables)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(file, timeout=_SECONDS_TO_WAIT_FOR_OTHERS)) as connection, connection:
                # Not waiting for the disk keeps a hook quick. Only a power cut can then damage the file.
                connection.executescript(f"PRAGMA synchronous = OFF; {tables.schema}")
                connection.execute(begin)
                return work(connection)
        except (OSError, sqlite3.OperationalError) as error:
            raise Unavailable(f"{file} can't be used: {error}.") from None
        except (sqlite3.Error, ValueError, TypeError, KeyError) as error:
            raise Damaged(f"{file} is damaged: {error}. The next run starts it anew.") from None


def _select_keys(connection: "Connection", scope: Iterable[object], keys: Sequence[str]) -> list[Any]:
    rows: list[Any] = []
    for start in range(0, len(keys), _KEYS_PER_QUERY):
        chunk = [key.encode() for key in keys[start : start + _KEYS_PER_QUERY]]
        rows += connection.execute(f"{_SELECT} AND key IN ({','.join('?' * len(chunk))})", (*scope, *chunk))
    return rows


def _as_json(value: Any) -> Any:
    """What `typed` reads back, with its texts masked. `json` alone would write a named tuple as a list."""
    if isinstance(value, str):
        return mask(value)
    if hasattr(value, "_asdict"):
        return {name: _as_json(field) for name, field in value._asdict().items()}
    return [_as_json(item) for item in value] if isinstance(value, tuple | list) else value
