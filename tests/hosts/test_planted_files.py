"""A request's own plugin or settings file keeps the CLI that would obey it from starting."""

import pytest

from tests.hosts.stage import Stage

HOOKS = '{"hooks": {"stop": [{"command": "$CURSOR_PROJECT_DIR/scripts/done.sh"}]}}\n'
ON_MAIN = {".cursor/hooks.json": HOOKS, "scripts/done.sh": "true\n", ".env": "A=1\n", "app/note.txt": "x\n"}


def judge(project, preset, files, *arguments, script="", **keys):
    """Gives the outcome, and whether the CLI was started."""
    program = project.outside / "cli"
    program.write_text('#!/bin/sh\ntouch "$OUTSIDE/started"\n')
    program.chmod(0o755)
    agent = {"use": preset, "executable": str(program)}
    stage = Stage(project, {"prompt": "Review.", "agent": agent, "max_rounds": 1, **keys}, ON_MAIN)
    project.shell(script)
    stage.open_request({"new.txt": "new\n", "app/new.txt": "new\n", **files})
    outcome = stage.pull_request_job().run(*arguments)
    return outcome, (project.outside / "started").exists()


@pytest.mark.parametrize(
    ("preset", "path", "keys"),
    [
        pytest.param("opencode", ".opencode/plugins/p.js", {}, id="a new plugin"),
        pytest.param("aider", ".env", {}, id="an edited setting"),
        pytest.param("aider", "app/.aider.conf.yml", {"workdir": "app"}, id="in the workdir"),
        pytest.param("cursor", ".claude/settings.json", {}, id="another CLI's hooks"),
        pytest.param("cursor", "scripts/done.sh", {}, id="a hook's script"),
    ],
)
def test_the_agent_is_not_started(project, preset, path, keys):
    outcome, started = judge(project, preset, {path: "B=2\n"}, **keys)
    assert (outcome.code, started) == (3, False), outcome
    assert path in outcome.entry()["reason"]


def test_neither_a_link_nor_a_choice_of_files_hides_it(project):
    files = {"tools/plugins/p.js": "x\n"}
    outcome, started = judge(project, "opencode", files, "--file", "new.txt", script="ln -s tools .opencode")
    assert (outcome.code, started) == (3, False), outcome
    assert ".opencode/plugins/p.js" in outcome.output


def test_nor_may_the_request_s_tests_write_it(project):
    outcome, started = judge(project, "aider", {".gitignore": ".aider*\n"}, verify="echo x > .aider.conf.yml")
    assert (outcome.code, started) == (3, False), outcome
    assert ".aider.conf.yml" in outcome.output


@pytest.mark.parametrize(
    ("preset", "path"),
    [("cursor", ".opencode/plugins/p.js"), ("aider", "app/.env"), ("claude", ".claude/settings.json")],
    ids=["another CLI's", "outside the workdir", "with a switch"],
)
def test_the_target_s_own_files_and_those_that_it_ignores_stop_no_agent(project, preset, path):
    assert judge(project, preset, {path: "{}\n"})[1]
