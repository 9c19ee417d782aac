"""Guards judge an agent's edits, so that it can't get to green by weakening what judges its work.

The audit asks the same guards about a change that anyone made, through `classify`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from types import ModuleType

from ralph_ci.core.findings import TEST_TIDIED, Finding
from ralph_ci.core.grades import Graded, graded
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.guards.ledger import TestMove
from ralph_ci.guards.modes import is_for_running_to_decide, under_tests_mode
from ralph_ci.guards.naming import has_test_name, is_prose, is_vendored
from ralph_ci.guards.policy import policy_for
from ralph_ci.guards.protected_files import watched_patterns

__all__ = [
    "Graded",
    "Guard",
    "changes_to_the_judge",
    "classify",
    "inspect",
    "inspect_fix",
    "modules_of_the_audit",
    "moved_tests",
    "policy_for",
    "reach",
    "watched_patterns",
]

Guard = Callable[[Inspection], Iterable[Finding | Graded]]
"""A plain finding has the grade of its rule."""

# Modules with the functions `objections` and `reach`. A file that one rejects is not shown to those after it.
_GUARDS = ("secrets", "scope", "protected", "check_scripts")
# The `tests` key decides whether what these find is an error or a warning.
_TEST_GUARDS = ("settings", "lookalikes", "suites", "doctests", "source", "reads_tests", "suppressions")
# What a check writes is nobody's edit, unless it changes what judges the work.
_GUARDS_OF_THE_JUDGE = ("protected", "check_scripts", "settings", "suites")
# These say where an agent may write, which is no grade of a change.
_ONLY_FOR_AGENTS = ("secrets", "scope")
_TIDIED = "The edit stays, since the tests as they were pass too."


def inspect(inspection: Inspection, names: Iterable[str] = _GUARDS + _TEST_GUARDS) -> list[Finding]:
    """Runs the named guards on one agent call's edits. Each error names a file that must be taken back."""
    findings: list[Finding] = []
    for name in names:
        rejected = _rejected_paths(findings)
        edits = [edit for edit in inspection.edits if edit.path not in rejected]
        if not edits:
            break
        for objection in _objections(name, inspection._replace(edits=edits)):
            if name in _TEST_GUARDS and is_for_running_to_decide(objection, inspection.policy):
                findings.append(objection.finding.excused(_TIDIED)._replace(rule=TEST_TIDIED))
            elif name in _TEST_GUARDS:
                findings.append(under_tests_mode(objection, inspection.policy.tests))
            else:
                findings.append(objection.finding._replace(advice=objection.advice))
    return list(dict.fromkeys(findings))


def classify(inspection: Inspection) -> list[Graded]:
    """Grades a whole change, whoever made it. What is kept is not listed, and the `tests` mode plays no part.

    Prose and vendored code are passed over, unless the config names them.
    """
    policy = inspection.policy._replace(tests="guard", write=None, batch=None)
    named = (policy.protect, policy.test_paths)
    own = {
        edit.path
        for edit in inspection.edits
        if edit.path in policy.documents or any(each.matches(edit.path) for each in named)
    }
    edits = [edit for edit in inspection.edits if edit.path in own or not is_vendored(edit.path)]
    without_prose = [edit for edit in edits if edit.path in own or not is_prose(edit.path)]
    inspection = inspection._replace(policy=policy, judged_change=lambda: edits)
    grades: list[Graded] = []
    for name in _GUARDS + _TEST_GUARDS:
        if name not in _ONLY_FOR_AGENTS:
            shown = inspection._replace(edits=edits if name == "doctests" else without_prose)
            # Advice is for the agent whose edit a guard takes back.
            grades += [each._replace(finding=each.finding._replace(advice="")) for each in _objections(name, shown)]
    return list(dict.fromkeys(grades))


def reach(inspection: Inspection) -> Iterator[Place]:
    """The files to which `classify` could give a grade, by each guard's own `reach`. It may name more, never fewer.

    It rests only on the policy and on the tree `before`, so that a commit hook can keep it.
    A path is in reach if it is so as it stands, or in lower case.
    """
    for module in modules_of_the_audit():
        yield from import_module(module).reach(inspection)


def modules_of_the_audit() -> list[str]:
    return [f"{__name__}.rules.{name}" for name in _GUARDS + _TEST_GUARDS if name not in _ONLY_FOR_AGENTS]


def inspect_fix(inspection: Inspection) -> list[Finding]:
    """Judges what a `fix` command wrote. It is the user's own, and may do anything but write a secret."""
    return inspect(inspection, ["secrets"])


def changes_to_the_judge(inspection: Inspection) -> set[str]:
    """Of the files that a check changed, those that a verdict rests on."""
    if inspection.policy.tests == "update":
        # An agent's new values are shown as warnings. Those that a check writes would be shown nowhere.
        inspection = inspection._replace(policy=inspection.policy._replace(tests="guard"))
    paths = _rejected_paths(inspect(inspection, _GUARDS_OF_THE_JUDGE))
    if inspection.policy.tests != "edit":
        paths.update(edit.path for edit in inspection.edits if has_test_name(edit.path))
        paths.update(_suites().rewritten_code(inspection))
    return paths


def moved_tests(inspection: Inspection) -> list[TestMove]:
    """For the ledger: the tests that accepted edits renamed, moved or rightly removed."""
    moves: list[TestMove] = _suites().moved_tests(inspection)
    return moves


def _suites() -> ModuleType:
    """Loaded as late as the guards are, so that a hook with no agent does not pay for the grading."""
    return import_module(f"{__name__}.rules.suites")


def _objections(name: str, inspection: Inspection) -> Iterator[Graded]:
    guard = _load_guard(name)
    for objection in guard(inspection):
        if isinstance(objection, Graded):
            yield objection
        else:
            yield graded(objection)


@cache
def _load_guard(name: str) -> Guard:
    guard: Guard = import_module(f"{__name__}.rules.{name}").objections
    return guard


def _rejected_paths(findings: Iterable[Finding]) -> set[str]:
    return {finding.path for finding in findings if finding.level == "error"}
