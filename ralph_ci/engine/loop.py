"""The state of a run: a job for each subagent, a loop for each batch or pass of it, a turn for each round."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.agent import NO_AGENT, AgentFailure
from ralph_ci.core.budget import Budget
from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import Claim
from ralph_ci.core.results import RoundResult
from ralph_ci.core.verdict import Limits, Round, Verdict
from ralph_ci.engine.cache import Verdicts
from ralph_ci.engine.session import Session
from ralph_ci.system.masking import mask, mask_bytes
from ralph_ci.workspace.file_states import Edit
from ralph_ci.workspace.run_folders import FILES_LIST, remove_folder


class Verification(NamedTuple):
    """What a loop's checks say of one tree."""

    outcomes: tuple[tuple[str, CheckOutcome], ...] = ()
    lost_tests: tuple[Finding, ...] = ()

    @property
    def open_failures(self) -> int:
        lost = sum(finding.level == "error" for finding in self.lost_tests)
        return lost + sum(outcome.open_failures for _, outcome in self.outcomes)

    @property
    def failing(self) -> list[tuple[str, CheckOutcome]]:
        return [(name, outcome) for name, outcome in self.outcomes if outcome.open_failures]

    @property
    def broken(self) -> str | None:
        return next((outcome.broken for _, outcome in self.outcomes if outcome.broken), None)

    @property
    def findings(self) -> list[Finding]:
        return [*(finding for _, outcome in self.outcomes for finding in outcome.findings), *self.lost_tests]


class Job:
    def __init__(self, session: Session, subagent: Subagent, files: Sequence[str] = ()) -> None:
        self.session, self.subagent, self.name = session, subagent, subagent.name
        self.files = list(files)
        self.verdicts = Verdicts(session.cache, subagent, session.setting.extra_context)
        self.budget = Budget(subagent.tokens)
        self.loops: list[Loop] = []
        """Those whose verdict stands; a later loop over the same files replaces an earlier one."""
        self.loops_started = self.rounds_started = 0
        self.rounds: list[RoundResult] = []
        self.remarks: dict[Finding, None] = {}
        """Warnings and guard violations, which stay in the report whatever follows."""
        self.edited: set[str] = set()
        self.overruled: Verdict | None = None
        """A status that no loop gave: skipped by `after`, or still moving after the last pass."""
        self.calls = self.calls_saved = 0
        self.tokens_estimated = self.verified = False
        self.cost: float | None = None
        self.seconds = 0.0

    def remark(self, findings: Iterable[Finding]) -> None:
        self.remarks.update(dict.fromkeys(findings))

    @property
    def known_failure(self) -> AgentFailure | None:
        return self.session.agents_down.get(repr(self.subagent.agent))

    @property
    def has_agent(self) -> bool:
        session = self.session
        failure = self.known_failure
        given_up = failure is not None and failure.kind in NO_AGENT and session.carries_on_without_agent
        return self.subagent.agent is not None and not session.setting.no_agents and not given_up

    @property
    def out_of_budget(self) -> str | None:
        session = self.session
        if session.calls >= session.config.max_calls:
            return f"`max_calls` ({session.config.max_calls}) is reached."
        spent = next((budget for budget in (self.budget, session.budget) if budget.spent), None)
        return f"The `tokens` budget is spent ({spent.used:,} of {spent.limit:,})." if spent else None

    @property
    def orders_wrap_up(self) -> bool:
        return self.budget.orders_wrap_up or self.session.budget.orders_wrap_up


class Loop:
    def __init__(self, job: Job, files: Sequence[str]) -> None:
        self.job, self.subagent = job, job.subagent
        job.loops_started += 1
        self.number = job.loops_started
        self.files = sorted(files)
        self.batch = frozenset(files) if self.subagent.batch and self.subagent.write is None else None
        """Where the agent may edit, when that is the batch's files."""
        self.rounds: list[Round] = []
        self.edits: dict[str, Edit] = {}
        self.last: Turn | None = None
        self.verification = Verification()
        self.verdict: Verdict | None = None
        self.fixes_at_end: dict[str, Edit] = {}

    def may_write(self, path: str) -> bool:
        if self.batch is not None:
            return path in self.batch
        return self.subagent.write is None or self.subagent.write.matches(path)

    @property
    def limits(self) -> Limits:
        subagent, job = self.subagent, self.job
        on_failure, out_of_time = subagent.call == "on_failure", job.session.out_of_time
        return Limits(
            subagent.max_rounds, job.has_agent, on_failure, subagent.review_only, job.out_of_budget, out_of_time
        )


class Turn:
    """A loop's round while it is played."""

    def __init__(self, loop: Loop) -> None:
        self.loop, self.job, self.subagent = loop, loop.job, loop.subagent
        self.job.rounds_started += 1
        self.serial, self.number = self.job.rounds_started, len(loop.rounds) + 1
        self.folder: Path = self.job.session.setting.folder / self.job.name / f"round-{self.serial:02}"
        if (self.folder / FILES_LIST).exists():  # left in `--out` by a run that was killed
            remove_folder(self.folder)
        self.started = time.monotonic()
        self.closing = loop.limits.reached(len(loop.rounds))
        """Past the limit: no model is called."""
        self.fix_ran = self.called = self.vouched_for = self.unanswered = self.had_wrap_up_order = False
        self.fix_edits: dict[str, Edit] = {}
        self.call_edits: dict[str, Edit] = {}
        self.answer = ""
        self.claim = Claim()
        self.tokens = 0
        self.void: str | None = None
        self.fatal: str | None = None
        self.violations: list[Finding] = []
        self.warnings: list[Finding] = []
        """These and the violations go into the next prompt."""
        self.cache_keys: list[str] = []

    def step(self, doing: str) -> None:
        self.job.session.progress.step(self.job.name, self.serial, mask(doing))

    def environment(self, arguments: Sequence[str], *, for_agent: bool = False) -> dict[str, str]:
        return self.job.session.environment(self.subagent, self.number, arguments, self.folder, for_agent=for_agent)

    @property
    def cwd(self) -> Path:
        return self.job.session.repo.root / self.subagent.workdir

    def log(self, name: str, content: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("ab") as stream:
            stream.write(mask_bytes(content))
