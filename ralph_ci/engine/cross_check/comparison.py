"""One check on the four trees, in as few runs as give a sure answer."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ralph_ci.core.check import CheckOutcome, TestCase
from ralph_ci.core.config import DEFAULT_TIMEOUT, CheckSpec, uses_placeholder
from ralph_ci.core.grades import Graded
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line, some_paths
from ralph_ci.core.trees import Contents
from ralph_ci.engine.cross_check import failures
from ralph_ci.engine.cross_check.trees import Sides, Trees
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.trials import CaseId, Trials, cases_of
from ralph_ci.guards.naming import has_test_name, is_code
from ralph_ci.worktree.views.layer import NoView

MOST_RUNS = 7
"""Beyond the head's own."""
# Such a folder often has a manifest of its own, though nobody expects a test to load it.
_NEVER_TESTED = regex(r"(^|/)(bench(marks?|es)?|examples?|demos?|docs?|website)/")
_LEAST_SECONDS = 60
_SLOWER_BY = 10


class Altered(NamedTuple):
    """An old test that passed on the base, and doesn't on the new source."""

    case: TestCase
    how: str
    """With its name. Equal for all tests that one fault keeps from running."""
    path: str = ""
    line: int | None = None


@dataclass
class Evidence:
    altered: list[Altered] = field(default_factory=list)
    pinned: list[TestCase] = field(default_factory=list)
    lacking_a_name: list[TestCase] = field(default_factory=list)
    old_tests: int = 0
    """How many pass on the new source."""
    added: list[TestCase] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """Why it is not judged, each in words that follow "since"."""
    is_unconcerned: bool = False
    """The check loads none of the changed source, and runs none of the changed tests."""


class _NoAnswer(Exception):
    pass


