"""One call's rounds on a goal: each is played by the engine, judged, written into the journal and shared."""

from contextlib import suppress
from dataclasses import replace

from ralph_ci import guards
from ralph_ci.core.config import Subagent
from ralph_ci.core.errors import RED, Interrupted, RalphError
from ralph_ci.core.text import one_line, some_paths
from ralph_ci.core.trees import Edits, copyable
from ralph_ci.core.verdict import Limits
from ralph_ci.engine.leftovers import judge_of_leftovers
from ralph_ci.engine.loop import Job
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.review.gate import AGENT, Editor
from ralph_ci.engine.round import RoundRunner
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import open_site
from ralph_ci.engine.verify.verifier import BEFORE_ITS_TURN
from ralph_ci.engine.work_tree import combined_edits
from ralph_ci.git.trees import CommitTree
from ralph_ci.goals import model
from ralph_ci.goals.evidence import Citable
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.judging import JudgedRound, judge
from ralph_ci.goals.last_gate import LastGate
from ralph_ci.goals.machine import Forbidden
from ralph_ci.goals.meter import Meter
from ralph_ci.goals.model import Goal
from ralph_ci.goals.policy import GoalPolicy, worker_for
from ralph_ci.goals.sharing import SharedJournal
from ralph_ci.goals.verdict import GoalVerdict, decide, no_verdict, unfinished
from ralph_ci.goals.work import GoalWork
from ralph_ci.worktree.leftovers import was_allowed

_OVERTAKEN = no_verdict(
    "Another runner has advanced this goal meanwhile, and its round counts. The tokens spent here were added to the "
    "goal's; the edits were not pushed, and are in the work tree and in fixes.patch. Run one runner at a time."
)


