"""An exception that nothing expected. It is no verdict, never red, and its traceback goes into a file."""

import tempfile
import traceback

from ralph_ci import __version__
from ralph_ci.core.errors import RalphError
from ralph_ci.core.masking import mask
from ralph_ci.core.text import one_line


def crash_error(error: Exception) -> RalphError:
    """Saves the traceback of `error`, and gives the error to show in its place."""
    # The frames may hold the very memory that ran out.
    traceback.clear_frames(error.__traceback__)
    text = f"ralph-ci {__version__}\n" + "".join(traceback.format_exception(error))
    try:
        with tempfile.NamedTemporaryFile("wb", prefix="ralph-ci-crash-", suffix=".txt", delete=False) as file:
            file.write(mask(text).encode(errors="backslashreplace"))
    except OSError:
        return RalphError(_cause(error))
    return RalphError(f"{_cause(error)} The traceback is in {file.name}")


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this run. Lower `jobs`, or put very large files under `ignore`."
    if isinstance(error, UnicodeEncodeError):
        return "The locale can't encode a name or a text of this run. Set LC_ALL=C.UTF-8, or PYTHONUTF8=1."
    said = one_line(f"{type(error).__name__}: {error}")
    return f"An unexpected error leaves this command without a result ({said}). Please report it."
