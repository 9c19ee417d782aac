"""A goal over several calls: its own tests, the subagents that its files select, and its last report."""

import json

import pytest

from tests.engine import fees
from tests.goals.scripts import control, goal, in_call, journal_of, runner

DONE = control("complete", evidence=[])
START = ("start", "Test the fee", "--max-rounds", "1", "--check")
WRONG_TEST = f"printf '\\n\\ndef test_new():\\n    assert fees.fee(1) == 50\\n' >> {fees.T}; echo A note. > notes.md"
LINTED = {
    "rules": [{"paths": "*.txt", "run": "lint"}],
    "subagents": {"lint": {"fix": "sed -i s/ugly/neat/ {files}", "verify": "! grep -Hn -e ugly -e bad {files}"}},
}


def first_call(project, later, *flags, uncommitted=None, first=WRONG_TEST):
    fees.start(project)
    project.configure({}, in_call(1, first) + in_call(2, f"{later}\n{DONE}"))
    project.write(uncommitted or {})
    assert goal(project, *START, fees.CHECK, *flags).code == 4


@pytest.mark.parametrize("edit", ["s/== 50/== 5/", "/test_new/,$d"], ids=["value", "removal"])
def test_it_corrects_its_own_test_and_reports_all_its_work(project, edit):
    first_call(project, f"sed -i '{edit}' {fees.T}", uncommitted={fees.T: fees.TESTS + "# mine\n"})
    outcome = goal(project, "resume", "--max-rounds", "1")
    assert outcome.code == 0, outcome
    assert outcome.report["fixed_files"] == ["notes.md", fees.T]
    assert "to review" not in outcome.stdout
    project.shell(f"git apply --reverse {outcome.folder}/fixes.patch")
    assert project.read(fees.T) == fees.TESTS + "# mine\n"
    assert not (project.root / "notes.md").exists()


def test_another_runner_corrects_its_test_and_pushes_the_formatters_edits(project):
    fees.start(project)
    later = f"sed -i 's/== 50/== 5/' {fees.T}; echo ugly > a.txt\n{DONE}"
    project.configure(LINTED, in_call(1, WRONG_TEST) + in_call(2, later))
    assert goal(runner(project, "first"), *START, fees.CHECK, "--branch", "work").code == 4
    outcome = goal(runner(project, "second"), "resume", "--branch", "work", "--max-rounds", "1")
    assert (outcome.code, outcome.report["fixed_files"]) == (0, ["a.txt", "notes.md", fees.T]), outcome
    assert project.shell("git show work:a.txt") == "neat"


def test_its_tests_stay_its_own_after_a_call_is_undone(project):
    first_call(project, f"echo '# more' >> {fees.T}")
    assert goal(project, "resume", "--max-rounds", "1").code == 4
    assert project.ralph("undo").code == 0
    project.script_agent(f"sed -i 's/== 50/== 5/' {fees.T}\n{DONE}")
    assert goal(project, "resume", "--max-rounds", "1").code == 0


@pytest.mark.parametrize("when", ["before-the-goal", "between-the-calls"])
def test_a_persons_uncommitted_test_in_the_same_file_is_not_its_own(project, when):
    before = {fees.T: fees.TESTS + fees.EDGE} if when == "before-the-goal" else {}
    first_call(project, f"sed -i 's/== 50/== 5/; s/(50) == 5/(50) == 0/' {fees.T}", uncommitted=before)
    if not before:
        project.write({fees.T: project.read(fees.T) + fees.EDGE})
    assert goal(project, "resume", "--max-rounds", "1").code == 4
    assert "fee(50) == 5" in project.read(fees.T)


def test_values_updated_in_an_earlier_call_are_in_the_last_first_line(project):
    first_call(project, "true", "--update-tests", first=f"sed -i 's/5 if/7 if/; s/== 5/== 7/' fees.py {fees.T}")
    outcome = goal(project, "resume", "--max-rounds", "1")
    assert "Green, with 1 test value to review" in outcome.stdout, outcome


def test_its_files_are_formatted_and_linted_before_it_completes(project):
    project.configure(LINTED, in_call(1, "echo ugly bad > a.txt") + in_call(2, "echo ugly > a.txt") + DONE)
    project.write({"mine.txt": "ugly bad\n"})
    assert goal(project, *START, "true").code == 4
    assert goal(project, "resume", "--max-rounds", "1").code == 0
    assert "a.txt:1" in project.prompt(2)
    assert (project.read("a.txt"), project.read("mine.txt")) == ("neat\n", "ugly bad\n")


def test_its_own_checks_judge_what_the_formatter_wrote(project):
    project.configure(LINTED, f"echo ugly > a.txt\n{DONE}")
    assert goal(project, *START, "grep -q ugly a.txt").code == 4


@pytest.mark.parametrize("flags", [["--no-verify"], []], ids=["no-verify", "an-earlier-release-started-it"])
def test_some_goals_are_not_held_to_the_subagents(project, flags):
    project.configure(LINTED, "echo ugly bad > a.txt\n" + in_call(2, DONE))
    assert goal(project, *START, "true", *flags).code == 4
    if not flags:
        records = [json.loads(line) for line in journal_of(project).read_text().splitlines()]
        del records[-1]["goal"]["verify_subagents"]
        journal_of(project).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    assert goal(project, "resume", "--max-rounds", "1").code == 0
    assert project.read("a.txt") == "ugly bad\n"
