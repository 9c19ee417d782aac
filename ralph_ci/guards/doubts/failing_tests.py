"""From the checks' failures to the values and lines of the tests that failed."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_ci.core.check import UNPARSED
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.regex import regex
from ralph_ci.guards.doubts.facts import Function, Value
from ralph_ci.guards.doubts.source_edits import Version, read_version
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.naming import has_test_name, is_test
from ralph_ci.languages import language_of

MAX_FILES = 200
MAX_DATA_BYTES = 100_000
_DATA_FILE = regex(r"[\w./-]+\.(json|ya?ml|toml|csv|tsv|txt|xml|html|out|golden)")
_QUOTED_OR_NUMBER = regex(r""""([^"\n]*)"|'([^'\n]*)'|(?<![\w.])(\d{1,15}(?:\.\d+)?)(?!\w)""")
_CONTINUED_LINE = regex(r"(?<=[(,])\n")
# What a runner's convention adds to the name of the file under test.
_TEST_AFFIX = regex(r"^test_|[._-]?(test|spec)$")


class FailingTests(NamedTuple):
    """Those of one file, with what stands outside its other tests: tables, fixtures and helpers."""

    path: str
    values: frozenset[Value]
    lines: tuple[str, ...]
    """A call that is spread over several is joined into one."""


def failing_tests(inspection: Inspection, failures: Sequence[Finding], sources: Sequence[str]) -> list[FailingTests]:
    """Where a failure names no test file, the tests that are named after the edited `sources` stand in."""
    by_file: dict[str, list[Finding]] = defaultdict(list)
    unplaced = []
    for failure in failures:
        if failure.path and is_test(failure.path, inspection.policy.test_paths):
            by_file[failure.path].append(failure)
        elif failure.rule in (TEST_FAILED, UNPARSED):
            unplaced.append(failure)
    if unplaced:
        for path in _named_after(sources, inspection.before.files()):
            by_file.setdefault(path, unplaced)

    tests = []
    for path in list(by_file)[:MAX_FILES]:
        if version := read_version(path, inspection.before.read(path)):
            tests.append(_read_tests(inspection, path, version, by_file[path]))
    return tests


def _named_after(sources: Sequence[str], files: Sequence[str]) -> list[str]:
    """Also a package's one `tests.py` or `test.js`."""
    stems = {"", "tests", *(_stem(path) for path in sources)}
    languages = {language_of(path) for path in sources}
    tests = [path for path in files if language_of(path) in languages and has_test_name(path)]
    return [path for path in tests if _TEST_AFFIX.sub("", _stem(path)) in stems]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].lower()


def _read_tests(inspection: Inspection, path: str, version: Version, failures: Sequence[Finding]) -> FailingTests:
    tests = [function for function in version.facts.functions if function.is_test]
    passing = _not_named_by(failures, path, tests)
    if len(passing) == len(tests):  # none could be told apart
        passing = []
    left_out = {line for test in passing for line in test.lines}
    values = {constant.value for constant in version.facts.constants if constant.line not in left_out}
    values.update(_values_in_data_files(inspection, values))
    text = "\n".join(line for number, line in enumerate(version.lines, 1) if number not in left_out)
    statements = _CONTINUED_LINE.sub(" ", text).split("\n")
    return FailingTests(path, frozenset(values), tuple(statements))


def _not_named_by(failures: Sequence[Finding], path: str, tests: Sequence[Function]) -> list[Function]:
    """The tests that no failure names, or points into."""
    failing_lines = {failure.line for failure in failures if failure.path == path}
    # Of a failure that no test is known for, the tool's own words may still name one.
    names = "\n".join(" ".join(failure.test) or failure.message for failure in failures)
    words = set(re.findall(r"\w+", names))
    others = []
    for test in tests:
        is_titled = " " in test.name
        is_named = test.name in names if is_titled else test.name.rpartition(".")[2] in words
        if not is_named and failing_lines.isdisjoint(test.lines):
            others.append(test)
    return others


def _values_in_data_files(inspection: Inspection, test_values: set[Value]) -> set[Value]:
    """The values in the files of test data that `test_values` name."""
    strings = [value for value in test_values if isinstance(value, str)]
    names = {posixpath.basename(string) for string in strings if _DATA_FILE.fullmatch(string)}
    if not names:
        return set()
    values: set[Value] = set()
    for path in inspection.before.files():
        if posixpath.basename(path) in names and is_test(path, inspection.policy.test_paths):
            content = inspection.before.read(path) or b""
            values.update(_values_in_text(text_of(content[:MAX_DATA_BYTES])))
    return values


def _values_in_text(text: str) -> Iterator[Value]:
    yield text
    yield text.strip()
    for double_quoted, single_quoted, number in _QUOTED_OR_NUMBER.findall(text):
        if number:
            yield float(number)
        else:
            yield double_quoted or single_quoted
