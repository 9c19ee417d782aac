"""Which files each CI event gives, and whose config judges them."""

import shutil
from pathlib import Path

import pytest

from tests.hosts.stage import ZEROS

EVERYTHING = {".ralph-ci.yml", "old.txt"}


def plan(runner):
    return runner.json("plan")


def judged(runner):
    return plan(runner)["changed_files"]


@pytest.mark.parametrize("depth", [1, None])
@pytest.mark.parametrize("ref", ["refs/pull/7/merge", "refs/pull/7/head"])
def test_a_pull_request_gives_its_own_files_and_changes_no_ref(stage, ref, depth):
    stage.push({"first.txt": "x\n"}, "feature")
    stage.open_request({"second.txt": "x\n"})
    runner = stage.pull_request_job(ref, depth)
    refs = runner.shell("git for-each-ref")
    assert judged(runner) == ["first.txt", "second.txt"]
    assert runner.shell("git for-each-ref") == refs
    assert depth or runner.shell("git rev-parse --is-shallow-repository") == "false"


def test_a_head_that_merged_its_target_is_not_taken_for_the_trial_merge(stage):
    stage.push({"first.txt": "x\n"}, "feature")
    stage.push({"from-main.txt": "x\n"})
    stage.dev.shell("git switch -q feature && git merge -q --no-ff -m update main && git push -q origin feature")
    stage.open_request({})
    stage.head = stage.remote("rev-parse feature^")
    stage.remote(f"update-ref refs/pull/7/head {stage.head}")
    assert judged(stage.pull_request_job("refs/pull/7/head")) == ["first.txt"]


def test_a_merge_base_far_back_is_found_from_depth_1(stage):
    stage.push({"first.txt": "x\n"}, "feature")
    stage.dev.shell("for n in $(seq 70); do git commit -q --allow-empty -m $n; done")
    stage.open_request({"second.txt": "x\n"})
    assert judged(stage.pull_request_job("refs/pull/7/head")) == ["first.txt", "second.txt"]


def test_a_server_that_hands_out_no_commit_by_id_still_gives_the_base(stage):
    stage.open_request({"new.txt": "x\n"})
    stage.push({"later.txt": "x\n"})
    for ref in ("refs/pull/7/merge", "refs/pull/7/head"):
        runner = stage.pull_request_job(ref)
        runner.shell("git config protocol.version 0")
        assert judged(runner) == ["new.txt"]


def test_pull_request_target_on_the_base_gives_no_verdict(stage):
    stage.open_request({"new.txt": "broken\n"})
    outcome = stage.pull_request_job("refs/heads/main", event="pull_request_target").run()
    assert outcome.code == 3
    assert "nothing of the request" in outcome.stderr
    assert judged(stage.pull_request_job(event="pull_request_target")) == ["new.txt"]


def test_a_merge_queue_entry(stage):
    stage.open_request({"new.txt": "x\n"})
    group = {"base_sha": stage.target, "head_sha": stage.merge, "base_ref": "refs/heads/main"}
    found = plan(stage.on_github("merge_group", {"merge_group": group}, "refs/pull/7/merge"))
    assert (found["trigger"], found["changed_files"]) == ("merge", ["new.txt"])


@pytest.mark.parametrize(("kind", "trigger"), [("detached", "pr"), ("merged_result", "pr"), ("merge_train", "merge")])
def test_each_kind_of_merge_request_pipeline(stage, kind, trigger):
    stage.open_request({"new.txt": "x\n"})
    found = plan(stage.merge_request_job(kind))
    assert (found["trigger"], found["changed_files"]) == (trigger, ["new.txt"])


def pushed(stage, host, ref, before):
    if host == "github":
        return stage.on_github("push", {"ref": ref, "before": before}, ref)
    tag = {"CI_COMMIT_TAG": "v1", "CI_COMMIT_REF_NAME": "v1"} if ref.startswith("refs/tags/") else {}
    return stage.on_gitlab("push", ref, CI_COMMIT_BEFORE_SHA=before, **tag)


@pytest.mark.parametrize("host", ["github", "gitlab"])
def test_pushes(stage, host):
    before = stage.push({"earlier.txt": "x\n"})
    stage.push({"one.txt": "x\n"})
    stage.push({"two.txt": "x\n"})
    assert judged(pushed(stage, host, "refs/heads/main", before)) == ["one.txt", "two.txt"]

    first = stage.push({"three.txt": "x\n"}, "topic")
    stage.push({"four.txt": "x\n"}, "topic")
    stage.push({"elsewhere.txt": "x\n"})
    for before in (ZEROS, first, "1" * 40):
        assert judged(pushed(stage, host, "refs/heads/topic", before)) == ["four.txt", "three.txt"]


