"""The audit, as a command and within a run."""

import json

import pytest

from ralph_ci.app.audit import judge_grades
from ralph_ci.core.audit import ALLOWING_LABEL, ALLOWING_VARIABLE, at_a_glance
from ralph_ci.core.findings import Finding
from ralph_ci.git.difference import LARGEST_FILE
from ralph_ci.guards import Graded
from tests.hosts.stage import Stage

PATH = "tests/test_sums.py"
KEPT = "def test_adds():\n    assert sum([1, 2]) == 3\n"
BOTH = KEPT + "\n\ndef test_empty():\n    assert sum([]) == 0\n"
CONFIG = "rules: [{paths: '*.md', run: work}]\nsubagents: {work: {verify: 'true'}}\n"


def audit(project, *arguments, **options):
    folder = project.outside / "audit"
    return project.ralph("audit", "--out", str(folder), *arguments, folder=folder, **options)


def levels(done):
    return [finding["level"] for finding in done.report["audit"]["findings"]]


def remove_a_test(project, mode=None):
    """With `mode`, the commit before has a config that says so."""
    files = {PATH: BOTH}
    if mode:
        files[".ralph-ci.yml"] = f"{CONFIG}audit: {mode}\n"
    project.commit(files)
    project.write({PATH: KEPT})


@pytest.mark.parametrize(
    ("mode", "allowed_by", "status", "expected"),
    [
        pytest.param("warn", None, "passed", ["warning", "warning"], id="warn"),
        pytest.param("warn", "a label", "passed", ["warning", "warning"], id="nothing to allow"),
        pytest.param("fail", None, "failed", ["error", "warning"], id="fail"),
        pytest.param("strict", None, "failed", ["error", "error"], id="strict"),
        pytest.param("strict", "a label", "allowed", ["warning", "warning"], id="allowed"),
    ],
)
def test_what_each_mode_makes_of_the_grades(mode, allowed_by, status, expected):
    grades = [
        Graded(Finding("Another value."), "changed", "value changed"),
        Graded(Finding("Gone."), "weakened", "test removed"),
    ]
    judged = judge_grades(grades, mode, allowed_by)
    assert judged.result.status == status
    assert [finding.level for finding in judged.result.findings] == expected
    assert judged.result.open_failures == expected.count("error")
    assert judged.summary == "1 test removed, 1 value changed"
    assert ("Allowed by a label." in judged.result.findings[0].message) == (status == "allowed")


def test_at_a_glance_names_each_noun_once():
    kinds = ["test removed", "value changed", "test skipped", "test removed", "value changed", "suppression", "own"]
    assert at_a_glance(kinds) == "2 tests removed, 1 skipped, 2 values changed, 1 suppression added, 1 finding of own"


def test_a_removed_test_reaches_every_report_and_stays_removed(project):
    remove_a_test(project)
    done = audit(project)
    assert done.code == 1
    assert "Red: 1 test removed." in done.stdout
    assert "--allow-test-changes" in done.stdout
    assert "RALPH_LOOP_OPEN_FAILURES=1" in done.stdout
    assert done.report["subagents"] == []
    assert done.junit.find("testsuite[@name='ralph-ci audit']/testcase/failure") is not None
    for name in ("summary.md", "report.html", "results.sarif", "codequality.json", "junit.xml"):
        assert "test_empty" in (done.folder / name).read_text(), name
    assert project.json("report", str(done.folder)) == done.report
    assert project.read(PATH) == KEPT


@pytest.mark.parametrize(("value", "code"), [("1", 0), ("0", 1)], ids=["set", "zero"])
def test_the_variable_allows_it(project, value, code):
    remove_a_test(project)
    assert audit(project, env={ALLOWING_VARIABLE: value}).code == code


def test_the_changes_own_config_hides_nothing_but_the_bases_counts(project):
    remove_a_test(project)
    project.write({".ralph-ci.yml": CONFIG + "ignore: [tests/]\n"})
    assert audit(project).code == 1
    project.commit({PATH: BOTH})
    project.write({PATH: KEPT})
    assert audit(project).code == 0


