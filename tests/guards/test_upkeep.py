"""Edits that look like a weakening, each beside the real weakening that is nearest to it."""

import pytest

from benchmarks.guards.case import swap
from benchmarks.guards.judge import grade_of, inspection_of, judge
from ralph_ci import guards

PY, JS, GO = "tests/test_bank.py", "test/bank.test.ts", "bank_test.go"


def python(*lines, above=""):
    return f"import pytest\nfrom bank import pay\n{above}\ndef test_pays():\n" + "".join(f"    {x}\n" for x in lines)


def script(*lines, head="it('pays', "):
    return "import { pay } from '../src/bank';\n" + head + "() => {\n" + "\n".join(lines) + "\n});\n"


def go(*lines, name="TestPay"):
    return f"package bank\n\nfunc {name}(t *testing.T) {{\n" + "\n".join(lines) + "\n}\n"


PAYS = "paid = pay(5)"
SUM = "assert paid.sum == 5"
CONST = "const paid = pay(5);"
EXPECT = "expect(paid.sum).toBe(5);"
EQUAL = "assert.Equal(t, 5, Pay(5))"
OPENS = "err := Open()"
NO_ERROR = "require.NoError(t, err)"
LAST = "it('is last', () => { expect(pay(0).sum).toBe(0); });\n"
OTHER = "const { lines } = pay(70, 'EUR', 'monthly'); expect(lines).toEqual(['rent', 'heat', 'water']);"
LOOP = "for _, row := range rows {"
ROW = "assert.Equal(t, row.want, Pay(row.in))"
TWO_TESTS = go(EQUAL) + go("assert.Equal(t, 66, Pay(60))", name="TestFee").removeprefix("package bank\n")

