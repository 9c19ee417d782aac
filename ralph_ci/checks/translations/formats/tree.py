"""The nested keys of JSON, YAML and PHP, and their flattening into messages."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ralph_ci.checks.translations.messages import Catalog, Key, Message, Unreadable, keyed_message
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import one_line

MAX_DEPTH = 64
MAX_KEYS = 500_000


class Node(NamedTuple):
    line: int
    value: "str | dict[str, Node]"
    """A list is a mapping from its indices."""


def line_finder(text: str) -> Callable[[int], int]:
    """From an offset in `text` to its line."""
    breaks = [match.start() for match in re.finditer("\n", text)]
    return lambda offset: bisect_left(breaks, offset) + 1


def unknown_encoding(name: str) -> Unreadable:
    return Unreadable(f"it declares the unknown encoding `{one_line(name, 40)}`. Declare and save it as UTF-8")


def too_deep(line: int) -> Unreadable:
    return Unreadable(f"its keys are nested more than {MAX_DEPTH} deep", line)


def duplicate(name: str, line: int) -> Finding:
    message = f"`{one_line(name)}` stands twice, and only the last one counts"
    return Finding(message, line=line, level="warning", rule="duplicate")


def mapping(pairs: Iterable[tuple[str, Node]], remarks: list[Finding]) -> dict[str, Node]:
    children: dict[str, Node] = {}
    for name, node in pairs:
        if name in children:
            remarks.append(duplicate(name, node.line))
        children[name] = node
    return children


def without_repeats(messages: Iterable[Message]) -> Catalog:
    """For the formats that list their messages flat."""
    by_key: dict[Key, Message] = {}
    remarks = []
    for message in messages:
        if message.key in by_key:
            remarks.append(duplicate(message.name, message.line))
        by_key[message.key] = message
    return Catalog(list(by_key.values()), tuple(remarks))


def flatten(root: Node, remarks: list[Finding]) -> Catalog:
    if isinstance(root.value, str) and root.value:
        raise Unreadable("it holds one value, and no keys", root.line)
    if _size(root, 0, {}) > MAX_KEYS:
        raise Unreadable(f"it has more than {MAX_KEYS:,} keys. Split it")
    return Catalog(list(_leaves((), root)), tuple(remarks))


def _size(node: Node, depth: int, known: dict[tuple[int, int], int]) -> int:
    """Counted without expanding: YAML's aliases can make a few lines stand for billions of keys."""
    if depth > MAX_DEPTH:
        raise too_deep(node.line)
    if isinstance(node.value, str):
        return 1
    if (id(node.value), depth) not in known:
        known[id(node.value), depth] = 1 + sum(_size(child, depth + 1, known) for child in node.value.values())
    return known[id(node.value), depth]


def _leaves(key: Key, node: Node) -> Iterator[Message]:
    if isinstance(node.value, dict):
        for name, child in node.value.items():
            yield from _leaves((*key, name), child)
    elif key:
        yield keyed_message(key, node.line, node.value)
