"""Equality methods that can only answer yes, in the languages that tree-sitter parses."""

import re
from collections.abc import Set
from typing import TYPE_CHECKING

from ralph_ci.guards.languages.nodes import descendants, members, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

EQUALITY_NAMES = r"(?:equals?|Equals?|eq|isEqual(?:To)?|equalTo|asymmetricMatch)"
_TRUE = re.compile(r"(.*\|\|)?\(*(true|!false|!0|1|([\w$.]+)===?\3)\)*(\|\|.*)?", re.IGNORECASE | re.DOTALL)
_LONGEST_RESULT = 500


def is_always_true(name: "Node", function_types: Set[str]) -> bool:
    """`name` is where a method is declared, or where a function is assigned."""
    holder = name.parent
    while holder and holder.type == "member_expression":
        holder = holder.parent
    function = holder and (holder.child_by_field_name("value") or holder.child_by_field_name("right") or holder)
    body = None
    if function and function.type in function_types:
        body = function.child_by_field_name("body")
    if body is None:
        return False
    if re.match(r"\{\s*return true\b\s*[;}\n]", text_of(body)):
        return True
    returns = [part for part in descendants(body) if part.type in ("return_statement", "return_expression")]
    # An arrow function's body, and the end of a block in Rust, are results without a `return`.
    if body.type == "block":
        last = members(body)[-1:]
    else:
        last = [body]
    returns += [part for part in last if not re.search("statement|block", part.type)]
    results = [re.sub(r"^return\b|[\s;]", "", text_of(result)) for result in returns]
    return bool(results) and all(len(result) < _LONGEST_RESULT and _TRUE.fullmatch(result) for result in results)
