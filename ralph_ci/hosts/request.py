"""A pull or merge request as its host describes it, and what `publish` needs from its API."""

import hashlib
from typing import NamedTuple, Protocol

from ralph_ci.core.errors import RalphError
from ralph_ci.core.text import fenced


class Destination(NamedTuple):
    """Where pushed fixes go."""

    branch: str
    commit: str | None = None
    """Where the remote's branch must still be. None outside CI, where it may be behind."""


class Request(NamedTuple):
    """A pull or merge request, or its entry in a queue. What the host didn't say is empty."""

    source_branch: str = ""
    source_commit: str = ""
    target_branch: str = ""
    target_commit: str = ""
    diff_base: str = ""
    """Where the host itself says that the request's own changes begin."""
    merge_commit: str = ""
    """The host's trial merge of source into target."""
    unrelated_commit: str = ""
    """What the event checks out by default, where that holds nothing of the request."""
    fork: bool = False
    title: str = ""
    text: str = ""
    labels: tuple[str, ...] = ()
    merged_as: str = ""
    """Once it is merged: the last commit that this put on the target branch."""
    commits: int = 0
    """How many commits it has."""

    @property
    def source_ref(self) -> str:
        return f"refs/heads/{self.source_branch}"

    @property
    def target_ref(self) -> str:
        return f"refs/heads/{self.target_branch}"

    def destination(self, commit: str | None = None) -> Destination:
        """Its source branch, which must be at `commit`, or else where the host said."""
        if self.merged_as:
            raise RalphError("The request is merged, so its branch leads nowhere. Name another with --branch.")
        if self.fork:
            raise RalphError("The request comes from a fork, which this job can't push to.")
        if not self.source_branch or not self.source_commit:
            raise RalphError("The host did not say which branch the request comes from.")
        return Destination(self.source_branch, commit or self.source_commit)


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
