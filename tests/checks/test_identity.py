"""A test is known by all that its report says, and by nothing that differs between machines."""

import json

import pytest

from ralph_ci.core.check import UNPARSED
from ralph_ci.core.errors import UsageError
from ralph_ci.guards.ledger import lost_tests
from ralph_ci.memory.baseline import Baseline
from tests.checks.running import check, failing_with, places

FILES = dict.fromkeys(["cart.test.js", "order.test.js", "helper.js", "test_p.py"], "\n")


@pytest.fixture
def replay(project):
    project.write(FILES)

    def run(report, exit_code=1, output=""):
        if not report.startswith("<testsuites"):
            report = f"<testsuites>{report}</testsuites>"
        (project.outside / "report").write_text(report)
        (project.outside / "output").write_text(output)
        return check(project, f'cat "$OUTSIDE/output"; cp "$OUTSIDE/report" {{junit}}; exit {exit_code}')

    return run


def case(*stack, classname="test", name="adds", inside=""):
    frames = "".join(f"at {path}:1:1\n" for path in stack)
    failure = f'<failure message="wrong">{frames}</failure>' if stack else ""
    return f'<testcase classname="{classname}" name="{name}">{inside}{failure}</testcase>'


def suite(name, inside, host="", more=""):
    return f'<testsuite name="{name}" hostname="{host}" {more}>{inside}</testsuite>'


def recorded(outcome):
    return Baseline(Baseline(None).renewed({("s", "c"): outcome}).render())


def left_open(baseline, outcome):
    return baseline.forgive("s", "c", outcome).open_failures


FAILED = case("cart.test.js")
IN_A_FILE = case("cart.test.js", classname="cart.test.js")
NAMESAKES = {
    "file": (FAILED, case("order.test.js")),
    "file behind a helper": (case("helper.js", "cart.test.js"), case("helper.js", "order.test.js")),
    "suite": (suite("empty", FAILED), suite("full", FAILED)),
    "outer suite": (suite("cart", suite("empty", FAILED)), suite("order", suite("empty", FAILED))),
    "project": (suite("cart.test.js", IN_A_FILE, "phone"), suite("cart.test.js", IN_A_FILE, "desktop")),
}


@pytest.mark.parametrize(("old", "namesake"), NAMESAKES.values(), ids=NAMESAKES)
def test_a_baseline_forgives_no_namesake(replay, old, namesake):
    baseline = recorded(replay(old))
    assert [left_open(baseline, replay(report)) for report in (old, namesake, old + namesake)] == [0, 1, 1]


def test_several_hosts_in_one_report_are_told_apart(replay):
    outcome = replay(suite("all", FAILED, "arm") + suite("all", FAILED, "intel"))
    assert [finding.message for finding in outcome.findings] == [
        "test::adds (arm > all) failed: wrong",
        "test::adds (intel > all) failed: wrong",
    ]


IN_PHPUNIT = '<testcase class="CartTest" classname="CartTest" name="adds"><failure/></testcase>'
ELSEWHERE = {
    "machine": suite("cart", FAILED, "runner-{0}"),
    "vitest's host": f'<testsuites name="vitest tests">{suite("cart.test.js", IN_A_FILE, "runner-{0}")}</testsuites>',
    "jest's first test": f'<testsuites name="jest tests">{suite("group {0}", FAILED)}</testsuites>',
    "phpunit's arguments": suite("tests/{0}", suite("CartTest", IN_PHPUNIT)),
    "rspec's worker": suite("rspec{0}", FAILED),
}


@pytest.mark.parametrize("report", ELSEWHERE.values(), ids=ELSEWHERE)
def test_a_baseline_holds_whatever_differs_between_runs(replay, report):
    assert left_open(recorded(replay(report.format(1))), replay(report.format(2))) == 0


def released(message, path, rule="test-failed"):
    entry = {"subagent": "s", "check": "c", "path": path, "rule": rule, "message": message, "count": 1}
    return Baseline(json.dumps({"format": 1, "findings": [entry]}).encode())


