"""The advice for edits that a commit or push would leave out, followed word for word."""

import re

import pytest

from tests.hosts.stage import Stage


@pytest.fixture
def dev(project):
    Stage(project, {"verify": "! grep broken {files}"}, {"gone.txt": "x\n", "sub/keep": ""})
    project.ralph("install", "--hook", "pre-commit", "--hook", "pre-push")
    return project


def commands_in(refused):
    assert refused.code != 0
    return re.findall(r"`(git [^`]+)`", refused.output)


def test_a_partly_staged_commit(dev):
    dev.shell("echo staged > old.txt; git add old.txt; echo broken >> old.txt; rm gone.txt")
    set_aside, get_back = commands_in(dev.execute("git", "commit", "-m", "half"))
    dev.shell(f"{set_aside}; git commit -m half; {get_back} || exit", cwd="sub")
    assert dev.shell("git show HEAD:old.txt") == "staged"
    assert dev.read("old.txt") == "staged\nbroken\n"
    assert dev.shell("git diff --name-status; git diff --cached; git stash list") == "D\tgone.txt\nM\told.txt"


def test_a_commit_of_named_files(dev):
    dev.shell("echo broken > old.txt; git add old.txt; echo fine > gone.txt")
    set_aside, get_back = commands_in(dev.execute("git", "commit", "-m", "one", "gone.txt"))
    dev.shell(f"{set_aside.replace('FILES', 'old.txt')}; git commit -m one gone.txt; {get_back}")
    assert dev.shell("git show --format= --name-only") == "gone.txt"
    assert dev.read("old.txt") == "broken\n"


def test_a_push(dev):
    dev.commit({"new.txt": "fine\n"})
    dev.shell("echo staged > old.txt; git add old.txt; echo broken >> old.txt")
    set_aside, get_back = commands_in(dev.execute("git", "push", "origin", "main"))
    dev.shell(f"{set_aside}; git push origin main; {get_back}")
    assert dev.shell("git status --porcelain") == "MM old.txt"
