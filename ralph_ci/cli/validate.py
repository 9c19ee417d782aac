"""`ralph-ci validate`."""

from pathlib import Path

import click

from ralph_ci.app.config_loading import load_valid_config, open_repository
from ralph_ci.cli.common import agent_option, config_option
from ralph_ci.core.text import counted
from ralph_ci.system.console import show


@click.command("validate")
@config_option
@agent_option
def command(config_path: Path | None, agent: str | None) -> None:
    """Check the config, and the files that it names.

    \b
    Examples:
      ralph-ci validate
      ralph-ci validate --config ci/nightly.yml
    """
    config = load_valid_config(open_repository(), config_path, agent)
    show(f"{config.path} is valid: {counted(len(config.rules), 'rule')}, {counted(len(config.subagents), 'subagent')}.")
    for warning in config.warnings:
        show(f"Warning: {warning}")
    routed = {name for rule in config.rules for name in rule.run}
    for name in config.subagents:
        if name not in routed:
            show(f"No rule runs `{name}`; only `ralph-ci run {name}` does.")
