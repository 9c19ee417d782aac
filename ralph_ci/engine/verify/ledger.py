"""The ledger: every test that a `{junit}` check ran before the agents' edits must run after them too."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from ralph_ci.core.check import TestCase
from ralph_ci.core.config import CheckSpec, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.patterns import Patterns
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.verification import CheckId, CheckKey, Verification
from ralph_ci.guards.ledger import TestMove, lost_tests
from ralph_ci.guards.naming import is_test
from ralph_ci.worktree.leftovers import OwedTests


class _Record(NamedTuple):
    tests: tuple[TestCase, ...]
    has_losses: bool = False
    """Some of `tests` were missing when the check last ran."""


def checks_for_the_ledger(subagent: Subagent) -> Sequence[CheckSpec]:
    """Its checks up to the last with `{junit}`, since an earlier one may build what that one runs."""
    checks = list(subagent.verify)
    while checks and not checks[-1].lists_tests:
        checks.pop()
    return checks


class TestLedger:
    __test__ = False  # or pytest takes it for a class of tests

    def __init__(self, test_paths: Patterns) -> None:
        self._test_paths = test_paths
        self.is_left_out: Callable[[TestCase], bool] = lambda _case: False
        """True for the tests that a goal wrote in earlier calls."""
        self._records: dict[CheckId, dict[tuple[str, ...], _Record]] = {}
        """For each check, by its `{files}`."""
        self._known: set[str] = set()
        """The subagents whose tests are on record for all their files."""
        self._up_to_date: set[str] = set()
        """Those among them whose checks have run since the last agent's edit."""
        self._moves: list[TestMove] = []
        """What the guards have allowed. The records keep each test under its first name."""
        self._agent_edited = False
        self._agent_edited_tests = False
        self._edited_under_guard: set[str] = set()
        """The files of the agents that may lose no test."""
        self._files_seen: dict[str, set[str]] = {}
        """For each subagent whose checks it has seen."""
        self._binding: set[str] = set()
        """The subagents for which a loss fails the run."""
        self._unconfirmed: set[CheckId] = set()
        """The checks that have listed no tests since the last agent's edit."""
        self._reported: set[CheckId] = set()
        """Those that last passed with a loss."""

    @property
    def moves(self) -> Sequence[TestMove]:
        return self._moves

    @property
    def edited_under_guard(self) -> Collection[str]:
        return self._edited_under_guard

    def owed(self, *, all_known: bool) -> list[OwedTests]:
        """What a later run must see again, should this one end now. Just before a call, that is `all_known`."""
        return [
            OwedTests(check.subagent, check.name, files, record.tests, record.has_losses and check in self._reported)
            for check, records in self._records.items()
            for files, record in records.items()
            if check.subagent in self._binding and (all_known or record.has_losses or check in self._unconfirmed)
        ]

    def has_missed(self, scope: LoopScope) -> bool:
        """Whether `scope` was selected only by an edit, and so too late for its tests to be on record."""
        checks = checks_for_the_ledger(scope.subagent)
        if not (checks and self._edited_under_guard):
            return False
        seen = self._files_seen.get(scope.subagent.name)
        return seen is None or (any(check.takes_files for check in checks) and not seen.issuperset(scope.files))

    def catch_up(self, scope: LoopScope, check: CheckSpec, tests: tuple[TestCase, ...] | None) -> None:
        """Puts on record the `tests` that `check` lists without the agents' edits."""
        self._files_seen.setdefault(scope.subagent.name, set()).update(scope.files)
        if tests is not None:
            key = CheckKey.of(scope, check)
            records = self._records.setdefault(key.check, {})
            records.setdefault(key.files, _Record(tuple(filterfalse(self.is_left_out, tests))))

    def must_see(self, subagent: Subagent, callers: Iterable[Subagent]) -> bool:
        """Whether the checks of `subagent` have to run before the agents of `callers` may edit."""
        if not subagent.junit_checks:
            return False
        # A call with `tests: edit` starts the records anew, which must not wipe out what an earlier call lost.
        if any(caller.tests == "edit" and caller.name != subagent.name for caller in callers):
            return subagent.name not in self._up_to_date
        return subagent.name not in self._known

    def has_tests_of(self, subagent: Subagent) -> bool:
        return any(check.subagent == subagent.name for check in self._records)

    def note_agent_edits(self, editor: Subagent, paths: Sequence[str], moves: Sequence[TestMove] = ()) -> None:
        if not paths:
            return
        self._moves += moves
        self._agent_edited = True
        self._up_to_date.clear()
        self._unconfirmed = set(self._records)
        if any(is_test(path, self._test_paths) for path in paths):
            self._agent_edited_tests = True
        if editor.tests == "edit":
            self._start_anew_beside(editor)
        else:
            self._edited_under_guard.update(paths)

    def release(self, cases: Sequence[TestCase]) -> Callable[[], None]:
        """Takes `cases` off the records. Gives the way back."""
        before = {check: dict(records) for check, records in self._records.items()}
        released = {case.key for case in cases}
        for records in self._records.values():
            for files, record in records.items():
                kept = tuple(case for case in record.tests if case.key not in released)
                records[files] = record._replace(tests=kept)
        return lambda: self._records.update(before)

    def _start_anew_beside(self, editor: Subagent) -> None:
        """What this subagent may do is no fault in another's eyes."""
        for check, records in self._records.items():
            if check.subagent != editor.name:
                self._records[check] = {files: record for files, record in records.items() if record.has_losses}
        self._known &= {editor.name}

    def compare(self, scope: LoopScope, verification: Verification) -> tuple[Finding, ...]:
        """Puts the tests of `verification` on record, and gives those that ran earlier and are lost now."""
        subagent = scope.subagent
        has_cached_pass = any(result.cached for result in verification.results)
        if self._covers_all_files(scope) and not has_cached_pass:
            self._known.add(subagent.name)
            self._up_to_date.add(subagent.name)
        if not has_cached_pass:
            self._files_seen.setdefault(subagent.name, set()).update(scope.files)
        if subagent.required and subagent.tests != "edit":
            self._binding.add(subagent.name)
        lost: list[Finding] = []
        for result in verification.results:
            if result.outcome.tests is not None:
                self._unconfirmed.discard(result.key.check)
                lost.extend(self._compare_check(result.key, result.outcome.tests))
        # A failing run may have stopped early, so it says nothing of the tests that it didn't reach.
        if verification.failing or verification.broken:
            return ()
        checks = {result.key.check for result in verification.results}
        self._reported = self._reported | checks if lost else self._reported - checks
        if subagent.tests == "edit":
            return tuple(finding.excused("Allowed by `tests: edit`.") for finding in lost)
        return tuple(lost)

    def lost_elsewhere_too(self, key: CheckKey, tests: Sequence[TestCase]) -> list[Finding]:
        """Where the work tree has lost tests: those that are missing from `tests` of another tree."""
        return [
            finding
            for files, record in self._records.get(key.check, {}).items()
            if record.has_losses
            for finding in self._missing(record, tests, is_whole=set(key.files).issuperset(files))
        ]

    def _missing(self, record: _Record, tests: Sequence[TestCase], *, is_whole: bool) -> list[Finding]:
        return lost_tests(record.tests if is_whole else _also_listed(record.tests, tests), tests, self._moves)

    @staticmethod
    def _covers_all_files(scope: LoopScope) -> bool:
        if len(scope.files) >= len(scope.subagent_files):
            return True
        return not any(check.takes_files for check in scope.subagent.junit_checks)

    def _compare_check(self, key: CheckKey, tests: tuple[TestCase, ...]) -> list[Finding]:
        tests = tuple(filterfalse(self.is_left_out, tests))
        records = self._records.setdefault(key.check, {})
        if not self._agent_edited:
            records[key.files] = _Record(tests)
            return []
        lost: dict[Finding, None] = {}
        for files, record in list(records.items()):
            is_whole = set(key.files).issuperset(files)
            missing = self._missing(record, tests, is_whole=is_whole)
            lost.update(dict.fromkeys(missing))
            if missing or is_whole:
                records[files] = record._replace(has_losses=bool(missing))
        # Tests that a mended import lets load are the project's too; those that an agent wrote are its own.
        if key.files not in records or not (lost or self._agent_edited_tests):
            records[key.files] = _Record(tests)
        return list(lost)


def _also_listed(earlier: Sequence[TestCase], now: Sequence[TestCase]) -> list[TestCase]:
    """Of a run on other files, the tests that this run lists too: it must not skip those."""
    listed = {case.key for case in now}
    return [case for case in earlier if case.key in listed]
