import os
import pty
import select
import subprocess
import sys

from ralph_ci.core.results import RoundResult
from ralph_ci.core.text import plain
from ralph_ci.reports.board import Row
from ralph_ci.reports.progress import Watcher, open_progress
from tests.project import wait_until
from tests.reports.samples import FOREIGN

# Stays in its step until it is given a line on stdin.
WATCHED = """if True:
    import sys
    from ralph_ci.core.results import RoundResult
    from ralph_ci.reports.progress import open_progress
    progress = open_progress(verbosity=0, live=sys.argv[1] == "live")
    progress.queued("deep", 4)
    progress.queued("later", 1)
    progress.step("deep", 1, "checking")
    progress.round_ended("deep", RoundResult(1, 7, 2, tokens=1234))
    progress.loop_ended("deep", "stalled")
    progress.step("deep", 2, "calling [/bold] :smile:")
    sys.stdin.readline()
    progress.notice("Nearly [/done].")
    progress.close()
    print("rich" in sys.modules)
"""


def on_terminal(until, mode="live", **env):
    """What a terminal gets, and whether rich was imported."""
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "100", "LANG": "C.UTF-8", **env}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs}
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return text.encode() in screen

    with subprocess.Popen([sys.executable, "-c", WATCHED, mode], env=env, **pipes) as process:
        wait_until(lambda: shows(until))
        process.stdin.close()
        wait_until(lambda: shows("Nearly") and process.poll() is not None)
        imported = process.stdout.read() == b"True\n"
    os.close(ours)
    os.close(theirs)
    return screen.decode(), imported


def play(verbosity, capsys, text="Edit a.py"):
    progress = open_progress(verbosity=verbosity, live=True)
    progress.queued("lint", 1)
    progress.step("lint", 1, "checking")
    progress.activity("lint", text)
    progress.round_ended("lint", RoundResult(1, 2, 1, tokens=1500, seconds=75))
    progress.loop_ended("lint", "stalled")
    progress.close()
    captured = capsys.readouterr()
    assert not captured.out
    return captured.err.splitlines()


def test_each_verbosity(capsys):
    ended = "lint | round 1: 2 open failures, 1 changed file, 1m 15s"
    assert play(-1, capsys) == []
    assert play(0, capsys) == [ended]
    assert play(1, capsys) == ["lint | round 1: checking", "lint |   Edit a.py", ended]


def test_an_agents_activity_stays_one_inert_line(capsys):
    lines = play(1, capsys, FOREIGN)
    assert len(lines) == 3
    assert "\x1b" not in lines[1]
    assert "##[" not in lines[1]


def test_silence_is_broken_by_a_sign_of_life(capsys):
    progress = Watcher(0, live=False, sign_of_life=0.05)
    progress.step("lint", 1, "calling the agent")
    lines = []
    wait_until(lambda: lines.extend(capsys.readouterr().err.splitlines()) or len(lines) >= 2)
    progress.close()
    assert "still running after" in lines[0]
    assert "lint: calling the agent" in lines[0]


def test_a_terminal_gets_a_row_for_each_subagent_and_a_bar_for_batches():
    screen, imported = on_terminal(until="waiting")
    row = next(line.split() for line in plain(screen).split("\n") if "calling [/bold] :smile:" in line)
    assert imported
    assert row[1:6] == ["deep", "2", "7", "2", "1,234"]
    assert "1/4" in row
    assert "ralph-ci | Nearly [/done]." in screen


def test_no_display_where_it_is_not_wanted():
    for options in ({"NO_COLOR": "1"}, {"mode": "nested"}):
        screen, imported = on_terminal(until="deep | calling", **options)
        assert not imported
        assert "\x1b" not in screen


def test_a_run_that_is_over_at_once_imports_no_rich():
    assert on_terminal(until="")[1] is False


def test_a_row_keeps_the_worst_of_its_batches_until_a_later_pass():
    row = Row()
    row.queue(3)
    for loop, status in enumerate(["fixed", "stalled", "passed"], 1):
        row.end_round(RoundResult(loop, 2 if status == "stalled" else 0, loop=loop, tokens=10))
        row.end_loop(status)
    assert (row.done, row.status, row.open_failures) == (True, "stalled", 2)
    row.queue(1)
    assert (row.done, row.open_failures, row.tokens) == (False, 0, 30)
