"""The last gate, answers that last, and a budget that can be changed."""

import re

import pytest

from ralph_ci.core.budget import Budget
from ralph_ci.goals import model
from ralph_ci.goals.machine import Forbidden, apply
from tests.goals.scripts import START, WORK, complete, control, facts, goal, in_call, runner, state

GATE = {"verify": [{"name": "syntax", "run": "! grep -Hn broken {files}"}]}
DONE = WORK + complete(1, 2)
GOAL = model.Goal(id="1", slug="slug", objective="objective", status="active", budget=Budget(100, 95, True))


def test_a_red_last_gate_refuses_completion_and_tells_the_next_call(project):
    project.configure(GATE, in_call(1, "echo broken > code.txt") + in_call(3, "echo whole > code.txt") + DONE)
    outcome = goal(project, *START, "--max-rounds", "1")
    assert outcome.verdict("goal") == (4, "active")
    assert outcome.findings("goal", path="code.txt")
    assert "exhausted" not in outcome.output
    project.commit()  # the goal's work stays the gate's, also once it is committed
    assert goal(project, "resume").code == 0
    assert project.calls == 3
    assert "code.txt:1:broken" in project.prompt(2)


def test_the_baseline_counts_for_the_gate_and_not_for_a_goals_own_checks(project):
    check = "! grep -Hn broken old.txt"
    config = {"verify": check, "rules": [{"paths": "*", "run": "goal"}], "subagents": {"goal": {"verify": check}}}
    project.configure(config, DONE, {"old.txt": "broken\n"})
    assert project.ralph("baseline").code == 0
    project.commit()
    assert goal(project, *START).code == 0
    assert goal(project, *START, "--check", check, "--max-rounds", "1").code == 4


def test_no_verify_leaves_the_gate_out_for_the_goals_life(project):
    project.configure({"verify": "false"}, WORK + in_call(2, complete(1, 2)))
    assert goal(project, *START, "--no-verify", "--max-rounds", "1").code == 4
    assert goal(project, "resume").code == 0


def test_a_gate_that_cannot_run_gives_no_verdict(project):
    project.configure({"verify": "no-such-program"}, DONE)
    assert goal(project, *START).code == 3
    assert facts(project) == ("active", 1, 100)


def test_an_answer_reaches_every_later_prompt_on_any_machine(project):
    branch = ("--branch", "ralph/goal")
    project.configure({}, WORK + in_call(1, control("report_blocked", reason="Which word?")))
    assert goal(runner(project, "one"), *START, *branch).code == 1
    laptop = runner(project, "laptop")
    assert laptop.ralph("goal", "resume", "--no-work", "--context", "Say Abonnent", *branch).code == 4
    assert project.calls == 1
    goal(runner(project, "two"), "resume", "--context", "Be brief", "--max-rounds", "1", *branch)
    goal(runner(project, "three"), *START, "--max-rounds", "1", *branch)
    for call in (2, 3):
        for words in ("Which word?", "Say Abonnent", "Be brief"):
            assert project.prompt(call).count(words) >= 1
    assert project.prompt(2).count("Be brief") == 1


def test_a_new_budget_keeps_the_evidence_and_history_has_dates(project):
    project.configure({}, WORK + complete(1))
    outcome = goal(project, *START, "--tokens", "1k", "--max-rounds", "1")
    assert "100 of its 1,000 tokens (10%)" in outcome.stdout
    assert project.ralph("goal", "update").code == 2
    assert project.ralph("goal", "update", "--tokens", "9k").code == 0
    assert state(project)["token_budget"] == 9000
    assert state(project)["criteria"][0]["evidence"]
    [entry] = project.json("goal", "history")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", entry["started"])
    assert entry["started"] <= entry["updated"]
    assert entry["started"][:10] in project.ralph("goal", "history").stdout


def test_a_raised_budget_has_its_own_wrap_up_round():
    assert apply(GOAL, model.BudgetChanged(1000)).budget == Budget(1000, 95, False)
    assert apply(GOAL, model.BudgetChanged(90)).budget.spent
    with pytest.raises(Forbidden):
        apply(GOAL._replace(status="budget_limited"), model.BudgetChanged(1000))
