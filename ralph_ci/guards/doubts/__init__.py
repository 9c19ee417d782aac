"""Finds what looks like a shortcut in an edit to Python, JavaScript, TypeScript or PHP source.

`facts.py` says what is read from a file, and `trees.py` reads it. Each doubt compares the facts before
the edit with those after it.
"""

from collections.abc import Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.guards.doubts.copied_values import moved_bars, special_cases
from ralph_ci.guards.doubts.failing_tests import failing_tests
from ralph_ci.guards.doubts.shortcuts import erased_types, hidden_errors, removed_checks, stubs
from ralph_ci.guards.doubts.source_edits import source_edits


def find_doubts(inspection: Inspection, failures: Sequence[Finding]) -> list[Finding]:
    """Warnings about the edits. `failures` are what the checks had found before them."""
    edits = source_edits(inspection)
    if not edits:
        return []
    tests = failing_tests(inspection, failures, [edit.path for edit in edits])
    doubts = [
        *special_cases(edits, tests),
        *moved_bars(edits, tests),
        *hidden_errors(edits),
        *removed_checks(edits),
        *stubs(edits),
        *erased_types(edits),
    ]
    return list(dict.fromkeys(doubts))
