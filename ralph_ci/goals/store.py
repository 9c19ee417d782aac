"""Where a command finds its goal: in this work tree's journal, or beside a branch on the remote."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.text import one_line
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.machine import Forbidden, refuse_a_second
from ralph_ci.goals.model import Goal, Steering
from ralph_ci.goals.records import Reader
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.history import is_branch_name
from ralph_ci.workspace.lock import held_by_outer_run
from ralph_ci.workspace.run_folders import state_folder

if TYPE_CHECKING:
    from ralph_ci.goals.sharing import SharedJournal
    from ralph_ci.workspace.remote import Remote


class GoalStore:
    def __init__(
        self,
        repo: Repository,
        state_dir: Path | None,
        branch: str | None,
        remote: Callable[[], "Remote"],
        warn: Callable[[str], None],
    ) -> None:
        if branch is not None and not is_branch_name(repo, branch):
            raise UsageError(f"--branch: `{one_line(branch)}` is no valid branch name. Give another.")
        self.repo = repo
        self.branch = branch
        self._remote = remote
        self.journal = Journal(state_folder(repo, state_dir, create=False), warn)

    def shared(self, branch: str) -> "SharedJournal":
        from ralph_ci.goals.sharing import SharedJournal

        return SharedJournal(self._remote(), branch, self.journal)

    def latest(self) -> Goal | None:
        """Changes nothing, here or on the remote."""
        if self.branch is None:
            return self.journal.latest()
        reader = self.shared(self.branch).read()
        if not reader:
            return None
        return reader.latest().goal

    def goals(self) -> list[Goal]:
        reader: Reader | Journal | None = self.journal
        if self.branch:
            reader = self.shared(self.branch).read()
        if not reader:
            return []
        return reader.goals()

    def fetch(self, shared: "SharedJournal") -> Goal | None:
        """Makes the branch's goal, if it has one, the latest here."""
        own = self.journal.latest()
        if own and own.branch != shared.branch:
            refuse_a_second(own)
        goal, overtaken, offer = shared.share()
        if overtaken:
            self.journal.warn("Another runner has advanced the goal, so a round played here and not pushed is void.")
        if offer.conflict:
            self.journal.warn(offer.conflict)
        return goal

    def existing(self, goal: Goal | None) -> Goal:
        if goal is None:
            where = "here (--branch names one on the remote)"
            if self.branch:
                where = f"on `{self.branch}`"
            raise Forbidden(f"There is no goal {where}. Start one with `ralph-ci goal start`.")
        return goal

    def steer(self, event_for: Callable[[Goal], Steering]) -> Goal:
        """A goal with a branch is steered on the remote too, where a runner on any machine sees it."""
        branch = self.branch or self.existing(self.journal.latest()).branch
        with self.journal.locked():
            if branch is None:
                return self.journal.record(event_for(self.existing(self.journal.latest())))
            shared = self.shared(branch)
            own = self.journal.latest()
            try:
                goal = self.fetch(shared)
            except RalphError as error:
                if own is None or own.branch != branch:
                    raise
                self.journal.record(event_for(own))
                raise RalphError(f"That is recorded here, but will reach the remote only later: {error}") from None
            self.journal.record(event_for(self.existing(goal)))
            return self.existing(shared.share().goal)

    def refuse_from_inside_a_loop(self) -> None:
        if held_by_outer_run(self.repo):
            raise UsageError("An agent or a check can't start, resume or update a goal. Use a terminal of your own.")
