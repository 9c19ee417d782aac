"""Jest and Vitest."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of, indent
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, first_text
from ralph_ci.core.check import UNPARSED

# A project's name may stand before the file, and the time after it.
_JEST_FILE = re.compile(r" ?(?:FAIL|PASS) +(?P<file>.+?\.\w+)(?: \([^()]*\))?$")
_JEST_TEST = re.compile(r"  ● (?!Console$)(\S.*)")
_MOST_SHARED_LINES = 60
_VITEST_PART = re.compile(r"⎯+ (.+?) ⎯+$")
_VITEST_TEST = re.compile(r" FAIL +(?P<file>.+?\.\w+)(?: > (?P<test>.+)| \[ .+ \])$")


def jest(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    file = ""
    is_repeat = False
    for index, line in enumerate(lines):
        if heading := _JEST_FILE.match(line):
            file = _without_project(heading["file"], places)
        elif line == "Summary of all failing tests":
            is_repeat = True
        elif line.startswith("Test Suites: "):
            is_repeat = False
        elif test := _JEST_TEST.match(line):
            end = end_of(lines, index, lambda following: not following or indent(following) > 2)
            text = lines[index + 1 : end]
            if is_repeat:
                yield Spot(None, index, end)
            elif file:
                yield Spot(failed_test(places, name=test[1], why=first_text(text), file=file, text=text), index, end)


def vitest(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    part = ""
    text_start = 0
    end = 0
    for index, line in enumerate(lines):
        if heading := _VITEST_PART.match(line):
            part = heading[1]
        test = _VITEST_TEST.match(line)
        if not test:
            continue
        # Tests that fail with the same error stand together above it.
        if index >= text_start:
            text_start = end_of(lines, index, _VITEST_TEST.match)
            end = end_of(lines, text_start - 1, _in_vitest_error)
        text = lines[text_start : min(end, text_start + _MOST_SHARED_LINES)]
        file = _without_project(test["file"], places)
        finding = failed_test(places, name=test["test"] or file, why=first_text(text), file=file, text=text)
        if part.startswith("Failed Suites") or not test["test"]:
            finding = finding._replace(rule=UNPARSED)
        if index + 1 < text_start:
            yield Spot(finding, index, index + 1, shared_text=text)
        else:
            yield Spot(finding, index, end)


def _in_vitest_error(line: str) -> bool:
    return not line.startswith(("⎯", " FAIL ", " Test Files ", "      Tests "))


def _without_project(printed: str, places: Places) -> str:
    return printed if places.find(printed) else printed.split()[-1]
