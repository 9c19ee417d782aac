"""An attempt that an outage cut short is paid for, and so it is booked."""

import signal

import pytest

from ralph_ci.core.agent import AgentFailure, AgentReply
from ralph_ci.core.config import AgentSpec, Subagent
from ralph_ci.engine.call.budgets import Budgets
from ralph_ci.engine.call.spending import CallSpending
from tests.agents.calling import GREEN, call
from tests.agents.stand_in import emit, install
from tests.goals.scripts import START, facts
from tests.project import wait_until

OUTAGE = AgentFailure("rate_limited", "Overloaded.")


def broke_off(tokens, cost=None):
    return AgentReply(tokens=tokens, cost=cost, failure=OUTAGE)


@pytest.mark.parametrize(
    ("attempts", "price", "tokens", "cost", "cost_estimated"),
    [
        pytest.param([broke_off(40, 4), broke_off(0), AgentReply("", 10, 1)], None, 50, 5, False, id="all reported"),
        pytest.param([broke_off(40, 4), broke_off(10, 1)], None, 50, 5, False, id="never answered"),
        pytest.param([broke_off(40), AgentReply("", 10, 1)], None, 50, 5, True, id="at the answer's rate"),
        pytest.param([broke_off(40), AgentReply("", 10, 1)], 50_000, 50, 3, True, id="at the price"),
        pytest.param([broke_off(40)], 50_000, 40, 2, True, id="at the price, never answered"),
        pytest.param([broke_off(40), AgentReply()], None, 43, None, False, id="an answer of unknown size"),
        pytest.param([broke_off(0)], 50_000, 0, None, False, id="refused at once"),
    ],
)
def test_all_attempts_make_one_bill(attempts, price, tokens, cost, cost_estimated):
    budgets = Budgets()
    subagent = Subagent("work", agent=AgentSpec("claude", price=price))
    budgets.reserve_call(subagent)
    spending = CallSpending(budgets, subagent, "Twelve bytes")
    for reply in attempts:
        spending.add(reply)
    spending.book()
    usage = budgets.usage_of(subagent)
    assert (usage.calls, usage.tokens, usage.cost, usage.cost_estimated) == (1, tokens, cost, cost_estimated)


def result(tokens, cost, **fields):
    return emit({"type": "result", "usage": {"input_tokens": tokens}, "total_cost_usd": cost, **fields})


def with_one_outage(project, afterwards):
    overloaded = result(700, 7, is_error=True, api_error_status=529, result="Overloaded")
    install(project, "claude", f'if mkdir "$OUTSIDE/tried"; then\n{overloaded}exit 1\nfi\n{afterwards}')


def test_a_retried_attempt_counts_towards_max_cost(project):
    with_one_outage(project, f'echo "$@" > "$OUTSIDE/retried with"\n{result(200, 2, result=GREEN)}')
    files = {"src/a": "a\n", "src/b": "b\n"}
    project.with_subagent(agent="claude", paths="src/", files=files, batch=1, top={"max_cost": 8})
    entry = project.run("--all").entry()
    assert (entry["agent_calls"], entry["tokens"], entry["cost"], entry["unjudged_files"]) == (1, 900, 9, ["src/b"])
    assert "--max-budget-usd 1.0000" in (project.outside / "retried with").read_text()


def test_an_attempt_that_used_up_max_cost_is_not_retried(project):
    with_one_outage(project, result(200, 2, result=GREEN))
    project.with_subagent(agent="claude", top={"max_cost": 7})
    done = project.run()
    assert (done.verdict(), done.entry()["cost"]) == ((1, "budget_limited"), 7)


def test_pi_pays_for_compaction_too(project):
    usage = {"input": 100, "output": 10, "cost": {"total": 0.5}}
    message = {"role": "assistant", "content": [{"type": "text", "text": GREEN}], "stopReason": "stop", "usage": usage}
    compaction = emit({"type": "compaction_end", "result": {"usage": usage}})
    install(project, "pi", compaction + emit({"type": "message_end", "message": message}))
    reply = call(project, {"use": "pi"})
    assert (reply.tokens, reply.cost) == (220, 1)


def test_a_signal_during_the_retry_drops_nothing(project):
    with_one_outage(project, 'touch "$OUTSIDE/again"; sleep 60')
    project.with_subagent(agent="claude")
    process = project.start("run")
    wait_until((project.outside / "again").exists)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    [entry] = project.json_of_last_run()["subagents"]
    assert (entry["tokens"], entry["cost"]) == (700, 7)


def test_a_goal_that_is_killed_during_the_retry_has_booked_both_attempts(project):
    usage = emit({"type": "assistant", "message": {"id": "a", "content": [], "usage": {"input_tokens": 200}}})
    with_one_outage(project, f"{usage}sleep 60")
    project.configure({"agent": "claude"})
    process = project.start("goal", *START)
    journal = project.root / ".git/ralph-ci/goals/journal.jsonl"
    try:
        wait_until(lambda: journal.exists() and '"tokens": 200' in journal.read_text(), seconds=30)
    finally:
        process.kill()
        process.communicate()
    assert facts(project)[2] == 900
