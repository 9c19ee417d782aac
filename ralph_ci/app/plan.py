"""`ralph-ci plan`: what `run` would do and what it can cost, with nothing started."""

from typing import NamedTuple

from ralph_ci.app.scope import Scope, ScopeOptions, resolve_scope
from ralph_ci.engine.forecast import Forecast, forecast
from ralph_ci.workspace.run_folders import state_folder


class Plan(NamedTuple):
    scope: Scope
    forecasts: list[Forecast]

    @property
    def least_calls(self) -> int:
        return min(self.scope.config.max_calls, sum(subagent.least_calls for subagent in self.forecasts))

    @property
    def most_calls(self) -> int:
        return min(self.scope.config.max_calls, sum(subagent.most_calls for subagent in self.forecasts))


def make_plan(options: ScopeOptions) -> Plan:
    scope = resolve_scope(options)
    state = None
    if not options.no_cache:
        state = state_folder(scope.repo, options.state_dir, create=False)
    return Plan(scope, forecast(scope.repo, scope.config, scope.selections, state, options.context, options.no_agents))
