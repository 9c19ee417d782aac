"""What the detectors propose for a repository."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

Keys: TypeAlias = Mapping[str, "str | int | Sequence[str] | Keys"]


class Proposal(NamedTuple):
    """One subagent and its rule."""

    name: str
    purpose: str
    paths: Sequence[str]
    keys: Keys
    keys_with_agent: Keys | None = None
    """Instead of `keys`, where an agent can repair what the check finds."""
    obstacle: str | None = None
    """What the user must do first. Until then it is only a comment."""
    exclude: Sequence[str] = ()
    notes: Sequence[str] = ()
    """What the user should know about its commands, as sentences."""
    slow: bool = False
    """Too slow to run each time that an agent stops."""


class LeftOut(NamedTuple):
    """Something that was seen, and for which nothing is written."""

    what: str
    why: str


class ShellCommand(NamedTuple):
    """How a project starts a program, from its own folder."""

    text: str
    obstacle: str | None = None
    notes: tuple[str, ...] = ()

    def with_arguments(self, arguments: str) -> "ShellCommand":
        return self._replace(text=f"{self.text} {arguments}".strip())

    def with_note(self, note: str) -> "ShellCommand":
        return self._replace(notes=(*self.notes, note))


class Suite(NamedTuple):
    """A project's tests."""

    runner: str
    commands: Sequence[ShellCommand]
    slow: bool = False
