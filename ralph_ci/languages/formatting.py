"""The shape of tree-sitter's nodes: what is left of them when formatting is taken away."""

import re
from collections.abc import Set
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.nodes import is_comment, is_string, members, string_value, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# The tree itself says what these group and separate.
_PUNCTUATION = {"(", ")", "[", "]", "{", "}", ",", ";", "\n", "array", "<?php", "?>"}
_PUNCTUATION_COUNTS_IN = {"token_tree", "array_expression", "for_clause"}
_BLOCKS = {"statement_block", "compound_statement", "block"}
_COMPOUND_TYPES = {"union_type", "intersection_type"}
_WRAPPERS = {
    "parenthesized_expression",
    "parenthesized_type",
    "formal_parameters",
    "required_parameter",
    "empty_statement",
    "statement_list",
    "expression_statement",
}
_NUMBERS = {"number", "int_literal", "float_literal", "integer", "float"}
_ANY_CASE = {"boolean", "null", "php_tag", "primitive_type", "cast_type"}
_VERBATIM = {"heredoc", "nowdoc", "text_block"}
# `{" "}`, which formatters put at the end of a line of JSX.
_JSX_SPACE = regex(r"""\{(['"]) \1\}""")


def shape_of(start: "Node", without: Set[int] = frozenset()) -> list[str]:
    """The tree as a flat list of words. `without` holds the ids of nodes to leave out."""
    shape: list[str] = []
    todo: list[Node | str] = [start]
    while todo:
        node = todo.pop()
        if isinstance(node, str):
            shape.append(node)
            continue
        if node.id in without or is_comment(node):
            continue
        word = _word(node)
        if word is None:
            if not _only_wraps(node):
                shape.append(f"({node.type}")
                todo.append(")")
            todo += reversed(_parts(node))
        elif word:
            shape.append(word)
    return shape


def _word(node: "Node") -> str | None:
    """The node's normal spelling. Empty where it is mere formatting, and None where it must be taken apart."""
    kind = node.type
    if is_string(node) and not any(part.type == "template_substitution" for part in node.named_children):
        return _string_word(node)
    if kind in _NUMBERS:
        return _number_word(text_of(node))
    if kind == "jsx_text":
        return " ".join(text_of(node).split())
    if kind == "jsx_expression" and _JSX_SPACE.fullmatch(text_of(node)):
        return ""
    if kind == "arguments" and _is_empty_call_of_a_constructor(node):
        return ""
    if kind in _VERBATIM:
        return text_of(node)
    if kind in _ANY_CASE:
        return text_of(node).lower()
    if node.child_count:
        return None
    is_keyword = not node.is_named and kind.isalpha()
    if is_keyword:
        return text_of(node).lower()
    return text_of(node)


def _string_word(node: "Node") -> str:
    """A key means the same with or without quotes. Any other string is marked as one."""
    if node.parent and node.parent.child_by_field_name("key") == node:
        return string_value(node)
    return f'"{string_value(node)}'


def _number_word(text: str) -> str:
    number = re.sub(r"(\.\d*?)0+(?=e|$)", r"\1", text.lower())  # 1.50 is 1.5
    number = re.sub(r"\.(?=e|$)", "", number)  # 1. is 1
    number = number.replace("e+", "e")
    return re.sub(r"^\.", "0.", number)


def _is_empty_call_of_a_constructor(arguments: "Node") -> bool:
    """`new Cart()` is `new Cart`."""
    if arguments.named_child_count or arguments.parent is None:
        return False
    return arguments.parent.type.startswith(("new_", "object_"))


def _only_wraps(node: "Node") -> bool:
    """Brackets, and braces around one statement, leave no trace."""
    if node.type in _BLOCKS:
        return len(members(node)) == 1 and node.parent is not None and "arrow_function" not in node.parent.type
    if node.type in _COMPOUND_TYPES:
        return len(members(node)) == 1
    return node.type in _WRAPPERS


def _parts(node: "Node") -> "list[Node]":
    """The children that bear on the meaning."""
    if node.type in _PUNCTUATION_COUNTS_IN:
        parts = [child for child in node.children if not is_comment(child)]
        has_trailing_comma = len(parts) > 2 and parts[-2].type == ","
        if has_trailing_comma:
            del parts[-2]
        return parts
    if node.type in _COMPOUND_TYPES:
        return members(node)
    return [child for child in node.children if child.is_named or child.type not in _PUNCTUATION]
