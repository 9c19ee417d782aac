"""Code Quality and SARIF. tests/real validates SARIF against its schema."""

import json

import pytest
from hypothesis import given

from ralph_ci.core.findings import Finding
from ralph_ci.core.results import RunResult, SubagentResult
from tests.reports.samples import FIXED, RESULTS, STALLED, VIOLATION, green, red, rendered


def issues(result):
    return json.loads(rendered("codequality", result))


def sarif_run(result):
    return json.loads(rendered("sarif", result))["runs"][0]


def with_findings(*findings):
    return red(STALLED._replace(findings=findings))


@given(RESULTS)
def test_every_issue_has_what_gitlab_requires(result):
    found = issues(result)
    assert len({issue["fingerprint"] for issue in found}) == len(found)
    assert len(found) >= sum(len(entry.findings) for entry in result.subagents)
    for issue in found:
        assert issue["description"]
        assert issue["check_name"]
        assert issue["location"]["lines"]["begin"] >= 1
        assert issue["location"]["path"]
        assert not issue["location"]["path"].startswith(("/", "../"))


def test_severity_follows_what_a_finding_means_for_the_verdict():
    advisory = STALLED._replace(name="advice", required=False, findings=(Finding("Hm", "b.py"),))
    result = red(FIXED._replace(findings=(VIOLATION,)), advisory, STALLED)
    assert [issue["severity"] for issue in issues(result)] == ["major", "major", "minor", "info", "info"]
    assert [found["level"] for found in sarif_run(result)["results"]] == ["error"] * 2 + ["warning"] * 2 + ["note"]
    assert issues(result)[0]["location"] == {"path": "a.py", "lines": {"begin": 3}}


def test_a_fingerprint_stays_when_the_line_moves_and_not_when_the_file_differs():
    first, moved, other = (
        issues(with_findings(Finding("Wrong", path, line)))[0]["fingerprint"]
        for path, line in [("a.py", 1), ("a.py", 7), ("b.py", 1)]
    )
    assert first == moved != other


@pytest.mark.parametrize("path", ["", "/usr/lib/x.py", "../x.py"])
def test_a_finding_with_no_file_in_the_repository_stands_on_the_config(path):
    (issue,) = issues(with_findings(Finding("Wrong", path, 5)))
    assert issue["location"] == {"path": ".ralph-ci.yml", "lines": {"begin": 1}}
    assert path in issue["description"]


def test_a_failure_with_no_finding_does_not_look_clean():
    result = red(SubagentResult("review", "blocked", "The spec contradicts itself."))
    assert "contradicts" in issues(result)[0]["description"]
    assert sarif_run(result)["results"][0]["ruleId"] == "review/blocked"


def test_a_green_run_has_nothing_and_a_run_without_verdict_says_so():
    assert issues(green(FIXED)) == sarif_run(green(FIXED))["results"] == []
    assert sarif_run(red(STALLED))["invocations"][0]["executionSuccessful"]
    assert not sarif_run(RunResult("error", 3))["invocations"][0]["executionSuccessful"]


def test_a_file_name_is_a_uri_and_a_message_is_no_link():
    (found,) = sarif_run(with_findings(Finding("[a](https://example.org)", "a b/c:#ü\udcff.py")))["results"]
    assert found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b/c%3A%23%C3%BC%FF.py"
    assert "](" not in found["message"]["text"]


def test_over_githubs_limit_the_worst_are_kept():
    run = sarif_run(with_findings(*[Finding("Old", "a.py", level="warning")] * 25_001, Finding("New", "a.py")))
    assert len(run["results"]) == 25_000
    assert run["results"][0]["message"]["text"] == "New"
    assert "2 findings" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
