"""A goal's loop: its prompt holds the objective, its answers need no markers, and the goal's state ends it."""

from collections.abc import Sequence

from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import Claim
from ralph_ci.core.verdict import Limits, Round
from ralph_ci.engine.call.prompt import Briefing
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.site import LoopScope
from ralph_ci.goals import control, prompt, verdict
from ralph_ci.goals.model import Goal
from ralph_ci.goals.verdict import GoalVerdict


class GoalPolicy:
    def __init__(self, goal: Goal, gate: Subagent | None = None) -> None:
        self.gate = gate
        self.goal = goal
        """As the journal had it when last read or written."""

    def write_prompt(self, briefing: Briefing) -> str:
        return prompt.write_prompt(self.goal, briefing, self.gate)

    def read_claim(self, answer: str) -> Claim:
        return control.read_claim(answer)

    def contradictions(self, record: RoundRecord) -> Sequence[Finding]:
        """None here: `judging.judge` weighs a claim of completion, and keeps its objections with the goal."""
        return ()

    def adopt(self, scope: LoopScope, edited: Sequence[str]) -> LoopScope:
        """What the agent wrote is the checks' own, so that one which passes by changing it has failed."""
        return scope._replace(subagent_files=tuple(sorted({*scope.subagent_files, *edited})))

    def decide(self, rounds: Sequence[Round], limits: Limits) -> GoalVerdict | None:
        return verdict.decide(self.goal, rounds, limits)
