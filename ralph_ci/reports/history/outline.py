"""What the text, the Markdown and the page all say, so that they agree. The texts may be foreign."""

from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.history import Concern, FlakyTest, History, Spending
from ralph_ci.core.text import and_more, counted, dollars, one_line, some_paths

SPENDING_TITLES = ("Subagent", "Runs", "Calls", "Tokens", "Cost", "Calls saved")


class Item(NamedTuple):
    when: str
    owner: str
    text: str


class Section(NamedTuple):
    title: str
    items: Sequence[Item]


def what_needs_a_person(history: History) -> list[Section]:
    """The most pressing first, and none that is empty."""
    findings = history.of_kind("finding")
    blockers = history.of_kind("blocker")
    without_verdict = history.of_kind("no-verdict")
    waiting = history.of_kind("waiting")
    unjudged = history.of_kind("unjudged")
    sections = [
        Section(counted(len(findings), "open finding"), [_item(concern) for concern in findings]),
        Section(counted(len(blockers), "blocker"), [_item(concern) for concern in blockers]),
        Section(f"{counted(len(without_verdict), 'subagent')} with no verdict", list(map(_item, without_verdict))),
        Section(f"{counted(len(waiting), 'fixed file')} waiting on a branch", _paths_by_owner(waiting)),
        Section(counted(len(history.flaky), "flaky test"), [_flaky_item(test) for test in history.flaky]),
        Section(f"{counted(len(unjudged), 'file')} not yet judged", _paths_by_owner(unjudged)),
    ]
    return [section for section in sections if section.items]


def headline(history: History) -> str:
    sections = what_needs_a_person(history)
    if sections:
        return f"Needs a person: {', '.join(section.title for section in sections)}."
    if not history.days:
        return "No run is recorded for this period."
    return "Nothing needs a person."


def period(history: History) -> str:
    return f"{_minute(history.since)} to {_minute(history.until)} UTC"


def spending_rows(history: History, most_subagents: int) -> list[tuple[str, ...]]:
    """The dearest subagents, and the total of all."""
    rows = [_spending_row(spending) for spending in history.spending[:most_subagents]]
    rows += [(rest, "", "", "", "", "") for rest in and_more(len(history.spending) - len(rows))]
    return [*rows, _spending_row(history.totals)]


def savings(history: History) -> str:
    """What the cache saved, priced at each subagent's mean call; empty where it saved nothing."""
    calls = history.totals.calls_saved
    if not calls:
        return ""
    tokens = 0.0
    cost = 0.0
    for spending in history.spending:
        if spending.agent_calls:
            share = spending.calls_saved / spending.agent_calls
            tokens += share * spending.tokens
            cost += share * (spending.cost or 0)
    sentence = f"The cache saved {counted(calls, 'agent call')}"
    if cost:
        return f"{sentence}: about {round(tokens):,} tokens and {dollars(cost)}."
    return f"{sentence}: about {round(tokens):,} tokens." if tokens else f"{sentence}."


def cost_text(cost: float | None) -> str:
    return "-" if cost is None else dollars(cost)


def _spending_row(spending: Spending) -> tuple[str, ...]:
    return (
        one_line(spending.name, 30),
        f"{spending.runs:,}",
        f"{spending.agent_calls:,}",
        f"{spending.tokens:,}",
        cost_text(spending.cost),
        f"{spending.calls_saved:,}",
    )


def _item(concern: Concern) -> Item:
    return Item(f"since {_day(concern.since)}", concern.owner, str(concern.finding))


def _flaky_item(test: FlakyTest) -> Item:
    text = f"{test.path}: {test.message}" if test.path else test.message
    return Item(f"last {_day(test.last_seen)}", test.subagent, f"in {counted(test.runs, 'run')}: {text}")


def _paths_by_owner(concerns: Sequence[Concern]) -> list[Item]:
    by_owner: dict[str, list[Concern]] = {}
    for concern in concerns:
        by_owner.setdefault(concern.owner, []).append(concern)
    items = []
    for owner, own_concerns in by_owner.items():
        paths = some_paths([concern.finding.path for concern in own_concerns], 5)
        items.append(Item(f"since {_day(own_concerns[0].since)}", owner, paths))
    return items


def _day(timestamp: str) -> str:
    return timestamp[:10]


def _minute(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")
