"""A Python test file as units."""

import ast
import builtins
import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial

from ralph_ci.core.regex import regex
from ralph_ci.languages.outline import Kind, Unit
from ralph_ci.languages.python.common_tree import common_tree
from ralph_ci.languages.python.effects import effects_of
from ralph_ci.languages.python.syntax import (
    Function,
    Module,
    dotted,
    is_docstring,
    is_main_guard,
    root_of,
    shape_of,
    targets_of,
)

# Names that pytest or unittest look for by themselves.
_MAGIC = regex(
    r"(?i)pytest\w*|load_tests|collect_ignore\w*|__(?!all__|author__|version__)\w+__|(async)?(set_?up|tear_?down)\w*"
)
# The parts of `unittest.TestCase` whose override changes how its tests run or compare.
_MEMBERS_OF_TEST_CASE = regex(
    r"run|debug|id|subTest|skipTest|doCleanups|addCleanup|defaultTestResult|fail(ureException)?|_outcome|_cleanups"
    r"|_call\w+|_testMethod\w+|_\w*(AssertEqual|type_equality)\w*|assert[A-Z]\w*Equal"
)
_LOOKS_LIKE_TEST = regex(r"[Tt]est\w*|\w+Tests?")
_INERT = (ast.Import, ast.ImportFrom, ast.Pass, ast.Assign, ast.AnnAssign, ast.ClassDef, Function)


def units_of(module: Module) -> Iterator[Unit]:
    return _of_body(module, module.tree.body, ())


def _of_body(module: Module, body: Sequence[ast.stmt], scope: tuple[str, ...]) -> Iterator[Unit]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield _import(module, node, alias, scope)
        elif isinstance(node, ast.ClassDef):
            header = [*node.decorator_list, *node.bases, *node.keywords]
            unit = _unit(module, node, "group", scope, node.name, without=node.body)
            unit.uses = partial(_names_in, header)
            unit.effects = partial(effects_of, module, header)
            yield unit
            yield from _of_body(module, node.body, (*scope, node.name))
        elif isinstance(node, Function):
            rows = _rows(node)
            yield _unit(module, node, _kind_of_function(node), scope, node.name, without=rows)
            for row in rows:
                yield _unit(module, row, "case", (*scope, node.name), "")
        elif not _does_nothing(module, node):
            yield from _of_statement(module, node, scope)


def _does_nothing(module: Module, node: ast.stmt) -> bool:
    """`pass`, or a docstring that holds no doctest."""
    if is_docstring(node):
        return ">>>" not in module.text_of(node)
    return isinstance(node, ast.Pass)


def _of_statement(module: Module, node: ast.stmt, scope: tuple[str, ...]) -> Iterator[Unit]:
    if is_main_guard(node) and not node.orelse:
        yield _unit(module, node, "definition", scope, "if __name__ == '__main__'", is_bound=False)
    elif isinstance(node, ast.Expr) and module.resolved(node.value) in ("sys.path.append()", "sys.path.insert()"):
        yield _unit(module, node, "definition", scope, "sys.path", is_bound=False)
    elif isinstance(node, ast.Assert):
        yield _unit(module, node, "test", scope, "")
    elif names := _defined_by(node) or _filled_by(module, node):
        for name in dict.fromkeys(names):
            yield _unit(module, node, "definition", scope, name)
    else:
        yield _unit(module, node, "statement", scope, "")


def _filled_by(module: Module, node: ast.stmt) -> list[str]:
    """The file's own values that `node` goes on building, as `CASES.append(1)` and `CASES[1] = 2` do."""
    parts = targets_of(node)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        parts = [node.value]
    roots = [root_of(module.resolved(part)) for part in parts]
    if not all(root in module.values and root not in module.imports for root in roots):
        return []
    return roots


def _defined_by(node: ast.stmt) -> list[str] | None:
    """The names that `node` binds, if that is all it does: an assignment, or definitions under `if` or `try`."""
    if isinstance(node, ast.If | ast.Try):
        return _defined_by_all(_branches(node))
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = [alias.asname or root_of(alias.name) for alias in node.names]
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


def _defined_by_all(statements: Sequence[ast.stmt]) -> list[str] | None:
    names = []
    for statement in statements:
        defined = _defined_by(statement)
        if defined is None:
            return None
        names += defined
    return names


def _branches(node: ast.If | ast.Try) -> list[ast.stmt]:
    """The statements of every branch."""
    statements = [*node.body, *node.orelse]
    if isinstance(node, ast.Try):
        for handler in node.handlers:
            statements += handler.body
        statements += node.finalbody
    return statements


