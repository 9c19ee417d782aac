"""A patch from elsewhere as a tree, and a request's diff, all without touching the work tree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.core.errors import RalphError
from ralph_ci.workspace import commits
from ralph_ci.workspace.git import GitError, Repository, split_paths

_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--diff-algorithm=myers", "--inter-hunk-context=0")
_HUNK_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Hunk(NamedTuple):
    """Of two files' lines, counted from 0, with the ends excluded."""

    old: range
    new: range


def tree_after_patch(repo: Repository, commit: str, patch: bytes) -> str:
    """The patch is against the work tree's bytes, which may differ from git's in their line ends."""
    try:
        paths = [line.split("\t", 2)[2] for line in split_paths(repo.git("apply", "--numstat", "-z", stdin=patch))]
        entries = commits.entries_of(repo, commit)
        checked_out = {path: _as_checked_out(repo, path, entries[path]) for path in paths if path in entries}
        start = commits.tree_from(repo, commit, dict(checked_out))
        with commits.scratch_index(repo, start) as env:
            repo.git("apply", "--cached", "--whitespace=nowarn", env=env, stdin=patch)
            end = repo.git("write-tree", env=env).decode().strip()
    except GitError as error:
        raise RalphError(f"fixes.patch does not apply to {commit[:12]}: {error.said}.") from None
    return commits.tree_with(repo, commit, file_changes(repo, start, end))


def _as_checked_out(repo: Repository, path: str, entry: str) -> str:
    mode, blob = entry.split()
    if not mode.startswith("100"):
        return entry
    raw = repo.git("cat-file", "--filters", f"--path={path}", blob)
    return f"{mode} {commits.store_blob(repo, raw)}"


def file_changes(repo: Repository, one: str, other: str) -> list[FileChange]:
    """Between two trees, with the contents as git stores them."""

    def content(mode: str, blob: str) -> Content | None:
        if mode == "160000":
            raise RalphError("The fixes change a submodule, which no run of ralph-ci does.")
        if mode == "000000":
            return None
        return Content(mode, repo.git("cat-file", "blob", blob))

    fields = split_paths(repo.git("diff-tree", "-r", "-z", "--raw", "--no-renames", one, other))
    changes = []
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = about.removeprefix(":").split()
        changes.append(FileChange(path, content(old_mode, old_blob), content(new_mode, new_blob)))
    return changes


def old_names(repo: Repository, base: str, head: str) -> dict[str, str | None]:
    """For each file of `head` that differs from `base`, its name there; None for a new one."""
    fields = iter(split_paths(repo.git("diff-tree", "-r", "-z", "--name-status", "-M", "--diff-filter=d", base, head)))
    names: dict[str, str | None] = {}
    for status in fields:
        old = next(fields)
        if status == "A":
            names[next(fields) if status.startswith("R") else old] = None
        else:
            names[next(fields) if status.startswith("R") else old] = old
    return names


def hunks(repo: Repository, old: str, new: str) -> Iterator[Hunk]:
    """The changed lines between two blobs, each named as `TREE:PATH`."""
    for line in repo.git(*_DIFF, "--text", "-U0", old, new, "--").split(b"\n"):
        if header := _HUNK_HEADER.match(line):
            yield Hunk(_lines(header[1], header[2]), _lines(header[3], header[4]))


def _lines(start: bytes, length: bytes | None) -> range:
    count = int(length or 1)
    # An empty side names the line before it.
    first = int(start) - bool(count)
    return range(first, first + count)


def readable_diff(repo: Repository, one: str, other: str, path: str) -> str:
    return repo.git("--literal-pathspecs", "diff-tree", "-p", "--no-renames", one, other, "--", path).decode(
        errors="replace"
    )
