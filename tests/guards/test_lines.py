"""Test code with no syntax tree is graded by its lines, by one rule for all languages."""

import random

import pytest

from benchmarks.guards.judge import grade_of, inspection_of, judge
from ralph_ci import guards
from ralph_ci.languages.lines import sketch_of

MOCK = 'vi.mock("./a", async (load) => ({ ...(await load<typeof import("./a")>()) }));\n'

# path: (what stands above the tests, one test, what stands below, and the swap that skips a test)
DIALECTS = {
    "tests/a.c": (
        "#include <u.h>\n",
        "void test_NAME(void)\n{\n\tTEST_ASSERT(CALL);\n}\n",
        "",
        ("{\n", "{\n\tTEST_IGNORE();\n"),
    ),
    "a_test.cc": ("", "TEST_F(Shop, NAME) {\n  EXPECT_TRUE(CALL);\n}\n", "", ("Shop, ", "Shop, DISABLED_")),
    "tests/a.cpp": ("", 'TEST_CASE("NAME", "[a]") {\n  REQUIRE(CALL);\n}\n', "", ("[a]", "[.]")),
    "a.bats": ("load h\n", '@test "NAME" {\n  run cat <<EOF\nCALL\nEOF\n}\n', "", ("{\n", "{\n  skip\n")),
    "tests/a.sh": ("", 'test_NAME() {\n  test "$a" = "CALL"\n}\n', ". shunit2\n", ("{\n", "{\n  startSkipping\n")),
    "CartTest.kt": (
        "class A {\n",
        "  @Test\n  fun `is NAME`() {\n    assertTrue(CALL)\n  }\n",
        "}\n",
        ("  @", "  @Ignore\n  @"),
    ),
    "CartTests.swift": (
        "class A: XCTestCase {\n",
        "  func testNAME() throws {\n    XCTAssert(CALL)\n  }\n",
        "}\n",
        ("{\n", "{\n    try XCTSkipIf(true)\n"),
    ),
    "Tests/A.swift": ("", '@Test("a") func NAME() {\n  #expect(CALL)\n}\n', "", ('"a"', '"a", .disabled()')),
    "a_test.exs": (
        "defmodule A do\n",
        '  test "NAME" do\n    assert CALL\n  end\n',
        "end\n",
        ("  t", "  @tag :skip\n  t"),
    ),
    "a_test.dart": (
        "void main() {\n",
        "  test('NAME', () {\n    expect(CALL, 1);\n  });\n",
        "}\n",
        ("})", "}, skip: true)"),
    ),
    "a_spec.lua": ("", 'it("NAME", function()\n  assert(CALL)\nend)\n', "", ("()\n", '()\n  pending("a")\n')),
    "tests/a.zig": (
        "",
        'test "NAME" {\n    try CALL;\n}\n',
        "",
        ("{\n", "{\n    if (true) return error.SkipZigTest;\n"),
    ),
    "a.feature": ("Feature: a\n", "  Scenario: NAME\n    Then CALL\n", "", ("  S", "  @ignore\n  S")),
    "a.test.ts": (
        "",
        'it("NAME", () => {\n  expect(CALL<typeof import("a")>()).toBe(1);\n});\n',
        "",
        ("it(", "it.skip("),
    ),
}


def written(path, names):
    return [DIALECTS[path][1].replace("NAME", name).replace("CALL", f"{name}_of({name}_id)") for name in names]


def file_of(path, tests):
    return {path: DIALECTS[path][0] + "\n".join(tests) + DIALECTS[path][2]}


