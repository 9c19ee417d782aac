"""`--branch`: `project` is the remote, and each runner a fresh shallow clone of it."""

import signal

import pytest

from tests.goals.scripts import (
    START,
    WORK,
    complete,
    facts,
    goal,
    in_call,
    let_finish,
    runner,
    start_until_it_waits,
    state,
    waits,
)

BRANCH = ("--branch", "ralph/guide")
NIGHT = (*START, *BRANCH, "--tokens", "5000", "--max-rounds", "1")
JOURNAL = "refs/ralph-ci/goals/ralph/guide"


def on_branch(project, name="work.txt"):
    return project.shell(f"git show ralph/guide:{name}").splitlines()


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
    assert on_branch(project) == ["call 1", "call 2"]
    assert on_branch(project, "news.txt") == ["news"]

    refs = project.shell("git for-each-ref")
    third = runner(project, "three")
    outcome = goal(third, *NIGHT, *check)
    assert outcome.code == 0
    assert project.calls == 2
    assert project.shell("git for-each-ref") == refs
    assert len(outcome.report["criteria"]) == 3
    assert facts(third) == ("complete", 2, 200)
    assert goal(third, *NIGHT, "--check", "false").code == 2
    goal(third, *NIGHT, "--again")
    assert [entry["tokens_used"] for entry in third.json("goal", "history", *BRANCH)] == [200, 100]


def test_converted_line_ends_are_no_edit_of_the_users(project):
    files = {".gitattributes": "*.txt text eol=crlf\n", "work.txt": "start\n"}
    project.configure({}, r"printf 'call %s\r\n' $CALL >> work.txt", files)
    goal(runner(project, "one"), *NIGHT)
    second = runner(project, "two")
    assert goal(second, *NIGHT).code == 4
    assert second.read("work.txt") == "start\r\ncall 1\r\ncall 2\r\n"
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
    assert outcome.code == 4
    assert on_branch(project) == ["call 1", "call 2", "call 3"]
    assert "private.txt" in outcome.stderr
    assert "private.txt" not in project.shell("git ls-tree ralph/guide")

    goal(runner(project, "later"), *NIGHT)
    laptop.write({"work.txt": "my own edit\n"})
    assert goal(laptop, "resume").code == 3
    assert laptop.read("work.txt") == "my own edit\n"
    assert project.calls == 4


def test_of_two_runners_only_one_advances_and_both_pay(project):
    project.configure({}, WORK + in_call(1, waits("gate") + complete(1, 2)))
    slow = runner(project, "slow")
    process = start_until_it_waits(slow, *NIGHT)
    assert goal(runner(project, "quick"), *NIGHT).code == 4
    assert let_finish(project, process) == 3
    assert slow.read("work.txt") == "call 1\n"
    assert on_branch(project) == ["call 2"]
    assert facts(slow, *BRANCH) == ("active", 1, 200)
    assert goal(slow, *NIGHT).code == 4
    assert on_branch(project) == ["call 2", "call 3"]
    assert slow.shell("cat .git/ralph-ci/rescued/*/before-branch/files/work.txt") == "call 1"


def test_a_goal_is_steered_from_another_machine(project):
    project.configure({}, WORK + in_call(1, waits("gate") + complete(1, 2)))
    process = start_until_it_waits(runner(project, "one"), *START, *BRANCH)
    laptop = runner(project, "laptop")
    assert laptop.ralph("goal", "pause", *BRANCH).code == 0
    assert let_finish(project, process) == 4
    assert facts(laptop, *BRANCH) == ("paused", 1, 100)
    assert goal(runner(project, "two"), *NIGHT).code == 4
    assert project.calls == 1
    assert laptop.ralph("goal", "update", "Shorter").code == 0
    assert goal(laptop, "resume", "--max-rounds", "1").code == 4
    assert goal(runner(project, "three"), *NIGHT).code == 4
    assert "# Objective\n\nShorter" in project.prompt(3)
    assert laptop.ralph("goal", "clear").code == 0
    assert goal(runner(project, "four"), *NIGHT).code == 1
    assert project.calls == 3


def test_a_conflict_with_main_stops_before_any_call(project):
    project.configure({}, WORK)
    goal(runner(project, "one"), *NIGHT)
    project.commit({"work.txt": "from main\n"})
    second = runner(project, "two")
    outcome = goal(second, *NIGHT)
    assert outcome.code == 3
    assert project.calls == 1
    assert "work.txt" in outcome.report["reason"]
    assert on_branch(project) == ["call 1"]
    assert second.read("work.txt") == "from main\n"


@pytest.mark.parametrize(("name", "code"), [("work.txt", 3), ("other.txt", 4)], ids=["conflict", "clean merge"])
def test_a_push_during_the_round_loses_neither_side_and_completes_nothing(project, name, code):
    project.configure({}, WORK + in_call(2, waits("gate") + complete(1, 2)))
    clone = runner(project, "one")
    process = start_until_it_waits(clone, *START, *BRANCH)
    commit_to_branch(project, {name: "by hand\n"})
    assert let_finish(project, process) == code
    assert facts(clone, *BRANCH) == ("active", 2, 200)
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
    ids=["ref deleted", "ref holds no journal", "remote gone"],
)
def test_a_journal_that_cannot_be_had_is_never_a_fresh_budget(project, damage):
    project.configure({}, WORK)
    goal(runner(project, "one"), *NIGHT)
    second = runner(project, "two")
    project.shell(damage)
    outcome = goal(second, *NIGHT)
    assert outcome.code == 3
    assert outcome.report["status"] == "error"
    assert project.calls == 1
    assert state(second) is None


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
    assert facts(clone) == ("active", 2, 200)
    assert facts(clone, *BRANCH) == ("active", 1, 100)
    assert goal(clone, "resume").code == 3
    assert project.calls == 2
    (project.outside / "down").unlink()
    assert goal(clone, "resume", "--max-rounds", "1").code == 4
    assert facts(clone, *BRANCH) == ("active", 3, 300)
    assert on_branch(project) == ["call 1", "call 2", "call 3"]


def test_an_interrupted_runner_still_pushes_what_it_spent(project):
    project.configure({}, WORK)
    clone = runner(project, "one")
    process = start_until_it_waits(clone, *NIGHT, "--check", f"test -e work.txt\n{waits('gate')}")
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 143
    assert facts(clone, *BRANCH) == ("active", 0, 100)
    (project.outside / "gate-go").touch()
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
    assert facts(laptop, *BRANCH) == ("active", 2, 200)
    assert on_branch(project) == ["call 1", "call 2"]
