"""What recent commits did to each file, and whether one change undoes or repeats another."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ralph_ci.git.commits import TRAILER
from ralph_ci.git.file_states import REPOSITORY
from ralph_ci.git.repository import Repository, split_paths

_NO_FILE = "000000"


class Lines(NamedTuple):
    removed: frozenset[bytes]
    added: frozenset[bytes]


class Change:
    """One file's change. `before` and `after` are each a "MODE ID", or None for no file."""

    def __init__(self, repo: Repository, commit: str, before: str | None, after: str | None) -> None:
        self._repo = repo
        self.commit = commit
        self.before = before
        self.after = after

    @cached_property
    def lines(self) -> Lines:
        old = self._lines_of(self.before)
        new = self._lines_of(self.after)
        return Lines(removed=frozenset(old - new), added=frozenset(new - old))

    def _lines_of(self, entry: str | None) -> Counter[bytes]:
        """Without those of mere punctuation, such as `}`, which unrelated changes share."""
        if entry is None or entry.startswith(REPOSITORY):
            return Counter()
        _mode, blob = entry.split()
        content = self._repo.git("cat-file", "blob", blob)
        return Counter(line for line in content.splitlines() if line.strip(b" \t{}()[];,"))

    def undoes(self, fix: "Change") -> bool:
        """Whether this puts back what `fix` changed, or a part of it."""
        if self.before == fix.after and self.after == fix.before:
            return True
        restores = bool(self.lines.added & fix.lines.removed)
        takes_out = bool(self.lines.removed & fix.lines.added)
        if not fix.lines.added:
            return restores
        if not fix.lines.removed:
            return takes_out and not self.lines.added
        return restores and takes_out

    def includes(self, other: "Change") -> bool:
        """Whether this does all that `other` does, as a squashed commit would."""
        if self.after == other.after:
            return True
        if not other.lines.added and not other.lines.removed:
            return False
        return other.lines.added <= self.lines.added and other.lines.removed <= self.lines.removed


class FileLog(NamedTuple):
    """By path, newest first."""

    ours: dict[str, list[Change]]
    peoples: dict[str, list[Change]]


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
        change = Change(repo, commit, _entry(old_mode, old_id), _entry(new_mode, new_id))
        changes = log.peoples
        if commit in our_commits:
            changes = log.ours
        changes.setdefault(next(fields), []).append(change)
    return log


def resolved_by_people(repo: Repository, revisions: str) -> set[str]:
    """The paths in which people's merges among `revisions` differ from all their parents."""
    merges = repo.git("rev-list", "--merges", "--invert-grep", f"--grep=^{TRAILER}: ", revisions, "--")
    return set(
        split_paths(repo.git("diff-tree", "--stdin", "-c", "-r", "-z", "--name-only", "--no-commit-id", stdin=merges))
    )


def _entry(mode: str, object_id: str) -> str | None:
    if mode == _NO_FILE:
        return None
    return f"{mode} {object_id}"
