"""pytest and unittest."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, file_of_class, first_text
from ralph_ci.core.check import UNPARSED
from ralph_ci.core.findings import TEST_FAILED

_PYTEST_PART = re.compile(r"=+ (.+?) =+$")
_PYTEST_TEST = re.compile(r"_+ (?!_ )(.+?) _+$")
# `FAILED file.py::test[parameters] - reason`, or `SUBFAILED[name] (i=1) file.py::test - reason`.
PYTEST_VERDICT = re.compile(
    r"(?:(?P<error>ERROR)|FAILED|SUBFAILED(?P<subtest>[\[(].*?[\])])(?= [^\[(].*?\.py::)) "
    r"(?P<test>(?P<file>.+?\.\w+)(?:::[^\[]+?(?:\[.*?\])?)?)(?: - (?P<why>.*))?$"
)
ONLY_SUBTESTS_FAILED = re.compile(r"contains [0-9]+ failed subtests?$")
# `FAIL: test_a (module.Class.test_a) (i=1)`. Before Python 3.11 the brackets end with the class.
_UNITTEST_TEST = re.compile(r"(?:FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[0-9.]+s\])?: (\S+) \(([\w.]+)\)(.*)")
_UNITTEST_RULER = "=" * 70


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
        elif part == "short test summary info" and (verdict := PYTEST_VERDICT.match(line)):
            verdicts[verdict["error"] or "FAILED"].append(verdict)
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
    _, subtest, test, file, why = verdict.groups("")
    traceback = lines[slice(*span)]
    why = next((line[1:].strip() for line in traceback if line.startswith("E  ")), why)
    path = places.find(file)
    line = next((line for where, line in places.mentioned("\n".join(traceback)) if where == path), None)
    rule = TEST_FAILED if "::" in test else UNPARSED  # a file that can't be collected stops every test
    if any(map(ONLY_SUBTESTS_FAILED.match, [why, *traceback[1:2]])):
        return Spot(None, *span, is_counted=True)
    return Spot(places.failed_test(file, line, test, why, rule, [subtest]), *span)


def unittest(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    for index, line in enumerate(lines):
        test = _UNITTEST_TEST.match(line)
        if not test:
            continue
        method, owner, parameters = test.groups()
        owner = owner.removesuffix(f".{method}")
        end = end_of(lines, index, _in_unittest_failure)
        text = lines[index + 1 : end]
        name = f"{owner}.{method}{parameters}"
        finding = failed_test(places, name=name, why=_exception(text), file=file_of_class(owner, places), text=text)
        yield Spot(finding, index, end)


def _in_unittest_failure(line: str) -> bool:
    if line == _UNITTEST_RULER or _UNITTEST_TEST.match(line):
        return False
    return not re.match(r"Ran [0-9]+ tests? in |FAILED \(", line)


def _exception(traceback: Sequence[str]) -> str:
    """The first line after the last stack frame that is not indented."""
    frames = [index for index, line in enumerate(traceback) if line.startswith('  File "')]
    after_frames = traceback[max(frames, default=0) :]
    return first_text(line for line in after_frames if not line.startswith((" ", "---")))
