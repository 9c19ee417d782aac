"""`go test`."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of, indent
from ralph_ci.checks.output.places import Places
from ralph_ci.core.findings import TEST_FAILED

_GO_VERDICT = re.compile(r"\s*--- FAIL: (\S+) \(")
_GO_START = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_GO_LOG = re.compile(r"\s+(\S+\.go):([0-9]{1,9}): ?(.*)")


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
            file, number, why = logged.groups() if logged else ("", "0", "")
            yield Spot(places.failed_test(file, int(number), test, why, TEST_FAILED), first, end)


def _end_of_subtests(lines: Sequence[str], start: int) -> int:
    return end_of(lines, start, lambda line: indent(line) > indent(lines[start]))


def _end_of_log(lines: Sequence[str], start: int) -> int:
    return end_of(lines, start, lambda line: indent(line) and not line.lstrip().startswith("--- "))