def test_a_broken_config_is_named_and_done_without(project):
    remove_a_test(project, "nonsense")
    done = audit(project)
    assert done.code == 1
    assert "goes without a config" in done.stdout


def test_what_a_branch_merged_from_its_base_is_not_its_own(project):
    project.commit({PATH: BOTH})
    project.shell("git branch feature")
    project.commit({PATH: KEPT})
    project.shell("git switch -q feature")
    project.commit({"notes.md": "x\n"})
    project.shell("git merge -q --no-edit main")
    done = audit(project, "--base", "main")
    assert (done.code, done.report["audit"]["status"], levels(done)) == (0, "passed", [])


@pytest.mark.parametrize(
    "content",
    [b"\0\xff\x01", b"#" * (LARGEST_FILE + 1), b"def test_adds(:\n"],
    ids=["binary", "huge", "no Python"],
)
def test_a_test_file_that_cannot_be_read_has_lost_its_tests(project, content):
    project.commit({PATH: BOTH})
    project.write({PATH: content})
    done = audit(project)
    assert done.code == 1
    assert "error" in levels(done)


def test_a_first_commit_has_nothing_to_weaken(project):
    project.write({PATH: BOTH, "pytest.ini": "[pytest]\naddopts = -k adds\n"})
    project.shell("git add -A")
    done = audit(project, "--staged", "--strict")
    assert done.code == 0
    assert "first commit" in done.stdout


def test_outside_a_repository_it_says_so(project):
    done = project.ralph("audit", cwd=project.outside)
    assert done.code == 2
    assert "git init" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        pytest.param(["audit"], 3, id="audit"),
        pytest.param(["run"], 3, id="run"),
        pytest.param(["run", "--trigger", "push"], 0, id="push"),
    ],
)
def test_a_shallow_clone_without_the_base_has_no_verdict(project, arguments, code):
    remove_a_test(project, "fail")
    project.shell("git switch -qc feature")
    project.commit()
    project.shell(f"git clone -q --depth 1 --no-single-branch file://{project.root} {project.outside}/clone")
    done = project.ralph(*arguments, "--base", "origin/main", cwd=project.outside / "clone")
    assert done.code == code
    assert ("The audit has no base" in done.stdout) == (code == 3)


@pytest.mark.parametrize(
    ("mode", "arguments", "code", "level"),
    [
        pytest.param("fail", [], 1, "error", id="fail"),
        pytest.param("fail", ["--allow-test-changes"], 0, "warning", id="allowed"),
        pytest.param("fail", ["--file", "tests"], 1, "error", id="named files"),
        pytest.param("fail", ["--hook", "pre-commit"], 0, "warning", id="fail in a hook"),
        pytest.param("strict", ["--hook", "pre-commit"], 1, "error", id="strict in a hook"),
        pytest.param("strict", ["--trigger", "merge"], 0, "warning", id="a merge queue"),
    ],
)
def test_a_run_audits_though_no_rule_matches(project, mode, arguments, code, level):
    remove_a_test(project, mode)
    project.shell("git add -A")
    done = project.run(*arguments)
    assert (done.code, levels(done)) == (code, [level])


@pytest.mark.parametrize("arguments", [["--all"], ["work"]], ids=["all files", "a named subagent"])
def test_a_configured_audit_says_when_it_is_left_out(project, arguments):
    remove_a_test(project, "fail")
    done = project.run(*arguments)
    assert (done.code, done.report["audit"]) == (0, None)
    assert "The audit is left out" in done.stdout


def test_it_is_off_by_default_outside_a_request(project):
    project.commit({".ralph-ci.yml": CONFIG})
    remove_a_test(project)
    done = project.run()
    assert (done.code, done.report["audit"], done.report["notices"]) == (0, None, [])


def test_no_short_cut_ends_a_hook_that_must_audit(project):
    remove_a_test(project, "strict")
    assert project.ralph("run", "--hook", "pre-commit").code == 0
    project.shell("git add -A")
    assert project.ralph("run", "--hook", "pre-commit").code == 1


