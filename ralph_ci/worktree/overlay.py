"""Bringing a commit's files into the work tree, while `HEAD`, the index and the user's own edits stay as they are."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import some_paths
from ralph_ci.git import commits
from ralph_ci.git.changes import work_tree_changes
from ralph_ci.git.file_states import LINK, REPOSITORY, DiskTree, FileState
from ralph_ci.git.repository import Repository
from ralph_ci.worktree.restore import take_back


class Overlaid(NamedTuple):
    written: list[str]
    uncommitted: list[str]
    """The user's own changes: where the work tree still differs from the commit."""


def overlay(repo: Repository, head: str, held: str, wanted: str, rescue: Path) -> Overlaid:
    """Makes the work tree, which held the commit `held`, hold `wanted`.

    What is replaced is saved in `rescue`. Nothing is written if an uncommitted edit is in the way.
    """
    paths = sorted({*commits.differing(repo, head, wanted), *commits.differing(repo, held, wanted)})
    uncommitted = set(work_tree_changes(repo).files).difference(paths)
    if not paths:
        return Overlaid([], sorted(uncommitted))
    with commits.scratch_index(repo, wanted):  # git refuses paths such as `.git/config` and `../x` here
        head_entries = commits.entries_of(repo, head)
        held_entries = commits.entries_of(repo, held)
        wanted_entries = commits.entries_of(repo, wanted)

    reader = DiskTree(repo)
    changes = []
    in_the_way = []
    for path, state in reader.read_all(dict.fromkeys(paths)).items():
        held_entry = held_entries.get(path)
        wanted_entry = wanted_entries.get(path)
        committed = (head_entries.get(path), held_entry, wanted_entry)
        if any(entry.startswith(REPOSITORY) for entry in committed if entry):
            raise RalphError(f"The branch moves the submodule {some_paths([path])}. Check that branch out first.")
        content = None
        disk_entry = None
        if state:
            content = Content(state.mode, reader.read(path) or b"")
            disk_entry = _as_git_sees_it(repo, path, state, content, committed)

        if disk_entry == wanted_entry:
            continue
        if disk_entry in committed:
            # `take_back` saves a change's `after` and writes its `before`.
            changes.append(FileChange(path, before=_as_checked_out(repo, path, wanted_entry), after=content))
        elif held_entry == wanted_entry:
            uncommitted.add(path)
        else:
            in_the_way.append(path)

    _refuse_if_any(in_the_way)
    if changes:
        not_written = take_back(repo.root, changes, rescue, reader.permissions)
        _refuse_if_any(not_written)
    return Overlaid([change.path for change in changes], sorted(uncommitted))


def _as_git_sees_it(
    repo: Repository, path: str, state: FileState, content: Content, committed: Sequence[str | None]
) -> str:
    """The "MODE ID" of a file on disk, which may differ from a committed one only by line ends or filters."""
    raw_entry = f"{state.mode} {state.id}"
    if raw_entry in committed:
        return raw_entry
    return f"{state.mode} {commits.store_blob(repo, content.data, path)}"


def _as_checked_out(repo: Repository, path: str, entry: str | None) -> Content | None:
    if entry is None:
        return None
    mode, object_id = entry.split()
    if mode == LINK:
        return Content(mode, repo.git("cat-file", "blob", object_id))
    return Content(mode, repo.git("cat-file", "--filters", f"--path={path}", object_id))


def _refuse_if_any(paths: Sequence[str]) -> None:
    if paths:
        raise RalphError(
            f"The branch's work can't be brought in: uncommitted changes to {some_paths(paths)} are in its way, "
            "and were left as they are. Commit them, or set them aside with `git stash -u`."
        )
