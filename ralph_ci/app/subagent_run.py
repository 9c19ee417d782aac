"""The work of a run: its subagents, run to a verdict, with their fixes delivered."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.app.audit import Audit
from ralph_ci.app.lifecycle import Work, new_result
from ralph_ci.app.preflight import Preflight
from ralph_ci.core.changes import Delivery
from ralph_ci.core.config import OnFix
from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.progress import Notices, Progress
from ralph_ci.core.results import SETTLED, RunResult, SubagentResult
from ralph_ci.core.text import digest, some_paths
from ralph_ci.core.trees import FileChange, copyable, undoing
from ralph_ci.core.verdict import Verdict, judge_run
from ralph_ci.engine.call.budgets import Budgets
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.leftovers import Refusal, judge_of_leftovers, with_refusals
from ralph_ci.engine.loop import Job
from ralph_ci.engine.proposals import propose
from ralph_ci.engine.schedule import Schedule
from ralph_ci.engine.session import Session, open_session
from ralph_ci.engine.tally import NOT_FINISHED, tally, unconverged_files, verdict_of
from ralph_ci.git import changes
from ralph_ci.reports import format_modules
from ralph_ci.system.preloading import will_need
from ralph_ci.system.signals import stop_if_interrupted

# What commits and pushes is a dozen modules, so it is loaded only by a run that does.
if TYPE_CHECKING:
    from ralph_ci.app.delivery.fix_branch import FixBranch


def _without_verdict(entry: SubagentResult) -> SubagentResult:
    if entry.status in ("skipped", "interrupted"):
        return entry
    return entry._replace(status="error", reason="HEAD changed during the run.", check_failing=False)


class _Fixes(NamedTuple):
    """A finished run's fixes, sorted for delivery."""

    ready: tuple[str, ...] = ()
    contents: Sequence[FileChange] = ()
    """Of those that are ready and can be copied."""
    held_back: tuple[str, ...] = ()
    """An advisory loop's that didn't converge."""


