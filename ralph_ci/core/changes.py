"""What a run is about: why it was started, and on which files."""

from typing import Literal, NamedTuple

from ralph_ci.core.config import Trigger
from ralph_ci.core.trees import FileChange


class ChangeSet(NamedTuple):
    files: tuple[str, ...]
    """Sorted. Added, modified and deleted files, and both names of a renamed one."""
    kind: Literal["work tree", "staged", "commits", "all", "named"]
    base: str | None = None
    """The commit that `files` differ from, present in the repository; None when there is no such commit."""
    head: str | None = None
    notices: tuple[str, ...] = ()

    @property
    def reviewed_since(self) -> str | None:
        """The commit from which a review judges the change. None where it judges whole files."""
        return None if self.kind in ("all", "named") else self.base


class Invocation(NamedTuple):
    trigger: Trigger
    in_ci: bool = False
    in_hook: bool = False
    keyless: bool = False
    """A fork's or Dependabot's request, which gets no secrets."""
    detected_trigger: Trigger | None = None
    """What the host said, before any `--trigger`."""

    @property
    def is_request(self) -> bool:
        """Whether the run judges code that is not merged yet. No branch's run may read what it remembers."""
        return not {self.trigger, self.detected_trigger}.isdisjoint({"pr", "merge"})


class Intent(NamedTuple):
    """What a change is meant to do, in its author's words."""

    title: str = ""
    text: str = ""
    subjects: tuple[str, ...] = ()
    """Of its commits, oldest first."""


class PastFix(NamedTuple):
    change: FileChange
    made_on: str
    """The commit that was judged when it was first made."""


class Delivery(NamedTuple):
    delivered: bool
    message: str
    """What was done with the fixes; or why it could not be, and what to do."""
    waiting: tuple[str, ...] | None = None
    """The files whose fixes wait on the `--branch`; None where the run didn't get to see it."""
    held_back: tuple[str, ...] = ()
    """The files whose fixes were left out, since the checks fail without their loop's other edits."""
