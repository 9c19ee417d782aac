"""JUnit XML, in the dialects of pytest, PHPUnit, Jest, Surefire and their kin."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml.ElementTree import DefusedXMLParser, ParseError, iterparse

from ralph_ci.checks.output import BadReport, Found, OtherDocument, Report, stopped_others
from ralph_ci.checks.output.junit_names import PrintedSubtests, are_projects, host_of, is_playwrights, suites_of
from ralph_ci.checks.output.junit_node import failures_left_out
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, file_of_class, first_text
from ralph_ci.checks.output.runners.python import ONLY_SUBTESTS_FAILED
from ralph_ci.core.check import TestCase
from ralph_ci.core.text import counted, one_line

_SUITES = ("testsuites", "testsuite")
_FAULTS = ("failure", "error")
_EARLIER_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_NOT_RUN = ("notrun", "disabled", "skipped")
_COMMENT = "!comment"
# Colour codes and other control characters, as they are or as references. XML allows neither.
_CONTROL_CODES = re.compile(rb"(?:\x1b|&#27;|&#x1[bB];)(?:\[[0-9;?]*[A-Za-z])?|[\x01-\x08\x0b\x0c\x0e-\x1f]")
_QT_LOG_LINE = re.compile(r'\btype="(q[a-z]+|info|warn|system)"')
# eslint, ruff and Biome list each finding as a case that is named after its rule.
_LINTER_RULE = re.compile(r"org\.(eslint|ruff|biome)\b")
_NODE_CLASS = "test"
# pytest's words. `<error>` alone doesn't tell: other runners give it for any exception, also the tested code's own.
_IN_SET_UP = "failed on setup with"
_ADDRESS = re.compile(r"0x[0-9a-f]+")


class _Fault(NamedTuple):
    reason: str
    details: str


class _Attempt(NamedTuple):
    case: TestCase
    faults: Sequence[_Fault]
    host: str = ""
    by_pytest: bool = False


@dataclass
class _Suite:
    """A suite that is being read, and what in it explains its totals."""

    element: Element
    failed_attempts: int = 0
    harmless: int = 0
    """Flaky attempts, risky tests and those that are still to do."""
    log_lines: int = 0
    """Qt counts these as errors."""

    def unexplained(self) -> int:
        failures = _number(self.element, "failures") or 0
        errors = max((_number(self.element, "errors") or 0) - self.log_lines, 0)
        return failures + errors - self.failed_attempts - self.harmless


def read_junit(file: Path, places: Places, *, tool_failed: bool, output: str = "") -> Report:
    """`output` is what the runner printed. Raises BadReport."""
    attempts: dict[object, list[_Attempt]] = {}
    failed_suites: list[Found] = []
    open_suites: list[_Suite] = []
    by_playwright = False
    around_failures: list[str] = []
    unexplained = 0
    for event, element in _events(file):
        if event == "start":
            if element.tag in _SUITES:
                open_suites.append(_Suite(element))
        elif element.tag == "testcase":
            around = [suite.element for suite in open_suites]
            attempt = _attempt(element, around, places)
            attempts.setdefault(_identity(element, around), []).append(attempt)
            by_playwright = by_playwright or is_playwrights(element, around)
            _count(element, attempt, open_suites)
            element.clear()
        elif element.tag in _SUITES:
            if faults := _faults(element):
                case = TestCase("", element.get("name") or "A suite", "failed")
                failed_suites.append(stopped_others(_failure(case, faults, places)))
                for suite in open_suites:
                    suite.failed_attempts += len(faults)
            suite = open_suites.pop()
            unexplained = max(unexplained, suite.unexplained())
            if open_suites and suite.failed_attempts:
                around_failures.append(element.get("name", ""))

    with_projects = are_projects({tries[0].host for tries in attempts.values()} - {""}, by_playwright=by_playwright)
    subtests = PrintedSubtests(output, places)
    found: list[Found] = []
    tests: list[TestCase] = []
    for tries in attempts.values():
        if with_projects:
            tries = [_in_its_project(attempt) for attempt in tries]
        failures = _distinct_failures(tries, subtests, places)
        # A test has passed on a retry only if the runner's exit agrees.
        if failures and not tool_failed and tries[-1].case.outcome == "passed":
            found += [_as_flaky(failure, tries) for failure in failures]
            tests.append(tries[-1].case)
        else:
            found += failures
            tests += _cases(tries, failures)
    failed_attempts = suite.failed_attempts  # the outermost suite ended last
    comments = [child.get("text", "") for child in suite.element if child.tag == _COMMENT]
    parents, unnamed = failures_left_out(comments, failed_attempts, around_failures, found, output, places)
    failed_attempts += parents
    unexplained = max(unexplained, unnamed)
    doubt = f"its totals count {counted(unexplained, 'failure')} that it doesn't name" if unexplained else None
    return Report(found=found + failed_suites, tests=tests, failed_attempts=failed_attempts, doubt=doubt)


class _Builder(TreeBuilder):
    """Keeps the comments, in which Qt lists its log lines."""

    def __init__(self) -> None:
        super().__init__(comment_factory=self._comment, insert_comments=True)

    @staticmethod
    def _comment(text: str | None) -> Element:
        return Element(_COMMENT, text=text or "")


def _events(file: Path) -> Iterator[tuple[str, Element]]:
    """The start and end of each element. Entities are refused, not expanded."""
    raw = file.read_bytes()
    if b"\0" not in raw[:4]:  # in UTF-16 these bytes are halves of characters
        raw = _CONTROL_CODES.sub(b"", raw)
    is_root = True
    try:
        for event, element in iterparse(io.BytesIO(raw), ("start", "end"), DefusedXMLParser(target=_Builder())):
            element.tag = element.tag.rpartition("}")[2]  # without its namespace
            if is_root and element.tag not in _SUITES:
                raise OtherDocument(f"it starts with <{element.tag}>, not with <testsuites> or <testsuite>")
            is_root = False
            if event == "end" and element.tag in ("system-out", "system-err"):
                element.clear()
            yield event, element
    except (ParseError, ValueError, LookupError) as error:
        raise BadReport(f"it is not XML that can be read ({error})") from None


def _number(element: Element, attribute: str) -> int | None:
    text = element.get(attribute, "").strip()
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _is_risky(child: Element) -> bool:
    """PHPUnit reports a test without assertions as an error, and passes it."""
    return child.tag == "error" and bool(
        re.search(r"^PHPUnit.*(Risky|OutputError|Covered|Covers)", child.get("type", ""))
    )


def _faults(element: Element) -> list[_Fault]:
    faults = (child for child in element if child.tag in _FAULTS and not _is_risky(child))
    return [_Fault(fault.get("message", ""), "".join(fault.itertext()).strip()) for fault in faults]


def _is_todo(case: Element) -> bool:
    return any(mark.get("type") == "todo" for mark in case.iterfind("skipped"))


def _may_fail(case: Element) -> bool:
    """By Node's or Catch2's mark. Any other `skipped` beside a failure is about a subtest, or came too late."""
    untyped = (mark.get("message", "") for mark in case.iterfind("skipped") if not mark.get("type"))
    return _is_todo(case) or any(re.search(r"(?i)\bmayfail$|^todo$", message) for message in untyped)


def _identity(case: Element, suites: Sequence[Element]) -> object:
    """Equal for the attempts of one test, but not for that test in another file, suite or browser."""
    if _LINTER_RULE.match(case.get("name", "")):
        return object()
    around = [suite.get(name) for suite in suites for name in ("name", "hostname", "file")]
    return *around, *(case.get(name) for name in ("classname", "name", "file", "line"))


def _count(case: Element, attempt: _Attempt, suites: list[_Suite]) -> None:
    failed_attempts = max(len(attempt.faults), 1) if attempt.case.outcome == "failed" else 0
    harmless = sum(child.tag in _EARLIER_ATTEMPTS or _is_risky(child) for child in case)
    if _is_todo(case):
        harmless += len(attempt.faults)
    log_lines = sum(bool(_QT_LOG_LINE.search(comment.get("text", ""))) for comment in case.iter(_COMMENT))
    for suite in suites:
        suite.failed_attempts += failed_attempts
        suite.harmless += harmless
        suite.log_lines += log_lines


def _attempt(element: Element, suites: Sequence[Element], places: Places) -> _Attempt:
    faults = _faults(element)
    status = element.get("status", "").lower()
    outcome: Literal["passed", "failed", "skipped"] = "passed"
    if (faults or status in ("fail", "failed")) and not _may_fail(element):
        outcome = "failed"
    elif element.find("skipped") is not None or status in _NOT_RUN:
        outcome = "skipped"
    classname = element.get("classname", "")
    file = element.get("file")
    path = (places.find(file) or "") if file else file_of_class(classname, places)
    case = TestCase(
        classname=classname,
        name=element.get("name", ""),
        outcome=outcome,
        path=path,
        line=_number(element, "line"),
        within=suites_of(element, path, suites, places),
        never_began=any(error.get("message", "").startswith(_IN_SET_UP) for error in element.iterfind("error")),
    )
    return _Attempt(case, faults, host_of(suites), by_pytest=suites[-1].get("name") == "pytest")


def _in_its_project(attempt: _Attempt) -> _Attempt:
    within = (attempt.host, *attempt.case.within) if attempt.host else attempt.case.within
    return attempt._replace(case=attempt.case._replace(within=within))


def _distinct_failures(attempts: Sequence[_Attempt], subtests: PrintedSubtests, places: Places) -> list[Found]:
    """A failure that a later attempt repeats counts once. One in another file or subtest is another test's."""
    distinct: dict[object, list[Found]] = {}
    for attempt in attempts:
        if attempt.case.outcome != "failed":
            continue
        by_key: dict[object, list[Found]] = {}
        for subtest, faults in _by_subtest(attempt, subtests):
            failure = _failure(attempt.case, faults, places, subtest)
            by_key.setdefault(failure.finding.key, []).append(failure)
        for key, failures in by_key.items():
            distinct.setdefault(key, failures)
    return [failure for failures in distinct.values() for failure in failures]


