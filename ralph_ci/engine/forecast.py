"""What a run would cost, told without starting anything."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from ralph_ci.core.config import Config, Subagent
from ralph_ci.engine.routing import Selection, batches
from ralph_ci.git.index import Listing
from ralph_ci.git.repository import Repository
from ralph_ci.memory.verdicts import SubagentVerdicts, VerdictCache
from ralph_ci.worktree.tracker import Tracker, Watch


class Forecast(NamedTuple):
    name: str
    files: Sequence[str]
    why: str
    loops: int
    cached_files: int
    least_calls: int
    most_calls: int
    tokens_per_call: int | None
    cost_per_call: float | None
    """In US dollars. Like the tokens, it is that of the subagent's last call."""


def forecast(
    repo: Repository,
    config: Config,
    selections: Sequence[Selection],
    verdicts: VerdictCache,
    no_agents: bool,
) -> list[Forecast]:
    """One for each of `selections`."""

    @cache
    def listing() -> Listing:
        tracker = Tracker(repo, Watch(config.ignore))
        return tracker.first_snapshot().listing()

    return [_forecast(selection, verdicts.of(selection.subagent), listing, no_agents) for selection in selections]


def _forecast(
    selection: Selection, verdicts: SubagentVerdicts, listing: Callable[[], Listing], no_agents: bool
) -> Forecast:
    subagent = selection.subagent
    misses, hits = _misses_and_hits(selection, verdicts, listing)
    paid_loops = len(batches(subagent, misses)) if selection.files else 1
    cached_loops = len(batches(subagent, hits))

    least_calls = 0
    most_calls = 0
    if subagent.agent is not None and not no_agents:
        if subagent.call == "always":
            least_calls = paid_loops
        most_calls = paid_loops * subagent.max_rounds
        # A cached verdict holds only while the checks pass and no `fix` changes the files.
        if subagent.verify or subagent.fix:
            most_calls += cached_loops * subagent.max_rounds
        if subagent.challenge and subagent.junit_checks:
            most_calls += paid_loops + cached_loops

    return Forecast(
        name=subagent.name,
        files=selection.files,
        why=selection.why,
        loops=paid_loops + cached_loops,
        cached_files=len(hits),
        least_calls=least_calls,
        most_calls=most_calls,
        tokens_per_call=verdicts.tokens_of_last_call(),
        cost_per_call=_cost_per_call(subagent, verdicts),
    )


def _cost_per_call(subagent: Subagent, verdicts: SubagentVerdicts) -> float | None:
    cost = verdicts.cost_of_last_call()
    tokens = verdicts.tokens_of_last_call()
    if cost is None and tokens and subagent.agent:
        return subagent.agent.cost_of(tokens)
    return cost


def _misses_and_hits(
    selection: Selection, verdicts: SubagentVerdicts, listing: Callable[[], Listing]
) -> tuple[Sequence[str], Sequence[str]]:
    files = selection.files
    if not verdicts.may_hit:
        return files, ()
    if selection.subagent.per_file and files:
        return verdicts.split(files, listing())
    if verdicts.vouch_for(verdicts.keys(files, listing())):
        return (), files
    return files, ()
