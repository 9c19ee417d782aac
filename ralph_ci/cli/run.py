"""`ralph-ci run`."""

from pathlib import Path
from typing import Any, get_args

import click

from ralph_ci.app.commands.run import RunOptions
from ralph_ci.app.scope import ScopeOptions
from ralph_ci.cli import common
from ralph_ci.cli.output import verbosity_of
from ralph_ci.cli.running import run_and_show
from ralph_ci.cli.scope_options import scope_options
from ralph_ci.core.config import OnFix


@click.command("run")
@scope_options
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
def command(
    on_fix: OnFix | None,
    branch: str | None,
    jobs: int | None,
    out: Path | None,
    quiet: bool,
    verbose: bool,
    **chosen: Any,
) -> int:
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
    scope = ScopeOptions(**chosen)
    options = RunOptions(on_fix=on_fix, branch=branch, jobs=jobs, out=out, verbosity=verbosity_of(quiet, verbose))
    return run_and_show(scope, options)
