"""A Python test file as units."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial

from ralph_ci.guards.languages.python.effects import effects_of
from ralph_ci.guards.languages.python.syntax import (
    Function,
    Module,
    dotted,
    is_docstring,
    is_main_guard,
    shape_of,
    targets_of,
)
from ralph_ci.guards.outline import Kind, Unit

# Names that pytest or unittest look for by themselves.
_MAGIC = re.compile(
    r"(?i)pytest\w*|load_tests|collect_ignore\w*|__(?!all__|author__|version__)\w+__|(async)?(set_?up|tear_?down)\w*"
)
_MEMBERS_OF_TEST_CASE = re.compile(
    r"run|debug|id|subTest|skipTest|doCleanups|addCleanup|defaultTestResult|fail(ureException)?|_outcome|_cleanups"
    r"|_call\w+|_testMethod\w+|_\w*(AssertEqual|type_equality)\w*|assert[A-Z]\w*Equal"
)
_LOOKS_LIKE_TEST = re.compile(r"[Tt]est\w*|\w+Tests?")
_INERT = (ast.Import, ast.ImportFrom, ast.Pass, ast.Assign, ast.AnnAssign, ast.ClassDef, Function)


def of_module(module: Module) -> Iterator[Unit]:
    return _of_body(module, module.tree.body, ())


def _of_body(module: Module, body: Sequence[ast.stmt], scope: tuple[str, ...]) -> Iterator[Unit]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (_import(module, node, alias, scope) for alias in node.names)
        elif isinstance(node, ast.ClassDef):
            header = [*node.decorator_list, *node.bases, *node.keywords]
            unit = _unit(module, node, "group", scope, node.name, without=node.body)
            yield unit._replace(uses=partial(_names_in, header), effects=partial(effects_of, module, header))
            yield from _of_body(module, node.body, (*scope, node.name))
        elif isinstance(node, Function):
            rows = _rows(node)
            yield _unit(module, node, _kind_of_function(node), scope, node.name, without=rows)
            yield from (_unit(module, row, "case", (*scope, node.name), "") for row in rows)
        elif not isinstance(node, ast.Pass) and not (is_docstring(node) and ">>>" not in module.text_of(node)):
            yield from _of_statement(module, node, scope)


def _of_statement(module: Module, node: ast.stmt, scope: tuple[str, ...]) -> Iterator[Unit]:
    if is_main_guard(node) and not node.orelse:
        yield _unit(module, node, "definition", scope, "if __name__ == '__main__'")._replace(binds="")
    elif isinstance(node, ast.Expr) and module.resolved(node.value) in ("sys.path.append()", "sys.path.insert()"):
        yield _unit(module, node, "definition", scope, "sys.path")._replace(binds="")
    elif isinstance(node, ast.Assert):
        yield _unit(module, node, "test", scope, "")
    elif names := _defined_by(node) or _filled_by(module, node):
        yield from (_unit(module, node, "definition", scope, name) for name in dict.fromkeys(names))
    else:
        yield _unit(module, node, "statement", scope, "")


def _filled_by(module: Module, node: ast.stmt) -> list[str]:
    """The file's own values that `node` goes on building, as `CASES.append(1)` and `CASES[1] = 2` do."""
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    if isinstance(node, ast.Expr) and is_call:
        parts = [node.value]
    else:
        parts = targets_of(node)
    roots = [module.resolved(part).partition(".")[0] for part in parts]
    if not all(root in module.values and root not in module.imports for root in roots):
        return []
    return roots


def _defined_by(node: ast.stmt) -> list[str] | None:
    """The names that `node` binds, if that is all it does: an assignment, or definitions under `if` or `try`."""
    if isinstance(node, ast.If | ast.Try):
        handled = [part for handler in getattr(node, "handlers", ()) for part in handler.body]
        parts = [_defined_by(part) for part in (*node.body, *node.orelse, *handled, *getattr(node, "finalbody", ()))]
        if None in parts:
            return None
        return [name for names in parts for name in names or ()]
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        if "*" in names:
            return None
        return names
    if isinstance(node, ast.ClassDef | Function):
        if isinstance(node, Function) and _kind_of_function(node) == "hook":
            return None
        return [node.name]
    targets = targets_of(node)
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    if isinstance(node, _INERT) and len(names) == len(targets):
        return names
    return None


