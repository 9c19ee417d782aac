import subprocess
import sys

import pytest

from tests.agents.calling import GREEN, call, log
from tests.agents.stand_in import cursor_result, cursor_says, emit, install
from tests.project import CHECKOUT
from tests.proof import meter


def test_the_prompt_goes_to_stdin_and_stdout_is_the_answer(project):
    reply = call(project, {"command": "tr a-z A-Z; echo aside >&2"}, "quiet\n" * 100_000)

    assert (reply.answer, reply.tokens, reply.failure) == ("QUIET\n" * 100_000, None, None)
    assert log(project, "stderr") == "aside\n"


@pytest.mark.parametrize(
    "command", ["printf '%s|' {files}", ("printf", "%s|", "{files}")], ids=["script", "argument list"]
)
def test_files_stay_whole_words(project, command):
    assert call(project, {"command": command}, files=("a b", "$(x)")).answer == "a b|$(x)|"


@pytest.mark.parametrize(
    ("command", "count"),
    [
        pytest.param("echo {files}", 2_000, id="too many to list once"),
        pytest.param(("sh", "-c", "echo" + " {files}" * 30), 900, id="repeated in one argument"),
        pytest.param('sh -c "echo' + " {files}" * 30 + '"', 900, id="repeated in a script"),
    ],
)
def test_more_files_than_one_command_line_takes(project, command, count):
    files = tuple(f"{number:0100}" for number in range(count))
    failure = call(project, {"command": command}, files=files).failure

    assert failure.kind == "request_too_large"
    assert "`batch`" in failure.message


@pytest.mark.parametrize(
    ("command", "kind", "shown"),
    [
        ("no-such-agent", "not_installed", "Install it"),
        (("no-such-agent",), "not_installed", "no-such-agent"),
        ("touch plain; ./plain", "not_installed", "chmod +x"),
        ("echo '429 rate limit' >&2; exit 4", "failed", "exited with 4: 429 rate limit"),
        ("kill -KILL $$", "failed", "signal 9"),
    ],
    ids=["missing in a script", "missing program", "not executable", "non-zero exit", "killed"],
)
def test_failures(project, command, kind, shown):
    failure = call(project, {"command": command}).failure

    assert failure.kind == kind
    assert shown in failure.message


def test_a_time_out(project):
    assert call(project, {"command": "sleep 600"}, timeout=0.2).failure.kind == "timed_out"


def test_secrets_are_masked_in_the_answer_and_the_logs(project):
    project.env["OPENAI_API_KEY"] = "sk-0123456789"
    reply = call(project, {"command": "echo $OPENAI_API_KEY; echo $OPENAI_API_KEY >&2"})

    assert reply.answer == log(project, "stdout") == log(project, "stderr") == "***\n"


MEASURE = """
import pathlib, sys
from tests.agents.calling import call
from tests.project import Project
folder = pathlib.Path(sys.argv[1])
reply = call(Project(folder / "project", folder / "outside"), eval(sys.argv[2]))
print(reply.answer[-200:])
"""


@pytest.mark.parametrize("kind", ["command", "preset"])
def test_memory_stays_bounded_under_output_with_no_newline(project, kind):
    flood = "head -c 300M /dev/zero; echo\n"
    if kind == "command":
        agent = {"command": f"{flood}echo '{GREEN}'"}
    else:
        program = install(project, "flood", flood + emit(cursor_says(GREEN), cursor_result(GREEN)))
        agent = {"use": "cursor", "executable": str(program)}
    argv = [sys.executable, "-c", MEASURE, str(project.root.parent), repr(agent)]
    usage = project.outside / "usage"
    answer = subprocess.check_output([sys.executable, "-S", meter.__file__, usage, *argv], cwd=CHECKOUT, text=True)

    assert answer.strip().endswith(GREEN)
    assert float(usage.read_text().split()[-1]) < 150
    assert (project.outside / "logs/agent-stdout.log").stat().st_size < 5_000_000
