"""How every command ends: with an exit code, and with no traceback."""

import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from ralph_ci.core.errors import SIGNAL_BASE, RalphError
from ralph_ci.system.console import complain
from ralph_ci.system.crash import crash_error

CTRL_C = SIGNAL_BASE + signal.SIGINT


def exit_after(command: Callable[[], int | None]) -> NoReturn:
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # closed by whoever started us
            setattr(sys, stream, open(os.devnull, "w"))  # noqa: SIM115
    try:
        exit_code = command()
    except KeyboardInterrupt:
        exit_code = CTRL_C
    except Exception as error:  # Python would exit 1, which reads as red
        failure = RalphError.of(error) if isinstance(error, RalphError | OSError) else crash_error(error)
        complain(failure)
        exit_code = failure.exit_code
    sys.exit(exit_code)  # None, from a command that returns nothing, is 0
