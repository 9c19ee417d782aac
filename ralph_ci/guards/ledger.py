"""What ran before the agent's edits must run after them, by the runner's own JUnit report."""

import re
from collections import Counter
from collections.abc import Sequence

from ralph_ci.core.check import TestCase
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import counted, one_line

# Parameters may be random: pytest's `[…]`, PHPUnit's and Pest's data sets, JUnit's `(int)[1]`, subtests' `(i=1)`.
_PARAMETERS = re.compile(r"(?<=[\w)])\[.*\]$| with data set .*| with \(.*|^\[\d+\] .*|(?<=\w) \(\w+=.*\)$", re.DOTALL)
_GO_SUBTEST = re.compile(r"^((?:Test|Fuzz)\w*)/.*", re.DOTALL)
# In place of tests that it could not load, a runner reports one failure under a name of its own making.
_MADE_UP_CLASS = re.compile(r"unittest\.loader\.|^Test suite failed to run|^pytest$")
_MADE_UP_NAME = re.compile(
    r"""\[(build|setup)\ failed\] | ^(TestMain|initializationError|Error|Warning|Failure)$ | suite\ failed\ to\ run
    | ^(setUp|tearDown)(Class|Module)\b | "(before|after)\ (all|each)"\ hook | ^\S+\.([cm]?[jt]sx?|py|php)$""",
    re.VERBOSE,
)


def lost_tests(before: Sequence[TestCase], after: Sequence[TestCase]) -> list[Finding]:
    """One finding for each test function that ran fewer cases than before."""
    real = [case for case in before if case.outcome != "skipped" and not _stands_in(case)]
    ran_before = Counter(map(_function, real))
    ran_after = Counter(_function(case) for case in after if case.outcome != "skipped")
    skipped = {_function(case) for case in after if case.outcome == "skipped"}
    findings = []
    for function, case in {_function(case): case for case in real}.items():
        if ran_after[function] >= ran_before[function]:
            continue
        if ran_after[function]:
            fate = f"ran {counted(ran_before[function], 'case')} before the edits, and now only {ran_after[function]}"
        elif function in skipped:
            fate = "ran before the edits, and is now skipped"
        else:
            fate = "ran before the edits, and no longer does"
        findings.append(_lost(case, ".".join(filter(None, function)), fate))
    unloaded = [case for case in before if _stands_in(case)]
    findings += [
        _lost(case, case.name, "failed to load before the edits, and still runs no test")
        for case in unloaded
        if not ran_after or _is_skipped_whole(case, after)
    ]
    return findings


def _lost(case: TestCase, name: str, fate: str) -> Finding:
    message = f"`{one_line(name, 160)}` {fate}. The user can allow this with `tests: edit`."
    return Finding(message=message, path=case.path, line=case.line, level="error", rule="test-lost", source="guard")


def _function(case: TestCase) -> tuple[str, str]:
    name = _GO_SUBTEST.sub(r"\1", _PARAMETERS.sub("", case.name))
    # jest-junit repeats the name as the class.
    if case.classname == case.name:
        return "", name
    return case.classname, name


def _stands_in(case: TestCase) -> bool:
    is_module = not case.classname and re.fullmatch(r"[\w.-]+", case.name) and _looks_like_module(case)
    made_up = is_module or not case.name or _MADE_UP_CLASS.search(case.classname) or _MADE_UP_NAME.search(case.name)
    return case.outcome == "failed" and bool(made_up)


def _looks_like_module(case: TestCase) -> bool:
    """pytest names a file that it can't collect by its dotted path, with no class."""
    return "." in case.name or "test" in case.name


def _is_skipped_whole(stand_in: TestCase, after: Sequence[TestCase]) -> bool:
    return any(case[:3] == (stand_in.classname, stand_in.name, "skipped") for case in after)
