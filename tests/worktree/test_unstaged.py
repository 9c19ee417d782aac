"""`Tracker.unstaged` says what `git status` says, though it looks only at a snapshot's differences."""

import pytest

from ralph_ci.git.repository import Repository
from ralph_ci.worktree.tracker import Tracker, Watch

CONFLICT = (
    "git checkout -qb other; echo b > f; git commit -qam b; git checkout -q main; echo c > f; git commit -qam c; "
    "git merge other || true"
)


def tracker_for(project):
    return Tracker(Repository(project.root), Watch())


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        pytest.param("touch -t 200001010000 f", [], id="only touched"),
        pytest.param("echo b > f", ["f"], id="edited"),
        pytest.param("echo b > f; git add f", [], id="staged"),
        pytest.param("echo b > f; git add f; echo a > f", ["f"], id="staged, and then edited back"),
        pytest.param("rm f", ["f"], id="deleted"),
        pytest.param("echo b > new", [], id="untracked"),
        pytest.param("chmod +x f", ["f"], id="made executable"),
        pytest.param("git config core.fileMode false; chmod +x f", [], id="a mode that git is told to overlook"),
        pytest.param(
            r"git config core.autocrlf true; printf 'b\r\n' > f; git add f; touch -t 200001010000 f",
            [],
            id="line ends that git converts",
        ),
        pytest.param("touch new; git add -N new", ["new"], id="intent to add"),
        pytest.param("git update-index --assume-unchanged f; echo b > f", [], id="assume-unchanged"),
        pytest.param("git update-index --skip-worktree f; echo b > f", [], id="skip-worktree"),
        pytest.param(CONFLICT, ["f"], id="unmerged"),
        pytest.param(f"{CONFLICT}; rm f", ["f"], id="unmerged and missing"),
    ],
)
def test_unstaged_files_are_those_that_git_names(project, script, expected):
    project.commit({"f": "a\n"})
    project.shell(script)
    tracker = tracker_for(project)
    assert tracker.unstaged(tracker.first_snapshot()) == expected


def test_more_edits_than_fit_a_command_line_are_all_named(project):
    paths = [f"f{number:03}" for number in range(250)]
    project.commit(dict.fromkeys(paths, "a\n"))
    project.write(dict.fromkeys(paths, "edited\n"))
    tracker = tracker_for(project)
    assert tracker.unstaged(tracker.first_snapshot()) == paths
