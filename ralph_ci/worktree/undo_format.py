"""The files in an undo record's folder, and their JSON."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ralph_ci.core.errors import RalphError
from ralph_ci.core.trees import Edits, States, decode_states
from ralph_ci.system.files import write_whole
from ralph_ci.system.permissions import Permissions, PermissionsByPath
from ralph_ci.worktree.state_dir import StateDir

FORMAT = 1

PENDING = "pending.json"
"""The tree as the run found it. It is there while the run works, and stays if that is killed."""
STEP = "step.json"
"""Beside it, once an agent is called: a `leftovers.Step`."""
LAST_LOOK = "last-look.json"
"""Beside it, after a kill: the files that the run had changed, before a person could work on."""
RECORD = "edits.json"
"""What the run changed."""
UNJUDGED = "unjudged"
"""An empty file: the run's leftovers may still be in the tree. The record lists them, or it means all its edits."""
UNDONE = "undone"
"""An empty file: all the edits were taken back."""


class DamagedRecord(RalphError):
    """A record's file is not as ralph-ci wrote it."""


def open_records(state: StateDir) -> list[Path]:
    """The folders of the runs that are at work, were killed, or left edits that no guard has judged."""
    markers = [*state.undo_records.glob(f"*/{PENDING}"), *state.undo_records.glob(f"*/{UNJUDGED}")]
    return sorted({marker.parent for marker in markers})


def write_record(file: Path, fields: Mapping[str, object]) -> None:
    write_whole(file, json.dumps({"format": FORMAT, **fields}).encode(), 0o600)


def read_record(file: Path) -> dict[str, Any]:
    """The fields of a `PENDING` or a `RECORD` file."""
    damaged = DamagedRecord(f"{file} is damaged. Move that folder away; `copies` in it holds the files as they were.")
    try:
        fields: dict[str, Any] = json.loads(file.read_bytes())
        is_newer = fields["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise damaged from None
    if is_newer:
        raise RalphError(f"{file} is from a newer ralph-ci. Upgrade, or move that folder away.")
    if not fields.keys() >= {"root", "permissions"} or fields.keys().isdisjoint({"edits", "start"}):
        raise damaged
    return fields


def encode_permissions(permissions: PermissionsByPath) -> dict[str, object]:
    """The two fields of a record that hold them."""
    return {
        "permissions": {path: entry.bits for path, entry in permissions.items()},
        "owners": {path: (entry.owner, entry.group) for path, entry in permissions.items()},
    }


def decode_permissions(record: Mapping[str, Any]) -> dict[str, Permissions]:
    owners = record.get("owners", {})  # release 0.1.0 kept none
    return {path: Permissions(bits, *owners.get(path, ())) for path, bits in record["permissions"].items()}


def encode_edits(edits: Edits) -> dict[str, object]:
    return {path: (edit.old, edit.new) for path, edit in edits.items()}


def decode_edits(edits: Mapping[str, Any]) -> tuple[States, States]:
    """The edited files before the run, and after it."""
    before = decode_states({path: old for path, (old, _) in edits.items()})
    return before, decode_states({path: new for path, (_, new) in edits.items()})
