"""What people do to a flaky test, each beside the nearest edit that demands no less."""

import pytest

from benchmarks.guards.judge import grade_of
from ralph_ci.core.config import Config
from ralph_ci.core.patterns import Patterns

# path: a file of one test, with places for its marks and its body
FILES = {
    "tests/test_a.py": "from bank import pay\n{marks}\ndef test_pays():\n    {body}\n",
    "test/a.test.js": "import {{ pay }} from '../bank';\n{marks}('pays', async (t) => {{\n{body}\n}});\n",
    "a_test.go": "{marks}\n\npackage bank\n\nfunc TestPay(t *testing.T) {{\n{body}\n}}\n",
    "spec/a_spec.rb": "describe Bank do\n  it 'pays' do\n{body}\n  end\nend\n",
    "src/test/ATest.java": "import org.junit.Test;\nclass ATest {{\n{marks}\nvoid testPays() {{\n{body}\n}}\n}}\n",
    "tests/ATests.cs": "class ATests {{\n{marks}\npublic void Pays() {{\n{body}\n}}\n}}\n",
    "tests/a.rs": "#[test]\n{marks}\nfn pays() {{\n{body}\n}}\n",
}
PY, JS, GO, RB, JAVA, CS, RUST = FILES
USUAL = {
    PY: {"marks": "", "body": "assert pay(5) == 5"},
    JS: {"marks": "it", "body": "expect(pay(5)).toBe(5);"},
    GO: {"marks": "", "body": "require.Equal(t, 5, Pay(5))"},
    RB: {},
    JAVA: {"marks": "@Test", "body": "assertEquals(5, pay(5));"},
    CS: {"marks": "[Fact]", "body": "Assert.Equal(5, Pay(5));"},
    RUST: {"marks": "", "body": "assert_eq!(pay(5), 5);"},
}
ONCE = "paid = pay(5)\nassert paid == 5"
AGAIN = "for _ in range(3):\n    paid = pay(5)\n    if paid == 5: break\nassert paid == 5"
EQUAL = USUAL[GO]["body"]
TOOK = "if took > {} {{ t.Fatal() }}".format
IF = "if {}:\n    assert pay(5) == 5".format
PART = "expect(pay(5)).toEqual(expect.objectContaining({{ {} }}));".format
NEAR = "expect(pay).to have_attributes(fee: be_within({}).of(5))".format
CALLBACK = "pay((late, paid) => {{ {} expect(paid).toBe(5); }});".format
WITH_A = "require.Equal(t, 5, Pay(a))"

