"""Test runners without a JUnit file. Their tracebacks are full of `path:line:`, yet a failed test counts once."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import TEST_FAILED, Spot, end_of, failed_test_message, indent
from ralph_ci.checks.output.places import Places
from ralph_ci.core.check import UNPARSED

_PYTEST_PART = re.compile(r"=+ (.+?) =+$")
_PYTEST_TEST = re.compile(r"_+ (?!_ )(.+?) _+$")
# `FAILED file.py::test[parameters] - reason`. The groups: verdict, test, file, reason.
_PYTEST_VERDICT = re.compile(r"(FAILED|ERROR) ((.+?\.\w+)(?:::[^\[]+?(?:\[.*?\])?)?)(?: - (.*))?$")
_GO_VERDICT = re.compile(r"\s*--- FAIL: (\S+) \(")
_GO_START = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_GO_LOG = re.compile(r"\s+(\S+\.go):([0-9]{1,9}): ?(.*)")


def pytest_summary(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """Each line of the short summary, with the traceback that stands in the same position above it."""
    verdicts: dict[str, list[re.Match[str]]] = {"FAILED": [], "ERROR": []}
    tracebacks: dict[str, list[int]] = {"FAILED": [], "ERROR": []}
    part = ""
    starts: dict[str, int] = {}
    for index, line in enumerate(lines):
        if heading := _PYTEST_PART.match(line):
            part = {"FAILURES": "FAILED", "ERRORS": "ERROR"}.get(heading[1], heading[1])
            starts.setdefault(part, index)
        elif part in tracebacks and _PYTEST_TEST.match(line):
            tracebacks[part].append(index)
        elif part == "short test summary info":
            verdict = _PYTEST_VERDICT.match(line)
            if verdict:
                verdicts[verdict[1]].append(verdict)
    for kind, failures in verdicts.items():
        if len(tracebacks[kind]) == len(failures):
            spans = [(start, end_of(lines, start, _in_traceback)) for start in tracebacks[kind]]
        else:
            # Without a traceback for each, as with --tb=line, the first failure stands for the whole part.
            spans = [(0, 0) for _ in failures]
            if failures and kind in starts:
                spans[0] = (starts[kind], end_of(lines, starts[kind], _in_part))
        for failure, span in zip(failures, spans, strict=True):
            yield _pytest_failure(failure, lines, span, places)


def _in_part(line: str) -> bool:
    return not _PYTEST_PART.match(line)


def _in_traceback(line: str) -> bool:
    return _in_part(line) and not _PYTEST_TEST.match(line)


def _pytest_failure(verdict: re.Match[str], lines: Sequence[str], span: tuple[int, int], places: Places) -> Spot:
    _, test, file, why = verdict.groups("")
    traceback = lines[slice(*span)]
    why = next((line[1:].strip() for line in traceback if line.startswith("E  ")), why)
    path = places.find(file)
    line = next((line for where, line in places.mentioned("\n".join(traceback)) if where == path), None)
    rule = TEST_FAILED
    if "::" not in test:  # a file that can't be collected stops every test
        rule = UNPARSED
    return Spot(places.finding(file, line, failed_test_message(test, why), rule), *span)


def go_test(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """A test's log follows its verdict; with -v it follows its start."""
    started: dict[str, int] = {}
    for index, line in enumerate(lines):
        if start := _GO_START.match(line):
            started[start[1]] = index
        elif verdict := _GO_VERDICT.match(line):
            test = verdict[1]
            first = started.pop(test, index)
            end = _end_of_log(lines, first)
            logged = next(filter(None, map(_GO_LOG.match, reversed(lines[first:end]))), None)
            if not logged and f"--- FAIL: {test}/" in "".join(lines[index : _end_of_subtests(lines, index)]):
                continue  # only its subtests failed
            if logged:
                file, number, why = logged.groups()
            else:
                file = ""
                number = "0"
                why = ""
            yield Spot(places.finding(file, int(number), failed_test_message(test, why), TEST_FAILED), first, end)


def _end_of_subtests(lines: Sequence[str], start: int) -> int:
    return end_of(lines, start, lambda line: indent(line) > indent(lines[start]))


def _end_of_log(lines: Sequence[str], start: int) -> int:
    return end_of(lines, start, lambda line: indent(line) and not line.lstrip().startswith("--- "))
