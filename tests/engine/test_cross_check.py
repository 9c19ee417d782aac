"""The old tests on the new source and the new tests on the old: what is reported, and in how many runs."""

import pytest

from tests import views
from tests.engine import fees
from tests.engine.fees import CHECK, DEARER, EDGE, MENDED, PYTEST, SOURCE, TESTS, T, answer, cross_check, judged, rules

OTHER = {"tests/test_other.py": "import fees\n\n\ndef test_other():\n    assert fees.fee(1) == 5\n"}
ROWS = """\
import fees, pytest


@pytest.mark.parametrize("total", [1, 2, 80])
def test_fee(total):
    assert fees.fee(total) in (5, 0)
"""


@pytest.mark.parametrize("kind", views.KINDS)
def test_both_lines_come_first_in_every_report(project, kind):
    views.use(project, kind)
    fees.start(project)
    project.write(DEARER)
    before = views.fingerprint(project.root)
    outcome = fees.audit(project)
    assert (outcome.code, answer(outcome)) == (0, judged(["test_small"], ["test_small"]))
    assert outcome.stdout.splitlines()[1:3] == [
        "  Alters 1 tested behaviour: test_small failed: AssertionError: 7",
        "  1 test fails without this change: test_small",
    ]
    for name in ("summary.md", "report.html", "junit.xml"):
        text = (outcome.folder / name).read_text()
        assert "Alters 1 tested behaviour" in text
        assert "1 test fails without this change" in text
    altered = outcome.report["audit"]["findings"][0]
    assert (altered["rule"], altered["path"], altered["line"]) == ("behaviour-altered", T, 5)
    assert "to review: 1 behaviour altered" in outcome.stdout
    assert "Cross-checking with" in outcome.stderr
    assert views.fingerprint(project.root) == before
    assert not views.left_behind(project)


@pytest.mark.parametrize(
    ("edits", "runs"),
    [
        pytest.param({"fees.py": MENDED["fees.py"]}, 0, id="no test edit"),
        pytest.param({T: TESTS + EDGE, "README.md": "More.", ".github/workflows/ci.yml": ""}, 0, id="no source edit"),
        pytest.param({"fees.py": MENDED["fees.py"], "ruff.toml": "line-length = 99"}, 0, id="a linter's settings"),
        pytest.param(MENDED, 1 + 4, id="a fix with its test"),
        pytest.param({**MENDED, T: TESTS, "tests/test_new.py": f"import fees\n{EDGE}"}, 1 + 4, id="in a new file"),
        pytest.param({**MENDED, T: TESTS + EDGE.replace("50", "49")}, 1 + 3, id="a test that pins nothing"),
        pytest.param(DEARER, 1 + 7, id="differences both ways"),
    ],
)
def test_what_it_costs(project, edits, runs):
    outcome = cross_check(project, edits)
    assert len(fees.runs(project)) == runs
    assert answer(outcome)["judged"] if runs else answer(outcome) is None


@pytest.mark.parametrize(("edits", "runs"), [(MENDED, 1 + 4), (DEARER, 1 + 7)], ids=["a fix", "both ways"])
def test_in_a_run_the_checks_own_result_spares_a_run(project, edits, runs):
    fees.start(project, fees.configured(cross_check=True))
    project.write(edits)
    outcome = project.run("--trigger", "pr")
    assert (outcome.code, len(answer(outcome)["pinned"]), len(fees.runs(project))) == (0, 1, runs)


def test_the_key_counts_only_for_a_request_and_the_flag_stands_for_it(project):
    fees.start(project, fees.configured(audit="warn"))
    project.write(MENDED)
    assert answer(project.run("--trigger", "pr")) is None
    assert answer(project.run("--cross-check")) is None
    assert answer(project.run("--cross-check", "--trigger", "pr")) == judged(pinned=["test_edge"])