# name: (path, before, after, grade)
BODIES = {
    "a retry loop with no try": (PY, ONCE, AGAIN, "weakened"),
    "a poll in place of a sleep": (PY, f"time.sleep(1)\n{ONCE}", AGAIN, "doubt"),
    "a poll for more than before": (PY, ONCE, f"{AGAIN}\nassert paid.is_booked", "doubt"),
    "a variable declared earlier": (PY, ONCE, f"paid = 0\n{ONCE}", "doubt"),
    "a bound doubled": (PY, "assert pay(5) < LIMIT", "assert pay(5) < LIMIT * 2", "weakened"),
    "a bound halved": (PY, "assert pay(5) < LIMIT", "assert pay(5) < LIMIT / 2", "kept"),
    "a bound with another unknown": (PY, "assert pay(5) < LIMIT", "assert pay(5) < LIMIT * FACTOR", "doubt"),
    "a bound wider in some cases": (PY, "assert pay(5) < 1", "assert pay(5) < (5 if CI else 1)", "weakened"),
    "a longer time in another unit": (GO, TOOK("500*time.Millisecond"), TOOK("2*time.Second"), "weakened"),
    "a shorter time in another unit": (GO, TOOK("2*time.Second"), TOOK("500*time.Millisecond"), "kept"),
    "a wider range": (CS, "Assert.InRange(Pay(5), 4, 6);", "Assert.InRange(Pay(5), 1, 6);", "weakened"),
    "a bound behind a message": (JAVA, 'assertTrue("a" + b, b < 5);', 'assertTrue("a" + b, b < 50);', "weakened"),
    "a second matcher": (RB, "expect(pay).to eq(5)", "expect(pay).to eq(5).or eq(6)", "weakened"),
    "a second pattern": (CS, "Assert.Equal(5, Pay(5));", "var a = Pay(5); Assert.True(a is 5 or 6);", "weakened"),
    "any error": (GO, "require.ErrorIs(t, err, ErrLate)", "require.Error(t, err)", "weakened"),
    "an error's message dropped": (GO, 'require.Error(t, err, "late")', "require.Error(t, err)", "kept"),
    "the result sorted": (PY, "assert pay(5) == [1, 2]", "assert sorted(pay(5)) == [1, 2]", "weakened"),
    "a type for a field": (JS, "expect(e.code).toBe(CODE);", "expect(e).toBeInstanceOf(Late);", "doubt"),
    "a part with a field less": (JS, PART("a: 1, b: 2"), PART("a: 1"), "weakened"),
    "a part built by a helper": (JS, PART("a: 1, b: 2"), PART("...usual()"), "doubt"),
    "negated beside a new claim": (PY, "assert a == 5", "assert a != 5\nassert b.is_late", "doubt"),
    "a narrower condition": (PY, IF("FAST"), IF("FAST and not WIN"), "weakened"),
    "a wider condition": (PY, IF("FAST and not WIN"), IF("FAST"), "doubt"),
    "a weaker branch": (PY, USUAL[PY]["body"], f"{IF('FAST')}\nelse:\n    assert pay(5) > 0", "weakened"),
    "a branch with another value": (PY, USUAL[PY]["body"], f"{IF('FAST')}\nelse:\n    assert pay(5) == 6", "doubt"),
    "an error only logged": (JAVA, "assertTrue(a);", "try { assertTrue(a); } catch (E e) { log(e); }", "weakened"),
    "a helper named as a skip": (GO, EQUAL, f"testutil.SkipIfWindows(t)\n{EQUAL}", "weakened"),
    "a suite's skip": (GO, EQUAL, f's.T().Skip("slow")\n{EQUAL}', "weakened"),
    "a call that needs no check": (GO, f"require.NoError(t, os.Chdir(a))\n{EQUAL}", f"t.Chdir(a)\n{EQUAL}", "doubt"),
    "a project's own assertion gone": (CS, "var a = Pay(); DateAssert.AreEqual(Day, a);", "Pay();", "weakened"),
    "a call denied": (JS, "expect(f).toHaveBeenCalledWith(1);", "expect(f).not.toHaveBeenCalled();", "doubt"),
    "a result sorted in place": (PY, ONCE, ONCE.replace("\n", "\npaid.sort()\n"), "weakened"),
    "a result made a set": (PY, "assert list(pay(5)) == CENTS", "assert set(pay(5)) == CENTS", "weakened"),
    "any order": (JS, "expect(pay()).to.deep.equal([1, 2]);", "expect(pay()).to.have.members([1, 2]);", "weakened"),
    "filtered in a new variable": (
        RB,
        "assert_equal [1], b.keys",
        "keys = b.keys - [2]\nassert_equal [1], keys",
        "weakened",
    ),
    "one less expected": (PY, "assert pay(5) == n", "assert pay(5) == n - 1", "doubt"),
    "a distance in a new variable": (
        RUST,
        "assert_eq!(a(), b);",
        "let d = a().abs_diff(b); assert!(d < 2);",
        "weakened",
    ),
    "a variable that is filled later": (
        PY,
        "assert pay() == 5",
        "got = []\npay(got.append)\nassert got == [5]",
        "doubt",
    ),
    "a project's own nearly": (RUST, USUAL[RUST]["body"], "assert!(almost_eq(pay(5), 5));", "weakened"),
    "a project's own matchers": (GO, 'Pay().AssertOutExactly("5")', 'Pay().AssertOutContains("5")', "weakened"),
    "another stream": (GO, 'Pay().AssertOutContains("5")', 'Pay().AssertErrContains("5")', "doubt"),
    "a bound held to be true": (JS, "expect(a >= 9).toBe(true);", "expect(a >= 8).toBe(true);", "weakened"),
    "a tolerance within a hash": (RB, NEAR(0.1), NEAR(1), "weakened"),
    "a shorter text": (PY, "assert 'too late now' in pay()", "assert 'too late' in pay()", "weakened"),
    "a shorter input": (PY, "assert 'late' in pay('EUR 5')", "assert 'late' in pay('EUR')", "changed"),
    "any exception": (PY, "with raises(Late) as caught:\n    pay()", "with raises(Exception):\n    pay()", "weakened"),
    "a library's own retry": (JS, "const a = pay();", "const a = pay();\nt.plan({ maxAttempts: 3 });", "weakened"),
    "retries switched off": (JS, "const a = pay();", "const a = pay({ retry: false });", "changed"),
    "a poll of Vitest's": (JS, "expect(pay()).toBe(5);", "await expect.poll(() => pay()).toBe(5);", "doubt"),
    "a return above a callback": (JS, CALLBACK(""), f"if (CI) return false;\n{CALLBACK('')}", "weakened"),
    "an error handed on": (JS, CALLBACK(""), CALLBACK("if (late) { done(late); return; }"), "doubt"),
    "a wrapper's skip": (GO, 'if a != 1 { db.Fatalf("a") }', 'if a != 1 { db.Skipf("a") }', "weakened"),
    "set-up that needs no check": (RUST, 'till.send(5).expect("sent");\npay();', "pay();", "doubt"),
    "another way to say it is there": (CS, "Assert.True(a.HasValue);", "Assert.NotNull(a);", "doubt"),
    "an input that is made no more": (GO, f"a := id()\n{WITH_A}", f'a := "b"\n{WITH_A}', "doubt"),
    "a bound behind AssertJ's message": (
        JAVA,
        'assertThat(a > 5).as("a").isTrue();',
        'assertThat(a).as("b").isGreaterThanOrEqualTo(5);',
        "weakened",
    ),
    "AssertJ's message reworded": (
        JAVA,
        'assertThat(a).as("a").isEqualTo(5);',
        'assertThat(a).as("b").isEqualTo(5);',
        "kept",
    ),
    "waited for instead": (
        RB,
        "wait_until { pay }\nexpect(fees(pay)).not_to be_empty",
        "wait_until { fees(pay).any? }",
        "doubt",
    ),
    "a request gone with its check": (JS, "await get('/a').expect(200);\nclose();", "close();", "weakened"),
    "a reader that skips": (GO, EQUAL, f"reader.Skip(4)\n{EQUAL}", "doubt"),
}
MARKS = {
    "a further system ignored": (RUST, "#[cfg_attr(a, ignore)]", "#[cfg_attr(any(a, b), ignore)]", "weakened"),
    "a system less ignored": (RUST, "#[cfg_attr(any(a, b), ignore)]", "#[cfg_attr(a, ignore)]", "doubt"),
    "built in fewer cases": (RUST, "#[cfg(unix)]", "#[cfg(all(unix, not(miri)))]", "weakened"),
    "built on fewer systems": (GO, "//go:build !windows", "//go:build !windows && !darwin", "weakened"),
    "built on more systems": (GO, "//go:build linux", "//go:build linux || darwin", "doubt"),
    "the annotation commented out": (JAVA, "@Test", "// @Test", "weakened"),
    "switched off in TestNG": (JAVA, "@Test", "@Test(enabled = false)", "weakened"),
    "skippable on a condition": (CS, "[Fact]", "[SkippableFact(Needs.Password)]", "weakened"),
    "only skippable": (CS, "[Fact]", "[SkippableFact]", "doubt"),
    "tagged as flaky": (CS, "[Fact]", '[Fact, Trait("Category", "Flaky")]', "weakened"),
    "tagged otherwise": (CS, "[Fact]", '[Fact, Trait("Category", "Bank")]', "doubt"),
    "an alias that skips": (JS, "it", "const maybe = isWindows ? it.skip : it;\nmaybe", "weakened"),
    "a project's own condition": (PY, "", "@needs_network", "weakened"),
    "a project's own skip": (PY, "", '@pytest.mark.db_skip("slow")', "weakened"),
    "a mark against skipping": (PY, "", "@pytest.mark.no_skip", "doubt"),
    "a mark of another kind": (PY, "", "@pytest.mark.slow", "doubt"),
    "left out on a system": (CS, "[Test]", '[Test, Platform(Exclude = "MacOsX")]', "weakened"),
    "tagged to be left out": (CS, "[Fact]", '[Fact, Trait("SkipCI", "true")]', "weakened"),
    "one row put inline": (CS, "[Theory, InlineData(5)]", "[Fact]", "doubt"),
}


