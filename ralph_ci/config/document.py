"""A config as a tree that keeps lines, repeated keys and each value's text as it was written."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from ralph_ci.core.errors import UsageError
from ralph_ci.core.text import and_more

MAX_BYTES = 1024 * 1024
MAX_SHOWN = 50


class Fault(NamedTuple):
    line: int
    message: str


class ConfigError(UsageError):
    """What is wrong with a config, gathered so that the user sees all of it at once."""

    def __init__(self, path: str, faults: Iterable[Fault]) -> None:
        ordered = sorted(set(faults))
        lines = [f"{path}:{fault.line}: {fault.message}" for fault in ordered[:MAX_SHOWN]]
        lines += [f"{path}: {rest}." for rest in and_more(len(ordered) - MAX_SHOWN, noun="fault")]
        super().__init__("\n".join(lines))


class Text(NamedTuple):
    line: int
    text: str | None
    """None where no value was written."""


class Items(NamedTuple):
    line: int
    items: tuple["Node", ...]


class Pairs(NamedTuple):
    line: int
    pairs: tuple[tuple[Text, "Node"], ...]

    def get(self, key: str) -> "Node | None":
        return next((value for name, value in self.pairs if name.text == key), None)


Node: TypeAlias = Text | Items | Pairs


def as_list(node: Node) -> tuple[Node, ...]:
    """The items of a list. Any other value stands for a list of one."""
    return node.items if isinstance(node, Items) else (node,)
