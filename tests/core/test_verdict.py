import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.core.budget import Budget
from ralph_ci.core.findings import Finding
from ralph_ci.core.results import WORST_FIRST, RunResult, SubagentResult, from_json, to_json
from ralph_ci.core.verdict import Limits, Round, decide, judge_run

GREEN = Round()
OPEN = Round(2)
VOID = Round(1, void="no markers")
AGENT = Limits(3, has_agent=True)
TOOLS = Limits(3, has_agent=False)


def edit(tree, open_failures=0):
    return Round(open_failures, 1, ("a",), tree)


@pytest.mark.parametrize(
    ("rounds", "limits", "status"),
    [
        ([GREEN], AGENT._replace(out_of_budget="spent", out_of_time=True), "passed"),
        ([edit("1"), GREEN], AGENT, "fixed"),
        ([VOID], AGENT, None),
        ([VOID, VOID], AGENT, "error"),
        ([OPEN, edit("1"), VOID], AGENT, "error"),
        ([VOID, OPEN], AGENT, None),
        ([Round(1, void="no markers", blocker="why")], AGENT, "blocked"),
        ([edit("1"), edit("2"), edit("1")], AGENT, "oscillating"),
        ([edit("")], AGENT, "oscillating"),
        ([OPEN, OPEN], AGENT, "stalled"),
        ([OPEN, Round(1)], AGENT, None),
        ([OPEN], TOOLS, "stalled"),
        ([OPEN], AGENT._replace(review_only=True), "stalled"),
        ([edit("1")], AGENT._replace(out_of_budget="spent"), "budget_limited"),
        ([edit("1")], AGENT._replace(out_of_budget="spent", on_failure=True), None),
        ([edit("1"), edit("2"), edit("3")], AGENT, "exhausted"),
        ([edit("1"), edit("2"), edit("3")], TOOLS, None),
        ([edit("1"), edit("2"), edit("3"), edit("4")._replace(closing=True)], TOOLS, "exhausted"),
        ([edit("1")], AGENT._replace(out_of_time=True), "exhausted"),
        ([Round(idle=True)], TOOLS, "skipped"),
    ],
)
def test_the_first_status_that_fits(rounds, limits, status):
    verdict = decide(rounds, limits)
    assert (verdict and verdict.status) == status


SOMETIMES = st.sampled_from([None, None, None, "why"])
ROUNDS = st.builds(
    Round,
    open_failures=st.integers(0, 2),
    changed_files=st.integers(0, 1),
    tree=st.text("xy", max_size=3),
    void=SOMETIMES,
    fatal=SOMETIMES,
    blocker=SOMETIMES,
    unanswered=st.booleans(),
    checks_failing=st.booleans(),
    idle=st.booleans(),
).map(lambda one: one._replace(measured=("a",) * one.changed_files))


@given(st.lists(ROUNDS, min_size=6, max_size=6), st.builds(Limits, st.integers(1, 4), st.booleans(), st.booleans()))
def test_every_loop_ends_in_time_and_is_green_only_at_zero(rounds, limits):
    played = []
    verdict = None
    while verdict is None:
        played.append(rounds[len(played)]._replace(closing=limits.reached(len(played))))
        verdict = decide(played, limits)
    last = played[-1]
    doubts = [last.void, last.fatal, last.blocker, last.unanswered, last.checks_failing]
    clean = not any([last.open_failures, last.changed_files, *doubts])
    assert len(played) <= limits.max_rounds + 1
    nothing_ran = clean and last.idle and not any(one.measured for one in played)
    assert (verdict.status in ("passed", "fixed")) == (clean and not nothing_ran)
    assert (verdict.status == "skipped") == nothing_ran


ENTRIES = st.builds(
    SubagentResult, st.just("s"), st.sampled_from(WORST_FIRST[1:]), required=st.booleans(), check_failing=st.booleans()
)


@given(st.lists(ENTRIES, max_size=4), st.booleans())
def test_a_run_exits_0_exactly_when_nothing_is_open_and_red_wins(entries, undelivered):
    outcome = judge_run(entries, undelivered=undelivered)
    assert (outcome.exit_code == 0) == (outcome.open_failures == 0 and not undelivered)
    if any(entry.required and entry.status == "stalled" for entry in entries):
        assert outcome.exit_code == 1
    result = RunResult(outcome.status, outcome.exit_code, subagents=tuple(entries))
    assert from_json(to_json(result)) == result


def with_finding(finding):
    return RunResult("red", 1, subagents=(SubagentResult("s", "stalled", findings=(finding,)),))


def test_in_run_json_the_message_ends_with_the_advice():
    result = with_finding(Finding("It is gone.", advice="Bring it back."))
    [stored] = to_json(result)["subagents"][0]["findings"]
    assert (stored["message"], stored["advice"]) == ("It is gone. Bring it back.", "Bring it back.")
    assert from_json(to_json(result)) == result


def test_a_failed_test_that_a_release_stored_has_the_key_of_the_same_failure_today():
    today = Finding("t::a failed: took 3 s", rule="test-failed", test=("t::a",))
    stored = to_json(with_finding(today._replace(message="t::a failed: took 1 s")))
    del stored["subagents"][0]["findings"][0]["test"]
    assert from_json(stored).subagents[0].findings[0].key == today.key


@pytest.mark.parametrize("damage", [{"status": "fine"}, {"exit_code": "0"}, {"subagents": [{}]}, {"changed_files": 3}])
def test_a_damaged_result_is_not_taken_on_trust(damage):
    with pytest.raises(ValueError, match="`"):
        from_json({**to_json(RunResult("green", 0)), **damage})


def test_a_budget_ends_only_after_a_wrap_up():
    budget = Budget(1000).after_call(700, False)
    assert (budget.running_low, budget.orders_wrap_up) == (True, False)
    budget = budget.after_call(400, False)
    assert (budget.orders_wrap_up, budget.spent) == (True, False)
    assert budget.after_call(1, True).spent
    assert not Budget().after_call(10**9, True).spent
