"""The journal's format: a line of JSON for each event, with the whole state after it."""

import json
import os
import time
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, get_args

from ralph_ci.core.errors import RalphError
from ralph_ci.core.results import typed
from ralph_ci.goals.model import Event, Goal

FORMAT = 1
_EVENTS = {kind.__name__: kind for kind in get_args(Event)}
_BLOCK = 1 << 14


class JournalRecord(NamedTuple):
    id: str
    at: str
    event: Event
    goal: Goal


class Unreadable(RalphError):
    pass


def new_record(event: Event, goal: Goal) -> JournalRecord:
    return JournalRecord(os.urandom(12).hex(), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), event, goal)


def encode(entry: JournalRecord) -> bytes:
    fields = {"id": entry.id, "at": entry.at, "event": type(entry.event).__name__, "with": _plain(entry.event)}
    return json.dumps({"format": FORMAT, **fields, "goal": _plain(entry.goal)}).encode() + b"\n"


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(inner) for name, inner in value._asdict().items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return value


class Reader:
    """Reads from the end, so that the state costs the same however long the journal is."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream = stream
        self._name = name
        self.size = self.whole = stream.seek(0, os.SEEK_END)
        """`whole` is where a torn last line starts."""
        last = next(self._lines())
        if last.strip() and not _is_json(last):
            self.whole -= len(last)
        self.lacks_line_end = bool(last) and self.whole == self.size

    def latest(self) -> JournalRecord:
        return next(self.newest_first())

    def newest_first(self) -> Iterator[JournalRecord]:
        return map(self._entry, self._fields())

    def goals(self) -> list[Goal]:
        """Each goal's last state, oldest first."""
        last: dict[str, Goal] = {}
        for fields in self._fields():
            goal = fields.get("goal")
            if not isinstance(goal, dict) or str(goal.get("id")) not in last:
                entry = self._entry(fields)
                last[entry.goal.id] = entry.goal
        return list(reversed(last.values()))

    def _lines(self) -> Iterator[bytes]:
        end = self.whole
        rest = b""
        while end:
            start = max(0, end - max(_BLOCK, len(rest)))
            self._stream.seek(start)
            rest, *lines = (self._stream.read(end - start) + rest).split(b"\n")
            yield from reversed(lines)
            end = start
        yield rest

    def _fields(self) -> Iterator[dict[str, Any]]:
        fields = None
        for line in filter(bytes.strip, self._lines()):
            try:
                fields = json.loads(line)
            except (ValueError, RecursionError):
                raise self._unreadable("a line of it is not JSON") from None
            version = None
            if isinstance(fields, dict):
                version = fields.get("format")
            if isinstance(version, int) and version > FORMAT:
                raise Unreadable(f"{self._name} has format {version}, from a newer ralph-ci. Upgrade ralph-ci.")
            if version != FORMAT:
                raise self._unreadable("a line of it is no entry")
            yield fields
        if fields is None:  # a journal is created whole, with its first entry
            raise self._unreadable("it holds no whole entry")

    def _entry(self, fields: dict[str, Any]) -> JournalRecord:
        try:
            event = typed(fields["with"], _EVENTS[fields["event"]], "with")
            return JournalRecord(str(fields["id"]), str(fields["at"]), event, typed(fields["goal"], Goal, "goal"))
        except ValueError as error:
            raise self._unreadable(f"in one entry, {error}") from None
        except (KeyError, TypeError):
            raise self._unreadable("an entry lacks a field, or names an unknown event") from None

    def _unreadable(self, cause: str) -> Unreadable:
        return Unreadable(
            f"{self._name} can't be read: {cause}. Nothing was started, since the tokens spent are unknown. "
            "Remove the damaged lines or restore it; move it away only to give up the goal and its budget."
        )


def _is_json(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
