"""What a run changed, kept so that it can be undone, even when the run was killed."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import some_paths
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.file_states import Edit, Edits
from ralph_ci.workspace.git import GitError, Repository
from ralph_ci.workspace.restore import save, take_back
from ralph_ci.workspace.run_folders import KEPT_RUNS, keep_newest, new_run_id, remove_folder
from ralph_ci.workspace.state_dir import StateDir
from ralph_ci.workspace.tracker import COPIES, INDEX_COPY, Snapshot, Tracker, Watch
from ralph_ci.workspace.undo_format import (
    PENDING,
    RECORD,
    UNDONE,
    UNJUDGED,
    DamagedRecord,
    decode_edits,
    decode_states,
    read_record,
    write_record,
)

_HEARTBEAT_SECONDS = 0.5


class Undone(NamedTuple):
    restored: list[str]
    left: list[str]
    """Changed since, too large, or not writable."""
    rescue: Path


@contextmanager
def pending_record(tracker: Tracker, start: Snapshot, folder: Path) -> Iterator[None]:
    """While this is open, a kill leaves enough in `folder` for `recover` to find what the run had changed."""
    pending = {
        "root": str(tracker.repo.root),
        "head": tracker.repo.head,
        "start": start.differences,
        "origins": tracker.origins,
        "unchecked_by_git": tracker.unchecked_by_git,
        "ignore": tracker.watch.ignore.texts,
        "protected": tracker.watch.protected.texts,
        "permissions": tracker.reader.permissions,
        "taken_ns": start.taken_ns,
    }
    write_record(folder / PENDING, pending)
    closed = threading.Event()
    threading.Thread(target=_touch_until, args=(folder / PENDING, closed), daemon=True).start()
    try:
        yield
    finally:
        closed.set()


def _touch_until(file: Path, closed: threading.Event) -> None:
    """The file's mtime then tells when the run died, and so which later edits are the user's."""
    while not closed.wait(_HEARTBEAT_SECONDS):
        with suppress(OSError):
            os.utime(file)


def close_record(tracker: Tracker, edits: Edits, folder: Path, *, judged: bool) -> None:
    """Records `edits` in `folder`, and removes from there whatever `undo` won't need."""
    if not edits:
        remove_folder(folder)
        return
    needed_copies = _copy_originals(tracker, edits, folder / COPIES)
    permissions = {path: bits for path, bits in tracker.reader.permissions.items() if path in edits}
    if not judged:
        (folder / UNJUDGED).touch()
    write_record(folder / RECORD, {"root": str(tracker.repo.root), "edits": edits, "permissions": permissions})

    (folder / PENDING).unlink(missing_ok=True)
    (folder / INDEX_COPY).unlink(missing_ok=True)
    for copy in set(folder.glob(f"{COPIES}/*")) - needed_copies:
        copy.unlink(missing_ok=True)
    keep_newest(folder.parent, KEPT_RUNS)


def _copy_originals(tracker: Tracker, edits: Edits, copies: Path) -> set[Path]:
    """Makes sure of a copy of each edit's `before`, since git may drop a blob that was only ever staged."""
    originals = set()
    for path, edit in edits.items():
        if edit.before is None or edit.before.opaque:
            continue
        copy = copies / edit.before.id
        originals.add(copy)
        if copy.exists():
            continue
        content = tracker.content(path, edit.before)
        if content:
            write_whole(copy, content.data, 0o600)
    return originals


def recover(repo: Repository, state: StateDir, except_run: str = "") -> list[str]:
    """Closes the records of killed runs, and gives a notice, once, of edits that were never judged.

    The caller holds the lock.
    """
    markers = [*state.undo_records.glob(f"*/{PENDING}"), *state.undo_records.glob(f"*/{UNJUDGED}")]
    notices = []
    for folder in sorted({marker.parent for marker in markers}):
        run_id = folder.name
        try:
            notices += _close_if_killed(repo, state, folder)
            record = _unjudged_record(repo, folder)
        except (DamagedRecord, GitError, KeyError, TypeError):
            notices.append(_set_aside_damaged(state, folder))
            continue
        if record is None:
            continue
        (folder / UNJUDGED).unlink()
        if run_id != except_run:
            notices.append(
                f"Run {run_id} was cut short, and its edits to {some_paths(sorted(record['edits']))} were never "
                f"judged. They now count as yours; `ralph-ci undo {run_id}` takes them back."
            )
    return notices