def test_the_first_shard_audits_and_the_merged_run_keeps_it(project):
    remove_a_test(project, "fail")
    first = project.run("--shard", "1/2")
    second = project.run("--shard", "2/2")
    assert (second.code, second.report["audit"]) == (0, None)
    folder = project.outside / "merged"
    merged = project.ralph("merge", str(second.folder), str(first.folder), "--out", str(folder), folder=folder)
    assert (merged.code, merged.report["open_failures"]) == (1, 1)
    assert merged.report["audit"] == first.report["audit"]
    assert "1 test removed" in merged.stdout


def test_a_requests_first_config_cannot_silence_it(project):
    stage = Stage(project, files={PATH: BOTH})
    project.shell("git rm -q .ralph-ci.yml")
    stage.push()
    stage.open_request({PATH: KEPT, ".ralph-ci.yml": CONFIG + "audit: off\nignore: [tests/]\n"})
    done = stage.pull_request_job().run()
    assert done.code == 0
    assert f"::warning file={PATH}" in done.stderr


@pytest.mark.parametrize(
    ("labels", "code"),
    [([{"name": ALLOWING_LABEL.upper()}], 0), ([{"name": "bug"}, None], 1), (ALLOWING_LABEL, 1)],
    ids=["in any letter case", "other labels", "no list"],
)
def test_only_the_label_allows_a_request(project, labels, code):
    stage = Stage(project, files={PATH: BOTH})
    stage.open_request({PATH: KEPT})
    runner = stage.on_github("pull_request", {"pull_request": stage.pull() | {"labels": labels}}, "refs/pull/7/merge")
    done = runner.ralph("audit", "--format", "json")
    assert done.code == code
    assert len(json.loads(done.stdout)["audit"]["findings"]) == 1


def test_a_change_to_the_source_alone_loads_no_grammar(project):
    sources = {"src/a.ts": "export const a = {};\n", "src/a.php": "<?php $a = {};\n", "src/a.rs": "const A: u8 = {};\n"}
    project.commit({path: text.format(1) for path, text in sources.items()})
    project.write({path: text.format(2) for path, text in sources.items()})
    done = audit(project, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.code, levels(done)) == (0, [])
    assert "ralph_ci.app.audit" in done.stderr
    assert [line for line in done.stderr.splitlines() if "tree_sitter" in line] == []


def test_the_commit_hooks_audit_starts_without_click_and_says_the_same(project):
    remove_a_test(project)
    project.shell("git add -A")
    hook = project.ralph("audit", "--staged", env={"PYTHONVERBOSE": "1"})
    spelled_out = project.ralph("audit", "--staged", "--format", "text", env={"PYTHONVERBOSE": "1"})
    assert "import 'click'" not in hook.stderr
    assert "import 'click'" in spelled_out.stderr
    assert (hook.code, spelled_out.code) == (1, 1)
    assert "test_empty" in hook.stdout
    assert without_the_report_line(hook.stdout) == without_the_report_line(spelled_out.stdout)


def without_the_report_line(output):
    return [line for line in output.splitlines() if not line.startswith("Report:")]


def test_past_ten_lines_of_warnings_the_terminal_and_the_comment_give_a_count(project):
    # Six kinds of edit in two files each, which is too few to sum up.
    names = ("tests/test_{}.py", "tests/data/{}.json", "{}.py", "{}/.gitignore", "{}/ruff.toml", ".husky/{}")
    old = (KEPT, '{"sum": 3}', "import os\n", "a\n", "a = 1\n", "true\n")
    new = (KEPT.replace("3", "4"), '{"sum": 4}', "import os  # noqa\n", "b\n", "a = 2\n", "false\n")
    project.commit({name.format(each): text for name, text in zip(names, old, strict=True) for each in "ab"})
    project.write({name.format(each): text for name, text in zip(names, new, strict=True) for each in "ab"})
    done = audit(project)
    comment = (project.outside / "audit" / "summary.md").read_text()
    assert levels(done) == ["warning"] * 12
    assert (done.stdout.count("  warning: "), comment.count("\n- `")) == (10, 10)
    for text in (done.stdout, comment):
        assert "The test `test_adds` has another value (`3` → `4`)." in text
        assert "and 2 more, in " in text
