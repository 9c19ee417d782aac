"""What an agent writes to a hook's stdin. Whatever can't be read counts as not given."""

import json
import os
from typing import Any, NamedTuple

from ralph_ci.system.console import read_stdin

_SECONDS_TO_ARRIVE = 3.0
_MAX_BYTES = 64 * 1024 * 1024
# The `source` of a session's start that is no new conversation.
_CONTINUATIONS = ("resume", "compact", "reload")


class Payload(NamedTuple):
    conversation: str = ""
    folders: tuple[str, ...] = ()
    """Where the agent works, the likeliest first."""
    continues: bool = False
    """A resume or a compaction."""
    was_cut_short: bool = False
    """The person or an error ended the turn: the agent has not said that it is done."""
    sender: str | None = None
    """Cursor or Copilot, where the fields tell. Both also run Claude Code's hooks."""
    event_name: str = ""


def read_payload() -> Payload:
    try:
        fields = json.loads(read_stdin(_SECONDS_TO_ARRIVE, _MAX_BYTES))
    except (OSError, ValueError, RecursionError):
        return Payload()
    if not isinstance(fields, dict):
        return Payload()
    return Payload(
        conversation=str(fields.get("conversation_id") or fields.get("session_id") or fields.get("sessionId") or ""),
        folders=_folders(fields),
        continues=fields.get("source") in _CONTINUATIONS,
        was_cut_short=fields.get("status") in ("aborted", "error"),
        sender=_sender(fields),
        event_name=str(fields.get("hook_event_name")),
    )


def _folders(fields: dict[str, Any]) -> tuple[str, ...]:
    folders = [fields.get("cwd")]
    roots = fields.get("workspace_roots")
    if isinstance(roots, list):
        # Of several roots, the hook was started in the one whose settings name it.
        folders += sorted(roots, key=lambda root: root != os.getcwd())
    return tuple(folder for folder in folders if isinstance(folder, str) and os.path.isdir(folder))


def _sender(fields: dict[str, Any]) -> str | None:
    if "conversation_id" in fields or "cursor_version" in fields:
        return "cursor"
    # Claude Code sends no time stamp.
    if "timestamp" in fields:
        return "copilot"
    return None
