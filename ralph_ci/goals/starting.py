"""From what `goal start` and `goal resume` ask for to the goal that is worked on."""

import os
from typing import NamedTuple

from ralph_ci.core.budget import Budget
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.text import some_paths
from ralph_ci.goals import model
from ralph_ci.goals.control import slug_of
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.machine import refuse_a_second
from ralph_ci.goals.model import Goal, criteria_of
from ralph_ci.goals.sharing import SharedJournal
from ralph_ci.goals.store import GoalStore
from ralph_ci.workspace.changes import work_tree_changes


class GoalRequest(NamedTuple):
    """The arguments of `goal start`."""

    objective: str
    worded: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    tokens: int | None = None
    again: bool = False

    def names(self, goal: Goal) -> bool:
        """A scheduled job knows nothing of `goal update`."""
        return self.objective == goal.objective or (goal.branch is not None and self.objective == goal.first_objective)

    def new_goal(self) -> Goal:
        slug = slug_of(self.objective) or "goal"
        criteria = criteria_of(self.worded, self.checks)
        return Goal(os.urandom(8).hex(), slug, self.objective, "active", Budget(self.tokens), criteria, self.objective)


def start(place: GoalStore, shared: SharedJournal | None, wish: GoalRequest) -> Goal:
    """Creates the goal or finds it. With a branch it may be in any state, so that a finished one costs nothing."""
    journal = place.journal
    own = journal.latest()
    if own and own.status == "active" and own.branch is None and wish.names(own):
        return _carry_on(journal, _move_to_branch(place, own, shared) if shared else own, wish)
    if shared is None:
        return journal.record(model.Started(wish.new_goal()))
    goal = place.fetch(shared)
    if goal and wish.names(goal) and not (goal.finished and (wish.again or place.branch is None)):
        if goal.status == "complete" and not set(wish.checks) <= set(goal.checks):
            raise UsageError("This goal was completed with other checks than these. Add --again to start it anew.")
        if goal.finished:
            journal.warn(f"This goal ended earlier as {goal.status}, so nothing ran. --again starts it anew.")
        if goal.status == "active":
            return _carry_on(journal, goal, wish)
        return goal
    refuse_a_second(goal)
    if place.branch:
        return _publish(wish.new_goal(), shared)
    return journal.record(model.Started(wish.new_goal()))


def resume(place: GoalStore, shared: SharedJournal | None) -> Goal:
    own = place.journal.latest()
    if shared and own and not own.finished and own.branch is None:
        _move_to_branch(place, own, shared)
    else:
        place.existing(place.fetch(shared) if shared else own)
    return place.journal.record(model.Resumed())


def _move_to_branch(place: GoalStore, own: Goal, shared: SharedJournal) -> Goal:
    if own.rounds and (uncommitted := work_tree_changes(place.repo).files):
        raise UsageError(
            f"The goal's work so far would not reach `{shared.branch}`, since it can't be told from your own "
            f"uncommitted changes ({some_paths(uncommitted)}). Commit it first."
        )
    reader = shared.read()
    theirs = None
    if reader:
        theirs = reader.latest().goal
    if theirs and theirs.id != own.id:
        refuse_a_second(theirs)
    return _publish(own, shared)


def _publish(goal: Goal, shared: SharedJournal) -> Goal:
    taken = shared.share(model.Started(goal._replace(branch=shared.branch))).goal
    if taken is None or taken.id != goal.id:
        raise RalphError(f"Another runner has just started a goal on `{shared.branch}`. Leave it to that one.")
    return taken


def _carry_on(journal: Journal, goal: Goal, wish: GoalRequest) -> Goal:
    if wish.tokens and wish.tokens != goal.budget.limit:
        journal.warn("The goal keeps the budget that it was started with; --tokens counts only for a new goal.")
    if wish.worded and wish.worded != goal.worded:
        journal.warn("The goal keeps its criteria, which differ from --criteria. `goal update` changes them.")
    # Exit 0 must mean that the checks on this command line have passed.
    if wish.checks and wish.checks != goal.checks:
        journal.warn("The goal's checks are now those that --check gives.")
        return journal.record(model.Updated(goal.objective, goal.worded, wish.checks))
    return goal
