"""Names the edits that no guard has judged, for a hook that selects no subagent and so opens no session."""

from pathlib import Path

from ralph_ci.core.errors import RalphError
from ralph_ci.git.repository import Repository
from ralph_ci.system.signals import deferred_signals
from ralph_ci.worktree.lock import work_tree_lock
from ralph_ci.worktree.run_folders import state_folder
from ralph_ci.worktree.undo_records import open_records, recover


def notices_of_unjudged_edits(repo: Repository, state_dir: Path | None) -> list[str]:
    state = state_folder(repo, state_dir, create=False)
    if not open_records(state):
        return []
    try:
        with work_tree_lock(repo), deferred_signals():
            return recover(repo, state)
    except RalphError:  # a run that is still at work must not stop a commit that needs no check
        return []
