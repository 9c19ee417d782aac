"""A fake has to take what the source passes, so it may gain a parameter when the source does."""

from collections import Counter
from collections.abc import Iterator

from ralph_ci.languages.syntax_tree import SyntaxTree, calls_in, names_in, walk

_FUNCTIONS = ("function", "lambda")
_NAMES = ("name", "parameter")


def without_gained_parameters(old: SyntaxTree, new: SyntaxTree, *, is_test: bool) -> SyntaxTree:
    """`new`, in which each function that has only gained parameters has its old ones. A test's own are fixtures."""
    if len(list(_functions(old))) != len(list(_functions(new))):
        return new
    counterparts = enumerate(_functions(old))

    def rebuilt(tree: SyntaxTree) -> SyntaxTree:
        if tree.kind not in _FUNCTIONS:
            return tree._replace(children=tuple(map(rebuilt, tree.children)))
        position, was = next(counterparts)
        tree = tree._replace(children=tuple(map(rebuilt, tree.children)))
        if (is_test and position == 0) or not _has_only_gained(was, tree):
            return tree
        return _with_body(was, _body(tree))

    return rebuilt(new)


def _functions(tree: SyntaxTree) -> Iterator[SyntaxTree]:
    if tree.kind in _FUNCTIONS:
        yield tree
    for child in tree.children:
        yield from _functions(child)


def _has_only_gained(old: SyntaxTree, new: SyntaxTree) -> bool:
    if old[:2] != new[:2] or not (old.children and new.children):
        return False
    old_head, new_head = (_with_body(function, SyntaxTree("block")) for function in (old, new))
    before, after = (Counter(part[:2] for part in walk(head) if not part.children) for head in (old_head, new_head))
    gained = {text for kind, text in after - before if kind in _NAMES}
    lost = [text for _, text in before - after if text]
    # A new parameter must not take the place of a name that the body reads, and its default must do nothing.
    is_harmless = gained.isdisjoint(names_in(_body(old))) and len(calls_in(new_head)) == len(calls_in(old_head))
    return bool(gained) and not lost and is_harmless


def _holds_parameters(tree: SyntaxTree) -> bool:
    """Python's stand in one block with the body."""
    return tree.kind == "block" and any(child.kind == "parameter" for child in tree.children)


def _body(function: SyntaxTree) -> SyntaxTree:
    last = function.children[-1]
    return last.children[-1] if _holds_parameters(last) else last


def _with_body(function: SyntaxTree, body: SyntaxTree) -> SyntaxTree:
    *head, last = function.children
    if _holds_parameters(last):
        body = last._replace(children=(*last.children[:-1], body))
    return function._replace(children=(*head, body))
