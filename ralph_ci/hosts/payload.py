"""Reading what a host sends, where anything may be missing or of another kind."""

import re


def field(answer: object, dotted: str) -> str:
    """A text or number in nested JSON objects; empty where any part is missing or of another kind."""
    for key in dotted.split("."):
        if not isinstance(answer, dict):
            return ""
        answer = answer.get(key)
    if not isinstance(answer, str | int):
        return ""
    return str(answer)


def commit_or_nothing(value: object) -> str:
    """Hosts write zeros for "none"; and only a real id may reach git's command line."""
    if isinstance(value, str) and re.fullmatch("(?!0+$)([0-9a-f]{40}|[0-9a-f]{64})", value):
        return value
    return ""
