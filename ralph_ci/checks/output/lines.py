"""Findings in a failing command's output. One command may run several tools, so every format is looked for."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Found, Spot, compilers, runners, tables
from ralph_ci.checks.output.places import Places
from ralph_ci.core.check import UNPARSED

# Each format sees only the lines that those before it left, so the least particular one comes last.
_FORMATS = (
    runners.pytest_summary,
    runners.go_test,
    tables.phpstan_table,
    tables.eslint_stylish,
    compilers.arrows,
    compilers.one_liners,
)
_LONGEST_LINE = 2_000
_TAKEN = "\0"
_MYPY_GAVE_UP = "(errors prevented further checking)"
# How Python, eslint, ruff, PHP, tsc, compilers and PHPStan say that they broke down, with no place in the code.
_CRASH = re.compile(
    r"Traceback \(most recent call last\):|Oops! Something went wrong|ruff failed|(PHP )?Fatal error: |error TS[0-9]+: "
    r"|\?:\?:"
    r"|[\w./+-]+: (fatal error|error|internal compiler error): |.*\b(Segmentation fault|Result is incomplete)"
)


def read_lines(output: Sequence[str], places: Places, limit: int) -> list[Found]:
    """At most `limit` findings, in the order printed."""
    lines = [line[:_LONGEST_LINE].rstrip() for line in output]
    unread = lines.copy()
    spots: list[Spot] = []
    for read in _FORMATS:
        for spot in read(unread.copy(), places):
            if len(spots) == limit:
                break
            spots.append(spot)
            unread[spot.start : spot.end] = [_TAKEN] * len(unread[spot.start : spot.end])
    found = [_with_excerpt(spot, lines) for spot in sorted(spots, key=lambda spot: spot.start)]
    if found and any(line.endswith(_MYPY_GAVE_UP) for line in unread):
        # In a baseline, the error that stopped it would hide every later one.
        found[-1] = found[-1]._replace(finding=found[-1].finding._replace(rule=UNPARSED))
    if not found:
        return []
    return [*found, *_crash(unread, places)]


def _with_excerpt(spot: Spot, lines: list[str]) -> Found:
    excerpt = "\n".join(lines[spot.start : spot.end]).strip("\n")
    file_name = spot.finding.path.rpartition("/")[2]
    if excerpt and file_name in excerpt:
        return Found(spot.finding, excerpt)
    return Found(spot.finding, f"{spot.finding}\n{excerpt}".strip())


def _crash(unread: list[str], places: Places) -> Iterator[Found]:
    """A tool that broke down after some findings must not pass because a baseline knows those."""
    start = next((index for index, line in enumerate(unread) if _CRASH.match(line.lstrip())), None)
    if start is not None:
        excerpt = "\n".join(line for line in unread[max(start - 10, 0) : start + 60] if line != _TAKEN)
        yield Found(places.finding("", None, unread[start], UNPARSED), excerpt)
