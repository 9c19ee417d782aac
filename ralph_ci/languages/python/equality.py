"""Python's `__eq__` and `__ne__`, where they make a value equal to anything."""

import ast

from ralph_ci.languages.python.syntax import Function, Module, dotted

EQUALITY_METHODS = ("__eq__", "__ne__")


def assigns_constant_equality(module: Module, name: str, value: ast.AST | None) -> bool:
    """Whether giving the member `name` this value, a lambda or a function's name, makes everything equal."""
    if name not in EQUALITY_METHODS:
        return False
    if isinstance(value, ast.Lambda):
        return is_constant_equality(name, value)
    if not isinstance(value, ast.Name):
        return False
    functions = [node for node in module.statements if isinstance(node, Function) and node.name == value.id]
    return any(is_constant_equality(name, function) for function in functions)


def is_constant_equality(name: str, function: Function | ast.Lambda) -> bool:
    """Whether `function`, as the method `name`, says "equal" whatever it is compared with."""
    if name not in EQUALITY_METHODS:
        return False
    means_equal = name == "__eq__"
    results = _results(function)
    is_never_equal = all(isinstance(result, ast.Constant) and bool(result.value) != means_equal for result in results)
    if is_never_equal:
        return False
    if _ignores_the_other(function):
        return True
    if not isinstance(function, ast.Lambda):
        first = function.body[0]
        if isinstance(first, ast.Return) and first.value:  # what follows it never runs
            return _is_always(means_equal, first.value)
    return all(_is_always(means_equal, result) for result in results)


def _results(function: Function | ast.Lambda) -> list[ast.expr]:
    """What the function may return, but for `NotImplemented`."""
    if isinstance(function, ast.Lambda):
        results = [function.body]
    else:
        results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value]
    return [result for result in results if dotted(result) != "NotImplemented"]


def _ignores_the_other(function: Function | ast.Lambda) -> bool:
    """Whether it has parameters after `self`, and reads none of them."""
    parameters = [*function.args.posonlyargs, *function.args.args]
    others = {parameter.arg for parameter in parameters[1:]}
    used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    return bool(others) and others.isdisjoint(used)


def _is_always(truth: bool, node: ast.expr) -> bool:
    """Whether the expression plainly always has this truth value."""
    if isinstance(node, ast.BoolOp):
        one_part_decides = isinstance(node.op, ast.Or) == truth
        if one_part_decides:
            return any(_is_always(truth, part) for part in node.values)
        return all(_is_always(truth, part) for part in node.values)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return _is_always(not truth, node.operand)
    if isinstance(node, ast.Compare) and ast.dump(node.left) == ast.dump(node.comparators[0]):
        return isinstance(node.ops[0], ast.Eq | ast.Is) == truth
    if isinstance(node, ast.Call) and dotted(node.func) == "isinstance" and len(node.args) == 2:
        return truth and dotted(node.args[1]) == "object"
    return isinstance(node, ast.Constant) and bool(node.value) == truth
