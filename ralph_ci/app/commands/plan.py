"""`ralph-ci plan`: what `run` would do and what it can cost, with nothing started."""

from typing import NamedTuple

from ralph_ci.app.options import RunOptions, resolve
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.forecast import Forecast, forecast
from ralph_ci.memory.store import Store
from ralph_ci.memory.verdicts import VerdictCache


class Plan(NamedTuple):
    context: RunContext
    forecasts: list[Forecast]

    @property
    def least_calls(self) -> int:
        return min(self.context.config.max_calls, sum(subagent.least_calls for subagent in self.forecasts))

    @property
    def most_calls(self) -> int:
        return min(self.context.config.max_calls, sum(subagent.most_calls for subagent in self.forecasts))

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


def make_plan(options: RunOptions) -> Plan:
    context = resolve(options)
    store = Store(None) if options.no_agents else context.open_store(is_cache=True)
    verdicts = VerdictCache(store, options.context, context.repo, context.change)
    forecasts = forecast(context.repo, context.config, context.selections, verdicts, options.no_agents)
    return Plan(context, forecasts)
