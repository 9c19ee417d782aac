"""A baseline forgives a check only when its findings are a full account of the failure.

outputs/ holds what the real runners printed for the projects of runner_projects.py, with `/shop` as their folder.
Only dotnet's are written after the format of VSTest's console logger.
"""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_ci.checks.output.verdict import Call, judge
from ralph_ci.core.check import UNPARSED, CheckRequest
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.runner import ProcessExit
from ralph_ci.core.text import plain
from ralph_ci.memory.baseline import Baseline
from tests.checks.runner_projects import JAVA_FILES, PROJECTS

OUTPUTS = Path(__file__).parent / "outputs"
FILES = sorted({*JAVA_FILES, "CartTests.cs", *(path for project in PROJECTS.values() for path in project.files)})
JAVA_TEST = "src/test/java/shop/CartTest.java"
OLD_FAILURES = {
    "jest": ("cart.test.js", {"cart › rounds": 2, "cart › ships": 4}),
    "vitest": ("cart.test.js", {"cart > rounds": 2, "cart > ships": 4}),
    "cargo": ("src/lib.rs", {"rounds": 3, "ships": 7}),
    "go": ("cart/cart_test.go", {"TestRounds": 5, "TestShips/abroad": 6}),
    "phpunit": ("tests/CartTest.php", {"CartTest::testRounds": 3, "CartTest::testShips": 5}),
    "unittest": ("test_cart.py", {"test_cart.Cart.test_rounds": 3, "test_cart.Cart.test_ships": 5}),
    "pytest": ("test_cart.py", {"test_cart.py::Cart::test_rounds": 3, "test_cart.py::Cart::test_ships": 5}),
    "rspec": ("spec/cart_spec.rb", {"Cart rounds": 2, "Cart ships": 4}),
    "maven": (JAVA_TEST, {"shop.CartTest.rounds": 4, "shop.CartTest.ships": 6}),
    "gradle": (JAVA_TEST, {"CartTest > rounds": 4, "CartTest > ships": 6}),
    "dotnet": ("CartTests.cs", {"Shop.CartTests.Rounds": 4, "Shop.CartTests.Ships(abroad: True)": 6}),
}
BREAKAGES = [(file.parent.name, file.stem) for file in sorted(OUTPUTS.glob("*/*.txt")) if file.stem != "old"]
# These die after a few dots. Beside another runner's old failures, nothing would tell that they didn't finish.
SILENT_DEATHS = [("phpunit", "exit"), ("pytest", "exit"), ("unittest", "exit")]
WARNING = "src/lib.rs:2: warning: spare is deprecated\n"
SIGNS = {
    "mocha's total": "  3 failing",
    "minitest's total": "9 runs, 9 assertions, 2 failures, 1 errors, 0 skips",
    "node's total": "# fail 3",
    "ctest's total": "50% tests passed, 3 tests failed out of 6",
    "a linter's total": "Found 9 errors in 2 files",
    "a panic": "panic: runtime error: index out of range",
    "a thread's panic": "thread 'main' panicked at build.rs:2:5:",
    "a time-out": "+++++++ Timeout +++++++",
    "a package": "FAIL\texample.org/other [build failed]",
    "a silent package": "ok  \texample.org/a\t0.1s\nFAIL\texample.org/other\t0.1s",
    "an error with no place": "error: linking with `cc` failed",
    "a tool's own error": "collect2: error: ld returned 1 exit status",
    "a crash": "Segmentation fault (core dumped)",
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    request = CheckRequest(None, CheckSpec("it", "test"), root, root, {}, (), lambda: FILES, root / "log")

    def run(output, junit=None):
        reports = {}
        if junit:
            reports["junit"] = root / "junit.xml"
            reports["junit"].write_text(junit)
        return judge(request, Call(ProcessExit(1), plain(re.sub(r"(?<!\w)/shop/", f"{root}/", output)), False, reports))

    return run


def printed(runner, state="old"):
    return (OUTPUTS / runner / f"{state}.txt").read_text()


def still_open(old, now):
    return Baseline(None).renewed({("s", "c"): old}).forgive("s", "c", now).open_failures


@pytest.mark.parametrize("runner", OLD_FAILURES)
def test_each_failed_test_has_its_name_place_and_own_text(judged, runner):
    outcome = judged(printed(runner))
    errors = [finding for finding in outcome.findings if finding.level == "error"]
    path, lines = OLD_FAILURES[runner]
    assert {finding.message.partition(" failed: ")[0]: finding.line for finding in errors} == lines
    assert [(finding.path, finding.rule) for finding in errors] == [(path, "test-failed")] * 2
    ships = next(finding for finding in errors if "ships" in finding.message.lower())
    assert "no carrier" in outcome.excerpts[ships] or "IllegalStateException" in outcome.excerpts[ships]
    assert still_open(outcome, outcome) == 0


@pytest.mark.parametrize(("runner", "breakage"), BREAKAGES)
def test_one_more_broken_thing_is_open(judged, runner, breakage):
    assert still_open(judged(printed(runner)), judged(printed(runner, breakage))) > 0


@pytest.mark.parametrize(
    ("runner", "breakage"), [case for case in BREAKAGES if case[1] in ("build", "import", "syntax")]
)
def test_what_did_not_load_or_build_is_never_recorded(judged, runner, breakage):
    outcome = judged(printed(runner, breakage))
    assert still_open(outcome, outcome) > 0
    recorded = Baseline(None).renewed({("s", "c"): outcome}).render().decode()
    assert "gone" not in recorded.lower()


@given(
    st.sampled_from([case for case in BREAKAGES if case not in SILENT_DEATHS]),
    st.sampled_from(sorted(OLD_FAILURES)),
    st.booleans(),
)
def test_a_breakage_stays_open_beside_another_runners_old_failures(judged, case, other, comes_first):
    def both(output):
        if comes_first:
            return judged(f"{printed(other)}\n{output}")
        return judged(f"{output}\n{printed(other)}")

    runner, breakage = case
    assert still_open(both(printed(runner)), both(printed(runner, breakage))) > 0


@pytest.mark.parametrize("runner", sorted(set(OLD_FAILURES) - {"go"}))
def test_a_new_failure_that_cannot_be_read_is_caught_by_the_total(judged, runner):
    lines = printed(runner, "test").split("\n")
    unreadable = "\n".join(line for line in lines if "adds" not in line.lower())
    assert still_open(judged(printed(runner)), judged(unreadable)) > 0


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("runner", OLD_FAILURES)
def test_a_sign_of_another_failure_is_never_forgiven(judged, runner, sign):
    outcome = judged(f"{printed(runner)}\n{SIGNS[sign]}\n")
    assert outcome.findings[-1].rule == UNPARSED
    assert still_open(outcome, outcome) == 1


@pytest.mark.parametrize("sign", [*SIGNS.values(), "not ok 1 - adds", "[  FAILED  ] Cart.Adds", "TypeError: no", ".FF"])
def test_a_warning_explains_no_such_sign(judged, sign):
    assert still_open(judged(WARNING), judged(WARNING)) == 0
    assert still_open(judged(WARNING), judged(WARNING + sign)) == 1


@pytest.mark.parametrize(
    "noise",
    [
        "  ✓ locks the account after 3 failed attempts",
        "attempt 7 failed",
        "Snapshots:   9 failed, 9 total",
        "ERROR:root:could not reach the bank",
        "Traceback (most recent call last):\nValueError: logged by a passing test",
        "test slow_client_timed_out ... ok",
        "make: *** [Makefile:2: test] Error 1",
        "error: Recipe `test` failed on line 2 with exit code 1",
    ],
)
def test_what_passing_tests_and_wrappers_print_is_no_sign(judged, noise):
    assert still_open(judged(printed("unittest")), judged(f"{noise}\n{printed('unittest')}")) == 0


@pytest.mark.parametrize(("inner", "left_open"), [(1, 0), (2, 1)], ids=["the same failure", "one more"])
def test_ctests_total_does_not_add_to_that_of_a_test_program(judged, inner, left_open):
    output = f"30 Tests {inner} Failures 0 Ignored\nFAIL\n\n95% tests passed, 1 tests failed out of 19\n"
    outcome = judged(output, '<testsuite failures="1"><testcase name="misc"><failure/></testcase></testsuite>')
    assert still_open(outcome, outcome) == left_open


@pytest.mark.parametrize("breakage", ["syntax", "import", "hook", "test"])
def test_a_report_that_lacks_what_the_output_shows(judged, breakage):
    cases = "".join(f'<testcase name="cart {name}"><failure/></testcase>' for name in ("rounds", "ships"))
    junit = f'<testsuite failures="2">{cases}</testsuite>'
    old = judged(printed("jest"), junit)
    assert still_open(old, old) == 0
    assert still_open(old, judged(printed("jest", breakage), junit)) == 1


def test_jest_repeats_its_failures_at_the_end_of_a_long_run(judged):
    failures, _, totals = printed("jest").partition("Test Suites:")
    assert judged(f"{failures}Summary of all failing tests\n{failures}Test Suites:{totals}").open_failures == 2


def test_cargo_that_stopped_before_other_test_programs(judged):
    first_program, _, _ = printed("cargo").partition("     Running tests/pay.rs")
    assert "--no-fail-fast" in judged(first_program).findings[-1].message


@pytest.mark.parametrize(("verb", "left"), [("Checking", 0), ("Compiling", 1)])
def test_denied_lints_can_be_recorded_unless_they_keep_tests_from_running(judged, verb, left):
    output = f"    {verb} shop v0.1.0\nerror: unused import\n --> src/lib.rs:1:5\n\nerror: could not compile `shop`\n"
    assert still_open(judged(output), judged(output)) == left


def test_vitest_prints_one_error_for_several_tests(judged):
    outcome = judged(" FAIL  cart.test.js > a\n FAIL  cart.test.js > b\nError: down\n\n      Tests  2 failed (2)\n")
    assert list(outcome.excerpts.values()) == [f" FAIL  cart.test.js > {name}\nError: down" for name in "ab"]
