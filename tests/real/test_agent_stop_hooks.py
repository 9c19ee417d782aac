"""Each real CLI makes a faulty edit, is blocked, hears why, repairs it and stops. Some delegate the edit."""

import json
import re

import pytest

from tests.project import RALPH_CI, wait_until
from tests.real.model_server import Say, Shell, Write, connected
from tests.real.model_wires import ToolCall

# How a person would start each one, with the project trusted and edits allowed.
STARTS = {
    "claude": (["--permission-mode", "acceptEdits", "-p"], {}),
    "codex": (["exec", "--sandbox", "workspace-write", "--dangerously-bypass-hook-trust"], {}),
    "gemini": (["--approval-mode", "auto_edit", "-p"], {"GEMINI_CLI_TRUST_WORKSPACE": "true"}),
    "copilot": (["--allow-tool=write", "-p"], {"GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true"}),
    "pi": (["--approve", "-p"], {}),
}
TASK = "Write a greeting."
CHECK = """
echo >> "$HOME/ran"
ls {files} >> "$HOME/seen"
[ -e repair.md ] || { echo draft.md:1: greets nobody; false; }
"""


def log_hook_calls(project):
    wrapper = project.outside / "logging/ralph-ci"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\necho "$*" >> "$HOME/hook-calls"\ntee -a "$HOME/events" | "{RALPH_CI}" "$@"\n')
    wrapper.chmod(0o755)
    project.env["PATH"] = f"{wrapper.parent}:{project.env['PATH']}"


def converse(project, name, installed):
    """Gives what the model was asked, once the CLI has ended."""
    draft = project.root / "draft.md"
    # Copilot's tool only creates files, so the repair is a second one, which the check reads too.
    repair = project.root / "repair.md"

    def script(asked):
        if not draft.exists():
            return Write(draft, "wrong\n")
        if "draft.md:1: greets nobody" in asked.text and not repair.exists():
            return Write(repair, "right\n")
        return Say("All done.")

    return talk(project, name, script, {"verify": CHECK}, installed)[0]


def talk(project, name, script, work, installed, options=()):
    """Gives what the model was asked, and what the CLI printed."""
    project.configure({"rules": [{"paths": "*.md", "run": "work"}], "subagents": {"work": work}})
    for agent in installed:
        assert project.ralph("install", "--agent", agent).code == 0
    project.commit()
    project.write({"own.md": "The person's, from before the conversation.\n"})

    arguments, env = STARTS[name]
    with connected(project, name, script) as (server, agent):
        if name == "codex":
            with open(project.outside / ".codex/config.toml", "a") as settings:
                settings.write(f'[projects."{project.root}"]\ntrust_level = "trusted"\n')
        log_hook_calls(project)
        done = project.execute(agent["executable"], "--model", agent["model"], *options, *arguments, TASK, env=env)
    assert done.code == 0, done
    return server.asked, done.output


@pytest.mark.parametrize(
    ("name", "installed"),
    [
        *(pytest.param(name, [name], id=name) for name in STARTS),
        pytest.param("copilot", ["claude", "copilot"], id="copilot beside claude's settings"),
    ],
)
def test_a_faulty_edit_is_blocked_and_repaired(project, name, installed):
    asked = converse(project, name, installed)

    assert "tell the person" in asked[-1].text
    assert project.read("repair.md") == "right\n"
    assert (project.outside / "ran").read_text() == "\n\n"
    # Both stops were judged against the first mark, which holds the person's own file.
    assert (project.outside / "seen").read_text().split() == ["draft.md", "draft.md", "repair.md"]
    before_the_first_stop = (project.outside / "hook-calls").read_text().partition(" stop")[0]
    assert before_the_first_stop.count(f"agent-hook {name} start") == 2  # the session's, and the prompt's
    assert project.json_of_last_run()["status"] == "green"


WORK = {"fix": 'echo {files} >> "$HOME/fixed"', "verify": 'echo {files} >> "$HOME/seen"; ! grep -Hn wrong {files}'}
DELEGATION = {"description": "Draft it", "prompt": "Write the draft.", "subagent_type": "general-purpose"}


