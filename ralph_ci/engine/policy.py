"""What differs between a subagent's loop and a goal's. The round is the same for both."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import Claim
from ralph_ci.core.verdict import Limits, Round
from ralph_ci.engine.call.prompt import Briefing
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.site import LoopScope

AnyVerdict_co = TypeVar("AnyVerdict_co", covariant=True)


class LoopPolicy(Protocol[AnyVerdict_co]):
    """`engine.subagent_policy.SubagentPolicy` and `goals.policy.GoalPolicy` are the two."""

    def write_prompt(self, briefing: Briefing) -> str: ...

    def read_claim(self, answer: str) -> Claim:
        """What an answer says of itself."""

    def contradictions(self, record: RoundRecord) -> Sequence[Finding]:
        """Warnings where the evidence of a round speaks against its answer."""

    def adopt(self, scope: LoopScope, edited: Sequence[str]) -> LoopScope:
        """The loop's scope once it has edited these files."""

    def decide(self, rounds: Sequence[Round], limits: Limits) -> AnyVerdict_co | None:
        """How the loop ends after `rounds`; None while it goes on."""
