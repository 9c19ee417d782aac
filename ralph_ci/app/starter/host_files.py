"""The files that start ralph-ci on GitHub, on GitLab and in pre-commit."""

import json
import re
from importlib import metadata
from typing import NamedTuple

from ralph_ci.agents.preset import Preset

GITHUB_FILE = ".github/workflows/ralph-ci.yml"
GITLAB_FILE = ".gitlab-ci.yml"
PRE_COMMIT_FILE = ".pre-commit-config.yaml"

# OWNER/NAME or its address on GitHub, and then perhaps @REF.
_ORIGIN = re.compile(r"(?:https://github\.com/)?(\w[\w-]*/[\w.-]+?)(?:\.git)?(?:@(\w[\w./-]*))?", re.ASCII)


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


def key_variable(agent: Preset) -> str:
    named = re.search(r"[A-Z][A-Z_]*_(?:KEY|TOKEN)\b", agent.sign_in)
    if not named:
        return "ANTHROPIC_API_KEY"
    return named[0]


def github_workflow(origin: Origin, agent: Preset | None, default_branch: str) -> str:
    install = ""
    key = ""
    if agent:
        install = f"      - run: {json.dumps(agent.install)}\n"
        key = f"        env:\n          {key_variable(agent)}: ${{{{ secrets.{key_variable(agent)} }}}}\n"
    return f"""\
# Gates pull requests, the merge queue and the default branch. Fixes come back as suggestions.
name: ralph-ci

on:
  pull_request:
  merge_group:
  push:
    branches: [{json.dumps(default_branch)}]

permissions: {{}}

concurrency:
  group: ${{{{ github.workflow }}}}-${{{{ github.ref }}}}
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
        variables = f"# Set the masked CI/CD variable {key_variable(agent)}.\n"
        npm = ""
        if agent.install.startswith("npm"):
            npm = "apt-get update -qq && apt-get install -qq --yes npm && "
        job = f"ralph-ci:\n  before_script:\n    - {json.dumps(npm + agent.install)}\n"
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


def pre_commit_config(origin: Origin, agent: Preset | None) -> str:
    before_push = ""
    hook_types = ""
    if agent:
        before_push = "      - id: ralph-ci-push\n"
        hook_types = "default_install_hook_types: [pre-commit, pre-push]\n"
    return f"""\
# Run `pre-commit autoupdate --freeze` once to pin `rev`, then `pre-commit install`.
{hook_types}repos:
  - repo: https://github.com/{origin.name}
    rev: {json.dumps(origin.ref)}
    hooks:
      - id: ralph-ci-validate
      - id: ralph-ci-checks
{before_push}"""
