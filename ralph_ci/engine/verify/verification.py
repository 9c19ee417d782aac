"""What a loop's checks say of one tree."""

from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.check import CheckOutcome, TestCase
from ralph_ci.core.config import CheckSpec, CommandLine
from ralph_ci.core.findings import Finding
from ralph_ci.engine.site import LoopScope


class CheckId(NamedTuple):
    subagent: str
    name: str
    command: CommandLine | None
    """A goal's checks can be exchanged in the middle of a run, and a new one may take an old one's name."""

    @staticmethod
    def of(subagent: str, check: CheckSpec) -> "CheckId":
        return CheckId(subagent, check.name, check.run)


class CheckKey(NamedTuple):
    """One run of a check. With an equal key it would give the same outcome."""

    check: CheckId
    files: tuple[str, ...]
    """Empty for a check without `{files}`, which serves all batches."""
    tree_version: str = ""

    @staticmethod
    def of(scope: LoopScope, check: CheckSpec, tree_version: str = "") -> "CheckKey":
        return CheckKey(CheckId.of(scope.subagent.name, check), scope.files if check.takes_files else (), tree_version)


class CheckResult(NamedTuple):
    key: CheckKey
    outcome: CheckOutcome
    reused: bool = False
    """The check had already seen this tree, and did not run again."""
    cached: bool = False
    """That was in an earlier run, so the outcome lists no tests."""

    @property
    def name(self) -> str:
        return self.key.check.name


class Verification(NamedTuple):
    results: tuple[CheckResult, ...] = ()
    lost_tests: tuple[Finding, ...] = ()
    """What the ledger misses."""

    @staticmethod
    def joined(parts: Sequence["Verification"]) -> "Verification":
        """A check that serves many batches counts once."""
        results = {result.key: result for part in parts for result in part.results}
        lost_tests = dict.fromkeys(finding for part in parts for finding in part.lost_tests)
        return Verification(tuple(results.values()), tuple(lost_tests))

    @property
    def lost_test_errors(self) -> list[Finding]:
        return [finding for finding in self.lost_tests if finding.level == "error"]

    @property
    def failing(self) -> list[CheckResult]:
        return [result for result in self.results if result.outcome.open_failures]

    @property
    def cases(self) -> list[TestCase]:
        """Those that the `{junit}` checks list."""
        return [case for result in self.results for case in result.outcome.tests or ()]

    @property
    def findings(self) -> list[Finding]:
        return [finding for result in self.results for finding in result.outcome.findings]

    @property
    def failures(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.level == "error")

    @property
    def open_failures(self) -> int:
        found_by_checks = sum(result.outcome.open_failures for result in self.results)
        return found_by_checks + len(self.lost_test_errors)

    @property
    def broken(self) -> str | None:
        """Why the first check that gave no verdict gave none."""
        return next((result.outcome.broken for result in self.results if result.outcome.broken), None)

    @property
    def has_evidence(self) -> bool:
        """Whether any check gave a verdict."""
        return any(not result.outcome.broken for result in self.results)
