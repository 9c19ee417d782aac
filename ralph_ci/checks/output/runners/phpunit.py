"""PHPUnit."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, first_text

_PART = re.compile(r"There (?:was|were) [0-9]+ (.+?)s?:$")
_TEST = re.compile(r"[0-9]+\) ([\w\\]+(?:::.+)?)$")
_END = re.compile(r"--$|(FAILURES|ERRORS|WARNINGS)!$|OK, but |Tests: [0-9]+, ")
_FAILING_PARTS = ("failure", "error", "PHPUnit error")
# PHPUnit 9 prints a data set's values after its name.
_DATA_SET_VALUES = re.compile(r"""( with data set (?:#[0-9]+|".*?")) \(.*""")


def phpunit(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """Numbered lists of errors and failures. Those of risky, skipped and incomplete tests look alike."""
    part = ""
    for index, line in enumerate(lines):
        if heading := _PART.match(line):
            part = heading[1]
        test = _TEST.match(line)
        if not test or not part:
            continue
        end = end_of(lines, index, _in_entry)
        if part not in _FAILING_PARTS:
            yield Spot(None, index, end)
            continue
        text = lines[index + 1 : end]
        name = _DATA_SET_VALUES.sub(r"\1", test[1])
        file = name.partition("::")[0].rpartition("\\")[2] + ".php"
        yield Spot(failed_test(places, name=name, why=first_text(text), file=file, text=text), index, end)


def _in_entry(line: str) -> bool:
    return not (_TEST.match(line) or _PART.match(line) or _END.match(line))
