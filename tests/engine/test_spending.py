"""Budgets as bounds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph_ci.core.config import Subagent
from ralph_ci.core.markers import account_of, reported_cost
from ralph_ci.engine.call.budgets import Bill, Budgets
from tests.project import Project

WORK = Subagent("work")
FIDDLE = 'echo "$CALL" >> note.txt; answer 1 1 note.txt'


def files(count):
    return {f"src/{number:02}": f"{number}\n" for number in range(count)}


@given(
    size=st.integers(1, 500),
    limit=st.integers(1, 3_000),
    jobs=st.integers(1, 16),
    rounds=st.lists(st.integers(1, 4), min_size=1, max_size=30),
    kind=st.sampled_from(["tokens", "own tokens", "dollars"]),
)
def test_calls_of_like_size_end_within_two_of_the_budget(size, limit, jobs, rounds, kind):
    """`rounds` holds how many calls each loop would like."""
    budgets = {"tokens": Budgets(tokens=limit), "dollars": Budgets(max_cost=limit)}.get(kind, Budgets())
    subagent = WORK
    if kind == "own tokens":
        subagent = WORK._replace(tokens=limit)
    loops = [{"wanted": wanted, "made": 0} for wanted in rounds]
    while loops:
        playing = loops[: budgets.affordable([subagent] * min(jobs, len(loops)))]
        has_order = budgets.orders_wrap_up(subagent)
        calling = [loop for loop in playing if not budgets.refusal(subagent, first_call=not loop["made"])]
        for loop in calling:
            assert loop["made"] or not has_order
            budgets.book(subagent, Bill(tokens=size, cost=size, had_wrap_up_order=has_order))
            loop["made"] += 1
        loops = [loop for loop in calling if loop["made"] < loop["wanted"]] + loops[len(playing) :]
    assert budgets.usage_of(subagent).tokens < limit + 2 * size


@given(
    sizes=st.lists(st.sampled_from([1, 5, 90, 400]), min_size=1, max_size=4),
    owners=st.lists(st.integers(0, 3), min_size=1, max_size=60),
    breaks=st.sets(st.integers(0, 20), max_size=3),
    limit=st.integers(1, 2_000),
    jobs=st.integers(1, 20),
    key=st.sampled_from(["tokens", "max_cost"]),
)
def test_no_mix_of_cheap_and_dear_subagents_overruns_a_budget_by_more_than_a_call(
    sizes, owners, breaks, limit, jobs, key
):
    """Each of `owners` is a loop that wants one call. The calls numbered in `breaks` fail early and cheaply."""
    budgets = Budgets(**{key: limit})
    loops = [Subagent(str(owner % len(sizes))) for owner in owners]
    spent = []
    while loops:
        count = budgets.affordable(loops[:jobs])
        calling = [subagent for subagent in loops[:count] if not budgets.refusal(subagent, first_call=True)]
        for subagent in calling:
            budgets.reserve_call(subagent)
        if key == "max_cost" and calling:
            assert sum(map(budgets.cost_cap, calling)) == pytest.approx(limit - sum(spent))
        for subagent in calling:
            answered = len(spent) not in breaks
            spent.append(sizes[int(subagent.name)] if answered else 1)
            budgets.book(subagent, Bill(tokens=spent[-1], cost=spent[-1], answered=answered))
        loops = loops[count:]
    assert sum(spent) < limit + max(sizes)


def test_calls_run_side_by_side_as_far_as_their_own_means_allow():
    budgets = Budgets(max_cost=10)
    cheap, dear, unknown = Subagent("cheap"), Subagent("dear"), Subagent("unknown")
    budgets.book(cheap, Bill(cost=1))
    budgets.book(dear, Bill(cost=3))
    waiting = [[cheap] * 9, [dear] * 9, [dear, *[cheap] * 8], [cheap, unknown, cheap], [unknown, cheap]]
    assert [budgets.affordable(subagents) for subagents in waiting] == [6, 2, 4, 1, 1]


def test_two_calls_that_time_out_with_unknown_cost_end_the_run(project):
    top = {"max_cost": 1, "jobs": 8}
    project.with_subagent("sleep 300", paths="src/", files=files(8), batch=1, timeout=0.3, top=top)
    done = project.run("--all")
    assert (done.code, done.entry()["agent_calls"]) == (3, 2)
    assert "2 calls broke off and reported no cost" in done.report["reason"]


@settings(max_examples=5)
@given(size=st.integers(100, 900), limit=st.integers(1_000, 3_000), jobs=st.integers(1, 8))
def test_repeated_runs_reach_every_file_and_none_is_green_unread(tmp_path_factory, size, limit, jobs):
    folder = tmp_path_factory.mktemp("nights")
    project = Project(folder / "project", folder / "outside")
    script = f"echo RALPH_LOOP_TOKENS={size}; answer 0 0"
    project.with_subagent(script, paths="src/", files=files(12), batch=2, top={"tokens": limit, "jobs": jobs})
    for _ in range(6):
        done = project.run("--all")
        calls = range(1, project.calls + 1)
        read = [path for call in calls for path in project.files_of_call(call)]
        assert done.entry()["tokens"] < limit + 2 * size
        assert sorted(read + done.entry()["unjudged_files"]) == list(files(12))
        assert not any("Wrap up" in project.prompt(call) for call in calls)
        if done.code == 0:
            break
    assert sorted(read) == list(files(12))


def test_a_wrap_up_round_is_not_cached(project):
    script = 'echo right > note.txt; echo RALPH_LOOP_TOKENS=95; answer 0 "$((CALL == 1))"'
    project.with_subagent(script, top={"tokens": 100})
    assert project.run().verdict() == (0, "fixed")
    assert "Wrap up" in project.prompt(2)
    assert not project.run().entry()["cached"]


def test_the_warning_gives_the_figure_at_the_end(project):
    project.with_subagent(f"echo RALPH_LOOP_TOKENS=35; {FIDDLE}", max_rounds=9)
    [warning] = project.run("--tokens", "100").findings(rule="budget")
    assert warning["message"] == "The run has used 140 of its 100 tokens."


@pytest.mark.parametrize("limit", [{"max_calls": 2}, {"max_cost": 0.2}, {"tokens": 20}], ids=str)
def test_a_finding_does_not_hide_a_cut(project, limit):
    script = "echo RALPH_LOOP_TOKENS=10; echo RALPH_LOOP_COST=0.1; answer 1 0"
    project.with_subagent(script, paths="src/", files=files(10), batch=2, write=[], top=limit)
    done = project.run("--all")
    assert done.verdict() == (1, "stalled")
    assert done.entry()["unjudged_files"] == list(files(10))[4:]
    assert "4 of 10 files judged" in done.stdout
    for report in ("summary.md", "report.html"):
        assert "4 of 10 files judged" in (done.folder / report).read_text()


def test_a_time_limit_lists_the_files_that_it_left(project):
    project.with_subagent("sleep 300", paths="src/", files=files(4), batch=2, top={"time_limit": 3, "jobs": 1})
    assert project.run("--all").entry()["unjudged_files"][-2:] == ["src/02", "src/03"]


def test_no_call_starts_once_max_cost_is_reached_and_there_is_no_wrap_up(project):
    project.with_subagent(f"echo RALPH_LOOP_COST=0.6; {FIDDLE}")
    done = project.run("--max-cost", "1")
    assert (done.verdict(), project.calls, done.entry()["cost"]) == ((1, "budget_limited"), 2, 1.2)
    assert "Wrap up" not in project.prompt(2)
    assert "$0.60 to $3.00" in project.ralph("plan").stdout


@pytest.mark.parametrize("line", ["", "RALPH_LOOP_COST=-1", "RALPH_LOOP_COST=nan"], ids=["none", "negative", "nan"])
def test_max_cost_needs_a_cost_even_of_a_green_answer(project, line):
    project.with_subagent(f"echo {line}; answer 0 0", top={"max_cost": 1})
    done = project.run()
    assert (done.code, project.calls) == (3, 1)
    assert "`price`" in done.report["reason"]
    assert bool(done.findings(rule="agent", level="warning")) == bool(line)


def test_a_price_gives_an_estimate(project):
    agent = {**project.script_agent(""), "price": 3}
    project.with_subagent("echo RALPH_LOOP_TOKENS=500000; answer 0 0", top={"agent": agent})
    done = project.run()
    assert done.entry()["cost"] == 1.5
    assert "$1.50 (estimated)" in done.stdout


@pytest.mark.parametrize(("written", "cost"), [("0.42", 0.42), ("**$2**", 2), ("4e-05", 0.00004), ("0", 0)], ids=str)
def test_a_cost_marker(written, cost):
    assert reported_cost(f"RALPH_LOOP_COST=9\nRALPH_LOOP_COST={written}") == cost


def test_an_account_is_the_answer_without_its_markers():
    assert account_of("I rounded\nup.\n```\nRALPH_LOOP_OPEN_FAILURES=0\n```\n") == "I rounded up."
    assert len(account_of("word " * 10_000)) == 600


def test_a_check_that_times_out_twice_ends_the_loop(project):
    project.with_subagent(FIDDLE, verify={"run": "sleep 300", "timeout": 0.2})
    done = project.run()
    assert (done.verdict(), project.calls) == ((1, "stalled"), 2)
    assert "`timeout`" in done.entry()["reason"]
