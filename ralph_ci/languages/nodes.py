"""Reading and walking tree-sitter's nodes."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex

if TYPE_CHECKING:
    from tree_sitter import Node

_STRINGS = {
    "string",
    "template_string",
    "encapsed_string",
    "string_literal",
    "interpreted_string_literal",
    "raw_string_literal",
}
# A variable, or an escape that only this kind of quotes understands.
_INTERPOLATES = regex(r"\$[\w{]|\\[^'\"]")


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: "Node", name: str) -> str:
    """The text of the child that the grammar calls `name`; empty if there is none."""
    return text_of(node.child_by_field_name(name))


def line_of(node: "Node") -> int:
    return node.start_point[0] + 1


def is_comment(node: "Node") -> bool:
    return node.type.endswith("comment")


def is_string(node: "Node") -> bool:
    return node.type in _STRINGS and node.is_named


def members(node: "Node | None") -> "list[Node]":
    """The named children, without comments."""
    if not node:
        return []
    return [child for child in node.named_children if not child.type.endswith("comment")]


def children_of_type(node: "Node", *types: str) -> "list[Node]":
    return [child for child in node.children if child.type in types]


def grandparent(node: "Node") -> "Node | None":
    return node.parent and node.parent.parent


def ancestors(node: "Node") -> "Iterator[Node]":
    """Innermost first."""
    outer = node.parent
    while outer:
        yield outer
        outer = outer.parent


def enclosing(node: "Node", *types: str) -> "Node | None":
    """The innermost ancestor of one of these types."""
    return next((outer for outer in ancestors(node) if outer.type in types), None)


def descendants(start: "Node") -> "Iterator[Node]":
    """`start` and every named node below it, in the order of the text."""
    todo = [start]
    while todo:
        node = todo.pop()
        yield node
        todo += reversed(node.named_children)


def descendants_of_type(start: "Node", *types: str) -> "list[Node]":
    return [node for node in descendants(start) if node.type in types]


def string_value(node: "Node") -> str:
    """The same for either kind of quotes, unless the kind changes the meaning."""
    text = text_of(node)
    if text[:1] not in "'\"`" or node.type == "raw_string_literal":
        return text
    value = re.sub(r"\\(['\"])|(\\.)", r"\1\2", text[1:-1])  # unescapes quotes, and nothing else
    if node.type in ("encapsed_string", "template_string") and _INTERPOLATES.search(text):
        return value + text[0]
    return value
