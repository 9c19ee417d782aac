import pytest

from ralph_ci.core.check import TestCase as Case
from ralph_ci.guards.ledger import TestMove as Move
from ralph_ci.guards.ledger import lost_tests

OTHER = Case("a", "test_other", "passed")


@pytest.mark.parametrize(
    "after",
    [[], [Case("a", "test_sum", "skipped")], [Case("b", "test_sum", "passed")]],
    ids=["gone", "skipped", "moved"],
)
def test_what_ran_must_run_again(after):
    (finding,) = lost_tests([OTHER, Case("a", "test_sum", "failed", "a.py", 3)], [OTHER, *after])
    assert (finding.rule, finding.place, finding.source) == ("test-lost", "a.py:3", "guard")
    assert "a.test_sum" in finding.message
    assert "`tests: edit`" in finding.advice


@pytest.mark.parametrize(
    "name", ["test_a[{}]", 'testA with data set "{}"', "TestA/{}", "a(int)[{}]", "[1] {}", "test_a (n={})"]
)
def test_cases_are_counted_for_each_function_whatever_their_ids(name):
    def ran(*ids):
        return [Case("a", name.format(one), "passed") for one in ids]

    assert lost_tests(ran(1, 2), ran(3, 4, 5)) == []
    assert "2 cases" in lost_tests(ran(1, 2), ran(1))[0].message


def test_a_test_that_was_skipped_may_stay_so_or_go():
    assert lost_tests([OTHER, Case("a", "test_slow", "skipped")], [OTHER]) == []


@pytest.mark.parametrize(
    ("classname", "name"),
    [
        ("", "tests.test_calc"),
        ("unittest.loader._FailedTest", "test_calc"),
        ("a.test.ts", "a.test.ts"),
        ("", "TestMain"),
    ],
)
def test_a_failure_to_load_is_no_test_but_some_test_must_run_in_its_place(classname, name):
    before = [Case(classname, name, "failed")]
    assert lost_tests(before, [OTHER]) == []
    assert lost_tests(before, [])
    assert lost_tests(before, [OTHER, Case(classname, name, "skipped")])


@pytest.mark.parametrize(
    ("before", "after", "move"),
    [
        pytest.param(("a", "test_x[1]"), ("b", "test_y[1]"), ("test_x", "test_y"), id="pytest"),
        pytest.param(
            ("sum keeps 1", "sum keeps 1"), ("sum keeps 2", "sum keeps 2"), ("keeps %i", "keeps %i"), id="Jest"
        ),
        pytest.param(("a.test.ts", "sum > adds"), ("a.test.ts", "total > adds"), ("adds", "adds"), id="Vitest"),
        pytest.param(("ATest", "sums()"), ("ATest", "adds()"), ("sums", "adds"), id="JUnit"),
        pytest.param(("shop", "TestX/one"), ("shop", "TestY/one"), ("TestX", "TestY"), id="Go"),
    ],
)
def test_a_moved_test_must_run_under_its_new_name(before, after, move):
    ran = [OTHER, Case(*before, "passed")]
    moves = [Move("a.py", *move)]
    assert lost_tests(ran, [OTHER, Case(*after, "passed")], moves) == []
    assert lost_tests(ran, [OTHER, Case(*after, "passed")])
    assert lost_tests(ran, [OTHER, Case(*after, "skipped")], moves)
    assert lost_tests(ran, [OTHER], moves)


def test_an_allowed_removal_excuses_no_namesake_in_another_file():
    before = [OTHER, Case("tests.test_a", "test_x", "failed"), Case("tests.test_b", "test_x", "passed")]
    (finding,) = lost_tests(before, [OTHER], [Move("tests/test_a.py", "test_x", None)])
    assert "tests.test_b.test_x" in finding.message
