"""Ignored files outside ignored folders, such as `.env`. They are no change, but git can't give them back either."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import States, changes_between, overwritten
from ralph_ci.git.untracked import LITTER
from ralph_ci.worktree.restore import save
from ralph_ci.worktree.tracker import Tracker

LARGEST_KEPT = 2**20


def copy_ignored_files(tracker: Tracker, ignored_by_git: Iterable[str]) -> States:
    """Before a call: puts them among the tracker's copies. In `ignored_by_git`, a folder ends with a slash."""
    litter = Patterns(LITTER)
    candidates = {path for path in ignored_by_git if not path.endswith("/")} | tracker.left_out
    paths = [
        path
        for path in sorted(candidates - tracker.hidden)
        if not (litter.matches(path) or _lies_in(tracker.watch.ignore, path)) and _is_small(tracker.repo.root / path)
    ]
    return tracker.reader.states(paths)


def save_overwritten(tracker: Tracker, copied: States, rescue: Path) -> list[str]:
    """After the call: saves the old content of those that it has changed or deleted, and gives the notice."""
    now = tracker.glance.states(copied)
    changed = {path: state for path, state in now.items() if state != copied[path]}
    lost = overwritten(changes_between(copied, changed, tracker.load))
    if not lost:
        return []
    save(tracker.repo.root, lost, rescue)
    names = some_paths(list(lost), 20)
    return [f"Ignored, and changed during an agent's call: {names}. What was there before is saved in {rescue}"]


def _lies_in(ignore: Patterns, path: str) -> bool:
    folder = posixpath.dirname(path)
    return bool(folder) and ignore.matches(f"{folder}/any")


def _is_small(file: Path) -> bool:
    try:
        return os.lstat(file).st_size <= LARGEST_KEPT
    except OSError:
        return False
