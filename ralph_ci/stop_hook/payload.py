"""What an agent writes to a hook's stdin. Whatever can't be read counts as not given."""

import json
import os
import select
import time
from typing import Any, NamedTuple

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
        fields = json.loads(_read_stdin())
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


def _read_stdin() -> bytearray:
    """Up to its end, or what has come by the deadline: a pipe that stays open must not hang the hook."""
    deadline = time.monotonic() + _SECONDS_TO_ARRIVE
    received = bytearray()
    while len(received) < _MAX_BYTES:
        ready, _, _ = select.select([0], [], [], max(0, deadline - time.monotonic()))
        if not ready:
            break
        chunk = os.read(0, 1024 * 1024)
        if not chunk:
            break
        received += chunk
    return received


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
