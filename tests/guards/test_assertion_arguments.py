"""Of an assertion's arguments, only the message may change unseen."""

import pytest

from benchmarks.guards.judge import grade_of
from tests.guards.test_flaky_fixes import CS, GO, JAVA, JS, PY, RUST, file

# In each, `"X"` becomes `"Y"`.
GRADES = {
    "changed": [
        (JAVA, 'assertThat(pay(5), is("X"));'),
        (JAVA, 'assertThat("why", pay(5), Matchers.not(equalTo("X")));'),
        (JAVA, 'assertNotNull("why", pay("X"));'),
        (PY, 'assert_that(pay(5), equal_to("X"))'),
        (PY, 'assert_that(pay(5)).is_equal_to("X")'),
        (JS, 'assert.dom("a").exists({ text: "X" });'),
        (RUST, 'assert_that!(pay(5), eq("X"));'),
    ],
    "doubt": [
        (JAVA, 'assertEquals("X", pay(5), why);'),
        (JAVA, 'assertEquals(why, 1, pay("X"));'),
        (JAVA, 'assertTrue(why, pay("X"));'),
        (JAVA, 'assertThat(pay(5), rules.of("X"));'),
        (JS, 'disk.assertExists("X");'),
        (GO, 'assert.Equal(t, a, b, cmpopts.IgnoreFields("X"))'),
        (PY, 'assert_equal(pay(5), a, "why", ignore="X")'),
        (PY, 'assert_allclose(a, b, on_nan="X")'),
        (CS, 'Assert.Equal(a, Pay(5), Comparer("X"));'),
    ],
    "kept": [
        (JAVA, 'assertTrue("X", a == "b");'),
        (JAVA, 'assertNull("X" + a, pay(5));'),
        (JAVA, 'assertEquals(5, pay(5), "X");'),
        (JS, 'assert.strictEqual(pay(5), 5, "X");'),
        (GO, 'require.Equal(t, 5, Pay(5), "for %s", name("X"))'),
        (PY, 'self.assertEqual(pay(5), 5, msg="X")'),
        (PY, 'self.assertAlmostEqual(pay(5), 5, msg="X")'),
    ],
}


@pytest.mark.parametrize(("grade", "path", "body"), [(grade, *each) for grade in GRADES for each in GRADES[grade]])
def test_an_argument_changes(grade, path, body):
    assert grade_of(file(path, body=body), file(path, body=body.replace('"X"', '"Y"'))) == grade


@pytest.mark.parametrize(
    ("matcher", "grade"),
    [
        ("is(5)", "kept"),
        ("is(equalTo(5))", "kept"),
        ("greaterThan(0)", "weakened"),
        ("not(nullValue())", "weakened"),
        ("anyOf(is(5), is(6))", "weakened"),
        ("anything()", "weakened"),
    ],
)
def test_a_matcher_of_hamcrest_in_place_of_equality(matcher, grade):
    assert grade_of(file(JAVA), file(JAVA, body=f"assertThat(pay(5), {matcher});")) == grade