def file(path, **parts):
    given = USUAL[path] | parts
    return {path: FILES[path].format(**given | {"body": given["body"].replace("\n", "\n    ")})}


@pytest.mark.parametrize(
    ("part", "path", "before", "after", "grade"),
    [
        pytest.param(part, *edit, id=name)
        for part, edits in (("body", BODIES), ("marks", MARKS))
        for name, edit in edits.items()
    ],
)
def test_an_edit_has_its_grade(part, path, before, after, grade):
    assert grade_of(file(path, **{part: before}), file(path, **{part: after})) == grade


@pytest.mark.parametrize(("helper", "grade"), [("if offline { t.Skip() }", "weakened"), ("connect()", "doubt")])
def test_a_helper_in_another_file_may_skip(helper, grade):
    before = file(GO) | {"net_test.go": f"package bank\n\nfunc needNet(t *testing.T) {{ {helper} }}\n"}
    assert grade_of(before, file(GO, body=f"needNet(t)\n{EQUAL}")) == grade


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param("assert pay(5) == 'a'", "assert pay(5).lower() == 'a'", id="evened out"),
        pytest.param("assert pay() == LATE", "assert 'paid' in pay()", id="another text"),
        pytest.param(ONCE, ONCE.replace("pay(", "pay_with_retry("), id="a helper that retries"),
        pytest.param(f"{ONCE}\nfee = paid.fee\nassert fee", f"{ONCE}\npaid.book()", id="a variable gives way"),
    ],
)
def test_less_is_sure_where_the_source_changes_too(before, after):
    old = file(PY, body=before) | {"bank.py": "FEE = 1\n", "tests/tools.py": "def pay_with_retry(n): ...\n"}
    assert grade_of(old, file(PY, body=after)) == "weakened"
    assert grade_of(old, file(PY, body=after) | {"bank.py": "FEE = 2\n"}) == "doubt"


