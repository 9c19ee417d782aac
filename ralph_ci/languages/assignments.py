"""Tells a patch that a test undoes from one that it leaves behind for other tests."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.regex import regex

# A plain value, or none at all, as in a deletion.
_LITERAL = regex(r"""-?[\d.]+|true|false|null|nil|none|undefined|"[^"]*"|'[^']*'|\[\]|\{\}|""", re.I)


class Assignment(NamedTuple):
    target: str
    value: str
    """Empty for a deletion."""
    line: int
    function: int | None
    """Identifies the function around it; None for code that runs when the file is loaded."""


def is_undone(patch: Assignment, in_file: Sequence[Assignment]) -> bool:
    """Whether the file gives the target its saved value back, or resets it to a plain value.

    The assignment that does the restoring counts as undone too.
    """
    saved_copies = {other.target for other in in_file if other.value == patch.target}
    if patch.value in saved_copies:
        return True
    reassignments = [other for other in in_file if _reassigns(other, patch)]
    if reassignments and _LITERAL.fullmatch(patch.value):
        return True
    for other in reassignments:
        may_run_later = other.line > patch.line or other.function != patch.function
        restores = other.value in saved_copies or _LITERAL.fullmatch(other.value)
        if may_run_later and restores:
            return True
    return False


def _reassigns(other: Assignment, patch: Assignment) -> bool:
    """Whether `other` gives the same target another value, with both in functions or both outside."""
    same_phase = (other.function is None) == (patch.function is None)
    return other.target == patch.target and other.value != patch.value and same_phase
