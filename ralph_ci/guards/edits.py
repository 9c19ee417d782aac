"""How guards read an edit's text, and word and place what they find in it."""

from ralph_ci.core.findings import Finding
from ralph_ci.core.text import decode_saved
from ralph_ci.core.trees import FileChange

BINARY_PROBE_LENGTH = 1024
"""A file with a NUL this close to its start is taken to be binary."""


def text_of(content: bytes | None) -> str:
    """The file's text; empty where there is no file."""
    return decode_saved(content or b"")


def objection(rule: str, edit: FileChange, message: str, line: int | None = None) -> Finding:
    """A guard's error about the edit. Without `line`, it points at the first line that the edit changed."""
    return Finding(
        message=message,
        path=edit.path,
        line=line or _first_changed_line(edit),
        level="error",
        rule=rule,
        source="guard",
    )


def what_happened(edit: FileChange) -> str:
    if edit.before is None:
        return "added"
    if edit.after is None:
        return "deleted"
    return "changed"


def _first_changed_line(edit: FileChange) -> int:
    old_lines = (edit.before or b"").splitlines()
    new_lines = (edit.after or b"").splitlines()
    for number, (old, new) in enumerate(zip(old_lines, new_lines, strict=False), start=1):
        if old != new:
            return number
    if len(new_lines) > len(old_lines):
        return len(old_lines) + 1
    return max(1, len(new_lines))
