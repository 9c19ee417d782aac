"""What a person has to read and decide on: a failed challenge, or a proposal. The texts are foreign."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ralph_ci.core.results import PROPOSAL_FILE, RunResult
from ralph_ci.core.text import one_line, some_paths
from ralph_ci.reports.wording import names_of

_MOST_REFUSALS = 5


class Part(NamedTuple):
    label: str
    text: str
    kind: Literal["prose", "text", "diff"] = "prose"


class Exhibit(NamedTuple):
    title: str
    parts: list[Part]


def exhibits(result: RunResult) -> Iterator[Exhibit]:
    for entry in result.subagents:
        for challenge in entry.challenges:
            if challenge.result != "failed":
                continue
            parts = [
                Part("The challenge's tests", challenge.patch, "diff"),
                Part("The failure", challenge.failure, "text"),
                Part("The repairer's answer", challenge.answer or "It gave none."),
            ]
            failed = some_paths([f"`{one_line(name, 120)}`" for name in challenge.failed_tests], 3)
            yield Exhibit(f"The repair by {names_of([entry])} fails the challenge's {failed}", parts)
        for proposal in entry.proposals:
            parts = [
                Part("The agent's reason", proposal.reason or "It gave none."),
                *(Part("Refused", str(finding._replace(advice=""))) for finding in proposal.findings[:_MOST_REFUSALS]),
                Part(PROPOSAL_FILE, proposal.patch, "diff"),
            ]
            yield Exhibit(f"{names_of([entry])} proposes a change to the tests, which is not made", parts)
