"""`ralph-ci undo`."""

from pathlib import Path

import click

from ralph_ci.app.config_loading import open_repository
from ralph_ci.cli.common import state_dir_option
from ralph_ci.core.errors import UsageError
from ralph_ci.core.text import counted, some_paths
from ralph_ci.system.console import show
from ralph_ci.system.signals import deferred_signals
from ralph_ci.workspace import undo_records
from ralph_ci.workspace.lock import work_tree_lock
from ralph_ci.workspace.run_folders import state_folder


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
    repo = open_repository()
    state = state_folder(repo, state_dir, create=False)
    with work_tree_lock(repo), deferred_signals():
        undo_records.recover(repo, state)
        known = undo_records.undoable_runs(repo, state)
        if run_id and run_id not in known:
            raise UsageError(f"No changes of a run {run_id} are recorded. Known: {some_paths(known[::-1]) or 'none'}.")
        if not known:
            show("Nothing to undo: no recorded run changed a file.")
            return
        run_id = run_id or known[-1]
        undone = undo_records.undo(repo, state, run_id)
    if undone is None or not (undone.restored or undone.left):
        show(f"Nothing to undo: the changes of run {run_id} are gone already.")
        return
    if undone.restored:
        show(f"Took back {counted(len(undone.restored), 'file')} of run {run_id}: {some_paths(undone.restored, 20)}")
        show(f"What was taken back is saved in {undone.rescue}")
    if undone.left:
        show(f"Left alone, because they changed since or can't be restored: {some_paths(undone.left, 20)}")
