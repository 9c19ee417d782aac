"""`ralph-ci report`."""

import io
import sys
from pathlib import Path

import click

from ralph_ci import reports
from ralph_ci.app.commands.report import find_run_folder
from ralph_ci.cli.common import state_dir_option
from ralph_ci.core.results import REPORT_FILES, to_json
from ralph_ci.reports.folder import read_run
from ralph_ci.reports.terminal import show_summary
from ralph_ci.system.console import show, show_json


@click.command("report")
@click.argument("run", required=False, type=click.Path(readable=False), metavar="[DIR | ID]")
@click.option("--format", "name", type=click.Choice(["text", *REPORT_FILES]), default="text", show_default=True)
@state_dir_option
def command(run: str | None, name: str, state_dir: Path | None) -> None:
    """Show the last run again, or an earlier one by its folder or the start of its id.

    Exits 0 when the run could be shown, whatever its verdict was.

    \b
    Examples:
      ralph-ci report
      ralph-ci report 20260131-0200
      ralph-ci report downloads/nightly --format markdown
    """
    folder = find_run_folder(run, state_dir)
    result = read_run(folder)
    if name == "text":
        show_summary(result, folder, quiet=False)
    elif name == "json":
        show_json(to_json(result))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # these formats are UTF-8, whatever the locale
            sys.stdout.reconfigure(encoding="utf-8")
        show(reports.render(name, result, folder).decode().removesuffix("\n"))
