"""The legs of a job's matrix, and on which of them a step runs and must pass."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from ralph_ci.core.regex import regex

_MOST_LEGS = 256  # GitHub refuses more.
_TERM = regex(
    r"""(?P<not>!)?\s*(?:matrix\.(?P<key>[\w-]+)(?:\s*(?P<operator>[=!]=)\s*'?(?P<value>[^'\s]*)'?)?
    | (?P<function>contains|startsWith|endsWith)\(\s*matrix\.(?P<subject>[\w-]+)\s*,\s*'(?P<part>[^']*)'\s*\))""",
    re.VERBOSE,
)
_FUNCTIONS = {"contains": str.__contains__, "startsWith": str.startswith, "endsWith": str.endswith}

Row = dict[str, Any]
Leg = frozenset[tuple[str, str]]


class Legs(NamedTuple):
    must_pass: frozenset[Leg] = frozenset()
    may_fail: frozenset[Leg] = frozenset()


def github_legs(matrix: Row, conditions: Sequence[str], excuses: Sequence[str]) -> Legs:
    """`conditions` are the `if` of a step and of its job, and `excuses` their `continue-on-error`."""
    axes = {key: values for key, values in matrix.items() if isinstance(values, list) and not key.endswith("clude")}
    combined = _without(_combinations(axes), matrix.get("exclude"))
    # Each leg has what tells it apart, and beside that the settings which rows of `include` add.
    legs = [(row, dict(row)) for row in combined]
    for row in _rows(matrix.get("include")):
        alike = [
            whole for own, whole in legs[: len(combined)] if all(own.get(key, row[key]) == row[key] for key in row)
        ]
        for whole in alike:
            whole.update(row)
        legs += [] if alike else [(row, row)]
    must_pass: set[Leg] = set()
    may_fail: set[Leg] = set()
    for own, whole in legs[:_MOST_LEGS]:
        if not any(_holds(condition, whole) is False for condition in conditions):
            flags = [key for key in own if own[key] in ("true", "false") and any(key in each for each in excuses)]
            is_excused = any(_holds(excuse, whole) for excuse in excuses)
            (may_fail if is_excused else must_pass).add(_leg({key: own[key] for key in own if key not in flags}))
    return Legs(frozenset(must_pass), frozenset(may_fail - must_pass))


def travis_legs(axes: Row, jobs: Row) -> Legs:
    combined = _combinations({key: values for key, values in axes.items() if isinstance(values, list)})
    rows = _without(combined, jobs.get("exclude")) + _rows(jobs.get("include"))
    must_pass = frozenset(map(_leg, _without(rows, jobs.get("allow_failures"))))
    return Legs(must_pass, frozenset(map(_leg, rows)) - must_pass)


def _combinations(axes: dict[str, list[Any]]) -> list[Row]:
    combined = islice(product(*axes.values()), _MOST_LEGS if axes else 0)
    return [dict(zip(axes, values, strict=True)) for values in combined]


def _rows(value: object) -> list[Row]:
    return [row for row in value[:_MOST_LEGS] if row and isinstance(row, dict)] if isinstance(value, list) else []


def _without(rows: Iterable[Row], left_out: object) -> list[Row]:
    parts = list(map(_leg, _rows(left_out)))
    return [row for row in rows if not any(part <= _leg(row) for part in parts)]


def _leg(row: Row) -> Leg:
    return frozenset((key, str(value)) for key, value in row.items())


def _holds(expression: str, leg: Row) -> bool | None:
    """None where it rests on more than the leg."""
    either = []
    for alternative in expression.strip("${} \n").split("||"):
        terms = [_term_holds(term.strip(), leg) for term in alternative.split("&&")]
        either.append(False if False in terms else None if None in terms else True)
    if re.search(r"(?<!\w)\(", expression):  # Brackets group in another way than this reads.
        return None
    return True if True in either else None if None in either else False


def _term_holds(term: str, leg: Row) -> bool | None:
    match = _TERM.fullmatch(term)
    if match is None:
        return None
    value = str(leg.get(match["key"] or match["subject"], "")).lower()
    if match["function"]:
        holds = _FUNCTIONS[match["function"]](value, match["part"].lower())
    elif match["operator"]:
        # A key that the leg lacks is equal to `false` too.
        holds = (match["value"].lower() in (value, value or "false")) == (match["operator"] == "==")
    else:
        holds = value not in ("", "false", "0")
    return holds != bool(match["not"])
