"""The history as one HTML file that needs nothing else, in the look of a run's report."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from markupsafe import Markup

from ralph_ci.core.history import Day, History
from ralph_ci.core.text import and_more, one_line
from ralph_ci.reports.formats.html.markup import fill, join, page, prose, table, wrapped
from ralph_ci.reports.history import outline
from ralph_ci.reports.history.chart import Bar, bar_chart
from ralph_ci.reports.history.outline import Section

_MOST_ITEMS = 500
_MOST_SUBAGENTS = 200
_OWN_STYLE = """
.charts { display: flex; flex-wrap: wrap; gap: 0 12px; }
.charts .card { flex: 1 1 320px; min-width: 0; }
.charts svg { width: 100%; }
.concern { display: flex; flex-wrap: wrap; gap: 0 12px; padding: 4px 0; border-top: 1px solid var(--line); }
.concern small { min-width: 120px; padding-top: 2px; white-space: nowrap; }
.concern span { flex: 1 1 300px; }
.spending { overflow-x: auto; }
.spending tr > :nth-child(2) { text-align: right; }
.spending tbody th { font-weight: 400; }
.spending tbody tr:last-child > * { font-weight: 600; }
"""


def render(history: History) -> bytes:
    return page("history", _body(history), style=_OWN_STYLE)


def _body(history: History) -> Iterator[Markup]:
    sections = outline.what_needs_a_person(history)
    tone = "unsure" if sections or not history.days else "good"
    yield fill("<header><b>ralph-ci history</b><span>{}</span></header>\n", outline.period(history))
    yield fill(
        '<section class="card verdict {}"><h1>{}</h1>{}</section>\n',
        tone,
        outline.headline(history),
        join(_section(section) for section in sections),
    )
    if history.days:
        yield wrapped('<div class="charts">{}</div>\n', _charts(history))
        yield _spending(history)


def _section(section: Section) -> Markup:
    parts = [fill("<h4>{}</h4>", section.title)]
    for item in section.items[:_MOST_ITEMS]:
        template = '<div class="concern"><small>{}</small><span><b>{}</b> {}</span></div>\n'
        parts.append(fill(template, item.when, one_line(item.owner), prose(one_line(item.text, 1_000))))
    parts += [fill("<p>{}</p>", prose(rest)) for rest in and_more(len(section.items) - _MOST_ITEMS, "`--format json`")]
    return join(parts)


def _charts(history: History) -> Iterator[Markup]:
    days = _every_day(history)
    if history.totals.cost is None:
        spent = [Bar(day.date, day.tokens, f"{day.tokens:,}") for day in days]
        yield _chart_card("Tokens by day", spent, "changed")
    else:
        spent = [Bar(day.date, day.cost or 0, outline.cost_text(day.cost or 0)) for day in days]
        yield _chart_card("Cost by day", spent, "changed")
    still_open = [Bar(day.date, day.open_findings, f"{day.open_findings:,}") for day in days]
    yield _chart_card("Open findings by day", still_open, "open")


def _chart_card(title: str, bars: Sequence[Bar], colour_class: str) -> Markup:
    return fill('<section class="card"><h2>{}</h2>{}</section>', title, bar_chart(title, bars, colour_class))


def _every_day(history: History) -> list[Day]:
    """From the period's first run until today. A day with no run costs nothing, and leaves open what was open."""
    recorded = {day.date: day for day in history.days}
    first = date.fromisoformat(history.days[0].date)
    last = date.fromisoformat(history.until[:10])
    days = [history.days[0]]
    for offset in range(1, (last - first).days + 1):
        name = (first + timedelta(offset)).isoformat()
        days.append(recorded.get(name, Day(name, open_findings=days[-1].open_findings)))
    return days


def _spending(history: History) -> Markup:
    rows = table(outline.SPENDING_TITLES, outline.spending_rows(history, _MOST_SUBAGENTS))
    note = wrapped('<p class="muted">{}</p>', [fill("{}", outline.savings(history))])
    return fill('<section class="card spending">{}{}</section>\n', rows, note)
