from xml.etree import ElementTree

import pytest
from hypothesis import given

from ralph_ci.core.findings import Finding
from ralph_ci.core.results import CriterionResult, RunResult, SubagentResult
from tests.reports.samples import CRITERIA, FIXED, PASSED, RESULTS, STALLED, VIOLATION, green, large, red, rendered


def parsed(result):
    return ElementTree.fromstring(rendered("junit", result))


def outcomes(result):
    return [(case.get("classname"), case.get("name"), case[0].tag) for case in parsed(result).iter("testcase")]


@given(RESULTS)
def test_it_is_red_exactly_when_the_exit_code_is_not_0(result):
    root = parsed(result)
    failures = root.findall(".//failure")
    errors = root.findall(".//error")
    assert bool(failures or errors) == (result.exit_code != 0)
    assert (root.get("failures"), root.get("errors")) == (str(len(failures)), str(len(errors)))
    assert int(root.get("tests")) == len(root.findall(".//testcase")) > 0


def test_each_open_finding_is_a_case_with_its_file_and_its_text():
    root = parsed(red(PASSED, STALLED))
    assert [suite.get("name") for suite in root] == ["format", "lint"]
    loop, first, second = root[1]
    assert all(part in loop[0].text for part in ("changed nothing", "Fix by hand", "An old one", "Found 2 errors."))
    assert (first.get("file"), first.get("line"), first[0].text) == ("a.py", "3", "a.py:3: Undefined name `x`")
    assert second.get("line") == "9"


def test_equal_findings_get_names_of_their_own():
    names = [name for _suite, name, _tag in outcomes(red(STALLED._replace(findings=(Finding("same"),) * 3)))]
    assert names == ["converges", "same", "same (2)", "same (3)"]


def test_an_advisory_subagent_is_skipped_even_in_a_red_run():
    found = outcomes(red(STALLED._replace(name="advice", required=False), STALLED))
    assert {(suite, tag) for suite, _name, tag in found} == {("advice", "skipped"), ("lint", "failure")}


def test_a_mended_violation_fails_nothing_even_in_a_red_run():
    case = parsed(red(FIXED._replace(findings=(VIOLATION,)), STALLED))[0][0]
    assert case[0].tag == "system-out"
    assert "A test was removed." in case[0].text


def test_undelivered_fixes_fail_the_subagent_that_made_them():
    assert outcomes(red(FIXED, undelivered_files=("a.py",))) == [
        ("format", "converges", "system-out"),
        ("format", "fixes are committed", "failure"),
    ]


@pytest.mark.parametrize(
    ("result", "tag", "says"),
    [
        (RunResult("error", 3, reason="HEAD moved."), "error", "HEAD moved."),
        (RunResult("interrupted", 130, subagents=(PASSED,)), "error", "Interrupted"),
        (red(STALLED, reason="Shard 2 is missing."), "failure", "Shard 2 is missing."),
        (green(), "system-out", "no changed files"),
    ],
)
def test_what_no_subagent_explains_is_a_case_of_the_run(result, tag, says):
    suite = parsed(result)[-1]
    assert suite.get("name") == "ralph-ci run"
    assert says in suite.find(f"testcase/{tag}").text


def test_no_verdict_is_an_error_and_a_skip_is_a_skip():
    entries = (SubagentResult("a", "error"), SubagentResult("b", "skipped"))
    assert [tag for *_names, tag in outcomes(RunResult("error", 3, subagents=entries))] == ["error", "skipped"]


def test_a_goal_has_a_case_for_each_criterion():
    criteria = (*CRITERIA, CriterionResult("It is quick", met=False, verified=False))
    worded, checked, unmet = parsed(RunResult("red", 4, criteria=criteria))[0]
    assert worded[0].text == "met, on the agent's word alone\nSee README.md"
    assert (checked.get("name"), checked[0].text) == ("2. make test", "met, checked")
    assert (unmet.get("name"), unmet[0].tag) == ("3. It is quick (unverified)", "failure")


def test_5000_findings_are_all_there():
    assert parsed(large(files=100)).get("failures") == "5001"


def test_it_stays_within_what_gitlab_takes_and_says_what_is_left_out():
    text = rendered("junit", red(STALLED._replace(findings=(Finding("&" * 190, "a.py"),) * 12_000)))
    assert len(text.encode()) < 30_000_000
    assert "more findings" in text
