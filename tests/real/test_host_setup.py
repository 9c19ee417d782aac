"""The action's Python, a failed upload, and the pipelines that the GitLab template makes."""

import base64
import os
import re
import sys

import pytest
import yaml

from tests.hosts.forge_server import ForgeServer
from tests.hosts.stage import Stage
from tests.project import CHECKOUT
from tests.real.host_tools import OFFLINE, Act, copy_of_ralph_ci, gitlab_pipeline, tool

SETUP = str(CHECKOUT / "action/setup.sh")
PYTHON = os.path.realpath(sys.executable)


def set_up(project, **variables):
    env = {
        "RUNNER_TEMP": str(project.outside / "a runner"),
        "GITHUB_ACTION_PATH": str(copy_of_ralph_ci(project.outside / "action")),
        "GITHUB_PATH": os.devnull,
        "GITHUB_OUTPUT": os.devnull,
        "GITHUB_EVENT_NAME": "push",
        "GITHUB_REF": "refs/heads/main",
        "GITHUB_JOB": "gate",
        "GITHUB_RUN_ID": "1",
        "RALPH_ACTION_PYTHON": "",
        "RALPH_ACTION_SET_UP_PYTHON": "",
        "PIP_NO_COMPILE": "0",
        **OFFLINE,
    }
    return project.execute("bash", SETUP, env=env | variables, timeout=400)


def test_a_python_that_needs_its_library_path_starts_and_the_checks_never_see_that_path(project):
    # As setup-python's build in a container: it ends at once unless the loader is told where its library is.
    prefix = project.outside / "toolcache"
    (prefix / "bin").mkdir(parents=True)
    needs_library = f'case "$LD_LIBRARY_PATH" in {prefix}/lib*) exec {PYTHON} "$@" ;; esac; exit 127'
    (prefix / "bin/python").write_text(f"#!/bin/sh\n{needs_library}\n")
    (prefix / "bin/python").chmod(0o755)
    outcome = set_up(project, RALPH_ACTION_SET_UP_PYTHON=str(prefix / "bin/python"))
    assert outcome.code == 0, outcome

    launcher = project.outside / "a runner/ralph-ci/bin/ralph-ci"
    assert f"{prefix}/lib" in launcher.read_text()
    project.with_subagent(prompt=None, verify='echo "[${LD_LIBRARY_PATH-unset}]" >> "$OUTSIDE/seen"')
    assert project.execute(str(launcher), "run").code == 0
    assert project.execute(str(launcher), "run", env={"LD_LIBRARY_PATH": "/own:/other"}).code == 0
    assert (project.outside / "seen").read_text().split() == ["[unset]", "[/own:/other]"]


def test_a_python_input_that_does_not_start_is_named(project):
    outcome = set_up(project, RALPH_ACTION_PYTHON="python2.1", RALPH_ACTION_SET_UP_PYTHON=PYTHON)
    assert outcome.code == 2
    assert "The input `python` names no Python 3.11" in outcome.stdout


def test_the_jobs_own_python_serves_where_none_could_be_set_up(project):
    programs = project.outside / "programs"
    programs.mkdir()
    # It passes the version check, and shows that it was chosen before anything is installed.
    (programs / "python3").write_text('#!/bin/sh\n[ "$2" = -c ] || { echo "chosen: $*"; exit 9; }\n')
    (programs / "python3").chmod(0o755)
    assert "chosen: -I -m venv" in set_up(project, PATH=f"{programs}:/usr/bin:/bin").stdout


def test_a_failed_upload_leaves_a_patch_in_the_log_that_applies(project):
    stage = Stage(project)
    stage.open_request({"new.txt": "wrong\r\n::error::text\n"})
    steps = [{"uses": "actions/checkout@v7"}, {"uses": "OWNER/ralph-ci@main"}]
    workflow = yaml.safe_dump({"on": "pull_request", "jobs": {"gate": {"runs-on": "ubuntu-latest", "steps": steps}}})
    with ForgeServer(stage) as forge:
        act = Act(stage, forge)
        (act.artifacts / "ralph-ci").mkdir(parents=True)  # an artifact's name can be used only once
        outcome = act.pull_request(workflow, keep_artifacts=True)
    assert re.search(r"::warning.*not uploaded.*/fixes\.patch", outcome.output), outcome
    encoded = re.findall(r"\| ([A-Za-z0-9+/=]+)$", outcome.output.partition("base64 --decode")[2], re.MULTILINE)
    (project.outside / "from-the-log").write_bytes(base64.b64decode("".join(encoded)))
    project.shell('git switch -q feature; git apply "$OUTSIDE/from-the-log"')
    assert project.read("new.txt") == "right\r\n::error::text\n"


@pytest.mark.parametrize(
    ("example", "source", "inputs", "name"),
    [
        pytest.param("goal", "schedule", {"all": True}, "all", id="with a goal"),
        pytest.param("schedule", "schedule", {"time_limit": "1h"}, "time-limit", id="without a goal"),
    ],
)
def test_a_template_input_with_no_effect_is_named(project, example, source, inputs, name):
    outcome, _runner = gitlab_pipeline(Stage(project), example, source, **inputs)
    assert f"The input '{name}' has no effect" in outcome.output, outcome
    assert "FAIL" in outcome.output, outcome


@pytest.mark.parametrize(
    ("variables", "starts"),
    [
        pytest.param({"CI_PIPELINE_SOURCE": "merge_request_event"}, True, id="a merge request"),
        pytest.param({"CI_COMMIT_BRANCH": "topic"}, True, id="a branch"),
        pytest.param({"CI_COMMIT_BRANCH": "topic", "CI_OPEN_MERGE_REQUESTS": "a!1"}, False, id="a request's branch"),
        pytest.param({"CI_COMMIT_BRANCH": "main", "CI_OPEN_MERGE_REQUESTS": "a!1"}, True, id="the default branch"),
        pytest.param({"CI_COMMIT_TAG": "v1"}, True, id="a tag"),
    ],
)
def test_which_pipelines_the_templates_workflow_starts(project, variables, starts):
    # gitlab-ci-local doesn't stop a pipeline for `workflow:rules`, so they are put on a job, which reads them alike.
    _header, template = yaml.safe_load_all((CHECKOUT / "templates/ralph-ci.yml").read_text())
    project.commit({".gitlab-ci.yml": yaml.safe_dump({"own-tests": {"script": "true", **template["workflow"]}})})
    variables = {"CI_PIPELINE_SOURCE": "push", "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BRANCH": "", **variables}
    flags = [f"--variable={name}={value}" for name, value in variables.items()]
    flags += ["--ignore-predefined-vars", ",".join(variables)]
    path = f"{os.path.dirname(tool('node'))}:/usr/bin:/bin"
    outcome = project.execute(tool("gitlab-ci-local"), "--list", *flags, env={"PATH": path})
    assert outcome.code == 0, outcome
    assert ("own-tests" in outcome.stdout) == starts
