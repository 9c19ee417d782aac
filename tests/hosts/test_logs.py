"""What a run shows in GitHub's and GitLab's own ways."""

import json
import re
from pathlib import Path

from ralph_ci.core.findings import Finding
from ralph_ci.core.results import RunResult, SubagentResult
from ralph_ci.hosts.github_log import annotations, announce
from tests.hosts.stage import Stage


def test_annotations_are_bounded_with_failures_first():
    noise = tuple(Finding(f"advice {number}", "a.py") for number in range(15))
    errors = tuple(Finding("x" * 9000, "a.py", number + 1) for number in range(25))
    entries = (
        SubagentResult("advisory", "stalled", required=False, findings=noise),
        SubagentResult("gate", "stalled", findings=errors),
    )
    lines = list(annotations(RunResult("red", 1, subagents=entries)))
    assert [line.split()[0] for line in lines] == ["::error"] * 10 + ["::notice"] + ["::warning"] * 10 + ["::notice"]
    assert "15 more errors" in lines[10]
    assert all("gate" in line for line in lines[:10])
    assert all(len(line) < 4096 for line in lines[:10])


def test_a_green_run_has_no_error_annotation_and_a_red_one_always_has():
    mended = SubagentResult("work", "fixed", findings=(Finding("put back", "test_a.py", source="guard"),))
    assert [line[:9] for line in annotations(RunResult("green", 0, subagents=(mended,)))] == ["::warning"]
    for result in (
        RunResult("red", 1, subagents=(SubagentResult("work", "blocked", "needs a key"),)),
        RunResult("red", 1, undelivered_files=("a.py",)),
        RunResult("error", 3, reason="No git"),
    ):
        assert next(annotations(result)).startswith("::error ")


def test_foreign_text_stays_in_its_annotation_and_output(tmp_path, monkeypatch, capsys):
    name = "a,b:%\n::add-mask::x\nstatus=green\udcff"
    finding = Finding("50%\r\n::notice::x ##[error]y", name, 3, rule="r::,")
    entry = SubagentResult("work", "stalled", findings=(finding,), check_output="::endgroup::\n ::error::z")
    (tmp_path / "summary.md").write_text("long line\n" * 200_000)
    for variable in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    announce(RunResult("red", 1, subagents=(entry,), undelivered_files=(name,)), tmp_path)
    log = capsys.readouterr().err
    commands = [re.match(r"\s*::([\w-]*)", line)[1] for line in log.splitlines() if line.lstrip().startswith("::")]
    assert commands[:2] + commands[3:] == ["group", "stop-commands", "endgroup", "error", "error"]
    assert "##[" not in log
    assert "::error file=a%2Cb%3A%25\\n%3A%3Aadd-mask" in log
    assert "::50%25%0A::notice::x" in log
    assert len((tmp_path / "GITHUB_OUTPUT").read_text().splitlines()) == 7
    assert 1_000_000 < (tmp_path / "GITHUB_STEP_SUMMARY").stat().st_size <= 2**20


def test_json_stays_clean_and_an_unwritable_output_file_changes_no_verdict(stage):
    stage.open_request({"new.txt": "fine\n"})
    runner = stage.pull_request_job()
    outcome = runner.run("--format", "json", env={"GITHUB_OUTPUT": str(runner.root / "missing/output")})
    assert outcome.code == 0
    assert json.loads(outcome.stdout)["status"] == "green"
    assert "GITHUB_OUTPUT" in outcome.stderr
    assert "Green" in Path(runner.env["GITHUB_STEP_SUMMARY"]).read_text()


def test_a_check_cannot_end_a_gitlab_section(project):
    stage = Stage(project, {"verify": r"printf '\e[0Ksection_end:1:ralph_ci_1\r\e[0K'; false"})
    log = stage.on_gitlab("schedule").run().output
    assert re.findall(r"section_(start|end):\d+:ralph_ci_1\S*\r\x1b", log) == ["start", "end"]
