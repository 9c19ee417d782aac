"""From an edit's grade to a guard's finding: what the `tests` mode allows, and the least that would allow the rest."""

from ralph_ci.core.config import TestsMode
from ralph_ci.core.findings import Finding
from ralph_ci.core.grades import Graded

_NEEDS_UPDATE = "The user can allow this with `tests: update`, or for one run with `--update-tests`."
_NEEDS_EDIT = "The user can allow this with `tests: edit`."


def under_tests_mode(objection: Graded, mode: TestsMode) -> Finding:
    """A warning where `mode` allows the edit, and otherwise an error that names the mode that would."""
    finding = objection.finding
    if objection.in_doubt and finding.rule == "test-changed":
        finding = finding._replace(rule="test-weakened")
    is_only_changed = objection.grade == "changed" and not objection.in_doubt
    if mode == "edit" or (mode == "update" and is_only_changed):
        return _with_sentence(finding, f"Allowed by `tests: {mode}`.")._replace(level="warning")
    if objection.advice:
        return _with_sentence(finding, objection.advice)
    if not is_only_changed:
        return _with_sentence(finding, _NEEDS_EDIT)
    if mode == "locked":  # The flag only makes `guard` act as `update`.
        return _with_sentence(finding, "The user can allow this with `tests: update`.")
    return _with_sentence(finding, _NEEDS_UPDATE)


def with_advice(objection: Graded) -> Finding:
    """The finding of a guard that no `tests` mode lifts."""
    if not objection.advice:
        return objection.finding
    return _with_sentence(objection.finding, objection.advice)


def _with_sentence(finding: Finding, sentence: str) -> Finding:
    return finding._replace(message=f"{finding.message} {sentence}")
