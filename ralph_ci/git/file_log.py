"""What recent commits did to each file, and whether one change undoes or repeats another."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ralph_ci.core.trees import FileChange, FileState, changes_between
from ralph_ci.git.commits import TRAILER
from ralph_ci.git.repository import Repository, split_paths
from ralph_ci.git.trees import Blobs, listed_state


class Lines(NamedTuple):
    removed: frozenset[bytes]
    added: frozenset[bytes]


class Logged(NamedTuple):
    change: FileChange
    commit: str


class FileLog(NamedTuple):
    """By path, newest first."""

    ours: dict[str, list[Logged]]
    peoples: dict[str, list[Logged]]


def stored_change(repo: Repository, path: str, old: FileState | None, new: FileState | None) -> FileChange:
    """One of which git holds both sides."""
    return changes_between({path: old}, {path: new}, Blobs(repo).load)[path]


@cache
def changed_lines(change: FileChange) -> Lines:
    """Without those of mere punctuation, such as `}`, which unrelated changes share."""
    old, new = (
        Counter(line for line in (data or b"").splitlines() if line.strip(b" \t{}()[];,"))
        for data in (change.before, change.after)
    )
    return Lines(removed=frozenset(old - new), added=frozenset(new - old))


def undoes(change: FileChange, fix: FileChange) -> bool:
    """Whether `change` puts back what `fix` changed, or a part of it."""
    if change.old == fix.new and change.new == fix.old:
        return True
    lines, fixed = changed_lines(change), changed_lines(fix)
    restores = bool(lines.added & fixed.removed)
    takes_out = bool(lines.removed & fixed.added)
    if not fixed.added:
        return restores
    if not fixed.removed:
        return takes_out and not lines.added
    return restores and takes_out


def includes(change: FileChange, part: FileChange) -> bool:
    """Whether `change` does all that `part` does, as a squashed commit would."""
    if change.new == part.new:
        return True
    wanted = changed_lines(part)
    if not wanted.added and not wanted.removed:
        return False
    lines = changed_lines(change)
    return wanted.added <= lines.added and wanted.removed <= lines.removed


def read_file_log(repo: Repository, revisions: Sequence[str], most_commits: int) -> FileLog:
    """The changes of the commits that `git rev-list REVISIONS` lists. People's merges are passed over."""
    listing = ("rev-list", f"--max-count={most_commits}", *revisions)
    # A squash merge quotes the messages of the commits that it joins, and may indent them.
    our_commits = set(repo.git(*listing, f"--grep=^ *{TRAILER}: ", "--basic-regexp", "--").decode().split())
    pairs = []
    for line in repo.git(*listing, "--parents", "--").decode().splitlines():
        commit, *parents = line.split()
        # Our merge's last parent is the judged commit, from which it differs by the fixes.
        if len(parents) == 1 or (parents and commit in our_commits):
            pairs.append(f"{commit} {parents[-1]}\n")

    log = FileLog(ours={}, peoples={})
    raw = repo.git("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", stdin="".join(pairs).encode())
    # A commit's id is followed by ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS" and a path, for each of its files.
    fields = iter(split_paths(raw))
    commit = ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        old_mode, new_mode, old_id, new_id, _status = field.removeprefix(":").split()
        path = next(fields)
        change = stored_change(repo, path, listed_state(old_mode, old_id), listed_state(new_mode, new_id))
        changes = log.ours if commit in our_commits else log.peoples
        changes.setdefault(path, []).append(Logged(change, commit))
    return log


def resolved_by_people(repo: Repository, revisions: str) -> set[str]:
    """The paths in which people's merges among `revisions` differ from all their parents."""
    merges = repo.git("rev-list", "--merges", "--invert-grep", f"--grep=^{TRAILER}: ", revisions, "--")
    return set(
        split_paths(repo.git("diff-tree", "--stdin", "-c", "-r", "-z", "--name-only", "--no-commit-id", stdin=merges))
    )
