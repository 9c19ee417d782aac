"""What a run changed, kept so that it can be undone, even when the run was killed."""

import json
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import some_paths
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.file_states import Edit, Edits, FileState
from ralph_ci.workspace.git import GitError, Repository
from ralph_ci.workspace.restore import save, take_back
from ralph_ci.workspace.run_folders import KEPT_RUNS, keep_newest, new_run_id, remove_folder
from ralph_ci.workspace.state_dir import StateDir
from ralph_ci.workspace.tracker import Snapshot, Tracker, Watch

FORMAT = 1
_RECORD = "edits.json"
_PENDING = "pending.json"
_UNJUDGED = "unjudged"
_UNDONE = "undone"
_HEARTBEAT_SECONDS = 0.5


class _Damaged(RalphError):
    pass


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
    _write(folder / _PENDING, pending)
    closed = threading.Event()

    def beat() -> None:
        # The file's mtime then tells when the run died, and so which later edits are the user's.
        while not closed.wait(_HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(folder / _PENDING)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        closed.set()


def close_record(tracker: Tracker, edits: Edits, folder: Path, *, judged: bool) -> None:
    if not edits:
        remove_folder(folder)
        return
    kept = {edit.before.id: path for path, edit in edits.items() if edit.before and not edit.before.opaque}
    for object_id, path in kept.items():
        # git may drop a blob that was only ever staged.
        if not (folder / "copies" / object_id).exists() and (content := tracker.content(path, edits[path].before)):
            write_whole(folder / "copies" / object_id, content.data, 0o600)
    permissions = {path: bits for path, bits in tracker.reader.permissions.items() if path in edits}
    if not judged:
        (folder / _UNJUDGED).touch()
    _write(folder / _RECORD, {"root": str(tracker.repo.root), "edits": edits, "permissions": permissions})
    for spare in (
        folder / _PENDING,
        folder / "index",
        *(one for one in folder.glob("copies/*") if one.name not in kept),
    ):
        spare.unlink(missing_ok=True)
    keep_newest(folder.parent, KEPT_RUNS)


def recover(repo: Repository, state: StateDir, except_run: str = "") -> list[str]:
    """Closes the records of killed runs, and gives a notice, once, of edits that were never judged.

    The caller holds the lock.
    """
    notices = []
    for folder in sorted({file.parent for name in (_PENDING, _UNJUDGED) for file in state.path.glob(f"undo/*/{name}")}):
        try:
            if (folder / _PENDING).exists() and (pending := _read(folder / _PENDING))["root"] == str(repo.root):
                notices += _close_killed(repo, state, folder / _PENDING, pending)
            record = None
            if (folder / _UNJUDGED).exists():
                record = _own_record(repo, folder)
        except (_Damaged, GitError, KeyError, TypeError):
            kept = state.rescue(folder.name, "damaged-record")
            kept.parent.mkdir(parents=True, exist_ok=True)
            folder.rename(kept)
            notices.append(
                f"Run {folder.name} was cut short, and its record is damaged. Look for its unjudged edits with "
                f"`git status`; {kept}/copies holds your uncommitted files as they were before it."
            )
            continue
        if record:
            (folder / _UNJUDGED).unlink()
        if record and folder.name != except_run:
            notices.append(
                f"Run {folder.name} was cut short, and its edits to {some_paths(sorted(record['edits']))} were never "
                f"judged. They now count as yours; `ralph-ci undo {folder.name}` takes them back."
            )
    return notices


def _close_killed(repo: Repository, state: StateDir, file: Path, pending: Mapping[str, Any]) -> list[str]:
    """Gives a notice where files have changed that may or may not be the run's doing."""
    tracker = Tracker(repo, Watch(Patterns(pending["ignore"]), Patterns(pending["protected"])), file.parent)
    tracker.origins = _entries(pending["origins"])
    tracker.unchecked_by_git = pending["unchecked_by_git"]
    tracker.reader.permissions = pending["permissions"]
    start = Snapshot(_entries(pending["start"]), pending["taken_ns"])
    died = file.stat().st_mtime + 2 * _HEARTBEAT_SECONDS

    def is_the_runs(path: str, edit: Edit) -> bool:
        if edit.after:
            return os.lstat(repo.root / path).st_ctime <= died
        return bool(repo.head == pending["head"])

    found = tracker.edits(start, tracker.snapshot(start))
    edits = {path: edit for path, edit in found.items() if is_the_runs(path, edit)}
    doubtful = sorted(found.keys() - edits.keys())
    run_id = file.parent.name
    rescue = state.rescue(run_id, "before")
    only_copies = tracker.changes({path: Edit(None, start.differences.get(path)) for path in doubtful})
    if doubtful:
        save(repo.root, [change for change in only_copies if change.after], rescue)
    close_record(tracker, edits, file.parent, judged=False)
    notice = f"Run {run_id} was cut short, and {some_paths(doubtful)} changed since it began, by it or by you."
    if not doubtful:
        return []
    return [f"{notice} What was uncommitted in them before it is saved in {rescue}"]


def hand_over(earlier: Path, folder: Path) -> Edits:
    """The edits recorded in `earlier`, with the copies that they need now in `folder` too."""
    if not (earlier / _RECORD).exists() or (earlier / _UNDONE).exists():
        return {}
    for copy in earlier.glob("copies/*"):
        write_whole(folder / "copies" / copy.name, copy.read_bytes(), 0o600)
    return _edits(_read(earlier / _RECORD))


def undoable_runs(repo: Repository, state: StateDir) -> list[str]:
    """Oldest first."""
    return [folder.name for folder in sorted(state.path.glob("undo/*")) if _own_record(repo, folder) is not None]


def undo(repo: Repository, state: StateDir, run_id: str) -> Undone | None:
    """None when that run was undone before."""
    folder = state.undo_record(run_id)
    if (folder / _UNDONE).exists():
        return None
    record = _read(folder / _RECORD)
    edits = _edits(record)
    tracker = Tracker(repo, Watch(), folder)
    found = tracker.reader.read_all(dict.fromkeys(edits))
    changes = tracker.changes(
        {path: edit for path, edit in edits.items() if found[path] == edit.after}, to_take_back=True
    )
    rescue = state.rescue(run_id, f"undo-{new_run_id()}")
    if changes:
        failed = take_back(repo.root, changes, rescue, record["permissions"])
    else:
        failed = []
    restored = [change.path for change in changes if change.path not in failed]
    left = [path for path, edit in sorted(edits.items()) if path not in restored and found[path] != edit.before]
    if not left:
        (folder / _UNDONE).touch()
    return Undone(restored, left, rescue)


def _own_record(repo: Repository, folder: Path) -> dict[str, Any] | None:
    """A state folder may serve several work trees; one inside git's directory moves with its own."""
    if not (folder / _RECORD).exists():
        return None
    record = _read(folder / _RECORD)
    if folder.is_relative_to(repo.git_dir) or record["root"] == str(repo.root):
        return record
    return None


def _edits(record: Mapping[str, Any]) -> dict[str, Edit]:
    return {path: Edit(_entry(before), _entry(after)) for path, (before, after) in record["edits"].items()}


def _entry(written: list[str] | None) -> FileState | None:
    if not written:
        return None
    return FileState(*written)


def _entries(written: Mapping[str, list[str] | None]) -> dict[str, FileState | None]:
    return {path: _entry(entry) for path, entry in written.items()}


def _write(file: Path, fields: Mapping[str, object]) -> None:
    write_whole(file, json.dumps({"format": FORMAT, **fields}).encode(), 0o600)


def _read(file: Path) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(file.read_bytes())
        if fields["format"] > FORMAT:
            raise RalphError(f"{file} is from a newer ralph-ci. Upgrade, or move that folder away.")
        if fields.keys() >= {"root", "permissions"} and ("edits" in fields or "start" in fields):
            return fields
    except (ValueError, KeyError, TypeError):
        pass
    raise _Damaged(f"{file} is damaged. Move that folder away; `copies` in it holds the files as they were.")
