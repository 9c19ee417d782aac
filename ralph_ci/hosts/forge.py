"""What `publish` needs from the API of a pull or merge request."""

import hashlib
from typing import NamedTuple, Protocol

from ralph_ci.core.text import fenced
from ralph_ci.hosts.request import Request


class Suggestion(NamedTuple):
    """Lines `first` to `last` of a file in the request's head, counted from 1, and what takes their place."""

    path: str
    first: int
    last: int
    lines: tuple[str, ...]
    old_path: str = ""
    """The file's name before the request."""
    old_line: int | None = None
    """The number that `last` had before the request; None for a line that it added."""


class Forge(Protocol):
    """One request on GitHub or GitLab. The methods raise RalphError with the cause and the next step."""

    name: str
    """Such as "pull request #7"."""
    request: Request
    """From the host alone, never from a run's folder."""

    def comment(self, marker: str, body: str) -> str:
        """Rewrites our comment that starts with `marker`, or writes the first. Gives "Updated" or "Posted"."""

    def suggest(self, suggestion: Suggestion, note: str) -> bool:
        """Posts it below the Markdown `note`, unless it is there already. False where the host has no place for it."""


def suggestion_marker(suggestion: Suggestion, commit: str) -> str:
    """Hidden in a suggestion's comment, so that publishing again doesn't repeat it."""
    # The digest covers the record's field names too. With others, suggestions that stand would be posted again.
    digest = hashlib.sha256(ascii((commit, suggestion)).encode()).hexdigest()
    return f"<!-- ralph-ci suggestion {digest[:16]} -->"


def suggestion_body(suggestion: Suggestion, commit: str, language: str, note: str) -> str:
    # A block with no line at all deletes; one with an empty line leaves a blank line.
    lines = "".join(f"{line}\n" for line in suggestion.lines)
    block = fenced(lines, language) if lines else f"```{language}\n```"
    paragraphs = [f"{suggestion_marker(suggestion, commit)}\nA fix from ralph-ci:", note, block]
    return "\n\n".join(filter(None, paragraphs))
