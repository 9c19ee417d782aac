"""The live display: a row for each subagent. It leaves nothing behind, since the summary follows it."""

from collections.abc import Mapping
from contextlib import suppress

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ralph_ci.core.results import SETTLED
from ralph_ci.core.text import one_line
from ralph_ci.reports.board import Row
from ralph_ci.reports.wording import HAS_FINDINGS, duration
from ralph_ci.system.console import inert

_COUNTS = ("round", "open", "changed", "tokens", "time")


class Display:
    """While it is open, lines written to stderr appear above it. A terminal that has gone away changes nothing."""

    def __init__(self) -> None:
        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self._spinner = Spinner("dots" if console.encoding.startswith("utf") else "line", style="cyan")
        self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
        with suppress(OSError):
            self._live.start()
            console.show_cursor()  # a killed run can't bring it back

    def draw(self, rows: Mapping[str, Row]) -> None:
        with suppress(OSError):
            self._live.update(self._table(rows), refresh=True)

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()

    def _table(self, rows: Mapping[str, Row]) -> Table:
        batched = any(row.loops > 1 for row in rows.values())
        table = Table(box=None, expand=True, header_style="dim", padding=(0, 1, 0, 0))
        table.add_column(width=1)
        table.add_column("subagent", no_wrap=True, max_width=24)
        for title in _COUNTS:
            table.add_column(title, justify="right", no_wrap=True)
        if batched:
            table.add_column("batches", no_wrap=True)
        table.add_column(ratio=1, no_wrap=True)
        names = list(rows)
        # Where the screen is too low for all, those at work must be the ones that show.
        if len(rows) >= self._live.console.height - 1:
            names.sort(key=lambda name: not rows[name].doing)
        for name in names:
            row = rows[name]
            cells: list[RenderableType] = [
                self._spinner if row.doing else "",
                Text(one_line(inert(name)), "bold"),
                *_counts(row),
            ]
            if batched:
                cells.append(_bar(row))
            table.add_row(*cells, _state(row))
        return table


def _counts(row: Row) -> list[str]:
    """The cells below `_COUNTS`, which are empty until the first round."""
    if not row.round_number:
        return ["" for _title in _COUNTS]
    counts = (row.round_number, row.open_failures, row.changed_files, row.tokens)
    return [*(f"{count:,}" for count in counts), duration(row.seconds)]


def _bar(row: Row) -> RenderableType:
    if row.loops <= 1:
        return ""
    cell = Table.grid(padding=(0, 1))
    cell.add_row(ProgressBar(row.loops, row.loops_ended, width=10), f"{row.loops_ended}/{row.loops}")
    return cell


def _state(row: Row) -> Text:
    if row.done and row.status in SETTLED:
        return Text(str(row.status), "green")
    if row.done:
        return Text(HAS_FINDINGS if row.is_review_with_findings else str(row.status), "red")
    return Text(row.activity or row.doing) if row.doing else Text("waiting", "dim")
