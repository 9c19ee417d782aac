"""The engine's settings for a goal."""

from ralph_ci.config.subagents import read_checks
from ralph_ci.core.config import LAST_GATE, Config, Subagent
from ralph_ci.goals.model import Goal
from ralph_ci.memory.baseline import Baseline


def goal_config(config: Config) -> Config:
    """A goal can't go on without its agent, and only the last gate is forgiven its old failures."""
    return config._replace(if_no_agent="error", baseline=_baseline_of_the_gate(config))


def _baseline_of_the_gate(config: Config) -> bytes | None:
    """Without other entries: those of a subagent named `goal` would otherwise excuse the goal's own checks."""
    if config.gate is None or config.baseline is None:
        return None
    return Baseline(config.baseline).only(LAST_GATE).render()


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
