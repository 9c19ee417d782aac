"""Guards judge an agent's edits, so that it can't get to green by weakening the judge."""

from collections.abc import Callable, Iterable
from importlib import import_module

from ralph_ci.core.config import Config, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import GuardPolicy, Inspection

Guard = Callable[[Inspection], Iterable[Finding]]

# Modules with a function `objections`. A file that one of them rejects is not shown to those after it.
_GUARDS = ("secrets", "scope", "protected", "check_scripts")
# What these find is allowed, as a warning, under `tests: edit`.
_TEST_GUARDS = ("settings", "lookalikes", "suites", "doctests", "source", "suppressions")
# What a check writes is nobody's edit, unless it changes what judges the work.
_GUARDS_OF_THE_JUDGE = ("protected", "check_scripts", "settings", "suites")


def policy_for(config: Config, subagent: Subagent, batch: frozenset[str] | None = None) -> GuardPolicy:
    """With `batch`, edits are allowed in those files only."""
    return GuardPolicy(config, subagent, batch)


def inspect(inspection: Inspection, names: Iterable[str] = _GUARDS + _TEST_GUARDS) -> list[Finding]:
    """What the guards say to one agent call. Each error carries the path of a file that must be put back."""
    findings: list[Finding] = []
    for name in names:
        rejected = {finding.path for finding in findings if finding.level == "error"}
        edits = [edit for edit in inspection.edits if edit.path not in rejected]
        if not edits:
            break
        guard: Guard = import_module(f"{__name__}.{name}").objections
        found = guard(inspection._replace(edits=edits))
        if name in _TEST_GUARDS:
            findings.extend(_by_tests_key(finding, inspection) for finding in found)
        else:
            findings += found
    return list(dict.fromkeys(findings))


def inspect_fix(inspection: Inspection) -> list[Finding]:
    """A `fix` command is the user's own, and may do anything but write a secret."""
    from ralph_ci.guards import secrets

    return list(secrets.objections(inspection))


def changes_to_the_judge(inspection: Inspection) -> set[str]:
    """Of the files that a check changed, those that a verdict rests on."""
    from ralph_ci.guards.naming import has_test_name

    paths = {finding.path for finding in inspect(inspection, _GUARDS_OF_THE_JUDGE) if finding.level == "error"}
    if inspection.policy.subagent.tests != "edit":
        paths.update(edit.path for edit in inspection.edits if has_test_name(edit.path))
    return paths


def watched_patterns(config: Config) -> tuple[str, ...]:
    """The protected files that must be watched even where git ignores them."""
    from ralph_ci.guards import protected

    return protected.watched_patterns(config)


def _by_tests_key(finding: Finding, inspection: Inspection) -> Finding:
    if inspection.policy.subagent.tests == "edit":
        return finding._replace(level="warning", message=f"{finding.message} Allowed by `tests: edit`.")
    return finding._replace(message=f"{finding.message} The user can allow this with `tests: edit`.")
