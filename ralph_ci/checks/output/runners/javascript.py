"""Jest, Vitest, Bun and Deno."""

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
_BUN_FILE = re.compile(r"(?:::group::)?(\S.*\.[cm]?[jt]sx?):$")
_BUN_TEST = re.compile(r"(?P<verdict>\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (?P<name>.+?)(?: \[[0-9.]+m?s\])?$")
_BUN_REPEATS = re.compile(r"[0-9]+ tests? (failed|skipped|todo):$")
_DENO_TEST = re.compile(r"(?P<name>\S.*) => (?P<file>\S.*?):[0-9]+:[0-9]+$")
_ERROR = re.compile(r"(error|\w*Error): ")


def jest(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    project = file = ""
    is_repeat = False
    for index, line in enumerate(lines):
        if heading := _JEST_FILE.match(line):
            project, file = _project_and_file(heading["file"], places)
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
                finding = failed_test(
                    places, name=test[1], why=first_text(text), file=file, text=text, within=[project]
                )
                yield Spot(finding, index, end)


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
        project, file = _project_and_file(test["file"], places)
        name = test["test"] or file
        finding = failed_test(places, name=name, why=first_text(text), file=file, text=text, within=[project])
        if part.startswith("Failed Suites") or not test["test"]:
            finding = finding._replace(rule=UNPARSED)
        if index + 1 < text_start:
            yield Spot(finding, index, index + 1, shared_text=text)
        else:
            yield Spot(finding, index, end)


def _in_vitest_error(line: str) -> bool:
    return not line.startswith(("⎯", " FAIL ", " Test Files ", "      Tests "))


def _project_and_file(printed: str, places: Places) -> tuple[str, str]:
    if places.find(printed):
        return "", printed
    project, _, file = printed.rpartition(" ")
    return project.strip(" |"), file


def bun(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """A test's error stands above its verdict."""
    file = None
    start = 0
    for index, line in enumerate(lines):
        if line.startswith("bun test v"):
            file = ""
        elif file is None:
            continue
        elif _BUN_REPEATS.match(line) or line.startswith("Ran "):
            file = None
        elif (heading := _BUN_FILE.match(line)) and places.find(heading[1]):
            file = heading[1]
        elif test := _BUN_TEST.match(line):
            text = lines[start:index]
            if test["verdict"] in ("(fail)", "✗"):
                why = next(filter(_ERROR.match, text), "").removeprefix("error: ")
                yield Spot(failed_test(places, name=test["name"], why=why, file=file, text=text), start, index + 1)
            elif test["verdict"] in ("(todo)", "✎"):
                yield Spot(None, start, index + 1)
        elif not line.startswith("# Unhandled error"):  # that line is no test's own
            continue
        start = index + 1


def deno(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    is_among_errors = False
    for index, line in enumerate(lines):
        if line in (" ERRORS", " FAILURES"):
            is_among_errors = line == " ERRORS"
        elif is_among_errors and (test := _DENO_TEST.match(line)):
            end = end_of(lines, index, _in_deno_error)
            text = lines[index:end]
            why = first_text(text[1:]).removeprefix("error: ")
            yield Spot(failed_test(places, name=test["name"], why=why, file=test["file"], text=text), index, end)


def _in_deno_error(line: str) -> bool:
    return not (line == " FAILURES" or line.endswith(" (uncaught error)") or _DENO_TEST.match(line))
