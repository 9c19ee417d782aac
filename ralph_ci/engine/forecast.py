"""What a run would cost, told without starting anything."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ralph_ci.core.config import Config
from ralph_ci.engine.cache import Cache, Verdicts
from ralph_ci.engine.routing import Selection, batches
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.state_dir import StateDir
from ralph_ci.workspace.tracker import Tracker, Watch


class Forecast(NamedTuple):
    name: str
    files: Sequence[str]
    why: str
    loops: int
    cached_files: int
    least_calls: int
    most_calls: int
    tokens_per_call: int | None


def forecast(
    repo: Repository,
    config: Config,
    selections: Sequence[Selection],
    state: StateDir | None,
    context: str,
    no_agents: bool,
) -> list[Forecast]:
    @cache
    def listing() -> Mapping[str, str]:
        tracker = Tracker(repo, Watch(config.ignore))
        return tracker.listing(tracker.first_snapshot().differences)

    store = Cache(None if no_agents else state)
    try:
        return [_forecast(one, Verdicts(store, one.subagent, context), listing, no_agents) for one in selections]
    finally:
        store.close(prune=False)


def _forecast(
    selection: Selection, verdicts: Verdicts, listing: Callable[[], Mapping[str, str]], no_agents: bool
) -> Forecast:
    subagent, files, why = selection
    misses: Sequence[str] = files
    hits: Sequence[str] = ()
    if verdicts.may_hit and subagent.per_file and files:
        misses, hits = verdicts.split(files, listing())
    elif verdicts.may_hit and verdicts.vouch_for(verdicts.keys(files, listing())):
        misses, hits = (), files
    paid, free = len(batches(subagent, misses)) if files else 1, len(batches(subagent, hits))
    has_agent = subagent.agent is not None and not no_agents
    least = paid if has_agent and subagent.call == "always" else 0
    # A cached verdict holds only while the checks pass and no `fix` changes the files.
    most = (paid + (free if subagent.verify or subagent.fix else 0)) * subagent.max_rounds * has_agent
    return Forecast(subagent.name, files, why, paid + free, len(hits), least, most, verdicts.tokens_of_last_call())
