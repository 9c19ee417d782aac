"""Shows the guards an edit that is held in memory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ralph_ci.core.config import CheckSpec, Config, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.guards import inspect, policy_for

Files = Mapping[str, str | bytes | None]
"""None is no file."""


def inspection_of(
    before: Files,
    changes: Files,
    *,
    check: str = "true",
    original: Files | None = None,
    config: Config | None = None,
    secrets: Sequence[str] = (),
    **subagent_keys: Any,
) -> Inspection:
    """`original` holds the files that were different at the start of the run."""
    subagent = Subagent("work", verify=(CheckSpec("check", check),), **subagent_keys)
    old = _reader(before)
    new = _reader({**before, **changes})
    first = _reader({**before, **(original or {})})
    return Inspection(
        edits=[FileEdit(path, old(path), new(path), first(path)) for path in changes if old(path) != new(path)],
        policy=policy_for(config or Config(".ralph-ci.yml"), subagent),
        secrets=secrets,
        read_before=old,
        read_after=new,
        all_files=lambda: sorted(path for path in before if before[path] is not None),
    )


def judge(before: Files, changes: Files, **settings: Any) -> list[Finding]:
    return inspect(inspection_of(before, changes, **settings))


def _reader(files: Files) -> Callable[[str], bytes | None]:
    return lambda path: content.encode() if isinstance(content := files.get(path), str) else content
