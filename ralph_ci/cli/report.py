"""`ralph-ci report`."""

import io
import os
import sys
from pathlib import Path

import click

from ralph_ci import reports
from ralph_ci.app.config_loading import open_repository
from ralph_ci.cli.common import state_dir_option
from ralph_ci.core.errors import UsageError
from ralph_ci.core.results import to_json
from ralph_ci.core.text import printable_path, some_paths
from ralph_ci.reports.folder import RUN_FILE
from ralph_ci.reports.terminal import show_summary
from ralph_ci.system.console import show, show_json
from ralph_ci.workspace.run_folders import RUNS, last_run_folder


@click.command("report")
@click.argument("run", required=False, type=click.Path(readable=False), metavar="[DIR | ID]")
@click.option("--format", "name", type=click.Choice(["text", *reports.FORMATS]), default="text", show_default=True)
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
    if run:
        folder = _folder_of(run)
    else:
        folder = last_run_folder(open_repository(), state_dir)
    result = reports.read_run(folder)
    if name == "text":
        show_summary(result, folder, quiet=False)
    elif name == "json":
        show_json(to_json(result))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # these formats are UTF-8, whatever the locale
            sys.stdout.reconfigure(encoding="utf-8")
        show(reports.render(name, result, folder).decode().removesuffix("\n"))


def _folder_of(run: str) -> Path:
    path = Path(run)
    if path.name == RUN_FILE and not os.path.isdir(path):
        return path.parent
    if os.path.lexists(path) or "/" in run or not run[0].isdigit():
        return path
    kept = sorted((file.parent for file in (open_repository().root / RUNS).glob(f"*/{RUN_FILE}")), reverse=True)
    matching = [folder for folder in kept if folder.name.startswith(run)]
    if len(matching) == 1:
        return matching[0]
    if matching:
        ids = some_paths([folder.name for folder in matching])
        raise UsageError(f"Several runs start with `{printable_path(run)}`: {ids}. Give more of the id.")
    if kept:
        known = f"The latest are {some_paths([folder.name for folder in kept], 5)}."
    else:
        known = f"{RUNS} holds none."
    raise UsageError(f"There is no folder or run `{printable_path(run)}`. {known}")
