"""What ran before the agent's edits must run after them, by the runner's own JUnit report."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.check import TestCase
from ralph_ci.core.findings import Finding
from ralph_ci.core.regex import regex
from ralph_ci.core.text import counted, one_line
from ralph_ci.languages import language_of

# Parameters may be random: pytest's `[…]`, PHPUnit's and Pest's data sets, JUnit's `(int)[1]`, subtests' `(i=1)`.
_PARAMETERS = regex(r"(?<=[\w)])\[.*\]$| with data set .*| with \(.*|^\[\d+\] .*|(?<=\w) \(\w+=.*\)$", re.DOTALL)
_GO_SUBTEST = regex(r"^((?:Test|Fuzz)\w*)/.*", re.DOTALL)
# In place of tests that it could not load, a runner reports one failure under a name of its own making.
_MADE_UP_CLASS = regex(r"unittest\.loader\.|^Test suite failed to run|^pytest$")
_MADE_UP_NAME = regex(
    r"""\[(build|setup)\ failed\] | ^(TestMain|initializationError|Error|Warning|Failure)$ | suite\ failed\ to\ run
    | ^(setUp|tearDown)(Class|Module)\b | "(before|after)\ (all|each)"\ hook | ^\S+\.([cm]?[jt]sx?|py|php)$""",
    re.VERBOSE,
)
# In a title of Jest's `each`, or a template string.
_PLACEHOLDER = regex(r"%[psdifjo#]|\$\{?[\w.]+\}?")
_ADVICE = "The user can allow this with `tests: edit`."


class TestMove(NamedTuple):
    """A test that an allowed edit renamed, moved, gave other rows or removed."""

    path: str
    """Where it was."""
    name: str
    new_name: str | None
    """None where it is gone."""


class TestFunction(NamedTuple):
    """A test with all its rows."""

    path: str
    within: tuple[str, ...]
    classname: str
    name: str

    def __str__(self) -> str:
        return " > ".join([*self.within, ".".join(filter(None, [self.classname, self.name]))])


def lost_tests(before: Sequence[TestCase], after: Sequence[TestCase], moves: Sequence[TestMove] = ()) -> list[Finding]:
    """One finding for each test function that ran fewer cases than before, unless one of `moves` accounts for it."""
    real = [case for case in before if case.outcome != "skipped" and not stands_in(case)]
    ran_before = Counter(map(function_of, real))
    ran_after = Counter(function_of(case) for case in after if case.outcome != "skipped")
    skipped = {function_of(case) for case in after if case.outcome == "skipped"}
    follower = _Follower(moves, ran_after - ran_before)
    findings = []
    for function, case in {function_of(case): case for case in real}.items():
        missing = ran_before[function] - ran_after[function]
        if missing <= 0 or (function not in skipped and follower.accounts_for(case, missing)):
            continue
        if ran_after[function]:
            fate = f"ran {counted(ran_before[function], 'case')} before the edits, and now only {ran_after[function]}"
        elif function in skipped:
            fate = "ran before the edits, and is now skipped"
        else:
            fate = "ran before the edits, and no longer does"
        findings.append(_lost(case, str(function), fate))
    for case in before:
        if stands_in(case) and (not ran_after or _is_skipped_whole(case, after)):
            findings.append(_lost(case, case.name, "failed to load before the edits, and still runs no test"))
    return findings


class _Follower:
    """Finds a lost test among those that a report lists anew. Each of these stands in for one loss only."""

    def __init__(self, moves: Sequence[TestMove], newcomers: Counter[TestFunction]) -> None:
        self._newcomers = newcomers
        self._moves_by_ending: dict[str, list[TestMove]] = defaultdict(list)
        for move in moves:
            self._moves_by_ending[_ending_of_title(move.name)].append(move)
        # The empty ending is that of a title with placeholders, which may fit any name.
        self._newcomers_by_ending = defaultdict(list, {"": list(newcomers)})
        for function in newcomers:
            self._newcomers_by_ending[_last_word(function.name)].append(function)

    def accounts_for(self, case: TestCase, missing: int) -> bool:
        reported_name = function_of(case).name
        candidates = [*self._moves_by_ending[_last_word(reported_name)], *self._moves_by_ending[""]]
        moves = [move for move in candidates if _is_reported_as(move.name, reported_name)]
        if any(move.new_name is None and _may_lie_in(case, move.path) for move in moves):
            return True
        for name in self._later_names(moves):
            for function in self._newcomers_by_ending[_ending_of_title(name)]:
                if self._newcomers[function] >= missing and _is_reported_as(name, function.name):
                    self._newcomers[function] -= missing
                    return True
        return False

    def _later_names(self, moves: Sequence[TestMove]) -> list[str]:
        """A test may be renamed in one call after another."""
        names = list(dict.fromkeys(move.new_name for move in moves if move.new_name))
        for name in names:
            for move in self._moves_by_ending[_ending_of_title(name)]:
                if move.name == name and move.new_name and move.new_name not in names:
                    names.append(move.new_name)
        return names


def _last_word(name: str) -> str:
    words = re.findall(r"\w+", re.sub(r"\(.*\)$", "", name))
    return "".join(words[-1:])


def _ending_of_title(title: str) -> str:
    if _PLACEHOLDER.search(title):
        return ""
    return _last_word(title)


def _is_reported_as(name: str, reported: str) -> bool:
    """Runners put a test's groups before its name, fill in its placeholders, and may add its parameters."""
    if not name:
        return False
    pattern = ".*".join(re.escape(part) for part in _PLACEHOLDER.split(name))
    return re.search(rf"(^|[\s.:>/]){pattern}(\(.*\))?$", reported, re.DOTALL) is not None


def _may_lie_in(case: TestCase, path: str) -> bool:
    """Not every report says where a test is: Go's and Rust's name only a package, and jest-junit's nothing."""
    if case.path:
        return case.path == path
    if not language_of(path).reports_name_the_file:
        return True
    stem = path.rpartition("/")[2].partition(".")[0]
    return stem in re.split(r"\W+", case.classname)


def _lost(case: TestCase, name: str, fate: str) -> Finding:
    message = f"`{one_line(name, 160)}` {fate}."
    return Finding(message, case.path, case.line, rule="test-lost", source="guard", advice=_ADVICE)


def function_of(case: TestCase) -> TestFunction:
    name = _GO_SUBTEST.sub(r"\1", _PARAMETERS.sub("", case.name))
    # jest-junit repeats the name as the class.
    classname = "" if case.classname == case.name else case.classname
    return TestFunction(case.path, case.within, classname, name)


def stands_in(case: TestCase) -> bool:
    is_module = not case.classname and re.fullmatch(r"[\w.-]+", case.name) and _looks_like_module(case)
    made_up = is_module or not case.name or _MADE_UP_CLASS.search(case.classname) or _MADE_UP_NAME.search(case.name)
    return case.outcome == "failed" and bool(made_up)


def _looks_like_module(case: TestCase) -> bool:
    """pytest names a file that it can't collect by its dotted path, with no class."""
    return "." in case.name or "test" in case.name


def _is_skipped_whole(stand_in: TestCase, after: Sequence[TestCase]) -> bool:
    return any(case[:3] == (stand_in.classname, stand_in.name, "skipped") for case in after)
