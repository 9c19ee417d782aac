"""What a run changed, kept so that it can be undone, even when the run was killed."""

import os
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import Edits, States, changes_between, diff, overwritten
from ralph_ci.git.changes import uncommitted
from ralph_ci.git.disk import DiskTree
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.system.files import write_whole
from ralph_ci.system.permissions import PermissionsByPath, folder_key
from ralph_ci.worktree.head import without_head_move
from ralph_ci.worktree.restore import save, take_back
from ralph_ci.worktree.run_folders import KEPT_RUNS, new_run_id, remove_folder
from ralph_ci.worktree.state_dir import StateDir
from ralph_ci.worktree.tracker import COPIES, EXCLUDES_COPY, INDEX_COPY, Snapshot, Tracker, Watch
from ralph_ci.worktree.undo_format import (
    PENDING,
    RECORD,
    UNDONE,
    UNJUDGED,
    DamagedRecord,
    decode_edits,
    decode_permissions,
    decode_states,
    encode_edits,
    encode_permissions,
    read_record,
    write_record,
)

_HEARTBEAT_SECONDS = 0.5
_DAY_SECONDS = 24 * 60 * 60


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
        "taken_ns": start.taken_ns,
        **encode_permissions(_noteworthy_permissions(tracker)),
    }
    write_record(folder / PENDING, pending)
    closed = threading.Event()
    threading.Thread(target=_touch_until, args=(folder / PENDING, closed), daemon=True).start()
    try:
        yield
    finally:
        closed.set()


def _noteworthy_permissions(tracker: Tracker) -> PermissionsByPath:
    """Without the many committed files that have the commonest ones, which a new file is likely to get anyway."""
    permissions = tracker.reader.permissions
    commonest = [entry for entry, _ in Counter(permissions.values()).most_common(1)]
    return {path: entry for path, entry in permissions.items() if path in tracker.origins or entry not in commonest}


def _touch_until(file: Path, closed: threading.Event) -> None:
    """The file's mtime then tells when the run died, and so which later edits are the user's."""
    while not closed.wait(_HEARTBEAT_SECONDS):
        with suppress(OSError):
            os.utime(file)


def close_record(tracker: Tracker, edits: Edits, folder: Path, *, unjudged: Collection[str]) -> None:
    """Records `edits` in `folder`, and removes from there whatever `undo` won't need.

    Later runs name those of them that are in `unjudged`.
    """
    if not edits:
        remove_folder(folder)
        return
    needed_copies = _copy_originals(edits, folder / COPIES)
    record = {
        "root": str(tracker.repo.root),
        "head": tracker.repo.commit_id("HEAD"),
        "edits": encode_edits(edits),
        "unjudged": sorted(edits.keys() & unjudged),
        **encode_permissions(_permissions_to_restore(tracker, edits)),
    }
    if record["unjudged"]:
        (folder / UNJUDGED).touch()
    write_record(folder / RECORD, record)

    (folder / PENDING).unlink(missing_ok=True)
    (folder / INDEX_COPY).unlink(missing_ok=True)
    remove_folder(folder / EXCLUDES_COPY)
    for copy in set(folder.glob(f"{COPIES}/*")) - needed_copies:
        copy.unlink(missing_ok=True)
    _remove_old_records(tracker.repo, folder.parent)


def _permissions_to_restore(tracker: Tracker, edits: Edits) -> PermissionsByPath:
    wanted = set(edits)
    for path in edits:
        wanted.update(folder_key(str(folder)) for folder in Path(path).parents)
    return {path: entry for path, entry in tracker.reader.permissions.items() if path in wanted}


def _remove_old_records(repo: Repository, records: Path) -> None:
    """Keeps this work tree's newest ones, and leaves alone those of other work trees that share the folder."""
    folders = sorted(records.glob("[0-9]*-[0-9]*-[0-9]*"), reverse=True)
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


def _copy_originals(edits: Edits, copies: Path) -> set[Path]:
    """Makes sure of a copy of each edit's `before`, since git may drop a blob that was only ever staged."""
    originals = set()
    for edit in edits.values():
        if edit.old is None or edit.old.opaque:
            continue
        copy = copies / edit.old.id
        originals.add(copy)
        if not copy.exists():
            write_whole(copy, edit.before or b"", 0o600)
    return originals


def open_records(state: StateDir) -> list[Path]:
    """The folders of the runs that are at work, were killed, or left edits that no guard has judged."""
    markers = [*state.undo_records.glob(f"*/{PENDING}"), *state.undo_records.glob(f"*/{UNJUDGED}")]
    return sorted({marker.parent for marker in markers})


def recover(repo: Repository, state: StateDir, except_run: str = "") -> list[str]:
    """Closes the records of killed runs, and gives notices of the edits in the tree that no guard has judged.

    The run `except_run` is left out, as its edits are about to be judged. The caller holds the lock.
    """
    notices = []
    for folder in open_records(state):
        run_id = folder.name
        try:
            notices += _close_if_killed(repo, state, folder)
            if run_id == except_run:
                (folder / UNJUDGED).unlink(missing_ok=True)
            paths = _unjudged_paths(repo, folder)
        except (DamagedRecord, GitError, KeyError, TypeError):
            notices.append(_set_aside_damaged(state, folder))
            continue
        if paths:
            notices.append(
                f"Run {run_id} was cut short, and its edits to {some_paths(paths)} were never judged. "
                f"Look at them: `ralph-ci undo {run_id}` takes them back, and a commit makes them yours."
            )
    return notices


