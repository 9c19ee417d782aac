"""When one call of `goal start` or `goal resume` ends, and what it then says. No I/O."""

from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core import errors
from ralph_ci.core.results import CriterionResult, RunStatus, Status
from ralph_ci.core.text import some_paths
from ralph_ci.core.verdict import Limits, Outcome, Round, void_twice
from ralph_ci.goals.model import Criterion, Goal

IDLE_ROUNDS = 3
_RUN_STATUS: dict[int, RunStatus] = {
    errors.GREEN: "green",
    errors.RED: "red",
    errors.GOAL_UNFINISHED: "red",
    errors.NO_VERDICT: "error",
}


class GoalVerdict(NamedTuple):
    exit_code: int
    status: Status
    reason: str = ""


def unfinished(reason: str, status: Status = "active") -> GoalVerdict:
    return GoalVerdict(errors.GOAL_UNFINISHED, status, reason)


def no_verdict(reason: str) -> GoalVerdict:
    return GoalVerdict(errors.NO_VERDICT, "error", reason)


def verdict_by_state(goal: Goal) -> GoalVerdict | None:
    """The verdict on a goal that can't be worked on; None for an active one."""
    match goal.status:
        case "complete":
            return GoalVerdict(errors.GREEN, "passed")
        case "paused":
            return unfinished("The goal is paused.", "paused")
        case "blocked":
            step = "Once that is cleared, go on with `ralph-ci goal resume`."
            return GoalVerdict(errors.RED, "blocked", f"The agent reported a blocker: {goal.blocker} {step}")
        case "budget_limited":
            reason = (
                f"The goal's budget is spent ({goal.budget.used:,} of {goal.budget.limit:,} tokens), which is final. "
                "Its work is kept: start a new goal for the rest."
            )
            return GoalVerdict(errors.RED, "budget_limited", reason)
        case "cancelled":
            return GoalVerdict(errors.RED, "exhausted", "The goal was cleared. Its work is kept.")
    return None


def decide(goal: Goal, rounds: Sequence[Round], limits: Limits) -> GoalVerdict | None:
    """None while the rounds go on. `rounds` are those of this call."""
    if verdict := verdict_by_state(goal):
        return verdict
    if not rounds:
        return None
    last = rounds[-1]
    at_limit = limits.reached(len(rounds))
    if last.irreversible:
        return GoalVerdict(errors.RED, "blocked", last.irreversible)
    if last.fatal:
        return no_verdict(last.fatal)
    if last.void and (at_limit or void_twice(rounds)):
        return no_verdict(f"The agent gave no usable answer: {last.void}")
    if len(rounds) >= IDLE_ROUNDS and not any(played.measured for played in rounds[-IDLE_ROUNDS:]):
        return unfinished(f"The goal is still active: {IDLE_ROUNDS} rounds in a row changed nothing.", "stalled")
    if limits.out_of_budget and not goal.budget.spent:
        return unfinished(f"The goal is still active: {limits.out_of_budget}")
    if limits.out_of_time:
        return unfinished("The goal is still active: --time-limit is reached.")
    if at_limit:
        return unfinished(f"The goal is still active: --max-rounds ({limits.max_rounds}) is reached.")
    return None


def run_outcome(verdict: GoalVerdict, criteria: Sequence[CriterionResult]) -> Outcome:
    """A call's verdict as a run's. Its open failures are the criteria that are not met."""
    status = _RUN_STATUS.get(verdict.exit_code, "interrupted")
    if verdict.exit_code == errors.GREEN:
        return Outcome(status, verdict.exit_code, 0)
    unmet = [criterion for criterion in criteria if not criterion.met]
    return Outcome(status, verdict.exit_code, max(1, len(unmet)))


def criterion_results(goal: Goal) -> tuple[CriterionResult, ...]:
    return tuple(_criterion_result(criterion) for criterion in goal.criteria)


def _criterion_result(criterion: Criterion) -> CriterionResult:
    evidence = criterion.evidence
    if criterion.files:
        evidence += f" ({some_paths(criterion.files)})"
    return CriterionResult(
        text=criterion.text,
        met=bool(criterion.evidence),
        verified=criterion.is_check,
        evidence=evidence,
    )
