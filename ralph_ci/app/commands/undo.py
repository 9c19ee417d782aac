"""`ralph-ci undo`."""

from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.config_loading import open_repository
from ralph_ci.core.errors import UsageError
from ralph_ci.core.text import some_paths
from ralph_ci.system.signals import deferred_signals
from ralph_ci.worktree import killed_runs, undo_records
from ralph_ci.worktree.lock import work_tree_lock
from ralph_ci.worktree.run_folders import state_folder


class UndoResult(NamedTuple):
    run_id: str | None
    """None where no run has changed a file."""
    undone: undo_records.Undone | None
    """None where that run was undone before."""


def undo_run(run_id: str | None, state_dir: Path | None) -> UndoResult:
    """Takes back the changes of `run_id`, or of the last run that made any."""
    repo = open_repository()
    state = state_folder(repo, state_dir)
    with work_tree_lock(repo), deferred_signals():
        killed_runs.recover(repo, state)
        recorded = undo_records.undoable_runs(repo, state)
        if run_id and run_id not in recorded:
            newest_first = some_paths(recorded[::-1]) or "none"
            raise UsageError(f"No changes of a run {run_id} are recorded. Known: {newest_first}.")
        if not recorded:
            return UndoResult(None, None)
        run_id = run_id or recorded[-1]
        return UndoResult(run_id, undo_records.undo(repo, state, run_id))
