"""Inputs beyond each stated limit, and a run on them under a memory cap."""

import json
import sys
from collections.abc import Callable
from typing import NamedTuple

from tests.project import RALPH_CI, Outcome
from tests.proof import meter

MIB = 1024 * 1024
# Only Linux can cap a process's address space: here at 1 GiB.
_CAPPED = ("prlimit", f"--as={1024 * MIB}") if sys.platform == "linux" else ()


class Measured(NamedTuple):
    outcome: Outcome
    megabytes: float
    """The peak resident memory of the largest process."""
    cpu_seconds: float
    """Of ralph-ci and all that it started."""


class Case(NamedTuple):
    set_up: Callable
    """Takes the project, and how many bytes a child is to print."""
    exit_code: int
    says: str
    """In the output or in run.json."""

    def measure(self, project, flood):
        self.set_up(project, flood)
        usage = project.outside / "usage"
        folder = project.outside / "reports"
        metered = (*_CAPPED, sys.executable, "-S", meter.__file__, str(usage))
        outcome = project.execute(*metered, RALPH_CI, "run", "--out", str(folder), folder=folder, timeout=900)
        _, cpu_seconds, megabytes = map(float, usage.read_text().split())
        return Measured(outcome, megabytes, cpu_seconds)

    def holds(self, outcome):
        report = outcome.folder / "run.json"
        said = outcome.output + (report.read_text() if report.exists() else "")
        return outcome.code == self.exit_code and self.says in said and "Traceback" not in outcome.stderr


def _config(make_text, says):
    return Case(lambda project, _flood: project.write({".ralph-ci.yml": make_text()}), 2, says)


def _doubling(first, step):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {step.replace('*', f'*a{n}')}\n" for n in range(40))


def _rule(paths):
    return f"rules: [{{paths: {json.dumps(paths)}, run: work}}]\nsubagents: {{work: {{verify: 'true'}}}}\n"


def _lines(form, count):
    return "".join(form.format(n=number, next=number + 1) + "\n" for number in range(count))


def _huge(name, exit_code, says, **keys):
    def set_up(project, _flood):
        project.with_subagent(files={"en.json": '{"a": "A"}', name: "small\n"}, **keys)
        with (project.root / name).open("ab") as stream:
            stream.truncate(2048 * MIB)

    return Case(set_up, exit_code, says)


def _printing(source, exit_code, says, *, agent=None, **keys):
    """`FLOOD` in a command stands for the first bytes of what `source` prints."""

    def set_up(project, flood):
        printer = f"{{ {source} || true; }} | head -c {flood}"
        commands = {key: command.replace("FLOOD", printer) for key, command in keys.items()}
        project.with_subagent(
            (agent or "").replace("FLOOD", printer), **commands, **({} if agent else {"prompt": None})
        )

    return Case(set_up, exit_code, says)


def _numbered(form):
    return f"seq -f '{form}' 300000 > $OUTSIDE/lines; while cat $OUTSIDE/lines; do :; done"


def _subagent(script, exit_code, says, **keys):
    return Case(lambda project, _flood: project.with_subagent(script, **keys), exit_code, says)


_TEN = "{0,1,2,3,4,5,6,7,8,9}"
_MISSPELT = "- {{paths: a, run: wrok{n}}}"
_CHAINED = " s{n}: {{fix: a, after: s{next}}}"
CONFIG_BOMBS = {
    "a 2 GiB config": _huge(".ralph-ci.yml", 2, "over 1 MiB"),
    "a 2 GiB prompt file": _huge("task.md", 2, "at most 1 MiB", prompt_file="task.md"),
    "aliases that double 40 times": _config(lambda: _doubling("[x]", "[*, *]"), "braces expanded"),
    "merge keys that double 40 times": _config(lambda: _doubling("{x: y}", "{<<: [*, *]}"), "braces expanded"),
    "a long text, aliased": _config(lambda: _doubling("x" * 900_000, "[*, *]"), "braces expanded"),
    "500,000 open brackets": _config(lambda: "a: " + "[" * 500_000, "nest"),
    "300,000 values": _config(lambda: f"ignore: [{'a,' * 300_000}]", "50,000 values"),
    "24,000 unknown keys": _config(lambda: _lines("key{n}: 1", 24_000), "is not a key"),
    "4,000 rules for misspelt subagents": _config(
        lambda: f"rules:\n{_lines(_MISSPELT, 4_000)}subagents:\n{_lines(' work{n}: {{fix: a}}', 1_000)}",
        "there is no subagent",
    ),
    "8,000 subagents": _config(lambda: f"subagents:\n{_lines(_CHAINED, 8_000)}", "1,000"),
    "a cycle of 1,000 subagents": _config(
        lambda: f"subagents:\n{_lines(_CHAINED, 999)} s999: {{fix: a, after: s0}}", "cycle"
    ),
    "braces with 10^40 alternatives": _config(lambda: _rule(_TEN * 40), "1,000 alternatives"),
    "10,000 patterns of 1,000 alternatives": _config(
        lambda: _rule([f"{number}/{_TEN * 3}" for number in range(10_000)]), "50,000"
    ),
    "a pattern of 900,000 characters": _config(lambda: _rule("{a," * 300_000), "4,096 characters"),
    "a pattern with 100 stars": _config(lambda: _rule("*a" * 100), "at most 12"),
    "a number of 900,000 digits": _config(lambda: f"jobs: {'9' * 900_000}", "whole number"),
}
FLOODS = {
    "a check prints lines": _printing("yes still running", 0, "Green", verify="FLOOD"),
    "a check prints one line": _printing("cat /dev/zero", 1, "exit 1", verify="FLOOD; exit 1"),
    "a check prints empty lines": _printing("yes ''", 1, "exit 1", verify="FLOOD; exit 1"),
    "a check prints findings": _printing(_numbered("note.txt:%g: bad"), 1, "too much", verify="FLOOD; exit 1"),
    "a fix prints lines": _printing("yes still running", 0, "Green", fix="FLOOD"),
    "an agent prints lines": _printing("yes thinking", 0, "too long", agent="FLOOD; echo; answer 0 0"),
    "an agent prints one line": _printing("cat /dev/zero", 0, "too long", agent="FLOOD; echo; answer 0 0"),
    "an agent prints to stderr": _printing("yes thinking", 0, "Green", agent="FLOOD >&2; answer 0 0"),
    "an agent prints findings": _printing(
        _numbered("RALPH_LOOP_FINDING=a:%g:b"), 1, "too long", agent="FLOOD; echo; answer 1 0"
    ),
}
_GROW = "dd if=/dev/null of={} bs=1048576 seek={} 2> /dev/null"
LARGE_FILES = {
    "a 2 GiB file in the change": _huge("note.txt", 0, "Green", verify="test -s {files}"),
    "an agent writes a 2 GiB file": _subagent(
        f"[ -e large ] || {_GROW.format('large', 2048)}; answer 0 0", 0, "fixes.patch lacks large"
    ),
    "a 2 GiB JUnit file": _subagent("", 1, "larger than", prompt=None, verify=_GROW.format("{junit}", 2048)),
    "a 2 GiB SARIF file": _subagent("", 1, "larger than", prompt=None, verify=_GROW.format("{sarif}", 2048)),
    "a 2 GiB baseline": _huge(".ralph-ci-baseline.json", 2, "MiB", verify="false"),
    "a 2 GiB locale file": _huge(
        "de.json", 1, "20 M", prompt=None, verify={"check": "translations", "source": "en.json", "targets": "*.json"}
    ),
}
