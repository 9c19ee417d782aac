"""The whole run: every subagent's loops, again where later edits reach them, until nothing moves."""

import time
from collections import deque
from collections.abc import Sequence

from ralph_ci.core.results import SETTLED
from ralph_ci.core.text import some_paths
from ralph_ci.core.verdict import Verdict, decide
from ralph_ci.engine.loop import Job, Loop, Turn
from ralph_ci.engine.overlap import may_share, runs_alone
from ralph_ci.engine.rounds import Rounds
from ralph_ci.engine.routing import Router, Selection, batches
from ralph_ci.engine.session import Session
from ralph_ci.engine.tally import verdict_of
from ralph_ci.workspace.file_states import Edits

MORE_PASSES = 3


class Schedule:
    def __init__(self, session: Session, router: Router, selections: Sequence[Selection]) -> None:
        self._session, self._router = session, router
        self._rounds = Rounds(session, on_edits=self._take_in_new_files)
        self._selected = {selection.subagent.name: selection.files for selection in selections}
        self._workers = [Job(session, one, self._selected.get(one.name, ())) for one in router.subagents()]
        self._by_name = {job.name: job for job in self._workers}
        gate = router.gate()
        self._gate = [Job(session, gate, self._selected.get(gate.name, ()))] if gate else []
        self._again: set[Loop] = set()

    @property
    def jobs(self) -> list[Job]:
        """Those that were selected, at the start or by a later edit."""
        return [job for job in self._workers + self._gate if job.name in self._selected or job.loops or job.overruled]

    def run(self) -> None:
        self._converge(self._workers)
        if self._gate:
            self._converge(self._workers + self._gate)

    def converged_fixes(self) -> Edits:
        """The fixes to files that no red loop has touched."""
        doubtful = {path for job in self.jobs if job.overruled for path in job.edited}
        for loop in (loop for job in self.jobs for loop in job.loops):
            if not (loop.verdict and loop.verdict.status in SETTLED):
                doubtful.update(loop.edits)
        return {path: edit for path, edit in self._session.tree.fixes.items() if path not in doubtful}

    def _converge(self, jobs: Sequence[Job]) -> None:
        for _ in range(1 + MORE_PASSES):
            self._pass(jobs)
            if self._session.fault:
                return
            if not any(map(self._has_work, jobs)):
                self._check_again(jobs)
            if not any(map(self._has_work, jobs)):
                return
        self._check_again(jobs)
        for job in list(filter(self._has_work, jobs)):
            moving = some_paths(self._due_files(job) or []) or "The files that its checks read"
            reason = f"{moving} kept changing after it had ended. Look for subagents or checks that undo each other."
            job.overruled = Verdict("oscillating", reason)

    def _has_work(self, job: Job) -> bool:
        return not self._held_back_by(job) and self._due_files(job) is not None

    def _held_back_by(self, job: Job) -> str | None:
        for other in filter(None, map(self._by_name.get, job.subagent.after)):
            is_held_back = other.overruled and other.overruled.status == "skipped"
            if is_held_back or (other.loops and other.subagent.required and verdict_of(other).status not in SETTLED):
                return other.name
        return None

    def _due_files(self, job: Job) -> list[str] | None:
        """The files that need a loop now; None when none is needed."""
        if job.overruled and job.overruled.status == "oscillating":
            return None
        tree = self._session.tree
        covered = {path for loop in job.loops for path in loop.files}
        due = {*job.files, *self._router.matched(job.subagent, sorted(tree.fixes))} - covered
        for loop in job.loops:
            if loop in self._again:
                due.update(loop.files)
            elif loop.verdict and loop.verdict.status in SETTLED and loop.fixes_at_end != tree.fixes:
                touched = tree.touched_since(loop.fixes_at_end)
                all_due = any(map(job.subagent.inputs.matches, touched))
                due.update(loop.files if all_due else touched.intersection(loop.files))
        rerun = not self._again.isdisjoint(job.loops)
        if not (due or rerun or (job.name in self._selected and not job.loops)):
            return None
        if job.subagent.per_file:
            return sorted(due)
        return sorted(due | covered) if rerun or not job.loops or verdict_of(job).status in SETTLED else None

    def _new_loops(self, job: Job) -> list[Loop]:
        files = self._due_files(job)
        if files is None:
            return []
        job.files = sorted({*job.files, *files})
        if holder := self._held_back_by(job):
            job.overruled = Verdict("skipped", f"It runs after `{holder}`, which did not end green.")
            return []
        job.overruled = None
        taken = set(files)
        for loop in job.loops:
            loop.files = [path for path in loop.files if path not in taken]
        job.loops = [loop for loop in job.loops if loop.files]
        groups: Sequence[Sequence[str]] = [files]
        if job.subagent.per_file and job.has_agent and job.verdicts.may_hit and files:
            groups = job.verdicts.split(files, self._session.tree.listing())
        loops = [Loop(job, batch) for group in groups for batch in batches(job.subagent, group)] or [Loop(job, ())]
        job.loops += loops
        self._session.progress.queued(job.name, len(loops))
        return loops

    def _pass(self, jobs: Sequence[Job]) -> None:
        upcoming, waiting = deque(jobs), deque[Loop]()
        active: list[Loop] = []
        while not self._session.fault:
            while len(active) < self._session.width and not any(map(runs_alone, active)):
                if waiting and all(may_share(waiting[0], other) for other in active):
                    active.append(waiting.popleft())
                elif not waiting and upcoming and not any(one.job.name in upcoming[0].subagent.after for one in active):
                    waiting.extend(self._new_loops(upcoming.popleft()))
                else:
                    break
            if not active:
                return
            self._play(active)
            active = [loop for loop in active if loop.verdict is None]

    def _play(self, loops: Sequence[Loop]) -> None:
        started = time.monotonic()
        self._rounds.play(loops)
        for job in {loop.job for loop in loops}:
            job.seconds += time.monotonic() - started
        for loop in loops:
            loop.verdict = decide(loop.rounds, loop.limits)
            if loop.verdict:
                loop.fixes_at_end = dict(self._session.tree.fixes)
                self._session.progress.loop_ended(loop.job.name, loop.verdict.status)

    def _take_in_new_files(self, turn: Turn) -> None:
        """What a loop edits within its own rules becomes its own, or `{files}` would never show it to a check."""
        edited = sorted({*turn.fix_edits, *turn.call_edits})
        if new := edited and set(self._router.matched(turn.subagent, edited)).difference(turn.job.files):
            turn.loop.files, turn.job.files = sorted({*turn.loop.files, *new}), sorted({*turn.job.files, *new})

    def _check_again(self, jobs: Sequence[Job]) -> None:
        """Every check that saw an older tree runs once more. A loop whose checks now say otherwise runs again."""
        verifier = self._rounds.verifier
        verifier.forget_overtaken()
        for loop in (loop for job in jobs for loop in job.loops):
            if loop.last and loop.verdict and loop.verdict.status in ("passed", "fixed", "stalled", "exhausted"):
                was_failing = loop.verification.open_failures > 0
                loop.verification = verifier.verify(loop.last, "final")
                failing = loop.verification.open_failures > 0 or loop.verification.broken is not None
                if (failing and loop.verdict.status in SETTLED) or (was_failing and not failing):
                    self._again.add(loop)
        verifier.catch_up()
