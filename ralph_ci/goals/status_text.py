"""A goal as `goal status` and `goal history` show it."""

from collections.abc import Iterator, Sequence
from typing import Any

from ralph_ci.core.budget import Budget
from ralph_ci.core.text import counted, one_line
from ralph_ci.goals.model import Criterion, Goal
from ralph_ci.goals.records import DatedGoal
from ralph_ci.goals.verdict import criterion_results
from ralph_ci.reports.wording import criterion_label, duration

_BAR_WIDTH = 20


def as_json(goal: Goal) -> dict[str, Any]:
    """The goal for `--format json`. Users rely on these fields."""
    return {
        "id": goal.id,
        "slug": goal.slug,
        "objective": goal.objective,
        "status": goal.status,
        "criteria": [_criterion_as_json(criterion) for criterion in goal.criteria],
        "tokens_used": goal.budget.used,
        "token_budget": goal.budget.limit,
        "seconds": goal.seconds,
        "rounds": goal.rounds,
        "blocker": goal.blocker,
        "branch": goal.branch,
    }


def history_as_json(goals: Sequence[DatedGoal]) -> list[dict[str, Any]]:
    return [{**as_json(goal), "started": started, "updated": updated} for goal, started, updated in goals]


def _criterion_as_json(criterion: Criterion) -> dict[str, Any]:
    return {
        "text": criterion.text,
        "evidence": criterion.evidence or None,
        "files": criterion.files,
        "check": criterion.is_check,
    }


def status_lines(goal: Goal) -> Iterator[str]:
    """The text of `goal status`: the objective, the criteria, and a table of facts."""
    yield f"{one_line(goal.slug)}: {goal.status}"
    for line in goal.objective.splitlines():
        yield f"  {line}"
    yield ""
    yield from _criteria_lines(goal)
    yield ""
    for label, fact in _facts(goal).items():
        if fact:
            text = " ".join(fact.splitlines())
            yield f"{label:9}{text}"


def history_lines(goals: Sequence[DatedGoal]) -> Iterator[str]:
    """The text of `goal history`: a row for each goal."""
    for goal, started, updated in goals:
        columns = [
            f"{_day_of(started)} to {_day_of(updated)}",
            f"{goal.status:14}",
            f"{counted(goal.rounds, 'round'):>10}",
            f"{goal.budget.used:>11,} tokens",
            f"{duration(goal.seconds):>8}",
            one_line(goal.objective, 100),
        ]
        yield "  ".join(columns)


def _day_of(timestamp: str) -> str:
    return one_line(timestamp.partition("T")[0])


def _criteria_lines(goal: Goal) -> Iterator[str]:
    if not goal.criteria:
        yield "The agent has not stated the criteria yet."
    for number, criterion in enumerate(criterion_results(goal), 1):
        text = one_line(criterion.text, 2_000)
        if criterion.verified:
            text = f"$ {text}"
        yield f"{number}. [{criterion_label(criterion)}] {text}"
        if criterion.evidence:
            yield f"   {one_line(criterion.evidence, 2_500)}"


def _facts(goal: Goal) -> dict[str, str | None]:
    return {
        "Tokens:": _token_usage(goal.budget),
        "Time:": f"{duration(goal.seconds)} in {counted(goal.rounds, 'round')}",
        "Branch:": goal.branch,
        "Blocker:": goal.blocker,
        "Context:": "; ".join(one_line(answer.text) for answer in goal.answers),
        "Last:": goal.notes[-1] if goal.notes and not goal.blocker else None,
        "Refused:": " ".join(goal.objections),
        "Next:": None if goal.finished else "`ralph-ci goal resume` goes on, and `ralph-ci goal clear` gives it up.",
    }


def _token_usage(budget: Budget) -> str:
    if not budget.limit:
        return f"{budget.used:,}, with no budget"
    filled = min(_BAR_WIDTH, budget.used * _BAR_WIDTH // budget.limit)
    bar = ("#" * filled).ljust(_BAR_WIDTH, "-")
    percent = budget.used * 100 // budget.limit
    return f"[{bar}] {budget.used:,} of {budget.limit:,} ({percent}%)"
