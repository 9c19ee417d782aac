"""The one owner of what a run has learnt about its agents: which are down, and how many calls they bear at once."""

from typing import TYPE_CHECKING

from ralph_ci.core.agent import NO_AGENT, AgentFailure, FailureKind
from ralph_ci.core.config import Subagent
from ralph_ci.engine.context import RunContext

if TYPE_CHECKING:
    from ralph_ci.engine.call.planted_files import PlantedFiles

LASTING_FAILURES: frozenset[FailureKind] = NO_AGENT | {"rate_limited", "fatal"}
"""Those that every further call of the same agent would meet again, whichever subagent makes it."""


def carries_on_without_agent(context: RunContext) -> bool:
    """What `if_no_agent` says. Unset, only a hook and a request without secrets go on with the checks alone."""
    if context.config.if_no_agent is not None:
        return context.config.if_no_agent == "checks"
    return context.invocation.in_hook or context.invocation.keyless


def planted_files_of(context: RunContext) -> "PlantedFiles | None":
    if context.no_agents or not context.invocation.is_request:
        return None
    from ralph_ci.engine.call.planted_files import PlantedFiles  # loads the presets

    return PlantedFiles(context)


class AgentHealth:
    def __init__(
        self,
        *,
        jobs: int,
        no_agents: bool = False,
        carry_on_without: bool = False,
        planted_files: "PlantedFiles | None" = None,
    ) -> None:
        self._planted_files = planted_files
        self.calls_at_once = jobs
        self._no_agents = no_agents
        self._carry_on_without = carry_on_without
        self._failures: dict[str, AgentFailure] = {}
        """By the agent's settings."""

    def is_wanted(self, subagent: Subagent) -> bool:
        """Whether the config and the command line ask for an agent here."""
        return subagent.agent is not None and not self._no_agents

    def has_agent(self, subagent: Subagent) -> bool:
        """False also once the run has given up on a missing agent."""
        failure = self._failures.get(repr(subagent.agent))
        if failure is not None and failure.kind in NO_AGENT and self._carry_on_without:
            return False
        return self.is_wanted(subagent)

    def known_failure(self, subagent: Subagent) -> AgentFailure | None:
        """Why a call would fail, or must not be made."""
        objection = self._planted_files.objection(subagent) if self._planted_files else None
        return objection or self._failures.get(repr(subagent.agent))

    def note_failure(self, subagent: Subagent, failure: AgentFailure) -> None:
        if failure.kind in LASTING_FAILURES:
            self._failures[repr(subagent.agent)] = failure

    def slow_down(self) -> None:
        """After a rate limit."""
        self.calls_at_once = max(1, self.calls_at_once // 2)
