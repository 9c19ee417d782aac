"""`ralph-ci uninstall`."""

import click

from ralph_ci.app.config_loading import open_repository
from ralph_ci.system.console import show
from ralph_ci.workspace.hook_files import hooks_folder, uninstall_hook
from ralph_ci.workspace.hook_scripts import HOOKS


@click.command("uninstall")
@click.option("--hook", "hooks", type=click.Choice(HOOKS), multiple=True, default=HOOKS[:1], show_default=True)
def command(hooks: tuple[str, ...]) -> None:
    """Remove ralph-ci's git hooks, and put back those that were there before. Other hooks are left alone.

    \b
    Examples:
      ralph-ci uninstall
      ralph-ci uninstall --hook pre-commit --hook pre-push
    """
    repo = open_repository()
    for hook in dict.fromkeys(hooks):
        show(uninstall_hook(repo, hook) or f"ralph-ci has no {hook} hook in {hooks_folder(repo)}.")