def delegate(project, name, own_steps, subagents_steps=()):
    """Plays each agent's steps, which may be functions of the request. Gives all that the main agent heard."""
    steps = {True: list(own_steps), False: list(subagents_steps)}

    def script(asked):
        left = steps[TASK in asked.text]
        step = left.pop(0) if left and asked.tools else Say("All done.")
        return step(asked) if callable(step) else step

    options = ["--allowedTools", "Bash,Agent,EnterWorktree"] if name == "claude" else []
    asked, _ = talk(project, name, script, WORK, [name], options)
    assert steps == {True: [], False: []}
    return "\n".join(each.text for each in asked if TASK in each.text)


def events(project, name):
    text = (project.outside / "events").read_text().replace("}{", "}\n{")
    return [event for event in map(json.loads, text.splitlines()) if event["hook_event_name"] == name]


def after_the_first_stop(project, step):
    def later(_asked):
        wait_until(lambda: " stop" in (project.outside / "hook-calls").read_text())
        return step

    return later


def test_claude_s_background_subagent_is_judged_when_it_has_ended(project):
    steps = [Shell("echo wrong > draft.md"), after_the_first_stop(project, Say("Drafted."))]
    heard = delegate(project, "claude", [ToolCall("Agent", DELEGATION)], steps)

    assert "[work] draft.md:1: wrong" in heard
    assert [task["type"] for task in events(project, "Stop")[0]["background_tasks"]] == ["subagent"]
    assert "<task-notification>" in events(project, "UserPromptSubmit")[1]["prompt"]
    assert (project.outside / "seen").read_text() == "draft.md\n"


def test_beside_claude_s_background_task_no_fix_runs(project):
    server = {"command": 'until [ -e "$HOME/seen" ]; do sleep 0.1; done', "run_in_background": True}
    heard = delegate(project, "claude", [ToolCall("Bash", server), Shell("echo wrong > draft.md")])

    assert "[work] draft.md:1: wrong" in heard
    assert [task["type"] for task in events(project, "Stop")[0]["background_tasks"]] == ["shell"]
    assert not (project.outside / "fixed").exists()


def test_claude_s_worktrees_are_judged(project):
    steps = [
        Shell("echo wrong > first.md"),
        ToolCall("EnterWorktree", {"name": "topic"}),
        Shell("echo wrong > second.md && git add second.md && git commit -qm Second"),
        ToolCall("Agent", DELEGATION | {"isolation": "worktree"}),
    ]
    third = [Shell("echo wrong > third.md"), after_the_first_stop(project, Say("Drafted."))]
    heard = delegate(project, "claude", steps, third)

    assert f"[work in {project.root}] first.md:1: wrong" in heard
    assert "[work] second.md:1: wrong" in heard
    assert re.search(r"\[work in .*/agent-\w+\] third.md:1: wrong", heard)
    assert sorted((project.outside / "seen").read_text().split()) == ["first.md", "second.md", "third.md"]


def test_a_codex_subagent_s_prompt_hides_no_edit(project):
    def wait(asked):
        return ToolCall("wait_agent", {"targets": re.findall(r'"agent_id":"([\w-]+)"', asked.text)}, "multi_agent_v1")

    spawn = ToolCall("spawn_agent", {"message": "Write the draft."}, "multi_agent_v1")
    heard = delegate(project, "codex", [Shell("echo wrong > first.md"), spawn, wait], [Shell("echo wrong > draft.md")])

    assert "[work] first.md:1: wrong" in heard
    assert "[work] draft.md:1: wrong" in heard
    parent, child = events(project, "UserPromptSubmit")
    assert (child["session_id"], "agent_id" in child, "agent_id" in parent) == (parent["session_id"], True, False)


@pytest.mark.parametrize("installed", ["copilot", "claude"])
def test_copilot_cli_shows_what_stays_open(project, installed):
    def script(_asked):
        draft = project.root / "draft.md"
        return Say("All done.") if draft.exists() else Write(draft, "wrong\n")

    asked, shown = talk(project, "copilot", script, WORK, [installed])
    assert "[work] draft.md:1: wrong" in asked[-1].text
    assert "let the agent stop with 1 problem open" in shown
