from itertools import combinations, product
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.core.budget import Budget
from ralph_ci.goals import model
from ralph_ci.goals.machine import Forbidden, apply
from ralph_ci.goals.model import Goal, State, criteria_of

FINAL = {"complete", "budget_limited", "cancelled"}
ALLOWED = {
    *product(["active"], get_args(State)),
    *product(["paused", "blocked"], ["active", "cancelled"]),
}
CAUSES = {
    "active": model.Resumed,
    "paused": model.Paused,
    "blocked": model.Blocked,
    "complete": model.Completed,
    "budget_limited": model.OutOfTokens,
    "cancelled": model.Cleared,
}


def new_goal(limit=1000, worded=("a",)):
    return Goal(
        id="1",
        slug="slug",
        objective="objective",
        status="active",
        budget=Budget(limit),
        criteria=criteria_of(worded, ()),
    )


def events_for(goal):
    """Every kind of event, both as it fits `goal` and as it comes too late."""
    proven = tuple(criterion._replace(evidence="shown") for criterion in goal.criteria)
    unproven = criteria_of(goal.worded, goal.checks)
    now = goal.revision
    stale = goal.revision - 1
    number = goal.rounds + 1
    return [
        model.Started(new_goal()._replace(id="2")),
        model.Resumed(),
        model.Resumed("an answer"),
        model.Paused(),
        model.Cleared(),
        model.Updated("other", ("b",), ("true",)),
        model.Spent(450, 1.5, had_wrap_up_order=True),
        model.Spent(950),
        model.Played(number, now, criteria=proven),
        model.Played(number, now, criteria=proven, objections=("A guard objects.",)),
        model.Played(number, now, criteria=unproven),
        model.Played(number, now, criteria=(model.Criterion("easier", evidence="shown"),)),
        model.Played(number, stale, criteria=proven),
        model.Played(number - 1, now, criteria=proven),
        model.CriteriaStated(now, "new", ("c",)),
        model.Completed(now),
        model.Completed(stale),
        model.Blocked(now, "why"),
        model.OutOfTokens(),
    ]


def checked_step(before, event):
    try:
        after = apply(before, event)
    except Forbidden:
        assert not isinstance(event, model.Spent)
        return before
    if isinstance(event, model.Started):
        assert before.status in FINAL
        return after
    if after.status != before.status:
        assert (before.status, after.status) in ALLOWED
        assert isinstance(event, CAUSES[after.status])
    assert after.budget.limit == before.budget.limit
    assert after.budget.used == before.budget.used + getattr(event, "tokens", 0)
    assert after.rounds == before.rounds + isinstance(event, model.Played)
    if before.criteria and not isinstance(event, model.Updated):
        assert after.worded == before.worded
        assert after.checks == before.checks
        assert after.objective == before.objective
    if isinstance(event, model.Updated):
        assert before.status not in FINAL
        assert not any(criterion.evidence for criterion in after.criteria)
    if after.status == "complete":
        assert after.criteria
        assert all(criterion.evidence for criterion in after.criteria)
        assert not after.objections
    if after.status == "budget_limited":
        assert after.budget.used >= after.budget.limit
        assert after.budget.wrapped_up
    if after.budget.wrapped_up > before.budget.wrapped_up:
        assert before.budget.used >= 0.9 * before.budget.limit
    if after.status != "cancelled":
        assert (after.blocker is not None) == (after.status == "blocked")
    return after


def test_every_sequence_of_five_events_keeps_the_rules():
    frontier = {new_goal(), new_goal(None), new_goal(worded=())}
    seen = set(frontier)
    for _ in range(5):
        frontier = {checked_step(goal, event) for goal in frontier for event in events_for(goal)} - seen
        seen = seen | frontier
    assert {goal.status for goal in seen} == set(get_args(State))


@given(st.none() | st.integers(1, 5000), st.lists(st.integers(0, len(events_for(new_goal())) - 1), max_size=80))
def test_long_sequences_keep_the_rules(limit, choices):
    goal = new_goal(limit)
    for choice in choices:
        goal = checked_step(goal, events_for(goal)[choice])


@pytest.mark.parametrize(("before", "after"), list(product(get_args(State), repeat=2)))
def test_exactly_the_allowed_moves_can_be_made(before, after):
    ready = new_goal()._replace(
        status=before, budget=Budget(10, 10, True), criteria=(model.Criterion("a", evidence="shown"),)
    )
    arguments = {"blocked": (0, "why"), "complete": (0,)}
    event = CAUSES[after](*arguments.get(after, ()))
    if (before, after) in ALLOWED:
        assert apply(ready, event).status == after
    else:
        with pytest.raises(Forbidden):
            apply(ready, event)


def test_events_of_different_types_differ():
    goal = new_goal()
    events = [
        model.Resumed(),
        model.Paused(),
        model.Cleared(),
        model.OutOfTokens(),
        model.Started(goal),
        model.Copied(goal),
    ]
    for first, second in combinations(events, 2):
        assert first != second
    assert model.Paused() == model.Paused()


def test_time_alone_ends_nothing():
    goal = apply(new_goal(), model.Spent(0, 10.0**9))
    with pytest.raises(Forbidden):
        apply(goal, model.OutOfTokens())
