"""A patch from elsewhere as a tree, and a request's diff, all without touching the work tree."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.trees import EXECUTABLE, FILE, FileChange, FileState, diff
from ralph_ci.git import commits
from ralph_ci.git.repository import GitError, Repository, split_paths
from ralph_ci.git.trees import CommitTree, as_checked_out

_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--diff-algorithm=myers", "--inter-hunk-context=0")
# "@@ -START,LENGTH +START,LENGTH @@", where a length of 1 is left out.
_HUNK_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Hunk(NamedTuple):
    """The lines that a change replaces and those that it puts there, counted from 0, with the ends excluded."""

    old: range
    new: range


def tree_after_patch(repo: Repository, commit: str, patch: bytes) -> str:
    """The tree of `commit` with `patch` applied."""
    try:
        # Each line is "ADDED\tDELETED\tPATH".
        paths = [line.split("\t", 2)[2] for line in repo.start("apply", "--numstat", "-z", stdin=patch).paths()]
        # The patch is against the work tree's bytes, which may differ from git's in their line ends.
        start = _tree_as_checked_out(repo, commit, paths)
        with commits.scratch_index(repo, start) as env:
            repo.git("apply", "--cached", "--whitespace=nowarn", env=env, stdin=patch)
            end = repo.object_id("write-tree", env=env)
    except GitError as error:
        raise RalphError(f"fixes.patch does not apply to {commit[:12]}: {error.reason}.") from None
    return commits.tree_with(repo, commit, file_changes(repo, start, end))


def _tree_as_checked_out(repo: Repository, commit: str, paths: Sequence[str]) -> str:
    """The tree of `commit`, in which `paths` hold the bytes that a checkout would write."""
    checked_out = {
        path: FileState(state.mode, commits.store_blob(repo, as_checked_out(repo, path, state).data))
        for path, state in CommitTree(repo, commit).states(paths).items()
        if state and state.mode in (FILE, EXECUTABLE)
    }
    return commits.tree_from(repo, commit, checked_out)


def file_changes(repo: Repository, one: str, other: str) -> list[FileChange]:
    """The fixes that lie between two trees."""
    changes = list(diff(CommitTree(repo, one), CommitTree(repo, other)).values())
    if any(change.opaque for change in changes):
        raise RalphError("The fixes change a submodule, which no run of ralph-ci does.")
    return changes


def old_names(repo: Repository, base: str, head: str) -> dict[str, str | None]:
    """For each file of `head` that differs from `base`, its name there; None for a new one."""
    listing = repo.git("diff-tree", "-r", "-z", "--name-status", "-M", "--diff-filter=d", base, head)
    # Each status is followed by one path, or for a rename by the old and the new one.
    fields = iter(split_paths(listing))
    names: dict[str, str | None] = {}
    for status in fields:
        path = next(fields)
        if status == "A":
            names[path] = None
        elif status.startswith("R"):
            new_path = next(fields)
            names[new_path] = path
        else:
            names[path] = path
    return names


def hunks(repo: Repository, old: str, new: str) -> Iterator[Hunk]:
    """The changed lines between two blobs, each named as `TREE:PATH`."""
    for line in repo.git(*_DIFF, "--text", "-U0", old, new, "--").split(b"\n"):
        header = _HUNK_HEADER.match(line)
        if header:
            old_start, old_length, new_start, new_length = header.groups(default=b"1")
            yield Hunk(_line_range(int(old_start), int(old_length)), _line_range(int(new_start), int(new_length)))


def _line_range(start: int, length: int) -> range:
    """One side of a hunk's header, which counts from 1, and where it is empty names the line before it."""
    if length == 0:
        return range(start, start)
    return range(start - 1, start - 1 + length)


def readable_diff(repo: Repository, one: str, other: str, path: str) -> str:
    """One file's diff between two trees, as text."""
    patch = repo.git("--literal-pathspecs", "diff-tree", "-p", "--no-renames", one, other, "--", path)
    return patch.decode(errors="replace")
