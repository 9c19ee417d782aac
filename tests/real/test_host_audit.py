"""The audit's examples under act and gitlab-ci-local, in a repository that has no config."""

import json

import pytest

from ralph_ci.core.audit import ALLOWING_LABEL, ALLOWING_VARIABLE
from tests.hosts.forge_server import ForgeServer
from tests.hosts.stage import Stage
from tests.project import Project
from tests.real.host_tools import EXAMPLES, OFFLINE, Act, copy_of_ralph_ci, gitlab_pipeline

TESTS = "def test_adds():\n    assert 1 + 1 == 2\n"


@pytest.fixture
def stage(project):
    """An open request that skips a test."""
    stage = Stage(project, files={"test_sums.py": TESTS})
    project.shell("git rm -q .ralph-ci.yml")
    stage.push()
    stage.open_request({"test_sums.py": "import pytest\n\n\n@pytest.mark.skip\n" + TESTS})
    return stage


def test_on_github_it_is_red_until_it_is_labelled(stage):
    workflow = EXAMPLES / "github/audit.yml"
    with ForgeServer(stage) as forge:
        act = Act(stage, forge)
        red = act.pull_request(workflow)
        assert red.code == 1, red
        assert "::error file=test_sums.py" in red.output, red
        (comment,) = forge.comments
        assert "1 test skipped" in comment["body"]
        assert ALLOWING_LABEL in comment["body"]

        pull = stage.pull() | {"labels": [{"name": ALLOWING_LABEL}]}
        payload = {"action": "labeled", "number": 7, "pull_request": pull}
        green = act.run(workflow, "pull_request", payload, "refs/pull/7/merge")
        assert green.code == 0, green
        assert act.report()["audit"]["status"] == "allowed"
        (comment,) = forge.comments
        assert "Green" in comment["body"]


@pytest.mark.parametrize(("labels", "job"), [("bug", "FAIL"), (f"bug,{ALLOWING_LABEL}", "PASS")], ids=["red", "green"])
def test_on_gitlab_it_is_red_until_it_is_labelled(stage, labels, job):
    variables = stage.merge_request_variables() | {"CI_MERGE_REQUEST_LABELS": labels}
    outcome, _ = gitlab_pipeline(stage, "audit", "merge_request_event", "refs/pull/7/head", variables=variables)
    assert [job, "ralph-ci"] in [line.split() for line in outcome.output.splitlines()], outcome
    assert "1 test skipped" in outcome.output, outcome


def test_the_pre_commit_id_stops_a_commit_until_it_is_allowed(project, tmp_path):
    source = Project(copy_of_ralph_ci(tmp_path / "ralph-ci"), tmp_path / "home")
    repos = [{"repo": str(source.root), "rev": source.commit(), "hooks": [{"id": "ralph-ci-audit"}]}]
    project.env |= OFFLINE
    project.commit({"test_sums.py": TESTS, ".pre-commit-config.yaml": json.dumps({"repos": repos})})
    project.shell("pre-commit install; git rm -q test_sums.py")
    stopped = project.execute("git", "commit", "-m", "Remove the test")
    assert stopped.code == 1, stopped
    assert f"{ALLOWING_VARIABLE}=1" in stopped.output, stopped
    project.shell("git commit -m 'Remove the test'", env={ALLOWING_VARIABLE: "1"})
