"""`ralph-ci plan`: what `run` would do and what it can cost, with nothing started."""

from typing import NamedTuple

from ralph_ci.app.scope import Scope, ScopeOptions, resolve_scope
from ralph_ci.engine.forecast import Forecast, forecast
from ralph_ci.worktree.run_folders import state_folder


class Plan(NamedTuple):
    scope: Scope
    forecasts: list[Forecast]

    @property
    def least_calls(self) -> int:
        return min(self.scope.config.max_calls, sum(subagent.least_calls for subagent in self.forecasts))

    @property
    def most_calls(self) -> int:
        return min(self.scope.config.max_calls, sum(subagent.most_calls for subagent in self.forecasts))

    @property
    def cost_range(self) -> tuple[float, float] | None:
        """The least and the most dollars, by earlier calls. None unless each subagent that may call has made one."""
        least = 0.0
        most = 0.0
        for subagent in self.forecasts:
            if not subagent.most_calls:
                continue
            if subagent.cost_per_call is None:
                return None
            least += min(subagent.least_calls, self.least_calls) * subagent.cost_per_call
            most += min(subagent.most_calls, self.most_calls) * subagent.cost_per_call
        return least, most


def make_plan(options: ScopeOptions) -> Plan:
    scope = resolve_scope(options)
    state = None
    if not options.no_cache:
        state = state_folder(scope.repo, options.state_dir, create=False)
    return Plan(scope, forecast(scope.repo, scope.config, scope.selections, state, options.context, options.no_agents))
