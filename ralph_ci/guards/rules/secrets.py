"""No edit may write the value of a secret into the tree."""

import os
from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import objection

_MESSAGE = "The edit writes the value of a secret into the tree. No key allows this: read it from the environment."


def objections(inspection: Inspection) -> Iterator[Finding]:
    secrets = [secret for secret in inspection.secrets if secret]
    for edit in inspection.edits:
        for secret in secrets:
            if line := _line_of(secret, edit):
                yield objection("secret", edit, _MESSAGE, line)
                break


def _line_of(secret: str, edit: FileChange) -> int | None:
    """Where the file holds `secret`, if it does so more often than before."""
    if edit.after is None:
        return None
    if edit.before is None and secret in edit.path:
        return 1
    # Without its last byte, this is found in UTF-16 of either byte order.
    in_utf_16 = secret.encode("utf-16-le", "replace")[:-1]
    for spelling in (os.fsencode(secret), in_utf_16):
        if edit.after.count(spelling) > (edit.before or b"").count(spelling):
            return edit.after.count(b"\n", 0, edit.after.rindex(spelling)) + 1
    return None
