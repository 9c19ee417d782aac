"""`ralph-ci history`."""

import re
import shutil
import sys
from pathlib import Path

import click

from ralph_ci.app.config_loading import open_repository
from ralph_ci.cli.common import Parsed, state_dir_option
from ralph_ci.memory.history import read_history
from ralph_ci.memory.store import Store
from ralph_ci.reports.history import json, page, text
from ralph_ci.system.console import show, show_json
from ralph_ci.worktree.run_folders import state_folder

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
_NARROWEST = 60
_SIZE_OF_A_PIPE = (120, 24)


def _parse_period(period: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhdw])", period.strip().lower())
    if match is None or float(match[1]) == 0:
        raise ValueError("expected a time above 0, such as 12h, 7d or 4w")
    return float(match[1]) * _SECONDS_IN[match[2]]


@click.command("history")
@click.option("--since", type=Parsed("time", _parse_period), default="7d", help="Up to 90d.  [default: 7d]")
@click.option("--format", "output_format", type=click.Choice(["text", "json", "html"]), default="text")
@state_dir_option
def command(since: float, output_format: str, state_dir: Path | None) -> None:
    """Show what needs a person, and what the last days' runs cost.

    \b
    Examples:
      ralph-ci history
      ralph-ci history --since 30d --format html > history.html
    """
    state = state_folder(open_repository(), state_dir)
    history = read_history(Store(state), since, with_runs=output_format == "json")
    if output_format == "json":
        show_json(json.to_json(history))
    elif output_format == "html":
        sys.stdout.buffer.write(page.render(history))
    else:
        width = max(_NARROWEST, shutil.get_terminal_size(_SIZE_OF_A_PIPE).columns)
        show(text.render(history, width))
