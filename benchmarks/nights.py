"""Seven nights on throw-away clones that keep only the cache, and `history` on a long record.

python -m benchmarks.nights [week] [history] [--source FOLDER]
"""

import argparse
import resource
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from ralph_ci.core.results import RunResult, SubagentResult
from ralph_ci.memory.history import HISTORY, add_numbers, timestamp
from ralph_ci.memory.store import SECONDS_A_DAY, Store
from ralph_ci.worktree.state_dir import StateDir
from tests.nights import week
from tests.project import Project

FILES = 200
MOST_CALLS_AFTER_THE_FIRST_NIGHT = 2
RECORD_SIZES = (10, 10_000)
SAMPLES = 15


def play_night(stage, state, source):
    """Gives the outcome, and leaves nothing in `state` but the cache."""
    runner = stage.checkout("refs/heads/main")
    folder = runner.outside / f"run-{time.monotonic_ns()}"
    env = {}
    if source:
        env["PYTHONPATH"] = str(source.resolve())
    flags = ("--all", "--trigger", "nightly", "--branch", week.BRANCH, "--state-dir", state, "--out", folder)
    outcome = runner.execute(sys.executable, "-m", "ralph_ci", "run", *flags, env=env, folder=folder, timeout=900)
    for kept in state.iterdir():
        if kept.is_dir() and kept.name != "cache":
            shutil.rmtree(kept)
    return outcome


def play_week(scratch, source):
    """Prints each night, and gives the targets that were missed."""
    stage = week.open_week(Project(scratch / "dev", scratch / "outside"), FILES)
    state = scratch / "state"
    calls = []
    for day in range(1, week.NIGHTS + 1):
        week.live_day(stage, day)
        outcome = play_night(stage, state, source)
        calls.append(outcome.entry()["agent_calls"])
        waiting = len(week.left_on_the_branch(stage))
        print(f"night {day}: {calls[-1]:2} calls, exit {outcome.code}, {waiting} files on the branch")
    print(f"total: {sum(calls)} calls, {sum(calls[1:])} after the first night")

    misses = []
    if max(calls[1:]) > MOST_CALLS_AFTER_THE_FIRST_NIGHT:
        misses.append(f"a later night made {max(calls[1:])} calls")
    if calls[week.QUIET_DAY - 1]:
        misses.append("the night with no change made a call")
    if left := week.left_on_the_branch(stage):
        misses.append(f"the branch still holds {', '.join(left)}")
    return misses


def project_with_runs(scratch, count):
    """`count` runs of three subagents, all within the last week."""
    project = Project(scratch / "project", scratch / "outside")
    entries = tuple(SubagentResult(name, "passed", agent_calls=1, tokens=900, cost=0.01) for name in "abc")

    def add_runs(connection):
        for number in range(count):
            started = timestamp(time.time() - 6 * SECONDS_A_DAY * number / count)
            add_numbers(connection, RunResult("green", 0, subagents=entries, id=str(number), started=started))

    Store(StateDir(project.root / ".git/ralph-ci")).write(HISTORY, add_runs)
    assert project.json("history")["totals"]["runs"] == count
    return project


def cpu_seconds_of(project, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert project.ralph(*arguments).code == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_history(scratch):
    projects = {count: project_with_runs(scratch / str(count), count) for count in RECORD_SIZES}
    for output_format in ("text", "json"):
        samples = {count: [] for count in projects}
        for _ in range(SAMPLES):
            for count, project in projects.items():
                samples[count].append(cpu_seconds_of(project, "history", "--format", output_format))
        for count, seconds in samples.items():
            print(f"history as {output_format}, {count:,} runs: {statistics.median(seconds) * 1000:.0f} ms of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["week", "history"])
    parser.add_argument("--source", type=Path, help="another version's source, as `git archive` gives it")
    options = parser.parse_args()
    misses = []
    with tempfile.TemporaryDirectory() as scratch:
        if "week" in options.parts:
            misses = play_week(Path(scratch), options.source)
        if "history" in options.parts:
            time_history(Path(scratch))
    if misses:
        raise SystemExit(f"Missed: {'; '.join(misses)}.")


if __name__ == "__main__":
    main()
