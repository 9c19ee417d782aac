"""What a challenge may write, and what becomes of that: it may only add tests, and no repairer may touch them."""

from collections.abc import Collection

from ralph_ci import guards
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import objection, what_happened
from ralph_ci.guards.naming import is_test


def inspect_challenge(inspection: Inspection) -> list[Finding]:
    """The subagent's `tests` and `write` play no part here: they only decide whether the new tests stay."""
    policy = inspection.policy._replace(tests="guard", write=None, batch=None)
    # To a challenge every test is old, also one that this run has added, and none may follow a change.
    edits = [FileChange(edit.path, edit.old_tree, edit.new_tree, hidden=edit.hidden) for edit in inspection.edits]
    inspection = inspection._replace(edits=edits, policy=policy, judged_change=tuple, earlier_edits=tuple)
    if refused := [edit for edit in edits if not is_test(edit.path, policy.test_paths)]:
        return [_no_new_test(edit) for edit in refused]
    # The tests of a file that has moved would pass for new ones.
    if any(edit.new is None for edit in edits):
        return [_no_new_test(edit) for edit in edits]
    if findings := guards.inspect(inspection):
        return findings
    if any(move.new_name != move.name for move in guards.moved_tests(inspection)):
        return [_no_new_test(edit) for edit in edits]
    return []


def _no_new_test(edit: FileChange) -> Finding:
    return objection("challenge", edit, f"The file was {what_happened(edit)}, but a challenge may only add tests.")


def edits_to_locked_tests(inspection: Inspection, locked: Collection[str]) -> list[Finding]:
    """`locked` are the files of the run's challenges."""
    advice = "Mend the code, or report a blocker that says why the test is wrong."
    return [
        objection("challenge-locked", edit, "A challenge's tests are locked in every mode.")._replace(advice=advice)
        for edit in inspection.edits
        if edit.path in locked
    ]
