"""What a guard is shown of one agent call."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ralph_ci.core.config import Config, Subagent


class FileEdit(NamedTuple):
    """Contents are raw bytes, a link's target, or None where there is no file."""

    path: str
    before: bytes | None
    """Just before the call."""
    after: bytes | None
    original: bytes | None
    """At the start of the run. `before` differs from it by `fix` commands and earlier calls."""
    was_link: bool = False
    is_link: bool = False
    opaque: bool = False
    """A side is over the size cap or is a nested repository, and is shown as empty."""
    hidden: bool = False
    """Ignored by git or by `ignore`, and watched only because it is protected."""


class GuardPolicy(NamedTuple):
    """What an edit may do. `guards.policy_for` gives a subagent's."""

    config: Config
    subagent: Subagent
    batch: frozenset[str] | None = None

    def may_write(self, path: str) -> bool:
        if self.batch is not None:
            return path in self.batch
        return self.subagent.write is None or self.subagent.write.matches(path)


class Inspection(NamedTuple):
    edits: Sequence[FileEdit]
    policy: GuardPolicy
    secrets: Sequence[str]
    read_before: Callable[[str], bytes | None]
    """Any file of the tree as it was just before the call."""
    read_after: Callable[[str], bytes | None]
    all_files: Callable[[], Sequence[str]]
    """Every file that existed just before the call, sorted. Costs a listing of the whole tree."""
