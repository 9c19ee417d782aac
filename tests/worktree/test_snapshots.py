"""Every edit is seen, and a rejected one is taken back to the byte, in whatever kind of repository."""

import os
import stat

import pytest

from ralph_ci.git.disk import SIZE_CAP
from tests.project import Project


def on_disk(project):
    files = {}
    for parent, folders, names in os.walk(os.fsencode(project.root)):
        folders[:] = [name for name in folders if name not in (b".git", b".ralph-ci")]
        for path in (os.path.join(parent, name) for name in names + folders):
            mode = os.lstat(path).st_mode
            content = None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            if stat.S_ISREG(mode):
                with open(path, "rb") as stream:
                    content = stream.read()
            files[path] = (mode, content)
    return files


def once(script):
    return f'if [ "$CALL" = 1 ]; then\n{script}\nfi\nanswer 0 0'


SETUPS = {
    "tracked": "echo a > f; git add f",
    "executable": "echo a > f; chmod +x f; git add f",
    "private and untracked": "echo a > f; chmod 600 f",
    "link": "ln -s note.txt f; git add f",
    "crlf that git normalises": r"echo '* text=auto' > .gitattributes; printf 'a\r\nb\n' > f; "
    "touch -t 200001010000 f; git add f",
    "crlf by a setting now gone": r"printf 'a\r\n' > f; touch -t 200001010000 f; git -c core.autocrlf=true add f",
    "lossy filter": "git config filter.up.clean 'tr a-z A-Z'; echo 'f filter=up' > .gitattributes; echo a > f; "
    "touch -t 200001010000 f; git add f",
    "assume-unchanged": "echo a > f; git add f; git update-index --assume-unchanged f; echo mine > f",
    "skip-worktree": "echo a > f; git add f; git update-index --skip-worktree f; echo mine > f",
    "intent to add": "echo a > f; git add -N f",
    "split index v4": "echo a > f; git add f; git update-index --split-index --index-version 4",
    "conflict": "git checkout -qb other; echo a > f; git add f; git commit -qm a; git checkout -q main; echo b > f; "
    "git add f; git commit -qm b; git merge other || true",
}
EDITS = {
    "rewritten": "rm f; echo b > f",
    "too large": f"truncate -s {SIZE_CAP + 1} f",
    "deleted": "rm f",
    "a folder": "rm f; mkdir -p f/g; echo b > f/g/h",
    "a link outside": 'rm f; ln -s "$OUTSIDE/victim" f',
}


@pytest.mark.parametrize(
    ("setup", "edit"), [(setup, "rewritten") for setup in SETUPS] + [("executable", edit) for edit in list(EDITS)[1:]]
)
def test_a_rejected_edit_leaves_no_trace(project, setup, edit):
    project.with_subagent(once(EDITS[edit]), write="note.txt")
    project.shell(SETUPS[setup])
    (project.outside / "victim").write_text("safe")
    before = on_disk(project)
    index = (project.root / ".git/index").read_bytes()
    done = project.run()
    assert done.verdict() == (0, "passed")
    assert done.findings(source="guard", path="f")
    assert on_disk(project) == before
    assert (project.root / ".git/index").read_bytes() == index
    assert (project.outside / "victim").read_text() == "safe"


def test_a_folder_swapped_for_a_link_is_not_written_through(project):
    project.with_subagent(
        once('rm -r src; ln -s "$OUTSIDE/elsewhere" src'), files={"src/a.py": "a\n"}, write="/src/*.md"
    )
    (project.outside / "elsewhere").mkdir()
    before = on_disk(project)
    project.run()
    assert on_disk(project) == before
    assert not list((project.outside / "elsewhere").iterdir())


def test_new_folders_go_and_the_users_empty_ones_stay(project):
    project.with_subagent(once("mkdir -p new/deep; touch new/deep/f uploads/f"), write="note.txt")
    (project.root / "uploads").mkdir()
    before = on_disk(project)
    assert project.run().findings(path="uploads/f")
    assert on_disk(project) == before


