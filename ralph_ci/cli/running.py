"""A run, from its parsed options to its exit code."""

from ralph_ci.app.commands.run import RunOptions, run
from ralph_ci.app.scope import ScopeOptions
from ralph_ci.cli.output import show_refusal, show_result
from ralph_ci.core.errors import NO_VERDICT, RalphError


def run_and_show(scope: ScopeOptions, options: RunOptions) -> int:
    try:
        finished = run(scope, options)
    except RalphError as error:
        if error.exit_code != NO_VERDICT:
            raise
        return show_refusal(error, scope.output_format)
    return show_result(finished.result, finished.folder, scope.output_format, quiet=options.verbosity < 0)
