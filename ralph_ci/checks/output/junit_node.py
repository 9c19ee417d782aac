"""What node:test's report leaves out. It writes a test with subtests as a suite, and no failure of either.

Its totals count such a parent as failed, whether through its subtests or by itself, and count no suite.
"""

import re
from collections.abc import Sequence

from ralph_ci.checks.output import Found
from ralph_ci.checks.output.places import Places

_TOTAL = re.compile(r" (suites|fail) ([0-9]{1,9}) ")
# A todo has its mark behind the time.
_LISTED = re.compile(r"^test at .*\n✖ (?!.*ms\) # )", re.MULTILINE)
_DECLARED = re.compile(r"""\b(?:(?P<test>test|it)|describe|suite)(?:\.only)?\(\s*(['"`])(?P<name>.{0,1000}?)\2""")


def failures_left_out(
    comments: Sequence[str], named: int, around: Sequence[str], found: Sequence[Found], output: str, places: Places
) -> tuple[int, int]:
    """How many parents failed through their subtests, and how much failed by itself and is not among the `named`.

    `comments` are the report's, and `around` are the names of its suites with failures. Both are 0 for another runner.
    """
    totals = {total[1]: int(total[2]) for total in map(_TOTAL.fullmatch, comments) if total}
    if not totals:
        return 0, 0
    beyond = max(totals.get("fail", 0) - named, 0)
    # The spec reporter ends with a list of all that failed by itself.
    _, *lists = output.split("✖ failing tests:")
    if named and len(lists) == 1:
        parents = min(beyond, len(around))
        return parents, max(beyond - parents, len(_LISTED.findall(lists[0])) - named)
    tests = _declared_as_tests(found, places) if beyond else set()
    parents = min(beyond, max(len(around) - totals.get("suites", 0), sum(name in tests for name in around)))
    return parents, beyond - parents


def _declared_as_tests(found: Sequence[Found], places: Places) -> set[str]:
    """The names that the failures' files give to a test, and to no suite."""
    paths = {path for _, excerpt in found for path, _ in places.mentioned(excerpt)}
    declared = [call for path in paths for call in _DECLARED.finditer(places.text_of(path))]
    return {call["name"] for call in declared if call["test"]} - {call["name"] for call in declared if not call["test"]}
