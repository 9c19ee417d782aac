"""A test that goes within a larger change: what excuses that, and what only seems to."""

import pytest

from benchmarks.guards.judge import grade_of

PATH = "test/bank.test.js"


def spec(title, call, value):
    body = f"const bank = open('EUR'); expect(bank.{call}).toEqual({value}); expect(bank.isOpen).toBe(true);"
    return f"it('{title}', () => {{ {body} }});\n"


LATE, PAYS, BOOKS = spec("charges late", "fee(9)", 3), spec("pays", "pay(5)", 5), spec("books", "book(1)", 1)
NEW = spec("gives change", "change(7, 2)", 5)


@pytest.mark.parametrize(
    ("after", "grade"),
    [
        pytest.param(NEW + PAYS + BOOKS, "doubt", id="a like test in its place"),
        pytest.param(PAYS + BOOKS + NEW.replace("gives change", "charges if late"), "doubt", id="a like title"),
        pytest.param(PAYS + BOOKS + NEW, "weakened", id="a like test elsewhere"),
    ],
)
def test_a_new_test_is_no_heir_for_being_like_its_neighbours(after, grade):
    assert grade_of({PATH: LATE + PAYS + BOOKS}, {PATH: after}) == grade


BY_THE_CLI = "const { out, code } = await run('fee 9'); assert.equal(out, '3.00'); assert.equal(code, 0);"


@pytest.mark.parametrize(("body", "grade"), [(BY_THE_CLI, "doubt"), ("", "weakened")])
def test_a_test_may_be_written_anew_in_another_file(body, grade):
    other = f"it('charges late', async () => {{ {body} }});\n"
    assert grade_of({PATH: LATE + PAYS}, {PATH: PAYS, "test/cli.test.js": other}) == grade


SOURCE = "export const open = (options) => start(options['grace-days'], options.currency, options.currency);\n"


@pytest.mark.parametrize(
    ("lost", "gone", "grade"),
    [
        pytest.param("fee({ graceDays: 2 })", "options['grace-days'], ", "doubt", id="in another spelling"),
        pytest.param("fee({ graceDays: 2 })", "options.currency, ", "weakened", id="another term"),
        pytest.param("fee({ currency: 2 })", "options.currency, ", "weakened", id="a term that other tests have"),
    ],
)
def test_a_test_may_go_with_a_term_that_the_source_loses(lost, gone, grade):
    stays = spec("pays", "pay({ currency: 1 })", 5)
    before = {PATH: spec("waits", lost, 0) + stays, "bank.js": SOURCE}
    assert grade_of(before, {PATH: stays, "bank.js": SOURCE.replace(gone, "", 1)}) == grade


def test_a_ruby_spec_goes_with_the_method_that_its_group_names():
    group = "describe '#overdrawn?' do\n  it { is_expected.to be(false) }\nend\n"
    before = {"spec/bank_spec.rb": group, "lib/bank.rb": "def overdrawn?\n  cents < 0\nend\n"}
    assert grade_of(before, {"spec/bank_spec.rb": "", "lib/bank.rb": ""}) == "doubt"


@pytest.mark.parametrize(("last", "grade"), [("'late'", "doubt"), ("'early'", "weakened")])
def test_what_all_tests_of_the_file_have_shows_no_move(last, grade):
    usual = "expect(pay('a', 'b', 'c', 'd', 'e', 'f', {})).toBe(1);".format
    stays, goes = (f"it('{title}', () => {{ {usual(repr(title))} }});\n" for title in ("soon", "late"))
    helper = f"export const paysOnce = () => {{ {usual(last)} }};\n"
    assert grade_of({PATH: stays + goes}, {PATH: stays, "test/shared.js": helper}) == grade


@pytest.mark.parametrize(("expects", "grade"), [("warns", "doubt"), ("raises", "weakened")])
def test_a_warning_may_go_with_its_test_but_a_refusal_may_not(expects, grade):
    test = f"def test_old():\n    with pytest.{expects}(Old, match='deprecated'):\n        pay()\n"
    before = {"test_bank.py": test, "bank.py": "def pay():\n    complain('deprecated')\n"}
    assert grade_of(before, {"test_bank.py": "", "bank.py": "def pay():\n    pass\n"}) == grade
