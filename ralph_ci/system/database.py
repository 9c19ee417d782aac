"""An SQLite file that several runs may share. A kill loses only the transaction under way."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ralph_ci.core.errors import RalphError

if TYPE_CHECKING:
    from sqlite3 import Connection

_Result = TypeVar("_Result")
_SECONDS_TO_WAIT_FOR_OTHERS = 30


class Unavailable(RalphError):
    """The file is read-only, full, busy or damaged."""


class Damaged(Unavailable):
    pass


class Database:
    def __init__(self, file: Path, schema: str) -> None:
        """`schema` creates the tables where they are missing."""
        self.file = file
        self._schema = schema

    def read(self, query: Callable[["Connection"], _Result]) -> _Result | None:
        """None where nothing was ever written. Raises Unavailable."""
        if not self.file.exists():
            return None
        return self._transact(query, "BEGIN")

    def write(self, update: Callable[["Connection"], None]) -> None:
        """Starts afresh where the file is damaged, and keeps that one beside it. Raises Unavailable."""
        try:
            self._transact(update, "BEGIN IMMEDIATE")
        except Damaged:
            with suppress(OSError):
                self.file.replace(self.file.with_suffix(".damaged"))
            self._transact(update, "BEGIN IMMEDIATE")

    def _transact(self, work: Callable[["Connection"], _Result], begin: str) -> _Result:
        import sqlite3  # a hook with nothing to run doesn't need it

        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=_SECONDS_TO_WAIT_FOR_OTHERS)) as connection, connection:
                # Not waiting for the disk keeps a hook quick. Only a power cut can then damage the file.
                connection.executescript(f"PRAGMA synchronous = OFF; {self._schema}")
                connection.execute(begin)
                return work(connection)
        except (OSError, sqlite3.OperationalError) as error:
            raise Unavailable(f"{self.file} can't be used: {error}.") from None
        except (sqlite3.Error, ValueError, TypeError, KeyError) as error:
            raise Damaged(f"{self.file} is damaged: {error}. The next run starts it anew.") from None