class Comparison:
    def __init__(
        self, trials: Trials, scope: LoopScope, check: CheckSpec, sides: Sides, trees: Trees, own: CheckOutcome | None
    ) -> None:
        """`own` is what the check has reported on the head in the work tree, if it has run there."""
        self._trials = trials
        self._scope = scope
        self._check = check
        self._sides = sides
        self._trees = trees
        self._own = own if own and failures.ran(own) else None
        self._runs_left = MOST_RUNS + (self._own is None)
        self._evidence = Evidence()
        self._differs = False
        self._new_files: list[str] = []
        self._old_files: list[str] = []
        """`{tests}` for the new tests and for the old."""

    def make(self, grades: Sequence[Graded]) -> Evidence:
        """`grades` are the audit's, from reading the change."""
        rules = {each.finding.rule for each in grades if self._sides.by_path.get(each.finding.path) == "tests"}
        try:
            self._compare(rules)
        except (_NoAnswer, NoView) as why:
            self._evidence.gaps.append(str(why))
        return self._evidence

    def _narrow(self, whole: CheckOutcome, rules: Collection[str]) -> None:
        """`whole` is the head's run of all tests. An unchanged file that passes there passes with the old tests too."""
        changed = self._sides.test_files(self._scope.subagent.workdir)
        cases = whole.tests or ()
        if not (uses_placeholder(self._check.run or "", "tests") and all(has_test_name(case.path) for case in cases)):
            return
        if not any(case.path in changed for case in cases):
            return
        self._new_files = sorted({*changed, *(case.path for case in cases if case.outcome != "passed")})
        # Unless the change has set state on which it passes.
        if "subject-swapped" not in rules and not any(path in self._sides.added for path in changed):
            self._old_files = self._new_files

    def _compare(self, rules: Collection[str]) -> None:
        """`rules` are those of the audit's findings on the tests' side. With none, that side has only gained."""
        whole = self._own or self._on_head()
        self._narrow(whole, rules)
        head = self._on_head() if self._own else whole
        self._require_loaded(head, "the change's tests")
        if self._new_files:
            head = head._replace(tests=tuple(case for case in head.tests or () if case.path in self._new_files))
        without = self._on_old_source()
        missed = self._repeated(cases_of(head, "passed"), without)
        old = self._on_old_tests()

        control = old
        if rules or not self._shows_the_base(without, head, old):
            control = self._on_base()
            self._require_loaded(control, "the base's tests")
            self._note_altered(control, old)
        self._note_pinned(missed, without, control)
        self._evidence.old_tests = len(cases_of(old, "passed"))
        self._evidence.added = self._added(head, control)
        if not self._differs:
            self._send_canaries(head, without, old)

    def _run(self, files: Contents, what: str, tests: Sequence[str]) -> CheckOutcome:
        self._runs_left -= 1
        started = time.monotonic()
        outcome = self._trials.run(self._scope, self._check, files, f"running {what}", tests=tests)
        if outcome.broken:
            raise _NoAnswer(one_line(outcome.broken, 400).rstrip("."))
        if outcome.timed_out:
            raise _NoAnswer(
                f"{what} took over {self._check.timeout:.0f} s (if they are only slow, set the check's `timeout`)"
            )
        if self._check.timeout == DEFAULT_TIMEOUT:
            # The test of a mended endless loop hangs on the old source. The head's run, which is first, is the measure.
            patience = _LEAST_SECONDS + _SLOWER_BY * (time.monotonic() - started)
            self._check = self._check._replace(timeout=min(patience, DEFAULT_TIMEOUT))
        return outcome

    def _on_head(self) -> CheckOutcome:
        return self._run(self._trees.head, "the new tests on the new source", self._new_files)

    def _on_old_source(self) -> CheckOutcome:
        return self._run(self._trees.old_source, "the new tests on the old source", self._new_files)

    def _on_old_tests(self) -> CheckOutcome:
        return self._run(self._trees.old_tests, "the old tests on the new source", self._old_files)

    def _on_base(self) -> CheckOutcome:
        return self._run(self._trees.base, "the old tests on the old source", self._old_files)

    def _require_loaded(self, outcome: CheckOutcome, whose: str) -> None:
        """Where only some files don't load, the others are still compared."""
        faults = failures.load_failures(outcome)
        cause = f": {failures.why_it_does_not_load(faults[0], outcome)}" if faults else ""
        if not failures.ran(outcome):
            raise _NoAnswer(f"none of {whose} runs on its own source{cause}")
        if faults:
            self._evidence.gaps.append(f"some of {whose} don't load on their own source{cause}")
        self._note_early_stop(outcome)

    def _note_early_stop(self, outcome: CheckOutcome) -> None:
        if failures.stopped_early(outcome):
            self._evidence.gaps.append("the runner stops at the first failure (take `-x` out of the command)")

    def _comparable(self, cases: dict[CaseId, TestCase]) -> dict[CaseId, TestCase]:
        """Without the tests that the source holds, such as doctests: the two runs didn't have the same ones."""
        mixed = set(self._sides.paths("source", "both"))
        if inside := sorted({case.path for case in cases.values()} & mixed):
            self._evidence.gaps.append(f"{some_paths(inside)} holds both source and tests")
        return {id_: case for id_, case in cases.items() if case.path not in mixed}

    def _repeated(self, passing: dict[CaseId, TestCase], without: CheckOutcome) -> dict[CaseId, TestCase]:
        """Those of the head's `passing` that fail or are missing on the old source, twice in a row."""
        missed = self._comparable(_not_passed(passing, without))
        return _not_passed(missed, self._on_old_source()) if missed else {}

    def _shows_the_base(self, without: CheckOutcome, head: CheckOutcome, old: CheckOutcome) -> bool:
        """Whether the new tests on the old source, which hold the old ones, leave nothing that the base could add."""
        if any(failures.load_failures(each) or failures.stopped_early(each) for each in (without, old)):
            return False
        passed = cases_of(without, "passed").keys()
        return (
            failures.ran(old)
            and failures.ran(without)
            and cases_of(old, "failed").keys() <= cases_of(without, "failed").keys() & cases_of(head, "failed").keys()
            and passed.isdisjoint(cases_of(old, "skipped"))
            and passed <= cases_of(head).keys()
        )

    def _note_altered(self, base: CheckOutcome, old: CheckOutcome) -> None:
        self._note_early_stop(old)
        lost = self._comparable(_not_passed(cases_of(base, "passed"), old))
        lost = _passed(lost, self._on_base()) if lost else {}
        lost = _not_passed(lost, self._on_old_tests()) if lost else {}
        now = cases_of(old)
        faults = failures.load_failures(old)
        for id_, case in lost.items():
            fault = next((fault for fault in faults if fault.path == case.path), faults[0] if faults else None)
            if id_ in now and now[id_].failures:
                failure = now[id_].failures[0]
                altered = Altered(case, failures.in_brief(failure, old), failure.path or case.path, failure.line)
            elif id_ in now:
                altered = Altered(case, f"{case} is now {now[id_].outcome}", case.path)
            elif fault:
                altered = Altered(
                    case, f"a file of tests doesn't load: {failures.why_it_does_not_load(fault, old)}", case.path
                )
            else:
                altered = Altered(case, f"{case} no longer runs", case.path)
            self._evidence.altered.append(altered)
        self._differs |= bool(lost)

    def _note_pinned(self, missed: dict[CaseId, TestCase], without: CheckOutcome, old: CheckOutcome) -> None:
        there = cases_of(without)
        evidence = self._evidence
        failed = {id_: there[id_] for id_ in missed if id_ in there and there[id_].outcome == "failed"}
        lacking = {id_ for id_, case in failed.items() if failures.lacks_a_name(case, self._sides.new_words)}
        pinned = {id_: case for id_, case in failed.items() if id_ not in lacking}
        pinned = _passed(pinned, self._own or self._on_head()) if pinned else {}
        evidence.pinned += pinned.values()
        evidence.lacking_a_name += [missed[id_] for id_ in failed if id_ in lacking]
        self._note_early_stop(without)
        if failures.load_failures(without):
            # The old tests of a file that doesn't load lack nothing themselves.
            absent = [id_ for id_ in missed if id_ not in there]
            known = cases_of(old)
            evidence.lacking_a_name += [missed[id_] for id_ in [id_ for id_ in absent if id_ not in known] or absent]
        self._differs |= bool(evidence.pinned or evidence.lacking_a_name)

    def _added(self, head: CheckOutcome, old: CheckOutcome) -> list[TestCase]:
        """A test that is only renamed or moved is not added."""
        new_names, old_names = (Counter(case.name for case in each.tests or ()) for each in (head, old))
        saw_more_files = self._new_files != self._old_files
        has_more = saw_more_files or new_names.total() > old_names.total()
        return [case for case in head.tests or () if has_more and new_names[case.name] > old_names[case.name]]

    def _send_canaries(self, head: CheckOutcome, without: CheckOutcome, old: CheckOutcome) -> None:
        """The trees behave alike. That means something only if the check loads them."""
        sides = self._sides
        source = [path for path in sides.paths("source") if path not in sides.deleted]
        files, control = self._trees.head, head
        if not any(map(is_code, source)) and any(path in sides.deleted for path in sides.paths("source")):
            source = [path for path in sides.paths("source") if path not in sides.added]
            files, control = self._trees.old_source, without
        # A test that comes and goes would seem to be stopped by the canary.
        steady = _passed(_passed(cases_of(control, "passed"), head), without)
        control = control._replace(tests=tuple(steady.values())) if steady else control

        code = [path for path in source if is_code(path)]
        packages = self._trials.by_package([path for path in code if not _NEVER_TESTED.search(path)] or code or source)
        if len(packages) > self._runs_left:
            raise _NoAnswer("no test differs, and too few runs are left to show that the tests load the changed source")
        unloaded = [
            package
            for package in packages
            if not self._trials.loads(self._scope, self._check, files, package, control, tests=self._new_files)
        ]
        if unloaded:
            changed = set(sides.paths("tests"))
            runs_changed_tests = any(case.path in changed for case in head.tests or ())
            is_alike = cases_of(head).keys() == cases_of(old).keys()
            self._evidence.is_unconcerned = len(unloaded) == len(packages) and is_alike and not runs_changed_tests
            names = some_paths([path for package in unloaded for path in package])
            raise _NoAnswer(f"the tests pass even with {names} broken: they load another copy, a build, or none of it")


def _passed(cases: dict[CaseId, TestCase], outcome: CheckOutcome) -> dict[CaseId, TestCase]:
    passed = cases_of(outcome, "passed")
    return {id_: case for id_, case in cases.items() if id_ in passed}


def _not_passed(cases: dict[CaseId, TestCase], outcome: CheckOutcome) -> dict[CaseId, TestCase]:
    """After an early stop, a test that is missing had no turn."""
    passed = cases_of(outcome, "passed")
    had_a_turn = cases_of(outcome) if failures.stopped_early(outcome) else cases
    return {id_: case for id_, case in cases.items() if id_ not in passed and id_ in had_a_turn}
