"""Where reports go, and where state is kept."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.errors import UsageError
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.state_dir import StateDir

RUNS = ".ralph-ci/runs"
KEPT_RUNS = 20
FILES_LIST = "files.list"
"""In every round's folder: what `RALPH_LOOP_FILES` names."""
_IGNORE_ALL = b"# Written by ralph-ci.\n*\n"


def new_run_id() -> str:
    """Sorts by time."""
    now = time.time()
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 10**6):06}"


def state_folder(repo: Repository, chosen: Path | None, *, create: bool = True) -> StateDir:
    """Tracked state is refused: a change could bring its own green verdicts."""
    if chosen is None:
        return StateDir(repo.git_dir / "ralph-ci")
    _refuse_tracked(repo, chosen, "--state-dir")
    if create:
        with suppress(OSError):
            _ignore_in_git(repo, chosen)
    return StateDir(chosen.resolve())


def open_run_folder(repo: Repository, chosen: Path | None, run_id: str) -> Path:
    if chosen is None:
        if any((repo.root / name).is_symlink() for name in (".ralph-ci", RUNS)):
            raise UsageError(f"{RUNS} leads through a link. Remove the link, or choose a folder with --out.")
        if not os.path.lexists(repo.root / ".ralph-ci/.gitignore"):
            write_whole(repo.root / ".ralph-ci/.gitignore", _IGNORE_ALL)
        keep_newest(repo.root / RUNS, KEPT_RUNS - 1)
        chosen = repo.root / RUNS / run_id
    else:
        _refuse_tracked(repo, chosen, "--out")
        _ignore_in_git(repo, chosen)
        _clear_earlier_run(chosen)
    chosen.mkdir(parents=True, exist_ok=True)
    return chosen.resolve()


def remember_last_run(state: StateDir, folder: Path) -> None:
    with suppress(OSError):
        write_whole(state.last_run, os.fsencode(folder))


def last_run_folder(repo: Repository, state_dir: Path | None = None) -> Path:
    candidates = sorted((repo.root / RUNS).glob("*"))
    with suppress(OSError):
        candidates.append(Path(os.fsdecode(state_folder(repo, state_dir, create=False).last_run.read_bytes())))
    for folder in reversed(candidates):
        if (folder / "run.json").is_file():
            return folder
    raise UsageError("There is no earlier run here. Start one with `ralph-ci run`, or name a run's folder.")


def keep_newest(parent: Path, count: int) -> None:
    folders = sorted(parent.glob("[0-9]*-[0-9]*-[0-9]*"), reverse=True)
    for folder in folders[count:]:
        remove_folder(folder)


def remove_folder(folder: Path) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def _inside_work_tree(repo: Repository, folder: Path) -> str | None:
    if folder.resolve().is_relative_to(repo.git_dir):
        return None
    return repo.relative(folder)


def _refuse_tracked(repo: Repository, folder: Path, flag: str) -> None:
    for spelling in {folder, folder.resolve()}:
        inside = _inside_work_tree(repo, spelling)
        if inside == "" or (inside and repo.git("--literal-pathspecs", "ls-files", "-z", "--", inside)):
            raise UsageError(
                f"{flag}: {folder} holds tracked files. Choose a folder that is not under version control."
            )


def _ignore_in_git(repo: Repository, folder: Path) -> None:
    """A folder that already holds files is the user's, and those must not vanish from `git status`."""
    if _inside_work_tree(repo, folder.resolve()) and not any(folder.glob("*")):
        write_whole(folder / ".gitignore", _IGNORE_ALL)


def _clear_earlier_run(folder: Path) -> None:
    """An earlier run's patch, logs or verdict must not pass for this one's."""
    if (folder / "run.json").is_file():
        for files_list in folder.glob(f"*/round-[0-9]*/{FILES_LIST}"):
            remove_folder(files_list.parent)
    for name in ("run.json", "junit.xml", "fixes.patch"):
        (folder / name).unlink(missing_ok=True)
