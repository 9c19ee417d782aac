"""`ralph-ci accept`."""

from pathlib import Path

import click

from ralph_ci.app.commands.accept import accept
from ralph_ci.cli.common import state_dir_option
from ralph_ci.core.config import BASELINE_NAME
from ralph_ci.core.text import counted, one_line
from ralph_ci.system.console import show


@click.command("accept")
@click.argument("place", metavar="PATH[:LINE]", default="")
@click.option("--reason", metavar="TEXT", default="", help="Why it may stay.  [required]")
@click.option("--run", metavar="RUN", help="A run's folder, such as a nightly job's artifact, or the start of its id.")
@state_dir_option
def command(place: str, reason: str, run: str | None, state_dir: Path | None) -> None:
    """Accept what an agent found in the last run, for as long as that line's text stays.

    \b
    Examples:
      ralph-ci accept src/invoice.php:42 --reason "Agreed with accounting"
      ralph-ci accept src/legacy.php --reason "Goes in March" --run downloads/nightly
    """
    accepted = accept(place, reason, run, state_dir)
    show(f"Accepted {counted(len(accepted), 'finding')}. Commit {BASELINE_NAME}.")
    for subagent, finding in accepted:
        show(f"  {one_line(str(finding))} ({one_line(subagent)})")
