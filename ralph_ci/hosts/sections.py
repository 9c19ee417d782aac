"""The folded parts of a CI log: one for each subagent that has something to show."""

from collections.abc import Iterator
from typing import NamedTuple

from ralph_ci.core.results import RoundResult, RunResult
from ralph_ci.core.text import counted, head_and_tail, one_line

_BODY_LENGTH = 60_000


class Section(NamedTuple):
    title: str
    body: str


def sections(result: RunResult) -> Iterator[Section]:
    """`result` must be masked already, since long texts are cut here."""
    for entry in result.subagents:
        lines = [entry.reason]
        lines += [_round_line(played) for played in entry.rounds]
        lines += [f"{finding.level}: {finding}" for finding in entry.findings]
        lines.append(entry.check_output.strip("\n"))
        body = "\n".join(line for line in lines if line)
        if body:
            title = one_line(f"{entry.name}: {'has findings' if entry.is_review_with_findings else entry.status}")
            yield Section(title, head_and_tail(body, _BODY_LENGTH))


def _round_line(played: RoundResult) -> str:
    if played.review and not played.void:
        return f"batch {played.loop}: {counted(played.open_failures, 'open finding')}"
    failures = counted(played.open_failures, "open failure")
    files = counted(played.changed_files, "changed file")
    return f"round {played.number}: {failures}, {files}" + (" (void)" if played.void else "")
