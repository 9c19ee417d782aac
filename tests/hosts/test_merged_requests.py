"""A request that is merged already is judged by its own files, however it was merged."""

import pytest

MERGES = {
    "merge": "git merge -q --no-ff -m Merge feature",
    "squash": "git merge -q --squash feature && git commit -qm 'The feature (#7)'",
    "rebase": "git cherry-pick main..feature",
}
OWN_FILES = ["first.txt", "second.txt"]


def merge(stage, how):
    """Opens a request of two commits, merges it, and lets `main` move on. Gives the request as GitHub describes it."""
    stage.dev.write({"first.txt": "wrong\n"})
    stage.dev.shell("git switch -qc feature; git add -A; git commit -qm 'Begin the feature'")
    stage.dev.write({"second.txt": "x\n"})
    stage.dev.shell("git add -A; git commit -qm 'End the feature'; git push -q origin feature")
    stage.base = stage.remote("rev-parse main")
    stage.head = stage.remote("rev-parse feature")
    stage.push({"meanwhile.txt": "x\n"})
    merged = stage.dev.shell(f"({how}) > /dev/null; git rev-parse HEAD")
    stage.push({"afterwards.txt": "x\n"})
    return {**stage.pull(), "merged": True, "commits": 2, "merge_commit_sha": merged}


def job(stage, pull, checked_out):
    runner = stage.on_github("pull_request", {"action": "closed", "pull_request": pull}, checked_out)
    runner.env["GITHUB_SHA"] = pull["merge_commit_sha"]
    return runner


@pytest.mark.parametrize("how", MERGES)
def test_its_head_and_its_merged_commit_both_give_its_own_files(stage, how):
    pull = merge(stage, MERGES[how])
    assert job(stage, pull, stage.head).json("plan")["changed_files"] == OWN_FILES
    assert job(stage, pull, pull["merge_commit_sha"]).json("plan")["changed_files"] == OWN_FILES


def test_a_job_that_runs_again_after_the_merge_still_has_the_files(stage):
    merge(stage, MERGES["merge"])
    runner = stage.on_github("pull_request", {"pull_request": stage.pull()}, stage.head)
    assert runner.json("plan")["changed_files"] == OWN_FILES


def test_a_fast_forward_gives_all_its_commits(stage):
    stage.base = stage.remote("rev-parse main")
    stage.push({"first.txt": "x\n"})
    stage.head = stage.push({"second.txt": "x\n"})
    pull = {**stage.pull(), "merged": True, "commits": 2, "merge_commit_sha": stage.head}
    assert job(stage, pull, stage.head).json("plan")["changed_files"] == OWN_FILES


def test_fixes_are_not_pushed_to_its_branch(stage):
    done = job(stage, merge(stage, MERGES["squash"]), stage.head).run("--on-fix", "push")
    assert done.code == 1
    assert "The request is merged" in done.report["delivery"]
    assert stage.remote("rev-parse feature") == stage.head