def _by_subtest(attempt: _Attempt, printed: PrintedSubtests) -> list[tuple[str, Sequence[_Fault]]]:
    """pytest lists each failed subtest in its test's case, and last the test's own failure."""
    own = [fault for fault in attempt.faults if not ONLY_SUBTESTS_FAILED.match(fault.reason)]
    names = printed.of(attempt.case)
    if names and len(own) - len(names) in (0, 1):
        return [(name, [fault]) for name, fault in zip([*names, ""], own, strict=False)]
    if own and len(own) < len(attempt.faults):  # with no names, only their messages tell the subtests apart
        return [(_ADDRESS.sub("0xN", first_text(fault.reason.splitlines())), [fault]) for fault in own]
    if own and attempt.by_pytest:
        return [("", [fault]) for fault in own]
    return [("", attempt.faults)]


def _cases(attempts: Sequence[_Attempt], failures: Sequence[Found]) -> list[TestCase]:
    findings = tuple(finding for finding, _ in failures)
    cases = [case._replace(failures=findings) if case.outcome == "failed" else case for case, *_ in attempts]
    # Node names no file and repeats no test, so its namesakes are tests of their own.
    if cases[0].classname == _NODE_CLASS:
        return cases
    failed = [case for case in cases if case.outcome == "failed"]
    passed = [case for case in cases if case.outcome == "passed"]
    return failed[:1] or passed[-1:] or cases[-1:]


