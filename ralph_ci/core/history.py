"""What many runs add up to: what needs a person, and what was spent. No I/O."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.results import SETTLED, RunResult, SubagentResult
from ralph_ci.core.text import one_line

WEEK_FILE = "last-7-days.md"
WEEK_PAGE_FILE = "last-7-days.html"
KEPT_DAYS = 90
MOST_CONCERNS = 2_000
"""Of each kind, for one subagent."""

Kind = Literal["finding", "blocker", "no-verdict", "unjudged", "waiting"]


class Concern(NamedTuple):
    """Something that waits for a person."""

    kind: Kind
    owner: str
    """The subagent; for a waiting fix, the branch."""
    finding: Finding
    since: str = ""


class RunSummary(NamedTuple):
    id: str
    started: str
    trigger: str
    status: str
    agent_calls: int
    tokens: int
    cost: float | None


class Spending(NamedTuple):
    """What one subagent spent over the period."""

    name: str
    runs: int
    agent_calls: int
    tokens: int
    cost: float | None
    calls_saved: int


class Day(NamedTuple):
    date: str
    runs: int = 0
    agent_calls: int = 0
    tokens: int = 0
    cost: float | None = None
    open_findings: int = 0
    """After the day's last run."""


class FlakyTest(NamedTuple):
    subagent: str
    path: str
    message: str
    runs: int
    last_seen: str


class History(NamedTuple):
    since: str
    """The start of the period. Like all times here, it is ISO 8601 in UTC."""
    until: str
    concerns: Sequence[Concern] = ()
    """Oldest first, whatever the period."""
    flaky: Sequence[FlakyTest] = ()
    spending: Sequence[Spending] = ()
    days: Sequence[Day] = ()
    """Only those with a run."""
    runs: Sequence[RunSummary] = ()
    """Oldest first. Read only where asked for, since there may be thousands."""

    def of_kind(self, kind: Kind) -> list[Concern]:
        return [concern for concern in self.concerns if concern.kind == kind]

    @property
    def totals(self) -> Spending:
        return Spending(
            name="Total",
            runs=sum(day.runs for day in self.days),
            agent_calls=sum(day.agent_calls for day in self.days),
            tokens=sum(day.tokens for day in self.days),
            cost=total_cost([day.cost for day in self.days]),
            calls_saved=sum(spending.calls_saved for spending in self.spending),
        )


def total_cost(costs: Sequence[float | None]) -> float | None:
    """None where no cost is known."""
    known = [cost for cost in costs if cost is not None]
    return round(sum(known), 6) if known else None


def concerns_after(
    earlier: Sequence[Concern],
    entry: SubagentResult,
    run: RunResult,
    awaits_a_look: Callable[[Finding], bool],
    *,
    no_agents: bool = False,
) -> list[Concern]:
    """A subagent's concerns after `run`: its newest, and the earlier ones that the run had no look at.

    `awaits_a_look` tells whether a finding's file is yet to be judged again, where it is none of the run's files.
    """
    if entry.status in ("skipped", "interrupted"):
        return list(earlier)
    newest = list(_concerns_of(entry, run))
    judged = set(entry.files).difference(entry.unjudged_files)

    def still_stands(concern: Concern) -> bool:
        if entry.status == "error":
            return concern.kind != "no-verdict"
        is_the_agents = concern.kind == "unjudged" or concern.finding.source == "agent"
        if is_the_agents and no_agents:
            return True
        if not is_the_agents and concern.finding.source != "check":
            return False
        return concern.finding.path not in judged and awaits_a_look(concern.finding)

    renewed = {_identity(concern) for concern in newest}
    standing = [concern for concern in earlier if _identity(concern) not in renewed and still_stands(concern)]
    return [*standing, *dated(newest, earlier, run.started)]


def dated(newest: Sequence[Concern], earlier: Sequence[Concern], now: str) -> list[Concern]:
    """`newest`, each with the date of the earlier concern that it continues, or else `now`."""
    first_seen: dict[object, str] = {}
    for concern in sorted(earlier, key=lambda concern: concern.since):
        first_seen.setdefault(_identity(concern), concern.since)
    return [concern._replace(since=first_seen.get(_identity(concern), now)) for concern in newest]


def _identity(concern: Concern) -> object:
    """An agent words the same thing anew each time, so its concerns go by their file, as do all that are no finding."""
    finding = concern.finding
    return concern.kind, finding.key if concern.kind == "finding" and finding.source != "agent" else finding.path


def _concerns_of(entry: SubagentResult, run: RunResult) -> Iterator[Concern]:
    if entry.status in SETTLED:
        return
    reason = Finding(one_line(entry.reason or run.reason, 2_000), rule=entry.status, source="loop")
    errors = [finding for finding in entry.findings if finding.level == "error"]
    for finding in errors[:MOST_CONCERNS]:
        yield Concern("finding", entry.name, finding)
    for path in entry.unjudged_files[:MOST_CONCERNS]:
        yield Concern("unjudged", entry.name, Finding("", path, source="loop"))
    if entry.status == "blocked":
        yield Concern("blocker", entry.name, reason)
    elif entry.status == "error":
        yield Concern("no-verdict", entry.name, reason)
    elif not (errors or entry.unjudged_files or entry.status in ("active", "paused")):
        yield Concern("finding", entry.name, reason)
