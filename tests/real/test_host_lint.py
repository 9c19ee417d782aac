"""The action, the template, the scripts and every example under the hosts' usual static checks."""

import json

import pytest
import yaml

from tests.project import BIN, CHECKOUT
from tests.real.host_tools import EXAMPLES, TOOLS, copy_of_ralph_ci, tool

WORKFLOWS = sorted([*EXAMPLES.glob("github/*.yml"), CHECKOUT / ".github/workflows/ci.yml"])
ACTION = CHECKOUT / "action.yml"
SCRIPTS = [*CHECKOUT.glob("action/*.sh"), *CHECKOUT.glob("hooks/*"), *EXAMPLES.rglob("*.sh")]
_SCHEMA = ("check-jsonschema", "--builtin-schema")
_INJECTING = """\
on: issues
jobs:
  echo:
    runs-on: ubuntu-latest
    steps:
      - run: echo "${{ github.event.issue.title }}"
"""
CHECKS = {
    "actionlint": (("actionlint",), WORKFLOWS, _INJECTING),
    "zizmor": (("zizmor", "--offline", "--strict-collection"), [ACTION, *WORKFLOWS], _INJECTING),
    "action schema": ((*_SCHEMA, "vendor.github-actions"), [ACTION], "runs: {using: nothing}\n"),
    "workflow schema": ((*_SCHEMA, "vendor.github-workflows"), WORKFLOWS, "jobs: []\n"),
    "pipeline schema": ((*_SCHEMA, "vendor.gitlab-ci"), sorted(EXAMPLES.glob("gitlab/*.yml")), "job: {when: maybe}\n"),
    "shellcheck": (("shellcheck",), SCRIPTS, "#!/bin/sh\nrm $1\n"),
}


@pytest.mark.parametrize("name", CHECKS)
def test_ours_pass_and_a_faulty_file_fails(project, name):
    (program, *flags), files, faulty = CHECKS[name]
    project.env["PATH"] += f":{TOOLS / 'bin'}"
    outcome = project.execute(tool(program), *flags, *map(str, files))
    assert files, outcome
    assert outcome.code == 0, outcome
    project.write({"faulty.yml": faulty})
    outcome = project.execute(tool(program), *flags, "faulty.yml")
    assert outcome.code != 0, outcome
    assert "faulty.yml" in outcome.output, outcome


def test_the_examples_use_only_inputs_and_outputs_that_the_action_has(project):
    copy_of_ralph_ci(project.root / "own")
    for path in EXAMPLES.glob("github/*.yml"):
        project.write({f".github/workflows/{path.name}": path.read_text().replace("OWNER/ralph-ci@main", "./own")})
    assert (outcome := project.execute(tool("actionlint"))).code == 0, outcome


def test_both_parts_of_the_template_fit_gitlabs_schema(project):
    header, jobs = yaml.safe_load_all((CHECKOUT / "templates/ralph-ci.yml").read_text())
    text = json.dumps(jobs)
    for name, about in header["spec"]["inputs"].items():
        text = text.replace(f"$[[ inputs.{name} ]]", str(about["default"]))
    project.write({"header.json": json.dumps(header), "jobs.json": text})
    outcome = project.execute(tool(_SCHEMA[0]), _SCHEMA[1], "vendor.gitlab-ci", "header.json", "jobs.json")
    assert "$[[" not in text, outcome
    assert outcome.code == 0, outcome


def test_the_hook_manifest(project):
    outcome = project.execute(str(BIN / "pre-commit"), "validate-manifest", str(CHECKOUT / ".pre-commit-hooks.yaml"))
    assert outcome.code == 0, outcome
