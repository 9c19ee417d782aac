"""How guards word and place what they find."""

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit


def objection(rule: str, edit: FileEdit, message: str, line: int | None = None) -> Finding:
    """Without `line`, it points at the first line that the edit changed."""
    return Finding(message, edit.path, line or _first_changed_line(edit), "error", rule, "guard")


def what_happened(edit: FileEdit) -> str:
    if edit.before is None:
        return "added"
    if edit.after is None:
        return "deleted"
    return "changed"


def _first_changed_line(edit: FileEdit) -> int:
    old = (edit.before or b"").splitlines()
    new = (edit.after or b"").splitlines()
    differing = (number for number, pair in enumerate(zip(old, new, strict=False), 1) if pair[0] != pair[1])
    return next(differing, max(1, min(len(old) + 1, len(new))))
