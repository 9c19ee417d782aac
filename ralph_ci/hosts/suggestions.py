"""Fixes as one-click suggestions. A file gets them only if, all applied, they give exactly the fixed file."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.core.changes import FileChange
from ralph_ci.hosts.forge import Suggestion
from ralph_ci.workspace import proposals
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.proposals import Hunk

_CONTEXT = 3
"""The unchanged lines that both hosts show, and take comments on, around a change."""
_LONGEST = 60_000
# A comment's line ends are normalised, and control characters dropped.
_LOST_IN_A_COMMENT = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufeff]")


def suggestions_by_file(repo: Repository, base: str, head: str, fixed: str) -> dict[str, list[Suggestion]]:
    """For each file that differs between the request's `head` and the tree `fixed`; empty where none can be made."""
    names = proposals.old_names(repo, base, head)
    found: dict[str, list[Suggestion]] = {}
    for change in proposals.file_changes(repo, head, fixed):
        path = change.path
        texts = _as_lines(change)
        found[path] = []
        if texts and path in names and f"{path}{names[path]}".isprintable():
            old_path = names[path]
            added = [Hunk(range(0), range(len(texts[0])))]
            if old_path:
                own = list(proposals.hunks(repo, f"{base}:{old_path}", f"{head}:{path}"))
            else:
                own = added
            fixes = list(proposals.hunks(repo, f"{head}:{path}", f"{fixed}:{path}"))
            found[path] = [
                it._replace(old_path=old_path or path, old_line=_old_line(own, it.last))
                for it in suggestions_for(path, *texts, fixes)
            ]
            if not all(_is_shown(own, it) and sum(map(len, it.lines)) < _LONGEST for it in found[path]):
                found[path] = []
    return found


def _as_lines(change: FileChange) -> tuple[list[str], list[str]] | None:
    """None for what a suggestion can't say: a new, deleted, empty or binary file, a mode, a line end, a link."""
    before = change.before
    after = change.after
    if not (before and after and before.data and after.data):
        return None
    if (
        before.mode != after.mode
        or before.mode == "120000"
        or before.data.endswith(b"\n") != after.data.endswith(b"\n")
    ):
        return None
    try:
        return before.data.decode().removesuffix("\n").split("\n"), after.data.decode().removesuffix("\n").split("\n")
    except UnicodeDecodeError:
        return None


def suggestions_for(path: str, before: Sequence[str], after: Sequence[str], hunks: Sequence[Hunk]) -> list[Suggestion]:
    made = [
        Suggestion(path, old.start + 1, old.stop, tuple(after[new.start : new.stop])) for old, new in _anchored(hunks)
    ]
    touched = (line for it in made for line in (*before[it.first - 1 : it.last], *it.lines))
    # Some hosts read a block with one empty line as a deletion.
    if any(map(_LOST_IN_A_COMMENT.search, touched)) or any(it.lines == ("",) for it in made):
        return []
    return made


def _anchored(hunks: Sequence[Hunk]) -> Iterator[Hunk]:
    """A suggestion replaces lines, so an insertion takes a neighbour along. Those that then overlap become one."""
    held: Hunk | None = None
    for old, new in hunks:
        if not old:
            if old.start:
                up = 1
                down = 0
            else:
                up = 0
                down = 1
            old = range(old.start - up, old.stop + down)
            new = range(new.start - up, new.stop + down)
        if held and old.start < held.old.stop:
            old = range(held.old.start, old.stop)
            new = range(held.new.start, new.stop)
        elif held:
            yield held
        held = Hunk(old, new)
    if held:
        yield held


def _is_shown(own: Sequence[Hunk], suggestion: Suggestion) -> bool:
    """Whether all of its lines lie in the request's diff."""
    shown = [range(hunk.new.start - _CONTEXT, hunk.new.stop + _CONTEXT) for hunk in own]
    unseen = suggestion.first - 1
    for lines in shown:
        if unseen in lines:
            unseen = lines.stop
    return unseen >= suggestion.last


def _old_line(own: Sequence[Hunk], line: int) -> int | None:
    if any(line - 1 in hunk.new for hunk in own):
        return None
    return line + sum(len(hunk.old) - len(hunk.new) for hunk in own if hunk.new.stop < line)
