"""`ralph-ci report`: finding an earlier run."""

import os
from pathlib import Path

from ralph_ci.app.config_loading import open_repository
from ralph_ci.core.errors import UsageError
from ralph_ci.core.results import RUN_FILE
from ralph_ci.core.text import printable_path, some_paths
from ralph_ci.worktree.run_folders import RUNS, last_run_folder


def find_run_folder(run: str | None, state_dir: Path | None) -> Path:
    """`run` is a folder, its `run.json`, or the start of a kept run's id. Without it, the last run's."""
    if not run:
        return last_run_folder(open_repository(), state_dir)
    path = Path(run)
    if path.name == RUN_FILE and not os.path.isdir(path):
        return path.parent
    may_be_an_id = run[0].isdigit() and "/" not in run
    return _kept_run(run) if may_be_an_id and not os.path.lexists(path) else path


def _kept_run(start_of_id: str) -> Path:
    runs = open_repository().root / RUNS
    ids = sorted((file.parent.name for file in runs.glob(f"*/{RUN_FILE}")), reverse=True)
    matching = [run_id for run_id in ids if run_id.startswith(start_of_id)]
    if len(matching) == 1:
        return runs / matching[0]
    shown = printable_path(start_of_id)
    if matching:
        raise UsageError(f"Several runs start with `{shown}`: {some_paths(matching)}. Give more of the id.")
    if ids:
        raise UsageError(f"There is no folder or run `{shown}`. The latest are {some_paths(ids, 5)}.")
    raise UsageError(f"There is no folder or run `{shown}`. {RUNS} holds none.")
