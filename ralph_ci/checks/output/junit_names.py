"""What tells a JUnit case from its namesakes: its project, its suites and its subtests.

Only what is the same on every machine and in every run may count, or a baseline would hold for one alone.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.python import PYTEST_VERDICT
from ralph_ci.core.check import TestCase

# These differ by a runner's version or worker, and say nothing of the test.
_RUNNERS_OWN = re.compile(r"(?i)(pytest|vitest|jest|mocha|bun|deno|rspec[0-9]*|root|\(empty\))( tests?| suite)?")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")


def suites_of(case: Element, path: str, suites: Sequence[Element], places: Places) -> tuple[str, ...]:
    """The names of the suites around `case`, outermost first, but for those that repeat its file or class."""
    # PHPUnit's depend on the arguments of the call. jest-junit names a file's suite after whichever test comes first.
    if "class" in case.attrib or suites[0].get("name") == "jest tests":
        return ()
    names = (places.without_root(suite.get("name", "").strip()) for suite in suites)
    said_already = ("", path, case.get("classname"), case.get("file"))
    return tuple(name for name in names if name not in said_already and not _RUNNERS_OWN.fullmatch(name))


def host_of(suites: Sequence[Element]) -> str:
    return next(filter(None, (suite.get("hostname") for suite in reversed(suites))), "")


def is_playwrights(case: Element, suites: Sequence[Element]) -> bool:
    """It names suite and class after the file. So does Vitest."""
    classname = case.get("classname", "")
    is_named_so = classname == suites[-1].get("name") and bool(_SCRIPT.search(classname))
    return is_named_so and "vitest" not in suites[0].get("name", "")


def are_projects(hosts: Collection[str], *, by_playwright: bool) -> bool:
    """Playwright gives the project as the host name. Where other runners name a single host, that is the machine."""
    return len(hosts) > 1 or (by_playwright and os.uname().nodename not in hosts)


class PrintedSubtests:
    """pytest's report lists a test's failed subtests without their names. Its output has those, in the same order."""

    def __init__(self, output: str, places: Places) -> None:
        self._output = output
        self._places = places

    def of(self, case: TestCase) -> Sequence[str]:
        module = PurePosixPath(case.path).stem
        classes = f".{case.classname}.".rpartition(f".{module}.")[2].replace(".", "::")
        return self._by_test.get((case.path, classes + case.name), ())

    @cached_property
    def _by_test(self) -> dict[tuple[str | None, str], list[str]]:
        names = defaultdict(list)
        for line in re.findall(r"^SUBFAILED.{1,2000}", self._output, re.MULTILINE):
            if verdict := PYTEST_VERDICT.match(line):
                names[self._places.find(verdict["file"]), verdict["test"].partition("::")[2]].append(verdict["subtest"])
        return names
