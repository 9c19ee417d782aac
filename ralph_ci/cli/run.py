"""`ralph-ci run`."""

from typing import Any, get_args

import click

from ralph_ci.app.commands.run import run
from ralph_ci.app.options import RunOptions
from ralph_ci.cli import common
from ralph_ci.cli.output import run_and_show, verbosity_of
from ralph_ci.cli.scope_options import scope_options
from ralph_ci.core.config import OnFix


@click.command("run")
@scope_options
@click.option("--cross-check", is_flag=True, help="As `cross_check: true`, which counts for the trigger pr.")
@click.option(
    "--on-fix",
    type=click.Choice(get_args(OnFix)),
    help="What a converged run does with its fixes.  [default: fail in CI and hooks, else pass]",
)
@click.option("--branch", metavar="NAME", help="Push the converged loops' fixes to this branch.")
@click.option("--jobs", type=click.IntRange(1, 256), metavar="N", help="How many agents may be called at once.")
@common.out_option
@common.quiet_option
@common.verbose_option
def command(quiet: bool, verbose: bool, output_format: str, **given: Any) -> int:
    """Run the subagents that the changed files select, or the named ones, until nothing is open.

    \b
    Examples:
      ralph-ci run                              what differs from HEAD
      ralph-ci run --base main --no-agents      this branch, with tools and checks only
      ralph-ci run check-screens --context "Only the login page."
      ralph-ci run --all --trigger nightly --branch ralph/nightly

    \b
    Exit codes: 0 green, 1 red, 2 wrong usage or config, 3 no verdict.
    """
    options = RunOptions(verbosity=verbosity_of(quiet, verbose), **given)
    return run_and_show(lambda: run(options), output_format, quiet=quiet)
