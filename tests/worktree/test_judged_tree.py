"""Where the work tree and git see different things: sparse checkouts, links, submodules, filters, untracked files."""

import os

import pytest

from ralph_ci.core.trees import diff
from ralph_ci.git.changes import without_inner_links
from ralph_ci.git.repository import Repository
from ralph_ci.worktree.tracker import Tracker, Watch

SUBMODULE = """
    git init -q ../inner; echo good > ../inner/v; git -C ../inner add v; git -C ../inner commit -qm one
    git -c protocol.file.allow=always submodule -q add ../inner inner; git commit -qm inner
"""
NESTED = "git init -q inner; echo good > inner/v"
TEXT_AUTO = "echo '* text=auto' > .gitattributes"
UPPER_CASE = "git config filter.up.clean 'tr a-z A-Z'; echo 'f filter=up' > .gitattributes"


def edits_by(project, script):
    tracker = Tracker(Repository(project.root), Watch(), project.outside)
    start = tracker.first_snapshot()
    project.shell(script)
    return tracker, diff(start, tracker.snapshot(start))


def test_a_selected_file_outside_a_sparse_checkout_gives_no_verdict(project):
    project.with_subagent(prompt=None, verify="true {files}", files={"web/w.txt": "", "api/a.txt": ""})
    project.shell("git sparse-checkout set web")
    assert project.run().code == 0
    done = project.run("--all")
    assert done.code == 3
    assert done.report["reason"].startswith("api/a.txt can't be judged")


def test_only_links_to_files_of_the_repository_are_left_out(project):
    project.write({"docs/real.md": ""})
    project.shell("ln -s docs/real.md inner; ln -s docs folder; ln -s nowhere dangling; ln -s ~/.gitconfig outer")
    paths = ["docs/real.md", "inner", "folder", "dangling", "outer", "deleted"]
    assert without_inner_links(Repository(project.root), paths) == ["docs/real.md", "folder", "dangling", "outer"]


@pytest.mark.parametrize("files", ["{files}", "*.md"])
def test_a_fix_leaves_a_link_a_link(project, files):
    project.with_subagent(prompt=None, paths="*.md", fix=f"sed -i s/wrong/right/ {files}", files={"A.md": "wrong\n"})
    project.shell("ln -s A.md B.md")
    done = project.run("--all")
    assert done.verdict() == (0, "fixed")
    assert done.report["fixed_files"] == ["A.md"]
    assert os.readlink(project.root / "B.md") == "A.md"


def test_a_hook_names_the_untracked_files_that_its_rules_match(project):
    project.with_subagent(prompt=None, verify="true", files={".gitignore": "ignored.txt\n"})
    project.shell("git add note.txt; touch forgotten.txt ignored.txt other.md")
    done = project.run("--hook", "pre-commit")
    assert done.code == 0
    [notice] = done.report["notices"]
    assert notice.startswith("Untracked, and so not in the commit: forgotten.txt. ")


@pytest.mark.parametrize(
    ("setup", "edit"),
    [
        pytest.param(SUBMODULE, "echo bad > inner/v; git -C inner add v", id="staged in a submodule"),
        pytest.param(
            f"{SUBMODULE}git -C inner config status.showUntrackedFiles no",
            "touch inner/new",
            id="new in a submodule that shows no untracked files",
        ),
        pytest.param(f"{NESTED}; git -C inner add v", "echo bad > inner/v; git -C inner add v", id="no commit yet"),
        pytest.param(f"{NESTED}; echo junk > inner/.git/index", "echo bad > inner/v", id="git can't read it"),
    ],
)
def test_an_edit_in_a_nested_repository_is_seen(project, setup, edit):
    project.shell(setup)
    _, edits = edits_by(project, edit)
    assert list(edits) == ["inner"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_an_edit_in_another_users_submodule_is_seen(project):
    project.shell(f"{SUBMODULE}chown -R 65534 inner")
    _, edits = edits_by(project, "echo bad > inner/v")
    assert list(edits) == ["inner"]


@pytest.mark.parametrize(
    ("setup", "edit", "is_undone"),
    [
        pytest.param(f"{TEXT_AUTO}; echo a > f; git add f", r"printf 'a\r\n' > f", True, id="to CRLF"),
        pytest.param(rf"{TEXT_AUTO}; printf 'a\r\n' > f; git add f", "echo a > f", True, id="to LF"),
        pytest.param(f"{TEXT_AUTO}; echo a > f", r"printf 'a\r\n' > f", True, id="untracked"),
        pytest.param(f"{TEXT_AUTO}; echo a > f; git add f", r"printf 'b\r\n' > f", False, id="other text too"),
        pytest.param(f"{TEXT_AUTO}; echo a > f; git add f", r"printf 'a\r\n' > f; chmod +x f", False, id="mode too"),
        pytest.param("echo a > f; git add f", r"printf 'a\r\n' > f", False, id="no conversion"),
        pytest.param(rf"printf 'a\r\n' > f; git add f; {TEXT_AUTO}", "echo a > f", False, id="committed with CRLF"),
        pytest.param(
            f"{UPPER_CASE}; echo ab > f; git add f", "echo aB > f; touch -t 200001010000 f", True, id="a clean filter"
        ),
    ],
)
def test_an_edit_that_git_undoes_is_told_from_a_real_one(project, setup, edit, is_undone):
    project.shell(setup)
    tracker, edits = edits_by(project, edit)
    assert list(edits) == ["f"]
    assert ("f" in tracker.undone_by_git(edits)) == is_undone


def test_what_git_undoes_is_no_fix_but_is_checked_and_can_be_undone(project):
    agent = r"printf 'a\r\n' > table.csv; answer 0 0"
    files = {".gitattributes": "* text=auto\n", "table.csv": "a\n"}
    project.with_subagent(agent, verify=r"grep -q $(printf '\r') table.csv", files=files)
    done = project.run("--on-fix", "fail")
    assert done.verdict() == (0, "passed")
    assert not (done.folder / "fixes.patch").exists()
    assert "table.csv are no fixes" in done.output
    project.ralph("undo")
    assert project.read("table.csv") == "a\n"
