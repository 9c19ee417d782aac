"""`ralph-ci merge`."""

from collections.abc import Sequence
from pathlib import Path

import click

from ralph_ci.app.commands.merge import merge_folders
from ralph_ci.cli.common import FOLDER, format_option
from ralph_ci.cli.output import show_result


@click.command("merge")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=FOLDER)
@click.option("--out", type=FOLDER, required=True, help="For the joined reports.")
@format_option
def command(folders: Sequence[Path], out: Path, output_format: str) -> int:
    """Join the folders of `run --shard I/N`. Green only with all N, at one commit and config, each with no fixes.

    \b
    Example:
      ralph-ci merge shard-1 shard-2 shard-3 --out reports
    """
    return show_result(merge_folders(folders, out), out, output_format)
