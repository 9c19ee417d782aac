"""A run's result on stdout."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_ci import __version__
from ralph_ci.core.errors import NO_VERDICT, RalphError
from ralph_ci.core.markers import marker_block
from ralph_ci.core.results import RunResult, to_json
from ralph_ci.reports.terminal import show_summary
from ralph_ci.system.console import complain, show, show_json

if TYPE_CHECKING:
    from ralph_ci.app.lifecycle import FinishedRun


def verbosity_of(quiet: bool, verbose: bool) -> int:
    return -1 if quiet else int(verbose)


def run_and_show(run: Callable[[], "FinishedRun"], output_format: str = "text", *, quiet: bool = False) -> int:
    try:
        finished = run()
    except RalphError as error:
        if error.exit_code != NO_VERDICT:
            raise
        return _show_refusal(error, output_format)
    return show_result(finished.result, finished.folder, output_format, quiet=quiet)


def show_result(result: RunResult, folder: Path | None, output_format: str, *, quiet: bool = False) -> int:
    """Prints `result`, whose reports are in `folder`, and gives its exit code."""
    if output_format == "json":
        show_json(to_json(result))
    else:
        show_summary(result, folder, quiet=quiet)
    return result.exit_code


def _show_refusal(error: RalphError, output_format: str) -> int:
    """A run that could not begin has no reports, but its output still ends as scripts expect."""
    reason = complain(error)
    if output_format == "json":
        result = RunResult("error", error.exit_code, open_failures=1, reason=reason, version=__version__)
        show_json(to_json(result))
    else:
        show(marker_block(1, ()))
    return error.exit_code
