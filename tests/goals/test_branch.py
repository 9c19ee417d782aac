"""`--branch`: `project` is the remote, and each runner a fresh shallow clone of it."""

import signal

import pytest

from tests.goals.scripts import START, WORK, complete, facts, goal, in_call, runner, state, waits
from tests.project import wait_until

BRANCH = ("--branch", "ralph/guide")
NIGHT = (*START, *BRANCH, "--tokens", "5000", "--max-rounds", "1")
JOURNAL = "refs/ralph-ci/goals/ralph/guide"


def on_branch(project, name="work.txt"):
    return project.shell(f"git show ralph/guide:{name}").splitlines()


def mid_round(project, clone, *arguments):
    process = clone.start("goal", *arguments)
    wait_until((project.outside / "it-reached").exists)
    return process


def finish(project, process):
    (project.outside / "it-go").touch()
    return process.wait(60)


def commit_to_branch(project, files):
    project.shell("git switch -q ralph/guide")
    commit = project.commit(files)
    project.shell("git switch -q main")
    return commit


def test_three_nights_on_three_machines_while_main_moves(project):
    odd = "ln -s work.txt link; printf '\\0\\377' > $'odd \\xff'; chmod +x odd*; rm old.txt"
    check = ("--check", "test -e news.txt -a -L link -a -x odd* -a ! -e old.txt")
    project.configure({}, WORK + in_call(1, odd) + complete(1, 2), {"old.txt": "old\n"})
    project.shell("git config receive.denyNonFastForwards true")
    assert goal(runner(project, "one"), *NIGHT, *check).code == 4
    project.commit({"news.txt": "news\n"})
    second = runner(project, "two")
    before = second.shell("git rev-parse HEAD; git ls-files -s; git branch")
    assert goal(second, *NIGHT, *check).code == 0
    assert second.shell("git rev-parse HEAD; git ls-files -s; git branch") == before
    assert "Round 1 changed" in project.prompt(2)
    assert (on_branch(project), on_branch(project, "news.txt")) == (["call 1", "call 2"], ["news"])

    refs = project.shell("git for-each-ref")
    third = runner(project, "three")
    outcome = goal(third, *NIGHT, *check)
    assert (outcome.code, project.calls, project.shell("git for-each-ref")) == (0, 2, refs)
    assert len(outcome.report["criteria"]) == 3
    assert facts(third) == ("complete", 2, 200)
    assert goal(third, *NIGHT, "--check", "false").code == 2
    goal(third, *NIGHT, "--again")
    assert [one["tokens_used"] for one in third.json("goal", "history", *BRANCH)] == [200, 100]


def test_converted_line_ends_are_no_edit_of_the_users(project):
    files = {".gitattributes": "*.txt text eol=crlf\n", "work.txt": "start\n"}
    project.configure({}, r"printf 'call %s\r\n' $CALL >> work.txt", files)
    goal(runner(project, "one"), *NIGHT)
    second = runner(project, "two")
    assert (goal(second, *NIGHT).code, second.read("work.txt")) == (4, "start\r\ncall 1\r\ncall 2\r\n")
    assert project.shell("git cat-file blob ralph/guide:work.txt") == "start\ncall 1\ncall 2"


def test_a_spent_budget_stays_spent(project):
    project.configure({}, WORK)
    for name in ("one", "two"):
        assert goal(runner(project, name), *START, *BRANCH, "--tokens", "100").code == 1
    assert project.calls == 2


def test_one_machine_takes_turns_with_another_and_keeps_its_own_edits(project):
    project.configure({}, WORK)
    laptop = runner(project, "laptop")
    laptop.write({"private.txt": "mine\n"})
    goal(laptop, *NIGHT)
    goal(runner(project, "night"), *NIGHT)
    outcome = goal(laptop, "resume", "--max-rounds", "1")
    assert (outcome.code, on_branch(project)) == (4, ["call 1", "call 2", "call 3"])
    assert "private.txt" in outcome.stderr
    assert "private.txt" not in project.shell("git ls-tree ralph/guide")

    goal(runner(project, "later"), *NIGHT)
    laptop.write({"work.txt": "my own edit\n"})
    assert (goal(laptop, "resume").code, laptop.read("work.txt"), project.calls) == (3, "my own edit\n", 4)


def test_of_two_runners_only_one_advances_and_both_pay(project):
    project.configure({}, WORK + in_call(1, waits("it") + complete(1, 2)))
    slow = runner(project, "slow")
    process = mid_round(project, slow, *NIGHT)
    assert goal(runner(project, "quick"), *NIGHT).code == 4
    assert (finish(project, process), slow.read("work.txt")) == (3, "call 1\n")
    assert (on_branch(project), facts(slow, *BRANCH)) == (["call 2"], ("active", 1, 200))
    assert (goal(slow, *NIGHT).code, on_branch(project)) == (4, ["call 2", "call 3"])
    assert slow.shell("cat .git/ralph-ci/rescued/*/before-branch/files/work.txt") == "call 1"