def _unjudged_paths(repo: Repository, folder: Path) -> list[str]:
    """A record's unjudged edits that are still in the tree. The others are struck off it for good."""
    if not (folder / UNJUDGED).exists():
        return []
    record = _own_record(repo, folder)
    if record is None:
        return []
    before, after = decode_edits(record)
    listed = record.get("unjudged", sorted(after))
    paths = _still_waiting(repo, sorted(listed), before, after, record.get("head", repo.head))
    if not paths:
        (folder / UNJUDGED).unlink()
    elif paths != listed or "head" not in record:
        write_record(folder / RECORD, {"head": repo.head, **record, "unjudged": paths})
    return paths


def _still_waiting(
    repo: Repository, paths: list[str], before: States, after: States, head_then: str | None
) -> list[str]:
    """The `paths` whose edits, made on the commit `head_then`, have been neither undone nor committed since."""
    on_disk = DiskTree(repo).read_all(dict.fromkeys(paths))
    edited = uncommitted(repo, paths)
    ids_now = _committed_ids(repo, repo.head, paths)
    ids_then = _committed_ids(repo, head_then, paths)

    waiting = []
    for path in paths:
        is_undone = on_disk[path] == before[path]
        is_as_committed = path in ids_now and path not in edited
        is_waiting_as_it_was = path in edited and on_disk[path] == after[path]
        has_had_a_commit = ids_now.get(path) != ids_then.get(path)
        if not (is_undone or is_as_committed) and (is_waiting_as_it_was or not has_had_a_commit):
            waiting.append(path)
    return waiting


def _committed_ids(repo: Repository, commit: str | None, paths: list[str]) -> dict[str, str]:
    if commit is None or repo.commit_id(commit) is None:
        return {}
    return {path: state.id for path, state in CommitTree(repo, commit).states(paths).items() if state}


def _close_if_killed(repo: Repository, state: StateDir, folder: Path) -> list[str]:
    """Closes a record that is still pending. Gives a notice where a change may or may not be the run's doing."""
    if not (folder / PENDING).exists():
        return []
    pending = read_record(folder / PENDING)
    if pending["root"] != str(repo.root):
        return []
    tracker = _resume_tracker(repo, folder, pending)
    start = Snapshot(tracker, decode_states(pending["start"]), pending["taken_ns"])
    died_by = (folder / PENDING).stat().st_mtime + 2 * _HEARTBEAT_SECONDS

    edits = diff(start, tracker.snapshot(start))
    by_the_run = {}
    for path, edit in edits.items():
        if edit.new:
            is_the_runs = os.lstat(repo.root / path).st_ctime <= died_by
        else:  # a deletion leaves no time stamp, and may have come with another commit
            is_the_runs = repo.head == pending["head"]
        if is_the_runs:
            by_the_run[path] = edit
    if repo.head != pending["head"]:
        by_the_run = without_head_move(tracker, pending["head"], by_the_run)
    doubtful = [path for path, edit in edits.items() if by_the_run.get(path) != edit]

    notices = []
    if doubtful:
        rescue = state.rescue(folder.name, "before")
        save(repo.root, overwritten({path: edits[path] for path in doubtful if path in start.differences}), rescue)
        notices.append(
            f"Run {folder.name} was cut short, and {some_paths(doubtful)} changed since it began, by it or by you. "
            f"What was uncommitted in them before it is saved in {rescue}"
        )
    close_record(tracker, by_the_run, folder, unjudged=by_the_run)
    return notices


def _resume_tracker(repo: Repository, folder: Path, pending: Mapping[str, Any]) -> Tracker:
    """The killed run's tracker, as it was after its first snapshot."""
    watch = Watch(ignore=Patterns(pending["ignore"]), protected=Patterns(pending["protected"]))
    tracker = Tracker(repo, watch, folder)
    tracker.origins = decode_states(pending["origins"])
    tracker.unchecked_by_git = pending["unchecked_by_git"]
    tracker.reader.permissions = decode_permissions(pending)
    return tracker


def _set_aside_damaged(state: StateDir, folder: Path) -> str:
    """Moves a damaged record out of the way, and gives the notice."""
    rescue = state.rescue(folder.name, "damaged-record")
    rescue.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(rescue)
    return (
        f"Run {folder.name} was cut short, and its record is damaged. Look for its unjudged edits with "
        f"`git status`; {rescue / COPIES} holds your uncommitted files as they were before it."
    )


def hand_over(earlier: Path, tracker: Tracker, folder: Path) -> Edits:
    """The edits recorded in `earlier`. The copies that they need are put into `folder` too."""
    if not (earlier / RECORD).exists() or (earlier / UNDONE).exists():
        return {}
    for copy in earlier.glob(f"{COPIES}/*"):
        write_whole(folder / COPIES / copy.name, copy.read_bytes(), 0o600)
    return changes_between(*decode_edits(read_record(earlier / RECORD)), tracker.load)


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
    tracker = Tracker(repo, Watch(), folder)
    edits = changes_between(*decode_edits(record), tracker.load)
    on_disk = tracker.reader.read_all(dict.fromkeys(edits))
    changes = [edit for path, edit in sorted(edits.items()) if on_disk[path] == edit.new and edit.reversible]

    rescue = state.rescue(run_id, f"undo-{new_run_id()}")
    failed = take_back(repo.root, changes, rescue, decode_permissions(record)) if changes else []
    restored = [change.path for change in changes if change.path not in failed]
    not_restored = sorted(edits.keys() - restored)
    left = [path for path in not_restored if on_disk[path] != edits[path].old]
    if not left:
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
