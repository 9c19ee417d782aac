"""One syntax tree for all languages, without formatting, comments and type annotations.

These kinds mean the same everywhere; any other kind is a grammar's own.

    name, string, number, constant, word    leaves, with `text`; a constant is true, false, null or undefined
    member (object, name)                   call (callee, *arguments)       keyword (name, value)
    list (*items)                           pair (key, value)               binary (left, right), with `text`
    not (operand)                           await (operand)                 assign (target, value)
    block (*statements)                     if (condition, block, ...)      loop, try, catch, with, function
    assert (condition)                      jump: return, break, continue   throw
    mark: a decorator or attribute, or its `text` with any condition on which it skips      parameter: a name in `text`
"""

from collections.abc import Mapping
from typing import NamedTuple


class SyntaxTree(NamedTuple):
    kind: str
    text: str = ""
    children: tuple["SyntaxTree", ...] = ()


NULL = SyntaxTree("constant", "null")
UNDEFINED = SyntaxTree("constant", "undefined")
NOTHINGS = (NULL, UNDEFINED)
TRUE = SyntaxTree("constant", "true")
FALSE = SyntaxTree("constant", "false")
LITERALS = ("string", "number", "constant")


def node(kind: str, *children: SyntaxTree) -> SyntaxTree:
    return SyntaxTree(kind, "", children)


def named(text: str) -> SyntaxTree:
    return SyntaxTree("name", text)


def walk(tree: SyntaxTree) -> list[SyntaxTree]:
    """Every node, in the order of the text."""
    nodes = []
    todo = [tree]
    while todo:
        current = todo.pop()
        nodes.append(current)
        todo += current.children[::-1]
    return nodes


def names_in(tree: SyntaxTree) -> set[str]:
    return {part.text for part in walk(tree) if part.kind == "name"}


def words_in(tree: SyntaxTree) -> list[str]:
    """Its names and literals."""
    return [part.text for part in walk(tree) if part.kind == "name" or part.kind in LITERALS]


def dotted(tree: SyntaxTree) -> str:
    """`a.b().c` for `a.b(1).c`, with `?` for what has no name."""
    if tree.kind == "name":
        return tree.text
    if tree.kind == "member":
        return ".".join(dotted(part) for part in tree.children)
    if tree.kind == "call":
        return f"{dotted(tree.children[0])}()"
    return "?"


def callee_of(call: SyntaxTree) -> str:
    """The last name of what is called."""
    return dotted(call.children[0]).rpartition(".")[2]


def calls_in(tree: SyntaxTree) -> list[SyntaxTree]:
    return [part for part in walk(tree) if part.kind == "call"]


def number_of(tree: SyntaxTree | None) -> float | None:
    if tree is None or tree.kind != "number":
        return None
    try:
        return float(tree.text)
    except ValueError:
        return None


def renamed(tree: SyntaxTree, new_names: Mapping[str, str]) -> SyntaxTree:
    """With other names, also in a string that is a dotted path, as a patch's target is."""
    if not new_names:
        return tree
    if tree.kind in ("name", "parameter"):
        return SyntaxTree(tree.kind, new_names.get(tree.text, tree.text))
    if tree.kind == "string" and tree.text.count(".") > 1 and " " not in tree.text:
        return SyntaxTree(tree.kind, ".".join(new_names.get(word, word) for word in tree.text.split(".")))
    if not tree.children:
        return tree
    return SyntaxTree(tree.kind, tree.text, tuple(renamed(child, new_names) for child in tree.children))
