"""The action and the example workflows under act, from a consumer's repository at depth 1."""

import json
import sys

import pytest
import yaml

from tests.engine import fees
from tests.hosts.forge_server import TOKEN, ForgeServer
from tests.hosts.stage import FIXER, Stage
from tests.real.host_tools import EXAMPLES, Act

WORKFLOWS = EXAMPLES / "github"
REVIEWER = {"prompt": "Review the notes.", "per_file": True, **FIXER}


def workflow(inputs, after="true"):
    steps = [
        {"uses": "actions/checkout@v7"},
        {"run": 'command -v python3 > "$OUTSIDE/python-before"'},
        {"id": "ralph", "uses": "OWNER/ralph-ci@main", "with": inputs},
        {"if": "always()", "env": {"OUTPUTS": "${{ toJSON(steps.ralph.outputs) }}"}, "run": after},
    ]
    return yaml.safe_dump(
        {"on": ["pull_request", "pull_request_target"], "jobs": {"gate": {"runs-on": "ubuntu-latest", "steps": steps}}}
    )


@pytest.fixture
def stage(project):
    return Stage(project, REVIEWER, script='env > "$OUTSIDE/agent-env"; answer 0 0')


@pytest.fixture
def forge(stage):
    with ForgeServer(stage) as server:
        yield server


@pytest.fixture
def act(stage, forge):
    return Act(stage, forge)


def test_the_action_installs_itself_and_keeps_inputs_as_text(stage, forge):
    stage.open_request({"new.txt": "wrong\n", "venv.py": "raise SystemExit('hijacked')\n"})
    context = '"; touch "$OUTSIDE/injected"; $(touch "$OUTSIDE/injected") `id`\n--all'
    after = """echo "$OUTPUTS" > "$OUTSIDE/outputs"; command -v python3 > "$OUTSIDE/python-after"; ralph-ci --version"""
    act = Act(stage, forge, install=True)
    outside = stage.dev.outside
    outcome = act.pull_request(workflow({"context": context, "subagents": "work,\n"}, after))
    outputs = json.loads((outside / "outputs").read_text())
    assert outcome.code == 1, outcome
    assert "ralph-ci, version" in outcome.output, outcome
    assert [outputs[name] for name in ("status", "open-failures", "changed-files", "changed-file-list")] == [
        *("red", "0", "1", "new.txt")
    ]
    assert (outputs["junit"], outputs["patch"]) == (
        outputs["log-dir"] + "/junit.xml",
        outputs["log-dir"] + "/fixes.patch",
    )
    assert "+right" in (act.artifacts / "ralph-ci/fixes.patch").read_text()
    assert "$(touch" in stage.dev.prompt(1)
    assert not (outside / "injected").exists()
    assert TOKEN not in (outside / "agent-env").read_text()
    assert (outside / "python-before").read_text() == (outside / "python-after").read_text()


def test_the_gate_is_red_then_green_with_one_comment(stage, forge, act):
    stage.open_request({"new.txt": "wrong\nbroken\n"})
    red = act.pull_request(WORKFLOWS / "pull-request.yml")
    assert red.code == 1, red
    assert "::error file=new.txt,line=2" in red.output, red
    assert act.report()["changed_files"] == ["new.txt"]
    assert forge.applied("new.txt") == "right\nbroken\n"
    stage.open_request({"new.txt": "right\n"}, {"later.txt": "x\n"})
    green = act.pull_request(WORKFLOWS / "pull-request.yml")
    assert green.code == 0, green
    assert act.report()["status"] == "green", green
    assert ["Green" in comment["body"] for comment in forge.comments] == [True]


def test_a_forks_run_is_published_by_the_second_workflow(stage, forge, act):
    stage.open_request({"new.txt": "wrong\n"})
    assert act.pull_request(WORKFLOWS / "fork-safe-run.yml", fork=True).code == 1
    assert not forge.comments
    forge.fork = True
    run = {"event": "pull_request", "conclusion": "failure", "id": 1, "pull_requests": []}
    run |= {"head_sha": stage.head, "head_branch": "feature", "head_repository": {"full_name": "guest/app"}}
    outcome = act.run(WORKFLOWS / "fork-safe-publish.yml", "workflow_run", {"workflow_run": run}, keep_artifacts=True)
    assert outcome.code == 0, outcome
    assert len(forge.comments) == 1, outcome
    assert forge.applied("new.txt") == "right\n"


def test_a_second_job_pushes_the_fixes(stage, act):
    stage.open_request({"new.txt": "wrong\n"})
    outcome = act.pull_request(WORKFLOWS / "auto-fix.yml")
    assert stage.file("feature:new.txt") == "right\n", outcome
    assert stage.remote("rev-parse feature^") == stage.head, outcome


