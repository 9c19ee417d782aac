"""A run's result on stdout."""

from pathlib import Path

from ralph_ci import __version__
from ralph_ci.core.errors import RalphError
from ralph_ci.core.markers import marker_block
from ralph_ci.core.results import RunResult, to_json
from ralph_ci.reports.terminal import show_summary
from ralph_ci.system.console import complain, show, show_json


def verbosity_of(quiet: bool, verbose: bool) -> int:
    if quiet:
        return -1
    if verbose:
        return 1
    return 0


def show_result(result: RunResult, folder: Path | None, output_format: str, *, quiet: bool = False) -> int:
    """Prints `result`, whose reports are in `folder`, and gives its exit code."""
    if output_format == "json":
        show_json(to_json(result))
    else:
        show_summary(result, folder, quiet=quiet)
    return result.exit_code


def show_refusal(error: RalphError, output_format: str) -> int:
    """A run that could not begin has no reports, but its output still ends as scripts expect."""
    reason = complain(error)
    if output_format == "json":
        result = RunResult("error", error.exit_code, open_failures=1, reason=reason, version=__version__)
        show_json(to_json(result))
    else:
        show(marker_block(1, ()))
    return error.exit_code
