"""Who made a run's fixes, and why: for the reports, the suggestions and the commit's message."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.results import SubagentResult


class Credit(NamedTuple):
    subagent: str
    author: Literal["a model", "the challenge", "a fix command"]
    files: tuple[str, ...]
    explanation: str = ""
    mended: tuple[Finding, ...] = ()
    tests: tuple[str, ...] = ()
    """The names of a challenge's."""


def credits_for(entries: Sequence[SubagentResult], paths: Collection[str]) -> list[Credit]:
    """For the fixes to `paths`. A model's come first, since they need a reviewer most."""
    wanted = set(paths)
    by_models = []
    by_commands = []
    for entry in entries:
        unexplained = wanted.intersection(entry.fixed_files)
        for repair in entry.repairs:
            files = tuple(path for path in repair.files if path in wanted)
            if files:
                by_models.append(Credit(entry.name, "a model", files, repair.explanation, repair.mended))
                unexplained.difference_update(files)
        for challenge in entry.challenges:
            if files := tuple(path for path in challenge.files if path in wanted):
                by_models.append(Credit(entry.name, "the challenge", files, tests=challenge.tests))
                unexplained.difference_update(files)
        # Goals, and the runs of release 0.1, record no repairs: there the author is unknown.
        author_is_known = bool(entry.repairs) or not entry.agent_calls
        if unexplained and author_is_known:
            by_commands.append(Credit(entry.name, "a fix command", tuple(sorted(unexplained))))
    return by_models + by_commands
