"""What a goal still knows after a `git clean`, and after its work was merged."""

import pytest

from tests.goals.scripts import START, WORK, complete, facts, goal, in_call, runner, state

INSIDE = ("--state-dir", ".ralph-ci/state")


@pytest.mark.parametrize("during_a_call", [False, True], ids=["between calls", "by the agent"])
def test_git_clean_takes_neither_the_journal_nor_the_budget(project, during_a_call):
    project.configure({}, (in_call(2, "git clean -fdxq") if during_a_call else "") + WORK)
    goal(project, *START, "--max-rounds", "1", *INSIDE)
    if not during_a_call:
        project.shell("git clean -fdxq")
    assert goal(project, "resume", "--max-rounds", "1", *INSIDE).code == 4
    assert facts(project, *INSIDE) == ("active", 2, 200)
    assert project.shell("git status --porcelain") == "?? work.txt"
    assert state(project) is None


def test_a_journal_that_has_no_spare_yet_gets_one_when_it_is_read(project):
    project.configure({}, WORK)
    goal(project, *START, "--max-rounds", "1", *INSIDE)
    project.shell("rm -r .git/ralph-ci/spare-goals")
    assert facts(project, *INSIDE) == ("active", 1, 100)
    project.shell("git clean -fdxq")
    assert facts(project, *INSIDE) == ("active", 1, 100)


def test_the_last_gate_sees_work_that_was_squashed_into_the_default_branch(project):
    agent = in_call(1, "echo wrong > first.txt") + WORK + in_call(2, complete(1, 2))
    project.configure({"verify": "! grep -Hn wrong {files}"}, agent)
    branch = ("--branch", "ralph/guide", "--max-rounds", "1")
    assert goal(runner(project, "first"), *START, *branch).code == 4
    project.shell("git merge -q --squash ralph/guide; git commit -qm squashed; git branch -qD ralph/guide")
    project.commit({"theirs.txt": "wrong\n"})

    done = goal(runner(project, "second"), *START, *branch)
    assert done.code == 4
    assert [finding["path"] for finding in done.findings("goal", level="error")] == ["first.txt"]
