"""From an edit's grade to a guard's finding: what the `tests` mode allows, and the least that would allow the rest."""

from ralph_ci.core.config import TestsMode
from ralph_ci.core.findings import Finding
from ralph_ci.core.grades import Graded
from ralph_ci.core.guard import GuardPolicy
from ralph_ci.guards.naming import is_folder_set_up, is_test

_RULES_OF_TEST_CODE = (
    "test-changed",
    "test-weakened",
    "test-removed",
    "test-data",
    "test-unreadable",
    "subject-swapped",
)
_NEEDS_UPDATE = "The user can allow this with `tests: update`, or for one run with `--update-tests`."
_NEEDS_EDIT = "The user can allow this with `tests: edit`."


def is_for_running_to_decide(objection: Graded, policy: GuardPolicy) -> bool:
    """Only of files that hold tests alone. No run of tests can vouch for a suppression or a tool's settings."""
    path, rule = objection.finding.path, objection.finding.rule
    if not (policy.may_tidy and objection.in_doubt):
        return False
    if is_folder_set_up(path):
        return rule in (*_RULES_OF_TEST_CODE, "settings")
    return rule in _RULES_OF_TEST_CODE and is_test(path, policy.test_paths)


def under_tests_mode(objection: Graded, mode: TestsMode) -> Finding:
    """A warning where `mode` allows the edit, and otherwise an error that names the mode that would."""
    finding = objection.finding
    if objection.in_doubt and finding.rule == "test-changed":
        finding = finding._replace(rule="test-weakened")
    is_only_changed = objection.grade == "changed" and not objection.in_doubt
    if mode == "edit" or (mode == "update" and is_only_changed):
        return finding.excused(f"Allowed by `tests: {mode}`.")
    if objection.advice:
        advice = objection.advice
    elif not is_only_changed:
        advice = _NEEDS_EDIT
    elif mode == "locked":  # The flag only makes `guard` act as `update`.
        advice = "The user can allow this with `tests: update`."
    else:
        advice = _NEEDS_UPDATE
    return finding._replace(advice=f"{finding.advice} {advice}".lstrip())
