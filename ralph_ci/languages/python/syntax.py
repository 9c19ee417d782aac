"""Questions about a Python syntax tree that tests and source have in common."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeGuard

Function = ast.FunctionDef | ast.AsyncFunctionDef
_ONLY_SPELLING = {"kind", "type_comment", "type_ignores", "ctx"}


class Module:
    """A parsed file, and what its names stand for."""

    def __init__(self, path: str, text: str, tree: ast.Module) -> None:
        self.path = path
        self.text = text
        self.tree = tree
        self.lines = text.split("\n")

    def text_of(self, node: ast.stmt | ast.expr) -> str:
        """The lines of `node`, with its decorators."""
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        return " " * node.col_offset + "\n".join(self.lines[first - 1 : node.end_lineno])

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """At any depth."""
        return _statements(self.tree)

    @cached_property
    def imports(self) -> dict[str, str]:
        """The dotted name behind each name that is imported anywhere in the file."""
        names: dict[str, str] = {}
        for node in self.statements:
            if isinstance(node, ast.ImportFrom):
                names |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    if alias.asname:
                        names[alias.asname] = alias.name
                    else:
                        package = root_of(alias.name)
                        names[package] = package
        return names

    @cached_property
    def values(self) -> dict[str, list[ast.expr]]:
        """What each plain name is assigned, or loops over, anywhere in the file."""
        values = defaultdict(list)
        for node in self.statements:
            targets = [node.target] if isinstance(node, ast.For) else targets_of(node)
            value = getattr(node, "iter", None) or getattr(node, "value", None)
            for target in targets:
                if isinstance(target, ast.Name) and value:
                    values[target.id].append(value)
        return dict(values)

    @cached_property
    def called_on_import(self) -> set[str]:
        """The file's functions that run while it is imported, directly or through each other."""
        functions = {node.name: node for node in self.tree.body if isinstance(node, Function)}
        called: set[str] = set()
        todo: list[ast.AST] = [self.tree]
        while todo:
            for node in _run_at_once(todo.pop()):
                callees = [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", [])
                for name in map(dotted, callees):
                    if name in functions and name not in called:
                        called.add(name)
                        todo += functions[name].body
        return called

    def resolved(self, node: ast.AST) -> str:
        """The dotted name of `node`, with imports and plain aliases spelt out."""
        root, dot, rest = dotted(node).partition(".")
        values = self.values.get(root, [])
        is_alias = root not in self.imports and len(values) == 1 and _is_reference(values[0])
        if is_alias:
            root, dot, rest = f"{dotted(values[0])}{dot}{rest}".partition(".")
        return self.imports.get(root, root) + dot + rest

    def walk(self, start: ast.AST) -> Iterator[tuple[ast.AST, ast.AST | None]]:
        """Each node, with the function that it runs in; None where it runs when the file is imported."""
        todo: list[tuple[ast.AST, ast.AST | None]] = [(start, None)]
        while todo:
            node, function = todo.pop()
            yield node, function
            later = {id(part) for part in _run_later(node)}
            if isinstance(node, Function) and function is None and node.name in self.called_on_import:
                later = set()
            for child in reversed(list(ast.iter_child_nodes(node))):
                if id(child) in later:
                    todo.append((child, node))
                else:
                    todo.append((child, function))


def _statements(tree: ast.Module) -> list[ast.stmt]:
    nodes: list[ast.AST] = [tree]
    for node in nodes:
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            nodes += getattr(node, field, ())
    return [node for node in nodes if isinstance(node, ast.stmt)]


def _run_later(node: ast.AST) -> Sequence[ast.AST]:
    """The parts of `node` that don't run when an import reaches it."""
    if isinstance(node, ast.Lambda):
        return [node.body]
    if isinstance(node, Function) or is_main_guard(node):
        return node.body
    return ()


def _run_at_once(start: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run when an import reaches `start`."""
    todo = [start]
    for node in todo:
        yield node
        if isinstance(node, Function):
            todo += [*node.decorator_list, *node.args.defaults]
        elif is_main_guard(node):
            todo += node.orelse
        elif not isinstance(node, ast.Lambda):
            todo += ast.iter_child_nodes(node)


def _is_reference(node: ast.AST) -> bool:
    """Whether `node` stands for something that exists already, where a call would make something new."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    if isinstance(node, ast.Call):
        return not _is_plain_call(node)
    return isinstance(node, ast.Name)


def _is_plain_call(call: ast.Call) -> bool:
    """False for `getattr(a, "b")` and the other calls that `dotted` spells as a name."""
    return dotted(call) == f"{dotted(call.func)}()"


def is_main_guard(node: ast.AST) -> TypeGuard[ast.If]:
    if not (isinstance(node, ast.If) and isinstance(node.test, ast.Compare)):
        return False
    return ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__")


def dotted(node: ast.AST) -> str:
    """`a.b[].c()` for `a.b[1].c(2)`. The dynamic spellings of an import or an attribute give the plain one."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    if isinstance(node, ast.Subscript):
        return f"{dotted(node.value)}.[]"
    if isinstance(node, ast.Name):
        return node.id
    if not isinstance(node, ast.Call):
        return "?"
    callee = dotted(node.func)
    words = [_argument_word(argument) for argument in node.args]
    if callee.endswith(("__import__", "import_module")) and words:
        return words[0]
    if callee == "getattr" and len(words) > 1:
        return f"{words[0]}.{words[1]}"
    if callee == "vars" and words:
        return f"{words[0]}.__dict__"
    return f"{callee}()"


def _argument_word(argument: ast.expr) -> str:
    if isinstance(argument, ast.Constant):
        return str(argument.value)
    return dotted(argument)


def root_of(name: str) -> str:
    """`a` for `a.b.c`."""
    return name.partition(".")[0]


def targets_of(node: ast.AST) -> list[ast.expr]:
    """What a statement assigns or deletes, with tuples taken apart."""
    if isinstance(node, ast.AugAssign | ast.AnnAssign | ast.NamedExpr):
        return [node.target]
    if not isinstance(node, ast.Assign | ast.Delete):
        return []
    todo = list(node.targets)
    targets = []
    for target in todo:
        if isinstance(target, ast.Tuple | ast.List):
            todo += target.elts
        elif isinstance(target, ast.Starred):
            targets.append(target.value)
        else:
            targets.append(target)
    return targets


def is_docstring(node: object) -> TypeGuard[ast.Expr]:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def shape_of(start: object, without: Iterable[ast.AST] = ()) -> list[object]:
    """The tree as a flat list, without docstrings. Doctests count, but for their white space."""
    left_out = set(map(id, without))
    shape: list[object] = []
    todo = [start]
    while todo:
        node = todo.pop()
        if id(node) in left_out:
            continue
        if isinstance(node, list):
            todo += [")", *reversed(node)]
        elif is_docstring(node):
            words = ast.literal_eval(node.value).split()
            if ">>>" in words:
                shape += words
        elif isinstance(node, ast.AST):
            shape.append(type(node))
            todo += [value for name, value in ast.iter_fields(node) if name not in _ONLY_SPELLING]
        else:
            shape.append(repr(node))
    return shape
