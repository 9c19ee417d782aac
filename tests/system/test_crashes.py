"""Whatever goes wrong unexpectedly is no verdict, and never reads as red."""

import sys
from pathlib import Path

from tests.project import RALPH_CI

CRASHING_COMMAND = """
import click, sys
from ralph_ci.cli import main

@click.command()
def crash():
    raise KeyError("tok-0123456789abcdef")

main.cli = crash
main.main()
"""


def test_an_unexpected_exception_is_exit_3_with_its_traceback_in_a_file(project):
    env = {"TMPDIR": str(project.outside), "MY_TOKEN": "tok-0123456789abcdef"}
    done = project.execute(sys.executable, "-c", CRASHING_COMMAND, env=env)
    saved = Path(done.stderr.split()[-1]).read_text()
    assert done.code == 3
    assert "Traceback" not in done.output
    assert "in crash" in saved
    assert "tok-" not in saved + done.output


def test_a_full_stdout_is_an_error(project):
    project.with_subagent(prompt=None, verify="true")
    project.ralph("run")
    done = project.execute("bash", "-c", f"{RALPH_CI} report --format junit > /dev/full")
    assert done.code == 3
    assert "No space left" in done.stderr


def test_a_command_keeps_its_letters_in_an_ascii_locale(project):
    project.with_subagent(prompt=None, verify='echo "ü $WORD" > "$OUTSIDE/seen"', env={"WORD": "é"})
    assert project.run(env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}).code == 0
    assert (project.outside / "seen").read_text() == "ü é\n"
