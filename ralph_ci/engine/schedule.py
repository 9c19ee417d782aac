"""The whole run: every subagent's loops, again where later edits reach them, until nothing moves."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ralph_ci.core.results import SETTLED
from ralph_ci.core.text import some_paths
from ralph_ci.core.verdict import Limits, Verdict, decide
from ralph_ci.engine.fix_commands import may_share_scans
from ralph_ci.engine.leftovers import unchallenged_repairs
from ralph_ci.engine.loop import Job, Loop
from ralph_ci.engine.overlap import Overlap, may_edit_anywhere
from ralph_ci.engine.policy import SubagentPolicy
from ralph_ci.engine.round import RoundRunner
from ralph_ci.engine.routing import Router, Selection, batches
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.tally import verdict_of

if TYPE_CHECKING:
    from ralph_ci.engine.challenge.challenger import Challenger

MORE_PASSES = 3
_WORTH_CHECKING_AGAIN = ("passed", "fixed", "stalled", "exhausted")


class Schedule:
    def __init__(self, session: Session, router: Router, selections: Sequence[Selection]) -> None:
        self._session = session
        self._tree = session.tree
        self._router = router
        self._selected = {selection.subagent.name: selection.files for selection in selections}
        self._workers = [Job(subagent, self._selected.get(subagent.name, ())) for subagent in router.subagents()]
        self._by_name = {job.name: job for job in self._workers}
        last_gate = router.last_gate()
        self._last_gate = [Job(last_gate, self._selected.get(last_gate.name, ()))] if last_gate else []
        self._outdated: set[Loop] = set()
        """The loops whose checks say something else of the final tree than their verdict does."""
        self._repairers: list[Loop] = []
        """The loops whose calls have edited, in that order, also those that later passes have replaced."""
        self._sent_back: Counter[Job] = Counter()
        self._overlap = Overlap(self._tree.listing)
        # Any edit selects the last gate, also in a shard that it was not dealt to.
        due = [job for job in self._workers if job.name in self._selected] + self._last_gate
        scopes = [LoopScope.whole(job.subagent, job.files) for job in due]
        self._rounds = RoundRunner(session, SubagentPolicy(session.context, session.tree, router), scopes)
        self.edit_gate = self._rounds.gate
        self._challenger: Challenger | None = None
        if any(job.subagent.challenge and session.health.is_wanted(job.subagent) for job in self._workers):
            from ralph_ci.engine.challenge import challenger  # a run without a model never needs it

            self._challenger = challenger.Challenger(session, self._rounds)

    @property
    def jobs(self) -> list[Job]:
        """Those that were selected, at the start or by a later edit."""
        every_job = self._workers + self._last_gate
        return [job for job in every_job if job.name in self._selected or job.loops or job.overruled]

    def run(self) -> None:
        for jobs in [self._workers, self._workers + self._last_gate] if self._last_gate else [self._workers]:
            self._converge(jobs)
            while self._send_back(jobs):
                self._converge(jobs)
        # Such as with `--no-agents`.
        green = {job.name: job for job in self.jobs if not job.challenges and verdict_of(job).status in SETTLED}
        for left in unchallenged_repairs(self._session):
            if left.subagent in green:
                green[left.subagent].challenges.append(left.as_unmade)

    # Who broke it mends it

    def _send_back(self, jobs: Sequence[Job]) -> bool:
        """Has agents mend what their edits broke in the jobs that have no model. Tells whether any loop went on."""
        required = [job for job in jobs if job.subagent.agent is None and job.subagent.required and not job.overruled]
        failed = [loop for job in required for loop in job.loops if loop.verification.failing]
        suspects = [loop for loop in self._repairers if self._may_go_on(loop)] if failed else []
        if not suspects:
            return False
        from ralph_ci.engine.blame import breakages  # few runs get here

        version = self._tree.version
        for loop, broken in breakages(self._session, failed, suspects).items():
            places = {finding.path for breakage in broken for finding in breakage.result.outcome.findings}
            if self._challenger and self._challenger.give_up_tests(loop, places):
                loop.ended = self._tree.moment()
            elif self._may_go_on(loop):
                names = ", ".join(dict.fromkeys(f"`{breakage.subagent}`" for breakage in broken))
                self._session.progress.notice(f"The edits of `{loop.job.name}` broke {names}. Sending them back.")
                self._sent_back[loop.job] += 1
                loop.reopen(broken)
                self._session.progress.queued(loop.job.name, 1)
                while loop.verdict is None and not self._tree.fault:
                    self._play_round([loop])
        if self._tree.fault or self._tree.version == version:
            return False
        # Their `fix` commands get another turn too.
        self._outdated.update(failed)
        return True

    def _may_go_on(self, loop: Loop) -> bool:
        """Whether a loop that ended green has a round left, and no later one has found fault with its files."""
        job = loop.job
        if self._tree.fault or job.overruled or not (loop.settled and loop.edits and loop.last):
            return False
        files = set(loop.last.site.scope.files)
        if any(not other.settled for other in job.loops if not job.subagent.per_file or files & set(other.files)):
            return False
        # Each later pass starts loops with fresh rounds, so the job as a whole needs a bound too.
        if self._sent_back[job] >= job.subagent.max_rounds * max(len(job.loops), 1):
            return False
        limits = self._limits_of(loop)
        return limits.has_agent and not limits.out_of_budget and not limits.reached(loop.rounds_used)

    # Passes

    def _converge(self, jobs: Sequence[Job]) -> None:
        """Makes passes until no job has work left, and gives up on those that never come to rest."""
        for _ in range(1 + MORE_PASSES):
            self._make_pass(jobs)
            if self._tree.fault:
                return
            if self._with_work(jobs):
                continue
            self._check_again(jobs)
            if not self._with_work(jobs):
                return
        self._check_again(jobs)
        for job in self._with_work(jobs):
            moving = some_paths(self._due_files(job) or []) or "The files that its checks read"
            reason = f"{moving} kept changing after it had ended. Look for subagents or checks that undo each other."
            job.overruled = Verdict("oscillating", reason)

    def _make_pass(self, jobs: Sequence[Job]) -> None:
        """Runs each job's due loops to their verdicts: in order, and side by side where none disturbs another."""
        upcoming = deque(jobs)
        waiting: deque[Loop] = deque()
        active: list[Loop] = []
        while not self._tree.fault:
            self._fill(active, waiting, upcoming)
            if not active:
                return
            self._play_round(self._affordable(active))
            active = [loop for loop in active if loop.verdict is None]

    def _fill(self, active: list[Loop], waiting: deque[Loop], upcoming: deque[Job]) -> None:
        """Moves loops up into `active` while there is room beside those that are in it."""
        while self._has_room(active):
            if waiting:
                if not self._may_join(waiting[0], active):
                    return
                active.append(waiting.popleft())
                if self._shares_scans(active[-1]):  # all that wait are of its job
                    active.extend(waiting)
                    waiting.clear()
                continue
            if not upcoming or any(loop.job.name in upcoming[0].subagent.after for loop in active):
                return
            waiting.extend(self._start_loops(upcoming.popleft()))

    def _shares_scans(self, loop: Loop) -> bool:
        """With no model to wait for, a job's batches play each round together, between the same two scans."""
        return may_share_scans(loop.job.subagent) and not self._session.health.has_agent(loop.job.subagent)

    def _affordable(self, active: Sequence[Loop]) -> Sequence[Loop]:
        if all(map(self._shares_scans, active)):
            return active
        return active[: self._session.budgets.affordable([loop.job.subagent for loop in active])]

    def _has_room(self, active: Sequence[Loop]) -> bool:
        if len(active) >= self._session.health.calls_at_once:
            return False
        return not any(self._runs_alone(loop) for loop in active)

    def _may_join(self, loop: Loop, active: Sequence[Loop]) -> bool:
        if active and self._runs_alone(loop):
            return False
        return all(self._overlap.may_share(loop.scope, other.scope) for other in active)

    def _runs_alone(self, loop: Loop) -> bool:
        """Without an agent there is nothing to wait for; with no bound on its edits there is no room beside it."""
        return not self._session.health.has_agent(loop.job.subagent) or may_edit_anywhere(loop.scope)

    def _play_round(self, loops: Sequence[Loop]) -> None:
        context = self._session.context
        progress = self._session.progress
        begun = [loop.next_round(context, self._limits_of(loop)) for loop in loops]
        for loop in loops:
            loop.last_round_began = self._tree.moment()
        records = self._challenger.play(loops, begun) if self._challenger else self._rounds.play(begun)
        for job in {loop.job for loop in loops}:
            job.seconds += records[0].seconds
        for loop, record in zip(loops, records, strict=True):
            progress.round_ended(loop.job.name, loop.add_round(record, context.folder))
        for loop in loops:
            loop.verdict = decide(loop.rounds, self._limits_of(loop))
            if loop.verdict:
                self._outdated.discard(loop)
                if loop.has_repaired and loop not in self._repairers:
                    self._repairers.append(loop)
                if self._challenger:
                    self._challenger.conclude(loop)
                loop.ended = self._tree.moment()
                if loop.last and loop.verdict.status == "stalled":
                    loop.green_files = self._session.known_findings.remember_stalled(loop.last)
                progress.loop_ended(loop.job.name, loop.verdict.status)

    def _limits_of(self, loop: Loop) -> Limits:
        return self._rounds.limits(loop.job.subagent, first_call=not loop.has_called)

    def _check_again(self, jobs: Sequence[Job]) -> None:
        """Every check that saw an older tree runs once more. A loop whose checks now say otherwise runs again."""
        loops = []
        sites = []
        for job in jobs:
            for loop in job.loops:
                if loop.last and loop.verdict and loop.verdict.status in _WORTH_CHECKING_AGAIN:
                    loops.append(loop)
                    sites.append(loop.last.site._replace(scope=loop.scope))
        for loop, verification in zip(loops, self._session.verifier.verify_final(sites), strict=True):
            was_failing = loop.verification.open_failures > 0
            is_failing = verification.open_failures > 0 or verification.broken is not None
            loop.verification = verification
            if is_failing:
                loop.green_files = frozenset()
            if (is_failing and loop.settled) or (was_failing and not is_failing):
                self._outdated.add(loop)

    # What is due

    def _with_work(self, jobs: Sequence[Job]) -> list[Job]:
        return [job for job in jobs if not self._held_back_by(job) and self._due_files(job) is not None]

    def _held_back_by(self, job: Job) -> str | None:
        """The subagent in `after` that keeps `job` from running."""
        for name in job.subagent.after:
            earlier = self._by_name.get(name)
            if earlier is None:
                continue
            if earlier.overruled and earlier.overruled.status == "skipped":
                return name
            if earlier.loops and earlier.subagent.required and verdict_of(earlier).status not in SETTLED:
                return name
        return None

    def _due_files(self, job: Job) -> list[str] | None:
        """The files that need a loop now; None when no loop is needed."""
        if job.overruled and job.overruled.status == "oscillating":
            return None
        covered = {path for loop in job.loops for path in loop.files}
        selected_by_fixes = self._router.matched(job.subagent, sorted(self._tree.fixes))
        due = {*job.files, *selected_by_fixes} - covered
        for loop in job.loops:
            due.update(self._files_to_judge_again(loop))

        has_outdated_loop = not self._outdated.isdisjoint(job.loops)
        has_not_run = job.name in self._selected and not job.loops
        if not (due or has_outdated_loop or has_not_run):
            return None
        if job.subagent.per_file:
            return sorted(due)
        # More files can't turn a red verdict on the whole green.
        if job.loops and not has_outdated_loop and verdict_of(job).status not in SETTLED:
            return None
        return sorted(due | covered)

    def _files_to_judge_again(self, loop: Loop) -> Sequence[str]:
        if loop in self._outdated:
            return loop.files
        green = [path for path in loop.files if loop.settled or path in loop.green_files]
        if not green:
            return ()
        touched = self._touched_since_verdict(loop)
        if any(loop.job.subagent.inputs.matches(path) for path in touched):
            return green
        return [path for path in green if path in touched]

    def _touched_since_verdict(self, loop: Loop) -> set[str]:
        touched = self._tree.fixed_since(loop.ended)
        # The verifier repeats a check when a file was saved meanwhile. An agent's word needs a new loop.
        if loop.last and (loop.last.answered or loop.last.call.cached):
            touched |= self._tree.changed_from_outside_since(loop.last_round_began)
        return touched

    def _start_loops(self, job: Job) -> list[Loop]:
        files = self._due_files(job)
        if files is None:
            return []
        job.add_files(files)
        if holder := self._held_back_by(job):
            job.overruled = Verdict("skipped", f"It runs after `{holder}`, which did not end green.")
            return []
        job.overruled = None
        self._session.verifier.catch_up_ledger(LoopScope.whole(job.subagent, files))
        job.release_files(files)
        loops = [job.start_loop(batch) for batch in self._batches(job, files)]
        self._session.progress.queued(job.name, len(loops))
        return loops

    def _batches(self, job: Job, files: Sequence[str]) -> list[Sequence[str]]:
        subagent = job.subagent
        if not files:
            return [()]
        verdicts = self._session.verdicts.of(subagent)
        if not (subagent.per_file and verdicts.may_hit and self._session.health.has_agent(subagent)):
            return batches(subagent, files)
        # Cached files get batches of their own, which then need no call.
        misses, hits = verdicts.split(files, self._tree.listing())
        return batches(subagent, misses) + batches(subagent, hits)
