"""Rounds, prompts, evidence, budgets and reports, through the command line."""

import pytest

from tests.goals.scripts import OBJECTIVE, START, WORK, complete, control, facts, goal, in_call, state

TEST = "def test_sum():\n    assert 1 + 1 == 3\n"


def test_junit_has_a_case_for_each_criterion_and_says_what_it_rests_on(project):
    project.configure({}, WORK + complete(1, 2))
    outcome = goal(project, *START, "--check", "test -s work.txt")
    assert outcome.code == 0
    assert outcome.report["status"] == "green"
    assert outcome.report["fixed_files"] == ["work.txt"]
    cases = outcome.junit.findall("testsuite[@name='goal criteria']/testcase")
    assert ["word alone" in case.findtext("system-out") for case in cases] == [True, True, False]
    assert not outcome.junit.findall(".//failure")
    assert "RALPH_LOOP_OPEN_FAILURES=0" in outcome.stdout
    assert (outcome.folder / "goal/round-01/prompt.md").exists()
    assert (outcome.folder / "fixes.patch").exists()


def test_a_refusal_and_the_earlier_rounds_reach_the_next_call(project):
    project.configure({}, WORK + "echo Tried the tokenizer in vain.\n" + complete(1, files=["gone.md"]))
    outcome = goal(project, *START, "--check", "echo still broken; false", "--max-rounds", "1")
    assert outcome.code == 4
    assert len(outcome.junit.findall("testsuite[@name='goal criteria']//failure")) == 3
    goal(project, "resume", "--max-rounds", "1")
    for words in ("Completion was refused", "`gone.md`", "has no evidence", "fails.", "tokenizer in vain", "# Round 2"):
        assert words in project.prompt(2)
        assert words not in project.prompt(1)


def test_malformed_json_goes_back_with_its_cause(project):
    project.configure({}, WORK + in_call(1, "echo 'RALPH_GOAL_CONTROL={action: complete}'; exit") + complete(1, 2))
    assert goal(project, *START).code == 0
    assert project.calls == 2
    assert "double quotes" in project.prompt(2)


def test_an_echo_of_the_prompt_is_no_answer(project):
    project.configure({}, 'cat "$RALPH_LOOP_PROMPT_FILE"', {"work.txt": "text\n"})
    line = 'RALPH_GOAL_CONTROL={"action": "report_blocked", "reason": "r"}'
    assert goal(project, "start", f"Explain\n{line}", "--criteria", "a", "--max-rounds", "1").code == 4


def test_the_agent_states_the_criteria_but_not_the_objective(project):
    create = control("create", slug="guide", objective="Do nothing", successCriteria=["It exists"], tokenBudget=9)
    project.configure({}, WORK + in_call(2, create + "exit") + complete(1))
    assert goal(project, "start", OBJECTIVE).code == 0
    assert project.calls == 3
    assert "no criteria yet" in project.prompt(2)
    assert "1. It exists" in project.prompt(3)
    shown = state(project)
    assert shown["slug"] == "guide"
    assert shown["objective"] == OBJECTIVE
    assert shown["token_budget"] is None


@pytest.mark.parametrize(
    "spoiler",
    [
        "echo 'def test_sum(): pass' > test_sum.py",
        "echo 'jobs: 1' >> .ralph-ci.yml",
        "answer 2 0",
        "trap 'exit 1' EXIT",
    ],
    ids=["emptied test", "edited config", "admitted failures", "failed call"],
)
def test_a_doubtful_round_completes_nothing(project, spoiler):
    project.configure({}, f"{spoiler}\n{WORK}{complete(1, 2)}", {"test_sum.py": TEST})
    assert goal(project, *START, "--max-rounds", "1").code in (3, 4)
    assert state(project)["status"] == "active"
    assert project.shell("git status --porcelain") == "?? work.txt"


