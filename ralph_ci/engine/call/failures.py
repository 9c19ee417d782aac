"""A failing check as a prompt shows it: a command to run, and each failure's text with nothing said twice."""

from collections.abc import Sequence
from itertools import groupby

from ralph_ci.core.check import UNPARSED, CheckOutcome
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import and_more, counted, fenced, head_and_tail, one_line
from ralph_ci.engine.verify.verification import CheckResult

MAX_FINDINGS = 50
_LONGEST_FINDING = 600
_LONGEST_FAILURE = 2_500
_FEWEST_SHARED_LINES = 3


def listed(findings: Sequence[Finding]) -> str:
    lines = [one_line(str(finding), _LONGEST_FINDING) for finding in findings[:MAX_FINDINGS]]
    return "\n".join(f"- {line}" for line in lines + and_more(len(findings) - len(lines)))


def failing_check(result: CheckResult, room: int) -> str:
    """What it says, cut to about `room` characters, and the failures which that text doesn't show."""
    outcome = result.outcome
    output = head_and_tail(_what_failed(outcome), room)
    errors = [finding for finding in outcome.findings[: MAX_FINDINGS * 4] if finding.level == "error"]
    parts = [
        f"### `{result.name}`: {counted(outcome.open_failures, 'failure')}",
        outcome.command and fenced(outcome.command, "sh"),
        listed([finding for finding in errors if finding.message not in output]),
        output and fenced(output),
    ]
    return "\n\n".join(filter(None, parts))


def _what_failed(outcome: CheckOutcome) -> str:
    """Each failed test's own text, and nothing of those that passed.

    It takes the whole output for a linter, whose output is all findings, and for a failure that isn't explained.
    """
    failures = outcome.failures
    if not any(finding.test for finding in failures):
        return outcome.output.strip()
    if any(finding.rule == UNPARSED or outcome.lacks_reason(finding) for finding in failures):
        return _without_repeats(outcome.output.strip(), set())
    shown: set[tuple[str, ...]] = set()
    details = (
        _without_repeats(head_and_tail(outcome.details_of(found), _LONGEST_FAILURE), shown) for found in failures
    )
    return "\n\n".join(f"{finding}\n{text}".rstrip() for finding, text in zip(failures, details, strict=True))


def _without_repeats(text: str, shown: set[tuple[str, ...]]) -> str:
    """Leaves out the runs of lines that came earlier, in `text` or in `shown`. It adds its own to `shown`."""
    lines = text.splitlines()
    length = 2 if len(lines) == 2 else _FEWEST_SHARED_LINES
    repeated: set[int] = set()
    for start in range(len(lines) - length + 1):
        run = tuple(lines[start : start + length])
        if run in shown:
            repeated.update(range(start, start + length))
        shown.add(run)
    kept = []
    for is_repeated, numbers in groupby(range(len(lines)), key=repeated.__contains__):
        part = [lines[number] for number in numbers]
        kept += [f"[... {counted(len(part), 'line')} as above ...]"] if is_repeated else part
    return "\n".join(kept)
