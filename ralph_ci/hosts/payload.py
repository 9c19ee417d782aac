"""Reading values out of what a host sends: its event file, its variables and its API's answers."""

import re

# A full SHA-1 or SHA-256 that is not all zeros.
_COMMIT_ID = re.compile("(?!0+$)([0-9a-f]{40}|[0-9a-f]{64})")


def field(payload: object, dotted: str) -> str:
    """A text or number in nested JSON objects; empty where any part is missing or of another kind."""
    value = payload
    for key in dotted.split("."):
        if not isinstance(value, dict):
            return ""
        value = value.get(key)
    return str(value) if isinstance(value, str | int) else ""


def commit_or_nothing(value: object) -> str:
    """`value` if it is a commit's id. Hosts write zeros for "none", and only a real id may reach git's command line."""
    return value if isinstance(value, str) and _COMMIT_ID.fullmatch(value) else ""
