"""Each real CLI makes a faulty edit, is blocked, hears why, repairs it and stops."""

import pytest

from tests.project import RALPH_CI
from tests.real.model_server import Say, Write, connected

# How a person would start each one, with the project trusted and edits allowed.
STARTS = {
    "claude": (["--permission-mode", "acceptEdits", "-p"], {}),
    "codex": (["exec", "--sandbox", "workspace-write", "--dangerously-bypass-hook-trust"], {}),
    "gemini": (["--approval-mode", "auto_edit", "-p"], {"GEMINI_CLI_TRUST_WORKSPACE": "true"}),
    "copilot": (["--allow-tool=write", "-p"], {"GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true"}),
    "pi": (["--approve", "-p"], {}),
}
CHECK = """
echo >> "$HOME/ran"
ls {files} >> "$HOME/seen"
[ -e repair.md ] || { echo draft.md:1: greets nobody; false; }
"""


def log_hook_calls(project):
    wrapper = project.outside / "logging/ralph-ci"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\necho "$*" >> "$HOME/hook-calls"\nexec "{RALPH_CI}" "$@"\n')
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

    project.configure({"rules": [{"paths": "*.md", "run": "work"}], "subagents": {"work": {"verify": CHECK}}})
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
        done = project.execute(agent["executable"], "--model", agent["model"], *arguments, "Write a greeting.", env=env)
    assert done.code == 0, done
    return server.asked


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
