"""`ralph-ci init`."""

import sys

import click

from ralph_ci.agents import PRESET_NAMES
from ralph_ci.cli.common import Parsed
from ralph_ci.init import host_files
from ralph_ci.init.host_files import Origin
from ralph_ci.init.setting_up import InitOptions, initialise
from ralph_ci.system.console import show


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
    options = InitOptions(agent=agent, github=github, gitlab=gitlab, pre_commit=pre_commit, origin=origin)
    for line in initialise(options, _ask_for_agent):
        show(line)


def _ask_for_agent() -> str | None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    question = "Which agent shall repair what the checks find?"
    answer: str = click.prompt(question, type=click.Choice(["none", *PRESET_NAMES]), default="none")
    return None if answer == "none" else answer
