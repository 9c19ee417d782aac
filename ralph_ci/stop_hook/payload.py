"""What an agent writes to a hook's stdin. Whatever can't be read counts as not given."""

import json
import os
from typing import Any, NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.stop_hook.adapters import OPENING
from ralph_ci.stop_hook.turn import Event
from ralph_ci.system.console import read_stdin

_SECONDS_TO_ARRIVE = 3.0
_MAX_BYTES = 64 * 1024 * 1024
# The `source` of a session's start that is no new conversation.
_CONTINUATIONS = ("resume", "compact", "reload")
# The `type` of a background task in which a model edits files.
_SUBAGENTS = ("subagent", "workflow", "teammate")
_ENDED = ("completed", "failed", "killed", "stopped")
_NOTIFICATION = "<task-notification>"
_SUBAGENTS_WORKTREE = regex(r"<worktreePath>([^<\n]+)</worktreePath>")


class Payload(NamedTuple):
    event: Event
    conversation: str = ""
    folders: tuple[str, ...] = ()
    """Where the agent works, the likeliest first."""
    subagents_folders: tuple[str, ...] = ()
    """The worktrees in which a notification says that subagents have worked."""
    has_running_tasks: bool = False
    sender: str | None = None
    """Cursor or Copilot, where the fields tell. Both also run Claude Code's hooks."""
    event_name: str = ""
    names_its_stop_reason: bool = False
    """Copilot CLI does, and Copilot in VS Code doesn't."""


def read_payload(hook: str) -> Payload:
    """`hook` is `start` or `stop`."""
    try:
        fields = json.loads(read_stdin(_SECONDS_TO_ARRIVE, _MAX_BYTES))
    except (OSError, ValueError, RecursionError):
        fields = {}
    if not isinstance(fields, dict):
        fields = {}
    tasks = _running_tasks(fields)
    prompt = str(fields.get("prompt") or "")
    event_name = str(fields.get("hook_event_name") or "")
    return Payload(
        event=_start_event(fields, event_name, prompt) if hook == "start" else _stop_event(fields, tasks),
        conversation=str(fields.get("conversation_id") or fields.get("session_id") or fields.get("sessionId") or ""),
        folders=_folders(fields),
        subagents_folders=tuple(_SUBAGENTS_WORKTREE.findall(prompt)) if _NOTIFICATION in prompt else (),
        has_running_tasks=bool(tasks),
        sender=_sender(fields),
        event_name=event_name,
        names_its_stop_reason="stop_reason" in fields,
    )


def _start_event(fields: dict[str, Any], event_name: str, prompt: str) -> Event:
    # Copilot CLI and pi name no event, and give a `source` only when a session starts.
    if event_name.lower() == "sessionstart" or (not event_name and fields.get("source")):
        return "resumption" if fields.get("source") in _CONTINUATIONS else "beginning"
    is_relayed = fields.get("agent_id") or _NOTIFICATION in prompt or OPENING in prompt
    return "relayed" if is_relayed else "prompt"


def _stop_event(fields: dict[str, Any], tasks: list[dict[str, Any]]) -> Event:
    was_cut_short = fields.get("status") in ("aborted", "error")
    others_are_editing = fields.get("agent_id") or any(task.get("type") in _SUBAGENTS for task in tasks)
    return "pause" if was_cut_short or others_are_editing or fields.get("permission_mode") == "plan" else "stop"


def _running_tasks(fields: dict[str, Any]) -> list[dict[str, Any]]:
    tasks = fields.get("background_tasks")
    if not isinstance(tasks, list):
        return []
    return [task for task in tasks if isinstance(task, dict) and task.get("status") not in _ENDED]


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
