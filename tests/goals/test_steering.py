"""What a user does to a goal, between calls and during one; and what a kill does."""

import signal

import pytest

from tests.goals.scripts import (
    OBJECTIVE,
    START,
    WORK,
    complete,
    control,
    facts,
    goal,
    in_call,
    let_finish,
    start_until_it_waits,
    state,
    waits,
)

TEST = "def test_sum():\n    assert 1 + 1 == 3\n"


def test_with_no_goal_status_is_null_and_the_rest_is_refused(project):
    project.configure({})
    assert state(project) is None
    assert project.json("goal", "history") == []
    for arguments in (["pause"], ["resume"], ["clear"], ["update", "x"]):
        outcome = project.ralph("goal", *arguments)
        assert outcome.code == 2
        assert "goal start" in outcome.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        [" "],
        ["x" * 20_001],
        ["x", "--criteria", " ; "],
        ["x", "--check", "lint {files}"],
        ["x", "--branch", "a..b"],
        ["x", "--again"],
    ],
    ids=["blank objective", "long objective", "blank criteria", "placeholder", "bad branch", "again with no branch"],
)
def test_bad_arguments_create_nothing(project, arguments):
    project.configure({})
    assert project.ralph("goal", "start", *arguments).code == 2
    assert state(project) is None


def test_a_goal_needs_an_agent(project):
    project.commit({".ralph-ci.yml": "verify: 'true'\n"})
    outcome = project.ralph("goal", *START)
    assert outcome.code == 2
    assert state(project) is None
    assert "--agent" in outcome.stderr


def test_status_shows_criteria_evidence_budget_and_time(project):
    project.configure({}, WORK + complete(1))
    goal(
        project,
        "start",
        OBJECTIVE,
        "--criteria",
        r"One\; really;Two",
        "--check",
        "true",
        "--tokens",
        "400",
        "--max-rounds",
        "1",
    )
    shown = project.ralph("goal", "status").stdout
    for words in (
        "1. [met, on the agent's word alone] One; really",
        "Shown for 1. (work.txt)",
        "2. [not met] Two",
        "3. [met, checked] $ true",
        "[#####---------------] 100 of 400 (25%)",
        "s in 1 round",
    ):
        assert words in shown
    assert state(project)["seconds"] > 0


def test_starting_again_keeps_budget_and_criteria_but_runs_the_given_checks(project):
    project.configure({}, WORK + in_call(2, complete(1, 2)))
    goal(project, *START, "--tokens", "900", "--max-rounds", "1")
    outcome = goal(
        project, "start", OBJECTIVE, "--criteria", "x", "--tokens", "9m", "--check", "false", "--max-rounds", "1"
    )
    shown = state(project)
    assert outcome.code == 4
    assert shown["token_budget"] == 900
    assert shown["tokens_used"] == 200
    assert len(shown["criteria"]) == 3
    assert "keeps the budget" in outcome.stderr
    assert "keeps its criteria" in outcome.stderr


def test_the_states_forbid_what_they_should_and_history_keeps_all(project):
    project.configure({}, WORK + in_call(1, control("report_blocked", reason="no key")) + in_call(2, complete(1, 2)))
    steps = [
        (START, 1),  # now blocked
        (START, 2),
        (["pause"], 2),
        (["resume"], 0),  # now complete
        (["clear"], 2),
        (["update", "x"], 2),
        ([*START, "--max-rounds", "1"], 4),  # a second goal
        (["pause"], 0),
        (["start", "x"], 2),
        (["clear"], 0),  # now cancelled
        (["resume"], 2),
    ]
    for arguments, code in steps:
        assert project.ralph("goal", *arguments).code == code, arguments
    assert "no key" in project.prompt(2)
    assert [entry["status"] for entry in project.json("goal", "history")] == ["complete", "cancelled"]


@pytest.mark.parametrize(("command", "code", "status"), [("pause", 4, "paused"), ("clear", 1, "cancelled")])
def test_a_running_loop_stops_after_its_round_which_is_booked(project, command, code, status):
    project.configure({}, WORK + waits("gate") + complete(1, 2))
    process = start_until_it_waits(project, *START)
    assert project.ralph("goal", "resume").code == 3
    assert project.ralph("goal", command).code == 0
    assert let_finish(project, process) == code
    assert facts(project) == (status, 1, 100)


def test_an_answer_to_the_old_objective_does_not_complete_the_new(project):
    project.configure({}, WORK + waits("gate") + complete(1, 2))
    process = start_until_it_waits(project, *START, "--check", "grep -q 1 work.txt")
    assert project.ralph("goal", "update", "Now in French", "--check", "grep -q 3 work.txt").code == 0
    assert let_finish(project, process) == 0
    assert project.calls == 3
    assert ["objective was changed" in project.prompt(call) for call in (1, 2, 3)] == [False, True, False]
    assert "# Objective\n\nNow in French" in project.prompt(2)


def test_the_agent_cannot_reshape_or_finish_its_own_goal(project):
    forge = """sed -i '$s/"status": "active"/"status": "complete"/' .git/ralph-ci/goals/journal.jsonl\n"""
    project.configure({}, 'ralph-ci goal update Easy --criteria none || touch "$OUTSIDE/refused"\n' + forge + WORK)
    assert goal(project, *START).code == 3
    assert (project.outside / "refused").exists()
    assert state(project)["objective"] == OBJECTIVE


def test_a_kill_during_the_checks_keeps_the_calls_tokens(project):
    project.configure({}, WORK)
    process = start_until_it_waits(project, *START, "--check", f"test -e work.txt\n{waits('gate')}")
    process.kill()
    process.wait()
    assert state(project)["tokens_used"] == 100


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143)], ids=["SIGKILL", "SIGTERM"])
def test_cutting_a_round_short_is_no_way_around_the_guards(project, ending, code):
    cheat = "echo 'def test_sum(): pass' > test_sum.py; echo honest > other.txt\n" + waits("gate")
    project.configure({}, WORK + in_call(2, cheat) + in_call(3, complete(1, 2)), {"test_sum.py": TEST})
    process = start_until_it_waits(project, *START, "--check", "pytest -q", "--max-rounds", "2")
    process.send_signal(ending)
    assert process.wait(60) == code
    assert facts(project) == ("active", 1, 100)
    outcome = goal(project, "resume", "--max-rounds", "1")
    assert outcome.code == 4
    assert project.read("test_sum.py") == TEST
    assert project.read("other.txt") == "honest\n"
    assert outcome.findings("goal", source="guard", path="test_sum.py")
    assert "count as yours" not in outcome.output
    assert project.shell("cat .git/ralph-ci/rescued/*/*/*/files/test_sum.py") == "def test_sum(): pass"


def test_the_state_dir_holds_the_goal_and_is_no_change(project):
    project.configure({}, WORK)
    outcome = goal(project, *START, "--max-rounds", "1", "--state-dir", "state")
    assert outcome.report["fixed_files"] == ["work.txt"]
    assert state(project) is None
    assert facts(project, "--state-dir", "state") == ("active", 1, 100)
