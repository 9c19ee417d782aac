"""`ralph-ci undo`."""

from pathlib import Path

import click

from ralph_ci.app.commands.undo import undo_run
from ralph_ci.cli.common import state_dir_option
from ralph_ci.core.text import counted, some_paths
from ralph_ci.system.console import show


@click.command("undo")
@click.argument("run_id", metavar="[RUN]", required=False)
@state_dir_option
def command(run_id: str | None, state_dir: Path | None) -> None:
    """Take back the changes of the last run that made any, or of RUN. Files changed since are left alone.

    \b
    Examples:
      ralph-ci undo
      ralph-ci undo 20260102-030405-000006
    """
    run_id, undone = undo_run(run_id, state_dir)
    if run_id is None:
        show("Nothing to undo: no recorded run changed a file.")
        return
    if undone is None or not (undone.restored or undone.left):
        show(f"Nothing to undo: the changes of run {run_id} are gone already.")
        return
    if undone.restored:
        show(f"Took back {counted(len(undone.restored), 'file')} of run {run_id}: {some_paths(undone.restored, 20)}")
        show(f"What was taken back is saved in {undone.rescue}")
    if undone.left:
        show(f"Left alone, because they changed since or can't be restored: {some_paths(undone.left, 20)}")
