"""Shows the guards an edit that is held in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

from ralph_ci.core.config import CheckSpec, Config, Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.trees import Content, FileChange, KnownFiles, Tree
from ralph_ci.guards import classify, inspect, policy_for

Files = Mapping[str, str | bytes | Content | None]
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
    old, new, start = _tree(before), _tree({**before, **changes}), _tree({**before, **(original or {})})
    edits = [FileChange(path, old, new, start_tree=start) for path in changes if old.state(path) != new.state(path)]
    return Inspection(edits, policy_for(config or Config(".ralph-ci.yml"), subagent), secrets, old, new)


def judge(before: Files, changes: Files, **settings: Any) -> list[Finding]:
    return inspect(inspection_of(before, changes, **settings))


def _tree(files: Files) -> Tree:
    return KnownFiles.holding({path: file.encode() if isinstance(file, str) else file for path, file in files.items()})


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