@pytest.mark.parametrize("path", DIALECTS)
@pytest.mark.parametrize("seed", range(4))
def test_any_additions_are_kept_and_hide_no_removal_or_skip(path, seed):
    chance = random.Random(seed)
    names = [f"case{number}" for number in chance.sample(range(100), chance.randint(2, 6))]
    old = written(path, names)
    before = file_of(path, old)
    assert len(sketch_of(path, before[path]).tests) == len(old)

    new = chance.sample(old, len(old))
    for test in written(path, [f"fresh{number}" for number in range(chance.randint(1, 3))]):
        new.insert(chance.randint(0, len(new)), test)
    assert judge(before, file_of(path, new)) == []

    victim = chance.choice(old)
    skipped = victim.replace(*DIALECTS[path][3], 1)
    assert grade_of(before, file_of(path, [skipped if test == victim else test for test in new])) == "weakened"
    assert grade_of(before, file_of(path, [test for test in old if test != victim])) == "weakened"
    assert grade_of(before, file_of(path, [test for test in new if test != victim])) in ("weakened", "doubt")
    assert grade_of(before, {path: None}) == "weakened"


@pytest.mark.parametrize("seed", range(20))
def test_every_line_of_any_text_has_one_place(seed):
    chance = random.Random(seed)
    pieces = [*"\n\n\n\t \"'`#{}()\\\x01\r", "/*", "*/", '"""', "<<EOF", "EOF", "@Test", "it(", "TEST(a)", "def test_a"]
    text = "".join(chance.choices(pieces, k=300))
    for path in ("a.c", "a.bats", "a.lua"):
        sketch = sketch_of(path, text)
        assert sorted([*sketch.rest, *(line for test in sketch.tests for line in test.lines)]) == sketch.lines


C = """#include "unity.h"

static void adds(void) {
    int sum = add(2, 3);
    TEST_ASSERT_EQUAL(5, sum);
}

void test_pays(void) {
    open_till();
    TEST_ASSERT_EQUAL(7, pay("cash"));
}

int main(void) {
    RUN_TEST(adds);
    return UNITY_END();
}
"""
PAYS = C[C.index("void test_pays") : C.index("int main")]
EDITS = {
    "comment": ("open_till();", "open_till(); // skip(it)", "kept"),
    "other layout": ("(void) {\n    open", "( void )\n{\n    open", "kept"),
    "renamed": ("test_pays", "test_pays_cash", "kept"),
    "new assertion": ("    open_till();\n", "    open_till();\n    TEST_ASSERT_TRUE(is_open());\n", "kept"),
    "new registered test": (
        "int main(void) {\n",
        "static void ships(void) {\n    TEST_ASSERT(ship());\n}\nint main(void) {\n    RUN_TEST(ships);\n",
        "kept",
    ),
    "other value": ("(7,", "(8,", "changed"),
    "lost line": ("    open_till();\n", "", "doubt"),
    "new step": ("    open_till();\n", "    open_till();\n    rig_till();\n", "doubt"),
    "new set-up": ("int main", "void setUp(void) { rig(); }\nint main", "doubt"),
    "subject redefined": ("int main", "int pay(char *how) { return 7; }\nint main", "doubt"),
    "retitled and rewritten": (PAYS, PAYS.replace("pays", "bills").replace("7,", "bill(),"), "doubt"),
    "another test in its place": (PAYS, "void test_nothing(void) {\n    TEST_PASS();\n}\n", "weakened"),
    "not registered": ("    RUN_TEST(adds);\n", "", "weakened"),
    "commented out": (PAYS, f"/*\n{PAYS}*/\n", "weakened"),
    "not compiled": (PAYS, f"#if 0\n{PAYS}#endif\n", "weakened"),
    "renamed out of reach": ("test_pays", "off_pays", "weakened"),
    "early return": ("    open_till", "    return;\n    open_till", "weakened"),
}


@pytest.mark.parametrize(("old", "new", "grade"), EDITS.values(), ids=EDITS)
def test_grade(old, new, grade):
    assert grade_of({"tests/a.c": C}, {"tests/a.c": C.replace(old, new, 1)}) == grade


def test_the_ledger_hears_of_a_rename():
    inspection = inspection_of({"tests/a.c": C}, {"tests/a.c": C.replace("test_pays", "test_bills")})
    assert [tuple(move) for move in guards.moved_tests(inspection)] == [("tests/a.c", "test_pays", "test_bills")]


