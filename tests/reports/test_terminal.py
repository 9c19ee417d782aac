import io
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ralph_ci.core.findings import Finding
from ralph_ci.core.markers import marker_lines
from ralph_ci.core.results import RunResult, SubagentResult
from ralph_ci.reports.terminal import show_summary
from tests.reports.samples import (
    CRITERIA,
    FIXED,
    FOREIGN,
    PASSED,
    RESULTS,
    STALLED,
    VIOLATION,
    filled_with,
    green,
    large,
    red,
)

ZEROS = "RALPH_LOOP_OPEN_FAILURES=0\nRALPH_LOOP_CHANGED_FILES=0\nRALPH_LOOP_CHANGED_FILE_LIST=none\n"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(result, folder=Path("out"), quiet=False, stream=io.StringIO):
    with redirect_stdout(stream()) as stdout:
        show_summary(result, folder, quiet=quiet)
    return stdout.getvalue()


@given(RESULTS, st.sampled_from([None, Path(FOREIGN[:40])]), st.booleans())
@example(filled_with(FOREIGN), Path("out"), False)
def test_the_last_three_lines_are_the_only_markers_and_nothing_steers(result, folder, quiet):
    lines = shown(result, folder, quiet).splitlines()
    assert lines[-3] == f"RALPH_LOOP_OPEN_FAILURES={result.open_failures}"
    assert lines[-2] == f"RALPH_LOOP_CHANGED_FILES={len(result.undelivered_files)}"
    assert not list(marker_lines("\n".join(lines[:-3])))
    assert not [line for line in lines if line.lstrip().startswith("::") or "##[" in line or "\x1b" in line]


def test_a_red_run_says_what_is_open_what_to_do_and_where_to_look(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/fixes.patch").write_text("diff")
    text = shown(red(FIXED._replace(findings=(VIOLATION,)), STALLED, notices=("A notice.",)), tmp_path / "out")
    parts = [
        "lint: stalled. Two rounds changed nothing.",
        "  a.py:3: Undefined name `x`",
        "A notice.",
        "format: (put back) test_a.py",
        "Red: 2 open failures in `lint`.",
        "Fix by hand",
        " out/fixes.patch",
        " out/report.html",
    ]
    assert sorted(parts, key=text.index) == parts
    assert "Found 2 errors." not in text


def test_a_failure_that_no_finding_explains_shows_the_checks_output():
    entry = STALLED._replace(findings=(Finding("make exited with 2", rule="check-failed"),), check_output="no target")
    assert "  | no target" in shown(red(entry))


@pytest.mark.parametrize(
    ("result", "says"),
    [
        (green(PASSED), "Green: nothing is open."),
        (green(changed_files=("a.md",)), "nothing to run on 1 changed file"),
        (green(SubagentResult("a", "skipped", "Agents are off.")), "nothing was checked"),
        (green(PASSED._replace(verified=False)), "Green, unverified"),
        (green(STALLED._replace(required=False)), "only advisory failures are open, in `lint`"),
        (green(FIXED, fixed_files=("a.py",)), "`ralph-ci undo`"),
        (red(FIXED, undelivered_files=("a.py",)), "Review the fixes to a.py, stage them and commit."),
        (red(FIXED, undelivered_files=("a.py",), trigger="pr"), "from this job's artifact"),
        (red(STALLED, undelivered_files=("a.py",)), "Review the changes made so far to a.py"),
        (RunResult("error", 3, reason="HEAD moved."), "No verdict: the run could not be completed.\nHEAD moved."),
        (red(FIXED, fixed_files=("a.py",), delivery="Pushed."), "the commit that was judged needed fixes.\nPushed."),
        (RunResult("interrupted", 130), "Interrupted"),
        (RunResult("red", 4, criteria=CRITERIA), "ralph-ci goal resume"),
        (green(criteria=CRITERIA), "Met on the agent's word alone: criterion 1."),
        (green(PASSED._replace(agent_calls=2, tokens=1500, cost=0.031)), "2 agent calls, 1,500 tokens, $0.03"),
        (green(PASSED._replace(agent_calls=1, tokens=9, tokens_estimated=True)), "9 tokens (estimated)"),
        (green(PASSED._replace(cached=True, calls_saved=198)), "the cache saved 198 agent calls"),
    ],
)
def test_each_kind_of_run_is_explained(result, says, tmp_path):
    (tmp_path / "fixes.patch").write_text("diff")
    assert says in shown(result, tmp_path)


def test_a_patch_that_is_not_there_is_not_advised(tmp_path):
    text = shown(red(FIXED, undelivered_files=("huge.bin",)), tmp_path)
    assert "Look at huge.bin" in text
    assert "fixes.patch" not in text


def test_quiet_keeps_the_verdict_what_fails_and_notices():
    assert shown(green(PASSED), quiet=True) == f"Green: nothing is open.\nReport:  out/report.html\n{ZEROS}"
    assert "unverified" in shown(green(PASSED._replace(verified=False)), quiet=True)
    text = shown(red(PASSED, STALLED, notices=("No agent.",)), quiet=True)
    assert "a.py:3" in text
    assert "No agent." in text
    assert "format" not in text
    assert "An old one" not in text


def test_a_large_run_stays_on_one_screen():
    text = shown(large(files=100))
    assert len(text.splitlines()) < 40
    assert "and 4,980 more" in text


def test_colour_is_for_terminals_that_want_it(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[1;32mGreen" in shown(green(PASSED), stream=Terminal)
    assert shown(green(PASSED), stream=Terminal).endswith(f"\n{ZEROS}")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in shown(green(PASSED), stream=Terminal)


def test_a_hook_with_nothing_to_run_prints_one_line_and_imports_no_report():
    script = """if True:
        import sys
        from ralph_ci.core.results import RunResult
        from ralph_ci.reports.terminal import show_summary
        show_summary(RunResult("green", 0), None, quiet=False)
        assert not {"rich", "xml", "markupsafe", "junit_xml", "hashlib", "ralph_ci.reports.wording"} & set(sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"ralph-ci: nothing to run.\n{ZEROS}"