def _unit(
    module: Module,
    node: ast.stmt | ast.expr,
    kind: Kind,
    scope: tuple[str, ...],
    name: str,
    without: Sequence[ast.AST] = (),
    is_bound: bool = True,
) -> Unit:
    if _MAGIC.fullmatch(name) or (scope and _MEMBERS_OF_TEST_CASE.fullmatch(name)):
        kind = "hook"
    return Unit(
        kind=kind,
        scope=scope,
        name=name,
        line=node.lineno,
        text=module.text_of(node),
        shape=cache(partial(shape_of, node, without)),
        binds=_binding(node, scope, name) if is_bound else "",
        uses=cache(partial(_names_in, [node])),
        effects=partial(effects_of, module, [node]),
        tree=cache(partial(common_tree, node, without)),
    )


def _binding(node: ast.AST, scope: tuple[str, ...], name: str) -> str:
    """How other code refers to `node`. A fixture may have another name, and is no member of its class."""
    if isinstance(node, Function):
        fixture_name = _fixture_setting(node, "name")
        if isinstance(fixture_name, ast.Constant):
            name = str(fixture_name.value)
        if any("fixture" in dotted(mark) for mark in node.decorator_list):
            return name
    if scope and name:
        return f".{name}"
    return name


def _import(module: Module, node: ast.Import | ast.ImportFrom, alias: ast.alias, scope: tuple[str, ...]) -> Unit:
    name = alias.asname or alias.name
    bound_name = root_of(name)
    if isinstance(node, ast.Import):
        origin = f"import {bound_name}"
        meaning = f"import {alias.name}"
    else:
        origin = "." * node.level + (node.module or "")
        meaning = f"from {origin} import {alias.name}"
    binds = bound_name
    if scope:
        binds = f".{bound_name}"
    unit = Unit(
        kind="import", scope=scope, name=name, line=node.lineno, text=meaning, shape=lambda: meaning, binds=binds
    )
    if name == "*":
        unit.kind, unit.name, unit.binds = "hook", f"{origin}.*", ""
    elif _MAGIC.fullmatch(name) and meaning not in (f"import {name}", "from __future__ import annotations"):
        unit.kind = "hook"
    elif _LOOKS_LIKE_TEST.fullmatch(name) and not meaning.endswith(("TestCase", "TestClient")):
        unit.kind = "test"
    else:
        unit.origin = origin if name == alias.name else ""
        may_shadow = hasattr(builtins, bound_name) or "import *" in module.text
        unit.trusted = (isinstance(node, ast.Import) or _is_trusted_module(origin)) and not may_shadow
    return unit


def _is_trusted_module(name: str) -> bool:
    """`operator` and `math` are not, since their names could stand in for the code under test."""
    if name in ("operator", "math"):
        return False
    return root_of(name) in sys.stdlib_module_names or root_of(name) == "pytest"


def _kind_of_function(node: Function) -> Kind:
    autouse = _fixture_setting(node, "autouse")
    is_switched_off = isinstance(autouse, ast.Constant) and not autouse.value
    if autouse is not None and not is_switched_off:
        return "hook"
    if node.name.startswith("test"):
        return "test"
    return "definition"


def _fixture_setting(node: Function, name: str) -> ast.expr | None:
    """The value of a keyword of the `fixture` decorator. One that may hide in `**settings` counts as given."""
    for mark in node.decorator_list:
        if not isinstance(mark, ast.Call):
            continue
        if name != "autouse" and "fixture" not in dotted(mark):  # `autouse` counts under any name for the decorator
            continue
        for keyword in mark.keywords:
            if keyword.arg in (name, None):
                return keyword.value
    return None


def _rows(node: Function) -> list[ast.expr]:
    """The cases of the first table that `parametrize` is given in place."""
    for mark in node.decorator_list:
        if isinstance(mark, ast.Call) and dotted(mark.func).endswith("parametrize"):
            by_keyword = [keyword.value for keyword in mark.keywords if keyword.arg == "argvalues"]
            tables = mark.args[1:2] + by_keyword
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
                if is_function and isinstance(node.ctx, ast.Store):
                    local.add(node.id)
                else:
                    used.add(node.id)
            elif isinstance(node, ast.Attribute) and dotted(node.value) in ("self", "cls"):
                used.add(f".{node.attr}")
            elif isinstance(node, ast.Call) and dotted(node.func).endswith(("usefixtures", "getfixturevalue")):
                used |= {str(argument.value) for argument in node.args if isinstance(argument, ast.Constant)}
        if isinstance(start, Function):
            parameters = {parameter.arg for parameter in (*start.args.args, *start.args.kwonlyargs)}
            used |= parameters
            local -= parameters
    return used - local
