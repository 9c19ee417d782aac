"""`ralph-ci init`."""

import json
import os
import sys

import click

from ralph_ci.agents import PRESET_NAMES
from ralph_ci.agents.preset import load_preset
from ralph_ci.app.config_loading import config_schema, load_config, open_repository
from ralph_ci.app.starter import host_files
from ralph_ci.app.starter.config_text import SCHEMA_NAME, config_text
from ralph_ci.app.starter.detection import propose
from ralph_ci.app.starter.host_files import Origin
from ralph_ci.app.starter.proposal import Repo
from ralph_ci.cli.common import Parsed
from ralph_ci.config.prompt_files import subagent_file_names
from ralph_ci.core.config import CONFIG_NAMES
from ralph_ci.core.errors import UsageError
from ralph_ci.system.console import show
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.changes import all_files, existing
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.sources import WorkTreeFiles

_NEXT_STEPS = """
Next:
  ralph-ci run --all --no-agents   see where the project stands
  ralph-ci baseline                accept today's failures, so that only new ones fail
  ralph-ci install                 check each commit"""


@click.command("init")
@click.option("--agent", type=click.Choice(PRESET_NAMES), help="Let this agent repair what the checks find.")
@click.option("--github", is_flag=True, help=f"Also write {host_files.GITHUB_FILE}.")
@click.option("--gitlab", is_flag=True, help=f"Also write {host_files.GITLAB_FILE}.")
@click.option("--pre-commit", is_flag=True, help=f"Also write {host_files.PRE_COMMIT_FILE}.")
@click.option(
    "--from",
    "origin",
    type=Parsed("owner/name[@ref]", host_files.parse_origin),
    help="The GitHub repository that those files get ralph-ci from.  [default: where this copy came from]",
)
def command(agent: str | None, github: bool, gitlab: bool, pre_commit: bool, origin: Origin | None) -> None:
    """Write a first config, from the tests, linters and locale files that are here.

    It overwrites nothing: where a host's file exists, it prints what to add.

    \b
    Examples:
      ralph-ci init
      ralph-ci init --agent claude --github
      ralph-ci init --pre-commit --from OWNER/ralph-ci@main
    """
    repo = open_repository()
    config = next((name for name in CONFIG_NAMES if os.path.lexists(repo.root / name)), None)
    has_host = github or gitlab or pre_commit
    if origin and not has_host:
        raise UsageError("--from is for a host's file. Add --github, --gitlab or --pre-commit.")
    if config and not has_host:
        raise UsageError(f"{config} exists, and init overwrites nothing. Edit it, or move it away and run init again.")
    if config:
        show(f"Kept {config}.")
        agent = agent or _configured_agent(repo)
    else:
        agent = agent or _ask_for_agent()
        _write_config(repo, agent)

    origin = origin or host_files.installed_origin()
    preset = None
    if agent:
        preset = load_preset(agent)
    if github:
        _write_host_file(
            repo, host_files.GITHUB_FILE, host_files.github_workflow(origin, preset, _default_branch(repo))
        )
    if gitlab:
        _write_host_file(repo, host_files.GITLAB_FILE, host_files.gitlab_pipeline(origin, preset))
    if pre_commit:
        _write_host_file(repo, host_files.PRE_COMMIT_FILE, host_files.pre_commit_config(origin, preset))
    if has_host and origin.name == Origin().name:
        show(f"Replace {origin.name} there by the repository that you get ralph-ci from.")
    if preset and (github or gitlab):
        show(f"Give the pipeline the secret {host_files.key_variable(preset)}.")
    if not config:
        show(_NEXT_STEPS)


def _ask_for_agent() -> str | None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    question = "Which agent shall repair what the checks find?"
    answer: str = click.prompt(question, type=click.Choice(["none", *PRESET_NAMES]), default="none")
    if answer == "none":
        return None
    return answer


def _configured_agent(repo: Repository) -> str | None:
    agents = (subagent.agent for subagent in load_config(repo).subagents.values())
    return next((agent.use for agent in agents if agent and agent.use), None)


def _default_branch(repo: Repository) -> str:
    remote = (repo.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD") or "").removeprefix("origin/")
    usual = (name for name in ("main", "master") if repo.commit_id(f"refs/heads/{name}"))
    return remote or next(usual, None) or repo.ask("symbolic-ref", "--short", "HEAD") or "main"


def _write_config(repo: Repository, agent: str | None) -> None:
    files = existing(repo, all_files(repo).files)
    own_names = {name for name in subagent_file_names(WorkTreeFiles(repo)) if name.isprintable()}
    proposals = propose(Repo(repo.root, files), own_names)
    _create(repo, CONFIG_NAMES[0], config_text(proposals, agent))
    for proposal in proposals:
        state = "ready"
        if proposal.obstacle:
            state = f"left as a comment: first {proposal.obstacle}"
        show(f"  {proposal.name}: {state}")
    _create(repo, SCHEMA_NAME, json.dumps(config_schema(), indent=2) + "\n")


def _write_host_file(repo: Repository, path: str, text: str) -> None:
    if not _create(repo, path, text):
        show(f"Take from this what it lacks:\n\n{text}")


def _create(repo: Repository, path: str, text: str) -> bool:
    if os.path.lexists(repo.root / path):
        show(f"Kept {path}.")
        return False
    try:
        write_whole(repo.root / path, text.encode())
    except OSError as error:
        raise UsageError(f"{path} can't be written: {error.strerror}. Mend that, and run init again.") from None
    show(f"Wrote {path}.")
    return True
