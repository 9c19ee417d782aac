"""The state machine: what each event makes of a goal, and which events its state forbids. No I/O."""

from collections.abc import Mapping, Sequence

from ralph_ci.core.errors import UsageError
from ralph_ci.core.text import one_line
from ralph_ci.goals import model
from ralph_ci.goals.model import Criterion, Event, Goal, State, criteria_of

KEPT_NOTES = 12
_NEXT_STATES: Mapping[State, tuple[State, ...]] = {
    "active": ("active", "paused", "blocked", "complete", "budget_limited", "cancelled"),
    "paused": ("active", "cancelled"),
    "blocked": ("active", "cancelled"),
}


class Forbidden(UsageError):
    """The goal's state doesn't allow this event."""


def apply(goal: Goal | None, event: Event) -> Goal:
    """Gives the state after `event`. `goal` is the latest goal, if there has been any. Raises Forbidden."""
    if isinstance(event, model.Copied):
        return event.goal
    if isinstance(event, model.Started):
        refuse_a_second(goal)
        return event.goal
    if goal is None:
        raise Forbidden("There is no goal. Start one with `ralph-ci goal start`.")
    match event:
        case model.Spent():
            return _after_spending(goal, event)
        case model.Played():
            return _after_round(goal, event)
        case model.OutOfTokens():
            if not goal.budget.spent:
                raise Forbidden("The budget is not spent.")
            return _with_status(goal, "budget_limited")
        case model.CriteriaStated() | model.Completed() | model.Blocked():
            return _after_outcome(goal, event)
        case model.Resumed() | model.Paused() | model.Cleared() | model.Updated() | model.BudgetChanged():
            return _after_steering(goal, event)


def refuse_a_second(goal: Goal | None) -> None:
    """Forbids another goal while `goal` is unfinished."""
    if goal is None or goal.finished:
        return
    where = f" on `{goal.branch}`" if goal.branch else ""
    raise Forbidden(
        f'The goal "{one_line(goal.objective, 80)}"{where} is {goal.status}, and one goal is unfinished at a time. '
        "Use `ralph-ci goal resume` to go on, `goal update` to reshape it, or `goal clear` to give it up."
    )


def _refuse_finished(goal: Goal) -> None:
    if goal.finished:
        raise Forbidden(f"The goal is {goal.status}, which is final. Start another with `ralph-ci goal start`.")


def _with_status(goal: Goal, status: State) -> Goal:
    _refuse_finished(goal)
    if status not in _NEXT_STATES[goal.status]:
        raise Forbidden(f"The goal is {goal.status}. Go on with `ralph-ci goal resume`, or end it with `goal clear`.")
    return goal._replace(status=status)


def _after_spending(goal: Goal, event: model.Spent) -> Goal:
    """Never forbidden: what was paid for counts, whatever has become of the goal meanwhile."""
    was_wrap_up_call = event.had_wrap_up_order and goal.budget.orders_wrap_up
    return goal._replace(
        budget=goal.budget.after_call(event.tokens, was_wrap_up_call),
        seconds=round(goal.seconds + event.seconds, 3),
    )


def _after_steering(goal: Goal, event: model.Steering) -> Goal:
    match event:
        case model.Resumed():
            return _with_status(goal, "active")._replace(blocker=None, answers=_with_answer(goal, event.context))
        case model.BudgetChanged():
            _refuse_finished(goal)
            budget = goal.budget._replace(limit=event.limit)
            # A raised budget gets a wrap-up round of its own.
            return goal._replace(budget=budget._replace(wrapped_up=budget.wrapped_up and budget.orders_wrap_up))
        case model.Paused():
            return _with_status(goal, "paused")
        case model.Cleared():
            return _with_status(goal, "cancelled")
        case model.Updated():
            _refuse_finished(goal)
            return goal._replace(
                objective=event.objective,
                criteria=criteria_of(event.worded, event.checks),
                revision=goal.revision + 1,
                changed_from=goal.changed_from or goal.objective,
                objections=(),
            )


def _with_answer(goal: Goal, text: str) -> tuple[model.UserAnswer, ...]:
    answer = model.UserAnswer(text, goal.blocker or "")
    if not text or answer in goal.answers:
        return goal.answers
    return (*goal.answers, answer)


def _after_round(goal: Goal, event: model.Played) -> Goal:
    is_next_round = event.number == goal.rounds + 1
    ended_by_a_runner = goal.status in ("complete", "budget_limited")
    if not is_next_round or ended_by_a_runner:
        raise Forbidden("Another runner has advanced the goal meanwhile.")
    notes = (*goal.notes, event.note)
    changed_files = tuple(sorted({*goal.changed_files, *event.new_files}))
    goal = goal._replace(rounds=event.number, notes=notes[-KEPT_NOTES:], changed_files=changed_files)
    work = {file.path: file for file in (*goal.work, *event.work)}
    goal = goal._replace(tidied_files=event.tidied_files, work=tuple(sorted(work.values())))

    # A round that was played for an older objective or other criteria counts, but its evidence doesn't.
    if event.revision != goal.revision:
        return goal
    if _without_evidence(event.criteria) != _without_evidence(goal.criteria):
        return goal
    return goal._replace(criteria=event.criteria, objections=event.objections, changed_from="")


def _without_evidence(criteria: Sequence[Criterion]) -> list[Criterion]:
    return [Criterion(criterion.text, criterion.is_check) for criterion in criteria]


def _after_outcome(goal: Goal, event: model.Outcome) -> Goal:
    if event.revision != goal.revision:
        raise Forbidden("The goal was updated during the round.")
    match event:
        case model.Blocked():
            return _with_status(goal, "blocked")._replace(blocker=event.reason)
        case model.Completed():
            if not _is_proven(goal):
                raise Forbidden("Not every criterion has evidence.")
            return _with_status(goal, "complete")
        case model.CriteriaStated():
            _refuse_finished(goal)
            if goal.criteria:
                raise Forbidden("The criteria are set.")
            return goal._replace(slug=event.slug or goal.slug, criteria=criteria_of(event.worded, ()))


def _is_proven(goal: Goal) -> bool:
    if goal.objections or not goal.criteria:
        return False
    return all(criterion.evidence for criterion in goal.criteria)
