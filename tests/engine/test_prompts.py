"""What a repair's and a review's prompt say, and what the reports make of the answers."""

import os
import re
import subprocess

import pytest

from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.engine.call.failures import failing_check
from ralph_ci.engine.verify.verification import CheckId, CheckKey, CheckResult
from ralph_ci.system.commands import argv_for, as_typed
from tests.engine import fees

NOTE = "echo 'It reads well.'; echo 'RALPH_LOOP_NOTE=note.txt:1: an old nit'; answer 0 0"


@pytest.mark.parametrize("files", [["a.txt", "b.txt"], ["it's $(here).txt"]], ids=["plain", "odd"])
@pytest.mark.parametrize(
    "command",
    [
        "printf '<%s>' {files} {tests}",
        "printf '<%s>' \"{files}\"",
        "sh -c 'printf \"<%s>\" {files}'",
        ("printf", "<%s>", "{files}"),
    ],
    ids=["bare", "quoted", "nested", "list"],
)
def test_a_command_as_shown_does_what_the_check_did(command, files):
    values = {"files": files, "tests": []}
    typed = subprocess.check_output(["bash", "-c", as_typed(command, files)])
    assert typed == subprocess.check_output(argv_for(command, values))


@pytest.mark.parametrize(
    "command",
    [
        "touch {junit}",
        'touch "{junit}"',
        "sh -c 'touch \"{junit}\"'",
        "sh -c \"touch '{junit}'\"",
        ("touch", "{junit}"),
        ("dd", "if=/dev/null", "of={junit}"),
    ],
    ids=["bare", "quoted", "nested", "nested-in-double", "list", "in-an-argument"],
)
def test_a_report_of_a_command_as_shown_goes_into_a_new_private_folder(tmp_path, command):
    shared = tmp_path / "shared folder"
    shared.mkdir()
    for _ in range(2):
        subprocess.run(["bash", "-c", as_typed(command)], env={"PATH": os.defpath, "TMPDIR": shared}, check=True)
    assert [report.parent.stat().st_mode & 0o777 for report in shared.glob("*/junit.xml")] == [0o700, 0o700]


def shown(*details, output="all the output"):
    findings = [Finding(f"t{n} failed: no", rule=TEST_FAILED, test=(f"t{n}",)) for n in range(len(details))]
    excerpts = {finding: f"{finding}\n{text}" for finding, text in zip(findings, details, strict=True)}
    outcome = CheckOutcome(tuple(findings), output, excerpts=excerpts)
    return failing_check(CheckResult(CheckKey(CheckId("work", "suite", None), (), ""), outcome), 10_000)


def test_failures_that_share_a_traceback_show_it_once():
    shared = "shop.py:3: in <module>\n    import gone\nE   ModuleNotFoundError: gone"
    text = shown(*(f"test_{n}.py:1: in <module>\n{shared}" for n in range(4)))
    assert text.count("import gone") == 1
    assert all(f"t{n} failed" in text and f"test_{n}.py:1" in text for n in range(4))
    assert "all the output" not in text


def test_a_traceback_that_keeps_several_files_from_loading_is_shown_once(project):
    tests = {f"test_{name}.py": "import shop\n" for name in "abcd"}
    files = {"shop.py": "import stock\n", "stock.py": "import gone_for_good\n", **tests}
    project.with_subagent("answer 1 0", verify=fees.PYTEST, files=files, max_rounds=1)
    project.run()
    assert project.prompt(1).count("import gone_for_good") == 1


@pytest.mark.parametrize("details", ["", "Failed"], ids=["nothing", "a-bare-word"])
def test_the_output_stands_in_for_a_missing_reason(details):
    assert "all the output" in shown(details)


def test_the_prompt_has_a_command_that_leaves_no_file_and_the_last_runs_blocker(project):
    fees.start(project)
    subagents = {"work": {"uses": "fix-tests", "verify": fees.CHECK}}
    script = "echo 'RALPH_LOOP_BLOCKED=the fee is a guess'; answer 1 0"
    project.configure({"rules": [{"paths": "*.py", "run": "work"}], "subagents": subagents}, script)
    project.write({"fees.py": fees.DEARER["fees.py"]})
    project.run()
    [command] = re.findall(r"```sh\n(.*)\n```", project.prompt(1))
    before = project.shell("git status --porcelain")
    env = {"TMPDIR": str(project.outside), "PYTHONDONTWRITEBYTECODE": "1"}
    assert project.execute("bash", "-c", command, env=env).code == 1
    [report] = project.outside.glob("tmp.*/junit.xml")
    assert "<failure" in report.read_text()
    assert project.shell("git status --porcelain") == before

    project.run("--context", "It is 5.")
    project.write({"fees.py": fees.SOURCE.replace("5 if", "8 if")})
    project.run()
    assert ["is a guess" in project.prompt(call) for call in (1, 2, 3)] == [False, True, False]


def test_the_first_line_counts_the_values_that_a_model_changed(project):
    fees.start(project)
    subagents = {"work": {"uses": "fix-tests", "verify": fees.CHECK}}
    script = f"sed -i 's/== 5/== 7/; s/== 0/== 1/' {fees.T}; answer 0 1 {fees.T}"
    project.configure({"rules": [{"paths": "*.py", "run": "work"}], "subagents": subagents}, script)
    project.write({"fees.py": fees.DEARER["fees.py"].replace("else 0", "else 1")})
    outcome = project.run("--update-tests")
    assert "Green, with 2 test values to review" in (outcome.folder / "summary.md").read_text().splitlines()[0]


def test_a_review_of_a_change_keeps_its_notes_and_does_not_vouch_for_whole_files(project):
    project.with_subagent(NOTE, write=[])
    first, cached = project.run(), project.run()
    assert (first.code, cached.code, project.calls) == (0, 0, 1)
    assert cached.findings(rule="note", level="warning", line=1) == first.findings(rule="note") != []
    assert all("It reads well." in (run.folder / "summary.md").read_text() for run in (first, cached))
    assert not re.search("repair|You may add|Mend", project.prompt(1))
    assert "Judge the change" in project.prompt(1)

    project.run("--all")
    assert "Judge these files as a whole" in project.prompt(2)


def test_a_review_in_batches_speaks_of_batches_and_has_one_count(project):
    script = 'echo "RALPH_LOOP_FINDING=$(tr -d "\\0" < "$RALPH_LOOP_FILES"):1: wrong"; answer 1 0'
    project.with_subagent(script, write=[], batch=1)
    project.write({"other.txt": "wrong\n"})
    outcome = project.run()
    assert outcome.verdict() == (1, "stalled")
    assert "batch 2 of 2: 1 open finding" in outcome.stderr
    assert "2 open findings in `work`" in outcome.stdout
    assert not re.search(r"stalled|failure|\bround\b|\bloop\b", outcome.output)