class Pursuit:
    def __init__(
        self,
        session: Session,
        goal: Goal,
        worker: Subagent,
        meter: Meter,
        journal: Journal,
        shared: SharedJournal | None,
    ) -> None:
        self.session = session
        self.meter = meter
        self.job = Job(worker)
        self._journal = journal
        self._shared = shared
        self._loop = self.job.start_loop(())
        self.last_gate = LastGate(session, goal)
        self._policy = GoalPolicy(goal, self.last_gate.subagent)
        # The ledger must see the last gate's tests before the agent can switch one off.
        self._rounds = RoundRunner(session, self._policy, self.last_gate.scopes())
        self._leftovers = judge_of_leftovers(session, worker)
        repo = session.context.repo
        start = CommitTree(repo, goal.base) if goal.base and repo.commit_id(goal.base) else None
        session.verifier.tidied.go_on_from(start, worker.name, goal.changed_files, goal.tidied_files)
        self._work = GoalWork(session, goal, start)
        self._fixed_by_gate: Edits = {}
        """In the round that is being judged."""

    def run(self) -> GoalVerdict:
        verdict = self._pursue()
        if self._policy.goal.finished and not self.session.tree.fault:
            warnings = self._work.report_earlier_calls(self._loop.scope)
            self.job.add_review(Review(warnings=tuple(warnings)))
        return verdict

    def _pursue(self) -> GoalVerdict:
        self.session.progress.queued(self.job.name, 1)
        if self.session.context.takes_over:
            self._take_over()
        # Lost tests only keep the goal from completing, since its agent can bring them back.
        if refusals := [refusal for refusal in self._leftovers() if not refusal.can_be_mended]:
            self.job.add_review(Review(violations=tuple(found for refusal in refusals for found in refusal.findings)))
            return GoalVerdict(RED, "blocked", " ".join(refusal.reason for refusal in refusals))
        while True:
            if not self._catch_up():
                return _OVERTAKEN
            if verdict := decide(self._policy.goal, self._loop.rounds, self._limits()):
                return verdict
            record = self._play_round()
            if verdict := self._conclude(record):
                return verdict

    def _limits(self) -> Limits:
        return self._rounds.limits(self.job.subagent)

    def _take_over(self) -> None:
        """The edits of a run that was cut short meet the guards now, or a kill would be a way around them."""
        context = self.session.context
        tree = self.session.tree
        site = open_site(context, self._loop.scope, serial=BEFORE_ITS_TURN)
        is_allowed = context.allows_test_changes or was_allowed(context.state.undo_record(context.takes_over))
        author = AGENT._replace(guards=guards.inspect_fix) if is_allowed else AGENT
        [review] = self._rounds.gate.admit(self._rounds.gate.take_over(author, [Editor(site)]))
        self.job.add_review(review)
        if tree.fault:
            raise RalphError(tree.fault)
        self._commit(review.accepted, "Keep the work of a round that was cut short")

    def _catch_up(self) -> bool:
        """Takes in what other terminals have done. False where another runner has played a round."""
        with self._journal.locked():
            goal = self._journal.latest()
            if goal is None:
                raise RalphError(f"{self._journal.file} was deleted during the round. Restore it.")
            # Only a round played here completes a goal, whatever has been written into the journal.
            if _progress_of(goal) != _progress_of(self._policy.goal):
                return False
            if goal.status == "active" and goal.budget.spent:
                goal = self._journal.record(model.OutOfTokens())
        self._policy.goal = goal
        self.meter.follow(goal.budget)
        # `goal update` may have exchanged the checks.
        self.job.subagent = worker_for(goal, self.session.context.config, self.job.subagent.max_rounds)
        if goal.status == "active" and goal.budget.running_low:
            self.session.progress.notice(f"Warning: {goal.budget.used:,} of {goal.budget.limit:,} tokens are used.")
        return True

    def _play_round(self) -> RoundRecord:
        context = self.session.context
        try:
            [record] = self._rounds.play([self._loop.next_round(context, self._limits())])
        finally:
            self.meter.book_time()
        self.session.progress.round_ended(self.job.name, self._loop.add_round(record, context.folder))
        return record

    def _conclude(self, record: RoundRecord) -> GoalVerdict | None:
        """Judges a round and records it. Gives a verdict only where that ends the call."""
        came_to_nothing = record.fatal and not record.call.tokens and not record.call_review.accepted
        if not record.call.called or came_to_nothing:
            return None
        self._fixed_by_gate = {}
        judged = judge(self._policy.goal, record, self._citable(), lambda: self._last_objections(record))
        if judged.played.objections:
            self.session.progress.notice(" ".join(judged.played.objections))
        try:
            with self._journal.locked():
                verdict = self._record(judged, combined_edits(record.call_review.accepted, self._fixed_by_gate))
        except Interrupted:
            raise
        except RalphError as error:  # the round is judged, so the session can close in order, with its patch
            return no_verdict(str(error))
        if verdict is None and self.last_gate.fault:
            return no_verdict(self.last_gate.fault)
        return verdict

    def _last_objections(self, record: RoundRecord) -> list[str]:
        objections, review = self.last_gate.ask(record.site, self._rounds.fixer)
        self.job.add_review(review)
        self._fixed_by_gate = review.accepted
        for refusal in () if objections else self._leftovers():
            objections += [refusal.reason, *(one_line(str(finding), 400) for finding in refusal.findings)]
        return objections

    def _citable(self) -> Citable:
        context = self.session.context
        root = context.repo.root.resolve()
        own_folders = (context.folder, context.state.path, root / ".ralph-ci")
        inside_the_project = tuple(folder for folder in own_folders if not root.is_relative_to(folder))
        return Citable(root, self.job.subagent.workdir, inside_the_project)

    def _record(self, judged: JudgedRound, edits: Edits) -> GoalVerdict | None:
        goal = self._policy.goal
        tidied = self.session.verifier.tidied.as_left()
        new_files = self.session.tree.fixes.keys() - goal.changed_files if goal.verify or tidied else ()
        work = self._work.changed_in_this_call()
        played = replace(judged.played, new_files=tuple(sorted(new_files)), tidied_files=tidied, work=work)
        outcome = judged.outcome
        try:
            self._policy.goal = self._journal.record(played)
        except Forbidden:
            return _OVERTAKEN
        if not self.session.tree.fault:
            self._commit(edits, f"Work on {self._policy.goal.slug}, round {played.number}\n\n{played.note}")

        # With a branch, a goal is complete only once the remote says so.
        if self._shared and isinstance(outcome, model.Completed):
            return self._share(self._shared, outcome)
        if outcome:
            with suppress(Forbidden):  # paused, cleared or updated meanwhile
                self._policy.goal = self._journal.record(outcome)
        if self._shared:
            return self._share(self._shared, None)
        return None

    def _share(self, shared: SharedJournal, completion: model.Completed | None) -> GoalVerdict | None:
        goal, overtaken, offer = shared.share(completion)
        if overtaken or goal is None:
            return _OVERTAKEN
        self._policy.goal = goal
        if offer.conflict:
            return no_verdict(offer.conflict)
        if offer.moved and goal.status == "active":
            return unfinished(f"Someone pushed to `{shared.branch}` meanwhile. This round's work was merged with that.")
        return None

    def _commit(self, edits: Edits, message: str) -> None:
        """Adds `edits` to the work for the goal's branch, if it has one."""
        if self._shared is None:
            return
        self._shared.work.commit(copyable(edits), message)
        if left_out := sorted(path for path, edit in edits.items() if edit.opaque):
            raise RalphError(
                f"{some_paths(left_out)} can't go onto `{self._shared.branch}`: too large, or a nested repository. "
                "Commit or ignore it yourself, then resume the goal."
            )


def _progress_of(goal: Goal) -> tuple[str, int, bool]:
    """What only a round can change."""
    return goal.id, goal.rounds, goal.status == "complete"