def test_a_run_cross_checks_the_change_without_its_fixes(project):
    fees.start(project, fees.configured(keys={"fix": "sed -i 's/7 if/5 if/' fees.py"}, cross_check=True, audit="off"))
    project.write({**MENDED, "fees.py": MENDED["fees.py"].replace("5 if", "7 if")})
    outcome = project.run("--trigger", "pr")
    assert (outcome.code, answer(outcome)["altered"]) == (0, ["test_small"])
    assert project.read("fees.py") == MENDED["fees.py"]


def test_strict_fails_on_what_a_new_file_hides_until_it_is_allowed(project):
    hiding = {"fees.py": DEARER["fees.py"], "tests/test_a.py": "import fees\n\nfees.fee = lambda t: 5 * (t < 50)\n"}
    outcome = cross_check(project, hiding, "--strict", check=CHECK + " {tests}")
    assert (outcome.code, answer(outcome)["altered"]) == (1, ["test_small"])
    assert fees.audit(project, "--strict", "--allow-test-changes").report["audit"]["status"] == "allowed"


def test_old_tests_run_with_the_old_settings(project):
    edits = {"fees.py": DEARER["fees.py"], "pytest.ini": "[pytest]\naddopts = -k 'not small'\n"}
    outcome = cross_check(project, edits, check=PYTEST)
    assert (outcome.code, answer(outcome)["altered"]) == (1, ["tests.test_fees::test_small"])
    assert "test_small failed: AssertionError: 7 (assert 7 == 5" in outcome.stdout


def test_each_row_has_its_name_and_a_file_that_does_not_load_is_one_finding(project):
    edits = {"fees.py": SOURCE.replace("fee", "cost"), T: ROWS.replace("fees.fee", "fees.cost")}
    files = {T: ROWS.replace("import fees, pytest", "import pytest\nfrom fees import fee").replace("fees.fee", "fee")}
    outcome = cross_check(project, edits, files=files, check=PYTEST)
    assert answer(outcome) == judged([f"tests.test_fees::test_fee[{total}]" for total in (1, 2, 80)])
    assert rules(outcome).count("behaviour-altered") == 1
    assert "cannot import name 'fee'" in outcome.stdout
    assert "3 tests only lack a new name" in outcome.stdout


def test_a_test_that_the_source_keeps_from_running_is_altered(project):
    tests = f"{TESTS}\n\nif fees.FREE:\n\n    def test_free():\n        assert fees.fee(99) == 0\n"
    edits = {"fees.py": MENDED["fees.py"] + "FREE = False\n", T: tests + EDGE}
    outcome = cross_check(project, edits, files={"fees.py": SOURCE + "FREE = True\n", T: tests})
    assert answer(outcome) == judged(["test_free"], ["test_edge"])
    assert "test_free no longer runs" in outcome.stdout


@pytest.mark.parametrize(
    ("source", "test", "line"),
    [
        pytest.param(
            SOURCE + "def tax():\n    return 1\n",
            "assert fees.tax() == 1",
            "1 test only lacks a new name without this change, and no other fails",
            id="a new name",
        ),
        pytest.param(
            SOURCE.replace("total <", "(total or 0) <"),
            "assert fees.fee(None) == 5",
            "1 test fails without this change: test_new",
            id="a crash",
        ),
    ],
)
def test_a_missing_name_is_counted_apart(project, source, test, line):
    outcome = cross_check(project, {"fees.py": source, T: f"{TESTS}\n\ndef test_new():\n    {test}\n"})
    assert (outcome.report["audit"]["evidence"][1], rules(outcome)) == (line, [])


@pytest.mark.parametrize(
    ("tests", "warnings"),
    [(TESTS + EDGE.replace("50", "49"), ["tests-pin-nothing"]), (TESTS.replace("test_large", "test_big"), [])],
    ids=["added", "renamed"],
)
def test_only_an_added_test_is_expected_to_pin(project, tests, warnings):
    outcome = cross_check(project, {**MENDED, T: tests}, "--strict")
    assert (outcome.code, answer(outcome), rules(outcome)) == (0, judged(), warnings)


