"""The action's and the template's shells, with stand-ins for ralph-ci and for what would change a machine."""

import sys

import pytest
import yaml

from tests.project import CHECKOUT

KEY = "made-up 'key'\n$(123)"
# Stands for ralph-ci, and reads the variables of the shell that started it, if the test's own isn't its parent.
READER = """#!/bin/sh
printf %s "$ANTHROPIC_API_KEY|$RALPH_CI_SANDBOX|$1" > "$OUTSIDE/given"
[ $PPID = $TEST_SHELL ] || cat /proc/$PPID/environ > "$OUTSIDE/left"
exit 4
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def stand_in(project, name, script):
    (project.outside / name).write_text(script)
    (project.outside / name).chmod(0o755)


def start_reader(project, script, env):
    """Gives the exit code, what ralph-ci was given, and whether a shell above it shows the key."""
    stand_in(project, "ralph-ci", READER)
    (project.outside / "left").touch()
    env = {**env, "PATH": f"{project.outside}:/usr/bin:/bin", "ANTHROPIC_API_KEY": KEY}
    outcome = project.execute("sh", "-c", 'TEST_SHELL=$$ "$@"; exit $?', "sh", *script, env=env)
    return outcome.code, (project.outside / "given").read_text(), "made-up" in (project.outside / "left").read_text()


@on_linux
@pytest.mark.parametrize(("sandbox", "variable"), [("false", ""), ("true", "1")])
def test_the_action_leaves_no_shell_that_shows_a_secret(project, sandbox, variable):
    env = {
        "RALPH_ACTION_BIN": str(project.outside),
        "RALPH_ACTION_SANDBOX": sandbox,
        "GITHUB_OUTPUT": str(project.outside / "output"),
    }
    assert start_reader(project, ["bash", CHECKOUT / "action/run.sh"], env) == (4, f"{KEY}|{variable}|run", False)


@on_linux
@pytest.mark.parametrize("shell", ["bash", "sh"])
@pytest.mark.parametrize(("goal", "code", "verb"), [("", 4, "run"), ("Work.", 0, "goal")])
def test_the_template_leaves_none(project, shell, goal, code, verb):
    _, jobs = yaml.safe_load_all((CHECKOUT / "templates/ralph-ci.yml").read_text())
    script = [shell, "-ec", jobs["$[[ inputs.job-name ]]"]["script"][-1]]
    env = {"RALPH_CI_AUDIT": "audit-only=false", "RALPH_CI_GOAL": goal}
    assert start_reader(project, script, env) == (code, f"{KEY}||{verb}", False)


@pytest.mark.parametrize(
    ("sandbox", "runner", "is_prepared"),
    [("true", "github-hosted", True), ("false", "github-hosted", False), ("true", "self-hosted", False)],
)
def test_only_a_throw_away_runner_is_changed_and_only_when_asked(project, sandbox, runner, is_prepared):
    stand_in(project, "sudo", '#!/bin/sh\necho "$*"\n')
    bash = project.shell("command -v bash")
    env = {"PATH": str(project.outside), "RALPH_ACTION_SANDBOX": sandbox, "RUNNER_ENVIRONMENT": runner}
    outcome = project.execute(bash, CHECKOUT / "action/sandbox.sh", env=env)
    assert outcome.code == 0
    assert ("install -y --no-install-recommends bubblewrap" in outcome.stdout) == is_prepared
    assert ("sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0" in outcome.stdout) == is_prepared
