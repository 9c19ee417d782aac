"""Repositories whose refs and reflogs are in reftable, with a git that has it."""

import pytest

from tests.project import CHECKOUT

TOOLS = CHECKOUT / ".tools/git/bin"
FIX = "sed -i s/wrong/right/ {files}"


@pytest.fixture
def project(project):
    assert (TOOLS / "git").exists(), "git is missing: run tests/real/install/git.sh"
    project.env["PATH"] = f"{TOOLS}:{project.env['PATH']}"
    project.shell("rm -rf .git; git init -q --ref-format=reftable")
    return project


@pytest.mark.parametrize(
    ("check", "code"),
    [
        pytest.param("git switch -q twin", 3, id="to a branch at the same commit"),
        pytest.param("git switch -q ahead; git switch -q main", 3, id="there and back"),
        pytest.param("git reset -q", 0, id="an entry that is no move"),
    ],
)
def test_a_move_of_head_gives_no_verdict_and_no_commit(project, check, code):
    project.with_subagent(prompt=None, fix=FIX, verify=check)
    start = project.commit()
    project.shell("git branch twin; git switch -qc ahead; git commit -q --allow-empty -m ahead; git switch -q main")
    done = project.run("--all", "--on-fix", "commit")
    assert done.code == code, done
    assert ("HEAD changed" in done.output) == bool(code)
    assert project.shell("git rev-parse twin") == start
    assert project.shell("git show main:note.txt") == ("wrong" if code else "right")


def test_a_fix_branch_is_pushed_and_a_hook_judges_a_commit(project):
    project.with_subagent(prompt=None, fix=FIX, verify="! grep -Hn broken {files}")
    project.commit()
    project.shell("""
        git init -q --bare --ref-format=reftable ~/origin.git
        git remote add origin file://$HOME/origin.git; git push -qu origin main
    """)
    assert project.run("--all", "--branch", "fixes").code == 0
    assert project.shell("git -C ~/origin.git show fixes:note.txt") == "right"
    assert project.ralph("install").code == 0
    project.write({"note.txt": "broken\n"})
    refused = project.execute("git", "commit", "-am", "break it")
    assert refused.code == 1
    assert "note.txt:1" in refused.output
