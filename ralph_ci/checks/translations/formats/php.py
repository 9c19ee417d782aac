"""PHP files that return an array or fill one, read from their syntax tree and never run."""

import re
from collections.abc import Iterator

from tree_sitter import Node as Syntax
from tree_sitter import Parser

from ralph_ci.checks.translations.formats.tree import (
    MAX_DEPTH,
    Node,
    duplicate,
    flatten,
    line_finder,
    mapping,
    too_deep,
)
from ralph_ci.checks.translations.messages import Catalog, Unreadable
from ralph_ci.core.findings import Finding
from ralph_ci.languages.nodes import members, text_of
from ralph_ci.languages.trees import load_grammar

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_MERGERS = ("array_merge", "array_replace")


def read(text: str, path: str) -> Catalog:
    raw = text.encode()
    tree = Parser(load_grammar("php", "language_php")).parse(raw)
    reader = _Reader(raw)
    if tree.root_node.has_error:
        raise Unreadable("it is not valid PHP", reader.line(_first_error(tree.root_node)))
    return flatten(reader.program(tree.root_node), reader.remarks) if text.strip() else Catalog([])


def _first_error(syntax: Syntax) -> Syntax:
    while faulty := next((child for child in syntax.children if child.has_error), None):
        syntax = faulty
    return syntax


def _operator(syntax: Syntax) -> str:
    operator = syntax.child_by_field_name("operator") if syntax.type == "binary_expression" else None
    return operator.type if operator else ""


def _text(syntax: Syntax) -> str:
    """A string's value. Code whose value only PHP knows stands for itself."""
    pieces = []
    while _operator(syntax) == ".":
        syntax, last = members(syntax)
        pieces.append(_literal(last))
    return _literal(syntax) + "".join(reversed(pieces))


def _literal(syntax: Syntax) -> str:
    code = text_of(syntax)
    if syntax.type == "string":
        return re.sub(r"\\([\\'])", r"\1", code.lstrip("bB")[1:-1])
    if syntax.type == "encapsed_string":
        return re.sub(r'\\([\\"$ntr])', lambda found: _ESCAPES.get(found[1], found[1]), code.lstrip("bB")[1:-1])
    if syntax.type in ("heredoc", "nowdoc"):
        return "\n".join(code.split("\n")[1:-1])
    if syntax.type == "null":
        return ""
    return code


class _Reader:
    def __init__(self, raw: bytes) -> None:
        self.line_at = line_finder(raw.decode("latin-1"))
        self.variables: dict[str, Node] = {}
        self.remarks: list[Finding] = []

    def line(self, syntax: Syntax) -> int:
        return self.line_at(syntax.start_byte)

    def needs_running(self, syntax: Syntax) -> Unreadable:
        return Unreadable(
            "only running it would tell its keys. Write them out, or leave the file out", self.line(syntax)
        )

    def program(self, root: Syntax) -> Node:
        """What the file returns; or else the arrays that it fills, as in `$lang['key'] = 'Text';`."""
        for statement in members(root):
            expression = next(iter(members(statement)), statement)
            if statement.type == "return_statement":
                return Node(1, self.array(expression, 0))
            if statement.type == "expression_statement" and expression.type == "assignment_expression":
                self.assign(*members(expression))
        arrays = {name: node for name, node in self.variables.items() if isinstance(node.value, dict)}
        if not arrays:
            raise Unreadable("it neither returns an array nor fills one")
        return next(iter(arrays.values())) if len(arrays) == 1 else Node(1, arrays)

    def assign(self, place: Syntax, value: Syntax) -> None:
        line = self.line(place)
        keys: list[str | None] = []  # None for the `[]` that appends
        while place.type == "subscript_expression":
            place, *index = members(place)
            keys.append(_text(index[0]) if index else None)
        node = Node(line, self.value(value, len(keys)))
        holder = self.variables
        name = text_of(place)
        for key in reversed(keys):
            inner = holder[name].value if name in holder else None
            if not isinstance(inner, dict):
                inner = {}
                holder[name] = Node(line, inner)
            holder = inner
            name = str(len(inner)) if key is None else key
        if keys and name in holder:
            self.remarks.append(duplicate(name, line))
        holder[name] = node

    def value(self, syntax: Syntax, depth: int) -> str | dict[str, Node]:
        if depth > MAX_DEPTH:
            raise too_deep(self.line(syntax))
        if syntax.type == "parenthesized_expression":
            return self.value(members(syntax)[0], depth + 1)
        if syntax.type == "array_creation_expression":
            return mapping(self.elements(syntax, depth + 1), self.remarks)
        if syntax.type == "variable_name" and text_of(syntax) in self.variables:
            known = self.variables[text_of(syntax)]
            return known.value if isinstance(known.value, str) else dict(known.value)
        if syntax.type == "function_call_expression" and text_of(members(syntax)[0]).lstrip("\\") in _MERGERS:
            arguments = [(members(argument) or [argument])[-1] for argument in members(members(syntax)[1])]
            # A variable that the file doesn't set is the application's, as in `array_merge($lang, [...])`.
            own = [part for part in arguments if part.type != "variable_name" or text_of(part) in self.variables]
            return {name: node for part in own for name, node in self.array(part, depth + 1).items()}
        if syntax.type.startswith(("require", "include")):
            raise self.needs_running(syntax)
        return _text(syntax)

    def array(self, syntax: Syntax, depth: int) -> dict[str, Node]:
        value = self.value(syntax, depth)
        if isinstance(value, str):
            raise self.needs_running(syntax)
        return value

    def elements(self, array: Syntax, depth: int) -> Iterator[tuple[str, Node]]:
        index = 0
        for element in members(array):
            *key, value = members(element)
            if value.type == "variadic_unpacking":
                yield from self.array(members(value)[0], depth).items()
                continue
            name = _text(key[0]) if key else str(index)
            if re.fullmatch("[0-9]{1,18}", name):
                index = max(index, int(name) + 1)
            yield name, Node(self.line(element), self.value(value, depth))
