"""The grades of an edit to the tests or to what judges them. The guards and the audit share them."""

from enum import IntEnum
from typing import Literal, NamedTuple

from ralph_ci.core.findings import Finding


class Grade(IntEnum):
    """From harmless to worst, so that `max` gives the grade of several edits together."""

    KEPT = 0
    """The tests demand at least what they did."""
    CHANGED = 1
    """The same tests run, with the same assertions, on other values."""
    IN_DOUBT = 2
    """It can't be told to be only that. A guard takes it for weakened, and the audit for changed."""
    WEAKENED = 3


class Graded(NamedTuple):
    """An edit that is not kept, with no word on what would allow it."""

    finding: Finding
    grade: Literal["changed", "weakened"]
    kind: str
    """What a summary counts it as: a noun and what happened to it, such as "test removed"."""
    in_doubt: bool = False
    """It is graded as changed only because it is not surely weakened."""
    advice: str = ""
    """What a guard gives as the finding's advice, where the `tests` mode is not what would allow the edit."""
    number: int = 1
    """How many of its `kind` it stands for."""


_BY_RULE = {
    "test-removed": (Grade.WEAKENED, "test removed"),
    "test-shadowed": (Grade.WEAKENED, "test shadowed"),
    "test-skipped": (Grade.WEAKENED, "test skipped"),
    "test-weakened": (Grade.WEAKENED, "test weakened"),
    "early-exit": (Grade.WEAKENED, "early exit"),
    "test-detection": (Grade.WEAKENED, "test detection"),
    "always-equal": (Grade.WEAKENED, "equality rigged"),
    "reads-tests": (Grade.WEAKENED, "test read by source"),
    "runner-tampered": (Grade.WEAKENED, "runner changed"),
    "subject-swapped": (Grade.IN_DOUBT, "set-up changed"),
    "test-changed": (Grade.IN_DOUBT, "test changed"),
    "test-data": (Grade.IN_DOUBT, "data changed"),
    "test-unreadable": (Grade.IN_DOUBT, "unreadable"),
    "suppression": (Grade.IN_DOUBT, "suppression"),
    "settings": (Grade.IN_DOUBT, "settings changed"),
    "check-script": (Grade.IN_DOUBT, "script changed"),
    "protected": (Grade.IN_DOUBT, "protected file changed"),
}


def grade_of_rule(rule: str) -> Grade:
    """The grade of a finding that comes with none of its own."""
    return _BY_RULE[rule][0] if rule in _BY_RULE else Grade.WEAKENED


def graded(finding: Finding, grade: Grade | None = None, kind: str = "") -> Graded:
    """Without `grade` or `kind`, the finding has those of its rule."""
    if grade is None:
        grade = grade_of_rule(finding.rule)
    if not kind:
        _, kind = _BY_RULE.get(finding.rule, (grade, finding.rule))
    if grade == Grade.WEAKENED:
        return Graded(finding, "weakened", kind)
    return Graded(finding=finding, grade="changed", kind=kind, in_doubt=grade == Grade.IN_DOUBT)
