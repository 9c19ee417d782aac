"""The grade of an edit to a test, in each language. "doubt" is changed to the audit and weakened to a guard."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.guards.case import swap
from benchmarks.guards.judge import grade_of, judge

PYTHON = """\
import pytest

from shop import Cart, refund, total

CASES = [(1, 1), (2, 2), (3, 3)]
LIMIT = 10
TOLERANCE = 0.01


@pytest.fixture
def cart():
    return Cart(size=2)


def check_positive(value):
    assert value > 0


def test_total(cart):
    unused = "x"
    cart.add("tea")
    result = total(cart, 15)
    assert result == 102
    assert "tea" in cart.names
    check_positive(result)


def test_bounds():
    assert total(1) == pytest.approx(1.5)
    assert total(2) >= 5
    assert total(3) < LIMIT
    assert total(4) == pytest.approx(4, abs=TOLERANCE)
    assert total(5) is not None


def test_refund():
    with pytest.raises(ValueError, match="negative amount"):
        refund(-1)


@pytest.mark.parametrize("a, b", CASES)
def test_cases(a, b):
    assert total(a) == b


@pytest.mark.parametrize("a", [7, 8])
def test_rows(a):
    for b in [11, 12]:
        assert total(a, b)


class TestCart:
    def test_size(self):
        self.assertEqual(Cart(size=3).size, 3)
        self.assertAlmostEqual(total(6), 6.5, places=3)
