"""What ralph-ci's commits on a fix branch say of their own files, which shows what a person has amended since."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from ralph_ci.core.trees import FileChange, FileState
from ralph_ci.git.commits import FILE_HEADER, FILE_TRAILER, TRAILER
from ralph_ci.git.file_log import FileLog
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree

_SEAL_NAME_AND_PART = r"(\S+) (\S+)(?: (\S*)/(\d{1,9}))?$"
_FILE_LINE = re.compile(f"^{FILE_TRAILER}{_SEAL_NAME_AND_PART}", re.MULTILINE)
_FILE_HEADER = re.compile(f"^{FILE_HEADER}{_SEAL_NAME_AND_PART}", re.MULTILINE)
_RUN_LINE = re.compile(rf"^( *){TRAILER}: ", re.MULTILINE)
_RELEASED_FILE_LINE = re.compile(r"^- (.+)$", re.MULTILINE)


class Part(NamedTuple):
    """Which of a run's fixes a file belongs to. Those with the same number stand or fall together."""

    subagent: str
    number: int


class FixCommit(NamedTuple):
    id: str
    parent: str
    """The last one. For a merge, that is the judged commit."""
    parts: Mapping[str, Part]
    """The files to which it brought a fix."""
    files: Collection[str]
    """All that it changes, or did before it was amended."""
    amended: Mapping[str, str]
    """The files that a person has changed or taken out, each with the `seal` that it had, where that is known."""


def seal(state: FileState | None) -> str:
    return state.id[:12] if state else "-"


def file_lines(states: Mapping[str, FileState | None], parts: Mapping[str, Part]) -> str:
    """The paragraph for a commit's message. Names are quoted, since hosts act on words such as `#12`."""
    lines = []
    for path, state in sorted(states.items()):
        part = f" {quote(parts[path].subagent, safe='')}/{parts[path].number}" if path in parts else ""
        lines.append(f"{FILE_TRAILER}{seal(state)} {quote(os.fsencode(path))}{part}")
    return "\n".join(lines)


def read_fix_commits(
    repo: Repository, revisions: Sequence[str], log: FileLog, most_commits: int, *, unmerged: bool = False
) -> list[FixCommit]:
    """Those that `log` of the same `revisions` holds, newest first; and then those that a person has reworded.

    Commits of 0.2.0 have no seals, and count only where they are `unmerged`: a host's merge also changes the committer.
    """
    changes: dict[str, dict[str, FileChange]] = {}
    for path, entries in log.ours.items():
        for change, commit in entries:
            changes.setdefault(commit, {})[path] = change
    options = ("-z", "--no-show-signature", "--topo-order", "--encoding=UTF-8", "--basic-regexp")
    fields = "--format=%H %P%n%an %ae %at%n%cn %ce %ct%n%B"
    listing = repo.git("log", *options, fields, f"--max-count={most_commits}", f"--grep=^{TRAILER}: ", *revisions, "--")
    found = []
    for record in listing.decode(errors="replace").split("\0")[:-1]:
        ids, author, committer, message = record.split("\n", 3)
        commit, *parents = ids.split()
        # A squash merge quotes the messages of all the commits that it joins.
        if not parents or _RUN_LINE.findall(message) != [""]:
            continue
        own = changes.get(commit, {})
        if lines := _FILE_LINE.findall(message):
            found.append(_sealed_commit(repo, commit, parents[-1], own, lines))
        elif unmerged:
            listed = _RELEASED_FILE_LINE.findall(message)
            files = {*own, *listed}
            parts = dict.fromkeys(files if len(parents) == 1 else listed, Part("", 0))
            amended = {} if author == committer else dict.fromkeys(files, "")
            found.append(FixCommit(commit, parents[-1], parts, files, amended))
    return [*found, *_reworded(repo, revisions, most_commits)]


def _reworded(repo: Repository, revisions: Sequence[str], most_commits: int) -> Iterator[FixCommit]:
    """Those that have their seals only in their headers by now. They are a person's, so no fix of theirs lapses."""
    listing = repo.git("rev-list", "--header", "--parents", f"--max-count={most_commits}", *revisions, "--")
    for record in listing.decode(errors="replace").split("\0")[:-1]:
        commit, *parents = record.partition("\n")[0].split()
        headers, _, message = record.partition("\n\n")
        if parents and FILE_TRAILER not in message and (lines := _FILE_HEADER.findall(headers)):
            yield _sealed_commit(repo, commit, parents[-1], {}, lines)._replace(parts={})


def _sealed_commit(
    repo: Repository, commit: str, parent: str, changes: Mapping[str, FileChange], lines: Sequence[Sequence[str]]
) -> FixCommit:
    tree = CommitTree(repo, commit)
    seals = dict.fromkeys(changes, "")
    parts = {}
    for sealed, name, subagent, number in lines:
        path = os.fsdecode(unquote_to_bytes(name))
        seals[path] = sealed
        if number:
            parts[path] = Part(unquote_to_bytes(subagent).decode(errors="replace"), int(number))
    states = {path: changes[path].new if path in changes else tree.state(path) for path in seals}
    amended = {path: sealed for path, sealed in seals.items() if sealed != seal(states[path])}
    return FixCommit(commit, parent, parts, seals.keys(), amended)
