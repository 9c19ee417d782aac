"""Goals with a real agent CLI against the loopback model: the nightly examples as they are written, and a kill."""

import re
from pathlib import Path

import pytest

from tests.goals.scripts import START, state
from tests.hosts.forge_server import ForgeServer
from tests.hosts.stage import Stage
from tests.project import wait_until
from tests.real.host_tools import EXAMPLES, Act, gitlab_pipeline
from tests.real.model_server import AGENT_BIN, TOKENS_PER_REPLY, Hang, ModelServer, Say, Write, connected

COMPLETE = 'RALPH_GOAL_CONTROL={"action": "complete", "evidence": []}'
MAKEFILE = "test:\n\tgrep -q done first.md\n\tgrep -q done second.md\n"
BRANCH = ("--branch", "ralph/goal")


def two_nights_of_work(asked):
    """Writes one file, idles until the first night ends, and writes the other in round 5."""
    number = int(re.findall(r"^# Round (\d+)", asked.text, re.MULTILINE)[-1])
    name = {1: "first.md", 5: "second.md"}.get(number)
    if name and not asked.has_tool_result:
        return Write(Path(name), "done\n")
    return Say(f"Wrote {name}.\n{COMPLETE}" if name else "Still thinking.")


@pytest.fixture
def server():
    with ModelServer(two_nights_of_work) as running:
        yield running


@pytest.fixture
def stage(project, server):
    agent, env = server.connect("claude", project.outside)
    settings = {name: value for name, value in env.items() if name not in ("PATH", "ANTHROPIC_API_KEY")}
    stage = Stage(project)
    project.configure({"agent": {**agent, "env": settings}}, files={"Makefile": MAKEFILE})
    stage.push()
    return stage


def check_three_nights(stage, server, night):
    outcome = night()
    first = state(stage.dev, *BRANCH)
    assert outcome.code == 0, outcome
    assert first, outcome
    assert (first["status"], first["rounds"], first["token_budget"]) == ("active", 4, 5_000_000), outcome
    assert first["tokens_used"] == server.replies * TOKENS_PER_REPLY

    stage.push({"meanwhile.txt": "landed by day\n"})
    outcome = night()
    second = state(stage.dev, *BRANCH)
    assert (outcome.code, second["status"], second["rounds"]) == (0, "complete", 5), outcome
    assert second["tokens_used"] == server.replies * TOKENS_PER_REPLY
    assert "Round 1 changed first.md" in server.asked[-1].text
    assert [stage.file(f"ralph/goal:{name}") for name in ("first.md", "second.md")] == ["done\n"] * 2
    assert stage.file("ralph/goal:meanwhile.txt")
    assert not stage.file("main:first.md")

    requests = len(server.asked)
    outcome = night()
    assert (outcome.code, len(server.asked)) == (0, requests), outcome


def test_a_goal_runs_over_two_nights_under_act(stage, server):
    with ForgeServer(stage) as forge:
        act = Act(stage, forge)
        workflow = EXAMPLES / "github/nightly-goal.yml"
        check_three_nights(stage, server, lambda: act.run(workflow, "schedule", path=[AGENT_BIN]))
    assert act.report()["sandbox"]
    assert [one["met"] for one in act.report()["criteria"]] == [True]


def test_a_goal_runs_over_two_nights_under_gitlab_ci_local(stage, server):
    variables = {"ANTHROPIC_API_KEY": "dummy-model-key-0123456789"}
    check_three_nights(
        stage, server, lambda: gitlab_pipeline(stage, "goal", "schedule", variables=variables, path=[AGENT_BIN])[0]
    )


def test_a_call_that_is_killed_keeps_the_tokens_it_has_reported(project):
    def script(asked):
        if asked.has_tool_result:
            return Hang()
        return Write(project.root / "first.md", "done\n")

    with connected(project, "claude", script) as (_, agent):
        project.configure({"agent": agent})
        process = project.start("goal", *START)
        try:
            wait_until(lambda: (state(project) or {}).get("tokens_used"))
        finally:
            process.kill()
            process.wait()
    assert 0 < state(project)["tokens_used"] <= TOKENS_PER_REPLY
    assert state(project)["rounds"] == 0
