"""The state machine: what each event makes of a goal, and which events its state forbids. No I/O."""

from collections.abc import Mapping

from ralph_ci.core.errors import UsageError
from ralph_ci.core.text import one_line
from ralph_ci.goals import model
from ralph_ci.goals.model import Event, Goal, State, criteria_of

KEPT_NOTES = 12
_LEADS_TO: Mapping[State, tuple[State, ...]] = {
    "active": ("active", "paused", "blocked", "complete", "budget_limited", "cancelled"),
    "paused": ("active", "cancelled"),
    "blocked": ("active", "cancelled"),
}


class Forbidden(UsageError):
    pass


def apply(goal: Goal | None, event: Event) -> Goal:
    """`goal` is the latest one, if there has been any. Raises Forbidden."""
    if isinstance(event, model.Copied):
        return event.goal
    if isinstance(event, model.Started):
        refuse_a_second(goal)
        return event.goal
    if goal is None:
        raise Forbidden("There is no goal. Start one with `ralph-ci goal start`.")
    match event:
        case model.Spent():  # what was paid for counts, whatever has become of the goal meanwhile
            budget = goal.budget.after_call(event.tokens, event.had_wrap_up_order and goal.budget.orders_wrap_up)
            return goal._replace(budget=budget, seconds=round(goal.seconds + event.seconds, 3))
        case model.Played():
            return _after_round(goal, event)
        case model.OutOfTokens():
            if not goal.budget.spent:
                raise Forbidden("The budget is not spent.")
            return _moved(goal, "budget_limited")
        case model.CriteriaStated() | model.Completed() | model.Blocked():
            return _after_outcome(goal, event)
    return _steered(goal, event)


def refuse_a_second(goal: Goal | None) -> None:
    if goal and not goal.finished:
        where = ""
        if goal.branch:
            where = f" on `{goal.branch}`"
        raise Forbidden(
            f'The goal "{one_line(goal.objective, 80)}"{where} is {goal.status}, and one goal is unfinished at a time. '
            "Use `ralph-ci goal resume` to go on, `goal update` to reshape it, or `goal clear` to give it up."
        )


def _refuse_finished(goal: Goal) -> None:
    if goal.finished:
        raise Forbidden(f"The goal is {goal.status}, which is final. Start another with `ralph-ci goal start`.")


def _moved(goal: Goal, status: State) -> Goal:
    _refuse_finished(goal)
    if status not in _LEADS_TO[goal.status]:
        raise Forbidden(f"The goal is {goal.status}. Go on with `ralph-ci goal resume`, or end it with `goal clear`.")
    return goal._replace(status=status)


def _steered(goal: Goal, event: model.Steering) -> Goal:
    match event:
        case model.Resumed():
            return _moved(goal, "active")._replace(blocker=None)
        case model.Paused():
            return _moved(goal, "paused")
        case model.Cleared():
            return _moved(goal, "cancelled")
    _refuse_finished(goal)
    return goal._replace(
        objective=event.objective,
        criteria=criteria_of(event.worded, event.checks),
        revision=goal.revision + 1,
        changed_from=goal.changed_from or goal.objective,
        objections=(),
    )


def _after_round(goal: Goal, event: model.Played) -> Goal:
    if event.number != goal.rounds + 1 or goal.status in ("complete", "budget_limited"):
        raise Forbidden("Another runner has advanced the goal meanwhile.")
    goal = goal._replace(rounds=event.number, notes=(*goal.notes, event.note)[-KEPT_NOTES:])
    same_criteria = [criterion[:2] for criterion in event.criteria] == [criterion[:2] for criterion in goal.criteria]
    if event.revision != goal.revision or not same_criteria:
        return goal
    return goal._replace(criteria=event.criteria, objections=event.objections, changed_from="")


def _after_outcome(goal: Goal, event: model.Outcome) -> Goal:
    if event.revision != goal.revision:
        raise Forbidden("The goal was updated during the round.")
    match event:
        case model.Blocked():
            return _moved(goal, "blocked")._replace(blocker=event.reason)
        case model.Completed():
            if goal.objections or not goal.criteria or not all(criterion.evidence for criterion in goal.criteria):
                raise Forbidden("Not every criterion has evidence.")
            return _moved(goal, "complete")
    _refuse_finished(goal)
    if goal.criteria:
        raise Forbidden("The criteria are set.")
    return goal._replace(slug=event.slug or goal.slug, criteria=criteria_of(event.worded, ()))