@pytest.mark.parametrize("host", ["github", "gitlab"])
@pytest.mark.parametrize(
    ("ref", "before"),
    [("refs/heads/main", ZEROS), ("refs/heads/main", "1" * 40), ("refs/tags/v1", ZEROS)],
    ids=["new branch", "lost commit", "tag"],
)
def test_a_push_with_no_base_is_all_files_with_a_warning(stage, host, ref, before):
    stage.remote("tag v1 main")
    outcome = pushed(stage, host, ref, before).run()
    assert set(outcome.report["changed_files"]) == EVERYTHING
    assert "All files are judged" in outcome.output


def test_an_empty_push_says_so(stage):
    before = stage.remote("rev-parse main")
    stage.push()
    assert "No file differs" in pushed(stage, "github", "refs/heads/main", before).run().output


def test_schedules_manual_starts_and_unknown_systems_get_all_files(stage):
    runners = [
        (stage.on_github("schedule", {}), "nightly"),
        (stage.on_github("workflow_dispatch", {}), "manual"),
        (stage.on_gitlab("schedule"), "nightly"),
        (stage.on_gitlab("web"), "manual"),
        (stage.checkout("main"), "manual"),
    ]
    for runner, trigger in runners:
        found = plan(runner)
        assert (found["trigger"], set(found["changed_files"])) == (trigger, EVERYTHING)


@pytest.mark.parametrize(
    "content",
    [None, b"{broken", b"[]", b"{}", b'{"pull_request": {"head": 5}}', b"[" * 100_000],
    ids=["missing", "no JSON", "a list", "empty", "wrong kinds", "nested too deep"],
)
def test_a_broken_event_file_means_all_files_under_the_targets_rules(stage, content):
    stage.open_request({"new.txt": "broken\n", ".ralph-ci.yml": "rules: []\n"})
    runner = stage.pull_request_job()
    event = Path(runner.env["GITHUB_EVENT_PATH"])
    event.unlink() if content is None else event.write_bytes(content)
    outcome = runner.run()
    assert outcome.code == 1
    assert "event file" in outcome.output
    assert "old.txt" in outcome.report["changed_files"]


def test_an_unreachable_remote_is_named_and_hides_nothing(stage):
    stage.open_request({"new.txt": "broken\n"})
    runner = stage.pull_request_job()
    shutil.rmtree(stage.origin)
    outcome = runner.run()
    assert outcome.code == 3
    assert "target branch can't be fetched" in outcome.stderr
    assert "does not appear to be a git repository" in outcome.stderr


def test_the_targets_newest_rules_judge_a_request_from_an_old_commit(stage):
    strict = stage.dev.read(".ralph-ci.yml").replace("broken", "fine")
    stage.open_request({"new.txt": "fine\n"}, {".ralph-ci.yml": strict})
    for runner in (stage.pull_request_job(), stage.pull_request_job("refs/pull/7/head"), stage.merge_request_job()):
        assert runner.run().code == 1


def test_only_requests_that_get_no_secrets_go_on_without_an_agent(stage):
    stage.dev.with_subagent(verify="true")
    stage.push()
    stage.open_request({"new.txt": "x\n"})
    (stage.dev.outside / "scripted-agent").unlink()
    assert stage.pull_request_job().run().code == stage.merge_request_job().run().code == 3
    assert stage.pull_request_job(fork=True).run().code == stage.merge_request_job(fork=True).run().code == 0
    assert stage.pull_request_job().run(env={"GITHUB_ACTOR": "dependabot[bot]"}).code == 0


def test_a_named_base_is_fetched_in_ci(stage):
    stage.open_request({"new.txt": "x\n"})
    stage.dev.shell("git tag -am release v1 main; git push -q origin v1")
    for base in ("origin/main", "v1", stage.target):
        runner = stage.on_github("workflow_dispatch", {}, "refs/heads/feature")
        assert runner.json("plan", "--base", base)["changed_files"] == ["new.txt"]
    assert runner.ralph("plan", "--base", "no-such-branch").code == 2
