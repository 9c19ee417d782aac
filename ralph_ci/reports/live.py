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
from ralph_ci.reports.wording import duration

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
        # Where the screen is too low for all, those at work must be the ones that show.
        crowded = len(rows) >= self._live.console.height - 1
        for name, row in sorted(rows.items(), key=lambda item: crowded and not item[1].doing):
            counts = [f"{count:,}" for count in (row.round_number, row.open_failures, row.changed_files, row.tokens)]
            if row.round_number:
                cells = [*counts, duration(row.seconds)]
            else:
                cells = [""] * len(_COUNTS)
            if batched:
                bar = [_bar(row)]
            else:
                bar = []
            table.add_row(self._spinner if row.doing else "", Text(one_line(name), "bold"), *cells, *bar, _state(row))
        return table


def _bar(row: Row) -> RenderableType:
    if row.loops <= 1:
        return ""
    cell = Table.grid(padding=(0, 1))
    cell.add_row(ProgressBar(row.loops, row.loops_ended, width=10), f"{row.loops_ended}/{row.loops}")
    return cell


def _state(row: Row) -> Text:
    if row.done:
        return Text(row.status or "", "green" if row.status in SETTLED else "red")
    if row.doing:
        return Text(row.activity or row.doing)
    return Text("waiting", "dim")