def test_a_released_entry_forgives_one_of_its_namesakes_with_any_exit_status(replay):
    baseline = released("test::adds", "cart.test.js")
    one, other = NAMESAKES["outer suite"]
    assert [left_open(baseline, replay(report, exit_code=9)) for report in (one, one + other)] == [0, 1]


@pytest.mark.parametrize("length", [1_500, 5_000])
def test_long_messages_that_differ_only_at_their_ends_are_two(project, length):
    project.write(FILES)
    old, moved, new = (
        failing_with(project, f"helper.js:1: {'x' * length} {end}\n") for end in ("a, line 1", "a, line 2", "b, line 1")
    )
    assert [left_open(recorded(old), outcome) for outcome in (moved, new)] == [0, 1]
    assert left_open(released("x" * 999 + "…", "helper.js", rule=""), old) == 0


def test_repeats_that_agree_in_everything_are_attempts_of_one_test(replay):
    assert replay(FAILED + FAILED).open_failures == 1
    passed_at_last = replay(FAILED + case(), exit_code=0)
    assert (places(passed_at_last), len(passed_at_last.tests)) == ([("cart.test.js", 1, "flaky")], 1)


def test_the_ledger_misses_a_namesake_and_no_test_that_was_mended(replay):
    before = replay(FAILED + case("order.test.js") + suite("cart", case())).tests
    assert lost_tests(before, replay(case() * 2 + suite("cart", case()), exit_code=0).tests) == []
    for report, message in [
        (case() + suite("cart", case()), "`test.adds` ran 2 cases before the edits, and now only 1."),
        (case() * 2 + suite("order", case()), "`cart > test.adds` ran before the edits, and no longer does."),
    ]:
        assert [lost.message for lost in lost_tests(before, replay(report, exit_code=0).tests)] == [message]


@pytest.mark.parametrize(
    ("mark", "outcome"),
    [
        pytest.param('type="todo" message="true"', "skipped", id="node's todo"),
        pytest.param('message="TEST_CASE tagged with !mayfail"', "skipped", id="catch2's mayfail"),
        pytest.param('type="pytest.skip" message="todo"', "failed", id="a skipped subtest"),
        pytest.param('type="pytest.xfail" message=""', "failed", id="a subtest that may fail"),
        pytest.param('type="skipped" message="true"', "failed", id="skipped too late"),
    ],
)
def test_only_the_runners_own_mark_excuses_a_failure(replay, mark, outcome):
    result = replay(case("cart.test.js", inside=f"<skipped {mark}/>"), exit_code=0)
    assert ([test.outcome for test in result.tests], result.open_failures) == ([outcome], int(outcome == "failed"))


@pytest.mark.parametrize(("failed", "rules"), [(2, ["test-failed"]), (3, ["test-failed", UNPARSED])], ids=str)
def test_node_counts_a_parent_with_its_subtest_and_names_no_parent_that_failed_alone(replay, failed, rules):
    report = f"{suite('one', FAILED)}{suite('two', case())}<!-- suites 0 --><!-- fail {failed} -->"
    assert [finding.rule for finding in replay(report).findings] == rules


def listed_by_node(*tests):
    return "✖ failing tests:\n\n" + "".join(f"test at cart.test.js:1:1\n✖ {test}\n  wrong\n\n" for test in tests)


@pytest.mark.parametrize(
    ("source", "output", "is_all"),
    [
        pytest.param("", listed_by_node("adds (1ms)", "later (1ms) # TODO"), True, id="only the subtest is listed"),
        pytest.param("", listed_by_node("adds (1ms)", "two (1ms)"), False, id="the other is listed too"),
        pytest.param("test('one')", listed_by_node("adds (1ms)", "one (1ms)"), False, id="its parent is listed too"),
        pytest.param("test('one'); describe('two')", "", True, id="its parent is a test"),
        pytest.param("describe('one'); test('two')", "", False, id="the other is the test"),
        pytest.param("describe('one'); test('one'); test('two')", "", False, id="a test and a suite share a name"),
        pytest.param("", "", False, id="nothing tells"),
    ],
)
def test_nodes_output_or_the_source_tells_a_parent_from_a_suite(project, replay, source, output, is_all):
    project.write({"cart.test.js": source})
    report = f"{suite('one', FAILED)}{suite('two', case())}<!-- suites 1 --><!-- fail 2 -->"
    rules = [finding.rule for finding in replay(report, output=output).findings]
    assert rules == (["test-failed"] if is_all else ["test-failed", UNPARSED])