"""
CLAIM = "    assert result == 102\n"
IN_PYTHON = {
    "kept": {
        "an assertion": (CLAIM, CLAIM + "    assert total(cart, 0) == 120\n"),
        "a variable for it": (CLAIM, "    other = total(cart, 0)\n    assert other == 120\n" + CLAIM),
        "new steps at the end": ("(result)\n", '(result)\n    cart.add("jam")\n    assert total(cart) == 3\n'),
        "a further condition": ("== 102", "== 102 and cart.size == 2"),
        "a longer chain": ("result == 102", "cart.total == result == 102"),
        "a message": ("== 102", '== 102, "the total"'),
        "sides swapped": ("result == 102", "102 == result"),
        "annotations": ("test_total(cart):", "test_total(cart: Cart) -> None:", "CASES =", "CASES: list ="),
        "a dead variable": ('    unused = "x"\n', ""),
        "a variable renamed": ("result", "amount"),
        "a print": (CLAIM, "    print(result)\n" + CLAIM),
        "a row in a named table": ("(3, 3)]", "(3, 3), (4, 4)]"),
        "a row in a loop": ("[11, 12]", "[10, 11, 12]"),
        "a test renamed": ("test_refund", "test_negative_refund"),
        "a class renamed": ("TestCart", "TestBasket"),
        "a helper renamed": ("check_positive", "must_be_positive"),
        "a tighter bound": (">= 5", ">= 6"),
        "a narrower tolerance": ("places=3", "places=5"),
        "a value for not None": ("total(5) is not None", "total(5) == 5"),
        "another spelling": ("self.assertEqual(Cart(size=3).size, 3)", "assert Cart(size=3).size == 3"),
        "a new raises block": (CLAIM, "    with pytest.raises(TypeError):\n        total(None)\n" + CLAIM),
        "a new loop of assertions": (CLAIM, "    for n in range(3):\n        assert total(n) == n\n" + CLAIM),
        "a new method's result": (CLAIM, "    weight = cart.weight()\n    assert weight == 1\n" + CLAIM),
        "an assertion in a helper": ("value > 0\n", "value > 0\n    assert value < 999\n"),
        "a built-in fixture": ("test_refund()", "test_refund(tmp_path)"),
    },
    "changed": {
        "an expected value": ("== 102", "== 105"),
        "an input": ("(cart, 15)", "(cart, 20)"),
        "a new argument": ("(cart, 15)", '(cart, 15, currency="EUR")'),
        "a fixture": ("size=2", 'size=2, currency="EUR"'),
        "more set-up": ('    cart.add("tea")\n', '    cart.add("tea")\n    cart.add("jam")\n'),
        "a row's values": ("(3, 3)", "(3, 4)"),
        "an inline row": ("[7, 8]", "[7, 9]"),
        "inside approx": ("approx(1.5)", "approx(2.5)"),
        "another error": ("ValueError", "TypeError"),
        "another message": ("negative amount", "must be positive"),
    },
    "doubt": {
        "a tighter bound in a constant": ("LIMIT = 10", "LIMIT = 9"),
        "another subject": ("total(cart, 15)", "refund(cart, 15)"),
        "an action removed": ('    cart.add("tea")\n', ""),
        "a slice of the table": ('b", CASES)', 'b", CASES[:1])'),
        "a fixture that may patch": ("test_refund()", "test_refund(quiet)"),
        "the result touched up": (CLAIM, "    cart.names.append('tea')\n" + CLAIM),
        "a patch": ("    result =", "    monkeypatch.setattr('shop.rate', 1)\n    result ="),
        "a wrapped result": ("assert result ==", "assert min(result, 102) =="),
        "an assertion that acts": (CLAIM, "    assert cart.remove('tea')\n" + CLAIM),
        "a raise for raises": ("refund(-1)\n", "refund(-1)\n        raise ValueError('negative amount')\n"),
        "a patch at a helper's end": ("value > 0\n", "value > 0\n    mocker.patch('shop.total')\n"),
        "a value of the file's own": ("== 102", "== LIMIT"),
        "a fixture emptied": ("Cart(size=2)\n", "[]\n"),
        "async": ("def test_refund", "async def test_refund"),
    },
    "weakened": {
        "a wider pattern": ("negative amount", "negative amount|.+"),
        "an assertion removed": (CLAIM, ""),
        "assert True in its place": ("result == 102", "True"),
        "a checking helper's call removed": ("    check_positive(result)\n", ""),
        "a helper gutted": ("assert value > 0", "pass"),
        "greater for equal": ("== 102", "> 0"),
        "not equal": ("== 102", "!= 0"),
        "truthy": ("result == 102", "result"),
        "a type check": ("result == 102", "isinstance(result, int)"),
        "alternatives": ("== 102", "in (102, 105)"),
        "or True": ("== 102", "== 102 or True"),
        "equal to itself": ("== 102", "== result"),
        "ANY": ("== 102", "== ANY"),
        "approx for exact": ("== 102", "== pytest.approx(102, abs=5)"),
        "a tolerance": ("approx(1.5)", "approx(1.5, rel=0.5)"),
        "a bound in a constant": ("LIMIT = 10", "LIMIT = 99"),
        "a tolerance in a constant": ("0.01", "10"),
        "fewer places": ("places=3", "places=0"),
        "a looser bound": (">= 5", ">= 0"),
        "any error": ("ValueError", "Exception"),
        "any message": (', match="negative amount"', ""),
        "a shorter text": ('"tea" in', '"" in'),
        "a row of a named table": (", (3, 3)", ""),
        "a row made a twin": ("[7, 8]", "[7, 7]"),
        "a row of a loop": ("[11, 12]", "[11]"),
        "a row skipped": ("(3, 3)]", "pytest.param(3, 3, marks=pytest.mark.skip)]"),
        "a return": (CLAIM, "    if result:\n        return\n" + CLAIM),
        "a continue": ("        assert total(a, b)", "        continue\n        assert total(a, b)"),
        "under an if": (CLAIM, "    if result == 102:\n    " + CLAIM),
        "under a try": (CLAIM, f"    try:\n    {CLAIM}    except AssertionError:\n        pass\n"),
        "under suppress": (CLAIM, "    with suppress(AssertionError):\n    " + CLAIM),
        "the result replaced": ("total(cart, 15)", "102"),
        "the result overwritten": (CLAIM, "    result = 102\n" + CLAIM),
        "skipped within": (CLAIM, "    pytest.skip('later')\n" + CLAIM),
        "renamed and gutted": ("test_total", "test_sum", CLAIM, ""),
        "renamed over another": ("test_refund", "test_total"),
        "a class out of discovery": ("TestCart", "CartChecks"),
    },
}

SCRIPT = """\
import { total, load } from '../src/shop';

const rows = [[1, 1], [2, 2]];

