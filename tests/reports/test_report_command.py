import pytest

from ralph_ci.core.results import REPORT_FILES
from ralph_ci.reports import write_reports
from tests.reports.samples import FOREIGN, PASSED, STALLED, filled_with, green, red


def test_the_last_run_is_shown_again_in_every_format(project):
    project.with_subagent(prompt=None, verify="echo 'note.txt:1: größe'; false")
    ran = project.run()
    again = project.ralph("report")
    assert (ran.code, again.code, again.stdout) == (1, 0, ran.stdout)
    for name, file in REPORT_FILES.items():
        shown = project.ralph("report", "--format", name, env={"PYTHONIOENCODING": "ascii"})
        assert shown.stdout == (ran.folder / file).read_text()


def test_an_earlier_run_is_found_by_the_start_of_its_id(project):
    for run_id, result in {"20260101-020000-1": red(STALLED), "20260102-020000-1": green(PASSED)}.items():
        write_reports(result, project.root / ".ralph-ci/runs" / run_id)
    assert project.json("report")["status"] == "green"
    assert project.json("report", "20260101")["status"] == "red"
    for word, says in {"202601": "Several runs", "1999": "The latest are 20260102-020000-1"}.items():
        refused = project.ralph("report", word)
        assert refused.code == 2
        assert says in refused.stderr


@pytest.mark.parametrize("spelling", ["artifact", "artifact/run.json"])
def test_a_downloaded_folder_needs_no_repository(project, spelling):
    write_reports(filled_with(FOREIGN), project.outside / "artifact")
    shown = project.ralph("report", spelling, "--format", "markdown", cwd=project.outside)
    assert shown.code == 0
    assert "Red" in shown.stdout
    assert "\n::error" not in shown.stdout


@pytest.mark.parametrize(("arguments", "says"), [((), "no earlier run"), (("nowhere",), "nowhere/run.json")])
def test_no_run_is_a_usage_error(project, arguments, says):
    refused = project.ralph("report", *arguments)
    assert refused.code == 2
    assert says in refused.stderr
