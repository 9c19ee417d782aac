"""`ralph-ci run`. A commit that matches no rule ends here, before the engine is imported."""

from pathlib import Path
from typing import Any, get_args

import click

from ralph_ci.app.scope import ScopeOptions, resolve_scope
from ralph_ci.cli import common
from ralph_ci.cli.output import blank_result, show_refusal, show_result
from ralph_ci.cli.scope_options import scope_options
from ralph_ci.core.config import OnFix
from ralph_ci.core.errors import GREEN, NO_VERDICT, RalphError, UsageError
from ralph_ci.core.results import RunResult
from ralph_ci.system.nesting import MAX_DEPTH, outer_depth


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
    options, depth = ScopeOptions(**chosen), outer_depth()
    is_hook = options.staged or options.hook is not None
    if is_hook and depth:
        result = RunResult("green", GREEN, "commit", notices=("A hook fired from inside a loop does nothing.",))
        return show_result(result, None, options.output_format, quiet=quiet)
    if depth >= MAX_DEPTH:
        raise UsageError(f"Loops nest at most {MAX_DEPTH} deep. Look for a command that runs its own subagent.")
    try:
        scope = resolve_scope(options, out)
        if is_hook and not scope.selections and out is None:
            return show_result(blank_result(scope.invocation, scope.change), None, options.output_format, quiet=quiet)

        from ralph_ci.cli.running import RunOptions, run_scope

        scope = scope._replace(config=scope.config._replace(jobs=jobs or scope.config.jobs))
        strict = is_hook or (scope.invocation.in_ci and not depth)
        verbosity = -1 if quiet else int(verbose)
        return run_scope(scope, options, RunOptions(on_fix or ("fail" if strict else "pass"), branch, out, verbosity))
    except RalphError as error:
        if error.exit_code != NO_VERDICT:
            raise
        return show_refusal(error, options.output_format)