class SubagentRun(Work):
    def __init__(
        self,
        *,
        audit: Audit,
        on_fix: OnFix = "pass",
        branch: str | None = None,
        agent: str | None = None,
        audit_fails_elsewhere: bool = False,
    ) -> None:
        """`agent` is the preset of `--agent`."""
        self._audit = audit
        self._audit_fails_elsewhere = audit_fails_elsewhere
        self._refusals: Sequence[Refusal] = ()
        self._agent = agent
        self._on_fix = on_fix
        self._branch = branch
        self._session: Session | None = None
        self._schedule: Schedule | None = None
        self._was_clean = False
        self._fixes = _Fixes()
        self._delivery = Delivery(False, "")
        self._fix_branch: FixBranch | None = None

    @property
    def _commits(self) -> bool:
        return bool(self._branch) or self._on_fix in ("commit", "push")

    @property
    def _jobs(self) -> Sequence[Job]:
        return self._schedule.jobs if self._schedule else ()

    def perform(self, context: RunContext, notices: Notices, progress: Progress) -> None:
        config = context.config
        if self._on_fix in ("commit", "push") and context.selections:
            uncommitted = changes.visible(changes.work_tree_changes(context.repo), config.ignore)
            self._was_clean = not uncommitted.files
        budgets = Budgets(
            max_calls=config.max_calls, tokens=config.tokens, max_cost=config.max_cost, time_limit=config.time_limit
        )
        selected = [selection.subagent for selection in context.selections]
        has_agents = any(subagent.agent for subagent in config.subagents.values())
        if selected and has_agents and not context.no_agents:
            context = context._replace(intent=context.host.intent(context.repo, context.change))

        may_spend = has_agents or config.tokens or config.max_cost is not None  # a nested run may have another config
        sharing = budgets.shared() if selected and may_spend else nullcontext()
        with sharing, open_session(context, selected, budgets, notices, progress) as session:
            self._session = session
            # No sooner: during the first snapshot several git commands keep the cores busy.
            will_need(format_modules())
            leftovers = judge_of_leftovers(session)
            self._refusals = leftovers()
            preflight = Preflight(context, session.tree.tracker, session.tree.start)
            if not self._refusals:
                session.tree.give_up(preflight.refusal())
            if warning := preflight.warning():
                notices.add(warning)
            if not (session.tree.fault or self._refusals):
                self._schedule = Schedule(session, context.router, context.selections)
                if self._branch:
                    from ralph_ci.app.delivery.fix_branch import FixBranch

                    self._fix_branch = FixBranch(session, self._schedule, self._branch)
                    session.tree.give_up(self._fix_branch.obstacle())
                    self._fix_branch.replay()
                self._schedule.run()
                stop_if_interrupted()
                session.tree.give_up(budgets.fault)  # a nested run's call may be the cause
                self._cross_check(session)
                self._refusals = () if session.tree.fault else leftovers()
                propose(session, self._jobs)
                self._fixes = self._sort_fixes(session)
                if self._fix_branch:
                    self._fix_branch.remember(self._fixes.ready)
        # Raised only here, so that the session closes in order, with its patch and undo record.
        if session.tree.fault:
            raise RalphError(session.tree.fault)
        if self._audit.problem:
            raise RalphError(self._audit.problem)

    def _cross_check(self, session: Session) -> None:
        """Last, since the tests may need what earlier steps have built. It judges the change without the fixes."""
        if self._audit.cross_checked and not session.tree.fault:
            from ralph_ci.app.cross_check import Means

            unfixed = undoing(session.tree.fixes)
            outcomes = session.verifier.unfixed_outcomes
            means = Means(session.context, session.trials, session.progress, unfixed, outcomes)
            self._audit = self._audit.cross_checked(means)

    def _sort_fixes(self, session: Session) -> _Fixes:
        fixes = session.tree.fixes
        converged = all(verdict_of(job).status in SETTLED for job in self._jobs if job.subagent.required)
        if not converged and not self._branch:
            return _Fixes()
        if not self._commits:
            return _Fixes(ready=tuple(fixes))
        unconverged = unconverged_files(self._jobs)
        ready = {path: edit for path, edit in fixes.items() if path not in unconverged}
        held_back = sorted(unconverged.intersection(fixes)) if converged else []
        return _Fixes(tuple(ready), copyable(ready), tuple(held_back))

    def deliver(self, context: RunContext, notices: Notices, stopped: RalphError | None) -> None:
        fixes = self._fixes
        if stopped or self._refusals:
            return
        if self._commits and (self._audit.has_failed or self._audit_fails_elsewhere):
            if fixes.ready:
                self._delivery = Delivery(False, "The fixes were not delivered, since the audit is red.")
            return
        if fixes.held_back:
            notices.add(
                f"The edits to {some_paths(fixes.held_back)} are not committed or pushed, since their loop did not end "
                "green. They stay in the work tree and in fixes.patch."
            )
        if not fixes.ready:
            if self._fix_branch:
                self._delivery = self._fix_branch.tidy(notices)
            return
        if not self._commits:
            self._delivery = Delivery(self._on_fix == "pass", "")
        elif len(fixes.contents) < len(fixes.ready):
            message = "The fixes were not delivered: some are too large, or in a nested repository."
            self._delivery = Delivery(False, message)
        elif self._fix_branch:
            self._delivery = self._fix_branch.deliver(fixes.contents, self._subagent_results(stopped), notices)
        else:
            from ralph_ci.app.delivery.fixes import deliver

            self._delivery = deliver(
                context.repo,
                context.host,
                on_fix=self._on_fix,
                changes=fixes.contents,
                was_clean=self._was_clean,
                run_id=context.run_id,
                authors=self._subagent_results(stopped),
            )

    def result(self, context: RunContext, stopped: RalphError | None) -> RunResult:
        subagents = self._subagent_results(stopped)
        fixed = set(self._session.tree.fixes if self._session else ())
        undelivered = set(fixed)
        if self._delivery.delivered:
            undelivered.difference_update(self._fixes.ready)
            undelivered.update(self._delivery.held_back)

        # A red subagent's edits are no fixes that someone forgot to deliver: it counts by its own status.
        finished_fixes = {path for entry in subagents if not entry.fails_the_run for path in entry.fixed_files}
        must_deliver = self._on_fix != "pass" or self._branch is not None
        if self._session and self._session.tree.head_has_moved:
            # Not even a red verdict stands, since nobody knows which tree the checks saw.
            subagents = tuple(_without_verdict(entry) for entry in subagents)
            must_deliver = False
        outcome = judge_run(
            subagents,
            audit=self._audit.result,
            undelivered=must_deliver and not finished_fixes.isdisjoint(undelivered),
            stopped_with=stopped.exit_code if stopped else None,
        )
        return new_result(outcome, context.invocation, context.change)._replace(
            fixed_files=tuple(sorted(fixed)),
            subagents=subagents,
            undelivered_files=tuple(sorted(undelivered)),
            reason=str(stopped or ""),
            delivery=self._delivery.message,
            fix_branch=self._branch if self._branch and self._delivery.waiting is not None else "",
            waiting_files=self._delivery.waiting or (),
            shard=str(context.shard or ""),
            config_digest=self._job_digest(context),
            audit=self._audit.result,
            audit_summary=self._audit.summary,
        )

    def _subagent_results(self, stopped: RalphError | None) -> tuple[SubagentResult, ...]:
        session = self._session
        if session is None:
            return ()
        unfinished = Verdict("interrupted") if isinstance(stopped, Interrupted) else NOT_FINISHED
        return with_refusals([tally(job, session, unfinished) for job in self._jobs], self._refusals)

    def _job_digest(self, context: RunContext) -> str:
        """Shards can be merged only where they did the same job."""
        return digest(
            context.config.digest, sorted(context.named), context.no_agents, self._agent, context.extra_context
        )
