"""A pull or merge request as its host describes it."""

from typing import NamedTuple

from ralph_ci.core.errors import RalphError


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

    def destination(self, commit: str | None = None) -> Destination:
        """Its source branch, which must be at `commit`, or else where the host said."""
        if self.merged_as:
            raise RalphError("The request is merged, so its branch leads nowhere. Name another with --branch.")
        if self.fork:
            raise RalphError("The request comes from a fork, which this job can't push to.")
        if not self.source_branch or not self.source_commit:
            raise RalphError("The host did not say which branch the request comes from.")
        return Destination(self.source_branch, commit or self.source_commit)
