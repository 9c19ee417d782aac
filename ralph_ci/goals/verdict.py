"""When one call of `goal start` or `goal resume` ends, and what it then says. No I/O."""

from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core import errors
from ralph_ci.core.results import CriterionResult, Status
from ralph_ci.core.text import some_paths
from ralph_ci.core.verdict import Limits, Round
from ralph_ci.goals.model import Goal

IDLE_ROUNDS = 3


class GoalVerdict(NamedTuple):
    exit_code: int
    status: Status
    reason: str = ""


def ending_of(goal: Goal) -> GoalVerdict | None:
    """None for an active goal."""
    match goal.status:
        case "complete":
            return GoalVerdict(errors.GREEN, "passed")
        case "paused":
            return unfinished("The goal is paused.")
        case "blocked":
            step = "Once that is cleared, go on with `ralph-ci goal resume`."
            return GoalVerdict(errors.RED, "blocked", f"The agent reported a blocker: {goal.blocker} {step}")
        case "budget_limited":
            spent = (
                f"The goal's budget is spent ({goal.budget.used:,} of {goal.budget.limit:,} tokens), which is final."
            )
            return GoalVerdict(
                errors.RED, "budget_limited", f"{spent} Its work is kept: start a new goal for the rest."
            )
        case "cancelled":
            return GoalVerdict(errors.RED, "exhausted", "The goal was cleared. Its work is kept.")
    return None


def unfinished(reason: str, status: Status = "exhausted") -> GoalVerdict:
    return GoalVerdict(errors.GOAL_UNFINISHED, status, reason)


def no_verdict(reason: str) -> GoalVerdict:
    return GoalVerdict(errors.NO_VERDICT, "error", reason)


def decide(goal: Goal, rounds: Sequence[Round], limits: Limits) -> GoalVerdict | None:
    """None while the rounds go on. `rounds` are those of this call."""
    if ending := ending_of(goal):
        return ending
    if not rounds:
        return None
    last, at_limit = rounds[-1], limits.reached(len(rounds))
    if last.fatal:
        return no_verdict(last.fatal)
    if last.void and (at_limit or any(one.void for one in rounds[-2:-1])):
        return no_verdict(f"The agent gave no usable answer: {last.void}")
    if len(rounds) >= IDLE_ROUNDS and not any(one.measured for one in rounds[-IDLE_ROUNDS:]):
        return unfinished(f"The goal is still active: {IDLE_ROUNDS} rounds running changed nothing.", "stalled")
    if at_limit:
        limit = "--time-limit" if limits.out_of_time else f"--max-rounds ({limits.max_rounds})"
        return unfinished(f"The goal is still active: {limit} is reached.")
    return None


def criterion_results(goal: Goal) -> tuple[CriterionResult, ...]:
    return tuple(
        CriterionResult(
            one.text,
            met=bool(one.evidence),
            verified=one.is_check,
            evidence=f"{one.evidence} ({some_paths(one.files)})" if one.files else one.evidence,
        )
        for one in goal.criteria
    )
