"""Shows the guards an edit that is held in memory."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from ralph_ci.core.config import CheckSpec, Config, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.guards import classify, inspect, policy_for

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
    read_before = _reader(before)
    read_after = _reader({**before, **changes})
    read_original = _reader({**before, **(original or {})})
    edits = []
    for path in changes:
        edit = FileEdit(path=path, before=read_before(path), after=read_after(path), original=read_original(path))
        if edit.before != edit.after:
            edits.append(edit)
    return Inspection(
        edits=edits,
        policy=policy_for(config or Config(".ralph-ci.yml"), subagent),
        secrets=secrets,
        read_before=read_before,
        read_after=read_after,
        all_files=cache(lambda: sorted(path for path in before if before[path] is not None)),
    )


def judge(before: Files, changes: Files, **settings: Any) -> list[Finding]:
    return inspect(inspection_of(before, changes, **settings))


def _reader(files: Files) -> Callable[[str], bytes | None]:
    def read(path: str) -> bytes | None:
        content = files.get(path)
        if isinstance(content, str):
            return content.encode()
        return content

    return read


def grade_of(before: Files, changes: Files, **settings: Any) -> str:
    """The worst grade in a change, as the audit gets it: kept, changed, doubt or weakened."""
    grades = classify(inspection_of(before, changes, **settings))
    if any(graded.grade == "weakened" for graded in grades):
        return "weakened"
    if any(graded.in_doubt for graded in grades):
        return "doubt"
    if grades:
        return "changed"
    return "kept"
