"""`ralph-ci baseline`."""

from pathlib import Path

import click

from ralph_ci.app.commands.baseline import record_baseline
from ralph_ci.cli.common import config_option
from ralph_ci.core.config import BASELINE_NAME
from ralph_ci.core.errors import GREEN, RED
from ralph_ci.core.text import counted
from ralph_ci.system.console import show, tell


@click.command("baseline")
@config_option
def command(config_path: Path | None) -> int:
    """Record today's failures, so that only new ones fail a run.

    Runs every check on all files, with no fix and no agent, and writes the findings to .ralph-ci-baseline.json. Run it
    again to drop those that are mended. Exits 1 when a failure is left that can't be recorded.

    \b
    Examples:
      ralph-ci baseline
      git add .ralph-ci-baseline.json
    """
    recording = record_baseline(config_path)
    change = f"{recording.added:,} added, {recording.dropped:,} dropped"
    show(f"{BASELINE_NAME} holds {counted(recording.total, 'old failure')} ({change}). Commit it.")
    for warning in recording.warnings:
        tell(warning)
    if not recording.unrecordable:
        return GREEN
    tell("These can't be recorded, since they could hide any other failure. Mend them:")
    for failure in recording.unrecordable:
        tell(f"  {failure}")
    return RED
