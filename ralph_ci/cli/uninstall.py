"""`ralph-ci uninstall`."""

import click

from ralph_ci.app.config_loading import open_repository
from ralph_ci.cli.install import hook_options
from ralph_ci.git.hook_files import HOOKS, uninstall_hook
from ralph_ci.stop_hook.adapters import ADAPTERS
from ralph_ci.stop_hook.settings import uninstall_agent_hooks
from ralph_ci.system.console import show


@click.command("uninstall")
@hook_options
def command(hooks: tuple[str, ...], agents: tuple[str, ...]) -> None:
    """Remove ralph-ci's hooks, and put back the git hooks that were there before. Other hooks are left alone.

    \b
    Examples:
      ralph-ci uninstall
      ralph-ci uninstall --hook pre-commit --hook pre-push
      ralph-ci uninstall --agent claude
    """
    repo = open_repository()
    for agent in dict.fromkeys(agents):
        show(uninstall_agent_hooks(repo.root, ADAPTERS[agent]))
    if not hooks and not agents:
        hooks = HOOKS[:1]
    for hook in dict.fromkeys(hooks):
        show(uninstall_hook(repo, hook) or f"ralph-ci has no {hook} hook in {repo.hooks_folder}.")
