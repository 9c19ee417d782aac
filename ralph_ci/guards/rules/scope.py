"""An agent edits only where `write` lets it."""

from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import GuardPolicy, Inspection
from ralph_ci.core.text import some_paths
from ralph_ci.guards.edits import objection, what_happened


def objections(inspection: Inspection) -> Iterator[Finding]:
    for edit in inspection.edits:
        # An ignored file is no change. It is here only for the guard of protected files.
        if not edit.hidden and not inspection.policy.may_write(edit.path):
            message = f"The file was {what_happened(edit)}, but {_limit(inspection.policy)}."
            yield objection("scope", edit, f"{message} The user can allow this by adding it to `write`.")


def _limit(policy: GuardPolicy) -> str:
    if policy.write is None:
        return "it is not one of this batch's files"
    if not policy.write:
        return "this subagent only reviews (`write: []`)"
    return f"it lies outside `write` ({some_paths(policy.write.texts)})"
