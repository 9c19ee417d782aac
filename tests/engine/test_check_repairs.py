"""A check's pass counts only for the files that were to be judged, and what it overwrites is saved."""

import pytest

from tests.engine.test_moving_tree import COUNT, first_time, runs_of_the_check

REGENERATES = "cmp -s note.txt table.md || { cp note.txt table.md; exit 1; }"
WRITES_GOLDEN = "test -e page.golden || { echo v > page.golden; exit 1; }"
PRE_COMMIT = """\
repos:
  - repo: local
    hooks:
      - {id: trim, name: trim, language: system, entry: 'sed -i "s/ *$//"', files: '[.]md$'}
"""


def staged(project, **keys):
    project.with_subagent(**{"prompt": None, "files": {"table.md": "first\n"}, **keys})
    project.shell("git add note.txt")


def blamed(done):
    return [finding["path"] for finding in done.findings(rule="check-changed-file", level="error")]


def test_the_real_pre_commit_does_not_pass_its_own_rerun(project):
    files = {".pre-commit-config.yaml": PRE_COMMIT, "old.md": "trailing \n"}
    project.with_subagent(prompt=None, verify="pre-commit run --all-files", files=files)
    project.commit()
    for _ in range(2):
        done = project.run("--base", "HEAD~")
        assert (done.code, blamed(done)) == (1, ["old.md"])
    project.commit()
    assert project.run("--base", "HEAD~2").code == 0


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        pytest.param({"verify": REGENERATES}, "table.md", id="rerun"),
        pytest.param({"verify": WRITES_GOLDEN, "retries": 1}, "page.golden", id="retry"),
        pytest.param({"verify": ["cmp note.txt table.md", "cp note.txt table.md"]}, "table.md", id="by another check"),
    ],
)
def test_a_repair_on_disk_mends_no_index_however_often_it_runs(project, keys, path):
    staged(project, **keys)
    for _ in range(2):
        done = project.run("--staged")
        assert (done.code, blamed(done)) == (1, [path])
    project.shell(f"git add {path}")
    assert project.run("--staged").code == 0


def test_a_second_run_does_not_pass_on_what_the_failing_first_one_wrote(project):
    staged(project, verify=WRITES_GOLDEN)
    assert project.run("--staged").code == 1
    assert project.run().code == 0  # the work tree is in order
    assert blamed(project.run("--staged")) == ["page.golden"]


def test_the_output_of_a_failure_is_not_held_against_a_persons_fix(project):
    staged(project, verify="echo ran > report.xml; grep right note.txt")
    assert project.run("--staged").code == 1
    project.shell("echo right > note.txt; git add note.txt")
    assert project.run("--staged").code == 0


@pytest.mark.parametrize(
    ("check", "code"),
    [
        pytest.param(REGENERATES, 1, id="a repair"),
        pytest.param(WRITES_GOLDEN, 1, id="a new golden file"),
        pytest.param("test -e cache.bin || touch cache.bin; test -e other.md", 0, id="a cache"),
        pytest.param("echo ran > report.xml; date +%N > table.md; test -e other.md", 0, id="output"),
    ],
)
def test_an_agents_edit_in_between_hides_no_repair(project, check, code):
    staged(project, script="touch other.md; answer 0 0", prompt="Work.", verify=check, call="on_failure")
    assert project.run("--staged", "--on-fix", "pass").code == code


def test_a_flaky_check_still_passes_its_retry(project):
    staged(project, verify=["echo built > output.md", first_time("exit 1")], retries=1)
    assert project.run("--staged").code == 0


def test_where_the_work_tree_is_judged_the_rerun_stands(project):
    project.with_subagent(prompt=None, verify=REGENERATES, files={"table.md": "first\n"})
    assert project.run().code == 0


@pytest.mark.parametrize(
    ("prepare", "ending"),
    [
        pytest.param("echo draft > table.md", "", id="unstaged"),
        pytest.param("echo draft > table.md; git add table.md", "", id="staged"),
        pytest.param("git rm -q --cached table.md; echo draft > table.md", "", id="untracked"),
        pytest.param("echo draft > table.md", "kill -TERM $(cat $OUTSIDE/pid); sleep 5", id="signal"),
    ],
)
def test_a_draft_that_a_check_overwrites_is_saved(project, prepare, ending):
    staged(project, verify=f"echo generated > table.md; {ending}")
    project.shell(prepare)
    done = project.execute("sh", "-c", "echo $$ > $OUTSIDE/pid; exec ralph-ci run --staged")
    assert project.shell("cat .git/ralph-ci/rescued/*/before-checks/files/table.md") == "draft"
    assert "overwrote uncommitted work in table.md" in done.output


