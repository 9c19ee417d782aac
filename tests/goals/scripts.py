"""What the goal tests share: lines for the scripted agent, and goals run as a user would."""

import json
import shlex
import time

from tests.project import Project, wait_until

WORK = 'echo "call $CALL" >> work.txt; echo RALPH_LOOP_TOKENS=100\n'
OBJECTIVE = "Schreibe die Anleitung"
START = ("start", OBJECTIVE, "--criteria", "It has a start;It has an end")


def control(action, **fields):
    """Prints a control line."""
    line = "RALPH_GOAL_CONTROL=" + json.dumps({"action": action, **fields})
    return f"printf '%s\\n' {shlex.quote(line)}\n"


def complete(*numbers, files=("work.txt",)):
    """Claims completion, with `files` as the evidence for the criteria `numbers`."""
    evidence = [{"criterion": number, "text": f"Shown for {number}.", "files": files} for number in numbers]
    return control("complete", evidence=evidence)


def in_call(number, script):
    return f'if [ "$CALL" = {number} ]; then\n{script}\nfi\n'


def waits(name):
    """Makes `NAME-reached` and waits for `NAME-go`, both outside the project."""
    wait = f'for _ in $(seq 1200); do [ -e "$OUTSIDE/{name}-go" ] && break; sleep 0.05; done'
    return f'touch "$OUTSIDE/{name}-reached"; {wait}\n'


def start_until_it_waits(project, *arguments):
    """Starts a goal command, and gives its process once a script has reached `waits("gate")`."""
    process = project.start("goal", *arguments)
    wait_until((project.outside / "gate-reached").exists)
    return process


def let_finish(project, process):
    """Ends the wait of `waits("gate")`, and gives the process's exit code."""
    (project.outside / "gate-go").touch()
    return process.wait(60)


def goal(project, *arguments, **options):
    """Runs `goal start` or `goal resume`, with a run folder of its own."""
    folder = project.outside / f"run-{time.monotonic_ns()}"
    return project.ralph("goal", *arguments, "--out", str(folder), folder=folder, **options)


def state(project, *arguments):
    return project.json("goal", "status", *arguments)


def facts(project, *arguments):
    """The goal's status, rounds and tokens."""
    shown = state(project, *arguments)
    return shown["status"], shown["rounds"], shown["tokens_used"]


def journal_of(project):
    return project.root / ".git/ralph-ci/goals/journal.jsonl"


def runner(origin, name):
    """A fresh clone of depth 1, as CI makes one."""
    clone = Project(origin.root.parent / name, origin.outside)
    clone.shell(f"git remote add origin file://{origin.root}; git fetch -q --depth 1 origin main; git checkout -q main")
    return clone
