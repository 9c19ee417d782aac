"""What nested runs and goals spend counts too."""

import json
import os
from pathlib import Path

import pytest

from ralph_ci.core.config import Subagent
from ralph_ci.core.errors import RalphError
from ralph_ci.engine.call.budgets import Bill, Budgets
from ralph_ci.engine.call.purses import SPENDING
from tests.goals.scripts import START, WORK, facts, goal

INNER = Subagent("inner")


@pytest.fixture(autouse=True)
def _outside_any_run(monkeypatch):
    monkeypatch.setenv(SPENDING, "")


def nest(project, script, **top):
    subagents = {name: {"prompt": f"Review {name}."} for name in "abc"}
    subagents["outer"] = {"verify": [f"ralph-ci run {name} --all" for name in "abc"]}
    config = {"rules": [{"paths": "*.txt", "run": "outer"}], "subagents": subagents, **top}
    project.configure(config, script, {"note.txt": "first\n"})


def test_nested_runs_keep_to_the_outer_runs_flag(project):
    nest(project, "echo RALPH_LOOP_COST=0.6; answer 0 0")
    done = project.run("--all", "--max-cost", "1")
    assert (done.code, project.calls) == (1, 2)


def test_a_nested_answer_of_unknown_cost_is_the_last_call(project):
    nest(project, "answer 0 0", max_cost=1)
    done = project.run("--all")
    assert (done.code, project.calls) == (1, 1)  # its checks failed, and red wins over no verdict
    assert "`price`" in done.report["reason"]


@pytest.mark.parametrize("limit", [{"max_calls": 1}, {"max_cost": 5}, {"tokens": 5}], ids=str)
def test_each_budget_reaches_through_a_run_between(limit):
    outer, between, inner = Budgets(**limit), Budgets(), Budgets()
    with outer.shared(), between.shared(), inner.shared():
        assert inner.refusal(INNER, first_call=True) is None
        inner.reserve_call(INNER)
        inner.book(INNER, Bill(tokens=5, cost=5))
        for budgets in (outer, between, inner):
            assert f"`{next(iter(limit))}`" in budgets.refusal(INNER, first_call=True)
    assert not os.environ[SPENDING]


def test_a_nested_call_ends_with_the_outer_runs_time():
    inner = Budgets()
    with Budgets(time_limit=5).shared(), inner.shared():
        assert inner.seconds_for_call(INNER._replace(timeout=600)) <= 5


def test_no_command_can_give_back_what_was_spent():
    budgets = Budgets(max_cost=1)
    with budgets.shared():
        budgets.book(INNER, Bill(cost=1))
        file = Path(os.environ[SPENDING])
        forged = [["x", 0, 0, -5], ["x", 0, 0, float("nan")], ["x", "a"], ["x", *[0] * 9], 7]
        file.write_text(file.read_text() + "".join(f"{json.dumps(line)}\n" for line in forged) + "{\n")
        assert budgets.refusal(INNER) == "`max_cost` is reached ($1.00 of $1.00)."
        file.unlink()
        assert budgets.refusal(INNER) == "`max_cost` is reached ($1.00 of $1.00)."


def test_budgets_that_cannot_be_read_are_not_passed_over(monkeypatch, tmp_path):
    monkeypatch.setenv(SPENDING, str(tmp_path / "gone"))
    with pytest.raises(RalphError, match=f"unset {SPENDING}"), Budgets().shared():
        pass


def test_each_goal_call_keeps_to_max_cost_and_the_goal_stays_active(project):
    project.configure({"max_cost": 1}, f"{WORK}echo RALPH_LOOP_COST=0.6")
    done = goal(project, *START)
    assert (done.code, project.calls) == (4, 2)
    assert "`max_cost` is reached ($1.20 of $1.00)" in done.report["reason"]
    assert goal(project, "resume").code == 4
    assert facts(project) == ("active", 4, 400)