def subtests(*failed):
    """pytest 9's report and output, where the subtests fail in the same words."""
    parent = f"contains {len(failed)} failed subtests"
    faults = '<failure message="assert 0"/>' * len(failed) + f'<failure message="{parent}"/>'
    report = suite("pytest", f'<testcase classname="test_p.T" name="test_a">{faults}</testcase>')
    lines = [f"SUBFAILED{name} test_p.py::T::test_a - assert 0" for name in failed]
    lines += [f"FAILED test_p.py::T::test_a - {parent}", f"{len(failed) + 1} failed in 0.1s"]
    return report, "\n".join(["=== short test summary info ===", *lines])


@pytest.mark.parametrize("source", ["report and output", "output", "report"])
def test_each_subtest_is_a_failure_of_its_own(project, replay, source):
    def run(*failed):
        report, output = subtests(*failed)
        if source == "output":
            return failing_with(project, output)
        return replay(report, output=output * (source != "report"))

    baseline = recorded(run("[tea] (size=1)", "(i=0)"))
    assert left_open(baseline, run("(i=0)")) == 0
    assert left_open(baseline, run("[tea] (size=1)", "[jam]", "(i=0)")) == 1
    if "output" in source:
        assert left_open(baseline, run("[tea] (size=2)", "(i=0)")) == 1


@pytest.mark.parametrize(
    "output",
    ["FAIL {} cart.test.js\n  ● adds\n\n    wrong\n", " FAIL  |{}| cart.test.js > adds\nwrong\n"],
    ids=["jest", "vitest"],
)
def test_a_printed_project_counts(project, output):
    project.write(FILES)
    assert [finding.test for finding in failing_with(project, output.format("web")).findings] == [("web", "adds")]


BUN = "bun test v1.5.0\n\ncart.test.js:\nerror: wrong\n(fail) adds [1.20ms]\n{}\n 1 fail\nRan 1 test across 1 file.\n"
DENO = " ERRORS \n\nadds => ./cart.test.js:1:6\nerror: Error: wrong\n{}\n FAILURES \n\nerror: Test failed\n"


@pytest.mark.parametrize(
    ("output", "breakdown"),
    [(BUN, "# Unhandled error between tests\nerror: wrong"), (DENO, "./order.test.js (uncaught error)\nerror: wrong")],
    ids=["bun", "deno"],
)
def test_a_failed_tests_lines_are_no_sign_of_another_failure(project, replay, output, breakdown):
    for run in (lambda text: failing_with(project, text), lambda text: replay(FAILED, output=text)):
        assert [finding.rule for finding in run(output.format("")).findings] == ["test-failed"]
        assert [finding.rule for finding in run(output.format(breakdown)).findings] == ["test-failed", UNPARSED]


def test_a_higher_exit_status_is_not_forgiven_until_it_is_recorded(replay):
    baseline = recorded(replay(FAILED, exit_code=2))
    assert [left_open(baseline, replay(FAILED, exit_code=code)) for code in (1, 2)] == [0, 0]
    worse = replay(FAILED, exit_code=3)
    *_, finding = baseline.forgive("s", "c", worse).findings
    assert (finding.rule, finding.message) == (UNPARSED, "`c` failed with exit 3, but the baseline has exit 2.")
    assert left_open(baseline.without("another"), worse) == 1
    assert left_open(baseline.renewed({("s", "c"): replay(FAILED, exit_code=137)}), worse) == 1
    assert left_open(baseline.renewed({("s", "c"): worse}), worse) == 0


@pytest.mark.parametrize("checks", [7, [{"subagent": "s", "check": "c", "exit": "1"}]], ids=["no list", "no number"])
def test_a_damaged_exit_status_is_refused(checks):
    with pytest.raises(UsageError, match="can't be used"):
        Baseline(json.dumps({"format": 1, "findings": [], "checks": checks}).encode())
