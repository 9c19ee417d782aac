"""`cargo test`."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of
from ralph_ci.checks.output.places import Places
from ralph_ci.checks.output.runners.failures import failed_test, first_text

_VERDICT = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. FAILED$")
_OWN_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_DOCTEST_LINE = re.compile(r" \(line [0-9]+\)$")


def cargo_test(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """Each test program lists its verdicts, then each failure's output, then its result."""
    spans: dict[str, tuple[int, int]] = {}
    shows_successes = False
    for index, line in enumerate(lines):
        if line in ("successes:", "failures:"):  # --show-output adds the output of passing tests
            shows_successes = line == "successes:"
        elif verdict := _VERDICT.match(line):
            spans[verdict[1]] = (index, index + 1)
        elif output := _OWN_OUTPUT.match(line):
            if not shows_successes:
                spans[output[1]] = (index, end_of(lines, index, _in_own_output))
        elif line.startswith("test result: "):
            yield from _failures(spans, lines, places)
            spans = {}
    yield from _failures(spans, lines, places)


def _in_own_output(line: str) -> bool:
    return (
        line not in ("failures:", "successes:") and not line.startswith("test result: ") and not _OWN_OUTPUT.match(line)
    )


def _failures(spans: dict[str, tuple[int, int]], lines: Sequence[str], places: Places) -> Iterator[Spot]:
    for test, (start, end) in spans.items():
        text = lines[start + 1 : end]
        name = _DOCTEST_LINE.sub("", test)  # the line moves while the test stays
        yield Spot(failed_test(places, name=name, why=_reason(text), file="", text=text), start, end)


def _reason(text: Sequence[str]) -> str:
    for index, line in enumerate(text):
        if " panicked at " in line and line.endswith(":"):
            return first_text(text[index + 1 :])
    return first_text(text)
