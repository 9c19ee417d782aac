"""`ralph-ci install`."""

import os
import sys

import click

from ralph_ci.app.config_loading import open_repository
from ralph_ci.cli.common import together
from ralph_ci.core.config import CONFIG_NAMES
from ralph_ci.git.hook_files import HOOKS, install_hook
from ralph_ci.git.index import Index
from ralph_ci.stop_hook.adapters import ADAPTERS
from ralph_ci.stop_hook.settings import install_agent_hooks
from ralph_ci.system.console import show, tell

hook_options = together(
    click.option("--hook", "hooks", type=click.Choice(HOOKS), multiple=True, help="A git hook.  [default: pre-commit]"),
    click.option(
        "--agent", "agents", type=click.Choice(list(ADAPTERS)), multiple=True, help="An agent's stop hook instead."
    ),
)


@click.command("install")
@hook_options
def command(hooks: tuple[str, ...], agents: tuple[str, ...]) -> None:
    """Install plain git hooks that run ralph-ci, or an agent's stop hook. Hooks that are there are kept.

    \b
    Examples:
      ralph-ci install
      ralph-ci install --hook pre-commit --hook pre-push
      ralph-ci install --agent claude
    """
    repo = open_repository()
    for agent in dict.fromkeys(agents):
        is_ignored = bool(Index(repo).ignored_among([ADAPTERS[agent].settings_file]))
        show(install_agent_hooks(repo.root, ADAPTERS[agent], is_ignored=is_ignored))
    if not hooks and not agents:
        hooks = HOOKS[:1]
    program = os.path.abspath(sys.argv[0]) if os.path.basename(sys.argv[0]) == "ralph-ci" else None
    for hook in dict.fromkeys(hooks):
        show(install_hook(repo, hook, program))
    if not any((repo.root / name).is_file() for name in CONFIG_NAMES):
        tell(f"There is no {CONFIG_NAMES[0]} yet, so the hook has nothing to do. `ralph-ci init` writes a first one.")
