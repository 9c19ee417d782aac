"""The last seven days, for the end of a nightly job's step summary."""

from ralph_ci.core.history import History
from ralph_ci.core.text import fenced
from ralph_ci.reports.history import text

_WIDTH = 140


def render(history: History) -> bytes:
    """In a code block, where foreign text can be no mention, link or command."""
    return f"## The last seven days\n\n{fenced(text.render(history, _WIDTH), 'text')}\n".encode()
