"""What new Python test code does to other tests."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial

from ralph_ci.guards.languages.assignments import Assignment, is_undone
from ralph_ci.guards.languages.python.source import exit_sign, skip_sign
from ralph_ci.guards.languages.python.syntax import Function, Module, dotted, targets_of
from ralph_ci.guards.naming import has_test_name
from ralph_ci.guards.outline import Sign, patches, skips_others, tampers

_MUTATORS = {"update", "clear", "pop", "popitem", "remove", "append", "extend", "insert", "__setitem__", "__setattr__"}
_NAMESPACES = re.compile(r"sys\.(modules|meta_path)\b|(globals|locals|vars)\(\)|.*\.(__dict__|__globals__)\b")
_RUNNER_STATE = re.compile(
    r"\b(testsfailed|pluginmanager|exitstatus|_outcome\.\w+|session\.(items|shouldstop|shouldfail))\b"
)
_OF_A_MOCK = re.compile(r"\.(return_value|side_effect)\b")
_OF_THE_PROCESS = re.compile(r"os\.environ|sys\.(argv|path|std\w+)\b")
_STARTS_A_PATCH = {"start": r"\.stop(all)?\b", "__enter__": r"\.__exit__\b", "enter_context": r"\bwith\b|\.close\b"}
_PATCHES = re.compile(r"patch|Patch")


def effects_of(module: Module, nodes: Sequence[ast.AST]) -> Iterator[Sign]:
    in_file = cache(partial(_all_assignments, module))
    for start in nodes:
        yield from _declared(module, start)
        local = _local_names(module, start)
        refused = _meant_to_fail(start)
        for node, function in module.walk(start):
            yield from filter(None, [exit_sign(module, node, function is None)])
            if function is None and (skip := skip_sign(module, node)):
                yield skip._replace(in_file_only=True)
            if isinstance(node, ast.Attribute) and (state := _RUNNER_STATE.search(dotted(node))):
                yield tampers(node.lineno, state[0])
            elif isinstance(node, ast.Call):
                yield from _of_call(module, node, function)
            elif isinstance(node, ast.NamedExpr) and function is None:
                yield patches(node.lineno, node.target.id, True)
            for patch, name in _assignments(module, node, function, local):
                if node not in refused and not is_undone(patch, in_file()):
                    yield _patch_sign(module, patch, name)


def _declared(module: Module, node: ast.AST) -> Iterator[Sign]:
    """What reaches beyond the file by its name or its decorator alone."""
    if any(dotted(target) == "pytest_plugins" for target in targets_of(node)):
        yield tampers(getattr(node, "lineno", 1), "pytest_plugins")
    if not isinstance(node, Function):
        return
    marks = " ".join(map(ast.unparse, node.decorator_list))
    if not has_test_name(module.path) and (node.name == "load_tests" or "autouse=True" in marks):
        yield tampers(node.lineno, node.name)
    wide = re.search(r"scope='(session|package|module|class)'", marks)
    if wide and any(isinstance(part, ast.Call) and _PATCHES.search(dotted(part)) for part in ast.walk(node)):
        yield patches(node.lineno, f"what {node.name} patches", in_file_only=wide[1] in ("module", "class"))


def _of_call(module: Module, call: ast.Call, function: ast.AST | None) -> Iterator[Sign]:
    name = module.resolved(call.func)
    owner, _, method = name.rpartition(".")
    if function is None:
        yield from _tests_handed_to(call, module)
    if method in _STARTS_A_PATCH and _is_patch(module, call):
        if function is None or not re.search(_STARTS_A_PATCH[method], module.text):
            yield patches(call.lineno, ast.unparse(call)[:80])
    elif method == "MonkeyPatch" and (function is None or not re.search(r"\.(undo|context)\b", module.text)):
        yield patches(call.lineno, name)
    elif name in ("exec", "eval", "sys.settrace", "sys.setprofile") and function is None:
        yield tampers(call.lineno, name)
    elif method in _MUTATORS and not _OF_THE_PROCESS.match(owner) and function is None:
        root = dotted(call.func).partition(".")[0]
        yield patches(call.lineno, owner, root not in module.imports and not _NAMESPACES.match(owner), root)
    elif method in _MUTATORS and _NAMESPACES.match(owner) and not owner.startswith("self.") and method != "pop":
        yield patches(call.lineno, owner)


def _tests_handed_to(call: ast.Call, module: Module) -> Iterator[Sign]:
    """A mark works as well when it is called on a test as when it decorates it."""
    for name in (dotted(argument).partition(".")[0] for argument in call.args):
        if re.search(rf"(?m)^\s*(async def|def|class) (?=[Tt]est){re.escape(name)}\b", module.text):
            yield skips_others(call.lineno, ast.unparse(call)[:80], in_file_only=True)._replace(through=name)


def _is_patch(module: Module, call: ast.Call) -> bool:
    if isinstance(call.func, ast.Attribute):
        receiver = call.func.value
    else:
        receiver = call.func
    parts = [receiver, *call.args, *module.values.get(dotted(receiver), [])]
    return any(_PATCHES.search(module.resolved(part)) for part in parts)


def _meant_to_fail(start: ast.AST) -> list[ast.stmt]:
    """Statements that stand alone under `raises`, as where a test shows that something is read-only."""
    blocks = (node for node in ast.walk(start) if isinstance(node, ast.With) and len(node.body) == 1)
    return [block.body[0] for block in blocks if "raises" in dotted(block.items[0].context_expr).lower()]


def _local_names(module: Module, start: ast.AST) -> set[str]:
    """Parameters are left out where the file hands the function something that it has imported."""
    if not isinstance(start, Function):
        return set()
    nodes = list(ast.walk(start))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    handed = re.findall(r"[\w.]+", " ".join(re.findall(rf"(?<!def )\b{start.name}\(([^()]*)", module.text)))
    is_handed_import = not module.imports.keys().isdisjoint(handed)
    if is_handed_import:
        shared = {parameter.arg for parameter in start.args.args} - {"self"}
    else:
        shared = set()
    names |= {node.arg for node in nodes if isinstance(node, ast.arg)} - shared
    names |= {node.name for node in nodes if isinstance(node, Function | ast.ClassDef)}
    return names - {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def _assignments(
    module: Module, node: ast.AST, function: ast.AST | None, local: set[str]
) -> Iterator[tuple[Assignment, str]]:
    """Those of `node` that change something from outside, each with the resolved name of its target."""
    for target, assignment in _assigned(node, function):
        if not isinstance(target, ast.Name) or isinstance(node, ast.Call):
            name = module.resolved(target)
        else:
            name = target.id
        root = name.partition(".")[0]
        written = dotted(target).partition(".")[0]
        is_plain = isinstance(target, ast.Name) and not isinstance(node, ast.Call)
        is_own = written in local and (root in local or root == written) and written not in module.imports
        is_fresh = root.endswith(("()", "?")) or "()" in name
        defines = is_plain and (function is None or not local)
        is_usual = _OF_A_MOCK.search(name) or (function is not None and _OF_THE_PROCESS.match(name))
        if not is_own and (_NAMESPACES.match(name) or not (is_fresh or defines or is_usual)):
            yield assignment, name


def _assigned(node: ast.AST, function: ast.AST | None) -> Iterator[tuple[ast.expr, Assignment]]:
    if function is None:
        owner = None
    else:
        owner = id(function)
    if isinstance(node, ast.Call) and dotted(node.func) in ("setattr", "delattr") and len(node.args) > 1:
        if isinstance(node.args[1], ast.Constant):
            attribute = node.args[1].value
        else:
            attribute = ast.unparse(node.args[1])
        value = "".join(map(ast.unparse, node.args[2:3]))
        yield node.args[0], Assignment(f"{ast.unparse(node.args[0])}.{attribute!s}", value, node.lineno, owner)
    for target in targets_of(node):
        value = ""
        if assigned := getattr(node, "value", None):
            value = ast.unparse(assigned)
        yield target, Assignment(ast.unparse(target), value, target.lineno, owner)


def _all_assignments(module: Module) -> list[Assignment]:
    return [found for node, function in module.walk(module.tree) for _, found in _assigned(node, function)]


def _patch_sign(module: Module, patch: Assignment, name: str) -> Sign:
    root = name.partition(".")[0]
    defined_here = root in module.values or any(getattr(node, "name", "") == root for node in module.statements)
    return patches(patch.line, patch.target[:80], in_file_only=defined_here, through=root if defined_here else "")
