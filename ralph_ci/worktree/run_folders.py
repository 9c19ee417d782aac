"""Where reports go, and where state is kept."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.errors import UsageError
from ralph_ci.git.repository import Repository
from ralph_ci.system.files import room_for_deep_folders, write_whole
from ralph_ci.worktree.state_dir import StateDir

RUNS = ".ralph-ci/runs"
KEPT_RUNS = 20
FILES_LIST = "files.list"
"""In every round's folder: what `RALPH_LOOP_FILES` names."""
_IGNORE_ALL = b"# Written by ralph-ci.\n*\n"


def new_run_id() -> str:
    """The time in UTC, to the microsecond, so that ids sort by it."""
    now = time.time()
    date_and_time = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now))
    microseconds = int(now % 1 * 10**6)
    return f"{date_and_time}-{microseconds:06}"


def state_folder(repo: Repository, chosen: Path | None) -> StateDir:
    """The `chosen` state folder, or the default. A tracked one is refused: a change could forge its verdicts."""
    default = repo.git_dir / "ralph-ci"
    if chosen is None:
        return StateDir(default)
    _refuse_tracked(repo, chosen, "--state-dir")
    state = StateDir(chosen.resolve())
    if _path_in_work_tree(repo, state.path) is None or not os.access(repo.git_dir, os.W_OK):
        return state
    sheltered = state._replace(shelter=default)
    _move_undo_records(state, sheltered)
    return sheltered


def _move_undo_records(source: StateDir, target: StateDir) -> None:
    """Release 0.1.0 kept them in the state folder wherever that was."""
    for record in source.undo_records.glob("*"):
        if not target.undo_record(record.name).exists():
            target.undo_records.mkdir(parents=True, exist_ok=True)
            shutil.move(record, target.undo_record(record.name))


def default_run_folder(repo: Repository, run_id: str) -> Path:
    return repo.root / RUNS / run_id


def open_run_folder(repo: Repository, chosen: Path | None, run_id: str) -> Path:
    """Makes the folder for a run's reports ready: the `chosen` one, or a new one in `RUNS`."""
    if chosen is None:
        _prepare_runs_folder(repo)
        folder = default_run_folder(repo, run_id)
    else:
        _refuse_tracked(repo, chosen, "--out")
        ignore_in_git(repo, chosen)
        _clear_earlier_run(chosen)
        folder = chosen
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def _prepare_runs_folder(repo: Repository) -> None:
    """Hides it from git, and makes room for one more run."""
    runs = repo.root / RUNS
    if runs.parent.is_symlink() or runs.is_symlink():
        raise UsageError(f"{RUNS} leads through a link. Remove the link, or choose a folder with --out.")
    ignore_file = runs.parent / ".gitignore"
    if not os.path.lexists(ignore_file):
        write_whole(ignore_file, _IGNORE_ALL)
    for folder in newest_first(runs)[KEPT_RUNS - 1 :]:
        remove_folder(folder)


def remember_last_run(state: StateDir, folder: Path) -> None:
    with suppress(OSError):
        write_whole(state.last_run, os.fsencode(folder))


def last_run_folder(repo: Repository, state_dir: Path | None = None) -> Path:
    """The folder of the newest run that has a report."""
    candidates = sorted((repo.root / RUNS).glob("*"))
    with suppress(OSError):
        remembered = state_folder(repo, state_dir).last_run.read_bytes()
        candidates.append(Path(os.fsdecode(remembered)))
    for folder in reversed(candidates):
        if (folder / "run.json").is_file():
            return folder
    raise UsageError("There is no earlier run here. Start one with `ralph-ci run`, or name a run's folder.")


def newest_first(parent: Path) -> list[Path]:
    """The folders in `parent` that are named by a run's id."""
    return sorted(parent.glob("[0-9]*-[0-9]*-[0-9]*"), reverse=True)


@room_for_deep_folders()
def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _path_in_work_tree(repo: Repository, folder: Path) -> str | None:
    return None if folder.resolve().is_relative_to(repo.git_dir) else repo.relative(folder)


def _refuse_tracked(repo: Repository, folder: Path, flag: str) -> None:
    if any(_holds_tracked_files(repo, spelling) for spelling in {folder, folder.resolve()}):
        raise UsageError(f"{flag}: {folder} holds tracked files. Choose a folder that is not under version control.")


def _holds_tracked_files(repo: Repository, folder: Path) -> bool:
    path = _path_in_work_tree(repo, folder)
    return path is not None and (path == "" or bool(repo.git("--literal-pathspecs", "ls-files", "-z", "--", path)))


def ignore_in_git(repo: Repository, folder: Path) -> None:
    """Hides a new or empty folder from git. Files that are there are the user's, and must stay in `git status`."""
    if _path_in_work_tree(repo, folder.resolve()) and not any(folder.glob("*")):
        write_whole(folder / ".gitignore", _IGNORE_ALL)


def _clear_earlier_run(folder: Path) -> None:
    """Removes an earlier run's patch, logs and verdict, which must not pass for this one's."""
    if (folder / "run.json").is_file():
        for files_list in folder.glob(f"*/*-[0-9]*/{FILES_LIST}"):  # of a round, or of a run in a view
            remove_folder(files_list.parent)
    for name in ("run.json", "junit.xml", "fixes.patch", "proposed.patch"):
        (folder / name).unlink(missing_ok=True)
