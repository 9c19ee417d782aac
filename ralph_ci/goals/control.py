"""The line of JSON with which the agent steers."""

import json
import re
from typing import Any, NamedTuple, TypeAlias

from ralph_ci.core import markers
from ralph_ci.core.markers import GOAL_CONTROL, Claim
from ralph_ci.core.text import one_line

MOST_CRITERIA = 200
LONGEST_TEXT = 2_000
_MOST_FILES = 100


class Evidence(NamedTuple):
    criterion: int
    text: str
    files: tuple[str, ...]


class Create(NamedTuple):
    slug: str
    criteria: tuple[str, ...]


class Complete(NamedTuple):
    evidence: tuple[Evidence, ...]


class ReportBlocked(NamedTuple):
    reason: str


class Malformed(NamedTuple):
    cause: str


Control: TypeAlias = Create | Complete | ReportBlocked | Malformed


def read_claim(answer: str) -> Claim:
    """A goal's answer needs no markers, so the engine gets only the tokens from them."""
    return Claim(tokens=markers.read_claim(answer).tokens)


def read_control(answer: str, *, has_criteria: bool) -> Control | None:
    """The last line decides. Only an answer that states the criteria and completes them too counts as the former."""
    controls = [_control(value) for name, value in markers.marker_lines(answer) if name == GOAL_CONTROL]
    if blocker := markers.read_claim(answer).blocker:
        if controls and isinstance(controls[-1], ReportBlocked):
            return controls[-1]
        return ReportBlocked(blocker)
    if not controls:
        misplaced = re.search(rf"{GOAL_CONTROL}\W{{1,4}}\{{(?!.*(\.\.\.|…))", answer)
        if not misplaced:
            return None
        return Malformed(f"`{GOAL_CONTROL}=` must stand at the start of a line of its own")
    if not has_criteria and isinstance(controls[-1], Complete):
        return next((control for control in reversed(controls) if isinstance(control, Create)), controls[-1])
    return controls[-1]


def slug_of(text: str) -> str:
    """Its first words, in whatever script."""
    import unicodedata

    kept = "".join(sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in text[:1_000].lower())
    return "-".join(kept.split()[:6])[:48].rstrip("-")


def _control(value: str) -> Control:
    try:
        fields = json.loads(value.strip("*_` \t"))
    except json.JSONDecodeError as error:
        near = one_line(error.doc[max(0, error.pos - 30) : error.pos + 30])
        return Malformed(f"it is not valid JSON on one line ({error.msg}, at character {error.pos + 1}: `{near}`)")
    except (ValueError, RecursionError):
        return Malformed("its JSON is nested too deeply, or holds too long a number")
    try:
        return _action(fields)
    except ValueError as error:
        return Malformed(str(error))


def _action(fields: Any) -> Control:
    match fields:
        case {"action": "create"}:
            stated = _items(fields.get("successCriteria"), "`successCriteria`", MOST_CRITERIA)
            if not stated:
                raise ValueError("`successCriteria` must list at least one criterion")
            slug = fields.get("slug")
            criteria = tuple(dict.fromkeys(_text(one, "each of `successCriteria`") for one in stated))
            return Create(slug_of(slug) if isinstance(slug, str) else "", criteria)
        case {"action": "complete"}:
            return Complete(tuple(map(_evidence, _items(fields.get("evidence"), "`evidence`", 5 * MOST_CRITERIA))))
        case {"action": "report_blocked"}:
            return ReportBlocked(_text(fields.get("reason"), "`reason`"))
    raise ValueError("it must be a JSON object whose `action` is `create`, `complete` or `report_blocked`")


def _evidence(item: Any) -> Evidence:
    number = None
    if isinstance(item, dict):
        number = item.get("criterion")
    if not isinstance(number, int | str) or not re.fullmatch("[0-9]{1,9}", str(number)):
        raise ValueError("each item of `evidence` must be an object whose `criterion` is a criterion's number")
    files = _items(item.get("files"), f"`files` of criterion {number}", _MOST_FILES)
    if not all(isinstance(name, str) for name in files):
        raise ValueError(f"`files` of criterion {number} must be a list of paths")
    return Evidence(int(number), _text(item.get("text"), f"`text` of criterion {number}"), tuple(files))


def _items(value: Any, what: str, most: int) -> list[Any]:
    if isinstance(value, list):
        items = value
    else:
        if value is None:
            items = []
        else:
            items = [value]
    if len(items) > most:
        raise ValueError(f"{what} may have at most {most:,} items")
    return items


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str) or not one_line(value):
        raise ValueError(f"{what} must be a string that is not empty")
    return one_line(value, LONGEST_TEXT)
