"""What git or the disk doesn't show as a plain file is no way past the audit."""

import pytest

from ralph_ci.app.audit import grade_change
from ralph_ci.git.difference import LARGEST_FILE, Uncommitted
from ralph_ci.git.repository import Repository

PATH = "tests/test_cart.py"
ADDS = "def test_adds():\n    assert add(2, 3) == 5\n"
PAYS = "def test_pays():\n    assert pay('cash')\n"
COMMIT = "git -c user.name=a -c user.email=a@example.com commit -qam next"


def grades(project, base="HEAD", head=Uncommitted.WORK_TREE):
    return [(each.finding.path, each.grade) for each in grade_change(Repository(project.root), base, head)]


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(f"git update-index --assume-unchanged {PATH}; : >{PATH}", id="assumed unchanged"),
        pytest.param(f"git update-index --assume-unchanged {PATH}; rm {PATH}", id="assumed unchanged and deleted"),
        pytest.param(f"git update-index --skip-worktree {PATH}; : >{PATH}", id="skipped"),
        pytest.param(f"rm {PATH}; ln -s ../cart.py {PATH}", id="link"),
        pytest.param(f"rm {PATH}; mkfifo {PATH}", id="named pipe"),
    ],
)
def test_a_lost_test_is_seen(project, script):
    project.commit({PATH: ADDS, "cart.py": ""})
    project.shell(script)
    assert grades(project) == [(PATH, "weakened")]


def test_a_huge_file_is_read_by_its_lines(project):
    padding = "#" * LARGEST_FILE + "\n"
    project.commit({PATH: padding + ADDS})
    project.write({PATH: padding + PAYS + ADDS})
    assert grades(project) == []
    project.write({PATH: padding})
    assert grades(project) == [(PATH, "weakened")]


@pytest.fixture
def with_submodule(project):
    project.commit({"cart.py": ""})
    project.write({PATH: ADDS + PAYS})
    project.shell(f"cd tests; git init -q; git add .; {COMMIT}; cd ..; git submodule add -q ./tests tests; {COMMIT}")
    return project


def test_a_submodule_is_graded_by_its_files(with_submodule):
    project = with_submodule
    project.write({PATH: ADDS + PAYS + "def test_more():\n    assert more()\n"})
    project.shell(f"cd tests; {COMMIT}")
    assert grades(project) == []
    project.write({PATH: ADDS})
    assert grades(project) == [(PATH, "weakened")]
    project.shell(f"cd tests; {COMMIT}; cd ..; {COMMIT}")
    assert grades(project, "HEAD^", "HEAD") == [(PATH, "weakened")]
    project.shell("rm -rf tests; mkdir tests")
    assert grades(project, "HEAD^", "HEAD") == [("tests", "changed")]


def test_a_submodule_of_tests_may_not_go(with_submodule):
    with_submodule.shell("git rm -qf tests")
    assert grades(with_submodule) == [("tests", "weakened")]
