"""What every format is read into."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from ralph_ci.core.findings import Finding

Key: TypeAlias = tuple[str, ...]


class Message(NamedTuple):
    key: Key
    name: str
    """How findings call it."""
    line: int
    forms: Mapping[str, str]
    """The text by plural form. A message without plurals has the one form ``""``; null is empty text."""
    aliases: tuple[str, ...] = ()
    """What else identifies it, best first, where the other file has no message of the same key."""
    original: Mapping[str, str] | None = None
    """The source text, in the formats that keep it beside the translation."""
    fuzzy: bool = False
    syntax: str = ""
    """The kind of format string that the file declares it to be."""

    @property
    def text(self) -> str:
        return " | ".join(dict.fromkeys(filter(None, self.forms.values())))


def keyed_message(key: Key, line: int, text: str) -> Message:
    """Frameworks find `a.b` whether it is nested or written flat, so the dotted name is an alias."""
    name = ".".join(key)
    return Message(key=key, name=name, line=line, forms={"": text}, aliases=(name,))


class Catalog(NamedTuple):
    messages: list[Message]
    remarks: tuple[Finding, ...] = ()
    """Faults that didn't stop the reading; without a path."""


class Unreadable(Exception):
    """The reason completes "The file can't be read: ..."."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line
