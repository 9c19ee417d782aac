"""A goal killed at random moments, and `goal status` on a long journal.

python -m benchmarks.goals [kills] [status] [--kills 200] [--entries 100000] [--seed 0]
"""

import argparse
import random
import re
import resource
import statistics
import tempfile
import time
from pathlib import Path

from ralph_ci.goals import model
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.machine import apply
from ralph_ci.goals.records import encode, new_record
from ralph_ci.worktree.state_dir import StateDir
from tests.goals.scripts import START, WORK, facts, goal, journal_of, runner
from tests.project import Project

TOKENS_PER_CALL = 100
STATUS_SAMPLES = 21
AGENT = WORK + 'echo "$CALL" >> "$OUTSIDE/answered"'


def new_project(scratch):
    project = Project(scratch / "project", scratch / "outside")
    project.configure({}, AGENT)
    return project


def told_to_the_agent(project):
    """The most rounds and tokens that any prompt has spoken of: a witness beside the journal."""
    prompts = "".join(file.read_text() for file in project.outside.glob("call-*/prompt"))
    round_numbers = re.findall(r"^# Round (\d+)", prompts, re.MULTILINE)
    token_counts = re.findall(r"has used ([\d,]+) of", prompts)
    finished_rounds = max(int(number) for number in round_numbers) - 1
    tokens = max(int(count.replace(",", "")) for count in token_counts)
    return finished_rounds, tokens


def kill_often(project, start, kills, chance):
    """Starts the goal and kills it, `kills` times. Gives how often that lost something which was recorded."""
    began = time.monotonic()
    assert goal(project, *start, "--max-rounds", "2").code == 4
    seconds_for_two_rounds = time.monotonic() - began
    whole_lines = b""
    losses = 0
    _, earlier_rounds, earlier_tokens = facts(project)
    for _ in range(kills):
        process = project.start("goal", *start, "--max-rounds", "1000")
        time.sleep(chance.uniform(0.1, 1.2) * seconds_for_two_rounds)
        assert process.poll() is None, f"it ended by itself, with exit code {process.returncode}"
        process.kill()
        process.wait()

        told_rounds, told_tokens = told_to_the_agent(project)
        status, rounds, tokens = facts(project)
        journal = journal_of(project).read_bytes()
        lost_a_round = rounds < max(earlier_rounds, told_rounds)
        lost_tokens = tokens < max(earlier_tokens, told_tokens)
        lost_a_line = not journal.startswith(whole_lines)
        if status != "active" or lost_a_round or lost_tokens or lost_a_line:
            losses += 1

        earlier_rounds = rounds
        earlier_tokens = tokens
        whole_lines = journal[: journal.rfind(b"\n") + 1]
    return losses


def measure_kills(scratch, kills, chance, branch):
    """Prints what `kills` kills cost a goal, which has `branch` unless that is None. Gives the number of losses."""
    origin = new_project(scratch)
    if branch:
        project = runner(origin, "runner")
        flags = ("--branch", branch)
        label = "with --branch"
    else:
        project = origin
        flags = ()
        label = "without --branch"
    start = (*START, "--check", "test -s work.txt", "--tokens", "1000m", *flags)
    losses = kill_often(project, start, kills, chance)

    assert goal(project, *start, "--max-rounds", "1").code == 4
    _, rounds, tokens = facts(project)
    assert facts(project, *flags) == facts(project), "the remote's journal differs"
    answered = (project.outside / "answered").read_text().split()
    booked = tokens // TOKENS_PER_CALL
    work = origin.shell(f"git show {branch}:work.txt") if branch else project.read("work.txt")
    lost_edits = {f"call {number}" for number in answered}.difference(work.splitlines())
    assert rounds <= booked <= len(answered), "a round has no tokens, or a call was booked twice"
    print(
        f"{kills} kills {label}: {losses} lost a recorded round or token, and "
        f"{len(lost_edits)} an edit. {rounds} rounds; {booked} of {len(answered)} answered calls were booked."
    )
    return losses + len(lost_edits)


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def with_journal(scratch, entries):
    project = new_project(scratch)
    goal(project, *START, "--max-rounds", "1")
    state = Journal(StateDir(project.root / ".git/ralph-ci"), print).latest()
    lacking = entries - journal_of(project).read_bytes().count(b"\n")
    with journal_of(project).open("ab") as stream:
        for _ in range(lacking):
            state = apply(state, model.Spent(1))
            stream.write(encode(new_record(model.Spent(1), state)))
    assert facts(project) == ("active", 1, TOKENS_PER_CALL + lacking)
    return project


def time_status(scratch, entries):
    projects = {count: with_journal(scratch / str(count), count) for count in (10, entries)}
    wall_seconds = {count: [] for count in projects}
    cpu_seconds = {count: [] for count in projects}
    for _ in range(STATUS_SAMPLES):
        for count, project in projects.items():
            began = time.monotonic()
            cpu_before = children_cpu()
            assert project.ralph("goal", "status").code == 0
            wall_seconds[count].append(time.monotonic() - began)
            cpu_seconds[count].append(children_cpu() - cpu_before)
    for count, project in projects.items():
        wall_ms = statistics.median(wall_seconds[count]) * 1000
        cpu_ms = statistics.median(cpu_seconds[count]) * 1000
        megabytes = journal_of(project).stat().st_size / 1e6
        print(
            f"status on {count:,} entries ({megabytes:.1f} MB): {wall_ms:.0f} ms, {cpu_ms:.0f} ms of CPU "
            f"(median of {STATUS_SAMPLES})"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["kills", "status"])
    parser.add_argument("--kills", type=int, default=200, help="half of them with --branch")
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    losses = 0
    with tempfile.TemporaryDirectory() as scratch:
        if "status" in options.parts:
            time_status(Path(scratch), options.entries)
        if "kills" in options.parts:
            for name, branch in (("local", None), ("shared", "ralph/goal")):
                losses += measure_kills(Path(scratch, name), options.kills // 2, chance, branch)
    if losses:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
