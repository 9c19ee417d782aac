"""RSpec."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of, indent
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, first_text

_NUMBERED = re.compile(r"  [0-9]+\) ")
# `rspec ./spec/a_spec.rb:3 # name`, or with an id such as `'./spec/a_spec.rb[1:2]'`.
_RERUN = re.compile(r"rspec '?(?P<file>.+?\.rb)(?::(?P<line>[0-9]{1,9})|\[[0-9:,]+\])'? # (?P<name>.*)")


def rspec(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """Each of the "Failed examples", with the text that has the same position under "Failures"."""
    spans: deque[tuple[int, int]] = deque()
    in_failures = False
    for index, line in enumerate(lines):
        if line == "Failures:":
            spans.clear()
            in_failures = True
        elif line.startswith("Finished in "):
            in_failures = False
        elif in_failures and _NUMBERED.match(line):
            spans.append((index, end_of(lines, index, lambda following: not following or indent(following) > 2)))
        elif example := _RERUN.match(line):
            start, end = spans.popleft() if spans else (index, index + 1)
            text = [*lines[start + 1 : end], line]
            why = first_text(lines[start + 1 : end])
            yield Spot(failed_test(places, name=example["name"], why=why, file=example["file"], text=text), start, end)
