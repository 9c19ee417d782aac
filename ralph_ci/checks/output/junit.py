"""JUnit XML, in the dialects of pytest, PHPUnit, Jest, Surefire and their kin."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import ParseError, iterparse

from ralph_ci.checks.output import TEST_FAILED, BadReport, Found, failed_test_message, stopped_others
from ralph_ci.checks.output.places import Places
from ralph_ci.core.check import TestCase

_SUITES = ("testsuites", "testsuite")
_FAULTS = ("failure", "error")
_NOT_RUN = ("notrun", "disabled", "skipped")


def read_junit(file: Path, places: Places) -> tuple[list[Found], list[TestCase]]:
    found: list[Found] = []
    cases: list[TestCase] = []
    declared = 0
    for element in _elements(file):
        faults = [child for child in element if child.tag in _FAULTS]
        if element.tag == "testcase":
            cases.append(_case(element, bool(faults), places))
            if cases[-1].outcome == "failed":
                found.append(_failure(cases[-1], faults, places))
            element.clear()
        elif element.tag in _SUITES:
            declared += sum(_number(element, count) or 0 for count in ("failures", "errors"))
            if faults:
                failure = _failure(TestCase("", element.get("name") or "A suite", "failed"), faults, places)
                found.append(stopped_others(failure))
    if declared and not found:
        raise BadReport("its totals count failures, but it names no failed test")
    return found, cases


def _elements(file: Path) -> Iterator[Element]:
    """Each element once it is complete. Entities are refused, not expanded."""
    tag = ""
    try:
        with file.open("rb") as stream:
            for _, element in iterparse(stream):
                tag = element.tag.rpartition("}")[2]  # without its namespace
                element.tag = tag
                if tag in ("system-out", "system-err"):
                    element.clear()
                yield element
    except (ParseError, ValueError, LookupError) as error:
        raise BadReport(f"it is not XML that can be read ({error})") from None
    if tag not in _SUITES:
        raise BadReport(f"it starts with <{tag}>, not with <testsuites> or <testsuite>")


def _number(element: Element, attribute: str) -> int | None:
    text = element.get(attribute, "").strip()
    if text.isdecimal() and len(text) < 10:
        return int(text)
    return None


def _case(element: Element, has_fault: bool, places: Places) -> TestCase:
    status = element.get("status", "").lower()
    outcome: Literal["passed", "failed", "skipped"] = "passed"
    if has_fault or status in ("fail", "failed"):
        outcome = "failed"
    elif element.find("skipped") is not None or status in _NOT_RUN:
        outcome = "skipped"
    classname = element.get("classname", "")
    file = element.get("file")
    if file:
        path = places.find(file)
    else:
        path = _file_of_class(classname, places)
    return TestCase(
        classname=classname,
        name=element.get("name", ""),
        outcome=outcome,
        path=path or "",
        line=_number(element, "line"),
    )


def _file_of_class(classname: str, places: Places) -> str | None:
    """Vitest gives the file itself; pytest `folder.module.Class`; Java `package.Class$Inner`."""
    parts = classname.partition("$")[0].split(".")
    modules = ["/".join(parts[:end]) + ".py" for end in range(len(parts), max(len(parts) - 3, 0), -1)]
    candidates = [classname, *modules, *("/".join(parts) + suffix for suffix in (".java", ".kt"))]
    if not classname:
        return None
    return next(filter(None, map(places.find, candidates)), None)


def _failure(case: TestCase, faults: list[Element], places: Places) -> Found:
    if case.classname.strip() not in ("", case.name):
        name = f"{case.classname}::{case.name}"
    else:
        name = case.name
    reason = next(filter(None, (fault.get("message") for fault in faults)), "")
    details = "\n".join(filter(None, ("".join(fault.itertext()).strip() for fault in faults)))
    # PHPUnit's text starts with the test's name.
    reason_lines = (
        line for line in (reason or details).splitlines() if line.strip() and not line.endswith(f"::{case.name}")
    )
    message = failed_test_message(name, next(reason_lines, ""))
    own_lines = (place for place in places.mentioned(details[:100_000]) if case.path in ("", place[0]))
    path, line = next(own_lines, (case.path, case.line))
    finding = places.finding("", None, message, TEST_FAILED)
    if path:
        finding = finding._replace(path=path, line=line or None)
    found = Found(finding, f"{finding}\n{details or reason}".strip())
    if reason == "collection failure":
        return stopped_others(found)
    return found