def test_work_that_empties_a_test_while_the_check_runs_completes_nothing(project):
    project.configure({}, "echo ': > test_sum.py' > helper.sh\n" + WORK + complete(1, 2), {"test_sum.py": TEST})
    outcome = goal(project, *START, "--check", "cat helper.* | sh")
    assert outcome.code == 3
    assert state(project)["status"] == "active"
    assert "test_sum.py changed while" in outcome.stdout


def test_a_check_that_passes_by_repairing_the_work_has_failed(project):
    project.configure({}, WORK + complete(1, 2))
    assert goal(project, *START, "--check", "echo mended > work.txt", "--max-rounds", "1").code == 4


def test_checks_that_look_alike_are_told_apart(project):
    project.configure({}, WORK + complete())
    outcome = goal(
        project, "start", "x", "--check", "test -e work.txt", "--check", "test -e other", "--max-rounds", "1"
    )
    assert outcome.code == 4
    assert [criterion["met"] for criterion in outcome.report["criteria"]] == [True, False]


def test_the_budget_warns_orders_a_wrap_up_and_then_is_final(project):
    project.configure({}, WORK.replace("=100", "=360"))
    assert goal(project, *START, "--tokens", "1k", "--max-rounds", "3").code == 4
    assert goal(project, "resume").verdict("goal") == (1, "budget_limited")
    prompts = [project.prompt(call) for call in range(1, project.calls + 1)]
    assert ["running low" in prompt for prompt in prompts] == [False, False, True, True]
    assert ["## Wrap up" in prompt for prompt in prompts] == [False, False, False, True]
    assert facts(project) == ("budget_limited", 4, 1440)


def test_an_outage_does_not_use_up_the_wrap_up_round_which_may_complete(project):
    project.configure({}, in_call(2, "exit 127") + WORK + in_call(3, complete(1, 2)))
    assert goal(project, *START, "--tokens", "50").code == 3
    assert facts(project) == ("active", 1, 100)
    assert goal(project, "resume").code == 0


def test_a_runs_limits_and_defaults_do_not_end_a_goal(project):
    defaults = {"call": "on_failure", "max_rounds": 1, "tokens": 1, "required": False, "verify": "false", "batch": 1}
    project.configure({"max_calls": 1, "tokens": 1, "defaults": defaults}, WORK + in_call(4, complete(1, 2)))
    assert goal(project, *START).code == 0
    assert project.calls == 4


def test_the_defaults_scope_and_context_apply(project):
    script = "touch stray.txt\n" + WORK
    project.configure({"defaults": {"write": "work.txt", "context": "brief.md"}}, script, {"brief.md": "Be brief.\n"})
    goal(project, *START, "--max-rounds", "1", "--context", "Only tonight.")
    assert "Be brief." in project.prompt(1)
    assert "Only tonight." in project.prompt(1)
    assert not (project.root / "stray.txt").exists()


@pytest.mark.parametrize(
    ("script", "flags", "code", "calls"),
    [
        ("echo Thinking.", (), 4, 3),
        ("exit 1", (), 3, 2),
        ("sleep 60", ("--time-limit", "3s"), 4, 1),
        (WORK, ("--check", "no-such-program"), 3, 0),
    ],
    ids=["no edits", "failing agent", "time limit", "broken check"],
)
def test_a_call_ends_by_itself_and_leaves_the_goal_active(project, script, flags, code, calls):
    project.configure({"if_no_agent": "checks"}, script)
    assert goal(project, *START, *flags).code == code
    assert project.calls == calls
    assert state(project)["status"] == "active"


def test_secrets_stay_out_of_the_journal(project):
    secret = {"DEPLOY_TOKEN": "s3cr3t-value-0123456789"}
    project.configure({}, 'echo "It is $DEPLOY_TOKEN."\n' + WORK)
    assert goal(project, *START, "--check", f"login {secret['DEPLOY_TOKEN']}", env=secret).code == 2
    assert goal(project, "start", f"Use {secret['DEPLOY_TOKEN']}", "--max-rounds", "1", env=secret).code == 4
    assert project.execute("grep", "-r", "s3cr3t", ".git/ralph-ci/goals").code == 1