def test_two_nights_fill_one_branch_and_share_the_cache(stage, act):
    stage.push({"first.txt": "wrong\n"})
    assert (outcome := act.run(WORKFLOWS / "nightly.yml", "schedule")).code == 0, outcome
    first_night = stage.remote("rev-parse ralph/nightly")
    calls = stage.dev.calls
    stage.push({"second.txt": "wrong again\n"})
    assert (outcome := act.run(WORKFLOWS / "nightly.yml", "schedule")).code == 0, outcome
    assert stage.remote("rev-parse ralph/nightly^1") == first_night
    assert [stage.file(f"ralph/nightly:{name}.txt") for name in ("first", "second")] == ["right\n", "right again\n"]
    assert "old.txt" in stage.dev.files_of_call(1)
    assert "old.txt" not in stage.dev.files_of_call(calls + 1)


def test_a_request_never_feeds_a_branchs_cache(stage, act):
    stage.open_request({"new.txt": "fine\n"})
    payload = {"number": 7, "pull_request": stage.pull()}
    assert (outcome := act.run(workflow({}), "pull_request_target", payload, "refs/pull/7/head")).code == 0, outcome
    assert not list(act.caches.iterdir())
    assert (
        act.pull_request(WORKFLOWS / "pull-request.yml").code
        == act.pull_request(WORKFLOWS / "pull-request.yml").code
        == 0
    )
    assert stage.dev.calls == 2
    stage.remote(f"update-ref refs/heads/main {stage.merge}")
    assert act.run(WORKFLOWS / "pull-request.yml", "push", {"ref": "refs/heads/main", "before": stage.target}).code == 0
    assert stage.dev.calls == 3


@pytest.mark.parametrize(("last", "status"), [("fine\n", "green"), ("broken\n", "red")])
def test_a_matrix_of_shards_is_merged(stage, act, last, status):
    files = {f"{number}.txt": "fine\n" for number in range(8)} | {"last.txt": last}
    stage.open_request(files)
    outcome = act.pull_request(WORKFLOWS / "matrix.yml")
    assert (outcome.code == 0, act.report()["status"]) == (status == "green", status), outcome
    assert act.report()["subagents"][0]["files"] == sorted(files)


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"all": "yes"}, "true or false"),
        ({"goal": "Tidy", "shard": "1/2"}, "no effect"),
        ({"tokens": "lots"}, "--tokens"),
    ],
)
def test_a_wrong_input_fails_the_job_with_status_error(stage, act, inputs, said):
    stage.open_request({"new.txt": "fine\n"})
    outcome = act.pull_request(workflow(inputs, 'echo "$OUTPUTS" > "$OUTSIDE/outputs"'))
    assert outcome.code == 1, outcome
    assert said in outcome.output, outcome
    assert json.loads((stage.dev.outside / "outputs").read_text())["status"] == "error"


def test_a_request_inherits_a_failure_from_its_base_and_makes_no_call(project):
    repairer = {"prompt": "Mend it.", "call": "on_failure", "verify": "! grep -Hn broken *.txt", "max_rounds": 1}
    stage = Stage(project, repairer, script="echo RALPH_LOOP_COST=0.25; answer 0 0")
    config = yaml.safe_load((project.root / ".ralph-ci.yml").read_text())
    stage.push({".ralph-ci.yml": yaml.safe_dump(config | {"inherit_failures": True}), "old.txt": "broken\n"})
    stage.open_request({"new.txt": "fine\n"})
    with ForgeServer(stage) as forge:
        act = Act(stage, forge)
        request = act.pull_request(workflow({"max-cost": "0.10"}))
    assert (request.code, stage.dev.calls) == (0, 0), request
    assert f"also fails on {stage.target[:12]}" in act.report()["subagents"][0]["findings"][0]["message"]


@pytest.mark.parametrize("inputs", [{}, {"audit-only": "true"}], ids=["in a run", "alone"])
def test_a_request_shows_both_lines_of_the_cross_check(project, inputs):
    files = {"fees.py": fees.SOURCE, fees.T: fees.TESTS, "price.txt": "5\n"}
    stage = Stage(project, {"verify": f"{sys.executable} {fees.PYTEST.removeprefix('python ')}"}, files)
    stage.open_request({**fees.DEARER, "price.txt": "7\n"})
    with ForgeServer(stage) as forge:
        outcome = Act(stage, forge).pull_request(workflow({"cross-check": "true", "comment": "true", **inputs}))
        (comment,) = forge.comments
    assert outcome.code == 0, outcome
    for text in (outcome.output, comment["body"]):
        assert "Alters 1 tested behaviour" in text, outcome
        assert "1 test fails without this change" in text