def _as_flaky(failure: Found, attempts: Sequence[_Attempt]) -> Found:
    finding, excerpt = failure
    failed = counted(sum(attempt.case.outcome == "failed" for attempt in attempts), "failed attempt")
    message = f"{one_line(' > '.join(finding.test), 1_000)} passed only after {failed}"
    return Found(finding._replace(message=message, level="warning", rule="flaky"), excerpt)


def _failure(case: TestCase, faults: Sequence[_Fault], places: Places, subtest: str = "") -> Found:
    reason = next(filter(None, (fault.reason for fault in faults)), "")
    details = "\n".join(filter(None, (fault.details for fault in faults)))
    # PHPUnit's text starts with the test's name.
    why = first_text(line for line in (reason or details).splitlines() if not line.endswith(f"::{case.name}"))
    within = [_caller(details, places) if not case.path else "", *case.within, subtest]
    finding = failed_test(places, name=case.qualified_name, why=why, file=case.path, text=[details], within=within)
    if case.path and not finding.line:
        finding = finding._replace(path=case.path, line=case.line or None)
    found = Found(finding, f"{finding}\n{details or reason}".strip())
    if reason == "collection failure" or not case.name or "suite failed to run" in why:
        return stopped_others(found)
    return found


def _caller(stack: str, places: Places) -> str:
    """The test's own file, where it broke in another: two files' tests may break in the same helper."""
    paths = [path for path, _ in places.mentioned(stack[:100_000])]
    return paths[-1] if paths and paths[-1] != paths[0] else ""
