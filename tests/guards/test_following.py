"""Tests that move, and tests that follow the source."""

import pytest

from benchmarks.guards.judge import grade_of, inspection_of, judge
from ralph_ci import guards
from ralph_ci.core.trees import FileChange

SOURCE = "def total(a, rate=0):\n    return a + rate\n\n\ndef legacy():\n    return 1\n"
IMPORT = "from shop.sums import total\n"
ADDS = "\n\ndef test_adds():\n    assert total(2, rate=3) == 5\n"
ZERO = "\n\ndef test_zero():\n    assert total(0) == 0\n"
LEGACY = "from shop.sums import legacy\n\n\ndef test_legacy():\n    assert legacy() == 1\n"
OLD = "tests/test_sums.py"
NEW = "tests/test_more.py"
FILES = {"shop/sums.py": SOURCE, OLD: IMPORT + ADDS + ZERO, "tests/test_legacy.py": LEGACY}
LEFT = {OLD: IMPORT + ZERO}
IN_A_CLASS = "\n\nclass {}:\n    def test_adds(self):\n        assert total(2, rate=3) == 5\n"


def followed(old, new):
    return {path: text.replace(old, new) for path, text in FILES.items()}


PYTHON = {
    "to another file": (LEFT | {NEW: IMPORT + ADDS}, "kept"),
    "the whole file": ({OLD: None, "tests/unit/test_sums.py": FILES[OLD]}, "kept"),
    "under another name": (LEFT | {NEW: IMPORT + ADDS.replace("adds", "rate")}, "kept"),
    "with another value": (LEFT | {NEW: IMPORT + ADDS.replace("5", "6")}, "changed"),
    "with a looser assertion": (LEFT | {NEW: IMPORT + ADDS.replace("== 5", "> 0")}, "weakened"),
    "to a helper's file": (LEFT | {"tests/helpers.py": IMPORT + ADDS}, "weakened"),
    "out of the tests": (LEFT | {"attic/test_sums.py": IMPORT + ADDS}, "doubt"),
    "to another suite": (LEFT | {"tests/manual/test_sums.py": IMPORT + ADDS}, "doubt"),
    "to a skipped file": (LEFT | {NEW: f"{IMPORT}pytestmark = pytest.mark.skip\n{ADDS}"}, "weakened"),
    "to another meaning": (LEFT | {NEW: "def total(a, rate):\n    return 5\n" + ADDS}, "doubt"),
    "above a namesake": (LEFT | {NEW: IMPORT + ADDS + "\n\ndef test_adds():\n    pass\n"}, "weakened"),
    "into a class that is not collected": ({OLD: IMPORT + ZERO + IN_A_CLASS.format("Sums")}, "weakened"),
    "removed": (LEFT, "weakened"),
    "removed for a trivial one": ({OLD: IMPORT + ZERO + "\n\ndef test_new():\n    assert total(1)\n"}, "weakened"),
    "rewritten under a like name": (
        {OLD: IMPORT + ZERO + "\n\ndef test_adds_up():\n    assert total(7, rate=3) > 9\n"},
        "doubt",
    ),
    "gone with an option": (LEFT | {"shop/sums.py": SOURCE.replace(", rate=0", "").replace(" + rate", "")}, "doubt"),
    "a function's name": (followed("total", "amount"), "kept"),
    "a keyword": (followed("rate", "percent"), "kept"),
    "a name that the source doesn't have": ({OLD: FILES[OLD].replace("total", "amount")}, "doubt"),
    "a module's place": (
        followed("shop.sums", "shop.money.totals") | {"shop/sums.py": None, "shop/money/totals.py": SOURCE},
        "kept",
    ),
    "a function's place": (
        {
            "shop/sums.py": SOURCE.partition("\n\n\n")[2],
            "shop/money.py": SOURCE.partition("\n\n\n")[0],
            OLD: FILES[OLD].replace("shop.sums", "shop.money"),
        },
        "kept",
    ),
    "a copy of the function": ({"shop/good.py": SOURCE, OLD: FILES[OLD].replace("shop.sums", "shop.good")}, "doubt"),
    "a fake": ({OLD: FILES[OLD].replace("shop.sums", "tests.fakes")}, "weakened"),
    "gone with its code": ({"shop/sums.py": SOURCE.partition("\n\n\n")[0], "tests/test_legacy.py": None}, "changed"),
    "gone with other code": (LEFT | {"shop/sums.py": SOURCE.partition("\n\n\n")[0]}, "weakened"),
}


@pytest.mark.parametrize("name", PYTHON)
def test_a_python_test_moves_or_follows(name):
    changes, grade = PYTHON[name]
    assert grade_of(FILES, changes) == grade


def test_a_test_that_another_file_has_too_is_not_surely_lost():
    assert grade_of(FILES | {NEW: IMPORT + ADDS}, LEFT) == "doubt"


def test_a_test_may_leave_a_file_that_only_a_fix_command_names():
    assert grade_of(FILES, LEFT | {NEW: IMPORT + ADDS}, fix=(f"ruff format {OLD}",)) == "kept"


def test_a_test_may_not_leave_the_file_that_the_check_names():
    assert grade_of(FILES, LEFT | {NEW: IMPORT + ADDS}, check=f"pytest {OLD}") == "doubt"


