"""What differs between a base and a commit, the index or the work tree."""

import tracemalloc
from contextlib import ExitStack

import pytest

from ralph_ci.app.audit import grade_change
from ralph_ci.core.config import Config
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.trees import diff
from ralph_ci.git.difference import LARGEST_FILE, Uncommitted, text_trees
from ralph_ci.git.repository import Repository

ODD_NAME = 'ü "odd"\nname.txt'


@pytest.fixture
def edits_of(project):
    with ExitStack() as stack:

        def edits(head):
            trees = stack.enter_context(text_trees(Repository(project.root), "HEAD", head))
            return list(diff(*trees).values())

        yield edits


def contents(edits):
    return {edit.path: (edit.before, edit.after) for edit in edits}


@pytest.mark.parametrize(
    ("head", "text"),
    [
        ("HEAD", b"second"),
        ("HEAD^{tree}", b"second"),
        (Uncommitted.INDEX, b"staged"),
        (Uncommitted.WORK_TREE, b"saved"),
    ],
    ids=["commit", "tree", "index", "work tree"],
)
def test_each_head_has_its_own_content(project, head, text):
    base = project.commit({ODD_NAME: "first", "gone.txt": "old", "same.txt": "same"})
    project.shell("rm gone.txt")
    project.commit({ODD_NAME: "second"})
    project.write({ODD_NAME: "staged"})
    project.shell("git add -u")
    project.write({ODD_NAME: "saved"})
    with text_trees(Repository(project.root), base, head) as (before, after):
        assert contents(diff(before, after).values()) == {ODD_NAME: (b"first", text), "gone.txt": (b"old", None)}
        assert after.read("same.txt") == b"same"
        assert after.read("gone.txt") is None
        assert before.read("../outside") is None
        assert after.read(f"../{project.root.name}/same.txt") is None
        assert before.read("gone.txt") == b"old"
        assert before.files() == ["gone.txt", "same.txt", ODD_NAME]
        assert after.files() == ["same.txt", ODD_NAME]


@pytest.mark.parametrize(
    "script",
    [
        pytest.param("touch -d tomorrow a/b.txt large", id="touched"),
        pytest.param("printf 'one\\r\\n' > a/b.txt", id="other line ends"),
        pytest.param("chmod +x a/b.txt", id="made executable"),
        pytest.param("git rm -q --cached a/b.txt", id="no longer tracked"),
        pytest.param("git sparse-checkout set --no-cone /large", id="hidden by a sparse checkout"),
    ],
)
def test_the_same_content_is_no_edit_and_the_index_stays(project, edits_of, script):
    project.commit({"a/b.txt": "one\n", "large": b"x" * (LARGEST_FILE + 1)})
    project.shell(script)
    index = (project.root / ".git/index").read_bytes()
    assert edits_of(Uncommitted.WORK_TREE) == []
    assert (project.root / ".git/index").read_bytes() == index


def test_untracked_files_count_unless_ignored(project, edits_of):
    project.commit({".gitignore": "*.log\n"})
    project.write({"new.txt": "new", "a.log": "x"})
    assert contents(edits_of(Uncommitted.WORK_TREE)) == {"new.txt": (None, b"new")}


@pytest.mark.parametrize("head", list(Uncommitted), ids=lambda head: head.value)
def test_a_link_is_not_followed_and_a_large_file_is_not_read(project, edits_of, head):
    project.commit({"large": "small", "link": "text", "next": "1"})
    project.write({"large": b"x" * (LARGEST_FILE + 1), "next": "2"})
    project.shell("ln -sf next link; git add -A")
    large, link, following = edits_of(head)
    assert large.opaque
    assert (link.is_link, link.after) == (True, b"next")
    assert following.after == b"2"


def test_other_line_ends_in_a_commit_get_no_grade(project):
    base = project.commit({".gitignore": "a\n", "pytest.ini": "[pytest]\n"})
    head = project.commit({".gitignore": "a\r\n", "pytest.ini": "[pytest]\r\naddopts = -k fast\r\n"})
    assert [graded.finding.path for graded in grade_change(Repository(project.root), base, head)] == ["pytest.ini"]


def test_what_the_config_ignores_gets_no_grade(project):
    base = project.commit({"a.txt": ""})
    project.write({"build/pytest.ini": "[pytest]\n", "pytest.ini": "[pytest]\n"})
    config = Config(".ralph-ci.yml", ignore=Patterns(["build/"]))
    grades = grade_change(Repository(project.root), base, Uncommitted.WORK_TREE, config)
    assert [graded.finding.path for graded in grades] == ["pytest.ini"]


@pytest.mark.parametrize("head", ["HEAD", *Uncommitted], ids=["commit", "index", "work tree"])
def test_the_audit_reads_no_file_that_it_does_not_grade(project, head):
    """The pictures' objects are gone, so reading one would end the audit with an error."""
    test = "def test_a():\n    assert f() == 1\n"
    base = project.commit({"tests/test_a.py": test, "edited.png": b"\0old", "deleted.png": b"\0deleted"})
    project.shell("rm deleted.png")
    pictures = {"edited.png": b"\0edited", "new.png": b"\0new", "tests/data/new.png": b"\0sample"}
    project.commit({"tests/test_a.py": "", "tools/new.py": "", **pictures})
    project.shell("touch -d yesterday *.png tests/data/*; git update-index -q --refresh")
    names = [f"{base}:edited.png", f"{base}:deleted.png", *(f"HEAD:{path}" for path in pictures)]
    for blob in project.shell(f"git rev-parse {' '.join(names)}").split():
        (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    grades = grade_change(Repository(project.root), base, head)
    assert [(graded.finding.path, graded.finding.rule) for graded in grades] == [("tests/test_a.py", "test-removed")]


def test_binary_files_of_unknown_kinds_are_not_held_in_memory(project):
    base = project.commit({"a.txt": ""})
    repo = Repository(project.root)
    project.write({"first.data": b"\0"})
    grade_change(repo, base, Uncommitted.WORK_TREE)  # loads the guards
    project.write({f"{number}.data": bytes([0, number]) * 2**17 for number in range(60)})
    tracemalloc.start()
    try:
        assert grade_change(repo, base, Uncommitted.WORK_TREE) == []
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 15 * 2**18
