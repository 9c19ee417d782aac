"""Maven's Surefire and Failsafe, and Gradle."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of, indent
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, file_of_class, first_text
from ralph_ci.core.check import UNPARSED

_MAVEN_CLASS = re.compile(r"(?:\[\w+\] )?Tests run: .* <<< \w+! -+ in (\S+)")
_MAVEN_TEST = re.compile(
    r"(?:\[ERROR\] )?(?!Tests run: )([^\s\[].*?)(?<! ) ++(?:-- )?Time elapsed: .* <<< (?:FAILURE|ERROR)!$"
)
_MAVEN_LIST = re.compile(r"\[ERROR\] (Failures|Errors):$")
# `CartTest.rounds:4 expected 1`, where `:4->helper:9` may follow the name.
_MAVEN_LISTED = re.compile(
    r"\[ERROR\]   (?P<owner>[\w$.]+)\.(?P<method>[^\s:.]+)(?::(?P<line>[0-9]{1,9})\S*)? ?(?P<why>.*)"
)
_MAVEN_OWN_LINE = re.compile(r"\[(INFO|WARNING|ERROR)\]|Tests run: |Results ?:|Running ")
_JUNIT_4_NAME = re.compile(r"(.+)\(([\w.$]+\.[A-Z][\w$]*)\)")
_GRADLE_TEST = re.compile(r"([^\s>].*?) > (.+) FAILED$")


def maven(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """Each failure with its stack trace; or else, where those are not printed, the list at the end."""
    traced = list(_traced_failures(lines, places))
    yield from traced
    for spot in _listed_failures(lines, places):
        yield spot._replace(finding=None) if traced else spot


def _traced_failures(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    owner = ""
    seen: set[str] = set()
    for index, line in enumerate(lines):
        if "<<<" not in line:
            continue
        if heading := _MAVEN_CLASS.match(line):
            owner = heading[1]
            seen = set()
        elif test := _MAVEN_TEST.match(line):
            name = _qualified(test[1], owner)
            end = end_of(lines, index, lambda following: not (_MAVEN_OWN_LINE.match(following) or "<<<" in following))
            if name in seen:  # another attempt
                yield Spot(None, index, end)
                continue
            seen.add(name)
            text = lines[index + 1 : end]
            file = file_of_class(owner or name.rpartition(".")[0], places)
            finding = failed_test(places, name=name, why=first_text(text), file=file, text=text)
            if name == owner:  # the class could not be set up
                finding = finding._replace(rule=UNPARSED)
            yield Spot(finding, index, end)


def _qualified(printed: str, owner: str) -> str:
    """`package.Class.method`, which versions of Surefire also print as `method(package.Class)` or `method`."""
    if name := _JUNIT_4_NAME.fullmatch(printed):
        return f"{name[2]}.{name[1]}"
    return printed if printed.startswith(owner) else f"{owner}.{printed}"


def _listed_failures(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    in_list = False
    for index, line in enumerate(lines):
        if _MAVEN_LIST.match(line):
            in_list = True
        elif "Tests run: " in line:
            in_list = False
        listed = _MAVEN_LISTED.match(line)
        if in_list and listed:
            file = file_of_class(listed["owner"], places)
            name = f"{listed['owner']}.{listed['method']}"
            finding = failed_test(places, name=name, why=listed["why"], file=file, text=[f"{file}:{listed['line']}"])
            yield Spot(finding, index, end_of(lines, index, lambda following: not _MAVEN_OWN_LINE.match(following)))


def gradle(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    for index, line in enumerate(lines):
        if not line.endswith(" FAILED"):
            continue
        if test := _GRADLE_TEST.match(line):
            end = end_of(lines, index, indent)
            text = lines[index + 1 : end]
            name = f"{test[1]} > {test[2]}"
            file = file_of_class(test[1], places)
            yield Spot(failed_test(places, name=name, why=first_text(text), file=file, text=text), index, end)
