"""A request is judged by its target's rules, or else a person decides."""

import json

import pytest
import yaml

from ralph_ci.core.audit import ALLOWING_LABEL, TARGET_CONFIG_INVALID
from ralph_ci.hosts.github import GitHub
from tests.hosts.stage import Stage
from tests.project import CHECKOUT

LAX = "audit: off\nrules: [{paths: '*.txt', run: work}]\nsubagents: {work: {verify: 'true'}}\n"
TEST = "def test_adds():\n    assert sum([1, 2]) == 3\n"
LABELS = [{"name": ALLOWING_LABEL}, {"name": "bug"}]


def job(stage, **event):
    payload = {"pull_request": stage.pull() | {"labels": LABELS}, **event}
    return stage.on_github("pull_request", payload, "refs/pull/7/merge")


def in_the_queue(stage):
    group = {"base_sha": stage.target, "head_sha": stage.merge, "base_ref": "refs/heads/main"}
    return stage.on_github("merge_group", {"merge_group": group}, "refs/pull/7/merge")


def audited(done):
    audit = done.report["audit"]
    levels = [finding["level"] for finding in audit["findings"] if finding["rule"] == TARGET_CONFIG_INVALID]
    return done.code, audit["status"], levels


def test_older_rules_in_the_clone_do_not_stand_in_for_a_target_that_cannot_be_fetched(stage):
    stage.open_request({"new.txt": "fine\n"})
    for runner in (stage.pull_request_job("refs/pull/7/head", depth=None), stage.merge_request_job(depth=None)):
        runner.shell('git remote set-url origin "file://$OUTSIDE/gone"')
        for done in (runner.run(), runner.ralph("audit")):
            assert done.code == 3
            assert "target branch can't be fetched" in done.stderr


@pytest.fixture
def broken_target(stage):
    """The target names a prompt file that it lacks, and the request brings rules that let anything through."""
    stage.push({".ralph-ci.yml": LAX.replace("verify: 'true'", "agent: claude, prompt_file: gone.md")})
    stage.open_request({"new.txt": "broken\n", ".ralph-ci.yml": LAX})
    return stage


def test_a_request_to_an_invalid_config_is_red_whatever_is_run(broken_target):
    runner = broken_target.pull_request_job()
    for arguments in ((), ("--all",), ("work",)):
        done = runner.run(*arguments)
        assert audited(done) == (1, "failed", ["error"])
        assert done.entry()["open_failures"] == 0
    assert "gone.md" in done.stdout
    assert "Mend the config on the target branch" in done.stdout
    assert "Undo the edits" not in done.stdout
    assert runner.ralph("audit").code == 1


def test_a_person_lets_it_through_and_the_queue_does_not_ask_again(broken_target):
    assert audited(job(broken_target, action="labeled", label=LABELS[0]).run()) == (0, "allowed", ["warning"])
    assert audited(in_the_queue(broken_target).run()) == (0, "passed", ["warning"])
    assert job(broken_target, action="synchronize").run().code == 1


def test_a_goal_does_not_go_by_the_requests_own_rules(broken_target):
    done = broken_target.pull_request_job().ralph("goal", "start", "--check", "true", "Tidy up")
    assert done.code == 2
    assert "gone.md" in done.stderr


@pytest.mark.parametrize(
    ("event", "counts"),
    [
        pytest.param("action: opened", True, id="opened"),
        pytest.param(f"{{action: labeled, label: {{name: '{ALLOWING_LABEL.upper()}'}}}}", True, id="just set"),
        pytest.param("action: synchronize", False, id="pushed"),
        pytest.param("action: reopened", False, id="reopened"),
        pytest.param("{action: labeled, label: {name: bug}}", False, id="another label is set"),
        pytest.param("{action: unlabeled, label: {name: wip}}", False, id="another label is removed"),
        pytest.param("action: edited", False, id="edited"),
    ],
)
def test_the_label_counts_only_for_the_commit_that_it_was_set_on(tmp_path, monkeypatch, event, counts):
    payload = yaml.safe_load(event) | {"pull_request": {"labels": LABELS}}
    (tmp_path / "event.json").write_text(json.dumps(payload))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request")
    assert GitHub().has_fresh_label(ALLOWING_LABEL) == counts
    assert GitHub().has_label(ALLOWING_LABEL)


def test_the_audit_only_warns_in_a_merge_queue(project):
    stage = Stage(project, files={"test_sums.py": TEST})
    stage.open_request({"test_sums.py": ""})
    assert job(stage, action="synchronize").ralph("audit").code == 1
    done = in_the_queue(stage).ralph("audit", "--strict")
    assert done.code == 0
    assert "1 test removed" in done.stdout


def test_every_workflow_that_can_be_a_required_check_runs_in_the_queue():
    # YAML reads the key `on` as true.
    events = {path.name: yaml.safe_load(path.read_text())[True] for path in CHECKOUT.glob("workflows-*/github/*.yml")}
    in_queue = {name: "merge_group" in on for name, on in events.items() if "pull_request" in on}
    assert in_queue
    assert in_queue == dict.fromkeys(in_queue, True)
