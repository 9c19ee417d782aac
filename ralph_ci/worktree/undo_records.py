"""What a run changed, kept so that it can be undone, even when the run was killed."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import Edits, FileChange, KnownFiles, changes_between, diff, overwritten
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.system.descendants import spare
from ralph_ci.system.files import locked, write_whole
from ralph_ci.system.permissions import PermissionsByPath, folder_key
from ralph_ci.system.process import spawn
from ralph_ci.worktree.dependencies import Rewrite, is_manifest, rewrites_of, rewritten_dependencies
from ralph_ci.worktree.head import without_head_move
from ralph_ci.worktree.ignored_files import save_overwritten
from ralph_ci.worktree.leftovers import Leftovers, Step, commits_made, encode_tests, files_of, read_leftovers, read_step
from ralph_ci.worktree.restore import save, take_back
from ralph_ci.worktree.run_folders import KEPT_RUNS, new_run_id, remove_folder
from ralph_ci.worktree.state_dir import StateDir
from ralph_ci.worktree.tracker import COPIES, EXCLUDES_COPY, INDEX_COPY, Snapshot, Tracker, Watch
from ralph_ci.worktree.undo_format import (
    LAST_LOOK,
    PENDING,
    RECORD,
    STEP,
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
# Runs its arguments if stdin closes with no line on it. In the background, so that it is no child: with one, the end of
# each command would cost a scan of all processes.
_WITNESS = 'exec 3<&0; { read -r _ <&3 || exec "$@"; } &'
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
    command = ["/bin/sh", "-c", _WITNESS, "sh", sys.executable, "-P", "-c", program, str(folder)]
    quiet = subprocess.DEVNULL
    witness = spawn(command, env=os.environ, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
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
        tracker = _resume_tracker(Repository(Path(pending["root"])), folder, pending)
        start = Snapshot(tracker, decode_states(pending["start"]), pending["taken_ns"])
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
    for copy in set(folder.glob(f"{COPIES}/*")) - needed_copies:
        copy.unlink(missing_ok=True)
    _remove_old_records(repo, folder.parent)


def _committed_edits(tracker: Tracker, start: Snapshot, commits: Sequence[str]) -> dict[str, FileChange]:
    """What an agent's own `commits` hide from `git status`."""
    paths = files_of(tracker.repo, commits)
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


def recover(repo: Repository, state: StateDir) -> list[str]:
    """Closes the records of killed runs, and gives the notices about that. The caller holds the lock."""
    notices = []
    for folder in open_records(state):
        try:
            with locked(folder):  # its last look may be under way
                notices += _close_if_killed(repo, state, folder)
            _leftovers_of(repo, folder)
        except (DamagedRecord, GitError, LookupError, TypeError, ValueError):
            notices.append(_set_aside_damaged(state, folder))
    return notices


def leftovers_in(repo: Repository, state: StateDir) -> list[Leftovers]:
    """Those of this work tree's earlier runs, oldest first. `recover` comes first."""
    return [left for folder in open_records(state) if (left := _leftovers_of(repo, folder))]


def _leftovers_of(repo: Repository, folder: Path) -> Leftovers | None:
    record = _own_record(repo, folder) if (folder / UNJUDGED).exists() else None
    return read_leftovers(repo, folder, record) if record else None


def _close_if_killed(repo: Repository, state: StateDir, folder: Path) -> list[str]:
    """Closes a record that is still pending. Gives a notice where a change may or may not be the run's doing."""
    if not (folder / PENDING).exists():
        return []
    pending = read_record(folder / PENDING)
    if pending["root"] != str(repo.root):
        return []
    tracker = _resume_tracker(repo, folder, pending)
    start = Snapshot(tracker, decode_states(pending["start"]), pending["taken_ns"])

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
    return [folder.name for folder in folders if (record := _own_record(repo, folder)) and record["edits"]]


def undo(repo: Repository, state: StateDir, run_id: str, only: Collection[str] | None = None) -> Undone | None:
    """Takes back a run's edits in the files that are still as it left them. None when it was undone before."""
    folder = state.undo_record(run_id)
    if (folder / UNDONE).exists():
        return None
    record = read_record(folder / RECORD)
    tracker = Tracker(repo, Watch(), folder)
    edits = changes_between(*decode_edits(record), tracker.load)
    if only is not None:
        edits = {path: edit for path, edit in edits.items() if path in only}
    on_disk = tracker.reader.read_all(dict.fromkeys(edits))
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
