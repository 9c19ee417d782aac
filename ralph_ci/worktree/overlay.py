"""Bringing a commit's files into the work tree, while `HEAD`, the index and the user's own edits stay as they are."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import REPOSITORY, FileState
from ralph_ci.git import commits
from ralph_ci.git.changes import work_tree_changes
from ralph_ci.git.disk import DiskTree
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree, as_checked_out
from ralph_ci.worktree.restore import write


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
        trees = [CommitTree(repo, commit) for commit in (head, held, wanted)]

    disk = DiskTree(repo)
    files = {}
    in_the_way = []
    for path, state in disk.states(paths).items():
        committed = [tree.state(path) for tree in trees]
        _, held_state, wanted_state = committed
        if any(known.mode == REPOSITORY for known in committed if known):
            raise RalphError(f"The branch moves the submodule {some_paths([path])}. Check that branch out first.")
        on_disk = state
        if state and state not in committed:  # it may differ from a committed one only by line ends or filters
            on_disk = FileState(state.mode, commits.store_blob(repo, disk.read(path) or b"", path))

        if on_disk == wanted_state:
            continue
        if on_disk in committed:
            files[path] = as_checked_out(repo, path, wanted_state) if wanted_state else None
        elif held_state == wanted_state:
            uncommitted.add(path)
        else:
            in_the_way.append(path)

    _refuse_if_any(in_the_way)
    if files:
        _refuse_if_any(write(repo.root, files, rescue, disk.permissions))
    return Overlaid(list(files), sorted(uncommitted))


def _refuse_if_any(paths: Sequence[str]) -> None:
    if paths:
        raise RalphError(
            f"The branch's work can't be brought in: uncommitted changes to {some_paths(paths)} are in its way, "
            "and were left as they are. Commit them, or set them aside with `git stash -u`."
        )
