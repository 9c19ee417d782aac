"""The totals with which runners and linters end their output."""

import re
from collections import Counter
from collections.abc import Iterable

# A line of totals is known by its words, whichever runner printed it.
_WORDS = frozenset(
    """all and assertions cases completed deprecations deselected done duration error errors example examples executed
    expected fail failed failing failure failures files filtered finished flakes flaky ignored in incomplete info m
    measured ms notices of ok out pass passed passing pending ran rerun result risky run runs s scenarios seconds
    skipped skips spec specs step steps subtests succeeded successes suites summary test tests todo total unexpected
    warning warnings with xfailed xpassed""".split()
)
_FAILED = r"(?:failed|failing|failures?|fail|errors?|unexpected successes)"
_NUMBER_FIRST = re.compile(rf"(?<![\w.])([0-9]{{1,9}}) (?:(?:tests?|specs?|examples?) )?{_FAILED}\b(?![:=] *[0-9])")
_NUMBER_LAST = re.compile(rf"(?<!expected )\b{_FAILED}(?:[:=] *| +(?=[0-9]+$))([0-9]{{1,9}})\b")
_ABOUT_TESTS = re.compile(r"fail|pass|\btests?\b")
_NOT_A_TOTAL = re.compile(r"^\W*(snapshots|assertions)\b|time elapsed")
_ASSEMBLY = re.compile(r" - \S+\.dll.*")
# ruff's "Found 3 errors (2 fixed, 1 remaining)" counts more than it prints.
_LINTER_TOTAL = re.compile(r"\s*(?:\[ERROR\] )?Found ([0-9]{1,9}) errors?\b(?! \()|✖ ([0-9]{1,9}) problems?\b")
_LONGEST_TOTAL = 250


def failed_count(line: str) -> int | None:
    """How many tests `line` counts as failed; None if it is no runner's line of totals."""
    if len(line) > _LONGEST_TOTAL:
        return None
    text = line.lower()
    if not _ABOUT_TESTS.search(text) or _NOT_A_TOTAL.search(text):
        return None
    text = _ASSEMBLY.sub("", text)
    counts = _NUMBER_FIRST.findall(text) + _NUMBER_LAST.findall(text)
    if not counts:
        return None
    # One unknown word may stand among several numbers, but "attempt 3 failed" is a log line.
    unknown_words = [word for word in re.findall("[a-z]+", text) if word not in _WORDS]
    has_several_numbers = len(re.findall("[0-9]+", text)) > 1
    if len(unknown_words) > 1 or (unknown_words and not has_several_numbers):
        return None
    return sum(map(int, counts))


def failed_tests_counted(lines: Iterable[str]) -> int:
    """Lines that start alike, one for each package, add up. Others count the same tests in another way."""
    by_start: Counter[str] = Counter()
    for line in lines:
        if count := failed_count(line):
            # ctest's total starts with a percentage, and those of the programs that it runs with a count.
            start = "%" if re.match("[0-9]+%", line) else re.split("[0-9]", line, maxsplit=1)[0].strip("= ")
            by_start[start] += count
    return max(by_start.values(), default=0)


def problems_counted(lines: Iterable[str]) -> int:
    """The sum of the linters' totals."""
    totals = filter(None, map(_LINTER_TOTAL.match, lines))
    return sum(int(total[1] or total[2]) for total in totals)