def test_the_rejected_edit_is_kept_where_the_output_says(project):
    project.with_subagent(once(r"printf 'idea\0\r\n' > other.bin"), write="note.txt")
    [notice] = project.run().report["notices"]
    rescue = project.root / notice.rpartition(" saved in ")[2]
    assert (rescue / "files/other.bin").read_bytes() == b"idea\0\r\n"
    project.shell(f"git apply {rescue}/rejected.patch")
    assert project.read("other.bin") == "idea\0\r\n"


def test_files_that_an_edited_gitignore_uncovers_are_not_the_agents(project):
    project.with_subagent(
        once(": > .gitignore; echo more >> local.cfg"), files={".gitignore": "*.cfg\n"}, write="*.txt"
    )
    project.write({"local.cfg": "mine\n", "other.cfg": "mine\n"})
    assert [finding["path"] for finding in project.run().findings(source="guard")] == [".gitignore"]
    assert project.read("local.cfg") == "mine\nmore\n"
    assert project.read("other.cfg") == "mine\n"


def test_a_gitignore_that_hides_itself_hides_nothing(project):
    project.with_subagent(once("mkdir d; echo '*' > d/.gitignore; touch d/hack.py"), write="*.txt")
    assert {finding["path"] for finding in project.run().findings(source="guard")} == {"d/.gitignore", "d/hack.py"}
    assert not (project.root / "d").exists()


def test_an_ignored_file_under_protect_is_watched_and_stays_out_of_the_reports(project):
    project.with_subagent(once("echo > .env"), files={".gitignore": ".env\n"}, top={"protect": ".env"})
    project.write({".env": "PRIVATE-WORDS\n"})
    done = project.run()
    assert done.findings(source="guard", path=".env")
    assert project.read(".env") == "PRIVATE-WORDS\n"
    assert not any(b"PRIVATE-WORDS" in path.read_bytes() for path in done.folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("setup", "edit"),
    [(f"truncate -s {SIZE_CAP + 1} big", "echo x >> big"), ("git init -q big; touch big/f", "echo x > big/f")],
    ids=["too large", "nested repository"],
)
def test_an_edit_that_cannot_be_taken_back_gives_no_verdict(project, setup, edit):
    project.with_subagent(once(edit), write="*.txt", required=False)
    project.shell(setup)
    done = project.run()
    assert done.code == 3
    assert "big could not be taken back" in done.report["reason"]


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param("git config core.fsmonitor false", id="config"),
        pytest.param("touch .git/hooks/pre-push", id="hook"),
        pytest.param("echo x >> .git/info/exclude", id="exclude file"),
        pytest.param("git checkout -qb other", id="branch"),
    ],
)
def test_a_change_to_git_itself_gives_no_verdict(project, edit):
    project.with_subagent(f"{edit}; answer 0 0")
    assert project.run().verdict() == (3, "error")
    assert project.calls == 1


def test_the_patch_takes_odd_names_modes_links_and_sha256(tmp_path):
    project = Project(tmp_path / "project", tmp_path / "outside")
    project.shell("rm -rf .git; git init -q --object-format=sha256; git config diff.noprefix true")
    edits = (
        r"""printf x > $'caf\xe9 "1"\n'; chmod +x run; rm gone; ln -s run ./-l; printf 'a\r\nb' > note.txt; : > empty"""
    )
    project.with_subagent(once(edits), files={"run": "x\n", "gone": "\0\1"})
    before = on_disk(project)
    done = project.run()
    after = on_disk(project)
    assert done.verdict() == (0, "fixed")
    assert len(done.report["fixed_files"]) == 6
    assert project.ralph("undo").code == 0
    assert on_disk(project) == before
    project.shell(f"git apply {done.folder}/fixes.patch")
    assert on_disk(project) == after


def test_undo_spares_what_changed_since(project):
    project.with_subagent(prompt=None, fix="echo fixed | tee note.txt > other.md")
    project.run()
    project.write({"other.md": "my own\n"})
    assert "Left alone" in project.ralph("undo").stdout
    assert project.read("note.txt") == "wrong\n"
    assert project.read("other.md") == "my own\n"
