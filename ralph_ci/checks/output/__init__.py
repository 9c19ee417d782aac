"""From what a command printed and wrote to findings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ralph_ci.core.check import UNPARSED, TestCase
from ralph_ci.core.findings import Finding


class Found(NamedTuple):
    finding: Finding
    excerpt: str
    """What the tool said about it, with source lines, notes or a traceback."""


class Spot(NamedTuple):
    """A finding, and the lines of output that are about it."""

    finding: Finding | None
    """None for lines that repeat a failure, or only look like one."""
    start: int
    end: int
    shared_text: Sequence[str] = ()
    """Lines elsewhere that are about this finding too."""
    is_counted: bool = False
    """With no finding: the runner's totals count it all the same, as a test whose subtests failed."""


class BadReport(Exception):
    """Says what is wrong with a JUnit or SARIF file."""


class OtherDocument(BadReport):
    """Well-formed, but no report. In a folder of reports it is passed over."""


class Report(NamedTuple):
    """What one JUnit or SARIF file says."""

    found: list[Found]
    tests: Sequence[TestCase] = ()
    failed_attempts: int = 0
    """A runner's totals may count a test's retries and its tear-down apart."""
    doubt: str | None = None
    """Why `found` may not be all."""


def stopped_others(found: Found) -> Found:
    """Marks a failure that kept other things from being checked, so that no baseline forgives it."""
    return found._replace(finding=found.finding._replace(level="error", rule=UNPARSED))


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def end_of(lines: Sequence[str], start: int, goes_on: Callable[[str], object]) -> int:
    """The index of the first line after `start` that is no longer part of the block."""
    for index in range(start + 1, len(lines)):
        if not goes_on(lines[index]):
            return index
    return len(lines)
