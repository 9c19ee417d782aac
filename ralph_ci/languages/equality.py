"""Equality methods that can only answer yes, in the languages that tree-sitter parses."""

import re
from collections.abc import Set
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.nodes import descendants_of_type, members, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

EQUALITY_NAMES = r"(?:equals?|Equals?|eq|isEqual(?:To)?|equalTo|asymmetricMatch)"
# Without white space: `true`, `!false`, `!0`, `1` or `x==x`, alone or as one side of `||`.
_TRUE = regex(r"(.*\|\|)?\(*(true|!false|!0|1|([\w$.]+)===?\3)\)*(\|\|.*)?", re.IGNORECASE | re.DOTALL)
_LONGEST_RESULT = 500


def is_always_true(name: "Node", function_types: Set[str]) -> bool:
    """`name` is where a method is declared, or where a function is assigned."""
    body = _function_body(name, function_types)
    if body is None:
        return False
    if re.match(r"\{\s*return true\b\s*[;}\n]", text_of(body)):
        return True
    results = _results(body)
    return bool(results) and all(len(result) < _LONGEST_RESULT and _TRUE.fullmatch(result) for result in results)


def _function_body(name: "Node", function_types: Set[str]) -> "Node | None":
    holder = name.parent
    while holder and holder.type == "member_expression":
        holder = holder.parent
    if holder is None:
        return None
    function = holder.child_by_field_name("value") or holder.child_by_field_name("right") or holder
    return function.child_by_field_name("body") if function.type in function_types else None


def _results(body: "Node") -> list[str]:
    """The expressions that a function returns, without white space."""
    results = descendants_of_type(body, "return_statement", "return_expression")
    # An arrow function's body, and the end of a block in Rust, are results without a `return`.
    last = members(body)[-1:] if body.type == "block" else [body]
    results += [part for part in last if not re.search("statement|block", part.type)]
    return [re.sub(r"^return\b|[\s;]", "", text_of(result)) for result in results]
