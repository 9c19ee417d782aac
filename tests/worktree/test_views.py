"""Each kind of view shows the tree that it was given, and lets nothing through to the real one."""

import os
import tempfile
from contextlib import closing

import pytest

from ralph_ci.core.runner import Command
from ralph_ci.core.trees import EXECUTABLE, FILE, LINK, Content
from ralph_ci.git.repository import Repository
from ralph_ci.system.runner import LocalRunner
from ralph_ci.worktree.views import Views
from ralph_ci.worktree.views.layer import NoView, stamps
from tests import views
from tests.project import Project

LISTING = "find . -path ./.git -prune -o -mindepth 1 -print | sort | xargs"


@pytest.fixture(params=views.KINDS)
def shell(request, project, monkeypatch):
    """Runs a script in a view of the project, and gives what it printed."""
    views.use(project, request.param)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", project.env["TMPDIR"])
    opened = {}

    def run(script, files=None, root=project.root):
        repo = Repository(root)
        shown = opened.setdefault(root, Views(repo, LocalRunner()))
        output = bytearray()
        with shown.showing(files or {}) as view:
            assert (view.root == root) == (request.param != "copy")
            command = Command("check", ["bash", "-ec", script], root, project.env)
            assert view.runner.run(command, timeout=60, on_stdout=output.extend).exit_code == 0, output
        return output.decode().strip()

    yield run
    for shown in opened.values():
        shown.close()
    assert not views.left_behind(project)


def text(data):
    return Content(FILE, data.encode())


def test_files_are_replaced_added_and_removed(project, shell):
    project.commit({"a": "old", "gone": "", "new/deep/x": "", "kept/x": "", "kept/y": "", "file": "", "folder/x": ""})
    project.write({"new/deep/__pycache__/x.pyc": ""})
    files = {
        "a": text("laid"),
        "run": Content(EXECUTABLE, b"echo ran"),
        "link": Content(LINK, b"a"),
        "file/inner": text(""),
        "folder": text(""),
        **dict.fromkeys(["gone", "new/deep/x", "kept/x", "file", "folder/x", "never/there"]),
    }
    assert shell(LISTING, files) == "./a ./file ./file/inner ./folder ./kept ./kept/y ./link ./run"
    assert shell("cat link; ./run", files) == "laidran"
    assert shell("cat a; ls gone folder/x") == "oldfolder/x\ngone"


def test_nothing_that_a_command_does_reaches_the_tree_or_the_next_view(project, shell):
    project.commit({".gitignore": "build\n.venv\n", "a": "old"})
    project.write({"build/out": "built"})
    (project.outside / "env").mkdir()
    (project.outside / "env/package").write_text("installed")
    (project.root / ".venv").symlink_to(project.outside / "env")
    (project.root / "build/absolute").symlink_to(project.root / "a")
    before = views.fingerprint(project.root), views.fingerprint(project.outside / "env")
    shell(f"""
        echo x > build/absolute; echo x > build/out; echo x > .venv/package; echo x > {project.root}/litter
        git add -A; git commit -qm changed; git tag made; mkdir locked; touch locked/x; chmod 500 locked; rm -r build
    """)
    assert (views.fingerprint(project.root), views.fingerprint(project.outside / "env")) == before
    seen = shell("cat a build/out .venv/package; ls; git tag; git log --format=%s; git status --short")
    assert seen.split() == ["oldbuiltinstalleda", "build", "step"]


def test_a_commit_in_a_linked_worktree_stays_in_the_view(project, shell):
    project.commit({"a": "old"})
    project.shell('git worktree add -q "$OUTSIDE/linked"')
    before = views.fingerprint(project.root)
    shell("echo x > a; git commit -qam changed", root=project.outside / "linked")
    assert views.fingerprint(project.root) == before


def test_what_names_the_work_tree_finds_the_view(project, shell):
    project.commit({".gitignore": "build\n", "a": "old"})
    project.write({"build/script": f"cat {project.root}/a; echo x > {project.root}/build/made"})
    assert shell("sh build/script", {"a": text("laid")}) == "laid"
    assert not (project.root / "build/made").exists()


def test_a_later_view_has_what_was_saved_since(project, shell):
    project.commit({"a": "old", "b": ""})
    assert shell("cat a") == "old"
    project.shell("printf new > a; rm b")
    assert shell("cat a; ls") == "newa"


def test_bytecode_of_the_same_size_and_second_is_not_taken(project, shell):
    project.commit({"m.py": "print(1)\n"})
    project.shell("touch m.py; python -c 'import m'")
    assert shell("python -c 'import m'", {"m.py": text("print(2)\n")}) == "2"


@pytest.mark.parametrize(
    "files",
    [{"../out": text("")}, {".git/config": text("")}, {"a": Content(LINK, b".."), "a/out": text("")}],
    ids=["upwards", "git", "through a link"],
)
def test_a_path_that_leads_out_is_refused(project, shell, files):
    project.commit()
    with pytest.raises(NoView, match="not safe"):
        shell("true", files)


def test_a_path_with_a_comma_and_a_colon(tmp_path, shell):
    odd = Project(tmp_path / "a, b:c", tmp_path / "outside")
    odd.commit({"a": "old"})
    assert shell("cat a", {"a": text("laid")}, root=odd.root) == "laid"


def test_a_temporary_folder_that_takes_no_view_gives_a_reason(project, monkeypatch):
    project.commit()
    monkeypatch.setattr(tempfile, "tempdir", os.devnull)
    with closing(Views(Repository(project.root), LocalRunner())) as shown, pytest.raises(NoView, match="no view"):
        shown.showing({}).__enter__()


def test_stamps_tell_a_file_that_was_changed_and_changed_back(project):
    project.commit({"a": "old"})
    repo = Repository(project.root)
    project.shell("sleep 1; git status")
    before = stamps(repo)
    assert stamps(repo) == before
    project.shell("printf new > a; printf old > a")
    assert stamps(repo) != before
