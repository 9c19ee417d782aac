"""A run's record while it is pending, and closing it in the run's place after a kill."""

import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import Edits, FileChange, KnownFiles, decode_states, diff, overwritten
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.system.descendants import spare
from ralph_ci.system.files import locked, write_whole
from ralph_ci.system.permissions import PermissionsByPath
from ralph_ci.system.process import start_sentinel
from ralph_ci.worktree.head import without_head_move
from ralph_ci.worktree.ignored_files import save_overwritten
from ralph_ci.worktree.leftovers import read_step
from ralph_ci.worktree.restore import save
from ralph_ci.worktree.state_dir import StateDir
from ralph_ci.worktree.tracker import COPIES, Snapshot, Tracker, Watch
from ralph_ci.worktree.undo_format import (
    LAST_LOOK,
    PENDING,
    DamagedRecord,
    decode_permissions,
    encode_permissions,
    open_records,
    read_record,
    write_record,
)
from ralph_ci.worktree.undo_records import Ending, close_record, leftovers_of

_HEARTBEAT_SECONDS = 0.5
# Runs its arguments if ralph-ci is killed. In the background, so that it is no child: with one, the end of each command
# would cost a scan of all processes.
_WITNESS = 'exec 3<&0; { read -r _ <&3 || exec "$@"; } &'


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
        "writes_steps": True,
        **encode_permissions(_noteworthy_permissions(tracker)),
    }
    write_record(folder / PENDING, pending)
    closed = threading.Event()
    threading.Thread(target=_touch_until, args=(folder / PENDING, closed), daemon=True).start()
    try:
        with _last_look_if_killed(folder) if tracker.watch.protected else nullcontext():
            yield
    finally:
        closed.set()


@contextmanager
def _last_look_if_killed(folder: Path) -> Iterator[None]:
    """Once a person has saved a file again, its time stamp no longer says that an agent had edited it."""
    program = f"import sys, {__name__} as records; records.take_last_look(sys.argv[1])"
    witness = start_sentinel(_WITNESS, "sh", sys.executable, "-P", "-c", program, str(folder), env=os.environ)
    witness.wait()
    spare(witness)
    try:
        yield
    finally:
        witness.communicate(b"\n")


def take_last_look(record: str) -> None:
    """Runs in a process of its own, just after the run's was killed."""
    folder = Path(record)
    with locked(folder):
        pending = read_record(folder / PENDING)
        tracker, start = _resume(Repository(Path(pending["root"])), folder, pending)
        edits = _edits_until_death(tracker.repo, diff(start, tracker.snapshot(start)), folder, pending)
        write_whole(folder / LAST_LOOK, json.dumps({path: edit.new for path, edit in edits.items()}).encode(), 0o600)


def _died_by(folder: Path) -> float:
    return (folder / PENDING).stat().st_mtime + 2 * _HEARTBEAT_SECONDS


def _edits_until_death(
    repo: Repository, edits: Edits, folder: Path, pending: Mapping[str, Any]
) -> dict[str, FileChange]:
    died_by = _died_by(folder)
    # A deletion leaves no time stamp, and may have come with another commit.
    return {
        path: edit
        for path, edit in edits.items()
        if (os.lstat(repo.root / path).st_ctime <= died_by if edit.new else repo.head == pending["head"])
    }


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


def recover(repo: Repository, state: StateDir) -> list[str]:
    """Closes the records of killed runs, and gives the notices about that. The caller holds the lock."""
    notices = []
    for folder in open_records(state):
        try:
            with locked(folder):  # its last look may be under way
                notices += _close_if_killed(repo, state, folder)
            leftovers_of(repo, folder)
        except (DamagedRecord, GitError, LookupError, TypeError, ValueError):
            notices.append(_set_aside_damaged(state, folder))
    return notices


def _close_if_killed(repo: Repository, state: StateDir, folder: Path) -> list[str]:
    """Closes a record that is still pending. Gives a notice where a change may or may not be the run's doing."""
    if not (folder / PENDING).exists():
        return []
    pending = read_record(folder / PENDING)
    if pending["root"] != str(repo.root):
        return []
    tracker, start = _resume(repo, folder, pending)
    edits = diff(start, tracker.snapshot(start))
    by_the_run = _edits_until_death(repo, edits, folder, pending)
    saved_again = edits.keys() - by_the_run.keys()
    if (folder / LAST_LOOK).exists():
        seen = KnownFiles(decode_states(json.loads((folder / LAST_LOOK).read_bytes())), tracker.load)
        by_the_run |= {path: FileChange(path, start, seen) for path in seen.files() if path in saved_again}
    if repo.head != pending["head"]:
        by_the_run = without_head_move(tracker, pending["head"], by_the_run)
    doubtful = [path for path, edit in edits.items() if path in saved_again or by_the_run.get(path) != edit]

    step = read_step(folder, pending)
    notices = save_overwritten(tracker, step.ignored, state.rescue(folder.name, "ignored"))
    if doubtful:
        rescue = state.rescue(folder.name, "before")
        save(repo.root, overwritten({path: edits[path] for path in doubtful if path in start.differences}), rescue)
        notices.append(
            f"Run {folder.name} was cut short, and {some_paths(doubtful)} changed since it began, by it or by you. "
            f"What was uncommitted in them before it is saved in {rescue}"
        )
    close_record(tracker, by_the_run, folder, Ending(start, pending["head"], step, by_the_run, _died_by(folder)))
    return notices


def _resume(repo: Repository, folder: Path, pending: Mapping[str, Any]) -> tuple[Tracker, Snapshot]:
    """The killed run's tracker, as it was after its first snapshot, and that snapshot."""
    watch = Watch(ignore=Patterns(pending["ignore"]), protected=Patterns(pending["protected"]))
    tracker = Tracker(repo, watch, folder)
    tracker.origins = decode_states(pending["origins"])
    tracker.unchecked_by_git = pending["unchecked_by_git"]
    tracker.reader.permissions = decode_permissions(pending)
    return tracker, Snapshot(tracker, decode_states(pending["start"]), pending["taken_ns"])


def _set_aside_damaged(state: StateDir, folder: Path) -> str:
    """Moves a damaged record out of the way, and gives the notice."""
    rescue = state.rescue(folder.name, "damaged-record")
    rescue.parent.mkdir(parents=True, exist_ok=True)
    folder.rename(rescue)
    return (
        f"Run {folder.name} was cut short, and its record is damaged. Look for its unjudged edits with "
        f"`git status`; {rescue / COPIES} holds your uncommitted files as they were before it."
    )
