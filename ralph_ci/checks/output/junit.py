"""JUnit XML, in the dialects of pytest, PHPUnit, Jest, Surefire and their kin."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml.ElementTree import DefusedXMLParser, ParseError, iterparse

from ralph_ci.checks.output import BadReport, Found, OtherDocument, Report, stopped_others
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, file_of_class, first_text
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


class _Attempt(NamedTuple):
    case: TestCase
    failure: Found | None


@dataclass
class _Suite:
    """A suite that is being read, and what in it explains its totals."""

    element: Element
    failed_attempts: int = 0
    harmless: int = 0
    """Flaky attempts and risky tests."""
    log_lines: int = 0
    """Qt counts these as errors."""

    def unexplained(self) -> int:
        failures = _number(self.element, "failures") or 0
        errors = max((_number(self.element, "errors") or 0) - self.log_lines, 0)
        return failures + errors - self.failed_attempts - self.harmless


def read_junit(file: Path, places: Places, *, tool_failed: bool) -> Report:
    """Raises BadReport."""
    attempts: dict[object, list[_Attempt]] = {}
    failed_suites: list[Found] = []
    open_suites: list[_Suite] = []
    unexplained = 0
    failed_attempts = 0
    for event, element in _events(file):
        if event == "start":
            if element.tag in _SUITES:
                open_suites.append(_Suite(element))
        elif element.tag == "testcase":
            attempt = _attempt(element, places)
            attempts.setdefault(_identity(element, open_suites[-1].element), []).append(attempt)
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
            failed_attempts = suite.failed_attempts  # the outermost suite ends last

    tests = [_as_one_test(tries, tool_failed=tool_failed) for tries in attempts.values()]
    doubt = None
    if unexplained:
        doubt = f"its totals count {counted(unexplained, 'failure')} that it doesn't name"
    return Report(
        found=[test.failure for test in tests if test.failure] + failed_suites,
        tests=[test.case for test in tests],
        failed_attempts=failed_attempts,
        doubt=doubt,
    )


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


def _faults(element: Element) -> list[Element]:
    return [child for child in element if child.tag in _FAULTS and not _is_risky(child)]


def _identity(case: Element, suite: Element) -> object:
    """Equal for the attempts of one test, but not for that test in another file or browser."""
    if _LINTER_RULE.match(case.get("name", "")):
        return object()
    attributes = [case.get(name) for name in ("classname", "name", "file", "line")]
    return suite.get("name"), suite.get("hostname"), suite.get("file"), *attributes


def _count(case: Element, attempt: _Attempt, suites: list[_Suite]) -> None:
    failed_attempts = max(len(_faults(case)), 1) if attempt.failure else 0
    harmless = sum(child.tag in _EARLIER_ATTEMPTS or _is_risky(child) for child in case)
    log_lines = sum(bool(_QT_LOG_LINE.search(comment.get("text", ""))) for comment in case.iter(_COMMENT))
    for suite in suites:
        suite.failed_attempts += failed_attempts
        suite.harmless += harmless
        suite.log_lines += log_lines


def _attempt(element: Element, places: Places) -> _Attempt:
    faults = _faults(element)
    status = element.get("status", "").lower()
    outcome: Literal["passed", "failed", "skipped"] = "passed"
    if faults or status in ("fail", "failed"):
        outcome = "failed"
    elif element.find("skipped") is not None or status in _NOT_RUN:
        outcome = "skipped"
    classname = element.get("classname", "")
    path = places.find(file) or "" if (file := element.get("file")) else file_of_class(classname, places)
    case = TestCase(
        classname=classname,
        name=element.get("name", ""),
        outcome=outcome,
        path=path,
        line=_number(element, "line"),
    )
    return _Attempt(case, _failure(case, faults, places)) if outcome == "failed" else _Attempt(case, None)


def _as_one_test(attempts: list[_Attempt], *, tool_failed: bool) -> _Attempt:
    """A test has passed on a retry only if the runner's exit agrees."""
    failures = [attempt for attempt in attempts if attempt.failure]
    if not failures:
        ran = [attempt for attempt in attempts if attempt.case.outcome == "passed"]
        return (ran or attempts)[-1]
    last = attempts[-1]
    if tool_failed or last.case.outcome != "passed":
        return failures[0]
    assert failures[0].failure
    finding, excerpt = failures[0].failure
    message = f"{one_line(finding.test[-1], 1_000)} passed only after {counted(len(failures), 'failed attempt')}"
    return _Attempt(last.case, Found(finding._replace(message=message, level="warning", rule="flaky"), excerpt))


def _failure(case: TestCase, faults: list[Element], places: Places) -> Found:
    name = f"{case.classname}::{case.name}" if case.classname.strip() not in ("", case.name) else case.name
    reason = next(filter(None, (fault.get("message") for fault in faults)), "")
    details = "\n".join(filter(None, ("".join(fault.itertext()).strip() for fault in faults)))
    # PHPUnit's text starts with the test's name.
    why = first_text(line for line in (reason or details).splitlines() if not line.endswith(f"::{case.name}"))
    finding = failed_test(places, name=name, why=why, file=case.path, text=[details])
    if case.path and not finding.line:
        finding = finding._replace(path=case.path, line=case.line or None)
    found = Found(finding, f"{finding}\n{details or reason}".strip())
    if reason == "collection failure" or not case.name or "suite failed to run" in why:
        return stopped_others(found)
    return found
