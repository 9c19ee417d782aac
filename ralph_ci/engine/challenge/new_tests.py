"""What the checks' reports say of a challenge's tests. No I/O."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.check import UNPARSED, TestCase
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.core.text import decode_saved, one_line
from ralph_ci.core.trees import Edits
from ralph_ci.engine.verify.verification import Verification
from ralph_ci.guards.ledger import function_of, lost_tests, stands_in


class NewTests(NamedTuple):
    cases: tuple[TestCase, ...] = ()
    """The new ones that ran."""
    flaw: str = ""
    """Why they show nothing."""

    @property
    def outcomes(self) -> set[object]:
        return {(case.key, case.outcome) for case in self.cases}

    @property
    def failed(self) -> list[TestCase]:
        return [case for case in self.cases if case.outcome == "failed"]


def judge(before: Verification, after: Verification, tests: Edits) -> NewTests:
    """`before` is of the repair alone, and `after` of the repair with the edits `tests`."""
    if after.broken:
        return NewTests(flaw=f"The checks gave no verdict with its tests: {one_line(after.broken)}")
    cases = tuple(
        case for case in gained_tests(before.cases, after.cases) if not _only_came_into_view(case, before, tests)
    )
    if not cases or any(case.never_began for case in cases):
        return NewTests(flaw="It wrote no new test that loads and runs.")
    new = NewTests(cases)
    excused = {case.key for case in (*cases, *before.cases) if case.outcome == "failed"}
    breaks_others = any(case.outcome == "failed" and case.key not in excused for case in after.cases)
    # A runner may stop at the first failure.
    if breaks_others or (not new.failed and lost_tests(before.cases, after.cases)):
        return NewTests(flaw="Its tests kept other tests from running or passing.")
    if any(finding.rule == "flaky" and finding.path in tests for finding in after.findings):
        return FLAKY
    if new.failed and not after.open_failures:
        return NewTests(flaw="The checks don't count the failure of its tests.")
    return new


FLAKY = NewTests(flaw="Its tests gave different results on the same tree.")


def gained_tests(before: Sequence[TestCase], after: Sequence[TestCase]) -> list[TestCase]:
    """The new cases that ran. An old test whose parameters are random has new names, but no more cases."""
    ran = [case for case in after if case.outcome != "skipped" and not stands_in(case)]
    grown = Counter(map(function_of, ran)) - Counter(map(function_of, before))
    old = {case.key for case in before}
    return [case for case in ran if case.key not in old and function_of(case) in grown]


def _only_came_into_view(case: TestCase, before: Verification, tests: Edits) -> bool:
    """An edit to an old file brings all its tests into `{files}`."""
    edit = tests.get(case.path)
    if edit is None or edit.old is None or any(old.path == case.path for old in before.cases):
        return False
    return function_of(case).name in decode_saved(edit.before or b"")


def files_that_do_not_load(after: Verification, tests: Edits) -> set[str]:
    unloaded = {finding.path for finding in after.failures if finding.rule == UNPARSED}
    return unloaded.union(case.path for case in after.cases if case.never_began).intersection(tests)


def all_pass(cases: Sequence[TestCase], verification: Verification) -> bool:
    passed = {case.key for case in verification.cases if case.outcome == "passed"}
    return all(case.key in passed for case in cases)


def other_failures(verification: Verification) -> list[Finding]:
    """Those of no test, such as a linter's."""
    return [finding for finding in verification.failures if finding.rule != TEST_FAILED]


def with_lost(cases: Sequence[TestCase], verification: Verification) -> Verification:
    """Checks that pass without running the challenge's tests have not met it, whatever `tests` allows."""
    if verification.open_failures:
        return verification
    unmet = Finding("A challenge's test no longer runs and passes.", rule="test-lost", source="guard")
    lost = [finding._replace(advice="") for finding in lost_tests(cases, verification.cases)] or [unmet]
    return verification._replace(lost_tests=(*verification.lost_tests, *lost))
