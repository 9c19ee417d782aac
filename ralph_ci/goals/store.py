"""Where a command finds its goal: in this work tree's journal, or beside a branch on the remote."""

from collections.abc import Callable
from pathlib import Path

from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.text import one_line
from ralph_ci.git.history import is_branch_name
from ralph_ci.git.remote import Remote
from ralph_ci.git.repository import Repository
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.machine import Forbidden, refuse_a_second
from ralph_ci.goals.model import Goal, Steering
from ralph_ci.goals.records import DatedGoal
from ralph_ci.goals.sharing import SharedJournal
from ralph_ci.worktree.lock import held_by_outer_run
from ralph_ci.worktree.run_folders import state_folder


class GoalStore:
    def __init__(
        self,
        repo: Repository,
        state_dir: Path | None,
        branch: str | None,
        remote: Callable[[], Remote],
        warn: Callable[[str], None],
    ) -> None:
        """`branch` is the value of --branch. `remote` is called only for a goal that has a branch."""
        if branch is not None and not is_branch_name(repo, branch):
            raise UsageError(f"--branch: `{one_line(branch)}` is no valid branch name. Give another.")
        self.repo = repo
        self.branch = branch
        self._open_remote = remote
        self.state = state_folder(repo, state_dir)
        self.journal = Journal(self.state, warn)

    def shared(self, branch: str) -> SharedJournal:
        return SharedJournal(self._open_remote(), branch, self.journal)

    def latest(self) -> Goal | None:
        """Reads the latest goal's state, and changes nothing here or on the remote."""
        if self.branch is None:
            return self.journal.latest()
        return self.shared(self.branch).latest()

    def goals(self) -> list[DatedGoal]:
        """Reads each goal's last state, oldest first."""
        if self.branch is None:
            return self.journal.goals()
        return self.shared(self.branch).goals()

    def fetch(self, shared: SharedJournal) -> Goal | None:
        """Makes the branch's goal, if it has one, the latest here."""
        local_goal = self.journal.latest()
        if local_goal and local_goal.branch != shared.branch:
            refuse_a_second(local_goal)
        result = shared.share()
        if result.overtaken:
            self.journal.warn("Another runner has advanced the goal, so a round played here and not pushed is void.")
        if result.offer.conflict:
            self.journal.warn(result.offer.conflict)
        return result.goal

    def existing(self, goal: Goal | None) -> Goal:
        """Gives `goal`, or tells the user that there is none."""
        if goal is not None:
            return goal
        where = f"on `{self.branch}`" if self.branch else "here (--branch names one on the remote)"
        raise Forbidden(f"There is no goal {where}. Start one with `ralph-ci goal start`.")

    def steer(self, event_for: Callable[[Goal], Steering]) -> Goal:
        """Records the user's event for the latest goal, and gives the state after it."""
        branch = self.branch or self.existing(self.journal.latest()).branch
        with self.journal.locked():
            if branch is not None:
                return self._steer_on_branch(branch, event_for)
            goal = self.existing(self.journal.latest())
            return self.journal.record(event_for(goal))

    def _steer_on_branch(self, branch: str, event_for: Callable[[Goal], Steering]) -> Goal:
        """Records the event on the remote too, where a runner on any machine sees it."""
        shared = self.shared(branch)
        local_goal = self.journal.latest()
        try:
            remote_goal = self.fetch(shared)
        except RalphError as error:
            if local_goal is None or local_goal.branch != branch:
                raise
            self.journal.record(event_for(local_goal))
            raise RalphError(f"That is recorded here, but will reach the remote only later: {error}") from None
        goal = self.existing(remote_goal)
        self.journal.record(event_for(goal))
        return self.existing(shared.share().goal)

    def refuse_from_inside_a_loop(self) -> None:
        if held_by_outer_run(self.repo):
            raise UsageError("An agent or a check can't start, resume or update a goal. Use a terminal of your own.")
