"""The audit's findings, summed up for a reviewer."""

import pytest

from benchmarks.guards.judge import inspection_of
from ralph_ci import guards
from ralph_ci.app.audit import judge_grades
from ralph_ci.reports.digest import digest


def lines(before, after):
    audit = judge_grades(guards.classify(inspection_of(before, after)), "fail", None)
    return [f"{line.level}: {line}" for line in digest(audit.result.findings)]


def file_of(*values):
    return "".join(f"def test_{at}():\n    assert f({at}) == {value}\n" for at, value in enumerate(values))


def test_a_file_has_one_line_for_each_rule_with_before_and_after():
    assert lines({"test_a.py": file_of(1, 2, 3, 4, 5, 6, 7)}, {"test_a.py": file_of(11, 12, 13, 14, 15)}) == [
        "error: test_a.py:11: The test `test_5` was removed. Likewise `test_6`.",
        (
            "warning: test_a.py:1: The test `test_0` has another value (`1` → `11`). "
            "Likewise `test_1` (`2` → `12`), `test_2` (`3` → `13`), `test_3` (`4` → `14`) and 1 more."
        ),
    ]


def test_like_edits_in_many_files_are_one_line():
    before, after = ({f"test_{name}.py": file_of(value) for name in "abcdef"} for value in (1, 2))
    assert lines(before, after) == [
        (
            "warning: test_a.py:1: The test `test_0` has another value (`1` → `2`). "
            "Likewise in test_b.py, test_c.py, test_d.py and 2 more files."
        )
    ]


@pytest.mark.parametrize(
    ("path", "before", "after", "shown"),
    [
        pytest.param(
            "test_a.py", file_of("'the sum is 4 euros'"), file_of("'the sum is 5 euros'"), "`4` → `5`", id="text"
        ),
        pytest.param(
            "test_a.py",
            *(file_of(f"'https://example.com/{'a' * 50}/v{at}/users'") for at in "12"),
            "`v1` → `v2`",
            id="URL",
        ),
        pytest.param("test_a.py", file_of("[1]"), file_of("[1, 2]"), "nothing → `2`", id="an item"),
        pytest.param("test_a.py", file_of("Status.OK"), file_of("Status.GONE"), "`OK` → `GONE`", id="a constant"),
        pytest.param("test_a.py", file_of("x < 5"), file_of("x < 50"), "`5` → `50`", id="a bound"),
        pytest.param("tests/data/a.json", '{\n"a": 1,\n"b": 2\n}', '{\n"a": 1,\n"b": 3\n}', "`2` → `3`", id="data"),
    ],
)
def test_before_and_after_are_what_differs(path, before, after, shown):
    [line] = lines({path: before}, {path: after})
    assert line.endswith(f"({shown}).")
