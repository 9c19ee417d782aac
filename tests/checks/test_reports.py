"""JUnit and SARIF files as input."""

import json

import pytest

from ralph_ci.core.check import UNPARSED
from tests.checks.running import check, places

NO_PLACE = ("", None, UNPARSED)
PYTEST = "pytest -q -p no:cacheprovider -p no:hypothesispytest --junitxml {junit}"


def reporting(project, kind, content, exit_code=0, **options):
    (project.outside / "report").write_bytes(content if isinstance(content, bytes) else content.encode())
    return check(project, f'cp "$OUTSIDE/report" {{{kind}}}; exit {exit_code}', **options)


def test_pytests_report_decides_even_when_its_exit_status_is_hidden(project):
    tests = """import pytest
class TestSum:
    def test_wrong(self):
        assert 1 + 1 == 3
def test_right(): pass
@pytest.mark.skip
def test_later(): pass
"""
    project.write({"api/tests/test_sum.py": tests})
    outcome = check(project, f"{PYTEST} > /dev/null || true", workdir="api")
    assert places(outcome) == [("api/tests/test_sum.py", 4, "test-failed")]
    assert [(case.name, case.outcome) for case in outcome.tests] == [
        ("test_wrong", "failed"),
        ("test_right", "passed"),
        ("test_later", "skipped"),
    ]
    assert "assert 1 + 1 == 3" in outcome.output


def test_a_file_that_pytest_cannot_load_stops_all_tests_and_cannot_be_baselined(project):
    project.write({"test_a.py": "\nimport nowhere\n"})
    assert places(check(project, PYTEST)) == [("test_a.py", 2, UNPARSED)]


def test_a_failure_that_ends_the_test_run_cannot_be_baselined(project):
    project.write({"test_a.py": "def test_old():\n    assert 0\ndef test_never_run():\n    assert 0\n"})
    assert places(check(project, f"{PYTEST} -x")) == [("test_a.py", 2, UNPARSED)]


def test_each_call_gets_a_fresh_path_outside_the_tree(project):
    command = "test ! -e {junit}; echo '<testsuites/>' > {junit}; echo {junit}"
    first = check(project, command)
    second = check(project, command)
    assert not first.findings
    assert first.tests == ()
    assert first.output != second.output
    assert str(project.root) not in first.output


def test_nested_suites_namespaces_and_repeated_faults(project):
    project.write({"src/a.test.js": ""})
    report = f"""<testsuites xmlns="urn:x"><testsuite><testsuite>
      <testcase name="twice"><failure>Error: no
        at x (/elsewhere/lib.js:1:1)
        at y ({project.root}/src/a.test.js:7:3)</failure><error message="in teardown"/></testcase>
      <testcase name="flaky"><flakyFailure message="once"/></testcase>
      <testcase name="off" status="notrun"/>
    </testsuite></testsuite></testsuites>"""
    outcome = reporting(project, "junit", report.encode("utf-16"))
    assert places(outcome) == [("src/a.test.js", 7, "test-failed")]
    assert [case.outcome for case in outcome.tests] == ["failed", "passed", "skipped"]


def test_a_folder_of_reports(project):
    case = "<testsuite><testcase name='$n'><failure/></testcase></testsuite>"
    assert (
        check(project, f'mkdir {{junit}}; for n in a b; do echo "{case}" > {{junit}}/$n.xml; done').open_failures == 2
    )


@pytest.mark.parametrize(
    "report",
    [
        "",
        "<testsuite><testcase",
        "<html/>",
        '<?xml version="1.0" encoding="nonsense"?><testsuite/>',
        '<!DOCTYPE t [<!ENTITY a "b">]><testsuite name="&a;"/>',
        '<testsuite failures="2"/>',
        '<testsuite name="s"><error message="set-up"/></testsuite>',
    ],
)
def test_a_junit_file_that_proves_nothing_has_failed(project, report):
    assert places(reporting(project, "junit", report)) == [NO_PLACE]


@pytest.mark.parametrize("command", ["true {junit}", "true {sarif}", "mkfifo {junit}", "false {junit}"])
def test_a_missing_report_has_failed(project, command):
    outcome = check(project, command)
    assert places(outcome) == [NO_PLACE]
    assert "missing" in outcome.findings[0].message


def test_a_clean_report_does_not_overrule_the_exit_status(project):
    assert places(reporting(project, "junit", '<testsuite><testcase name="a"/></testsuite>', 1)) == [NO_PLACE]


def result(uri="a.py", line=1, **more):
    place = {"artifactLocation": {"uri": uri, "uriBaseId": more.pop("base", None)}, "region": {"startLine": line}}
    return {"ruleId": "R", "message": {"text": "bad"}, "locations": [{"physicalLocation": place}], **more}


def sarif(*results, **run):
    return json.dumps({"version": "2.1.0", "runs": [{"results": results, **run}]})


def test_sarif_places(project):
    project.write({"src/a b.py": ""})
    results = result(f"file://{project.root}/src/a%20b.py", 2), result("a%20b.py", 3, base="SRC"), result(locations=[])
    report = sarif(*results, originalUriBaseIds={"SRC": {"uri": f"file://{project.root}/src/"}})
    outcome = reporting(project, "sarif", report, 1)
    assert places(outcome) == [("src/a b.py", 2, "R"), ("src/a b.py", 3, "R"), ("", None, "R")]
    assert "src/a b.py:2: bad" in outcome.output


@pytest.mark.parametrize(("exit_code", "failures"), [(0, 2), (1, 3)])
def test_sarif_levels(project, exit_code, failures):
    report = sarif(
        result(level="error"),
        result(ruleId="strict"),
        result(),
        result(level="note"),
        result(level="error", suppressions=[{"kind": "inSource"}]),
        result(kind="pass"),
        tool={"driver": {"rules": [{"id": "strict", "defaultConfiguration": {"level": "error"}}]}},
    )
    outcome = reporting(project, "sarif", report, exit_code)
    assert (outcome.open_failures, len(outcome.findings)) == (failures, 4)