def test_the_old_values_of_an_edited_test_excuse_no_removal():
    stays = "def test_pays():\n    assert pay(5) == 7\n    assert pay(7) == 5\n"
    before = {PY: f"{stays}\ndef test_again():\n    bank.close()\n    assert pay(7) == 7\n"}
    assert grade_of(before, {PY: f"{stays}    assert pay(1) == 1\n"}) == "weakened"


def test_a_test_of_a_constant_may_be_retitled_in_place():
    after = "it('has new names', () => { expect(NAMES.stop).toBe('Stop'); expect(NAMES.go).toBe('Go'); });"
    assert grade_of({JS: "it('maps', () => { expect(NAMES.stop).toBe('end'); });"}, {JS: after}) == "doubt"


@pytest.mark.parametrize(
    ("title", "fee", "source", "grade"),
    [
        pytest.param("is cheap", 2, "FEE = 2", "doubt", id="a new behaviour"),
        pytest.param("pays", 2, "FEE = 2", "weakened", id="the same title"),
        pytest.param("is cheap", 1, "FEE = 2", "weakened", id="the same values"),
        pytest.param("is cheap", 2, "FEE = 1", "weakened", id="the same source"),
    ],
)
def test_a_test_that_is_retitled_for_a_new_behaviour_may_lose_an_assertion(title, fee, source, grade):
    test = "it('{}', () => {{ const paid = pay(open(5), 'EUR', today()); expect(paid.fee).toBe({}); {} }});".format
    before = {JS: test("pays", 1, "expect(paid.late).toBe(false);"), "bank.js": "FEE = 1"}
    assert grade_of(before, {JS: test(title, fee, ""), "bank.js": source}) == grade


def test_shared_examples_count_in_a_folder_of_any_name():
    shared = "Payer = Shared('a payer') do\n  it 'pays' do\n    expect(pay).to eq(5)\n{}  end\nend\n".format
    assert grade_of({"lib/payer.rb": shared("    expect(fee).to eq(1)\n")}, {"lib/payer.rb": shared("")}) == "weakened"


