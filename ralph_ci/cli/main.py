"""The `ralph-ci` command."""

import importlib

import click

from ralph_ci import __version__
from ralph_ci.cli.ending import CTRL_C, exit_after
from ralph_ci.core.text import did_you_mean

COMMANDS = (
    "run",
    "audit",
    "plan",
    "report",
    "history",
    "undo",
    "init",
    "validate",
    "schema",
    "doctor",
    "baseline",
    "accept",
    "install",
    "uninstall",
    "agent-hook",
    "merge",
    "publish",
    "goal",
)


class _LazyGroup(click.Group):
    """Imports only the command that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            module_name = cmd_name.replace("-", "_")
            command: click.Command = importlib.import_module(f"ralph_ci.cli.{module_name}").command
            return command
        if not ctx.resilient_parsing and not cmd_name.startswith("-"):
            ctx.fail(f"There is no command `{cmd_name}`. {did_you_mean(cmd_name, COMMANDS)}")
        return None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="ralph-ci")
def cli() -> None:
    """Runs subagents on changed files in a bounded loop, until checks agree that nothing is open.

    \b
    Examples:
      ralph-ci audit             see whether your changes weaken the tests
      ralph-ci init              write a first .ralph-ci.yml
      ralph-ci plan              see what would run on your changes
      ralph-ci run --base main   judge and repair this branch

    \b
    Shell completion (bash_source, zsh_source or fish_source):
      eval "$(_RALPH_CI_COMPLETE=bash_source ralph-ci)"
    """


def main() -> None:
    exit_after(_parse_and_run)


def _parse_and_run() -> int | None:
    try:
        exit_code: int | None = cli.main(prog_name="ralph-ci", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return CTRL_C
    return exit_code
