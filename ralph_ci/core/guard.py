"""What a guard is shown of one agent call."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ralph_ci.core.config import TestsMode
from ralph_ci.core.patterns import Patterns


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


class ConfiguredCommand(NamedTuple):
    """A shell command that ralph-ci runs: a check, a `fix` or an agent."""

    text: str
    workdir: str = ""
    is_check: bool = False


class GuardPolicy(NamedTuple):
    """What an edit may do. `guards.policy_for` gives a subagent's; the defaults need no config."""

    tests: TestsMode = "guard"
    write: Patterns | None = None
    """None is anywhere that is not protected; an empty list is review only."""
    batch: frozenset[str] | None = None
    """Where set, the only files that may be edited."""
    workdir: str = ""
    """Where the subagent's checks run. Relative to the root; empty for the root itself."""
    test_paths: Patterns = Patterns()
    protect: Patterns = Patterns()
    config_path: str | None = None
    """The config in use. Its usual names are protected in any case."""
    documents: tuple[str, ...] = ()
    """The prompt and context files of all subagents."""
    commands: tuple[ConfiguredCommand, ...] = ()
    """The commands of all subagents and of the last gate. What they execute is protected."""
    own_checks: tuple[str, ...] = ()
    """The commands of the checks that judge these very edits."""

    def may_write(self, path: str) -> bool:
        if self.batch is not None:
            return path in self.batch
        return self.write is None or self.write.matches(path)


def _no_edits() -> Sequence[FileEdit]:
    return ()


class Inspection(NamedTuple):
    edits: Sequence[FileEdit]
    policy: GuardPolicy
    secrets: Sequence[str]
    read_before: Callable[[str], bytes | None]
    """Any file of the tree as it was just before the call."""
    read_after: Callable[[str], bytes | None]
    all_files: Callable[[], Sequence[str]]
    """Every file that existed just before the call, sorted. Costs a listing of the whole tree."""
    judged_change: Callable[[], Sequence[FileEdit]] = _no_edits
    """The change that the run is about, from its base to the start of the run. Tests may follow it."""
    earlier_edits: Callable[[], Sequence[FileEdit]] = _no_edits
    """What `fix` commands and earlier calls have changed, from the start of the run to just before the call."""
