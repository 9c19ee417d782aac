"""What a run remembers of its rounds: a job for each subagent, and a loop for each batch or pass of it."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import account_of
from ralph_ci.core.results import SETTLED, Challenge, Proposal, Repair, RoundResult
from ralph_ci.core.trees import Edits, FileChange
from ralph_ci.core.verdict import Limits, Round, Verdict
from ralph_ci.engine.call.prompt import Breakage
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.round_record import RoundRecord, score
from ralph_ci.engine.site import LoopScope, open_site
from ralph_ci.engine.verify.verification import Verification
from ralph_ci.engine.work_tree import Moment


class RefusedEdits(NamedTuple):
    """A call's edits to the tests that the guards refused."""

    edits: Sequence[FileChange]
    findings: Sequence[Finding]
    reason: str
    """The call's own account."""


class Loop:
    """The rounds of one subagent on one set of files, until a verdict."""

    def __init__(self, job: "Job", number: int, files: Sequence[str]) -> None:
        self.job = job
        self.number = number
        self.files = tuple(sorted(files))
        self.batch = frozenset(files) if job.subagent.batch and job.subagent.write is None else None
        self.rounds: list[Round] = []
        self.has_called = False
        self.has_repaired = False
        """Whether a call's edits were accepted."""
        self.breakages: tuple[Breakage, ...] = ()
        self.last: RoundRecord | None = None
        self.verification = Verification()
        """The last round's, until the checks run again on the final tree."""
        self.verdict: Verdict | None = None
        self.refused: RefusedEdits | None = None
        """The last."""
        self.green_files: frozenset[str] = frozenset()
        """Where it stalled on an agent's findings alone: its files that have none."""
        self.last_round_began = Moment()
        self.ended = Moment()
        """These two tell what was touched since."""

    @property
    def scope(self) -> LoopScope:
        return LoopScope(self.job.subagent, files=self.files, subagent_files=self.job.files, batch=self.batch)

    @property
    def edits(self) -> Edits:
        return self.last.loop_edits if self.last else {}

    @property
    def settled(self) -> bool:
        """Whether it has ended with nothing open."""
        return self.verdict is not None and self.verdict.status in SETTLED

    @property
    def is_unjudged(self) -> bool:
        """Whether a budget or the time limit left it without any call."""
        return not self.has_called and self.last is not None and self.last.call.denied

    @property
    def rounds_used(self) -> int:
        """A last round that only saw the checks pass uses none up."""
        return len(self.rounds) - (self.settled and self.last is not None and not self.last.call.called)

    def reopen(self, breakages: Sequence[Breakage]) -> None:
        """Lets a loop that ended green go on. It takes its files back from any loops that have replaced it."""
        assert self.last is not None
        del self.rounds[self.rounds_used :]
        self.verdict = None
        self.breakages = tuple(breakages)
        files = self.last.site.scope.files if self.job.subagent.per_file else self.job.files
        self.job.release_files(files)
        self.files = files
        self.job.loops.append(self)

    def next_round(self, context: RunContext, limits: Limits) -> RoundRecord:
        """The record with which the next round begins."""
        played = len(self.rounds)
        site = open_site(context, self.scope, number=played + 1, serial=self.job.next_serial())
        record = RoundRecord(
            site, earlier_edits=self.edits, first_call=not self.has_called, closing=limits.reached(played)
        )
        if self.last is None:
            return record
        # Where the round ends before its checks, what they found last stays open.
        return record._replace(previous=self.last.feedback, verification=self.verification, breakages=self.breakages)

    def add_round(self, record: RoundRecord, run_folder: Path) -> RoundResult:
        """Takes in a played round, and gives its line in the report."""
        counts = score(record)
        self.rounds.append(counts)
        self.last = record
        if record.call.called:
            self.has_called = True
        if record.call_review.accepted:
            self.has_repaired = True
        self.breakages = record.untouched_breakages
        if proposed := record.call_review.proposed:
            self.refused = RefusedEdits(proposed, record.call_review.violations, account_of(record.call.answer))
        self.files = record.site.scope.files
        self.verification = record.verification
        logs = record.site.folder
        result = RoundResult(
            number=record.site.serial,
            open_failures=counts.open_failures,
            changed_files=counts.changed_files,
            changed_file_list=counts.measured,
            void=counts.void is not None,
            loop=self.number,
            agent_called=record.call.called,
            tokens=record.call.tokens,
            seconds=round(record.seconds, 3),
            folder=logs.relative_to(run_folder).as_posix() if logs.exists() else "",
            review=record.subagent.review_only and record.subagent.agent is not None and not counts.checks_failing,
        )
        self.job.add_round(record, result)
        return result


class Job:
    """All that one subagent does in a run."""

    def __init__(self, subagent: Subagent, files: Sequence[str] = ()) -> None:
        self.subagent = subagent
        self.files = tuple(files)
        self.loops: list[Loop] = []
        """Those whose verdict stands; a later loop over the same files replaces an earlier one."""
        self.overruled: Verdict | None = None
        """A status that no loop gave: skipped by `after`, or still moving after the last pass."""
        self.rounds: list[RoundResult] = []
        self.remarks: dict[Finding, None] = {}
        """Warnings and guard violations, which stay in the report whatever follows."""
        self.doubts: dict[str, tuple[Finding, ...]] = {}
        """By file, those that stand."""
        self.edited: set[str] = set()
        self.repairs: list[Repair] = []
        self.challenges: list[Challenge] = []
        self.proposals: list[Proposal] = []
        self.replayed: list[Collection[str]] = []
        """The files of each waiting fix that was made again from memory."""
        self.verified = False
        self.calls_saved = 0
        self.seconds = 0.0
        self._loops_started = 0
        self._rounds_started = 0

    @property
    def name(self) -> str:
        return self.subagent.name

    def add_files(self, files: Iterable[str]) -> None:
        self.files = tuple(sorted({*self.files, *files}))

    def start_loop(self, files: Sequence[str]) -> Loop:
        self._loops_started += 1
        loop = Loop(self, self._loops_started, files)
        self.loops.append(loop)
        return loop

    def release_files(self, files: Iterable[str]) -> None:
        """Takes `files` from the loops that judged them, since new loops will. A loop left with none is dropped."""
        released = set(files)
        for loop in self.loops:
            loop.files = tuple(path for path in loop.files if path not in released)
        self.loops = [loop for loop in self.loops if loop.files]

    def next_serial(self) -> int:
        self._rounds_started += 1
        return self._rounds_started

    def add_review(self, review: Review) -> None:
        """Takes in what the gate said of edits that were made outside its rounds."""
        self._remark([*review.all_violations, *review.warnings])
        self.doubts.update(review.doubts)
        self.edited.update(review.accepted)

    def _remark(self, findings: Iterable[Finding]) -> None:
        self.remarks.update(dict.fromkeys(findings))

    def add_round(self, record: RoundRecord, result: RoundResult) -> None:
        self.rounds.append(result)
        self._remark([*record.call.remarks, *record.violations, *record.warnings])
        self.doubts.update(record.call_review.doubts)
        self.edited.update(record.edited)
        if repair := record.repair:
            self.repairs.append(repair)
        adopted = record.site.scope.subagent_files
        if adopted is not self.files:
            self.add_files(adopted)
        if record.verification.has_evidence:
            self.verified = True
        if record.call.cached:
            self.calls_saved += 1
