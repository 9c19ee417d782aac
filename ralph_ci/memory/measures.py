"""Messages that hold a measure and its limit, such as `too complex (19 > 10)`."""

import re
from typing import NamedTuple

from ralph_ci.core.regex import regex

# A number that is no part of a name, a rule's code or a version.
_NUMBER = regex(r"(?<![\w.`'\"-])[0-9]{1,12}(?:\.[0-9]{1,6})?(?![\w`'\"]|\.[0-9])")
_BEFORE_A_LIMIT = regex(
    r"""(
        [<>]=?\ ? | [0-9]\ ?/\ ? | \bExpected:[ ]
      | \b(max|maximum|min|minimum|limit|threshold|exceeds|exceeded|allowed|at\ most|at\ least|than)\b[^0-9.;()]{0,40}
    )\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_AFTER_A_LIMIT = regex(r"(?: \w+)? (allowed|authorized|permitted|or (less|fewer|more))\b")
_ABC_PARTS = regex(r"<[0-9]+, [0-9]+, [0-9]+> ")  # RuboCop lists the parts of this measure before it


class Measure(NamedTuple):
    wording: str
    """The message without the measure; with its limit."""
    is_above: bool
    distance: float
    """From the limit."""


def measure_in(message: str) -> Measure | None:
    """None unless the message names a limit, and another number beside it."""
    message = _ABC_PARTS.sub("", message)
    numbers = list(_NUMBER.finditer(message))
    limits = [number for number in numbers if _is_limit(number)]
    if not limits or len(numbers) < 2:
        return None
    limit = limits[-1]
    # The measure is the number before the limit, or else the one after it.
    position = numbers.index(limit)
    measure = numbers[position - 1] if position else numbers[1]
    difference = float(measure[0]) - float(limit[0])
    wording = message[: measure.start()] + message[measure.end() :]
    return Measure(wording, is_above=difference >= 0, distance=abs(difference))


def _is_limit(number: re.Match[str]) -> bool:
    before = number.string[max(number.start() - 60, 0) : number.start()]
    return bool(_BEFORE_A_LIMIT.search(before) or _AFTER_A_LIMIT.match(number.string, number.end()))
