"""The journal's format: a line of JSON for each event, with the whole state after it."""

import dataclasses
import json
import os
import time
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, get_args

from ralph_ci.core.errors import RalphError
from ralph_ci.core.results import typed
from ralph_ci.goals.model import Event, Goal

FORMAT = 1
_EVENT_TYPES = {event_type.__name__: event_type for event_type in get_args(Event)}
_BLOCK_SIZE = 16 * 1024
# Fields that the first release lacks. They are written only where they say something, so its lines stay as they are.
_OPTIONAL_FIELDS = frozenset(
    {"verify", "base", "answers", "context", "changed_files", "new_files", "tidied_files", "verify_subagents", "work"}
)


class JournalRecord(NamedTuple):
    id: str
    """Random, so that another journal can tell whether it has this record."""
    at: str
    event: Event
    goal: Goal
    """The state after the event."""


class DatedGoal(NamedTuple):
    """A goal's last state, with the times of its first and last record."""

    goal: Goal
    started: str
    updated: str


class Unreadable(RalphError):
    """The journal is damaged, or from a newer release."""


def new_record(event: Event, goal: Goal) -> JournalRecord:
    return JournalRecord(
        id=os.urandom(12).hex(),
        at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        event=event,
        goal=goal,
    )


def encode(record: JournalRecord) -> bytes:
    """Gives the record's line, with its line end."""
    fields = {
        "format": FORMAT,
        "id": record.id,
        "at": record.at,
        "event": type(record.event).__name__,
        "with": _to_json(record.event),
        "goal": _to_json(record.goal),
    }
    return json.dumps(fields).encode() + b"\n"


def _to_json(value: Any) -> Any:
    """Turns events and named tuples into objects. `json` alone would write a named tuple as a list."""
    if dataclasses.is_dataclass(value):
        return _fields_to_json(vars(value))
    if hasattr(value, "_asdict"):
        return _fields_to_json(value._asdict())
    if isinstance(value, tuple):
        return [_to_json(item) for item in value]
    return value


def _fields_to_json(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: _to_json(value) for name, value in fields.items() if value or name not in _OPTIONAL_FIELDS}


def _event_from_json(event_type: Any, stored: object) -> Event:
    """Builds an event, checking the type of each field. Raises ValueError."""
    if not isinstance(stored, dict):
        raise ValueError("`with` has a value of the wrong kind")
    arguments = {}
    for field in dataclasses.fields(event_type):
        if field.name in stored:
            arguments[field.name] = typed(stored[field.name], field.type, field.name)
        elif field.default is dataclasses.MISSING:
            raise ValueError(f"`with` has no `{field.name}`")
    event: Event = event_type(**arguments)
    return event


class JournalReader:
    """Reads a journal from its end, so that the state costs the same however long the journal is."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        """`name` is what errors call this journal, at the start of a sentence."""
        self._stream = stream
        self._name = name
        size = stream.seek(0, os.SEEK_END)
        after_last_line_end = next(self._lines_backwards(size))

        self.is_torn = bool(after_last_line_end.strip()) and not _is_json_object(after_last_line_end)
        """Whether the last line was cut short, as by a kill. Such a line is not read."""
        self.lacks_line_end = bool(after_last_line_end) and not self.is_torn
        """Whether the last line is whole but has no line end, as some editors save it."""
        self.intact_size = size
        """The size without a torn last line."""
        if self.is_torn:
            self.intact_size -= len(after_last_line_end)

    def latest(self) -> JournalRecord:
        return next(self.newest_first())

    def newest_first(self) -> Iterator[JournalRecord]:
        for fields in self._objects_backwards():
            yield self._to_record(fields)

    def goals(self) -> list[DatedGoal]:
        """Each goal's last state, oldest first."""
        goals: dict[str, DatedGoal] = {}
        for fields in self._objects_backwards():
            goal_id = str(fields["goal"].get("id")) if isinstance(fields.get("goal"), dict) else None
            if goal_id in goals:  # an older state, of which only the time is needed
                goals[goal_id] = goals[goal_id]._replace(started=str(fields.get("at", "")))
            else:
                record = self._to_record(fields)
                goals[record.goal.id] = DatedGoal(record.goal, started=record.at, updated=record.at)
        return list(reversed(goals.values()))

    def _lines_backwards(self, end: int) -> Iterator[bytes]:
        """Yields the lines before the offset `end`, the last one first."""
        partial_line = b""
        while end > 0:
            # Blocks grow with a long line, or joining its parts would take quadratic time.
            block_size = max(_BLOCK_SIZE, len(partial_line))
            start = max(0, end - block_size)
            self._stream.seek(start)
            block = self._stream.read(end - start)
            partial_line, *whole_lines = (block + partial_line).split(b"\n")
            yield from reversed(whole_lines)
            end = start
        yield partial_line

    def _objects_backwards(self) -> Iterator[dict[str, Any]]:
        is_empty = True
        for line in self._lines_backwards(self.intact_size):
            if line.strip():
                is_empty = False
                yield self._parse_line(line)
        if is_empty:  # a journal is created together with its first record, so this one has lost it
            raise self._unreadable("it holds no whole entry")

    def _parse_line(self, line: bytes) -> dict[str, Any]:
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            raise self._unreadable("a line of it is not JSON") from None
        if not isinstance(fields, dict):
            raise self._unreadable("a line of it is no entry")
        version = fields.get("format")
        if isinstance(version, int) and version > FORMAT:
            raise Unreadable(f"{self._name} has format {version}, from a newer ralph-ci. Upgrade ralph-ci.")
        if version != FORMAT:
            raise self._unreadable("a line of it is no entry")
        return fields

    def _to_record(self, fields: dict[str, Any]) -> JournalRecord:
        try:
            return JournalRecord(
                id=str(fields["id"]),
                at=str(fields["at"]),
                event=_event_from_json(_EVENT_TYPES[fields["event"]], fields["with"]),
                goal=typed(fields["goal"], Goal, "goal"),
            )
        except ValueError as error:
            raise self._unreadable(f"in one entry, {error}") from None
        except (KeyError, TypeError):
            raise self._unreadable("an entry lacks a field, or names an unknown event") from None

    def _unreadable(self, cause: str) -> Unreadable:
        return Unreadable(
            f"{self._name} can't be read: {cause}. Nothing was started, since the tokens spent are unknown. "
            "Remove the damaged lines or restore it; move it away only to give up the goal and its budget."
        )


def _is_json_object(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