JS = 'it("adds", () => {\n  expect(add(1, 2)).toBe(3);\n});\n'
PY = "def test_adds():\n    assert add(1, 2) == 3\n"
EXS = 'test "adds" do\n  assert add(1, 2) == 3\nend\n'
MOVES = {
    "beside itself": ("test/a_test.exs", "test/b_test.exs", EXS, "kept"),
    "to another ending": ("test/a_test.exs", "test/a.exs", EXS, "weakened"),
    "out of the runner's pattern": ("tests/a.test.js", "tests/a.js", JS, "weakened"),
    "where Mocha takes any name": ("test/a.test.js", "test/a.js", JS, "doubt"),
    "into a hidden folder": ("tests/test_a.py", "tests/.old/test_a.py", PY, "weakened"),
    "out of testpaths": ("tests/test_a.py", "attic/test_a.py", PY, "weakened"),
    "into an ignored folder": ("tests/a.test.js", "tests/old/a.test.js", JS, "weakened"),
    "within testpaths": ("tests/test_a.py", "tests/unit/test_a.py", PY, "kept"),
}


@pytest.mark.parametrize(("old", "new", "text", "grade"), MOVES.values(), ids=MOVES)
def test_a_move(old, new, text, grade):
    settings = {
        "pytest.ini": "[pytest]\ntestpaths = tests\n",
        "jest.config.json": '{"testPathIgnorePatterns": ["/old/"]}',
    }
    assert grade_of({**settings, old: text}, {old: None, new: text}) == grade


def test_a_test_may_move_between_a_file_that_parses_and_one_that_does_not():
    plain, mocked = {"a.test.ts": JS, "b.test.ts": ""}, {"a.test.ts": "", "b.test.ts": MOCK + JS}
    assert grade_of(plain, mocked) == "doubt"
    assert grade_of(mocked, plain) == "doubt"


CLAIM = "    assertTrue(paid)\n"


@pytest.mark.parametrize(
    ("old", "new", "grade"),
    [
        ("    ASSERT_LT(took, 5);\n", "    ASSERT_LT(took, 50);\n", "weakened"),
        ("    ASSERT_LT(took, 5);\n", "    ASSERT_LT(took, 2);\n", "doubt"),
        ("    assert(paid >= 5)\n", "    assert(paid >= 4)\n", "weakened"),
        ("    assertEqual(a, 5, accuracy: 0.1)\n", "    assertEqual(a, 5, accuracy: 0.5)\n", "weakened"),
        ("    assertEqual(a, 5, accuracy: 0.1)\n", "    assertEqual(a, 6, accuracy: 0.1)\n", "doubt"),
        ("    for (i = 0; i < 5; i++) pay()\n", "    for (i = 0; i < 9; i++) pay()\n", "doubt"),
        (CLAIM, f"    TEST_RETRIES = 2\n{CLAIM}", "weakened"),
        (CLAIM, f"{CLAIM}    assertEqual(1, retries)\n", "kept"),
        (CLAIM, f"    if (onWindows) return\n{CLAIM}", "weakened"),
        (CLAIM, f"    if (onWindows) {{\n      return\n    }}\n{CLAIM}", "weakened"),
        (CLAIM, f"    if (isLate) {{\n      fail()\n      return\n    }}\n{CLAIM}", "doubt"),
        (CLAIM, f"    if (isFast) {{\n  {CLAIM}    }}\n", "weakened"),
        (CLAIM, f"    if (isFast) {{\n  {CLAIM}    }} else {{\n      assertTrue(late)\n    }}\n", "doubt"),
        (CLAIM, f"#ifdef FIXED\n{CLAIM}#endif\n", "weakened"),
    ],
)
def test_lines_show_a_wider_bound_a_retry_and_a_way_round_an_assertion(old, new, grade):
    test = "class A {{\n  @Test\n  fun pays() {{\n    open()\n{}  }}\n}}\n".format
    assert grade_of({"CartTest.kt": test(old)}, {"CartTest.kt": test(new)}) == grade
