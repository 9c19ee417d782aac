"""The facts of a Python file."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_ci.guards.doubts.facts import (
    CHECKING_NAME,
    LOGGING_CALL,
    REFUSING_STATUSES,
    Constant,
    Declaration,
    Facts,
    Function,
    Role,
    Setting,
    Spot,
    Value,
    qualified,
)
from ralph_ci.languages.python.syntax import dotted, is_docstring, targets_of

_FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_Container = ast.List | ast.Tuple | ast.Set | ast.Dict
_CATCH_ALL = {"Exception", "BaseException"}
_EQUALITY = (ast.Eq, ast.NotEq, ast.In, ast.NotIn)
_COMPARING_METHODS = ("startswith", "endswith", "isclose")


class _Place(NamedTuple):
    """What a node takes from those around it."""

    scope: str = ""
    in_function: bool = False
    role: Role = "other"


def python_facts(tree: ast.Module) -> Facts:
    facts = Facts()
    todo: list[tuple[ast.AST, _Place]] = [(tree, _Place())]
    while todo:
        node, place = todo.pop()
        if is_docstring(node):
            continue
        if isinstance(node, ast.ClassDef | _FunctionNode):
            in_function = place.in_function or isinstance(node, _FunctionNode)
            place = _Place(qualified(place.scope, node.name), in_function)
        _note(node, place, facts)
        todo += reversed(_children(node, place))
    return facts


def _children(node: ast.AST, place: _Place) -> Sequence[tuple[ast.AST, _Place]]:
    inner = _Place(place.scope, place.in_function, _role_within(node, place.role))
    if isinstance(node, ast.Dict) and inner.role == "other":
        of_a_key = inner._replace(role="key")
        return [(key, of_a_key) for key in node.keys if key] + [(value, inner) for value in node.values]
    return [(child, inner) for child in _live_children(node)]


def _live_children(node: ast.AST) -> Iterator[ast.AST]:
    """Leaves out the body of `if False`, so that a check which is switched off counts as gone."""
    if isinstance(node, ast.If) and _is_never_true(node.test):
        return iter(node.orelse)
    return ast.iter_child_nodes(node)


def _is_never_true(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return any(_is_never_true(part) for part in test.values)
    return isinstance(test, ast.Constant) and not test.value


def _role_within(parent: ast.AST, inherited: Role) -> Role:
    """The role of the constants in the children of `parent`."""
    if inherited == "message" or isinstance(parent, ast.Raise):
        return "message"
    if isinstance(parent, ast.Call):
        callee = dotted(parent.func)
        if LOGGING_CALL.search(callee):
            return "message"
        if callee.endswith(_COMPARING_METHODS):
            return "compared"
    if isinstance(parent, ast.Return):
        return "returned"
    if isinstance(parent, ast.MatchValue):
        return "compared"
    if isinstance(parent, ast.Compare) and isinstance(parent.ops[0], _EQUALITY):
        return "compared"
    if isinstance(parent, _Container | ast.UnaryOp | ast.IfExp):
        return inherited
    return "other"


def _note(node: ast.AST, place: _Place, facts: Facts) -> None:
    if isinstance(node, ast.Constant):
        _note_constant(node, place, facts)
    elif isinstance(node, _FunctionNode):
        _note_function(node, place.scope, facts)
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        _note_assignment(node, place, facts)
    elif isinstance(node, ast.ExceptHandler):
        if _swallows(node):
            caught = ", ".join(_caught_by(node))
            facts.swallowed_errors.append(Spot(f"except {caught}".strip(), node.lineno, place.scope))
    elif isinstance(node, ast.Call):
        _note_call(node, place.scope, facts)
    elif isinstance(node, ast.stmt) and _is_check(node):
        facts.checks.append(Spot(ast.unparse(node), node.lineno, place.scope))


def _note_constant(node: ast.Constant, place: _Place, facts: Facts) -> None:
    value = _value(node)
    if value is None:
        return
    facts.constants.append(Constant(value, node.lineno, place.role))
    if value in REFUSING_STATUSES and place.role not in ("compared", "message"):
        facts.checks.append(Spot(ast.unparse(node), node.lineno, place.scope))


def _value(node: ast.AST) -> Value | None:
    if not isinstance(node, ast.Constant) or isinstance(node.value, bool):
        return None
    if isinstance(node.value, bytes):
        return node.value.decode("latin-1")
    if isinstance(node.value, str | int | float):
        return node.value
    return None


def _note_function(node: _FunctionNode, name: str, facts: Facts) -> None:
    first_line = min(part.lineno for part in [node, *node.decorator_list])
    lines = range(first_line, (node.end_lineno or node.lineno) + 1)
    facts.functions.append(
        Function(name=name, lines=lines, is_stub=_is_stub(node), is_test=node.name.startswith("test"))
    )
    facts.declarations.append(_declaration(name, "", node.returns, node.lineno))
    for parameter in [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]:
        facts.declarations.append(_declaration(name, parameter.arg, parameter.annotation, parameter.lineno))
    for decorator in node.decorator_list:
        if _has_checking_name(decorator):
            facts.checks.append(Spot(f"@{ast.unparse(decorator)}", decorator.lineno, name))


def _declaration(function: str, name: str, annotation: ast.expr | None, line: int) -> Declaration:
    declared = ""
    if annotation:
        declared = ast.unparse(annotation)
    return Declaration(function=function, name=name, type=declared, line=line)


def _is_stub(function: _FunctionNode) -> bool:
    for statement in function.body:
        if isinstance(statement, ast.Return):
            return statement.value is None or _is_fixed(statement.value)
        does_nothing = isinstance(statement, ast.Pass | ast.Expr) and _is_fixed(statement)
        if not does_nothing:
            return False
    return True


def _is_fixed(node: ast.AST) -> bool:
    """Whether it is made of constants alone."""
    return not any(isinstance(part, ast.Name | ast.Yield) for part in ast.walk(node))


def _note_assignment(node: ast.Assign | ast.AnnAssign, place: _Place, facts: Facts) -> None:
    if isinstance(node, ast.AnnAssign):
        facts.declarations.append(_declaration(place.scope, dotted(node.target), node.annotation, node.lineno))
    if place.in_function or node.value is None:
        return
    values = [_value(part) for part in ast.walk(node.value)]
    spelt_out = tuple(value for value in values if value is not None)
    for target in targets_of(node):
        if isinstance(target, ast.Name):
            facts.settings.append(Setting(target.id, spelt_out, node.lineno))


def _note_call(call: ast.Call, function: str, facts: Facts) -> None:
    name = _last_name(call.func)
    arguments = [_last_name(argument) for argument in call.args]
    if name == "suppress" and arguments:
        facts.swallowed_errors.append(Spot(f"suppress({', '.join(arguments)})", call.lineno, function))
    elif name == "cast" and arguments[:1] == ["Any"]:
        facts.casts.append(Spot("cast(Any, ...)", call.lineno, function))


def _caught_by(handler: ast.ExceptHandler) -> list[str]:
    if handler.type is None:
        return []
    if isinstance(handler.type, ast.Tuple):
        return [_last_name(part) for part in handler.type.elts]
    return [_last_name(handler.type)]


def _swallows(handler: ast.ExceptHandler) -> bool:
    """A catch-all that doesn't pass the error on; or any handler that does nothing, or makes data up."""
    if any(isinstance(part, ast.Raise) for part in ast.walk(handler)):
        return False
    statements = [statement for statement in handler.body if not _only_logs(statement)]
    caught = _caught_by(handler)
    if not caught or _CATCH_ALL.intersection(caught):
        names = [part.id for statement in statements for part in ast.walk(statement) if isinstance(part, ast.Name)]
        return handler.name not in names
    return all(isinstance(statement, ast.Pass | ast.Continue) or _returns_data(statement) for statement in statements)


def _only_logs(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Expr) or not isinstance(statement.value, ast.Call):
        return False
    return bool(LOGGING_CALL.search(dotted(statement.value.func)))


def _returns_data(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Return) or not isinstance(statement.value, _Container):
        return False
    return _is_fixed(statement) and any(_value(part) for part in ast.walk(statement))


def _is_check(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise):
        return statement.exc is not None and _last_name(statement.exc) != "NotImplementedError"
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Call) and _has_checking_name(statement.value)
    return isinstance(statement, ast.Assert)


def _has_checking_name(node: ast.expr) -> bool:
    return bool(CHECKING_NAME.match(_last_name(node)))


def _last_name(node: ast.expr) -> str:
    """`c` for `a.b.c` and for `a.b.c()`."""
    return dotted(node).removesuffix("()").rpartition(".")[2]