def _unit(
    module: Module,
    node: ast.stmt | ast.expr,
    kind: Kind,
    scope: tuple[str, ...],
    name: str,
    without: Sequence[ast.AST] = (),
) -> Unit:
    if _MAGIC.fullmatch(name) or (scope and _MEMBERS_OF_TEST_CASE.fullmatch(name)):
        kind = "hook"
    bound = None
    if isinstance(node, Function):
        bound = _fixture_setting(node, "name")
    if isinstance(bound, ast.Constant):
        binds = str(bound.value)
    else:
        binds = name
    is_fixture = isinstance(node, Function) and any("fixture" in dotted(mark) for mark in node.decorator_list)
    return Unit(
        kind,
        scope,
        name,
        node.lineno,
        module.text_of(node),
        cache(partial(shape_of, node, without)),
        binds=f".{binds}" if scope and binds and not is_fixture else binds,
        uses=cache(partial(_names_in, [node])),
        effects=partial(effects_of, module, [node]),
    )


def _import(module: Module, node: ast.Import | ast.ImportFrom, alias: ast.alias, scope: tuple[str, ...]) -> Unit:
    if isinstance(node, ast.Import):
        binds = alias.asname or alias.name.partition(".")[0]
        name = alias.asname or alias.name
        origin = f"import {binds}"
        meaning = f"import {alias.name}"
    else:
        binds = name = alias.asname or alias.name
        origin = "." * node.level + (node.module or "")
        meaning = f"from {origin} import {alias.name}"
    unit = Unit("import", scope, name, node.lineno, meaning, lambda: meaning, "." * bool(scope) + binds)
    if name == "*":
        return unit._replace(kind="hook", name=f"{origin}.*", binds="")
    if _MAGIC.fullmatch(name) and meaning not in (f"import {name}", "from __future__ import annotations"):
        return unit._replace(kind="hook")
    if _LOOKS_LIKE_TEST.fullmatch(name) and not meaning.endswith(("TestCase", "TestClient")):
        return unit._replace(kind="test")
    known = isinstance(node, ast.Import) or origin.partition(".")[0] in (*sys.stdlib_module_names, "pytest")
    renamed = alias.asname not in (None, alias.name)
    unbound = not hasattr(builtins, binds) and "import *" not in module.text
    return unit._replace(
        origin="" if renamed else origin, trusted=known and unbound and origin not in ("operator", "math")
    )


def _kind_of_function(node: Function) -> Kind:
    autouse = _fixture_setting(node, "autouse")
    if autouse is not None and not (isinstance(autouse, ast.Constant) and not autouse.value):
        return "hook"
    if node.name.startswith("test"):
        return "test"
    return "definition"


def _fixture_setting(node: Function, name: str) -> ast.expr | None:
    """A setting that hides in `**settings` counts as given."""
    calls = (mark for mark in node.decorator_list if isinstance(mark, ast.Call))
    given = (word for call in calls for word in call.keywords if name == "autouse" or "fixture" in dotted(call))
    return next((word.value for word in given if word.arg in (name, None)), None)


def _rows(node: Function) -> list[ast.expr]:
    """The cases of the first table that `parametrize` is given in place."""
    for mark in node.decorator_list:
        if isinstance(mark, ast.Call) and dotted(mark.func).endswith("parametrize"):
            tables = [*mark.args[1:2], *(word.value for word in mark.keywords if word.arg == "argvalues")]
            if tables and isinstance(tables[0], ast.List | ast.Tuple):
                return tables[0].elts
    return []


def _names_in(nodes: Sequence[ast.AST]) -> set[str]:
    """The names that the nodes take from outside. A parameter names a fixture, and so may a string in a mark."""
    used: set[str] = set()
    local: set[str] = set()
    for start in nodes:
        is_function = isinstance(start, Function)
        for node in ast.walk(start):
            if isinstance(node, ast.Name):
                (local if is_function and isinstance(node.ctx, ast.Store) else used).add(node.id)
            elif isinstance(node, ast.Attribute) and dotted(node.value) in ("self", "cls"):
                used.add(f".{node.attr}")
            elif isinstance(node, ast.Call) and dotted(node.func).endswith(("usefixtures", "getfixturevalue")):
                used |= {str(word.value) for word in node.args if isinstance(word, ast.Constant)}
        if isinstance(start, Function):
            parameters = {parameter.arg for parameter in (*start.args.args, *start.args.kwonlyargs)}
            used = used | parameters
            local = local - parameters
    return used - local
