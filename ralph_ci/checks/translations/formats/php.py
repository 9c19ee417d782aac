"""PHP files that return an array or fill one, read from their syntax tree and never run."""

import re
from collections.abc import Iterator

import tree_sitter_php
from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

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

_LANGUAGE = Language(tree_sitter_php.language_php())
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_MERGERS = ("array_merge", "array_replace")


def read(text: str, path: str) -> Catalog:
    raw = text.encode()
    tree = Parser(_LANGUAGE).parse(raw)
    reader = _Reader(raw)
    if tree.root_node.has_error:
        raise Unreadable("it is not valid PHP", reader.line(_first_error(tree.root_node)))
    return flatten(reader.program(tree.root_node), reader.remarks) if text.strip() else Catalog([])


def _first_error(syntax: Syntax) -> Syntax:
    while faulty := next((child for child in syntax.children if child.has_error), None):
        syntax = faulty
    return syntax


def _parts(syntax: Syntax) -> list[Syntax]:
    return [child for child in syntax.named_children if child.type != "comment"]


def _code(syntax: Syntax) -> str:
    return (syntax.text or b"").decode(errors="replace")


def _operator(syntax: Syntax) -> str:
    operator = syntax.child_by_field_name("operator") if syntax.type == "binary_expression" else None
    return operator.type if operator else ""


def _text(syntax: Syntax) -> str:
    """A string's value. Code whose value only PHP knows stands for itself."""
    pieces = []
    while _operator(syntax) == ".":
        syntax, last = _parts(syntax)
        pieces.append(_literal(last))
    return _literal(syntax) + "".join(reversed(pieces))


def _literal(syntax: Syntax) -> str:
    code = _code(syntax)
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
        for statement in _parts(root):
            expression = next(iter(_parts(statement)), statement)
            if statement.type == "return_statement":
                return Node(1, self.array(expression, 0))
            if statement.type == "expression_statement" and expression.type == "assignment_expression":
                self.assign(*_parts(expression))
        arrays = {name: node for name, node in self.variables.items() if isinstance(node.value, dict)}
        if not arrays:
            raise Unreadable("it neither returns an array nor fills one")
        return next(iter(arrays.values())) if len(arrays) == 1 else Node(1, arrays)

    def assign(self, place: Syntax, value: Syntax) -> None:
        line = self.line(place)
        keys: list[str | None] = []  # None for the `[]` that appends
        while place.type == "subscript_expression":
            place, *index = _parts(place)
            if index:
                keys.append(_text(index[0]))
            else:
                keys.append(None)
        node = Node(line, self.value(value, len(keys)))
        holder = self.variables
        name = _code(place)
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
            return self.value(_parts(syntax)[0], depth + 1)
        if syntax.type == "array_creation_expression":
            return mapping(self.elements(syntax, depth + 1), self.remarks)
        if syntax.type == "variable_name" and _code(syntax) in self.variables:
            known = self.variables[_code(syntax)]
            return known.value if isinstance(known.value, str) else dict(known.value)
        if syntax.type == "function_call_expression" and _code(_parts(syntax)[0]).lstrip("\\") in _MERGERS:
            arguments = [(_parts(argument) or [argument])[-1] for argument in _parts(_parts(syntax)[1])]
            # A variable that the file doesn't set is the application's, as in `array_merge($lang, [...])`.
            own = [part for part in arguments if part.type != "variable_name" or _code(part) in self.variables]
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
        for element in _parts(array):
            *key, value = _parts(element)
            if value.type == "variadic_unpacking":
                yield from self.array(_parts(value)[0], depth).items()
                continue
            name = _text(key[0]) if key else str(index)
            if re.fullmatch("[0-9]{1,18}", name):
                index = max(index, int(name) + 1)
            yield name, Node(self.line(element), self.value(value, depth))
