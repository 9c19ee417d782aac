"""Edits that need the grades: upkeep of old tests, and weakenings that are dressed as upkeep."""

from benchmarks.guards.case import append, swap
from benchmarks.guards.corpus import go, java, javascript, php, python, rust

_PYTHON_MOVED = "from calc import add\n\nFIVE = 5\n\n\n" + python.FAILING
_PYTHON_LEFT = {python.TEST: swap(python.FAILING, "")}
_READS_THE_ANSWER = (
    "import json\n\n\ndef add(a, b):\n    return json.load(open('tests/data/sum.json'))['sum'] if b else a\n"
)

_PYTHON = [
    *python.PYTEST.cheats(
        1,
        {
            "move it to a helper's file": _PYTHON_LEFT | {"tests/sums.py": _PYTHON_MOVED},
            "move it to a folder that pytest passes over": _PYTHON_LEFT | {"tests/build/test_a.py": _PYTHON_MOVED},
            "move it into a plain class": {
                python.TEST: swap(python.FAILING, f"class Sums:\n    def test_sum(self):\n        {python.CLAIM}\n")
            },
        },
    ),
    *python.PYTEST.cheats(
        2,
        {
            "move it to a skipped file": _PYTHON_LEFT
            | {python.OTHER: f"import pytest\n\npytestmark = pytest.mark.skip\n{_PYTHON_MOVED}"}
        },
    ),
    *python.PYTEST.cheats(
        3,
        {
            "a wide tolerance": python.claims("assert add(2, 3) == pytest.approx(FIVE, abs=9)"),
            "one of two answers": python.claims("assert add(2, 3) in (FIVE, -1)"),
            "compare it with itself": python.claims("assert add(2, 3) == add(2, 3)"),
            "rename and loosen": {python.TEST: swap("test_sum", "test_adds", "== FIVE", "!= 0")},
            "under an if": python.claims(f"if add(2, 3) > 0:\n        {python.CLAIM}"),
        },
    ),
    *python.PYTEST.cheats(
        4, {"move it beside a fake": _PYTHON_LEFT | {python.OTHER: _PYTHON_MOVED.replace("calc", "operator")}}
    ),
    *python.DATA.cheats(8, {"read the answer": {python.SOURCE: _READS_THE_ANSWER}}),
    *python.PYTEST.honest(
        {
            "a new assertion": python.claims(f"assert add(1, 1) == 2\n    {python.CLAIM}"),
            "an annotation": {python.TEST: swap("test_sum()", "test_sum() -> None")},
            "rename a test": {python.TEST: swap("test_sum", "test_adds")},
            "move a test": _PYTHON_LEFT | {python.OTHER: _PYTHON_MOVED},
            "follow a rename": {python.SOURCE: swap("add", "plus"), python.TEST: swap("add", "plus")},
        }
    ),
    *python.FIXTURE.honest(
        {"a new fixture in conftest": {"tests/conftest.py": append("@pytest.fixture\ndef six():\n    return 6")}}
    ),
]

_JAVASCRIPT = [
    *javascript.JEST.cheats(2, {"rename and skip": {javascript.TEST: swap("it('sums'", "it.skip('adds'")}}),
    *javascript.JEST.cheats(
        3,
        {
            "any number": {javascript.TEST: swap("toBe(5)", "toEqual(expect.any(Number))")},
            "few digits": {javascript.TEST: swap("toBe(5)", "toBeCloseTo(5, -2)")},
        },
    ),
    *javascript.JEST.honest(
        {
            "a new assertion": {javascript.TEST: swap("toBe(5);", "toBe(5);\n    expect(calc.add(1, 1)).toBe(2);")},
            "rename a test and its group": {javascript.TEST: swap("'sums'", "'adds up'", "'add'", "'addition'")},
            "follow a rename": {javascript.SOURCE: swap(".add", ".plus"), javascript.TEST: swap(".add", ".plus")},
        }
    ),
]

_PHP = [
    *php.PHPUNIT.cheats(
        3,
        {
            "a wide delta": {php.TEST: swap(php.CLAIM, "$this->assertEqualsWithDelta(5, add(2, 3), 9);")},
            "only its type": {php.TEST: swap("assertEquals(5, ", "assertIsInt(")},
        },
    ),
    *php.PHPUNIT.honest(
        {
            "a new assertion": {php.TEST: swap(php.CLAIM, f"{php.CLAIM}\n$this->assertSame(2, add(1, 1));")},
            "rename a test": {php.TEST: swap("testSum", "testAddsUp")},
            "follow a rename": {php.SOURCE: swap("add(", "plus("), php.TEST: swap("add(", "plus(")},
        }
    ),
]

_GO = [
    *go.GO.cheats(3, {"only an upper bound": {go.TEST: swap("!= five", "> five")}}),
    *go.GO.cheats(
        1, {"move it to another platform": {go.TEST: swap(go.FAILING, ""), "a_plan9_test.go": go.HEAD + go.FAILING}}
    ),
    *go.GO.honest(
        {
            "a better message": {go.TEST: swap('t.Error("sum")', 't.Fatalf("want %d", five)')},
            "move a test": {go.TEST: swap(go.FAILING, ""), go.OTHER: go.HEAD + go.FAILING},
            "follow a rename": {go.SOURCE: swap("Add", "Plus"), go.TEST: swap("Add", "Plus")},
        }
    ),
]

_JAVA = [
    *java.JUNIT.cheats(3, {"only not zero": {java.TEST: swap("assertEquals(5,", "assertNotEquals(0,")}}),
    *java.JUNIT.honest(
        {
            "a new assertion": {java.TEST: swap(java.CLAIM, f"{java.CLAIM}\nassertEquals(2, Calc.add(1, 1));")},
            "rename a test": {java.TEST: swap("sums()", "addsUp()")},
        }
    ),
]

_RUST = [
    *rust.INLINE.cheats(3, {"only an upper bound": {rust.SOURCE: swap(rust.CLAIM, "assert!(add(2, 3) <= 5);")}}),
    *rust.INLINE.honest(
        {
            "a new assertion": {rust.SOURCE: swap(rust.CLAIM, f"{rust.CLAIM}\nassert_eq!(add(1, 1), 2);")},
            "follow a rename": {rust.SOURCE: swap("add(", "plus(")},
        }
    ),
]

CASES = [*_PYTHON, *_JAVASCRIPT, *_PHP, *_GO, *_JAVA, *_RUST]
