"""Fixes as one-click suggestions. A file gets them only if, all applied, they give exactly the fixed file."""

import re
from collections.abc import Sequence

from ralph_ci.core.trees import LINK, FileChange
from ralph_ci.git import proposals
from ralph_ci.git.proposals import Hunk
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.request import Suggestion

_CONTEXT = 3
"""The unchanged lines that both hosts show, and take comments on, around a change."""
_LONGEST = 60_000
# A comment's line ends are normalised, and control characters dropped.
_LOST_IN_A_COMMENT = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufeff]")


def suggestions_by_file(repo: Repository, base: str, head: str, fixed: str) -> dict[str, list[Suggestion]]:
    """For each file that differs between the request's `head` and the tree `fixed`; empty where none can be made."""
    old_names = proposals.old_names(repo, base, head)
    by_file: dict[str, list[Suggestion]] = {}
    for change in proposals.file_changes(repo, head, fixed):
        path = change.path
        by_file[path] = []
        texts = _as_lines(change)
        if texts is None or path not in old_names:
            continue
        old_path = old_names[path]
        if not f"{path}{old_path}".isprintable():
            continue
        before, after = texts
        if old_path:
            request_hunks = list(proposals.hunks(repo, f"{base}:{old_path}", f"{head}:{path}"))
        else:  # the request adds the file
            request_hunks = [Hunk(range(0), range(len(before)))]
        fix_hunks = list(proposals.hunks(repo, f"{head}:{path}", f"{fixed}:{path}"))
        suggestions = suggestions_for(path, before, after, fix_hunks)
        by_file[path] = _placed(suggestions, request_hunks, old_path or path)
    return by_file


def _as_lines(change: FileChange) -> tuple[list[str], list[str]] | None:
    """The file's lines before and after the fix.

    None for what a suggestion can't say: a new, deleted, empty or binary file, a mode, the last line end, a link.
    """
    before = change.old_content
    after = change.new_content
    if not (before and after and before.data and after.data):
        return None
    if before.mode != after.mode or before.mode == LINK:
        return None
    if before.data.endswith(b"\n") != after.data.endswith(b"\n"):
        return None
    try:
        return _lines(before.data), _lines(after.data)
    except UnicodeDecodeError:
        return None


def _lines(content: bytes) -> list[str]:
    return content.decode().removesuffix("\n").split("\n")


def suggestions_for(path: str, before: Sequence[str], after: Sequence[str], hunks: Sequence[Hunk]) -> list[Suggestion]:
    """A suggestion for each hunk, or none at all where a comment would garble one of them."""
    suggestions = []
    for old, new in _anchored(hunks):
        old_lines = before[old.start : old.stop]
        new_lines = tuple(after[new.start : new.stop])
        if any(_LOST_IN_A_COMMENT.search(line) for line in (*old_lines, *new_lines)):
            return []
        # Some hosts read a block with one empty line as a deletion.
        if new_lines == ("",):
            return []
        suggestions.append(Suggestion(path=path, first=old.start + 1, last=old.stop, lines=new_lines))
    return suggestions


def _anchored(hunks: Sequence[Hunk]) -> list[Hunk]:
    """A suggestion replaces lines, so an insertion takes a neighbour along. Those that then overlap become one."""
    anchored: list[Hunk] = []
    for hunk in hunks:
        old, new = _with_neighbour(hunk)
        if anchored and old.start < anchored[-1].old.stop:
            previous = anchored.pop()
            old = range(previous.old.start, old.stop)
            new = range(previous.new.start, new.stop)
        anchored.append(Hunk(old, new))
    return anchored


def _with_neighbour(hunk: Hunk) -> Hunk:
    """Widens an insertion by the line above it, or at the top of the file by the line below."""
    old, new = hunk
    if old:
        return hunk
    if old.start:
        return Hunk(range(old.start - 1, old.stop), range(new.start - 1, new.stop))
    return Hunk(range(old.start, old.stop + 1), range(new.start, new.stop + 1))


def _placed(suggestions: Sequence[Suggestion], request_hunks: Sequence[Hunk], old_path: str) -> list[Suggestion]:
    """Each with its place before the request, or none at all where a host would refuse one of them."""
    placed = []
    for suggestion in suggestions:
        length = sum(len(line) for line in suggestion.lines)
        if length >= _LONGEST or not _is_shown(request_hunks, suggestion):
            return []
        old_line = _old_line(request_hunks, suggestion.last)
        placed.append(suggestion._replace(old_path=old_path, old_line=old_line))
    return placed


def _is_shown(request_hunks: Sequence[Hunk], suggestion: Suggestion) -> bool:
    """Whether all of its lines lie in the request's diff."""
    first_unseen = suggestion.first - 1
    for hunk in request_hunks:
        shown = range(hunk.new.start - _CONTEXT, hunk.new.stop + _CONTEXT)
        if first_unseen in shown:
            first_unseen = shown.stop
    return first_unseen >= suggestion.last


def _old_line(request_hunks: Sequence[Hunk], line: int) -> int | None:
    """The number that `line` had before the request; None for a line that it added."""
    if any(line - 1 in hunk.new for hunk in request_hunks):
        return None
    hunks_above = [hunk for hunk in request_hunks if hunk.new.stop < line]
    return line + sum(len(hunk.old) - len(hunk.new) for hunk in hunks_above)
