"""`ralph-ci doctor`."""

from collections import Counter
from pathlib import Path

import click

from ralph_ci.app.commands.doctor import examine, examine_git, has_agents
from ralph_ci.app.config_loading import load_valid_config, open_repository
from ralph_ci.cli.common import agent_option, config_option
from ralph_ci.core.errors import GREEN, RED
from ralph_ci.core.findings import Diagnosis
from ralph_ci.core.text import counted
from ralph_ci.stop_hook.health import examine_agent_hooks
from ralph_ci.system.console import show


@click.command("doctor")
@config_option
@agent_option
@click.option("--live", is_flag=True, help="Also make one tiny, paid call to each agent.")
def command(config_path: Path | None, agent: str | None, live: bool) -> int:
    """Check git, the config, its agents, the programs of its commands, and that each rule matches a file.

    Exits 1 on a problem, and 0 where there are only warnings. It runs no check and changes no file.

    \b
    Examples:
      ralph-ci doctor
      ralph-ci doctor --live --agent codex
    """
    repo = open_repository()
    # Shown first, since an invalid config ends the command.
    git = examine_git(repo)
    _show(git)
    levels: Counter[str] = Counter([git.level])
    config = load_valid_config(repo, config_path, agent)
    for diagnosis in examine(repo, config, examine_agent_hooks(repo.root, config), live=live):
        levels[diagnosis.level] += 1
        _show(diagnosis)

    summary = f"{counted(levels['problem'], 'problem')}, {counted(levels['warning'], 'warning')}."
    if has_agents(config) and not live:
        summary += " Only --live tells whether a key works."
    show(f"\n{summary}")
    return RED if levels["problem"] else GREEN


def _show(diagnosis: Diagnosis) -> None:
    show(f"{diagnosis.level:<8} {diagnosis.text}")
