"""Guards judge an agent's edits, so that it can't get to green by weakening what judges its work."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import GuardPolicy, Inspection
from ralph_ci.guards.naming import has_test_name
from ralph_ci.guards.policy import policy_for
from ralph_ci.guards.protected_files import watched_patterns

__all__ = ["Guard", "changes_to_the_judge", "inspect", "inspect_fix", "policy_for", "watched_patterns"]

Guard = Callable[[Inspection], Iterable[Finding]]

# Modules with a function `objections`. A file that one of them rejects is not shown to those after it.
_GUARDS = ("secrets", "scope", "protected", "check_scripts")
# What these find is allowed, as a warning, under `tests: edit`.
_TEST_GUARDS = ("settings", "lookalikes", "suites", "doctests", "source", "suppressions")
# What a check writes is nobody's edit, unless it changes what judges the work.
_GUARDS_OF_THE_JUDGE = ("protected", "check_scripts", "settings", "suites")


def inspect(inspection: Inspection, names: Iterable[str] = _GUARDS + _TEST_GUARDS) -> list[Finding]:
    """Runs the named guards on one agent call's edits. Each error names a file that must be taken back."""
    findings: list[Finding] = []
    for name in names:
        rejected = _rejected_paths(findings)
        edits = [edit for edit in inspection.edits if edit.path not in rejected]
        if not edits:
            break
        guard = _load_guard(name)
        objections = guard(inspection._replace(edits=edits))
        if name in _TEST_GUARDS:
            objections = [_apply_tests_mode(finding, inspection.policy) for finding in objections]
        findings.extend(objections)
    return list(dict.fromkeys(findings))


def inspect_fix(inspection: Inspection) -> list[Finding]:
    """Judges what a `fix` command wrote. It is the user's own, and may do anything but write a secret."""
    return inspect(inspection, ["secrets"])


def changes_to_the_judge(inspection: Inspection) -> set[str]:
    """Of the files that a check changed, those that a verdict rests on."""
    paths = _rejected_paths(inspect(inspection, _GUARDS_OF_THE_JUDGE))
    if inspection.policy.tests != "edit":
        paths.update(edit.path for edit in inspection.edits if has_test_name(edit.path))
    return paths


@cache
def _load_guard(name: str) -> Guard:
    """Imports `rules/NAME.py`, or else `NAME.py` beside this file, where the first release has users put a guard."""
    module_name = f"{__name__}.rules.{name}"
    if find_spec(module_name) is None:
        module_name = f"{__name__}.{name}"
    guard: Guard = import_module(module_name).objections
    return guard


def _rejected_paths(findings: Iterable[Finding]) -> set[str]:
    return {finding.path for finding in findings if finding.level == "error"}


def _apply_tests_mode(finding: Finding, policy: GuardPolicy) -> Finding:
    if policy.tests == "edit":
        return finding._replace(level="warning", message=f"{finding.message} Allowed by `tests: edit`.")
    return finding._replace(message=f"{finding.message} The user can allow this with `tests: edit`.")
