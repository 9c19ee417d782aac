"""The files that start ralph-ci on GitHub, on GitLab and in pre-commit."""

import json
import re
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

import yaml

from ralph_ci.agents.preset import Preset
from ralph_ci.core.text import some_paths

GITHUB_FILE = ".github/workflows/ralph-ci.yml"
GITLAB_FILE = ".gitlab-ci.yml"
PRE_COMMIT_FILE = ".pre-commit-config.yaml"

# OWNER/NAME or its address on GitHub, and then perhaps @REF.
_ORIGIN = re.compile(r"(?:https://github\.com/)?(\w[\w-]*/[\w.-]+?)(?:\.git)?(?:@(\w[\w./-]*))?", re.ASCII)

_NPM_INSTALL = "npm install -g "
# Every preset runs on this Node. Some refuse the older one that runners and Debian bring.
_NODE = 22
_SET_UP_NODE = f"""\
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version: {_NODE}
          package-manager-cache: false
"""


class Origin(NamedTuple):
    """The GitHub repository that the host gets ralph-ci from."""

    name: str = "OWNER/ralph-ci"
    ref: str = "main"


def parse_origin(text: str) -> Origin:
    match = _ORIGIN.fullmatch(text)
    if not match:
        raise ValueError("expected a GitHub repository as OWNER/NAME, or OWNER/NAME@REF")
    return Origin(match[1], match[2] or Origin().ref)


def installed_origin() -> Origin:
    """Where this copy came from, if it was installed from GitHub."""
    try:
        record = json.loads(metadata.distribution("ralph-ci").read_text("direct_url.json") or "")
        return parse_origin(f"{record['url']}@{record['vcs_info']['commit_id']}")
    except (metadata.PackageNotFoundError, ValueError, LookupError):
        return Origin()


def github_workflow(origin: Origin, agent: Preset | None, default_branch: str) -> str:
    install = ""
    key = ""
    if agent:
        if agent.install.startswith(_NPM_INSTALL):
            install = _SET_UP_NODE
        install += f"      - run: {json.dumps(agent.install)}\n"
        key = f"        env:\n          {agent.key_variable}: ${{{{ secrets.{agent.key_variable} }}}}\n"
    return f"""\
# Gates pull requests, the merge queue and the default branch. Fixes come back as suggestions.
name: ralph-ci

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [{json.dumps(default_branch)}]

permissions: {{}}

# Each push has a group of its own: a run judges only its own push's files, so none may be cancelled.
concurrency:
  group: ${{{{ github.workflow }}}}-${{{{ github.event.pull_request.number || github.run_id }}}}
  cancel-in-progress: true

jobs:
  ralph-ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install here what your checks run.
{install}      - uses: {origin.name}@{origin.ref}
        with:
          comment: true
          suggest: true
{key}"""


def gitlab_pipeline(origin: Origin, agent: Preset | None) -> str:
    variables = ""
    if agent:
        variables = f"# Set the masked CI/CD variable {agent.key_variable}.\n"
        steps = "".join(f"    - {json.dumps(step)}\n" for step in _install_in_pythons_image(agent))
        job = f"ralph-ci:\n  before_script:\n{steps}"
    else:
        job = "# ralph-ci:\n#   before_script:\n#     - pip install -r requirements.txt\n"
    return f"""\
# Gates merge requests and the default branch.
{variables}include:
  - remote: https://raw.githubusercontent.com/{origin.name}/{origin.ref}/templates/ralph-ci.yml
    inputs:
      package: git+https://github.com/{origin.name}@{origin.ref}

# Install here what your checks run.
{job}"""


def _install_in_pythons_image(agent: Preset) -> list[str]:
    if agent.install.startswith(_NPM_INSTALL):
        # Debian's npm runs only on Debian's Node, so it is replaced too. The agent comes in a step of its own,
        # since npm would pick an old version that suits the old Node.
        node = f"{_NPM_INSTALL}node@{_NODE} npm@10 && hash -r"
        return [f"apt-get update -qq && apt-get install -qq --yes npm && {node}", agent.install]
    if agent.install.startswith("pipx "):
        return ["pip install --quiet pipx", f"PIPX_BIN_DIR=/usr/local/bin {agent.install}"]
    return [agent.install]


def gitlab_warnings(pipeline: str) -> Iterator[str]:
    """What in a project's own pipeline would keep its jobs from gating merge requests, once it has the template."""
    try:
        # Every value stays text, so that GitLab's `!reference` is no error.
        *_header, entries = yaml.load_all(pipeline, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        return
    if not isinstance(entries, dict):
        return
    left_out = [name for name, entry in entries.items() if _skips_merge_requests(entry) and not name.startswith(".")]
    if "workflow" in left_out:
        left_out.remove("workflow")
        yield "Your `workflow:rules` replace the template's, and name no merge request, so none would be judged."
    if left_out:
        yield (
            f"The `rules` or `only` of {some_paths(left_out)} name no merge request. A job that is to gate merges "
            'needs the rule `if: $CI_PIPELINE_SOURCE == "merge_request_event"`.'
        )


def _skips_merge_requests(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    conditions = entry.get("rules") or entry.get("only")
    if not conditions:
        return False
    if isinstance(conditions, dict):
        conditions = conditions.get("refs", [])
    words = [condition.get("if", "") if isinstance(condition, dict) else condition for condition in conditions]
    return not any(isinstance(word, str) and "merge_request" in word.lower() for word in words)


def pre_commit_config(origin: Origin, agent: Preset | None) -> str:
    before_push = "      - id: ralph-ci-push\n" if agent else ""
    hook_types = "default_install_hook_types: [pre-commit, pre-push]\n" if agent else ""
    return f"""\
# Run `pre-commit autoupdate --freeze` once to pin `rev`, then `pre-commit install`.
{hook_types}repos:
  - repo: https://github.com/{origin.name}
    rev: {json.dumps(origin.ref)}
    hooks:
      - id: ralph-ci-validate
      - id: ralph-ci-checks
{before_push}"""
