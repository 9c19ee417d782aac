"""Open failures and changed files by round, as inline SVG. A loop has converged where both bars are 0."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from ralph_ci.core.results import RoundResult
from ralph_ci.reports.formats.html.markup import NOTHING, fill, join
from ralph_ci.reports.wording import round_label

_MOST_COLUMNS = 14
"""Few enough that no coordinate reaches 1,000, which `fill` would write with a comma."""
_COLUMN_WIDTH = 70
_BAR_WIDTH = 26
_BASELINE = 74
_TALLEST_BAR = 56
_HEIGHT = 94


class _Column(NamedTuple):
    played: RoundResult
    after_gap: bool = False


def chart(rounds: Sequence[RoundResult]) -> Markup:
    if not rounds:
        return NOTHING
    columns, notes = _columns(rounds)
    highest = max(max(1, played.open_failures, played.changed_files) for played, _ in columns)
    shapes = (join(_column_shapes(column, index * _COLUMN_WIDTH, highest)) for index, column in enumerate(columns))
    description = "; ".join(f"round {column.played.number}: {round_label(column.played)}" for column in columns)
    return fill(
        '<figure><svg role="img" aria-label="{0}" viewBox="0 0 {1} {2}" width="{1}">{3}'
        '<line class="axis" x2="{1}" y1="{4}" y2="{4}"/></svg><figcaption><i class="open"></i>open failures'
        '<i class="changed"></i>changed files<span>{5}</span></figcaption></figure>',
        description,
        _COLUMN_WIDTH * len(columns),
        _HEIGHT,
        join(shapes),
        _BASELINE,
        "; ".join(notes),
    )


def _columns(rounds: Sequence[RoundResult]) -> tuple[list[_Column], list[str]]:
    """As many columns as fit, and notes for the caption on how they were chosen."""
    loops: dict[int, list[RoundResult]] = {}
    for played in rounds:
        loops.setdefault(played.loop, []).append(played)
    columns = []
    notes = []
    if len(rounds) > _MOST_COLUMNS and len(loops) > 1:
        columns = [_Column(played) for played in _summed(list(loops.values()))]
        notes.append(f"summed over {len(loops):,} loops")
    else:
        for first_round, *later_rounds in loops.values():
            columns.append(_Column(first_round, after_gap=True))
            columns += [_Column(played) for played in later_rounds]
        if len(loops) > 1:
            notes.append("a line parts the loops")
    if len(columns) > _MOST_COLUMNS:
        first = columns[: _MOST_COLUMNS // 2]
        last = columns[-_MOST_COLUMNS // 2 :]
        columns = [*first, last[0]._replace(after_gap=True), *last[1:]]
        notes.append("the middle rounds are left out")
    return columns, notes


def _summed(loops: Sequence[Sequence[RoundResult]]) -> Iterator[RoundResult]:
    """All first rounds as one, then all second ones. What a loop left open still counts after it has ended."""
    left_open = 0
    index = 0
    while loops:
        open_failures = left_open + sum(loop[index].open_failures for loop in loops)
        yield RoundResult(index + 1, open_failures, sum(loop[index].changed_files for loop in loops))
        index += 1
        left_open += sum(loop[-1].open_failures for loop in loops if len(loop) == index)
        loops = [loop for loop in loops if len(loop) > index]


def _column_shapes(column: _Column, left: int, highest_count: int) -> Iterator[Markup]:
    played = column.played
    middle = left + _COLUMN_WIDTH // 2
    if column.after_gap and left:
        yield fill('<line class="gap" x1="{0}" x2="{0}" y2="{1}"/>', left, _HEIGHT)
    yield from _bar("open", played.open_failures, middle - _BAR_WIDTH - 1, highest_count)
    yield from _bar("changed", played.changed_files, middle + 1, highest_count)
    title = f"void {played.number}" if played.void else f"round {played.number}"
    yield fill('<text x="{}" y="{}">{}</text>', middle, _HEIGHT - 5, title)


def _bar(kind: str, count: int, left: int, highest_count: int) -> Iterator[Markup]:
    height = max(3, _TALLEST_BAR * count // highest_count) if count > 0 else 0
    top = _BASELINE - height
    yield fill('<rect class="{}" x="{}" y="{}" width="{}" height="{}" rx="2"/>', kind, left, top, _BAR_WIDTH, height)
    yield fill('<text class="count" x="{}" y="{}">{}</text>', left + _BAR_WIDTH // 2, top - 5, _short_count(count))


def _short_count(count: int) -> str:
    """Narrow enough for a bar: 999, 1.2k, 12k."""
    if count < 1_000:
        return str(count)
    if count < 9_950:
        return f"{count / 1_000:.1f}k"
    return f"{count / 1_000:.0f}k"
