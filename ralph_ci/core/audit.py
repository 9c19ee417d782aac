"""The audit's result, and the names by which a person allows a change's edits to tests."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.text import counted

AuditMode = Literal["off", "warn", "fail", "strict"]

TARGET_CONFIG_INVALID = "target-config-invalid"
"""The rule of the one finding that is about a request's target, not about its edits."""

ALLOWING_LABEL = "ralph-ci:allow-test-changes"
ALLOWING_FLAG = "--allow-test-changes"
ALLOWING_VARIABLE = "RALPH_CI_ALLOW_TEST_CHANGES"

# The kinds of edit that can't be counted as they are named: a countable noun, and what happened to it.
_COUNTABLE = {
    "data changed": ("data file", "changed"),
    "early exit": ("early exit", "added"),
    "equality rigged": ("comparison", "rigged"),
    "settings changed": ("setting", "changed"),
    "settings narrowed": ("setting", "narrowed"),
    "suppression": ("suppression", "added"),
    "test detection": ("test detection", "added"),
    "test read by source": ("test file", "read by the source"),
    "unreadable": ("test file", "unreadable"),
}


class CrossCheck(NamedTuple):
    judged: bool
    reason: str | None = None
    """Why it is not. What the lists hold was shown all the same."""
    altered: tuple[str, ...] = ()
    """The old tests that passed on the base, and don't on the new source."""
    pinned: tuple[str, ...] = ()
    """The tests that pass on the head, and fail without the change for more than a missing name."""


class AuditResult(NamedTuple):
    status: Literal["passed", "failed", "allowed"]
    findings: tuple[Finding, ...] = ()
    cross_check: CrossCheck | None = None
    """None where none was asked for, or it had nothing to do."""
    evidence: tuple[str, ...] = ()
    """The cross-check's two lines for a reviewer."""

    @property
    def open_failures(self) -> int:
        if self.status != "failed":
            return 0
        return max(1, sum(finding.level == "error" for finding in self.findings))


def at_a_glance(kinds: Iterable[str]) -> str:
    """Counts kinds of edit, such as "test removed", into "2 tests removed, 1 skipped, 3 values changed"."""
    counts_by_noun: dict[str, Counter[str]] = {}
    for noun, what_happened in map(_noun_and_verb, kinds):
        counts_by_noun.setdefault(noun, Counter())[what_happened] += 1
    parts = []
    for noun, counts in counts_by_noun.items():
        (what_happened, count), *others = counts.items()
        parts.append(f"{counted(count, noun)} {what_happened}")
        parts += [f"{count:,} {what_happened}" for what_happened, count in others]
    return ", ".join(parts)


def _noun_and_verb(kind: str) -> tuple[str, str]:
    if kind in _COUNTABLE:
        return _COUNTABLE[kind]
    noun, _, verb = kind.rpartition(" ")
    if not noun:  # a team's own guard is known only by its rule
        return "finding", f"of {kind}"
    return noun, verb