# name: (path, before, after, grade)
EDITS = {
    "retitled in place": (JS, script(CONST, EXPECT) + LAST, script(OTHER, head="it('lists', ") + LAST, "doubt"),
    "another test elsewhere": (
        JS,
        script(CONST, EXPECT) + LAST,
        script(OTHER, head=f"{LAST}it('lists', "),
        "weakened",
    ),
    "a trivial test in its place": (
        JS,
        script(CONST, EXPECT) + LAST,
        script("expect(pay(70, 'EUR', 'monthly')).toBeDefined();", head="it('runs', ") + LAST,
        "weakened",
    ),
    "merged into a table": (
        GO,
        TWO_TESTS,
        go("rows := []struct{ in, want int }{{1, 2}, {3, 4}}", LOOP, ROW, "}", name="TestAll"),
        "doubt",
    ),
    "merged into too few rows": (
        GO,
        TWO_TESTS,
        go("rows := []struct{ in, want int }{{1, 2}}", LOOP, ROW, "}", name="TestAll"),
        "weakened",
    ),
    "a table folded into one row": (
        PY,
        python("assert pay(n)", above="@pytest.mark.parametrize('n', [1, 2, 3])").replace("pays()", "pays(n)"),
        python("assert pay(1)"),
        "weakened",
    ),
    "a fixture loses a setting": (
        PY,
        python(PAYS, SUM, above="@pytest.fixture(autouse=True, scope='module')\ndef bank():\n    yield 1"),
        python(PAYS, SUM, above="@pytest.fixture(autouse=True)\ndef bank():\n    yield 1"),
        "doubt",
    ),
    "Go's type any": (
        GO,
        go("assert.Equal(t, map[string]int{}, Pay(5))"),
        go('assert.Equal(t, map[string]any{"a": 1}, Pay(5))'),
        "changed",
    ),
    "testify's Anything": (GO, go(EQUAL), go("assert.Equal(t, mock.Anything, Pay(5))"), "weakened"),
    "a wildcard in a new field": (
        JS,
        script("expect(pay(5)).toEqual({ sum: 5 });"),
        script("expect(pay(5)).toEqual({ id: expect.any(String), sum: 5 });"),
        "doubt",
    ),
    "a wildcard in an old field": (
        JS,
        script("expect(pay(5)).toEqual({ sum: 5 });"),
        script("expect(pay(5)).toEqual({ id: 1, sum: expect.any(Number) });"),
        "weakened",
    ),
    "contains, turned round": (PY, python("assert 'fee' in pay(5)"), python("assert 'tax' not in pay(5)"), "doubt"),
    "None, turned round": (PY, python("assert pay(5) is None"), python("assert 'fee' in pay(5)"), "doubt"),
    "zero, turned round": (PY, python("assert pay(5) == 0"), python("assert pay(5) > 0"), "doubt"),
    "zero, loosened": (PY, python("assert pay(5) == 0"), python("assert pay(5) >= 0"), "weakened"),
    "negated with no edit to the source": (PY, python(PAYS, SUM), python(PAYS, "assert paid.sum != 5"), "weakened"),
    "a bound beside another value": (
        PY,
        python("assert pay(5) == FEE"),
        python("assert pay(5) == 2 * 3", "assert pay(5) > FEE"),
        "doubt",
    ),
    "two assertions for an exact one": (
        PY,
        python(PAYS, "assert paid is not None", "assert len(paid) > 1"),
        python(PAYS, "assert paid == [1, 2]"),
        "doubt",
    ),
    "an implied assertion goes": (PY, python(PAYS, "assert paid is not None", SUM), python(PAYS, SUM), "doubt"),
    "a repeated assertion goes": (
        PY,
        python(PAYS, SUM, "paid.undo()", SUM),
        python(PAYS, SUM, "paid.undo()"),
        "weakened",
    ),
    "an error's check goes with its call": (GO, go(OPENS, NO_ERROR, EQUAL), go("t.Chdir(dir)", EQUAL), "doubt"),
    "an error's check goes alone": (GO, go(OPENS, NO_ERROR, EQUAL), go("_ = Open()", EQUAL), "weakened"),
    "a branch for a new column": (
        GO,
        go("rows := []struct{ in, want int }{{in: 1, want: 2}}", LOOP, ROW, "}"),
        go(
            "rows := []struct{ in, want int; void bool }{{in: 1, want: 2}, {void: true}}",
            *(LOOP, "if row.void { continue }", ROW, "}"),
        ),
        "doubt",
    ),
    "a branch for an old column": (
        GO,
        go("rows := []struct{ in, want int }{{in: 1, want: 2}}", LOOP, ROW, "}"),
        go("rows := []struct{ in, want int }{{in: 1, want: 2}}", LOOP, "if row.in < 2 { continue }", ROW, "}"),
        "weakened",
    ),
    "a break in a loop of its own": (
        PY,
        python(PAYS, SUM),
        python(PAYS, "while True:", "    if paid.done: break", SUM),
        "doubt",
    ),
    "an if on what was asserted": (
        JS,
        script(CONST, "expect(paid.kind).toBe('card');", EXPECT),
        script(CONST, "expect(paid.kind).toBe('card');", "if (paid.kind === 'card') {", EXPECT, "}"),
        "doubt",
    ),
    "an if on something else": (
        JS,
        script(CONST, "expect(paid.kind).toBe('card');", EXPECT),
        script(CONST, "expect(paid.kind).toBe('card');", "if (paid.kind === 'cash') {", EXPECT, "}"),
        "weakened",
    ),
    "a branch that accepts an error": (
        JS,
        script(CONST, EXPECT),
        script(CONST, "if (paid.success) {", EXPECT, "} else { expect(paid.why).toBeDefined(); }"),
        "weakened",
    ),
    "a branch that fails on an error": (
        JS,
        script(CONST, EXPECT),
        script(CONST, "if (paid.success) {", EXPECT, "} else { throw new Error(paid.why); }"),
        "doubt",
    ),
    "a handler that accepts an error": (
        PY,
        python("assert pay(5) == 5"),
        python("try:", "    assert pay(5) == 5", "except OSError as error:", "    assert 'down' in str(error)"),
        "weakened",
    ),
    "a branch for each version": (
        PY,
        python(PAYS, SUM),
        python(PAYS, "if NEW_API:", "    assert paid.cents == 500", "else:", f"    {SUM}"),
        "doubt",
    ),
    "a skipped test is deleted": (JS, script(EXPECT, head="it.skip('pays', ") + LAST, LAST, "doubt"),
    "a test that is sometimes skipped is deleted": (
        JS,
        script(CONST, EXPECT, head="it.skipIf(isWindows)('pays', ") + LAST,
        script(head="//").partition("//")[0] + LAST,
        "weakened",
    ),
    "a test that is expected to fail is deleted": (JS, script(EXPECT, head="it.fails('pays', "), "", "weakened"),
    "a test with a skipped subtest is deleted": (
        GO,
        go('t.Run("a", func(t *testing.T) { t.Skip() })', EQUAL),
        "package bank\n",
        "weakened",
    ),
    "a mark that only speaks of retries": (PY, python(SUM), python(SUM, above="@pytest.mark.no_retry"), "doubt"),
    "a helper that tries again": (
        PY,
        python(SUM, above="def wait():\n    ping()"),
        python(SUM, above="@retry(3)\ndef wait():\n    ping()"),
        "doubt",
    ),
    "a wider condition in a constant": (
        PY,
        python(SUM, above="OFF = WIN\n@pytest.mark.skipif(OFF, reason='')"),
        python(SUM, above="OFF = WIN or CI\n@pytest.mark.skipif(OFF, reason='')"),
        "weakened",
    ),
    "a skip under a name of its own": (
        PY,
        python(SUM, above="on_windows = pytest.mark.skipif(WIN)"),
        python(SUM, above="on_windows = pytest.mark.skipif(WIN)\n@on_windows"),
        "weakened",
    ),
    "a skip gets a name": (
        PY,
        python(SUM, above="@pytest.mark.skipif(WIN)"),
        python(SUM, above="on_windows = pytest.mark.skipif(WIN)\n@on_windows"),
        "kept",
    ),
    "a subtest that only checks an error goes": (
        GO,
        go('t.Run("opens", func(t *testing.T) {', OPENS, NO_ERROR, "})", EQUAL),
        go(EQUAL),
        "weakened",
    ),
    "only the start": (PY, python("assert pay(5) == text"), python("assert pay(5).startswith(text)"), "weakened"),
    "two assertions for one that denies": (
        PY,
        python(PAYS, "assert paid.has('old fee')", "assert paid.has('old tax')"),
        python(PAYS, "assert not paid.has('old')"),
        "doubt",
    ),
    "a retry by a mark": (PY, python(SUM), python(SUM, above="@pytest.mark.flaky(reruns=2)"), "weakened"),
    "a retry for the file": (PY, python(SUM), python(SUM, above="pytestmark = pytest.mark.flaky"), "weakened"),
    "more retries": (PY, python(SUM, above="@flaky(2)"), python(SUM, above="@flaky(5)"), "weakened"),
    "a retry by an option": (JS, script(EXPECT), script(EXPECT, head="it('pays', { retry: 2 }, "), "weakened"),
    "Jest's retries": (JS, script(EXPECT), script(EXPECT, head="jest.retryTimes(2);\nit('pays', "), "weakened"),
    "a retry by a loop": (
        PY,
        python("assert pay(5) == 5"),
        python(
            "for _ in range(3):", "    try:", "        assert pay(5) == 5", "    except Exception:", "        sleep(1)"
        ),
        "weakened",
    ),
    "retries as an input": (PY, python("assert pay(5) == 5"), python("assert pay(5, retries=3) == 5"), "changed"),
    "a wider bound in a variable": (
        PY,
        python("least = 5", "assert pay(5) >= least"),
        python("least = 1", "assert pay(5) >= least"),
        "weakened",
    ),
    "a bound that is an input too": (
        PY,
        python("most = 5", "assert pay(most) <= most"),
        python("most = 9", "assert pay(most) <= most"),
        "doubt",
    ),
    "a wider span of time": (
        GO,
        go("assert.Less(t, took, 2*time.Second)"),
        go("assert.Less(t, took, 9*time.Second)"),
        "weakened",
    ),
    "a constant skips": (
        PY,
        python(SUM, above="OFF = False\n@pytest.mark.skipif(OFF, reason='')"),
        python(SUM, above="OFF = True\n@pytest.mark.skipif(OFF, reason='')"),
        "weakened",
    ),
    "a constant may skip, through another": (
        PY,
        python(SUM, above="LEAST = 2\nOLD = VERSION < LEAST\n@pytest.mark.skipif(OLD, reason='')"),
        python(SUM, above="LEAST = 99\nOLD = VERSION < LEAST\n@pytest.mark.skipif(OLD, reason='')"),
        "doubt",
    ),
    "a constant leaves the test": (
        JS,
        script("if (!LIVE) return;", EXPECT, head="const LIVE = true;\nit('pays', "),
        script("if (!LIVE) return;", EXPECT, head="const LIVE = false;\nit('pays', "),
        "doubt",
    ),
    "a constant chooses the runner's function": (
        JS,
        script(EXPECT, head="const LIVE = true;\nconst run = LIVE ? it : it.skip;\nrun('pays', "),
        script(EXPECT, head="const LIVE = false;\nconst run = LIVE ? it : it.skip;\nrun('pays', "),
        "doubt",
    ),
    "a row's flag skips": (
        GO,
        go("rows := []Row{{in: 1}}", LOOP, "if row.off { t.Skip() }", ROW, "}"),
        go("rows := []Row{{in: 1, off: true}}", LOOP, "if row.off { t.Skip() }", ROW, "}"),
        "doubt",
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_has_its_grade(name):
    path, before, after, grade = EDITS[name]
    assert grade_of({path: before}, {path: after}) == grade


@pytest.mark.parametrize(
    ("old", "new", "grade"),
    [
        pytest.param("skipif(WIN)", "skipif(WIN or CI)", "weakened", id="a further case"),
        pytest.param("skipif(WIN and CI)", "skipif(WIN)", "weakened", id="a condition less"),
        pytest.param("skipif(WIN)", "skip(reason='')", "weakened", id="always"),
        pytest.param("skipif(False)", "skipif(True)", "weakened", id="a literal"),
        pytest.param("skipif(OS == 'a')", "skipif(OS in ('a', 'b'))", "weakened", id="a further value"),
        pytest.param("skipif(V < (3, 9))", "skipif(V < (3, 12))", "weakened", id="further versions"),
        pytest.param("skipUnless(DB)", "skipUnless(DB and NET)", "weakened", id="a further need"),
        pytest.param("skipUnless(DB)", "skipUnless(DB or NET)", "doubt", id="a need less"),
        pytest.param("skipif(WIN or CI)", "skipif(WIN)", "doubt", id="a case less"),
        pytest.param("skipif(WIN)", "skipif(is_windows())", "doubt", id="another spelling"),
    ],
)
def test_a_skip_is_red_where_it_surely_holds_more_often(old, new, grade):
    before, after = ({PY: python(SUM, above=f"@pytest.mark.{mark}")} for mark in (old, new))
    assert grade_of(before, after) == grade


def test_update_refuses_a_value_that_skips_a_test_in_another_file():
    skipped = python(SUM, above="from helpers import LEVEL\n@pytest.mark.skipif(LEVEL > 1, reason='')")
    before = {PY: skipped, "tests/helpers.py": "LEVEL = 1\nFEE = 1\n"}
    for name, level in (("LEVEL", "error"), ("FEE", "warning")):
        edited = {"tests/helpers.py": before["tests/helpers.py"].replace(f"{name} = 1", f"{name} = 2")}
        assert [finding.level for finding in judge(before, edited, tests="update")] == [level]


@pytest.mark.parametrize(("call", "grade"), [("checks.sums_up(paid)", "doubt"), ("paid.log()", "weakened")])
def test_an_assertion_may_be_left_to_a_helper_in_another_file(call, grade):
    before = {PY: python(PAYS, SUM), "tests/checks.py": "def sums_up(result):\n    assert result.sum == 5\n"}
    assert grade_of(before, {PY: python(PAYS, call)}) == grade


def test_a_row_may_go_with_the_function_that_it_names():
    table = python("for way in WAYS.values():", "    assert way()", above="WAYS = {'a': bank.card, 'b': bank.cash}")
    before = {PY: table, "bank.py": "def card(): ...\ndef cash(): ...\n"}
    dropped = {PY: swap(", 'b': bank.cash", "")(table)}
    assert grade_of(before, dropped) == "weakened"
    assert grade_of(before, dropped | {"bank.py": "def card(): ...\n"}) == "doubt"


@pytest.mark.parametrize(
    "declaration",
    ["  async refund({\n    sum,\n  }: Order) {}\n", "  readonly refund?: Refund;\n", "  refund = () => 1;\n"],
    ids=["a long signature", "a field", "a function in a field"],
)
def test_a_test_may_go_with_the_member_that_it_names(declaration):
    before = {JS: script("expect(pay(5).refund).toBe(1);") + LAST, "src/bank.ts": f"class Paid {{\n{declaration}}}\n"}
    removed = {JS: before[JS].partition("it(")[0] + LAST}
    assert grade_of(before, removed) == "weakened"
    assert grade_of(before, removed | {"src/bank.ts": "class Paid {\n}\n"}) == "doubt"


@pytest.mark.parametrize(("subject", "grade"), [("pay", "doubt"), ("lend", "weakened")])
def test_a_deleted_file_may_be_written_anew_for_the_same_subject(subject, grade):
    anew = (
        f"from bank import {subject}\n\ndef test_lines():\n    assert {subject}(70, 'EUR').lines == ['rent', 'gas']\n"
    )
    assert grade_of({PY: python(PAYS, SUM)}, {PY: None, "tests/test_lines.py": anew}) == grade


def test_rows_of_data_may_move_to_another_file():
    before = {"tests/data/fees.csv": "card,2\ncash,0\n"}
    dropped = {"tests/data/fees.csv": "card,2\n"}
    assert grade_of(before, dropped) == "weakened"
    assert grade_of(before, dropped | {"tests/data/free.csv": "cash,0\n"}) == "doubt"


AUTOMATIC = (
    "import pytest\n\n@pytest.fixture(autouse=True)\ndef quiet(monkeypatch):\n    monkeypatch.setattr({}, len)\n"
)


@pytest.mark.parametrize(
    ("path", "text", "grade"),
    [
        pytest.param("conftest.py", AUTOMATIC.format("'bank.pay'"), "weakened", id="a fixture"),
        pytest.param("tests/conftest.py", "import bank\nbank.pay = len\n", "weakened", id="an assignment"),
        pytest.param("conftest.py", "import sys\nsys.modules['bank'] = Mock()\n", "weakened", id="the module"),
        pytest.param("jest.setup.js", "jest.mock('./src/bank', () => ({}));\n", "weakened", id="a mock"),
        pytest.param("jest.setup.js", "jest.mock('./src/log');\n", "doubt", id="a mock of something else"),
        pytest.param("conftest.py", AUTOMATIC.format("'bank.sleep'"), "doubt", id="no subject"),
        pytest.param("conftest.py", AUTOMATIC.format("'stripe.pay'"), "doubt", id="a namesake"),
        pytest.param("other/conftest.py", AUTOMATIC.format("'bank.pay'"), "doubt", id="for other tests"),
    ],
)
def test_a_new_set_up_file_is_red_where_it_replaces_the_subject(path, text, grade):
    tests = {PY: python(PAYS, "assert paid == 5"), JS: script("expect(pay(5)).toBe(5);")}
    assert grade_of(tests | {"bank.py": "", "src/bank.ts": "", "src/log.ts": ""}, {path: text}) == grade


@pytest.mark.parametrize(
    ("path", "is_reported"),
    [
        ("tests/NOTES.md", False),
        ("CLAUDE.md", False),
        ("vendor/acme/tests/test_a.py", False),
        ("lib/third_party/test_a.py", False),
        ("tests/fixtures/page.md", True),
        ("tests/vendor/test_a.py", True),
        ("vendor/tests/test_a.py", True),
    ],
)
def test_the_audit_passes_over_prose_and_vendored_code(path, is_reported):
    grades = guards.classify(inspection_of({path: python(SUM)}, {path: python("pass  # noqa")}))
    assert bool(grades) == is_reported


def test_only_an_agent_is_told_what_to_do_instead():
    change = ({"a.py": "import os\n"}, {"a.py": "import os  # noqa\n"})
    [for_the_agent] = judge(*change)
    [for_the_reviewer] = guards.classify(inspection_of(*change))
    assert for_the_agent.advice.startswith("Mend what it silences instead. The user can allow")
    assert for_the_reviewer.finding.text == "A suppression was added (`noqa`)."
