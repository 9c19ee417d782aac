"""What differs between a base and a commit, the index or the work tree."""

import pytest

from ralph_ci.core.patterns import Patterns
from ralph_ci.git.difference import LARGEST_FILE, Uncommitted, open_difference
from ralph_ci.git.repository import Repository

ODD_NAME = 'ü "odd"\nname.txt'


def edits_of(project, head, base="HEAD", ignore=()):
    with open_difference(Repository(project.root), base, head) as difference:
        return difference.edits(Patterns(ignore))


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
    with open_difference(Repository(project.root), base, head) as difference:
        assert contents(difference.edits(Patterns())) == {ODD_NAME: (b"first", text), "gone.txt": (b"old", None)}
        assert difference.read_after("same.txt") == b"same"
        assert difference.read_after("gone.txt") is None
        assert difference.read_before("../outside") is None
        assert difference.read_before("gone.txt") == b"old"
        assert difference.files_before() == ["gone.txt", "same.txt", ODD_NAME]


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
def test_the_same_content_is_no_edit_and_the_index_stays(project, script):
    project.commit({"a/b.txt": "one\n", "large": b"x" * (LARGEST_FILE + 1)})
    project.shell(script)
    index = (project.root / ".git/index").read_bytes()
    assert edits_of(project, Uncommitted.WORK_TREE) == []
    assert (project.root / ".git/index").read_bytes() == index


def test_untracked_files_count_unless_ignored(project):
    project.commit({".gitignore": "*.log\n"})
    project.write({"new.txt": "new", "a.log": "x", "build/out.txt": "x"})
    assert contents(edits_of(project, Uncommitted.WORK_TREE, ignore=["build/"])) == {"new.txt": (None, b"new")}


@pytest.mark.parametrize("head", list(Uncommitted), ids=lambda head: head.value)
def test_a_link_is_not_followed_and_a_large_file_is_not_read(project, head):
    project.commit({"large": "small", "link": "text", "next": "1"})
    project.write({"large": b"x" * (LARGEST_FILE + 1), "next": "2"})
    project.shell("ln -sf next link; git add -A")
    large, link, following = edits_of(project, head)
    assert large.opaque
    assert (link.is_link, link.after) == (True, b"next")
    assert following.after == b"2"
