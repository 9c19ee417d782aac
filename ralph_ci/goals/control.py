"""The control line: the JSON in an answer with which the agent states criteria, completes a goal or gives up."""

import json
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, TypeAlias

from ralph_ci.core import markers
from ralph_ci.core.markers import GOAL_CONTROL
from ralph_ci.core.text import one_line

MOST_CRITERIA = 200
LONGEST_TEXT = 2_000
_MOST_EVIDENCE = 5 * MOST_CRITERIA
_MOST_FILES = 100

_LONGEST_SLUG = 48
_MOST_SLUG_WORDS = 6
_LONGEST_SLUG_SOURCE = 1_000
# Unicode's letters, marks and numbers. `str.isalnum` would drop the marks, and so split Devanagari words.
_WORD_CATEGORIES = ("L", "M", "N")

_SHOWN_AROUND_AN_ERROR = 30
# The marker, a few signs such as "=`", and a brace. With an ellipsis later in the line, it only quotes the form.
_CONTROL_IN_A_SENTENCE = re.compile(GOAL_CONTROL + r"\W{1,4}\{(?!.*(\.\.\.|…))")
_CRITERION_NUMBER = re.compile("[0-9]{1,9}")


@dataclass(frozen=True)
class Evidence:
    """What the agent offers for the criterion with this number, counted from 1."""

    criterion: int
    text: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Create:
    """The agent states the criteria."""

    slug: str
    criteria: tuple[str, ...]


@dataclass(frozen=True)
class Complete:
    """The agent claims that the goal is reached."""

    evidence: tuple[Evidence, ...]


@dataclass(frozen=True)
class ReportBlocked:
    """The agent can't go on without the user."""

    reason: str


@dataclass(frozen=True)
class Malformed:
    """A control line that can't be understood. The next prompt gives the cause."""

    cause: str


Control: TypeAlias = Create | Complete | ReportBlocked | Malformed


def read_control(answer: str, *, has_criteria: bool) -> Control | None:
    """Gives the control line that counts, which as a rule is the last one. None if the answer has none."""
    controls = [_parse_line(value) for name, value in markers.marker_lines(answer) if name == GOAL_CONTROL]

    # The loop's own blocker marker outweighs every other action.
    blocker = markers.read_claim(answer).blocker
    if blocker:
        if controls and isinstance(controls[-1], ReportBlocked):
            return controls[-1]
        return ReportBlocked(blocker)

    if not controls:
        if _CONTROL_IN_A_SENTENCE.search(answer):
            return Malformed(f"`{GOAL_CONTROL}=` must stand at the start of a line of its own")
        return None

    # An answer that states the criteria and completes them too has only stated them.
    if not has_criteria and isinstance(controls[-1], Complete):
        for control in reversed(controls):
            if isinstance(control, Create):
                return control
    return controls[-1]


def slug_of(text: str) -> str:
    """Joins the first words of `text`, in whatever script, with hyphens."""
    source = text[:_LONGEST_SLUG_SOURCE].lower()
    words = "".join(each if unicodedata.category(each).startswith(_WORD_CATEGORIES) else " " for each in source).split()
    slug = "-".join(words[:_MOST_SLUG_WORDS])
    return slug[:_LONGEST_SLUG].rstrip("-")


def _parse_line(value: str) -> Control:
    """Parses what follows the marker, which Markdown's emphasis or backticks may surround."""
    try:
        fields = json.loads(value.strip("*_` \t"))
    except json.JSONDecodeError as error:
        return Malformed(_describe_json_error(error))
    except (ValueError, RecursionError):
        return Malformed("its JSON is nested too deeply, or holds too long a number")
    try:
        return _parse_action(fields)
    except ValueError as error:
        return Malformed(str(error))


def _describe_json_error(error: json.JSONDecodeError) -> str:
    start = max(0, error.pos - _SHOWN_AROUND_AN_ERROR)
    end = error.pos + _SHOWN_AROUND_AN_ERROR
    excerpt = one_line(error.doc[start:end])
    return f"it is not valid JSON on one line ({error.msg}, at character {error.pos + 1}: `{excerpt}`)"


def _parse_action(fields: Any) -> Control:
    """Raises ValueError with a cause that the agent can act on, as do the functions below."""
    match fields:
        case {"action": "create"}:
            return _parse_create(fields)
        case {"action": "complete"}:
            items = _parse_list(fields.get("evidence"), "`evidence`", _MOST_EVIDENCE)
            return Complete(tuple(_parse_evidence(item) for item in items))
        case {"action": "report_blocked"}:
            return ReportBlocked(_parse_text(fields.get("reason"), "`reason`"))
    raise ValueError("it must be a JSON object whose `action` is `create`, `complete` or `report_blocked`")


def _parse_create(fields: dict[str, Any]) -> Create:
    items = _parse_list(fields.get("successCriteria"), "`successCriteria`", MOST_CRITERIA)
    if not items:
        raise ValueError("`successCriteria` must list at least one criterion")
    criteria = [_parse_text(item, "each of `successCriteria`") for item in items]
    distinct_criteria = tuple(dict.fromkeys(criteria))
    slug = slug_of(fields["slug"]) if isinstance(fields.get("slug"), str) else ""
    return Create(slug, distinct_criteria)


def _parse_evidence(item: Any) -> Evidence:
    number = item.get("criterion") if isinstance(item, dict) else None
    if not isinstance(number, int | str) or not _CRITERION_NUMBER.fullmatch(str(number)):
        raise ValueError("each item of `evidence` must be an object whose `criterion` is a criterion's number")
    files = _parse_list(item.get("files"), f"`files` of criterion {number}", _MOST_FILES)
    if not all(isinstance(name, str) for name in files):
        raise ValueError(f"`files` of criterion {number} must be a list of paths")
    text = _parse_text(item.get("text"), f"`text` of criterion {number}")
    return Evidence(int(number), text, tuple(files))


def _parse_list(value: Any, label: str, most_items: int) -> list[Any]:
    """Takes a missing value as an empty list, and a single value as a list of one."""
    if value is None:
        return []
    if not isinstance(value, list):
        return [value]
    if len(value) > most_items:
        raise ValueError(f"{label} may have at most {most_items:,} items")
    return value


def _parse_text(value: Any, label: str) -> str:
    if not isinstance(value, str) or not one_line(value):
        raise ValueError(f"{label} must be a string that is not empty")
    return one_line(value, LONGEST_TEXT)