def test_a_goal_is_steered_from_another_machine(project):
    project.configure({}, WORK + in_call(1, waits("it") + complete(1, 2)))
    process = mid_round(project, runner(project, "one"), *START, *BRANCH)
    laptop = runner(project, "laptop")
    assert laptop.ralph("goal", "pause", *BRANCH).code == 0
    assert (finish(project, process), facts(laptop, *BRANCH)) == (4, ("paused", 1, 100))
    assert (goal(runner(project, "two"), *NIGHT).code, project.calls) == (4, 1)
    assert laptop.ralph("goal", "update", "Shorter").code == 0
    assert goal(laptop, "resume", "--max-rounds", "1").code == 4
    assert goal(runner(project, "three"), *NIGHT).code == 4
    assert "# Objective\n\nShorter" in project.prompt(3)
    assert laptop.ralph("goal", "clear").code == 0
    assert (goal(runner(project, "four"), *NIGHT).code, project.calls) == (1, 3)


def test_a_conflict_with_main_stops_before_any_call(project):
    project.configure({}, WORK)
    goal(runner(project, "one"), *NIGHT)
    project.commit({"work.txt": "from main\n"})
    second = runner(project, "two")
    outcome = goal(second, *NIGHT)
    assert (outcome.code, project.calls) == (3, 1)
    assert "work.txt" in outcome.report["reason"]
    assert (on_branch(project), second.read("work.txt")) == (["call 1"], "from main\n")


@pytest.mark.parametrize(("name", "code"), [("work.txt", 3), ("other.txt", 4)])
def test_a_push_during_the_round_loses_neither_side_and_completes_nothing(project, name, code):
    project.configure({}, WORK + in_call(2, waits("it") + complete(1, 2)))
    clone = runner(project, "one")
    process = mid_round(project, clone, *START, *BRANCH)
    commit_to_branch(project, {name: "by hand\n"})
    assert (finish(project, process), facts(clone, *BRANCH)) == (code, ("active", 2, 200))
    assert on_branch(project, name) == ["by hand"]
    holder = project.shell("git branch --list 'ralph/guide-unmerged-*'") or "ralph/guide"
    assert project.shell(f"git show {holder}:work.txt") == "call 1\ncall 2"


@pytest.mark.parametrize(
    "damage",
    [
        f"git update-ref -d {JOURNAL}",
        f"git update-ref {JOURNAL} main",
        "mv .git .git-away",
    ],
)
def test_a_journal_that_cannot_be_had_is_never_a_fresh_budget(project, damage):
    project.configure({}, WORK)
    goal(runner(project, "one"), *NIGHT)
    second = runner(project, "two")
    project.shell(damage)
    outcome = goal(second, *NIGHT)
    assert (outcome.code, outcome.report["status"], project.calls, state(second)) == (3, "error", 1, None)


def test_a_machine_that_has_the_state_restores_a_deleted_journal(project):
    project.configure({}, WORK)
    first = runner(project, "one")
    goal(first, *NIGHT)
    project.shell(f"git update-ref -d {JOURNAL}")
    goal(first, "resume", "--max-rounds", "1")
    assert facts(first, *BRANCH) == ("active", 2, 200)


def test_a_refused_push_costs_no_call_and_is_made_up_for_later(project):
    hook = project.root / ".git/hooks/pre-receive"
    project.configure({}, WORK + in_call(2, 'touch "$OUTSIDE/down"\n' + complete(1, 2)))
    hook.write_text(f"#!/bin/sh\ntest ! -e {project.outside}/down\n")
    hook.chmod(0o755)
    clone = runner(project, "one")
    assert goal(clone, *START, *BRANCH).code == 3
    assert (facts(clone), facts(clone, *BRANCH)) == (("active", 2, 200), ("active", 1, 100))
    assert (goal(clone, "resume").code, project.calls) == (3, 2)
    (project.outside / "down").unlink()
    assert goal(clone, "resume", "--max-rounds", "1").code == 4
    assert (facts(clone, *BRANCH), on_branch(project)) == (("active", 3, 300), ["call 1", "call 2", "call 3"])


def test_an_interrupted_runner_still_pushes_what_it_spent(project):
    project.configure({}, WORK)
    clone = runner(project, "one")
    process = mid_round(project, clone, *NIGHT, "--check", f"test -e work.txt\n{waits('it')}")
    process.send_signal(signal.SIGTERM)
    assert (process.wait(60), facts(clone, *BRANCH)) == (143, ("active", 0, 100))
    (project.outside / "it-go").touch()
    project.script_agent("echo Thinking.")
    goal(clone, "resume", "--max-rounds", "1")
    assert on_branch(project) == ["call 1"]


def test_a_local_goal_moves_to_a_branch_with_its_budget(project):
    project.configure({}, WORK)
    laptop = runner(project, "laptop")
    goal(laptop, *START, "--max-rounds", "1")
    assert goal(laptop, *NIGHT).code == 2
    laptop.commit()
    assert goal(laptop, *NIGHT).code == 4
    assert (facts(laptop, *BRANCH), on_branch(project)) == (("active", 2, 200), ["call 1", "call 2"])
