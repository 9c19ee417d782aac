import json
import os

import pytest
from hypothesis import given

from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import Finding
from ralph_ci.core.results import REPORT_FILES, CriterionResult, RoundResult, RunResult, SubagentResult, from_json
from ralph_ci.reports import write_reports
from ralph_ci.reports.folder import Logs, read_run
from tests.project import CHECKOUT
from tests.reports.samples import FOREIGN, RESULTS, STALLED, filled_with, red, rendered

RUN = '{"format": 1, "status": "green", "exit_code": 0%s}'


def test_all_reports_are_written_and_the_run_comes_back(tmp_path):
    result = filled_with(FOREIGN)
    write_reports(result, tmp_path / "new")
    names = "codequality.json junit.xml report.html results.sarif run.json summary.md".split()
    assert sorted(os.listdir(tmp_path / "new")) == names
    assert read_run(tmp_path / "new") == result


@given(RESULTS)
def test_run_json_round_trips(result):
    text = rendered("json", result)
    assert rendered("json", from_json(json.loads(text))) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "Expecting value"),
        ("[]", "wrong kind"),
        ("{}", "has no `status`"),
        ("[" * 200_000, "recursion"),
        (RUN % ', "subagents": [{"name": 1, "status": "passed"}]', "`name`"),
        (RUN % ', "seconds": NaN', "out of range"),
        (RUN % ', "seconds": 1e999', "out of range"),
        (RUN % f', "seconds": {"9" * 400}', "out of range"),
        ('{"format": 99}', "newer ralph-ci"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_run_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(UsageError, match=cause):
        read_run(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_run_saved_on_windows_is_read(tmp_path, encoding):
    (tmp_path / "run.json").write_text(RUN % "\r\n", encoding)
    assert read_run(tmp_path).status == "green"


def test_run_json_must_be_a_plain_file_of_a_sane_size(tmp_path):
    write_reports(red(STALLED), tmp_path / "real")
    for name in ("link", "pipe", "huge"):
        (tmp_path / name).mkdir()
    (tmp_path / "link/run.json").symlink_to("../real/run.json")
    os.mkfifo(tmp_path / "pipe/run.json")
    with open(tmp_path / "huge/run.json", "wb") as stream:
        stream.truncate(2**30)
    for name, cause in {"link": "is a link", "pipe": "plain file", "huge": "256 MiB", "absent": "There is no"}.items():
        with pytest.raises(UsageError, match=cause):
            read_run(tmp_path / name)


def test_no_path_or_link_leads_out_of_the_folder(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/prompt.md").write_text("private")
    run = tmp_path / "run"
    (run / "round").mkdir(parents=True)
    (run / "round/answer.md").write_text("public")
    (run / "round/prompt.md").symlink_to(tmp_path / "private/prompt.md")
    (run / "linked").symlink_to(tmp_path / "private")
    os.mkfifo(run / "round/fix.log")
    logs = Logs(run)
    assert (logs.names("round"), logs.read("round/answer.md", 99)) == (["answer.md"], "public")
    assert logs.read("round/prompt.md", 99) == logs.read("round/fix.log", 99) == ""
    for folder in ("linked", "../private", str(tmp_path / "private"), "round/../../private", "a\0b", ""):
        assert (logs.names(folder), logs.read(f"{folder}/prompt.md", 99)) == ([], "")


def test_a_long_log_gives_both_ends(tmp_path):
    (tmp_path / "lines.log").write_text("first\n" + "middle\n" * 10_000 + "last\n")
    (tmp_path / "one-line.log").write_text("first" + "x" * 10_000 + "last")
    for name in ("lines.log", "one-line.log"):
        text = Logs(tmp_path).read(name, 200)
        assert text.startswith("first")
        assert text.rstrip().endswith("last")
        assert "cut here" in text
        assert len(text) < 300


def test_the_manual_names_every_field_and_format():
    manual = (CHECKOUT / "docs/reports.md").read_text()
    fields = [
        name for kind in (RunResult, SubagentResult, RoundResult, CriterionResult, Finding) for name in kind._fields
    ]
    assert [name for name in (*fields, *REPORT_FILES) if f"`{name}`" not in manual] == []
