"""What a run changed, kept so that it can be undone. `killed_runs.py` has the record until it is closed."""

import os
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.trees import (
    Edits,
    FileChange,
    changes_between,
    diff,
    folders_above,
)
from ralph_ci.git.disk import keep_copy
from ralph_ci.git.history import commits_made, files_changed_by
from ralph_ci.git.repository import Repository
from ralph_ci.system.files import write_whole
from ralph_ci.system.permissions import PermissionsByPath, folder_key
from ralph_ci.worktree.dependencies import Rewrite, is_manifest, rewrites_of, rewritten_dependencies
from ralph_ci.worktree.leftovers import Leftovers, Step, encode_tests, read_leftovers
from ralph_ci.worktree.restore import take_back
from ralph_ci.worktree.run_folders import KEPT_RUNS, new_run_id, newest_first, remove_folder
from ralph_ci.worktree.state_dir import StateDir
from ralph_ci.worktree.tracker import COPIES, EXCLUDES_COPY, INDEX_COPY, Snapshot, Tracker, Watch
from ralph_ci.worktree.undo_format import (
    LAST_LOOK,
    PENDING,
    RECORD,
    STEP,
    UNDONE,
    UNJUDGED,
    decode_edits,
    decode_permissions,
    encode_edits,
    encode_permissions,
    open_records,
    read_record,
    write_record,
)

_DAY_SECONDS = 24 * 60 * 60


class Undone(NamedTuple):
    restored: list[str]
    left: list[str]
    """Changed since, too large, or not writable."""
    rescue: Path


class Ending(NamedTuple):
    """How a run ended, for its record."""

    start: Snapshot
    old_head: str | None
    step: Step
    unjudged: Collection[str]
    """Those of its edits that later runs must look at."""
    ended_by: float
    """What was written after this time is a person's."""


def close_record(tracker: Tracker, edits: Edits, folder: Path, ending: Ending) -> None:
    """Records `edits` and the run's leftovers in `folder`, and removes from there whatever is needed for neither."""
    repo, step = tracker.repo, ending.step
    began = ending.start.taken_ns / 10**9
    commits = commits_made(repo, ending.old_head, began, ending.ended_by) if step.editors else []
    committed = _committed_edits(tracker, ending.start, commits)
    everything = {**edits, **committed}
    dependencies = {**step.rewritten, **_rewritten_in_last_call(tracker, everything, ending)}
    if not (everything or dependencies):
        remove_folder(folder)
        return

    unjudged = {path for path in everything if path in ending.unjudged or path in committed}
    bases = {path: step.judged.get(path, everything[path].old) for path in sorted(unjudged)}
    suspects = {path: base for path, base in bases.items() if base != everything[path].new}
    needed_copies = _copy_originals(everything, folder / COPIES)
    needed_copies |= _copy_originals(changes_between(suspects, suspects, tracker.load), folder / COPIES)
    # Where the repair is not known yet, it may be in what the last call left.
    unchallenged = {name: paths for name, paths in step.unchallenged.items() if paths or name in step.editors}
    record = {
        "root": str(repo.root),
        "head": commits[0] if commits else ending.old_head,
        "edits": encode_edits(edits),
        "committed": encode_edits(committed),
        "unjudged": sorted(everything if step.tests or unchallenged else unjudged),
        "suspects": suspects,
        "editors": step.editors,
        "tests": encode_tests(step.tests),
        "dependencies": dependencies,
        "unchallenged": unchallenged,
        **encode_permissions(_permissions_to_restore(tracker, edits)),
    }
    if record["unjudged"] or dependencies:
        (folder / UNJUDGED).touch()
    write_record(folder / RECORD, record)

    for name in (PENDING, STEP, LAST_LOOK, INDEX_COPY):
        (folder / name).unlink(missing_ok=True)
    remove_folder(folder / EXCLUDES_COPY)
    for copy in folder.glob(f"{COPIES}/*"):
        if copy.name not in needed_copies:
            copy.unlink(missing_ok=True)
    _remove_old_records(repo, folder.parent)


def _committed_edits(tracker: Tracker, start: Snapshot, commits: Sequence[str]) -> dict[str, FileChange]:
    """What an agent's own `commits` hide from `git status`."""
    paths = files_changed_by(tracker.repo, "--no-walk", *commits) if commits else set()
    now = diff(start, tracker.snapshot(start)) if paths else {}
    return {path: edit for path, edit in now.items() if path in paths}


def _rewritten_in_last_call(tracker: Tracker, edits: Edits, ending: Ending) -> dict[str, Rewrite]:
    """The installed dependencies, where the run ended during a call."""
    if any(is_manifest(path) and path not in ending.step.judged for path in edits):
        return {}
    paths = rewritten_dependencies(tracker.repo.root, ending.step.dependencies, int(ending.ended_by * 10**9))
    return rewrites_of(tracker.repo, [path for path in paths if path not in tracker.hidden])


