"""A failing check as a prompt shows it: a command to run, and each failure's text with nothing said twice."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ralph_ci.core.check import UNPARSED, CheckOutcome
from ralph_ci.core.findings import TEST_FAILED, Finding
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
    output = head_and_tail(_failure_texts(outcome) or outcome.output.strip(), room)
    errors = [finding for finding in outcome.findings[: MAX_FINDINGS * 4] if finding.level == "error"]
    parts = [
        f"### `{result.name}`: {counted(outcome.open_failures, 'failure')}",
        outcome.command and fenced(outcome.command, "sh"),
        listed([finding for finding in errors if finding.message not in output]),
        output and fenced(output),
    ]
    return "\n\n".join(filter(None, parts))


def _failure_texts(outcome: CheckOutcome) -> str | None:
    """Each failed test's own text, and nothing of those that passed.

    None where it takes the whole output: a linter's is all findings, and an unexplained failure may lie anywhere.
    """
    failures = [finding for finding in outcome.findings if finding.level == "error"]
    if not any(finding.rule == TEST_FAILED or finding.test for finding in failures):
        return None
    if any(outcome.lacks_reason(found) or (found.rule == UNPARSED and not found.test) for found in failures):
        return None
    shown: set[tuple[str, ...]] = set()
    texts = []
    for finding in failures:
        lines = head_and_tail(outcome.details_of(finding), _LONGEST_FAILURE).splitlines()
        texts.append("\n".join([str(finding), *_without_repeats(lines, shown)]))
    return "\n\n".join(texts)


def _without_repeats(lines: Sequence[str], shown: set[tuple[str, ...]]) -> Iterator[str]:
    """Leaves out the runs of lines that are in `shown`, and then adds these lines' own to it."""
    length = min(_FEWEST_SHARED_LINES, max(len(lines), 2))
    runs = [tuple(lines[start : start + length]) for start in range(len(lines) - length + 1)]
    repeated = {start + step for start, run in enumerate(runs) if run in shown for step in range(length)}
    shown.update(runs)
    for is_repeated, numbers in groupby(range(len(lines)), key=repeated.__contains__):
        part = [lines[number] for number in numbers]
        yield from [f"[... {counted(len(part), 'line')} as in a failure above ...]"] if is_repeated else part