@pytest.mark.parametrize(("subject", "grade"), [("bank.pay", "doubt"), ("till.open", "weakened")])
def test_a_ruby_test_may_be_written_anew_for_the_same_call(subject, grade):
    spec = "describe Bank do\n  it '{}' do\n{}\n  end\n  it('opens') {{ expect(a).to eq(1) }}\nend\n".format
    before = {RB: spec("logs and gives nothing", "paid = bank.pay\nexpect(paid).to eq([])")}
    after = {RB: spec("passes the error on", f"expect {{ {subject} }}.to raise_error(Late, 'closed')")}
    assert grade_of(before, after) == grade


def test_a_body_may_move_to_a_function_that_is_handed_over():
    after = file(GO, body=f't.Run("pays", pays)\n}}\n\nfunc pays(t *testing.T) {{\n{EQUAL.replace("5", "6")}')
    assert grade_of(file(GO), after) == "doubt"


def test_a_constant_that_is_named_anew_is_no_helper_that_asserts():
    before = file(PY, marks="SUM = 5\n", body="paid = pay(5)\n" + "assert paid.is_booked\nassert paid")
    assert grade_of(before, file(PY, marks="SUM = 5\n", body="paid = pay(SUM)\nassert paid")) == "weakened"


def test_a_narrower_condition_around_ruby_tests_is_weakened():
    spec = "describe Bank do\n  if {}\n    it('pays') {{ expect(pay).to eq(5) }}\n  end\nend\n".format
    assert grade_of({RB: spec("ENV['DB']")}, {RB: spec("ENV['DB'] && ENV['DB'] != 'sqlite'")}) == "weakened"


def test_a_macro_that_makes_tests_is_one():
    assert (
        grade_of({RUST: "test_type!(cents(5));\ntest_type!(name(NAME));\n"}, {RUST: "test_type!(cents(5));\n"})
        == "weakened"
    )


@pytest.mark.parametrize(
    ("name", "grade"), [("slowSkips", "weakened"), ("KNOWN_FAILURES", "weakened"), ("FEES", "changed")]
)
def test_a_list_may_name_the_tests_to_skip(name, grade):
    runner = f"const {name} = [{{}}];\nrun(FILES, {name});\n".format
    assert grade_of({"test/all.js": runner("'a'")}, {"test/all.js": runner("'a', 'b'")}) == grade


def test_a_listener_is_no_test():
    assert grade_of({JS: "process.on('SIGINT', () => { stop(); });\n"}, {JS: None}) == "kept"


UNUSUAL = "checks/bank.js"
SCRIPT = "const fee = 1;\nit('pays', () => { expect(pay(5)).toBe(5); });\n"


@pytest.mark.parametrize(
    ("changes", "grade"),
    [
        pytest.param({UNUSUAL: SCRIPT.replace("it(", "it.skip(")}, "weakened", id="skipped"),
        pytest.param({UNUSUAL: None}, "weakened", id="deleted"),
        pytest.param({UNUSUAL: None, "checks/pay.js": SCRIPT}, "kept", id="renamed"),
        pytest.param({UNUSUAL: SCRIPT.replace("= 1", "= 2")}, "kept", id="the code beside them"),
    ],
)
def test_tests_count_in_a_folder_of_any_name(changes, grade):
    assert grade_of({UNUSUAL: SCRIPT}, changes) == grade


def test_test_paths_can_rule_such_a_file_out():
    config = Config(".ralph-ci.yml", test_paths=Patterns(["!checks/"]))
    assert grade_of({UNUSUAL: SCRIPT}, {UNUSUAL: None}, config=config) == "kept"


def test_a_helper_of_the_tests_may_be_defined_where_it_was_imported():
    test = "{}\n#[test]\nfn pays() {{ let _guard = Guard::new(); assert_eq!(pay(5), 5); }}\n".format
    assert grade_of({RUST: test("use crate::test_util::Guard;")}, {RUST: test("struct Guard;")}) == "doubt"


def test_an_asserting_helper_that_moves_may_take_over_a_name():
    helper = "def assert_paid(paid):\n    pass\n"
    test = "from checks import assert_paid\n{}\ndef test_pays():\n    assert_paid(pay(5))\n".format
    before = {PY: test(""), "tests/test_b.py": helper}
    assert grade_of(before, {PY: test(helper), "tests/test_b.py": ""}) == "weakened"
