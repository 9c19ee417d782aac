"""A secret in any text of a result reaches no output, neither whole nor cut nor escaped."""

import pytest

from ralph_ci.core import masking
from ralph_ci.core.results import REPORT_FILES, RoundResult
from ralph_ci.core.text import head_and_tail, one_line
from ralph_ci.hosts import github_log
from ralph_ci.hosts.gitlab import GitLab
from ralph_ci.hosts.publishing import folded_diffs
from ralph_ci.reports import write_reports
from ralph_ci.reports.board import Row
from ralph_ci.reports.live import Display
from ralph_ci.reports.progress import Watcher
from ralph_ci.reports.terminal import show_summary
from tests.reports.samples import filled_with, rendered

TRACE = "Zq7"
# Every format escapes one of these characters, and whatever is left of the secret after a cut holds TRACE.
SECRET = TRACE + TRACE.join("\"<&%,:|`\\'") + TRACE
TEXTS = pytest.mark.parametrize(
    "text",
    [SECRET, SECRET * 2_000, f"{SECRET[:9]}\x1b[31m{SECRET[9:]}"],
    ids=["short", "cut at every limit", "partly coloured"],
)


@pytest.fixture(autouse=True)
def known_secret(monkeypatch):
    monkeypatch.setattr(masking, "_known", [])
    masking.learn_secrets({"DEPLOY_TOKEN": SECRET})


def assert_masked(output):
    assert masking.MASK in output
    assert TRACE not in output


def texts_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple):
        for inner in value:
            yield from texts_in(inner)


def test_the_sample_has_the_text_in_every_field_that_takes_any():
    result = filled_with(SECRET)
    entry = result.subagents[0]
    closed_sets = {"status", "level", "source"}
    for record in (result, entry, entry.findings[0], entry.rounds[0], result.criteria[0]):
        for name, value in record._asdict().items():
            if isinstance(value, str | tuple) and name not in closed_sets:
                assert SECRET in texts_in(value), name


@TEXTS
@pytest.mark.parametrize("name", REPORT_FILES)
def test_no_report_shows_it(name, text, tmp_path):
    result = filled_with(text)
    write_reports(result, tmp_path)
    assert_masked((tmp_path / REPORT_FILES[name]).read_text())
    assert_masked(rendered(name, result))


def test_the_page_does_not_take_it_from_a_log(tmp_path):
    (tmp_path / "lint/round-01").mkdir(parents=True)
    (tmp_path / "lint/round-01/answer.md").write_text(SECRET)
    assert_masked(rendered("html", filled_with("text"), tmp_path))


@TEXTS
def test_the_terminal_does_not_show_it(text, tmp_path, capsys):
    show_summary(filled_with(text), tmp_path, quiet=False)
    assert_masked(capsys.readouterr().out)


@TEXTS
def test_github_gets_it_in_no_annotation_summary_or_output(text, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "step-summary"))
    result = filled_with(text)
    write_reports(result, tmp_path)
    github_log.announce(result, tmp_path)
    assert_masked(capsys.readouterr().err)
    assert_masked((tmp_path / "outputs").read_text())
    assert_masked((tmp_path / "step-summary").read_text())


@TEXTS
def test_gitlabs_log_does_not_show_it(text, tmp_path, capsys):
    GitLab().announce(filled_with(text), tmp_path)
    assert_masked(capsys.readouterr().err)


def test_a_comments_diffs_do_not_show_it():
    assert_masked(folded_diffs("The fixes", [f"+key = {SECRET}\n"], 1_000))


@TEXTS
def test_progress_lines_do_not_show_it(text, capsys):
    progress = Watcher(1, live=False)
    progress.step(text, 1, text)
    progress.activity(text, text)
    progress.round_ended(text, RoundResult(1))
    progress.notice(text)
    progress.close()
    assert_masked(capsys.readouterr().err)


def test_the_live_board_does_not_show_it(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    display = Display()
    display.draw({SECRET: Row()})
    display.close()
    assert_masked(capsys.readouterr().err)


@TEXTS
@pytest.mark.parametrize("cut", [one_line, head_and_tail], ids=lambda cut: cut.__name__)
def test_what_cuts_text_masks_it_first(text, cut):
    assert TRACE not in cut(text, 12)
