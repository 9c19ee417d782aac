"""A file's content as guards read it."""

from ralph_ci.core.text import decode_saved

BINARY_PROBE_LENGTH = 1024
"""A file with a NUL this close to its start is taken to be binary."""


def text_of(content: bytes | None) -> str:
    """The file's text; empty where there is no file."""
    return decode_saved(content or b"")
