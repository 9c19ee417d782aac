"""Walking tree-sitter's nodes, and their shape: what is left of them when formatting is taken away."""

import re
from collections.abc import Iterator, Set
from typing import TYPE_CHECKING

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
# The tree itself says what these group and separate.
_PUNCTUATION = {"(", ")", "[", "]", "{", "}", ",", ";", "\n", "array", "<?php", "?>"}
_PUNCTUATION_COUNTS_IN = {"token_tree", "array_expression", "for_clause"}
_BLOCKS = {"statement_block", "compound_statement", "block"}
_WRAPPERS = {
    *("parenthesized_expression", "parenthesized_type", "formal_parameters", "required_parameter"),
    *("empty_statement", "statement_list", "expression_statement"),
}
_NUMBERS = {"number", "int_literal", "float_literal", "integer", "float"}
_ANY_CASE = {"boolean", "null", "php_tag", "primitive_type", "cast_type"}
_INTERPOLATES = re.compile(r"\$[\w{]|\\[^'\"]")


def text_of(node: "Node | None") -> str:
    if node and node.text:
        return node.text.decode(errors="replace")
    return ""


def field(node: "Node", name: str) -> str:
    return text_of(node.child_by_field_name(name))


def line_of(node: "Node") -> int:
    return node.start_point[0] + 1


def is_comment(node: "Node") -> bool:
    return node.type.endswith("comment")


def is_string(node: "Node") -> bool:
    return node.type in _STRINGS and node.is_named


def members(node: "Node | None") -> "list[Node]":
    if not node:
        return []
    return [child for child in node.named_children if not is_comment(child)]


def ancestors(node: "Node") -> "Iterator[Node]":
    outer = node.parent
    while outer:
        yield outer
        outer = outer.parent


def descendants(start: "Node") -> "Iterator[Node]":
    todo = [start]
    while todo:
        node = todo.pop()
        yield node
        todo += reversed(node.named_children)


def string_value(node: "Node") -> str:
    """The same for either kind of quotes, unless the kind changes the meaning."""
    text = text_of(node)
    if text[:1] not in "'\"`" or node.type == "raw_string_literal":
        return text
    kind_matters = node.type in ("encapsed_string", "template_string") and _INTERPOLATES.search(text)
    return re.sub(r"\\(['\"])|(\\.)", r"\1\2", text[1:-1]) + text[0] * bool(kind_matters)


def shape_of(start: "Node", without: Set[int] = frozenset()) -> list[str]:
    shape: list[str] = []
    todo: list[Node | str] = [start]
    while todo:
        node = todo.pop()
        if isinstance(node, str):
            shape.append(node)
        elif node.id in without or is_comment(node):
            continue
        elif (word := _word(node)) is not None:
            if word:
                shape.append(word)
        elif _only_wraps(node):
            todo += reversed(_parts(node))
        else:
            shape.append(f"({node.type}")
            todo += [")", *reversed(_parts(node))]
    return shape


def _word(node: "Node") -> str | None:
    """The normal spelling of a node that is not taken apart."""
    kind = node.type
    if is_string(node) and not any(part.type == "template_substitution" for part in node.named_children):
        is_key = node.parent is not None and node.parent.child_by_field_name("key") == node
        if is_key:
            return string_value(node)
        return f'"{string_value(node)}'
    if kind in _NUMBERS:
        number = re.sub(r"(\.\d*?)0+(?=e|$)", r"\1", text_of(node).lower())
        return re.sub(r"^\.", "0.", re.sub(r"\.(?=e|$)", "", number).replace("e+", "e"))
    if kind == "jsx_text" or (kind == "jsx_expression" and re.fullmatch(r"""\{(['"]) \1\}""", text_of(node))):
        if kind != "jsx_text":
            return ""
        return " ".join(text_of(node).split())
    if kind in ("heredoc", "nowdoc", "text_block"):
        return text_of(node)
    if (
        kind == "arguments"
        and not node.named_child_count
        and node.parent
        and re.match("new_|object_", node.parent.type)
    ):
        return ""
    if node.child_count and kind not in _ANY_CASE:
        return None
    if kind in _ANY_CASE or (not node.is_named and kind.isalpha()):
        return text_of(node).lower()
    return text_of(node)


def _only_wraps(node: "Node") -> bool:
    """Brackets, and braces around one statement, leave no trace."""
    if node.type in _BLOCKS:
        return len(members(node)) == 1 and node.parent is not None and "arrow_function" not in node.parent.type
    if node.type in ("union_type", "intersection_type"):
        return len(members(node)) == 1
    return node.type in _WRAPPERS


def _parts(node: "Node") -> "list[Node]":
    children = node.children
    if node.type in _PUNCTUATION_COUNTS_IN:
        parts = [child for child in children if not is_comment(child)]
        if len(parts) > 2 and parts[-2].type == ",":
            return parts[:-2] + parts[-1:]
        return parts
    if node.type in ("union_type", "intersection_type"):
        return members(node)
    return [child for child in children if child.is_named or child.type not in _PUNCTUATION]
