"""`dotnet test`, with VSTest's console logger."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, first_text

_FAILED = re.compile(r"  (?:Failed|X) (.+?) \[[<0-9][^\[\]]*\]$")
_NEXT = re.compile(r"  (Failed|Passed|Skipped|X) |(Failed|Passed)! |Test [Rr]un |Total tests: |\[xUnit|The active test")


def dotnet_test(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    for index, line in enumerate(lines):
        if test := _FAILED.match(line):
            end = end_of(lines, index, lambda following: not _NEXT.match(following))
            text = lines[index + 1 : end]
            why = first_text(line for line in text if line.strip() != "Error Message:")
            yield Spot(failed_test(places, name=test[1], why=why, file="", text=text), index, end)
