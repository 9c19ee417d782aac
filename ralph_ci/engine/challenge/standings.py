"""Where each loop stands with its challenge. A repair is owed one until it has had it, in this run or a later one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.check import UNPARSED, TestCase
from ralph_ci.core.findings import TEST_FAILED, Key
from ralph_ci.core.results import Repair
from ralph_ci.core.trees import Edits
from ralph_ci.engine.leftovers import unchallenged_repairs
from ralph_ci.engine.loop import Loop
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.session import Session
from ralph_ci.engine.verify.ledger import checks_for_the_ledger
from ralph_ci.engine.verify.verification import CheckResult
from ralph_ci.engine.work_tree import combined_edits
from ralph_ci.guards.naming import is_test
from ralph_ci.worktree.leftovers import note_unchallenged


class Tests(NamedTuple):
    """A challenge's, while they are in the tree."""

    position: int
    """That of the challenge among its job's."""
    cases: Sequence[TestCase]
    edits: Edits


@dataclass
class Dispute:
    """A challenge whose tests fail."""

    tests: Tests
    failures: frozenset[Key]
    may_stay: bool
    saved_repair: Path
    later_edits: Edits = field(default_factory=dict)
    later_repairs: list[Repair] = field(default_factory=list)


@dataclass
class Standing:
    files: frozenset[str]
    repair: Edits = field(default_factory=dict)
    """What its calls have changed."""
    failures: list[CheckResult] = field(default_factory=list)
    """The failed tests that those calls were shown."""
    is_inherited: bool = False
    """An earlier run made some of the repair, so not all that it mended is known."""
    was_challenged: bool = False
    dispute: Dispute | None = None
    passed: Tests | None = None

    def note_repair(self, record: RoundRecord) -> None:
        self.repair = combined_edits(self.repair, record.call_review.accepted)
        known = self.failed
        may_run_tests = {check.name for check in checks_for_the_ledger(record.subagent) or record.subagent.verify}
        for result in record.verification_at_call.failing:
            # Tests that don't build or load leave a failure with no name.
            rules = (TEST_FAILED, UNPARSED) if result.name in may_run_tests else (TEST_FAILED,)
            if any(finding.rule in rules and finding.key not in known for finding in result.outcome.failures):
                self.failures.append(result)

    @property
    def failed(self) -> set[Key]:
        return {finding.key for result in self.failures for finding in result.outcome.failures}


class Standings:
    def __init__(self, session: Session) -> None:
        self._tree = session.tree
        self._test_paths = session.context.config.test_paths
        self._by_loop: dict[Loop, Standing] = {}
        self._left = unchallenged_repairs(session)
        self._taken_on: set[tuple[str, str]] = set()
        """By subagent and path, the parts of `_left` that a loop has taken on."""

    @property
    def disputes(self) -> list[Dispute]:
        return [standing.dispute for standing in self._by_loop.values() if standing.dispute]

    def get(self, loop: Loop) -> Standing | None:
        return self._by_loop.get(loop)

    def of(self, loop: Loop) -> Standing:
        """A new loop takes on what others left unsettled, or a later pass or run would be a way round."""
        if loop not in self._by_loop:
            standing = Standing(frozenset(loop.files))
            self._take_on_earlier_runs(loop, standing)
            self._take_on_replaced_loops(loop, standing)
            self._by_loop[loop] = standing
        return self._by_loop[loop]

    def source_of(self, standing: Standing) -> tuple[str, ...]:
        return tuple(path for path in sorted(standing.repair) if not is_test(path, self._test_paths))

    def is_due(self, standing: Standing) -> bool:
        may_have_mended = bool(standing.failures) or standing.is_inherited
        return may_have_mended and not standing.was_challenged and bool(self.source_of(standing))

    def write_down(self, playing: Iterable[Loop] = ()) -> None:
        """For the next run, should this one end here. The loops that are `playing` may be about to repair."""
        if self._tree.fault:
            return
        due: dict[str, list[str]] = {
            loop.job.name: [] for loop in playing if loop.job.subagent.challenge and not self.of(loop).was_challenged
        }
        for loop, standing in self._by_loop.items():
            # A red loop's repair counts too: once the rest is mended, no call would be shown that failure again.
            still_failing = {finding.key for finding in loop.verification.failures} if loop.verdict else set()
            if standing.failed - still_failing and self.is_due(standing):
                due.setdefault(loop.job.name, []).extend(self.source_of(standing))
        if due != self._tree.step.unchallenged:
            self._tree.note_step(unchallenged=due)

    def write_down_open_loops(self) -> None:
        self.write_down([loop for loop in self._by_loop if loop.verdict is None])

    def strike_off(self, loop: Loop) -> None:
        """The loop's repair has had its challenge, so no earlier run is owed one for those files."""
        for left in self._left:
            if left.subagent == loop.job.name:
                for path in self.of(loop).repair:
                    left.edits.pop(path, None)
                note_unchallenged(left.record, left.subagent, list(left.edits))

    def _take_on_earlier_runs(self, loop: Loop, standing: Standing) -> None:
        """A file that belongs to no batch goes to the first."""
        name = loop.job.name
        of_other_batches = set(loop.job.files) - standing.files
        for left in self._left:
            if left.subagent == name:
                free = [path for path in left.edits.keys() - of_other_batches if (name, path) not in self._taken_on]
                standing.repair = combined_edits(standing.repair, {path: left.edits[path] for path in sorted(free)})
        standing.is_inherited = bool(standing.repair)
        self._taken_on.update((name, path) for path in standing.repair)

    def _take_on_replaced_loops(self, loop: Loop, standing: Standing) -> None:
        for earlier, left in list(self._by_loop.items()):
            is_replaced = earlier.job is loop.job and earlier.verdict is not None
            if not is_replaced or (loop.job.subagent.per_file and left.files.isdisjoint(loop.files)):
                continue
            if left.dispute and not standing.dispute:
                standing.dispute, standing.was_challenged = left.dispute, True
                del self._by_loop[earlier]
            elif not left.was_challenged:
                standing.repair = combined_edits(standing.repair, left.repair)
                standing.failures += left.failures
                standing.is_inherited |= left.is_inherited
                del self._by_loop[earlier]
