"""The end of a run, on stdout."""

import os
import sys
from pathlib import Path

from ralph_ci.core.markers import defuse, marker_block
from ralph_ci.core.masking import mask_values
from ralph_ci.core.results import RunResult
from ralph_ci.system.console import inert, show, write_raw


def show_summary(result: RunResult, folder: Path | None, *, quiet: bool) -> None:
    """`folder` is None for a hook with nothing to run. The markers come last, and no other line is one."""
    # First of all, since a secret that has been cut or escaped would not be found.
    result = mask_values(result)
    if folder is not None or result.exit_code:
        from ralph_ci.reports.text_summary import summary_lines  # a hook with nothing to run loads no report

        coloured = sys.stdout.isatty() and colour_allowed()
        for line in summary_lines(result, folder, quiet=quiet):
            text = inert(defuse(line.text))
            if coloured and line.colour:
                text = f"\x1b[{line.colour}m{text}\x1b[0m"
            write_raw(f"{text}\n", sys.stdout)
    elif not quiet:
        show(defuse("\n".join([*result.notices, "ralph-ci: nothing to run."])))
    show(marker_block(result.open_failures, result.undelivered_files))


def colour_allowed() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
