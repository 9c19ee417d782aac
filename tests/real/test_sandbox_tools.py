"""Real test runners and agents in the sandbox, as root and as an ordinary user."""

import os
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from tests.project import CHECKOUT, RALPH_CI, Project
from tests.real.model_server import Say, Write, connected
from tests.real.test_agent_presets import REAL, REPAIRED

TOOLS = CHECKOUT / ".tools"
NOBODY = 65534
USERS = pytest.mark.parametrize("user", [0, NOBODY], ids=["root", "an ordinary user"])
RUNNERS = {
    "pytest": (
        "python -m pytest -q -p no:hypothesispytest --junitxml {junit}",
        {"test_cart.py": "def test_total(tmp_path):\n    assert (tmp_path / 'total').write_text('3') == 1\n"},
    ),
    "vitest": (
        "vitest run --globals --reporter=junit --outputFile={junit}",
        {"cart.test.js": "test('test_total', () => expect(1 + 2).toBe(3));\n"},
    ),
    "phpunit": (
        "phpunit --log-junit {junit} CartTest.php",
        {
            "CartTest.php": "<?php class CartTest extends PHPUnit\\Framework\\TestCase {\n"
            "function test_total() { $this->assertNotFalse(tmpfile()); } }\n"
        },
    ),
}


@pytest.fixture
def project():
    """Not below pytest's own folder, which only its owner may enter. Codex wants no home in the temporary one."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Project(Path(folder, "project"), Path(folder, "outside"))


def within_reach():
    """Python or this checkout may lie in root's home. A mount namespace of the test's own then shows just those."""
    needed = [Path(path).resolve() for path in (sys.base_prefix, CHECKOUT, TOOLS)]
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & stat.S_IXOTH}
    covers = [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    covered = [path for path in needed if closed.intersection(path.parents)]
    binds = [word for path in covered for word in ("--dir", path, "--ro-bind", path, path)]
    return [TOOLS / "bubblewrap/bin/bwrap", "--dev-bind", "/", "/", *covers, *binds] if closed else []


def run_as(project, user, *arguments):
    programs = f"{TOOLS}/bubblewrap/bin:{project.env['PATH']}:{TOOLS}/runners/node_modules/.bin:{TOOLS}/agents/bin"
    project.shell(f"chown -R {user}:{user} ..")
    folder = project.outside / "run"
    become = [*within_reach(), "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    return project.execute(
        *become, RALPH_CI, "run", f"--out={folder}", *arguments, env={"PATH": programs}, folder=folder
    )


@USERS
@pytest.mark.parametrize("runner", RUNNERS)
def test_a_test_runner_passes(project, runner, user):
    command, files = RUNNERS[runner]
    check = f'test "$(id -u)" = {user}; {command}; grep -q test_total {{junit}}'
    ignored = {".gitignore": "node_modules/\n.*cache\n"}
    project.with_subagent(prompt=None, verify=check, top={"sandbox": True}, files=files | ignored)
    outcome = run_as(project, user)
    assert (outcome.verdict(), outcome.report["sandbox"]) == ((0, "passed"), True), outcome


@pytest.mark.parametrize(("preset", "user"), [*((name, NOBODY) for name in REAL), ("claude", 0), ("codex", 0)])
def test_an_agent_completes_a_repair_with_only_its_own_state_open(project, preset, user):
    made = project.root / "made.md"

    def script(asked):
        return Say(REPAIRED) if asked.has_tool_result else Write(made, "right\n", then=REPAIRED)

    with connected(project, preset, script) as (_, agent):
        top = {"agent": agent, "sandbox": True}
        project.with_subagent(top=top, verify="grep -q right made.md", call="on_failure", max_rounds=2)
        outcome = run_as(project, user)
    assert (outcome.verdict(), outcome.report["sandbox"]) == ((0, "fixed"), True), outcome
    assert os.stat(made).st_uid == user
    assert "ead-only file system" not in (outcome.folder / "work/round-01/agent-stderr.log").read_text()


def test_without_a_sandbox_an_ordinary_user_cannot_open_ralph_ci_s_memory(project):
    project.with_subagent(prompt=None, verify="grep -q ralph-ci /proc/$PPID/cmdline; ! (: < /proc/$PPID/maps)")
    assert (outcome := run_as(project, NOBODY)).verdict() == (0, "passed"), outcome