def test_a_test_that_goes_with_a_check_in_the_source_is_removed():
    guard = "    if order.owner != user:\n        raise PermissionError(403)\n"
    source = f"def view(order, user):\n{guard}    return order\n"
    test = "def test_forbidden():\n    with raises(PermissionError, match='403'):\n"
    test += "        view(Order(owner='ada'), user='eve')\n"
    changes = {"views.py": source.replace(guard, ""), "test_views.py": ""}
    assert grade_of({"views.py": source, "test_views.py": test}, changes) == "weakened"


# For each language: the source, the test, and a second place for the test.
OTHERS = {
    "JavaScript": (
        ("src/sums.js", "export function total(a) {\n  return a;\n}\n"),
        ("test/sums.test.js", "import { total } from '../src/sums';\nit('adds', () => expect(total(1)).toBe(1));\n"),
        "test/more.test.js",
    ),
    "PHP": (
        ("src/Sums.php", "<?php\nclass Sums {\n    public static function total($a) { return $a; }\n}\n"),
        (
            "tests/SumsTest.php",
            "<?php\nclass SumsTest extends TestCase {\n"
            "function testAdds() { $this->assertSame(1, Sums::total(1)); }\n}\n",
        ),
        "tests/Unit/SumsTest.php",
    ),
    "Go": (
        ("sums.go", "package shop\n\nfunc total(a int) int { return a }\n"),
        ("sums_test.go", "package shop\n\nfunc TestAdds(t *testing.T) {\n\tif total(1) != 1 {\n\t\tt.Fail()\n\t}\n}\n"),
        "more_test.go",
    ),
    "Java": (
        ("src/main/java/Sums.java", "class Sums {\n    public static int total(int a) { return a; }\n}\n"),
        ("src/test/java/SumsTest.java", "class SumsTest {\n@Test void adds() { assertEquals(1, Sums.total(1)); }\n}\n"),
        "src/test/java/unit/SumsTest.java",
    ),
    "Rust": (
        ("src/lib.rs", "pub fn total(a: i32) -> i32 { a }\n"),
        ("tests/sums.rs", "use shop::total;\n#[test]\nfn adds() { assert_eq!(total(1), 1); }\n"),
        "tests/more.rs",
    ),
}


@pytest.mark.parametrize("language", OTHERS)
def test_in_the_other_languages(language):
    (source_path, source), (test_path, test), elsewhere = OTHERS[language]
    files = {source_path: source, test_path: test}
    renamed = {path: text.replace("total", "amount") for path, text in files.items()}
    assert grade_of(files, renamed) == "kept"
    assert grade_of(files, {test_path: renamed[test_path]}) == "doubt"
    assert grade_of(files, {test_path: None, elsewhere: test}) == "kept"
    assert grade_of(files, {test_path: None}) == "weakened"
    assert grade_of(files, {test_path: None, source_path: None}) == "changed"


def test_a_relative_import_follows_its_test():
    source, (path, test), _ = OTHERS["JavaScript"]
    files = dict([source, (path, test)])
    assert grade_of(files, {path: None, "test/unit/sums.test.js": test.replace("../", "../../")}) == "kept"
    assert grade_of(files, {path: None, "test/unit/sums.test.js": test}) == "doubt"


def test_a_fixture_may_move_to_conftest():
    fixture = "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n"
    test = "\n\ndef test_two(two):\n    assert total(two) == 2\n"
    files = {OLD: IMPORT + fixture + test, "tests/conftest.py": "import pytest\n"}
    assert grade_of(files, {OLD: IMPORT + test, "tests/conftest.py": fixture}) == "kept"
    assert grade_of(files, {OLD: IMPORT + test, "tests/conftest.py": fixture.replace("2", "3")}) == "changed"


def test_an_agent_follows_the_judged_change_but_its_own_removal_excuses_nothing():
    without_legacy = SOURCE.partition("\n\n\n")[0]
    removal = FileChange.of("shop/sums.py", SOURCE.encode(), without_legacy.encode())
    following = inspection_of(FILES | {"shop/sums.py": without_legacy}, {"tests/test_legacy.py": None}, tests="update")
    (warning,) = guards.inspect(following._replace(judged_change=lambda: [removal]))
    assert (warning.rule, warning.level) == ("test-changed", "warning")
    (error,) = judge(FILES, {"shop/sums.py": without_legacy, "tests/test_legacy.py": None}, tests="update")
    assert (error.rule, error.level) == ("test-removed", "error")


def test_a_test_that_an_earlier_call_renamed_is_not_the_agents_own():
    renamed = IMPORT + ADDS.replace("adds", "rate") + ZERO
    (finding,) = judge({OLD: renamed}, LEFT, original={OLD: FILES[OLD]})
    assert finding.rule == "test-removed"


def test_nor_is_one_that_an_earlier_call_moved():
    move = FileChange.of(OLD, FILES[OLD].encode(), LEFT[OLD].encode())
    inspection = inspection_of(LEFT | {NEW: IMPORT + ADDS}, {NEW: None}, original={NEW: None})
    (finding,) = guards.inspect(inspection._replace(earlier_edits=lambda: [move]))
    assert (finding.rule, finding.path) == ("test-removed", NEW)


def test_an_agent_may_correct_an_assertion_that_it_added_to_an_old_test():
    extended = FILES[OLD] + "    assert total(1) == 7\n"
    assert judge({OLD: extended}, {OLD: extended.replace("7", "1")}, original={OLD: FILES[OLD]}) == []
