"""The history for a terminal, in at most 24 lines."""

from collections.abc import Iterator, Sequence

from ralph_ci.core.history import History
from ralph_ci.core.text import fenced, one_line
from ralph_ci.reports.history import outline
from ralph_ci.reports.history.outline import Section

_SCREEN_LINES = 24
_MOST_SUBAGENTS = 4
_SUMMARY_WIDTH = 140


def render(history: History, width: int) -> str:
    sections = outline.what_needs_a_person(history)
    spending = list(_spending_lines(history))
    if not sections:
        return "\n".join([outline.headline(history), *spending])
    room_for_items = _SCREEN_LINES - len(spending) - len(sections)
    lines: list[str] = []
    for section, shown in zip(sections, _share_out(room_for_items, sections), strict=True):
        lines.extend(_section_lines(section, shown, width))
    return "\n".join([*lines, *spending])


def render_week(history: History) -> bytes:
    """For a nightly job's step summary. In a code block, foreign text can be no mention, link or command."""
    return f"## The last seven days\n\n{fenced(render(history, _SUMMARY_WIDTH), 'text')}\n".encode()


def _share_out(room: int, sections: Sequence[Section]) -> list[int]:
    """How many items each section shows. They take turns, so that a long one hides no other."""
    shown = [0 for _ in sections]
    for turn in range(room):
        for position, section in enumerate(sections):
            if turn < len(section.items) and sum(shown) < room:
                shown[position] += 1
    return shown


def _section_lines(section: Section, shown: int, width: int) -> Iterator[str]:
    if shown < len(section.items):
        yield f"{section.title} ({shown} shown; --format html has more):"
    else:
        yield f"{section.title}:"
    for item in section.items[:shown]:
        start = f"  {item.when:16}  "
        yield start + one_line(f"{item.owner}: {item.text}", width - len(start))


def _spending_lines(history: History) -> Iterator[str]:
    yield ""
    yield outline.period(history)
    if not history.days:
        return
    rows = [outline.SPENDING_TITLES, *outline.spending_rows(history, _MOST_SUBAGENTS)]
    name_width, *number_widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *numbers in rows:
        cells = [number.rjust(width) for number, width in zip(numbers, number_widths, strict=True)]
        yield "  ".join(["", name.ljust(name_width), *cells]).rstrip()
    if savings := outline.savings(history):
        yield savings
