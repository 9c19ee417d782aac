"""Where the grammar and Python disagree on what is Python: the grammar takes too much, and misses a little."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.nodes import line_of
from ralph_ci.languages.python.syntax import COMPOUND
from ralph_ci.languages.trees import load_grammar

if TYPE_CHECKING:
    from tree_sitter import Node, Query

# Python 2, a string that runs past its line, a stray `as`, and arguments out of order.
_NOT_PYTHON = r"""
    [(exec_statement) "<>"] @fault
    ((print_statement) @fault (#not-match? @fault "^print\\s*>>"))
    ((integer) @fault (#match? @fault "^0[0_]*[1-9][0-9_]*$|[lL]$"))
    ((string_start) @fault (#match? @fault "`|[uU][a-zA-Z]"))
    ((string) @fault (#match? @fault "^\\w*(\"(?!\"\")|'(?!''))[^{]*(?<!\\\\)\\n"))
    (expression_statement (as_pattern) @fault)
    (raise_statement (expression_list) @fault)
    (parameters (tuple_pattern) @fault)
    (argument_list (keyword_argument) . (_) @fault (#not-match? @fault "^([*#\\\\]|[^\\s=(]+[\\s\\\\]*=(?!=))"))
"""
_Indent = tuple[int, int]
"""With a tab as one column and as eight. Python wants both to tell the same."""
_ENCLOSED = {"string", "argument_list", "parameters", "list", "tuple", "dictionary", "parenthesized_expression"}
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_TOKEN = regex(
    r"""\#.* | '''(?:[^'\\]++|\\[\s\S]|'(?!''))*+(?:''')? | \"\"\"(?:[^"\\]++|\\[\s\S]|"(?!""))*+(?:\"\"\")?
    | '(?:[^'\\\n]++|\\[\s\S])*+'? | "(?:[^"\\\n]++|\\[\s\S])*+"?
    | (?P<generic>(?:def|class|type)[ ]+\w+[ ]*\[) | (?:def|class)[ ]+\w+ | (?P<type>(?<!\.)type(?=[ ]*[(\[]))
    | (?P<lazy>lazy[ ]+(?=import\b|from[ ]+[\w.]+[ ]+import\b)) | \w+ | [=!<>]?=
    | (?P<above_comment>\n(?=[ \t]*\#)) | [][(){}\n]""",
    re.VERBOSE,
)


def first_fault(root: "Node", text: str) -> int | None:
    """The line from which on the tree may not be the file's structure."""
    if not root.has_error:
        return min(map(line_of, _misplaced(root, text.encode(errors="replace").split(b"\n"))), default=None)
    while inner := next((child for child in root.children if child.has_error and not root.is_error), None):
        root = inner
    return line_of(root)


def refused_lines(node: "Node") -> list[int]:
    """The syntax errors that leave the structure clear. Only new code is worth this search."""
    from tree_sitter import QueryCursor

    return sorted(map(line_of, QueryCursor(_query()).captures(node).get("fault", [])))


@cache
def _query() -> "Query":
    from tree_sitter import Query

    return Query(load_grammar("python", "language"), _NOT_PYTHON)


def _misplaced(root: "Node", lines: Sequence[bytes]) -> "Iterator[Node]":
    """What is wrongly indented, lacks its block, or goes on in a new line outside any brackets."""
    blocks: list[tuple[Node, _Indent | None]] = [(root, None)]
    for block, outer in blocks:
        statements = [child for child in block.named_children if not child.is_extra]
        indent = _margin(lines, *statements[0].start_point) if outer and statements else (0, 0)
        if outer and indent and (indent[0] <= outer[0] or indent[1] <= outer[1]):
            yield block
        for statement in statements:
            row, column = statement.start_point
            kind = statement.type
            if _margin(lines, row, column) not in (indent, None) or (row and lines[row - 1].strip() == b"\\"):
                yield statement
            elif kind == "type_alias_statement" and re.match(rb"type\s*[(\[]", lines[row][column:]):
                yield statement  # The grammar has misread `type(a).b = c`.
            elif kind in COMPOUND or statement.end_point[0] > row:
                inner: list[Node] = []
                yield from _broken_off(statement, lines, indent, inner)
                blocks += [(each, indent or (0, 0)) for each in inner]


def _broken_off(node: "Node", lines: Sequence[bytes], indent: _Indent | None, blocks: "list[Node]") -> "Iterator[Node]":
    """The parts of one statement that are out of line. Its blocks are only gathered."""
    if node.type == "try_statement":
        clauses = [child.type for child in node.named_children if child.type.endswith("_clause")]
        if "except_clause" not in clauses and clauses != ["finally_clause"]:
            yield node
    depth, last_row = 0, node.start_point[0]
    for child in node.children:
        kind = child.type
        if kind == "block":
            blocks.append(child)
        elif depth == 0 and not child.is_extra:
            row, column = child.start_point
            is_clause = kind in COMPOUND or kind == "decorator"
            has_run_over = row > last_row and not lines[row - 1].endswith(b"\\")
            if (_margin(lines, row, column) != indent) if is_clause else has_run_over:
                yield child
            last_row = child.end_point[0]
            if is_clause or (last_row > row and kind not in _ENCLOSED):
                yield from _broken_off(child, lines, indent, blocks)
        elif depth == 1:
            last_row = child.end_point[0]
        depth += _BRACKETS.get(kind, 0)


def _margin(lines: Sequence[bytes], row: int, column: int) -> _Indent | None:
    """None where something else starts the line."""
    before = lines[row][:column].rpartition(b"\f")[2]
    return None if lines[row][:column].strip() else (len(before), len(before.expandtabs()))


def respelt(text: str) -> str:
    """The same code on the same lines, without the spellings that the grammar stumbles over.

    Those are a comment, or a line within brackets, that stands left of its statement; a type parameter's default; a
    lazy import; and a statement that starts with `type(`.
    """
    padding = " " * min(200, max(len(line.expandtabs()) - len(line.lstrip()) for line in text.split("\n")))
    opened: list[str | None] = []

    def respell(token: re.Match[str]) -> str:
        if token.lastgroup == "generic" or _BRACKETS.get(token[0]) == 1:
            opened.append(token.lastgroup)
        elif token[0] in _BRACKETS:
            del opened[-1:]
        elif token[0] == "\n" and (opened or token.lastgroup == "above_comment"):
            return f"\n{padding}"
        elif token[0] == "=" and opened == ["generic"]:
            return ":"
        elif token.lastgroup == "type" and not opened:
            return "(type)"
        return "" if token.lastgroup == "lazy" else token[0]

    return _TOKEN.sub(respell, text)
