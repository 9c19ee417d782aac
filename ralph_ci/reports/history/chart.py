"""A bar for each day, as inline SVG."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from ralph_ci.reports.formats.html.markup import fill, join

_WIDTH = 460
_HEIGHT = 160
_MARGIN = 24
_BASELINE = 138
_TALLEST_BAR = 116
_WIDEST_BAR = 40
_MOST_LABELS = 8


class Bar(NamedTuple):
    date: str
    value: float
    label: str


def bar_chart(title: str, bars: Sequence[Bar], colour_class: str) -> Markup:
    return fill(
        '<figure><svg role="img" aria-label="{0}" viewBox="0 0 {1} {2}">{3}'
        '<line class="axis" x2="{1}" y1="{4}" y2="{4}"/></svg></figure>',
        f"{title}: " + "; ".join(f"{bar.date} {bar.label}" for bar in bars),
        _WIDTH,
        _HEIGHT,
        join(_columns(bars, colour_class)),
        _BASELINE,
    )


def _columns(bars: Sequence[Bar], colour_class: str) -> Iterator[Markup]:
    """Where labels would overlap, only some dates and the highest value get one. Each bar has a tooltip."""
    highest = max(bars, key=lambda bar: bar.value)
    step = (_WIDTH - 2 * _MARGIN) / len(bars)
    width = round(min(_WIDEST_BAR, step * 0.7), 1)
    days_between_labels = math.ceil(len(bars) / _MOST_LABELS)
    for position, bar in enumerate(bars):
        middle = round(_MARGIN + (position + 0.5) * step, 1)
        height = max(2, round(_TALLEST_BAR * bar.value / highest.value)) if bar.value > 0 else 0
        top = _BASELINE - height
        template = '<rect class="{}" x="{}" y="{}" width="{}" height="{}" rx="2"><title>{}: {}</title></rect>'
        yield fill(template, colour_class, round(middle - width / 2, 1), top, width, height, bar.date, bar.label)
        if days_between_labels == 1 or bar is highest:
            yield fill('<text class="count" x="{}" y="{}">{}</text>', middle, top - 6, bar.label)
        if position % days_between_labels == 0:
            month_and_day = bar.date[len("YYYY-") :]
            yield fill('<text x="{}" y="{}">{}</text>', middle, _HEIGHT - 5, month_and_day)
