"""A goal as `goal status` and `goal history` show it."""

from collections.abc import Iterator, Sequence
from typing import Any

from ralph_ci.core.budget import Budget
from ralph_ci.core.text import counted, one_line
from ralph_ci.goals.model import Goal
from ralph_ci.goals.verdict import criterion_results
from ralph_ci.reports.wording import criterion_label, duration

_BAR_WIDTH = 20


def as_json(goal: Goal) -> dict[str, Any]:
    criteria = [
        {
            "text": criterion.text,
            "evidence": criterion.evidence or None,
            "files": criterion.files,
            "check": criterion.is_check,
        }
        for criterion in goal.criteria
    ]
    return {
        "id": goal.id,
        "slug": goal.slug,
        "objective": goal.objective,
        "status": goal.status,
        "criteria": criteria,
        "tokens_used": goal.budget.used,
        "token_budget": goal.budget.limit,
        "seconds": goal.seconds,
        "rounds": goal.rounds,
        "blocker": goal.blocker,
        "branch": goal.branch,
    }


def status_lines(goal: Goal) -> Iterator[str]:
    yield f"{one_line(goal.slug)}: {goal.status}"
    yield from (f"  {line}" for line in goal.objective.splitlines())
    yield ""
    for number, criterion in enumerate(criterion_results(goal), 1):
        text = one_line(criterion.text, 2_000)
        yield f"{number}. [{criterion_label(criterion)}] " + (f"$ {text}" if criterion.verified else text)
        if criterion.evidence:
            yield f"   {one_line(criterion.evidence, 2_500)}"
    if not goal.criteria:
        yield "The agent has not stated the criteria yet."
    yield ""
    facts = {
        "Tokens": _tokens(goal.budget),
        "Time": f"{duration(goal.seconds)} in {counted(goal.rounds, 'round')}",
        "Branch": goal.branch,
        "Blocker": goal.blocker,
        "Last": goal.notes[-1] if goal.notes and not goal.blocker else "",
        "Refused": " ".join(goal.objections),
        "Next": "" if goal.finished else "`ralph-ci goal resume` goes on, and `ralph-ci goal clear` gives it up.",
    }
    yield from (f"{name + ':':9}{' '.join(fact.splitlines())}" for name, fact in facts.items() if fact)


def history_lines(goals: Sequence[Goal]) -> Iterator[str]:
    for goal in goals:
        cost = f"{counted(goal.rounds, 'round'):>10}  {goal.budget.used:>11,} tokens  {duration(goal.seconds):>8}"
        yield f"{goal.status:14}  {cost}  {one_line(goal.objective, 100)}"


def _tokens(budget: Budget) -> str:
    if not budget.limit:
        return f"{budget.used:,}, with no budget"
    filled = min(_BAR_WIDTH, budget.used * _BAR_WIDTH // budget.limit)
    bar = "#" * filled + "-" * (_BAR_WIDTH - filled)
    return f"[{bar}] {budget.used:,} of {budget.limit:,} ({budget.used * 100 // budget.limit}%)"