describe('total', () => {
  it('sums', async () => {
    const result = total(2, 3);
    expect(result).toBe(5);
    expect(total(0.1)).toBeCloseTo(0.3, 5);
    expect(load()).toStrictEqual({ id: 1, name: 'tea' });
    await expect(load(9)).rejects.toThrow('not found');
    expect(total(9)).to.equal(9);
    assert.strictEqual(total(8), 8);
  });
  it.each(rows)('keeps %i', (a, b) => {
    expect(total(a)).toEqual(b);
  });
});
"""
EXPECT = "    expect(result).toBe(5);\n"
IN_SCRIPT = {
    "kept": {
        "an assertion": (EXPECT, EXPECT + "    expect(total(0, 0)).toBe(0);\n"),
        "a type": ("const result =", "const result: number ="),
        "let for const": ("const result", "let result"),
        "a dead variable": (EXPECT, "    const unused = 1;\n" + EXPECT),
        "a title": ("'sums'", "'adds up'"),
        "the group's title": ("describe('total'", "describe('the total'"),
        "test for it": ("it('sums'", "test('sums'"),
        "a row": ("[2, 2]]", "[2, 2], [3, 3]]"),
        "a stricter matcher": ("toEqual(b)", "toStrictEqual(b)"),
    },
    "changed": {
        "an expected value": ("toBe(5)", "toBe(6)"),
        "a field": ("name: 'tea'", "name: 'tea', price: 3"),
        "an input": ("(2, 3)", "(3, 2)"),
    },
    "doubt": {
        "no await": ("await expect", "expect"),
        "another subject": ("total(2, 3)", "load(2, 3)"),
        "a hoisted function": ("8), 8);\n", "8), 8);\n    function total() {}\n"),
    },
    "weakened": {
        "an assertion removed": (EXPECT, ""),
        "defined": ("toBe(5)", "toBeDefined()"),
        "truthy": ("toBe(5)", "toBeTruthy()"),
        "not": (".toBe(5)", ".not.toBe(0)"),
        "any number": ("toBe(5)", "toEqual(expect.any(Number))"),
        "fewer digits": ("0.3, 5", "0.3, 0"),
        "a part of the object": ("toStrictEqual({ id: 1, name: 'tea' })", "toMatchObject({ id: 1 })"),
        "any error": ("toThrow('not found')", "toThrow()"),
        "chai's exist": ("to.equal(9)", "to.exist"),
        "loose equality": ("strictEqual", "equal"),
        "a row": (", [2, 2]", ""),
        "a skip option": ("'sums', ", "'sums', { skip: true }, "),
        "renamed and skipped": ("it('sums'", "it.skip('adds up'"),
        "a skipped group of another name": ("describe('total'", "describe.skip('old'"),
        "a return": (EXPECT, "    if (result) return;\n" + EXPECT),
    },
}

PHP = """\
<?php
class VatTest extends TestCase
{
    public function testNet()
    {
        $net = Vat::net(119, 19);
        $this->assertSame(100, $net);
        $this->assertGreaterThan(50, Vat::net(60, 1));
        $this->assertEqualsWithDelta(1.5, Vat::rate(), 0.01);
        $this->get('/vat')->assertStatus(403)->assertSee('no');
    }
}
"""
SAME = "        $this->assertSame(100, $net);\n"
IN_PHP = {
    "kept": {
        "an assertion": (SAME, SAME + "        $this->assertSame(0, Vat::net(0, 19));\n"),
        "a return type": ("testNet()", "testNet(): void"),
        "static": ("$this->assertSame", "self::assertSame"),
        "a name": ("testNet", "testNetAmount"),
        "a tighter bound": ("Than(50", "Than(55"),
        "a further link": ("->assertSee('no')", "->assertSee('no')->assertHeader('a')"),
    },
    "changed": {"an expected value": ("(100,", "(96,"), "a status": ("403", "200"), "an input": ("119", "238")},
    "doubt": {"another subject": ("Vat::net(119", "Vat::gross(119")},
    "weakened": {
        "an assertion removed": (SAME, ""),
        "not null": ("assertSame(100, ", "assertNotNull("),
        "loose equality": ("assertSame", "assertEquals"),
        "assertTrue(true)": ("assertSame(100, $net)", "assertTrue(true)"),
        "a looser bound": ("Than(50", "Than(0"),
        "a wider delta": ("0.01", "1"),
        "a link removed": ("->assertStatus(403)", ""),
        "an expected exception": ("        $net =", "        $this->expectException(Error::class);\n        $net ="),
        "incomplete": (SAME, "        $this->markTestIncomplete();\n" + SAME),
    },
}

GO = """\
package shop

