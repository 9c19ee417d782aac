import json

import pytest

from ralph_ci.core.findings import Finding
from ralph_ci.hosts.github_log import annotations
from ralph_ci.reports import render, wording
from ralph_ci.reports.text_summary import summary_lines
from tests.reports.samples import FIXED, STALLED, green, red

DOUBT = Finding("It may work for that test alone", "a.py", 2, "warning", "doubt-special-case", "guard")
REVERT = Finding("It was put back", "b.py", None, "warning", "change-reverted", "guard")
OLD_WARNINGS = tuple(Finding(f"Old warning {number}", "c.py", number, "warning") for number in range(1, 300))
BURIED = green(FIXED._replace(findings=(*OLD_WARNINGS, DOUBT)))


def test_the_verdict_counts_the_doubts_about_edits_that_stayed():
    assert wording.verdict(BURIED) == "Green, with 1 doubt"
    assert wording.verdict(red(STALLED._replace(findings=(DOUBT, REVERT)))) == "Red, with 2 doubts"
    assert wording.verdict(green(FIXED._replace(findings=(DOUBT._replace(level="error"),)))) == "Green"
    assert wording.verdict(green(FIXED._replace(findings=(DOUBT._replace(source="check"),)))) == "Green"


@pytest.mark.parametrize("name", ["markdown", "html", "junit", "sarif"])
def test_a_doubt_stands_before_any_warning_or_fold(name, tmp_path):
    report = render(name, BURIED, tmp_path).decode()
    unfolded = report.partition("<details")[0].partition("Old warning")[0]
    assert "1 doubt" in unfolded
    assert DOUBT.message in unfolded


def test_no_limit_of_a_host_cuts_a_doubt_off(tmp_path):
    assert DOUBT.message in next(annotations(BURIED))
    assert json.loads(render("codequality", BURIED, tmp_path))[0]["description"] == DOUBT.message


@pytest.mark.parametrize("quiet", [False, True], ids=["full", "quiet"])
def test_the_terminal_shows_a_doubt_just_above_the_verdict(quiet):
    lines = [line.text for line in summary_lines(BURIED, None, quiet=quiet)]
    assert lines[lines.index(wording.headline(BURIED)) - 2] == f"  {DOUBT}"
