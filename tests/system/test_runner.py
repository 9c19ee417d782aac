"""Every command of a user's, and every agent, goes through the run's runner, which may wrap it."""

import sys
from contextlib import contextmanager

import pytest

from ralph_ci.agents import PRESET_NAMES
from ralph_ci.agents.preset import load_preset, state_paths
from ralph_ci.core.runner import Command
from ralph_ci.system.runner import LocalRunner
from tests.agents.calling import GREEN, call
from tests.agents.stand_in import emit, install
from tests.checks.running import free_port

RUN_WRAPPED = """
import sys
from contextlib import contextmanager
from ralph_ci.app.audit import audit_of_run
from ralph_ci.app.lifecycle import carry_out
from ralph_ci.app.options import RunOptions, resolve
from ralph_ci.app.subagent_run import SubagentRun
from ralph_ci.system.runner import LocalRunner

class Labelling(LocalRunner):
    @contextmanager
    def wrap(self, command):
        env = {**command.env, "WRITES": " ".join(map(str, command.writes))}
        yield command._replace(argv=["env", f"ROLE={command.role}", *command.argv], env=env)

options = RunOptions()
context = resolve(options)._replace(runner=Labelling())
audit = audit_of_run(context, options)
work = SubagentRun(audit=audit, on_fix="pass", branch=None, agent=None)
sys.exit(carry_out(context, work, verbosity=0).result.exit_code)
"""


def note(name):
    return f'echo "{name} $ROLE" >> "$OUTSIDE/seen"'


def test_every_command_of_a_run_is_wrapped_with_its_role(project):
    port = free_port()
    base = f"http://127.0.0.1:{port}"
    report = """echo "<testsuite><testcase name='a'/></testsuite>" > {junit}; [ "$(dirname {junit})" = "$WRITES" ]"""
    pages = {"check": "http", "base": base, "urls_command": f"{note('urls')}; echo /"}
    project.with_subagent(
        f"{note('agent')}; answer 0 0",
        fix=note("fix"),
        verify=[f"{note('check')}; {report}", pages],
        service={"run": f"{note('server')}; {sys.executable} -m http.server {port} -b 127.0.0.1", "ready": base},
        top={"verify": note("gate")},
    )
    done = project.execute(sys.executable, "-c", RUN_WRAPPED)
    assert done.code == 0, done
    seen = set((project.outside / "seen").read_text().splitlines())
    assert seen == {"fix fix", "server service", "check check", "urls check", "agent agent", "gate check"}


class Moving(LocalRunner):
    """Runs each command in a folder of its own, and reads what was left there afterwards."""

    def __init__(self, folder):
        self.folder = folder
        self.commands = []
        self.left = None

    @contextmanager
    def wrap(self, command):
        self.commands.append(command)
        yield command._replace(cwd=self.folder)
        self.left = sorted(path.name for path in self.folder.iterdir())


def test_a_wrapper_outlasts_its_command_and_may_move_it(project, tmp_path_factory):
    runner = Moving(tmp_path_factory.mktemp("view"))
    output = bytearray()
    command = Command("check", ["sh", "-c", 'echo "$PWD"; touch made; exit 4'], project.root, project.env)
    assert runner.run(command, timeout=60, on_stdout=output.extend).exit_code == 4
    assert (output.decode(), runner.left) == (f"{runner.folder}\n", ["made"])


def test_a_preset_names_its_scratch_folder_and_its_state(project):
    install(project, "claude", emit({"type": "result", "result": GREEN}))
    runner = Moving(project.root)
    home = project.outside / "home"
    assert call(project, {"use": "claude", "env": {"HOME": str(home)}}, runner=runner).answer == GREEN
    [command] = runner.commands
    assert list(command.writes) == [command.stdin.parent, home / ".claude", home / ".claude.json"]


@pytest.mark.parametrize("name", PRESET_NAMES)
def test_a_presets_state_is_never_the_whole_home_nor_made_of_an_empty_variable(name, tmp_path):
    paths = state_paths(load_preset(name), {"HOME": str(tmp_path), "GEMINI_CLI_HOME": "", "XDG_DATA_HOME": ""})
    assert paths
    assert all(tmp_path in path.parents for path in paths)
