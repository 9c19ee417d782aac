"""Finds or creates the goal that `goal start` and `goal resume` work on."""

import os
from typing import NamedTuple

from ralph_ci.core.budget import Budget
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.text import some_paths
from ralph_ci.git.changes import work_tree_changes
from ralph_ci.goals import model
from ralph_ci.goals.control import slug_of
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.machine import refuse_a_second
from ralph_ci.goals.model import Goal, criteria_of
from ralph_ci.goals.sharing import SharedJournal
from ralph_ci.goals.store import GoalStore


class GoalRequest(NamedTuple):
    """The arguments of `goal start`."""

    objective: str
    worded: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    tokens: int | None = None
    again: bool = False
    verify: bool = True

    def names(self, goal: Goal) -> bool:
        """Whether this asks for `goal`."""
        if self.objective == goal.objective:
            return True
        # A scheduled job knows nothing of `goal update`, and goes on giving the first objective.
        return goal.branch is not None and self.objective == goal.first_objective

    def new_goal(self, base: str | None) -> Goal:
        return Goal(
            id=os.urandom(8).hex(),
            slug=slug_of(self.objective) or "goal",
            objective=self.objective,
            status="active",
            budget=Budget(self.tokens),
            criteria=criteria_of(self.worded, self.checks),
            first_objective=self.objective,
            verify=self.verify,
            verify_subagents=self.verify,
            base=base or "",
        )


def start(store: GoalStore, shared: SharedJournal | None, request: GoalRequest) -> Goal:
    """Creates the goal, or finds the one that `request` names."""
    local_goal = store.journal.latest()
    if local_goal and _continues_local_goal(request, local_goal):
        if shared:
            local_goal = _move_to_branch(store, local_goal, shared)
        return _continue_goal(store.journal, local_goal, request)
    if shared:
        return _start_with_shared_journal(store, shared, request)
    return store.journal.record(model.Started(request.new_goal(store.repo.head)))


def resume(store: GoalStore, shared: SharedJournal | None, context: str) -> Goal:
    """Makes the latest goal active. With `shared`, an unfinished local goal moves to that branch first."""
    local_goal = store.journal.latest()
    if shared is None:
        store.existing(local_goal)
    elif local_goal and not local_goal.finished and local_goal.branch is None:
        _move_to_branch(store, local_goal, shared)
    else:
        store.existing(store.fetch(shared))
    return store.journal.record(model.Resumed(context))


def _continues_local_goal(request: GoalRequest, goal: Goal) -> bool:
    return goal.status == "active" and goal.branch is None and request.names(goal)


def _start_with_shared_journal(store: GoalStore, shared: SharedJournal, request: GoalRequest) -> Goal:
    """`shared` is that of --branch, or without the flag, that of the unfinished goal's own branch."""
    goal = store.fetch(shared)
    if goal and request.names(goal):
        if goal.status == "active":
            return _continue_goal(store.journal, goal, request)
        if not goal.finished:
            return goal
        # A scheduled job asks for its goal every night, which must cost nothing once the goal has ended.
        if store.branch is not None and not request.again:
            return _keep_finished_goal(store.journal, goal, request)
    refuse_a_second(goal)
    if store.branch:
        return _publish(request.new_goal(store.repo.head), shared)
    return store.journal.record(model.Started(request.new_goal(store.repo.head)))


def _keep_finished_goal(journal: Journal, goal: Goal, request: GoalRequest) -> Goal:
    other_checks = set(request.checks) - set(goal.checks)
    if goal.status == "complete" and other_checks:
        raise UsageError("This goal was completed with other checks than these. Add --again to start it anew.")
    journal.warn(f"This goal ended earlier as {goal.status}, so nothing ran. --again starts it anew.")
    return goal


def _continue_goal(journal: Journal, goal: Goal, request: GoalRequest) -> Goal:
    """Takes over the request's checks, and warns of its other arguments that the goal doesn't follow."""
    if request.tokens and request.tokens != goal.budget.limit:
        journal.warn("The goal keeps the budget that it has. `goal update --tokens` changes it.")
    if goal.verify and not request.verify:
        journal.warn("The goal keeps its last gate; --no-verify counts only for a new goal.")
    if request.worded and request.worded != goal.worded:
        journal.warn("The goal keeps its criteria, which differ from --criteria. `goal update` changes them.")
    # Exit 0 must mean that the checks on this command line have passed.
    if request.checks and request.checks != goal.checks:
        journal.warn("The goal's checks are now those that --check gives.")
        return journal.record(model.Updated(goal.objective, goal.worded, request.checks))
    return goal


def _move_to_branch(store: GoalStore, local_goal: Goal, shared: SharedJournal) -> Goal:
    """Gives a goal that had no branch one, with its rounds and budget so far."""
    if local_goal.rounds:
        uncommitted = work_tree_changes(store.repo).files
        if uncommitted:
            raise UsageError(
                f"The goal's work so far would not reach `{shared.branch}`, since it can't be told from your own "
                f"uncommitted changes ({some_paths(uncommitted)}). Commit it first."
            )
    remote_goal = shared.latest()
    if remote_goal and remote_goal.id != local_goal.id:
        refuse_a_second(remote_goal)
    return _publish(local_goal, shared)


def _publish(goal: Goal, shared: SharedJournal) -> Goal:
    """Starts `goal` in the branch's journal, unless another runner gets there first."""
    event = model.Started(goal._replace(branch=shared.branch))
    remote_goal = shared.share(event).goal
    if remote_goal is None or remote_goal.id != goal.id:
        raise RalphError(f"Another runner has just started a goal on `{shared.branch}`. Leave it to that one.")
    return remote_goal