@pytest.mark.parametrize(
    "report",
    [
        "",
        "[]",
        "{}",
        '{"runs": null}',
        '{"runs": [1]}',
        '{"runs": []}',
        '{"runs": [{}]}',
        '{"runs": [{"results": []}, {"results": null}]}',
        sarif(invocations=[{"toolExecutionNotifications": [{"level": "error"}]}]),
        "[" * 100_000,
        sarif(invocations=[{"executionSuccessful": False}]),
    ],
    ids=range(11),
)
def test_a_sarif_file_that_proves_nothing_has_failed(project, report):
    assert places(reporting(project, "sarif", report)) == [NO_PLACE]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_sarif_saved_on_windows(project, encoding):
    report = '{"runs": [{"results": [{"level": "error", "message": {"text": "Größe"}}]}]}'
    (project.outside / "saved").write_bytes(report.encode(encoding))
    outcome = check(project, 'cp "$OUTSIDE/saved" {sarif}')
    assert [finding.message for finding in outcome.findings] == ["Größe"]


def test_sarif_levels_in_capitals_and_a_failed_invocation_beside_results(project):
    report = sarif(result(level="ERROR"), invocations=[{"executionSuccessful": False}])
    outcome = reporting(project, "sarif", report)
    assert places(outcome) == [("a.py", 1, "R"), NO_PLACE]
    assert outcome.open_failures == 2


def suite(*cases, attributes=""):
    return f"<testsuite {attributes}>{''.join(cases)}</testsuite>"


def case(inside="", name="pays", classname="shop"):
    return f'<testcase classname="{classname}" name="{name}">{inside}</testcase>'


FAILS = case("<failure/>")
FAILED = [("test-failed", "error")]
UNEXPLAINED = [(UNPARSED, "error")]
RISKY = '<error type="PHPUnit\\Framework\\RiskyTestError"/>'
QT_LOG = '<!-- message="starting" type="qdebug" -->'
REPORTS = {
    "passed on a retry": (suite(FAILS, FAILS, case(), attributes='failures="2"'), 0, [("flaky", "warning")]),
    "a retry, but the runner failed": (suite(FAILS, case()), 1, FAILED),
    "failed at last": (suite(case(), FAILS), 0, FAILED),
    "failed each time": (suite(FAILS, FAILS, attributes='failures="2"'), 1, FAILED),
    "skipped at last": (suite(FAILS, case("<skipped/>")), 0, FAILED),
    "another browser is no retry": (
        "<testsuites>"
        + suite(FAILS, attributes='hostname="a"')
        + suite(case(), attributes='hostname="b"')
        + "</testsuites>",
        0,
        FAILED,
    ),
    "a linter's findings are no retries": (suite(case("<failure/>", "org.eslint.semi") * 2), 1, FAILED * 2),
    "totals above the cases": (suite(FAILS, attributes='failures="1" errors="1"'), 1, FAILED + UNEXPLAINED),
    "totals of the root": (f'<testsuites errors="2">{suite(FAILS)}</testsuites>', 1, FAILED + UNEXPLAINED),
    "flaky attempts": (suite(case("<flakyFailure/><flakyError/>"), attributes='failures="1" errors="1"'), 0, []),
    "more than the flaky attempts": (suite(case("<flakyFailure/>"), attributes='failures="2"'), 0, UNEXPLAINED),
    "risky": (suite(case(RISKY), attributes='errors="1"'), 0, []),
    "risky, and the runner failed": (suite(case(RISKY), attributes='errors="1"'), 1, UNEXPLAINED),
    "log lines": (suite(case(QT_LOG * 2), attributes='errors="2"'), 0, []),
    "log lines explain no failure": (suite(case(QT_LOG), attributes='failures="1"'), 0, UNEXPLAINED),
    "colour codes": (suite(case("<system-out>\x1b[32mfine&#27;[0m\x08</system-out>")), 0, []),
    "jest did not load": (suite(case("<error/>", "a.js", "Test suite failed to run")), 1, UNEXPLAINED),
    "vitest did not load": (suite(case("<failure/>", "a.test.ts", "a.test.ts")), 1, UNEXPLAINED),
    "go did not build": (suite(case("<failure/>", "[build failed]")), 1, UNEXPLAINED),
    "junit did not load": (suite(case("<error/>", "initializationError")), 1, UNEXPLAINED),
    "unittest did not load": (suite(case("<error/>", "test_a", "unittest.loader._FailedTest")), 1, UNEXPLAINED),
}


@pytest.mark.parametrize(("report", "exit_code", "expected"), REPORTS.values(), ids=REPORTS)
def test_the_quirks_of_runners(project, report, exit_code, expected):
    outcome = reporting(project, "junit", report, exit_code)
    assert [(finding.rule, finding.level) for finding in outcome.findings] == expected


def test_retries_are_one_test_for_the_ledger(project):
    assert [each.outcome for each in reporting(project, "junit", suite(FAILS, case())).tests] == ["passed"]


@pytest.mark.parametrize(
    ("other", "expected"), [("<testsuite/>", []), ("<coverage/>", [NO_PLACE]), ("<tests", [NO_PLACE])]
)
def test_other_xml_in_a_folder_is_passed_over_but_is_no_report(project, other, expected):
    command = f"mkdir {{junit}}; echo '<failsafe-summary/>' > {{junit}}/a.xml; echo '{other}' > {{junit}}/b.xml"
    assert places(check(project, command)) == expected
