"""Which refused edits may be put to a person: those to the tests' side that switch no test off."""

from collections.abc import Sequence

from ralph_ci import guards
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.guards.sides import sides_of

_NEVER = ("test-skipped", "runner-tampered", "early-exit", "secret")


def proposable_files(inspection: Inspection, violations: Sequence[Finding]) -> list[str]:
    """The edits are graded anew, since the guard that refused a file hid it from the others."""
    sides = sides_of(inspection)
    edits = [edit for edit in inspection.edits if sides[edit.path] == "tests" and not edit.hidden]
    if not edits:
        return []
    barred = {finding.path for finding in violations if finding.rule in _NEVER}
    for graded in guards.classify(inspection._replace(edits=edits)):
        narrows_the_run = graded.finding.rule == "settings" and graded.grade == "weakened"
        if graded.finding.rule in _NEVER or narrows_the_run:
            barred.add(graded.finding.path)
    return [edit.path for edit in edits if edit.path not in barred]