def _permissions_to_restore(tracker: Tracker, edits: Edits) -> PermissionsByPath:
    wanted = set(edits)
    for path in edits:
        wanted.update(map(folder_key, folders_above(path)))
    return {path: entry for path, entry in tracker.reader.permissions.items() if path in wanted}


def _remove_old_records(repo: Repository, records: Path) -> None:
    """Keeps this work tree's newest ones, and leaves alone those of other work trees that share the folder."""
    folders = newest_first(records)
    if len(folders) <= KEPT_RUNS:
        return
    own_folders = [folder for folder in folders if _may_be_removed(repo, folder)]
    for folder in own_folders[KEPT_RUNS:]:
        remove_folder(folder)


def _may_be_removed(repo: Repository, folder: Path) -> bool:
    if (folder / PENDING).exists() or (folder / UNJUDGED).exists():
        return False
    try:
        if not (folder / RECORD).exists():  # its run is just starting, or was killed before it could edit
            return time.time() - folder.stat().st_mtime > _DAY_SECONDS
        root = read_record(folder / RECORD)["root"]
    except (RalphError, OSError):
        return False
    has_moved_here = folder.is_relative_to(repo.git_dir) and not os.path.exists(root)
    return root == str(repo.root) or has_moved_here


def _copy_originals(edits: Edits, copies: Path) -> set[str]:
    """Makes sure of a copy of each edit's `before`, since git may drop a blob that was only ever staged."""
    originals = {edit.old.id: edit for edit in edits.values() if edit.old and not edit.old.opaque}
    return {keep_copy(copies, name, edit.before or b"") for name, edit in originals.items()}


def leftovers_in(repo: Repository, state: StateDir) -> list[Leftovers]:
    """Those of this work tree's earlier runs, oldest first. `killed_runs.recover` comes first."""
    return [left for folder in open_records(state) if (left := leftovers_of(repo, folder))]


def leftovers_of(repo: Repository, folder: Path) -> Leftovers | None:
    record = _own_record(repo, folder) if (folder / UNJUDGED).exists() else None
    return read_leftovers(repo, folder, record) if record else None


def hand_over(earlier: Path, tracker: Tracker, folder: Path) -> Edits:
    """The edits recorded in `earlier`. The copies that they need are put into `folder` too."""
    if not (earlier / RECORD).exists() or (earlier / UNDONE).exists():
        return {}
    for copy in earlier.glob(f"{COPIES}/*"):
        write_whole(folder / COPIES / copy.name, copy.read_bytes(), 0o600)
    return changes_between(*decode_edits(read_record(earlier / RECORD)["edits"]), tracker.load)


def undoable_runs(repo: Repository, state: StateDir) -> list[str]:
    """The ids of this work tree's runs that have a record, oldest first."""
    folders = sorted(state.undo_records.glob("*"))
    return [folder.name for folder in folders if (record := _own_record(repo, folder)) and record["edits"]]


def undo(repo: Repository, state: StateDir, run_id: str, only: Collection[str] | None = None) -> Undone | None:
    """Takes back a run's edits in the files that are still as it left them. None when it was undone before."""
    folder = state.undo_record(run_id)
    if (folder / UNDONE).exists():
        return None
    record = read_record(folder / RECORD)
    tracker = Tracker(repo, Watch(), folder)
    edits = changes_between(*decode_edits(record["edits"]), tracker.load)
    if only is not None:
        edits = {path: edit for path, edit in edits.items() if path in only}
    on_disk = tracker.reader.states(edits)
    changes = [edit for path, edit in sorted(edits.items()) if on_disk[path] == edit.new and edit.reversible]

    rescue = state.rescue(run_id, f"undo-{new_run_id()}")
    failed = take_back(repo.root, changes, rescue, decode_permissions(record)) if changes else []
    restored = [change.path for change in changes if change.path not in failed]
    not_restored = sorted(edits.keys() - restored)
    left = [path for path in not_restored if on_disk[path] != edits[path].old]
    if not left and only is None:
        (folder / UNDONE).touch()
    return Undone(restored, left, rescue)


def _own_record(repo: Repository, folder: Path) -> dict[str, Any] | None:
    """The closed record in `folder`, unless it is another work tree's."""
    if not (folder / RECORD).exists():
        return None
    record = read_record(folder / RECORD)
    # A state folder may serve several work trees; one inside git's directory moves with its own.
    if folder.is_relative_to(repo.git_dir) or record["root"] == str(repo.root):
        return record
    return None
