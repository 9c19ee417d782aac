"""The grades as the audit gets them."""

from benchmarks.guards.judge import inspection_of
from ralph_ci.guards import classify

TEST = "def test_a():\n    assert f(1) == 2\n"


def test_a_change_is_graded_with_no_word_on_modes():
    changes = {"test_a.py": "", "a.py": "import os  # noqa\n", ".gitignore": "a\n"}
    grades = classify(inspection_of({"test_a.py": TEST}, changes, tests="edit"))
    assert {(graded.grade, graded.kind) for graded in grades} == {
        ("weakened", "test removed"),
        ("changed", "suppression"),
        ("changed", "protected file changed"),
    }
    assert not any("allow" in graded.finding.text.lower() for graded in grades)
