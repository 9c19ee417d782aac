"""The fix branch from night to night: `project` is the remote, and a person works in it."""

import shutil

import pytest

from ralph_ci.memory.fixes import FixMemory
from ralph_ci.memory.store import Store
from ralph_ci.worktree.state_dir import StateDir
from tests.nights.scripts import BRANCH, night, review_project

FAULTY = "one\nBUG\n" + "middle\n" * 8 + "last\n"
MERGES = {
    "merge commit": f"git merge -q --no-ff -m Merged {BRANCH}; git revert --no-edit -m 1 HEAD",
    "squash": f"git merge -q --squash {BRANCH}; git commit -qm Squashed; git revert --no-edit HEAD",
    "squash, branch deleted": (
        f"git merge -q --squash {BRANCH}; git commit -qm Squashed; git branch -D {BRANCH}; git revert --no-edit HEAD"
    ),
}


def on_branch(project, name):
    return project.shell(f"git show {BRANCH}:{name}") + "\n"


def waiting(project):
    """What the branch differs by from main, which must be just what its request shows."""
    differing = project.shell(f"git diff --name-only main {BRANCH}")
    assert project.shell(f"git diff --name-only main...{BRANCH}") == differing
    return differing.split()


def history(project):
    return project.json("history", "--state-dir", str(project.outside / "state"))


def forget_everything(project):
    shutil.rmtree(project.outside / "state")


def test_a_batchs_fixes_go_out_beside_an_open_finding_and_then_cost_nothing(project):
    review_project(project, {"a.txt": FAULTY, "b.txt": "UNCLEAR\n", "both.txt": "BUG\nUNCLEAR\n"})
    assert night(project).code == 1
    assert waiting(project) == ["a.txt"]
    message = project.shell(f"git log -1 --format=%B {BRANCH}")
    assert "work" in message
    assert "Mended a.txt." in message

    tip = project.shell(f"git rev-parse {BRANCH}")
    second = night(project)
    assert (second.code, second.calls) == (1, 0)
    assert project.shell(f"git rev-parse {BRANCH}") == tip
    assert [fix["path"] for fix in history(project)["waiting"]] == ["a.txt"]


def test_a_waiting_fix_for_a_failing_check_is_checked_again_and_not_paid_for(project):
    review_project(project, {"a.txt": FAULTY}, call="on_failure", verify="! grep -Hn BUG a.txt", batch=1)
    night(project)
    project.commit({"other.md": "news\n"})
    second = night(project)
    assert (second.verdict(), second.calls) == ((0, "fixed"), 0)
    assert waiting(project) == ["a.txt"]

    project.shell(f"git switch -q {BRANCH}; git checkout main a.txt; git commit -qm No; git switch -q main")
    third = night(project)
    assert (third.code, third.calls) == (1, 0), "main fails its check, and no fix is on offer"
    assert waiting(project) == []


def test_a_revert_on_the_branch_holds_without_the_cache_and_lets_other_fixes_through(project):
    review_project(project, {"a.txt": "one\n"})
    project.commit({"a.txt": FAULTY})  # the fix in reverse, but no revert
    night(project)
    assert waiting(project) == ["a.txt"]
    project.shell(f"git switch -q {BRANCH}; git revert --no-edit HEAD; git switch -q main")
    forget_everything(project)
    second = night(project)
    assert second.code == 0
    assert any("a.txt" in notice and "reverted" in notice for notice in second.report["notices"])
    assert waiting(project) == []

    project.commit({"a.txt": FAULTY.replace("last", "another BUG")})
    night(project)
    assert on_branch(project, "a.txt") == FAULTY.replace("last", "another fixed")


@pytest.mark.parametrize("merge_and_revert", MERGES.values(), ids=MERGES)
def test_a_revert_after_a_merge_is_respected(project, merge_and_revert):
    review_project(project, {"a.txt": FAULTY})
    night(project)
    project.shell(merge_and_revert)
    project.commit({"b.txt": "BUG\n"})
    for expected_calls in (2, 0):
        outcome = night(project)
        assert (outcome.code, outcome.calls) == (0, expected_calls)
        assert "reverted" in outcome.output
        assert waiting(project) == ["b.txt"]


def test_a_squash_merge_leaves_only_later_commits_behind(project):
    review_project(project, {"a.txt": FAULTY})
    night(project)
    project.shell(f"git merge -q --squash {BRANCH}; git commit -qm Squashed")
    project.commit({"a.txt": FAULTY.replace("BUG", "reworded by hand")})
    project.shell(f"git switch -q {BRANCH}")
    project.commit({"own.md": "a person's\n"})
    project.shell("git switch -q main; git config receive.denyNonFastForwards true")
    assert night(project).code == 0
    assert waiting(project) == ["own.md"]
    assert history(project)["waiting"] == []


def test_a_request_plants_no_fix_and_damage_costs_only_calls(project):
    review_project(project, {"a.txt": FAULTY})
    memory = project.outside / "state/cache/memory-1.sqlite"
    night(project, "--trigger", "pr")
    assert FixMemory(Store(StateDir(project.outside / "state"), by_request=True), BRANCH).fixes == []
    night(project)
    memory.write_bytes(memory.read_bytes().replace(b"a.txt", b"b.txt"))
    outcome = night(project)
    assert (outcome.code, outcome.calls, outcome.report["fixed_files"]) == (0, 1, ["a.txt"])


def test_a_run_by_hand_with_no_fix_moves_nobodys_branch(project):
    review_project(project, {"a.txt": "fine\n"})
    project.shell(f"git branch {BRANCH}")
    before = project.shell(f"git rev-parse {BRANCH}")
    project.commit({"other.md": "news\n"})
    assert night(project, "--trigger", "manual").code == 0
    assert project.shell(f"git rev-parse {BRANCH}") == before
    night(project)
    assert waiting(project) == []


def test_a_shard_pushes_again_when_another_got_there_first(project):
    review_project(project, {f"{name}.txt": "BUG\n" for name in "abcdef"})
    hook = project.root / ".git/hooks/update"
    hook.write_text(f"#!/bin/sh\nrm $0\ngit update-ref refs/heads/{BRANCH} main\n")
    hook.chmod(0o755)
    outcome = night(project, "--shard", "1/2")
    assert outcome.code == 0, outcome
    assert not hook.exists()
    assert waiting(project) == outcome.report["fixed_files"]