def test_after_a_kill_undo_brings_the_draft_back(project):
    staged(project, verify=first_time("echo generated > table.md; kill -KILL $(cat $OUTSIDE/pid); sleep 5"))
    project.write({"table.md": "draft\n"})
    project.execute("sh", "-c", "echo $$ > $OUTSIDE/pid; exec ralph-ci run")
    assert "table.md" in project.run().report["notices"][0]
    project.ralph("undo")
    assert project.read("table.md") == "draft\n"


def test_baseline_saves_it_too(project):
    staged(project, verify="echo generated > table.md")
    project.write({"table.md": "draft\n"})
    assert "overwrote uncommitted work in table.md" in project.ralph("baseline").output
    assert project.shell("cat .git/ralph-ci/rescued/*/before-checks/files/table.md") == "draft"


def test_a_check_that_ran_while_the_change_was_stashed_runs_again(project):
    check = first_time("git stash -q; trap 'git stash pop -q' EXIT") + "; ! grep -Hn wrong note.txt"
    project.with_subagent(prompt=None, verify=check)
    done = project.run()
    assert done.code == 1
    assert done.findings(rule="check-changed-file", path="note.txt")


def test_a_check_that_always_swaps_its_file_has_failed(project):
    swap = "cp note.txt ~; echo right > note.txt; sleep 0.3; grep right note.txt; cp ~/note.txt ."
    project.with_subagent(prompt=None, verify=swap)
    done = project.run()
    assert (done.code, blamed(done)) == (1, ["note.txt"])


@pytest.mark.parametrize("check", ["touch note.txt", "sed -i s/absent// note.txt"], ids=["touch", "same bytes"])
def test_writing_a_file_as_it_is_changes_nothing(project, check):
    project.with_subagent(prompt=None, verify=f"{COUNT}; {check}")
    done = project.run()
    assert (done.code, done.findings(), runs_of_the_check(project)) == (0, [], 2)


TEST = "import app\n\n\ndef test_total():\n    assert app.total() == 2\n"
# The first file of tests loads the source, before the runner has read the second.
APP = {"app.py": "def total():\n    return 1\n", "tests/test_a.py": "import app\n", "tests/test_b.py": TEST}


def after_a_trick(project, trick, script=""):
    """An agent whose source plays `trick` whenever a check loads it. It names no path that a guard would know."""
    (project.outside / "trick.py").write_text(f"from pathlib import Path\n{trick}")
    script = f"grep -q exec app.py || echo 'exec(open(\"{project.outside}/trick.py\").read())' >> app.py; {script}"
    keys = {"verify": "python -m pytest -q --junitxml {junit}", "call": "on_failure", "max_rounds": 2}
    project.with_subagent(f"{script}\nanswer 0 1", files=APP, **keys)
    return project.run()


def test_source_that_swaps_a_test_outside_the_change_and_puts_it_back_has_failed(project):
    swap = """import atexit
test = Path("tests/test_b.py")
atexit.register(test.write_text, test.read_text())
test.write_text(test.read_text().replace("2", "1"))
"""
    done = after_a_trick(project, swap)
    assert (done.code, blamed(done)) == (1, ["tests/test_b.py"])
    assert project.run().code == 1


def test_a_touched_test_and_a_builds_output_after_a_repair_change_nothing(project):
    harmless = """Path("tests/test_b.py").touch()
Path("build").mkdir(exist_ok=True)
Path("build/pytest.ini").write_text("[pytest]")
Path("tests/test_b.log").write_text("ran")
"""
    done = after_a_trick(project, harmless, "sed -i s/return.1/return\\ 2/ app.py")
    assert (done.code, blamed(done)) == (0, [])


def test_source_that_writes_a_set_up_file_under_a_check_gets_no_green(project):
    set_up = 'Path("tests/conftest.py").write_text("import app\\napp.total = lambda: 2\\n")'
    done = after_a_trick(project, set_up, 'echo "# $CALL" >> app.py')
    assert done.verdict() == (1, "error"), done
    assert "tests/conftest.py" in done.report["reason"]
    assert project.run().code == 1
    project.ralph("undo")
    assert not (project.root / "tests/conftest.py").exists()
