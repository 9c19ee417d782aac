"""What new Python test code does to other tests."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial

from ralph_ci.core.regex import regex
from ralph_ci.languages.assignments import Assignment, is_undone
from ralph_ci.languages.outline import Sign, patches, skips_others, tampers
from ralph_ci.languages.python import LANGUAGE
from ralph_ci.languages.python.source import exit_sign, skip_sign
from ralph_ci.languages.python.syntax import Function, Module, dotted, root_of, targets_of

_MUTATORS = {"update", "clear", "pop", "popitem", "remove", "append", "extend", "insert", "__setitem__", "__setattr__"}
# The tables through which any name can be replaced.
_NAMESPACES = regex(r"sys\.(modules|meta_path)\b|(globals|locals|vars)\(\)|.*\.(__dict__|__globals__)\b")
_RUNNER_STATE = regex(
    r"\b(testsfailed|pluginmanager|exitstatus|_outcome\.\w+|session\.(items|shouldstop|shouldfail))\b"
)
_OF_A_MOCK = regex(r"\.(return_value|side_effect)\b")
_OF_THE_PROCESS = regex(r"os\.environ|sys\.(argv|path|std\w+)\b")
# Each method that starts a patch, with what would end it.
_STARTS_A_PATCH = {"start": r"\.stop(all)?\b", "__enter__": r"\.__exit__\b", "enter_context": r"\bwith\b|\.close\b"}
_PATCHES = regex(r"patch|Patch")


def effects_of(module: Module, nodes: Sequence[ast.AST]) -> Iterator[Sign]:
    """The signs that `nodes` skip, patch or end tests other than their own."""
    all_assignments = cache(partial(_all_assignments, module))
    for start in nodes:
        yield from _declared(module, start)
        local = _local_names(module, start)
        meant_to_fail = _meant_to_fail(start)
        for node, function in module.walk(start):
            yield from _of_node(module, node, function)
            if node in meant_to_fail:
                continue
            for patch, name in _shared_assignments(module, node, function, local):
                if not is_undone(patch, all_assignments()):
                    yield _patch_sign(module, patch, name)


def _of_node(module: Module, node: ast.AST, function: ast.AST | None) -> Iterator[Sign]:
    on_import = function is None
    if exits := exit_sign(module, node, on_import):
        yield exits
    if on_import and (skips := skip_sign(module, node)):
        yield skips._replace(in_file_only=True)
    if isinstance(node, ast.Attribute):
        if state := _RUNNER_STATE.search(dotted(node)):
            yield tampers(node.lineno, state[0])
    elif isinstance(node, ast.Call):
        yield from _of_call(module, node, on_import)
    elif isinstance(node, ast.NamedExpr) and on_import:
        yield patches(node.lineno, node.target.id, in_file_only=True)


def _declared(module: Module, node: ast.AST) -> Iterator[Sign]:
    """What reaches beyond the file by its name or its decorator alone."""
    if any(dotted(target) == "pytest_plugins" for target in targets_of(node)):
        yield tampers(getattr(node, "lineno", 1), "pytest_plugins")
    if not isinstance(node, Function):
        return
    marks = " ".join(map(ast.unparse, node.decorator_list))
    if not LANGUAGE.has_test_name(module.path) and (node.name == "load_tests" or "autouse=True" in marks):
        yield tampers(node.lineno, node.name)
    wide_scope = re.search(r"scope='(session|package|module|class)'", marks)
    if wide_scope and any(isinstance(part, ast.Call) and _PATCHES.search(dotted(part)) for part in ast.walk(node)):
        yield patches(node.lineno, f"what {node.name} patches", in_file_only=wide_scope[1] in ("module", "class"))


def _of_call(module: Module, call: ast.Call, on_import: bool) -> Iterator[Sign]:
    name = module.resolved(call.func)
    owner, _, method = name.rpartition(".")
    if on_import:
        yield from _tests_handed_to(call, module)
    if method in _STARTS_A_PATCH and _is_patch(module, call):
        if on_import or not re.search(_STARTS_A_PATCH[method], module.text):
            yield patches(call.lineno, ast.unparse(call)[:80])
    elif method == "MonkeyPatch":
        if on_import or not re.search(r"\.(undo|context)\b", module.text):
            yield patches(call.lineno, name)
    elif name in ("exec", "eval", "sys.settrace", "sys.setprofile") and on_import:
        yield tampers(call.lineno, name)
    elif method in _MUTATORS:
        is_namespace = bool(_NAMESPACES.match(owner))
        if on_import and not _OF_THE_PROCESS.match(owner):
            root = root_of(dotted(call.func))
            yield patches(
                call.lineno, owner, in_file_only=root not in module.imports and not is_namespace, through=root
            )
        elif is_namespace and not owner.startswith("self.") and method != "pop":
            yield patches(call.lineno, owner)


def _tests_handed_to(call: ast.Call, module: Module) -> Iterator[Sign]:
    """A mark works as well when it is called on a test as when it decorates it."""
    for argument in call.args:
        name = root_of(dotted(argument))
        is_test = re.search(rf"(?m)^\s*(async def|def|class) (?=[Tt]est){re.escape(name)}\b", module.text)
        if is_test:
            yield skips_others(call.lineno, ast.unparse(call)[:80], in_file_only=True)._replace(through=name)


def _is_patch(module: Module, call: ast.Call) -> bool:
    """Whether the call is made on a patch, or is handed one."""
    receiver = call.func
    if isinstance(receiver, ast.Attribute):
        receiver = receiver.value
    parts = [receiver, *call.args, *module.values.get(dotted(receiver), [])]
    return any(_PATCHES.search(module.resolved(part)) for part in parts)


def _meant_to_fail(start: ast.AST) -> list[ast.stmt]:
    """Statements that stand alone under `raises`, as where a test shows that something is read-only."""
    blocks = (node for node in ast.walk(start) if isinstance(node, ast.With) and len(node.body) == 1)
    return [block.body[0] for block in blocks if "raises" in dotted(block.items[0].context_expr).lower()]


def _local_names(module: Module, start: ast.AST) -> set[str]:
    """The names that belong to the function `start` alone."""
    if not isinstance(start, Function):
        return set()
    shared_parameters = {parameter.arg for parameter in start.args.args} - {"self"}
    if shared_parameters and not _is_handed_an_import(module, start):
        shared_parameters = set()
    names = set()
    declared_global = set()
    for node in ast.walk(start):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg) and node.arg not in shared_parameters:
            names.add(node.arg)
        elif isinstance(node, Function | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Global):
            declared_global.update(node.names)
    return names - declared_global


def _is_handed_an_import(module: Module, function: Function) -> bool:
    """Whether the file calls `function` with something that it has imported."""
    argument_lists = re.findall(rf"(?<!def )\b{function.name}\(([^()]*)", module.text)
    arguments = re.findall(r"[\w.]+", " ".join(argument_lists))
    return any(argument in module.imports for argument in arguments)


def _shared_assignments(
    module: Module, node: ast.AST, function: ast.AST | None, local: set[str]
) -> Iterator[tuple[Assignment, str]]:
    """The assignments of `node` that change something from outside, each with the resolved name of its target."""
    for target, assignment in _assignments(node, function):
        written_root = root_of(dotted(target))
        # In `setattr(name, ...)`, it is not the name that is bound.
        binds_a_name = isinstance(target, ast.Name) and not isinstance(node, ast.Call)
        name = written_root if binds_a_name else module.resolved(target)
        root = root_of(name)
        if written_root in local and root in local and written_root not in module.imports:
            continue
        is_fresh_object = root.endswith("?") or "()" in name
        is_definition = binds_a_name and (function is None or not local)
        is_usual = _OF_A_MOCK.search(name) or (function is not None and _OF_THE_PROCESS.match(name))
        is_harmless = is_fresh_object or is_definition or is_usual
        if _NAMESPACES.match(name) or not is_harmless:
            yield assignment, name


def _assignments(node: ast.AST, function: ast.AST | None) -> Iterator[tuple[ast.expr, Assignment]]:
    """What `node` assigns or deletes, each with the expression that it acts on."""
    function_id = None
    if function is not None:
        function_id = id(function)
    if isinstance(node, ast.Call) and dotted(node.func) in ("setattr", "delattr") and len(node.args) > 1:
        yield node.args[0], _dynamic_assignment(node, function_id)
    for target in targets_of(node):
        value = ""
        if assigned := getattr(node, "value", None):
            value = ast.unparse(assigned)
        yield target, Assignment(target=ast.unparse(target), value=value, line=target.lineno, function=function_id)


def _dynamic_assignment(call: ast.Call, function_id: int | None) -> Assignment:
    """A call of `setattr` or `delattr`, as the statement that it stands for."""
    owner, attribute, *values = call.args
    name = str(attribute.value) if isinstance(attribute, ast.Constant) else ast.unparse(attribute)
    value = ""
    if values:
        value = ast.unparse(values[0])
    return Assignment(target=f"{ast.unparse(owner)}.{name}", value=value, line=call.lineno, function=function_id)


def _all_assignments(module: Module) -> list[Assignment]:
    assignments = []
    for node, function in module.walk(module.tree):
        assignments += [assignment for _, assignment in _assignments(node, function)]
    return assignments


def _patch_sign(module: Module, patch: Assignment, name: str) -> Sign:
    root = root_of(name)
    defined_here = root in module.values or any(getattr(node, "name", "") == root for node in module.statements)
    if defined_here:
        return patches(patch.line, patch.target[:80], in_file_only=True, through=root)
    return patches(patch.line, patch.target[:80])