def _close_if_killed(repo: Repository, state: StateDir, folder: Path) -> list[str]:
    """Closes a record that is still pending. Gives a notice where a change may or may not be the run's doing."""
    if not (folder / PENDING).exists():
        return []
    pending = read_record(folder / PENDING)
    if pending["root"] != str(repo.root):
        return []
    tracker = _resume_tracker(repo, folder, pending)
    start = Snapshot(decode_states(pending["start"]), pending["taken_ns"])
    died_by = (folder / PENDING).stat().st_mtime + 2 * _HEARTBEAT_SECONDS

    by_the_run = {}
    doubtful = []
    for path, edit in tracker.edits(start, tracker.snapshot(start)).items():
        if edit.after:
            is_the_runs = os.lstat(repo.root / path).st_ctime <= died_by
        else:  # a deletion leaves no time stamp, and may have come with another commit
            is_the_runs = repo.head == pending["head"]
        if is_the_runs:
            by_the_run[path] = edit
        else:
            doubtful.append(path)

    notices = []
    if doubtful:
        rescue = state.rescue(folder.name, "before")
        _save_uncommitted(tracker, start, doubtful, rescue)
        notices.append(
            f"Run {folder.name} was cut short, and {some_paths(doubtful)} changed since it began, by it or by you. "
            f"What was uncommitted in them before it is saved in {rescue}"
        )
    close_record(tracker, by_the_run, folder, judged=False)
    return notices


def _resume_tracker(repo: Repository, folder: Path, pending: Mapping[str, Any]) -> Tracker:
    """The killed run's tracker, as it was after its first snapshot."""
    watch = Watch(ignore=Patterns(pending["ignore"]), protected=Patterns(pending["protected"]))
    tracker = Tracker(repo, watch, folder)
    tracker.origins = decode_states(pending["origins"])
    tracker.unchecked_by_git = pending["unchecked_by_git"]
    tracker.reader.permissions = pending["permissions"]
    return tracker


def _save_uncommitted(tracker: Tracker, start: Snapshot, paths: list[str], rescue: Path) -> None:
    """Saves those of `paths` that git had no copy of at `start`, as they were then."""
    uncommitted = {path: Edit(None, start.differences[path]) for path in paths if start.differences.get(path)}
    save(tracker.repo.root, tracker.changes(uncommitted), rescue)


def _set_aside_damaged(state: StateDir, folder: Path) -> str:
    """Moves a damaged record out of the way, and gives the notice."""
    rescue = state.rescue(folder.name, "damaged-record")
    rescue.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(rescue)
    return (
        f"Run {folder.name} was cut short, and its record is damaged. Look for its unjudged edits with "
        f"`git status`; {rescue / COPIES} holds your uncommitted files as they were before it."
    )


def hand_over(earlier: Path, folder: Path) -> Edits:
    """The edits recorded in `earlier`. The copies that they need are put into `folder` too."""
    if not (earlier / RECORD).exists() or (earlier / UNDONE).exists():
        return {}
    for copy in earlier.glob(f"{COPIES}/*"):
        write_whole(folder / COPIES / copy.name, copy.read_bytes(), 0o600)
    return decode_edits(read_record(earlier / RECORD))


def undoable_runs(repo: Repository, state: StateDir) -> list[str]:
    """The ids of this work tree's runs that have a record, oldest first."""
    folders = sorted(state.undo_records.glob("*"))
    return [folder.name for folder in folders if _own_record(repo, folder) is not None]


def undo(repo: Repository, state: StateDir, run_id: str) -> Undone | None:
    """Takes back a run's edits in the files that are still as it left them. None when it was undone before."""
    folder = state.undo_record(run_id)
    if (folder / UNDONE).exists():
        return None
    record = read_record(folder / RECORD)
    edits = decode_edits(record)
    tracker = Tracker(repo, Watch(), folder)
    on_disk = tracker.reader.read_all(dict.fromkeys(edits))
    still_there = {path: edit for path, edit in edits.items() if on_disk[path] == edit.after}
    changes = tracker.changes(still_there, to_take_back=True)

    rescue = state.rescue(run_id, f"undo-{new_run_id()}")
    failed = []
    if changes:
        failed = take_back(repo.root, changes, rescue, record["permissions"])
    restored = [change.path for change in changes if change.path not in failed]
    not_restored = sorted(edits.keys() - restored)
    left = [path for path in not_restored if on_disk[path] != edits[path].before]
    if not left:
        (folder / UNDONE).touch()
    return Undone(restored, left, rescue)


def _unjudged_record(repo: Repository, folder: Path) -> dict[str, Any] | None:
    if not (folder / UNJUDGED).exists():
        return None
    return _own_record(repo, folder)


def _own_record(repo: Repository, folder: Path) -> dict[str, Any] | None:
    """The closed record in `folder`, unless it is another work tree's."""
    if not (folder / RECORD).exists():
        return None
    record = read_record(folder / RECORD)
    # A state folder may serve several work trees; one inside git's directory moves with its own.
    if folder.is_relative_to(repo.git_dir) or record["root"] == str(repo.root):
        return record
    return None
