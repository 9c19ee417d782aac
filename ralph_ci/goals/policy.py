"""A goal as the engine sees it: a config, a subagent and a `LoopPolicy`."""

from collections.abc import Sequence

from ralph_ci.config.subagents import read_checks
from ralph_ci.core.config import Config, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import Claim
from ralph_ci.engine.call.calls import usage_only
from ralph_ci.engine.call.prompt import Briefing
from ralph_ci.engine.round_record import RoundRecord
from ralph_ci.engine.site import LoopScope
from ralph_ci.goals import prompt
from ralph_ci.goals.model import Goal
from ralph_ci.memory.baseline import Baseline


def goal_config(config: Config) -> Config:
    """A goal can't go on without its agent, and its own checks are forgiven no old failures."""
    # The entries of a subagent named `goal` would excuse the goal's own checks.
    baseline = config.baseline and Baseline(config.baseline).without(config.goal_worker.name).render()
    return config._replace(if_no_agent="error", baseline=baseline)


def worker_for(goal: Goal, config: Config, max_rounds: int) -> Subagent:
    """The goal as a subagent. Of `defaults` it takes only what says where and how an agent works."""
    defaults = config.goal_worker
    return Subagent(
        name=defaults.name,
        task=goal.objective,
        context=defaults.context,
        agent=defaults.agent,
        verify=read_checks(goal.checks, defaults.timeout),
        service=defaults.service,
        write=defaults.write,
        tests=defaults.tests,
        max_rounds=max_rounds,
        timeout=defaults.timeout,
        cache=False,
        workdir=defaults.workdir,
        env=defaults.env,
        pass_env=defaults.pass_env,
    )


class GoalPolicy:
    """Its prompt holds the objective, and its answers need no markers."""

    def __init__(self, goal: Goal, last_gate: Subagent | None = None) -> None:
        self._last_gate = last_gate
        self.goal = goal
        """As the journal had it when last read or written."""

    def write_prompt(self, briefing: Briefing) -> str:
        return prompt.write_prompt(self.goal, briefing, self._last_gate)

    def read_claim(self, answer: str) -> Claim:
        return usage_only(answer)

    def contradictions(self, record: RoundRecord) -> Sequence[Finding]:
        """None here: `judging.judge` weighs a claim of completion, and keeps its objections with the goal."""
        return ()

    def adopt(self, scope: LoopScope, edited: Sequence[str]) -> LoopScope:
        """What the agent wrote is the checks' own, so that one which passes by changing it has failed."""
        return scope._replace(subagent_files=tuple(sorted({*scope.subagent_files, *edited})))
