"""The GitLab template and its examples under gitlab-ci-local, which exits 0 too readily: its lines are asserted."""

import json
import re
import sys

import pytest

from tests.engine import fees
from tests.hosts.forge_server import ForgeServer
from tests.hosts.stage import FIXER, Stage
from tests.real.host_tools import gitlab_pipeline


@pytest.fixture
def stage(project):
    return Stage(project, {"prompt": "Review the notes.", "per_file": True, **FIXER})


def merge_request(stage, example, variables=None, **options):
    variables = stage.merge_request_variables() | (variables or {})
    return gitlab_pipeline(stage, example, "merge_request_event", "refs/pull/7/head", variables=variables, **options)


def jobs(outcome):
    return {name: result for result, name in re.findall(r"^ *(PASS|FAIL|WARN) +(\S.*?) *$", outcome.output, re.M)}


def report(runner, name, job="ralph-ci"):
    return json.loads((runner.root / f".gitlab-ci-local/artifacts/{job}/.ralph-ci/reports/{job}/{name}").read_text())


def test_a_red_request_gets_reports_a_comment_and_suggestions(stage):
    stage.open_request({"new.txt": "wrong\nbroken\n"})
    with ForgeServer(stage) as forge:
        outcome, runner = merge_request(stage, "merge-request", forge.env)
    assert jobs(outcome) == {"ralph-ci": "FAIL", "ralph-ci-publish": "PASS"}, outcome
    assert report(runner, "run.json")["changed_files"] == ["new.txt"]
    assert {"path": "new.txt", "lines": {"begin": 2}} in [it["location"] for it in report(runner, "codequality.json")]
    assert "ralph_ci_1 took" in outcome.output  # how it shows a closed section
    assert len(forge.comments) == 1
    assert forge.applied("new.txt") == "right\nbroken\n"


def test_the_template_installs_ralph_ci_and_keeps_inputs_as_text(stage):
    stage.open_request({"new.txt": "fine\n"})
    context = "It's $(touch $OUTSIDE/injected); `id`"
    outcome, runner = merge_request(stage, "merge-request", install=True, publish="", context=context, max_rounds=2)
    assert jobs(outcome) == {"ralph-ci": "PASS"}, outcome
    assert "$(touch" in stage.dev.prompt(1)
    assert not (stage.dev.outside / "injected").exists()
    assert list(runner.root.glob(".gitlab-ci-local/cache/ralph-ci-1-mr7-*/.ralph-ci/state/cache/*"))


def test_a_schedule_pushes_its_branch(stage):
    stage.push({"first.txt": "wrong\n"})
    outcome, _ = gitlab_pipeline(stage, "schedule", "schedule")
    assert jobs(outcome) == {"nightly": "PASS"}, outcome
    assert stage.file("ralph/nightly:first.txt") == "right\n", outcome


@pytest.mark.parametrize(("last", "result"), [("fine\n", "PASS"), ("broken\n", "FAIL")])
def test_parallel_jobs_are_shards_and_are_merged(stage, last, result):
    files = {f"{number}.txt": "fine\n" for number in range(8)} | {"last.txt": last}
    stage.open_request(files)
    outcome, runner = merge_request(stage, "parallel")
    assert jobs(outcome)["verdict"] == result, outcome
    assert report(runner, "run.json", "verdict")["subagents"][0]["files"] == sorted(files)
    assert all(len(stage.dev.files_of_call(call + 1)) < len(files) for call in range(stage.dev.calls))


def test_the_input_max_cost_needs_a_price(stage):
    stage.open_request({"new.txt": "fine\n"})
    outcome, _ = merge_request(stage, "merge-request", publish="", max_cost=0.5)
    assert jobs(outcome) == {"ralph-ci": "FAIL"}, outcome
    assert "`price`" in outcome.output, outcome


def test_the_input_cross_check(project):
    files = {"fees.py": fees.SOURCE, fees.T: fees.TESTS}
    stage = Stage(project, {"verify": f"{sys.executable} {fees.PYTEST.removeprefix('python ')}"}, files)
    stage.open_request({**fees.MENDED, "new.txt": "fine\n"})
    outcome, runner = merge_request(stage, "merge-request", publish="", cross_check=True)
    assert jobs(outcome) == {"ralph-ci": "PASS"}, outcome
    assert report(runner, "run.json")["audit"]["cross_check"] == fees.judged(pinned=["tests.test_fees::test_edge"])