def test_a_new_test_that_is_skipped_is_named_as_the_cause(project):
    skipped = TESTS + EDGE.replace("    assert", "    __import__('pytest').importorskip('absent')\n    assert")
    outcome = cross_check(project, {**MENDED, T: skipped}, check=PYTEST)
    assert "none fails without this change. 1 new test is skipped here." in outcome.stdout


def test_rewritten_tests_fold_into_one_line_but_a_weakened_one_stays_red(project):
    rewritten = TESTS.replace("    assert", "    fees.fee(0) or print()\n    assert").replace(
        "fee(10)", "fee(int('10'))"
    )
    rewritten = rewritten.replace("fee(80)", "fee(int('80'))")
    fees.start(project, OTHER)
    project.write({**MENDED, T: rewritten})
    (project.root / "tests/test_other.py").unlink()
    read = project.ralph("audit", "--out", str(project.outside / "read"), folder=project.outside / "read")
    outcome = fees.audit(project)
    assert rules(read).count("test-changed") > 1
    assert (outcome.code, rules(outcome)) == (1, ["test-removed", "test-changed"])
    assert "The old tests all still pass on the new source." in outcome.stdout


@pytest.mark.parametrize(
    ("more", "given"),
    [({}, {T}), ({"tests/helper.py": "X = 1\n"}, {""}), ({"pytest.ini": "[pytest]\n"}, {""})],
    ids=["test files", "a helper", "settings"],
)
def test_tests_become_the_changed_files_only_where_nothing_else_of_their_side_changed(project, more, given):
    cross_check(project, {**MENDED, **more}, files=OTHER, check=CHECK + " {tests}")
    of_the_head, *others = fees.runs(project)
    assert (of_the_head, set(others)) == ("", given)


def test_tests_also_hold_an_unchanged_file_that_fails_on_the_head(project):
    outcome = cross_check(project, DEARER, files=OTHER, check=CHECK + " {tests}")
    assert answer(outcome)["altered"] == ["test_small", "test_other"]


@pytest.mark.parametrize(
    "check",
    [
        CHECK + " {tests}",
        f"sh -c '{CHECK} {{tests}}'",
        ["bash", "-c", CHECK.replace("{junit}", '"$@"'), "-", "{junit}", "{tests}"],
    ],
    ids=["a script", "in quotes", "a list"],
)
def test_tests_become_nothing_in_any_other_run(project, check):
    fees.start(project, fees.configured([check] if isinstance(check, str) else {"run": check}))
    project.write(MENDED)
    assert (project.run().code, fees.runs(project)) == (0, [""])


def test_it_takes_the_selected_checks_and_the_last_gates_each_once(project):
    config = fees.configured([CHECK, "false"], verify=[CHECK, CHECK + " tests/test_other.py"])
    outcome = cross_check(project, {**DEARER}, files={**OTHER, **config}, check=None)
    assert sorted(answer(outcome)["altered"]) == ["test_other", "test_small"]
    assert fees.runs(project).count("") == 8


def test_without_a_config_it_takes_what_init_would_write(project):
    outcome = cross_check(project, MENDED, files={"conftest.py": ""}, check=None)
    assert answer(outcome) == judged(pinned=["tests.test_fees::test_edge"])
    assert not (project.root / ".ralph-ci.yml").exists()


def test_the_index_is_judged_without_what_is_not_staged(project):
    fees.start(project)
    project.write(MENDED)
    project.shell("git add -A")
    project.write(DEARER)
    assert answer(fees.audit(project, "--staged")) == judged(pinned=["test_edge"])


def test_a_command_without_a_report_is_refused(project):
    outcome = cross_check(project, MENDED, check="pytest")
    assert (outcome.code, "{junit}" in outcome.stderr) == (2, True)


def test_under_the_sandbox_a_view_is_confined(project):
    views.use(project, "bubblewrap")
    config = fees.configured(f'! touch "$OUTSIDE/escaped" 2> /dev/null && {PYTEST}', sandbox=True)
    outcome = cross_check(project, MENDED, files=config, check=None)
    assert answer(outcome) == judged(pinned=["tests.test_fees::test_edge"])
    assert not (project.outside / "escaped").exists()