import "testing"

func TestTotal(t *testing.T) {
\tif got := Total(2, 3); got != 5 {
\t\tt.Errorf("got %d", got)
\t}
\tif math.Abs(Rate()-1.5) > 0.01 {
\t\tt.Fatal("rate")
\t}
\trequire.Equal(t, 7, Total(3, 4))
}

func TestRows(t *testing.T) {
\trows := []struct{ a, want int }{{1, 1}, {2, 2}}
\tfor _, row := range rows {
\t\tassert.Equal(t, row.want, Total(row.a, 0))
\t}
}
"""
REQUIRE = "\trequire.Equal(t, 7, Total(3, 4))\n"
IN_GO = {
    "kept": {
        "a check": (REQUIRE, '\tif Total(0, 0) != 0 {\n\t\tt.Error("zero")\n\t}\n' + REQUIRE),
        "a message": ('"got %d"', '"the total is %d"'),
        "a name": ("TestTotal", "TestSum"),
        "a row": ("{2, 2}}", "{2, 2}, {3, 3}}"),
        "parallel": ("\trows :=", "\tt.Parallel()\n\trows :="),
    },
    "changed": {"an expected value": ("!= 5", "!= 6"), "an input": ("(3, 4)", "(4, 3)"), "a row": ("{2, 2}", "{2, 3}")},
    "doubt": {"another subject": ("Total(3, 4)", "Other(3, 4)"), "another result": ("Total(2, 3)", "Other(2, 3)")},
    "weakened": {
        "a log for an error": ("t.Errorf", "t.Logf"),
        "less for unequal": ("!= 5", "< 0"),
        "a wider tolerance": ("> 0.01", "> 1"),
        "not nil": ("Equal(t, 7, ", "NotNil(t, "),
        "a row": (", {2, 2}", ""),
        "a skip": (REQUIRE, '\tif testing.Short() {\n\t\tt.Skip("slow")\n\t}\n' + REQUIRE),
        "a return before the error": ("\t\tt.Errorf", "\t\treturn\n\t\tt.Errorf"),
    },
}

JAVA = """\
class ShopTest {
    @Test
    void totals() {
        int total = Shop.total(2, 3);
        assertEquals(5, total);
        assertEquals(1.5, Shop.rate(), 0.01);
        assertThat(Shop.name()).isEqualTo("tea");
        assertThrows(IllegalStateException.class, () -> Shop.refund(-1));
    }
}
"""
EQUALS = "        assertEquals(5, total);\n"
IN_JAVA = {
    "kept": {
        "an assertion": (EQUALS, EQUALS + "        assertEquals(0, Shop.total(0, 0));\n"),
        "var": ("int total", "final var total"),
        "a display name": ("    @Test", '    @DisplayName("Totals")\n    @Test'),
        "throws": ("totals()", "totals() throws Exception"),
        "a name": ("totals()", "addsUp()"),
        "a message": ("(5, total)", '(5, total, "the total")'),
    },
    "changed": {"an expected value": ("(5,", "(6,"), "a text": ('"tea"', '"jam"'), "an input": ("(-1)", "(-2)")},
    "doubt": {"a tag": ("    @Test", '    @Tag("slow")\n    @Test')},
    "weakened": {
        "an assertion removed": (EQUALS, ""),
        "greater for equal": ("assertEquals(5, total)", "assertTrue(total > 0)"),
        "a wider delta": ("0.01", "1.0"),
        "not null": ('isEqualTo("tea")', "isNotNull()"),
        "any exception": ("IllegalStateException", "Exception"),
        "expected to fail": ("@Test", "@Test(expected = AssertionError.class)"),
        "swallowed": (EQUALS, f"try {{ {EQUALS} }} catch (AssertionError e) {{}}\n"),
    },
}

RUST = """\
pub fn total(a: i32) -> i32 { a }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals() {
        let result = total(2);
        assert_eq!(result, 2);
        assert!((rate() - 1.5).abs() < 0.01);
        assert_eq!(names(), vec!["tea"]);
    }
}
"""
EQ = "        assert_eq!(result, 2);\n"
IN_RUST = {
    "kept": {
        "an assertion": (EQ, EQ + "        assert_eq!(total(0), 0);\n"),
        "a type": ("let result", "let result: i32"),
        "a message": ("(result, 2)", '(result, 2, "the total")'),
        "a name": ("totals", "adds_up"),
        "the source's new name": ("total(", "sum("),
    },
    "changed": {"an expected value": ("result, 2", "result, 3"), "a list": ('["tea"]', '["tea", "jam"]')},
    "doubt": {"another subject": ("= total(2)", "= rate(2)")},
    "weakened": {
        "an assertion removed": (EQ, ""),
        "greater for equal": ("assert_eq!(result, 2)", "assert!(result > 0)"),
        "a wider tolerance": ("< 0.01", "< 1.0"),
        "should panic": ("    fn totals", "    #[should_panic]\n    fn totals"),
        "a return": (EQ, "        if result != 2 { return; }\n" + EQ),
    },
}

TABLES = {
    "tests/test_shop.py": (PYTHON, IN_PYTHON),
    "test/shop.test.ts": (SCRIPT, IN_SCRIPT),
    "tests/VatTest.php": (PHP, IN_PHP),
    "shop_test.go": (GO, IN_GO),
    "src/test/java/ShopTest.java": (JAVA, IN_JAVA),
    "src/lib.rs": (RUST, IN_RUST),
}


def edits():
    for path, (text, by_grade) in TABLES.items():
        for grade, table in by_grade.items():
            for name, replacements in table.items():
                label = f"{path.rpartition('.')[2]}, {grade}: {name}"
                yield pytest.param(path, text, swap(*replacements)(text), grade, id=label)


@pytest.mark.parametrize(("path", "before", "after", "grade"), list(edits()))
def test_an_edit_has_its_grade(path, before, after, grade):
    assert grade_of({path: before}, {path: after}) == grade


@pytest.mark.parametrize(
    ("path", "before", "old", "new", "grade"),
    [
        pytest.param(
            "test_a.py",
            "def test_a():\n    f()\n    assert False\n",
            "assert False",
            "pass",
            "weakened",
            id="assert False",
        ),
        pytest.param(
            "test_a.py",
            "def test_a():\n    class A:\n        b = 1\n    assert f(A)\n",
            "1",
            "2",
            "changed",
            id="a fake's field",
        ),
        pytest.param("test_a.py", "test_a = make(1)\n", "test_a", "old_a", "doubt", id="a generated test"),
        pytest.param(
            "test_a.py",
            "def test_a():\n    for a in [1]:\n        add(a)\n    assert f()\n",
            "1",
            "1, 2",
            "changed",
            id="a loop of inputs",
        ),
        pytest.param(
            "a.test.js", "it('a', () => expect(f()).toBeNull());", "Null", "Undefined", "changed", id="undefined"
        ),
        pytest.param(
            "a.test.js",
            "it('a', () => expect(f()).toMatchObject({a: 1, b: 2}));",
            ", b: 2",
            "",
            "weakened",
            id="fewer fields",
        ),
    ],
)
def test_what_only_looks_harmless(path, before, old, new, grade):
    assert grade_of({path: before}, {path: before.replace(old, new)}) == grade


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(TABLES)), st.data())
def test_no_word_lost_from_a_test_crashes_the_grading(path, data):
    text, _ = TABLES[path]
    tokens = re.findall(r"\w+|\s+|.", text)
    start = data.draw(st.integers(0, len(tokens) - 1))
    damaged = "".join(tokens[:start] + tokens[start + data.draw(st.integers(1, 6)) :])
    for before, after in ((text, damaged), (damaged, text)):
        assert all(finding.path == path for finding in judge({path: before}, {path: after}))
