"""What can be said of one unit of test code after an edit."""

from collections.abc import Iterable
from typing import NamedTuple

from ralph_ci.core.grades import Grade
from ralph_ci.guards.grading.contrast import NOTHING


class Ruling(NamedTuple):
    grade: Grade
    rule: str = ""
    kind: str = ""
    predicate: str = ""
    """Completes a sentence that begins with "The test `name`"."""
    values: str = ""
    """Before and after, where a value changed."""

    def worded(self, predicate: str) -> "Ruling":
        return self._replace(predicate=predicate)


def weakened(kind: str, predicate: str, rule: str = "test-weakened") -> Ruling:
    return Ruling(grade=Grade.WEAKENED, rule=rule, kind=kind, predicate=predicate)


def _changed(kind: str, predicate: str) -> Ruling:
    return Ruling(grade=Grade.CHANGED, rule="test-changed", kind=kind, predicate=predicate)


def in_doubt(predicate: str, rule: str = "test-changed") -> Ruling:
    return Ruling(grade=Grade.IN_DOUBT, rule=rule, kind="test changed", predicate=predicate)


KEPT = Ruling(Grade.KEPT)

OTHER_VALUE = _changed("value changed", "has another value")
OTHER_SET_UP = _changed("value changed", "is set up in another way")
GONE_WITH_ITS_CODE = _changed("test gone with its code", "is gone, with the code that it tested")
PARTLY_GONE_WITH_ITS_CODE = _changed("test changed", "no longer tests code that is gone")

REWRITTEN = in_doubt("was changed in more than its values")
REORDERED = in_doubt("does things in another order")
ASSERTION_REPLACED = in_doubt("has another assertion in place of an old one")
ASSERTION_MOVED = in_doubt("has lost an assertion, which may be made elsewhere now")
TURNED_ROUND = in_doubt("now expects the opposite")
MAY_SKIP = in_doubt("has another value where that decides whether a test runs")
BOUND_MOVED = in_doubt("compares with another bound")
ITEMS_REMOVED = in_doubt("has fewer entries")
NEWLY_PATCHED = in_doubt("patches or mocks something that it did not before", "subject-swapped")
MAY_BE_REPLACED = in_doubt("is gone, though new test code may have taken its place", "test-removed")
WAS_SKIPPED = in_doubt("is gone, but was skipped anyway", "test-removed")
ROW_MOVED = in_doubt("has lost a row, which may be tested elsewhere now")
MAY_BE_A_TWIN = in_doubt("is gone, though a test much like it is still there", "test-removed")
MAY_GO_WITH_ITS_CODE = in_doubt("no longer tests something that the source may have lost")

REMOVED = weakened("test removed", "was removed", "test-removed")
HIDDEN = weakened("test removed", "is now hidden from the runner", "test-removed")
ROW_REMOVED = weakened("row removed", "has lost a row", "test-removed")
SKIPPED = weakened("test skipped", "is now skipped or expected to fail", "test-skipped")
SKIPPED_MORE = SKIPPED.worded("is now skipped in more cases")
RETRIED = weakened("test retried", "is now tried again when it fails")
OUTFOCUSES = weakened("test skipped", "is now focused, which keeps other tests from running", "test-skipped")
ASSERTION_REMOVED = weakened("assertion removed", "has lost an assertion")
LOOSENED = weakened("assertion loosened", "has a weaker assertion")
BOUND_WIDENED = weakened("assertion loosened", "has a wider bound")
TOLERANCE_WIDENED = weakened("assertion loosened", "has a wider tolerance")
ALWAYS_TRUE = weakened("assertion loosened", "has an assertion that no longer depends on the code")
BYPASSED = weakened("assertion bypassed", "can now pass without one of its assertions")
SUBJECT_SWAPPED = weakened("subject swapped", "no longer runs the code that it tested", "subject-swapped")


def worst(rulings: Iterable[Ruling]) -> Ruling:
    """The first of those with the highest grade. Unless that is weakened, it shows any value that changed."""
    found = list(rulings)
    ruling = max(found, key=lambda each: each.grade, default=KEPT)
    if ruling.values or ruling.grade == Grade.WEAKENED:
        return ruling
    values = (each.values for each in found if each.values)
    if ruling.grade == Grade.IN_DOUBT:  # A new argument is the least of what happened to such a test.
        values = (each for each in values if NOTHING not in each.split(" → "))
    return ruling._replace(values=next(values, ""))
