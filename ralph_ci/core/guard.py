"""What a guard is shown of one agent call."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from ralph_ci.core.config import TestsMode
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.trees import FileChange, Tree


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
    may_tidy: bool = False
    """Running will decide what a guard can't be sure of, so that is a warning `test-tidied`."""

    def may_write(self, path: str) -> bool:
        if self.batch is not None:
            return path in self.batch
        return self.write is None or self.write.matches(path)


class Inspection(NamedTuple):
    edits: Sequence[FileChange]
    policy: GuardPolicy
    secrets: Sequence[str]
    before: Tree
    """The whole tree just before the call."""
    after: Tree
    judged_change: Callable[[], Sequence[FileChange]] = tuple
    """The change that the run is about, from its base to the start of the run. Tests may follow it."""
    earlier_edits: Callable[[], Sequence[FileChange]] = tuple
    """What `fix` commands and earlier calls have changed, from the start of the run to just before the call."""


Place: TypeAlias = Patterns | re.Pattern[str] | str
"""Files at which a guard may look: those that match, or in whose path the expression is found, or that one path."""


class TidiedFile(NamedTuple):
    path: str
    id: str
    """Of its content, as a goal's call left it."""
