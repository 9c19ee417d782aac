"""Files in Git LFS, with the real git-lfs and a remote on disk."""

import pytest

from ralph_ci.git.disk import SIZE_CAP
from tests.project import CHECKOUT

TOOLS = CHECKOUT / ".tools/lfs/bin"
FIXER = {"prompt": None, "paths": "*.csv", "fix": "sed -i s/stale/fresh/ {files}"}


def with_lfs(project, script="answer 0 0", **keys):
    """`prices.csv` is in LFS, and all is committed and pushed."""
    assert (TOOLS / "git-lfs").exists(), "git-lfs is missing: run tests/real/install/lfs.sh"
    project.env["PATH"] += f":{TOOLS}"
    project.shell("git lfs install; git lfs track '*.csv'")
    project.with_subagent(script, files={"prices.csv": "stale\n"}, **keys)
    project.shell("touch -t 202001010000 prices.csv")
    project.commit()
    project.shell("""
        git init -q --bare ~/origin.git; git remote add origin file://$HOME/origin.git; git push -qu origin main
    """)


def in_a_new_clone(project, branch):
    return project.shell(f"git clone -qb {branch} file://$HOME/origin.git ~/clone; cat ~/clone/prices.csv")


@pytest.mark.parametrize(
    ("arguments", "branch"),
    [pytest.param(["--on-fix", "push"], "main", id="push"), pytest.param(["--branch", "fixes"], "fixes", id="branch")],
)
def test_a_fix_is_pushed_with_its_object(project, arguments, branch):
    with_lfs(project, **FIXER)
    assert project.run("--all", *arguments).code == 0
    assert project.shell(f"git -C ~/origin.git show {branch}:prices.csv").startswith("version https://git-lfs")
    assert in_a_new_clone(project, branch) == "fresh"
    assert project.shell("git status --porcelain -- ':!prices.csv'") == ""


def test_a_checkout_that_knows_no_remote_branch_pushes_the_object_too(project):
    with_lfs(project, **FIXER)
    project.shell("git update-ref -d refs/remotes/origin/main")
    assert project.run("--all", "--branch", "fixes").code == 0
    assert in_a_new_clone(project, "fixes") == "fresh"


@pytest.mark.parametrize(
    ("setup", "fix"),
    [
        pytest.param(
            "git lfs uninstall; git show HEAD:prices.csv > prices.csv; git add prices.csv",
            "echo fresh > prices.csv",
            id="LFS is not set up",
        ),
        pytest.param("", "git show HEAD:prices.csv | sed -E 's/sha256:.{4}/sha256:0000/' > prices.csv", id="no object"),
    ],
)
def test_a_push_that_would_leave_no_usable_file_is_refused(project, setup, fix):
    with_lfs(project, **{**FIXER, "fix": fix})
    project.shell(setup)
    done = project.run("--all", "--on-fix", "push")
    assert done.code == 1
    assert "lfs" in done.report["delivery"].lower()
    assert project.shell("git -C ~/origin.git rev-parse main") == project.shell("git rev-parse HEAD")


def test_a_fix_to_another_file_is_pushed_without_lfs(project):
    with_lfs(project, prompt=None, fix="echo right > note.txt")
    project.shell("git lfs uninstall; git show HEAD:prices.csv > prices.csv; git add prices.csv")
    assert project.run("--all", "--on-fix", "push").code == 0


def test_a_touched_file_is_no_edit_however_large(project):
    with_lfs(project, "touch *.csv; answer 0 0", write="*.txt")
    project.shell(f"truncate -s {SIZE_CAP + 1} large.csv; touch -t 202001010000 large.csv")
    project.commit()
    done = project.run("--all")
    assert done.verdict() == (0, "passed")
    assert done.findings() == []


def test_a_file_that_was_put_back_counts_as_put_back(project):
    with_lfs(project, 'if [ "$CALL" = 1 ]; then echo ruined > prices.csv; fi; answer 0 0', write="*.txt")
    done = project.run("--all")
    assert done.verdict() == (0, "passed")
    assert project.read("prices.csv") == "stale\n"
    assert project.shell("git status --porcelain") == ""
