"""A copy of each repair while its challenge is open. After a kill, whatever came later lies over the repair."""

import os
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.trees import Contents
from ralph_ci.worktree.restore import save
from ralph_ci.worktree.run_folders import remove_folder
from ralph_ci.worktree.state_dir import StateDir

_OCCASION = "before-challenge"
_UNTOLD = "untold"


def keep(root: Path, state: StateDir, run_id: str, name: str, files: Contents) -> Path:
    folder = state.rescue(run_id, _OCCASION) / name
    save(root, files, folder)
    (folder / _UNTOLD).touch()
    return folder


def discard(folder: Path) -> None:
    remove_folder(folder)
    with suppress(OSError):
        os.removedirs(folder.parent)


def left_behind(state: StateDir) -> list[str]:
    """A notice, given once, for each that a run which was cut short has left. The caller holds the lock."""
    notices = []
    for mark in sorted(state.rescue("", "").glob(f"*/{_OCCASION}/*/{_UNTOLD}")):
        with suppress(OSError):
            mark.unlink()
        run_id = mark.parents[2].name
        notices.append(f"Run {run_id} was cut short in a challenge. Its repair as it was is saved in {mark.parent}")
    return notices
