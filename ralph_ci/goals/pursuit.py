"""One call's work on a goal: the engine's rounds, with the goal's prompt and the goal's verdict."""

from contextlib import suppress

from ralph_ci import guards
from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.text import some_paths
from ralph_ci.engine.calls import Dialogue
from ralph_ci.engine.guarding import guard_edits
from ralph_ci.engine.loop import Job, Loop, Turn
from ralph_ci.engine.rounds import Rounds
from ralph_ci.engine.session import Session
from ralph_ci.goals import model
from ralph_ci.goals.control import read_claim
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.judging import Judgement, judge
from ralph_ci.goals.machine import Forbidden
from ralph_ci.goals.meter import Meter
from ralph_ci.goals.model import Goal
from ralph_ci.goals.prompt import write_prompt
from ralph_ci.goals.sharing import SharedJournal
from ralph_ci.goals.verdict import GoalVerdict, decide, no_verdict, unfinished
from ralph_ci.goals.worker import worker_for
from ralph_ci.system.masking import mask
from ralph_ci.workspace.file_states import Edits

_OVERTAKEN = no_verdict(
    "Another runner has advanced this goal meanwhile, and its round counts. The tokens spent here were added to the "
    "goal's; the edits were not pushed, and are in the work tree and in fixes.patch. Run one runner at a time."
)


class Pursuit:
    def __init__(
        self, session: Session, goal: Goal, journal: Journal, shared: SharedJournal | None, max_rounds: int
    ) -> None:
        self._session, self._journal, self._shared, self._max_rounds = session, journal, shared, max_rounds
        self._goal = goal
        self.meter = Meter(journal)
        self.job = Job(session, worker_for(goal, session.config, max_rounds))
        self._loop = Loop(self.job, ())
        self.job.loops.append(self._loop)
        self._rounds = self._new_rounds()

    def run(self) -> GoalVerdict:
        self._session.progress.queued(self.job.name, 1)
        if self._session.setting.takes_over:
            self._judge_leftovers()
        while True:
            if ending := self._catch_up() or decide(self._goal, self._loop.rounds, self._loop.limits) or self._play():
                return ending

    def _new_rounds(self) -> Rounds:
        dialogue = Dialogue(lambda turn: write_prompt(self._goal, turn), read_claim, self.meter.running_total)
        return Rounds(self._session, dialogue, self._after_call)

    def _judge_leftovers(self) -> None:
        """The edits of a run that was cut short meet the guards now, or a kill would be a way around them."""
        turn = Turn(Loop(Job(self._session, self.job.subagent._replace(name="cut-short")), ()))
        [edits] = guard_edits(self._session, [turn], guards.inspect)
        self.job.remark([*turn.violations, *turn.warnings])
        if self._session.fault:
            raise RalphError(self._session.fault)
        self._commit(edits, "Keep the work of a round that was cut short")

    def _catch_up(self) -> GoalVerdict | None:
        """Takes in what other terminals and runners have done."""
        with self._journal.locked():
            goal = self._journal.latest()
            if goal is None:
                raise RalphError(f"{self._journal.file} was deleted during the round. Restore it.")
            # Only a round played here completes a goal, whatever has been written into the journal.
            if _standing(goal) != _standing(self._goal):
                return _OVERTAKEN
            if goal.status == "active" and goal.budget.spent:
                goal = self._journal.record(model.OutOfTokens())
        self._goal, self.job.budget = goal, goal.budget
        if goal.checks != tuple(check.run for check in self.job.subagent.verify):
            self.job.subagent = self._loop.subagent = worker_for(goal, self._session.config, self._max_rounds)
            self._rounds = self._new_rounds()  # whose verifier remembers no check of the same name
        if goal.status == "active" and goal.budget.running_low:
            self._session.progress.notice(f"Warning: {goal.budget.used:,} of {goal.budget.limit:,} tokens are used.")
        return None

    def _play(self) -> GoalVerdict | None:
        self.meter.open_round(self._goal.budget)
        try:
            [turn] = self._rounds.play([self._loop])
        finally:
            self.meter.after_call(self.job.budget, reached_model=False)
            self.meter.book_time()
        self._rounds.verifier.catch_up()
        if fault := self._session.fault:
            turn.fatal = fault
            self._loop.rounds[-1] = self._loop.rounds[-1]._replace(fatal=fault)
        if not turn.called or (turn.fatal and not turn.tokens and not turn.call_edits):
            return None
        judgement = judge(self._goal, turn)
        if judgement.played.objections:
            self._session.progress.notice(mask(" ".join(judgement.played.objections)))
        try:
            with self._journal.locked():
                return self._conclude(turn, judgement)
        except Interrupted:
            raise
        except RalphError as error:  # the round is judged, so the session can close in order, with its patch
            return no_verdict(str(error))

    def _after_call(self, turn: Turn) -> None:
        self.meter.after_call(self.job.budget, reached_model=not turn.fatal)
        # A check that passes by changing what the agent wrote has then failed.
        self.job.files = sorted({*self.job.files, *turn.call_edits})

    def _conclude(self, turn: Turn, judgement: Judgement) -> GoalVerdict | None:
        played, outcome = judgement
        try:
            self._goal = self._journal.record(played)
        except Forbidden:
            return _OVERTAKEN
        if not self._session.fault:
            self._commit(turn.call_edits, f"Work on {self._goal.slug}, round {played.number}\n\n{played.note}")
        completion = outcome if isinstance(outcome, model.Completed) else None
        if outcome and not (completion and self._shared):
            with suppress(Forbidden):  # paused, cleared or updated meanwhile
                self._goal = self._journal.record(outcome)
        return self._share(self._shared, completion) if self._shared else None

    def _share(self, shared: SharedJournal, completion: model.Completed | None) -> GoalVerdict | None:
        """With a branch, a goal is complete only once the remote says so."""
        goal, overtaken, offer = shared.share(completion)
        if overtaken or goal is None:
            return _OVERTAKEN
        self._goal = goal
        if offer.conflict:
            return no_verdict(offer.conflict)
        if offer.moved and goal.status == "active":
            return unfinished(f"Someone pushed to `{shared.branch}` meanwhile. This round's work was merged with that.")
        return None

    def _commit(self, edits: Edits, message: str) -> None:
        if self._shared is None:
            return
        self._shared.work.commit(self._session.tree.tracker.changes(edits), message)
        if left_out := [path for path, edit in sorted(edits.items()) if edit.opaque]:
            raise RalphError(
                f"{some_paths(left_out)} can't go onto `{self._shared.branch}`: too large, or a nested repository. "
                "Commit or ignore it yourself, then resume the goal."
            )


def _standing(goal: Goal) -> tuple[str, int, bool]:
    """What only a round can change."""
    return goal.id, goal.rounds, goal.status == "complete"
