"""Bringing a commit's files into the work tree, while `HEAD`, the index and the user's own edits stay as they are."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import some_paths
from ralph_ci.workspace import commits
from ralph_ci.workspace.changes import work_tree_changes
from ralph_ci.workspace.file_states import LINK, REPOSITORY, FileReader
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.restore import take_back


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
        at_head, as_held, as_wanted = (commits.entries_of(repo, commit) for commit in (head, held, wanted))
    reader = FileReader(repo)
    changes = []
    in_the_way = []
    for path, entry in reader.read_all(dict.fromkeys(paths)).items():
        known = at_head.get(path), as_held.get(path), as_wanted.get(path)
        if any(one and one.startswith(REPOSITORY) for one in known):
            raise RalphError(f"The branch moves the submodule {some_paths([path])}. Check that branch out first.")
        content = entry and Content(entry.mode, reader.read_bytes(path) or b"")
        now = entry and " ".join(entry)
        if content and now not in known:  # it may differ only by line ends or filters
            now = f"{content.mode} {commits.store_blob(repo, content.data, path)}"
        if now != known[2] and now in known:
            changes.append(FileChange(path, _as_checked_out(repo, path, known[2]), content))
        elif now not in known and known[1] != known[2]:
            in_the_way.append(path)
        elif now not in known:
            uncommitted.add(path)
    _refuse(in_the_way)
    _refuse(take_back(repo.root, changes, rescue, reader.permissions) if changes else [])
    return Overlaid([change.path for change in changes], sorted(uncommitted))


def _as_checked_out(repo: Repository, path: str, entry: str | None) -> Content | None:
    if entry is None:
        return None
    mode, object_id = entry.split()
    if mode == LINK:
        how = ["blob"]
    else:
        how = ["--filters", f"--path={path}"]
    return Content(mode, repo.git("cat-file", *how, object_id))


def _refuse(paths: Sequence[str]) -> None:
    if paths:
        raise RalphError(
            f"The branch's work can't be brought in: uncommitted changes to {some_paths(paths)} are in its way, "
            "and were left as they are. Commit them, or set them aside with `git stash -u`."
        )
