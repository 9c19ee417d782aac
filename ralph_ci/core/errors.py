"""Exit codes, and the errors that end a command with one of them."""

GREEN = 0
RED = 1
USAGE = 2
NO_VERDICT = 3
GOAL_UNFINISHED = 4
SIGNAL_BASE = 128


class RalphError(Exception):
    """Shown without a traceback. The message gives the cause, then the next step."""

    exit_code = NO_VERDICT

    def __init__(self, cause: str, *, step: str = "") -> None:
        """`step` stands apart where a caller may have a better one to give."""
        super().__init__(f"{cause} {step}" if step else cause)
        self.cause = cause

    @staticmethod
    def of(error: "RalphError | OSError") -> "RalphError":
        """`error` itself, or an operating system's error with its next step."""
        if isinstance(error, RalphError):
            return error
        place = f"{error.filename}: " if error.filename else ""
        step = "Check the free space and the permissions there; --out and --state-dir choose other folders."
        return RalphError(f"{place}{error.strerror or error}.", step=step)


class UsageError(RalphError):
    exit_code = USAGE


class Interrupted(RalphError):
    def __init__(self, signal_number: int) -> None:
        super().__init__("Interrupted by a signal.")
        self.exit_code = SIGNAL_BASE + signal_number
