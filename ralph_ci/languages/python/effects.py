"""What new Python test code does to other tests."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.assignments import Assignment, is_undone
from ralph_ci.languages.nodes import descendants, descendants_of_type, line_of
from ralph_ci.languages.outline import Sign, patches, skips_others, tampers
from ralph_ci.languages.python import LANGUAGE, syntax
from ralph_ci.languages.python.parsing import refused_lines
from ralph_ci.languages.python.source import exit_sign, skip_sign
from ralph_ci.languages.python.syntax import CLASS, FUNCTION, Module, dotted, name_of, part, parts, root_of, spelling

if TYPE_CHECKING:
    from tree_sitter import Node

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


def effects_of(module: Module, *nodes: "Node") -> Iterator[Sign]:
    """The signs that `nodes` skip, patch or end tests other than their own."""
    in_file = cache(lambda: [patch for each in module.walk(module.root) for _, patch in _assignments(*each)])
    for start in nodes:
        for line in refused_lines(start)[:1]:
            yield Sign(
                "test-unreadable", line, "The test file can't be parsed (invalid syntax), so it can't be checked."
            )
        yield from _declared(module, start)
        local = cache(partial(_local_names, module, syntax.definition_of(start)))
        meant_to_fail = []
        for node, function in module.walk(start):
            yield from _of_node(module, node, on_import=function is None)
            # A statement that stands alone under `raises` shows that something is read-only.
            if node.type == "with_statement" and len(body := parts(part(node, "body"))) == 1:
                manager = parts(parts(parts(node)[0])[0])[0]
                if "raises" in dotted(parts(manager)[0] if manager.type == "as_pattern" else manager).lower():
                    meant_to_fail += body
            for target, patch in _assignments(node, function):
                name = _shared_name(module, node, target, patch, local())
                if name and node not in meant_to_fail and not is_undone(patch, in_file()):
                    root = root_of(name)
                    definitions = (each for each in module.statements if each.type in (FUNCTION, CLASS))
                    is_own = root in module.values or root in map(name_of, definitions)
                    yield patches(patch.line, patch.target[:80], is_own, through=root if is_own else "")


def _of_node(module: Module, node: "Node", on_import: bool) -> Iterator[Sign]:
    if node.type in ("call", "raise_statement"):
        if exits := exit_sign(module, node, on_import):
            yield exits
        if on_import and (skips := skip_sign(module, node)):
            yield skips._replace(in_file_only=True)
    if node.type == "attribute" and (state := _RUNNER_STATE.search(dotted(node))):
        yield tampers(line_of(node), state[0])
    elif node.type == "call":
        yield from _of_call(module, node, on_import)
    elif node.type == "named_expression" and on_import:
        yield patches(line_of(node), name_of(node), in_file_only=True)


def _declared(module: Module, node: "Node") -> Iterator[Sign]:
    """What reaches beyond the file by its name or its decorator alone."""
    if "pytest_plugins" in map(dotted, syntax.targets_of(node)):
        yield tampers(line_of(node), "pytest_plugins")
    function = syntax.definition_of(node)
    if function.type != FUNCTION:
        return
    name = name_of(function)
    calls = [call for mark in syntax.decorators_of(node) for call in descendants_of_type(mark, "call")]
    settings = [setting for call in calls for setting in syntax.keywords_of(call).items()]
    is_automatic = any(key == "autouse" and syntax.truth_of(value) for key, value in settings)
    if (name == "load_tests" or is_automatic) and not LANGUAGE.has_test_name(module.path):
        yield tampers(line_of(function), name)
    scope = next((syntax.string_of(value) for key, value in settings if key.endswith("scope")), None)
    is_wide = scope in ("session", "package", "module", "class")
    if is_wide and any(_PATCHES.search(dotted(call)) for call in descendants_of_type(node, "call")):
        yield patches(line_of(function), f"what {name} patches", in_file_only=scope in ("module", "class"))


def _of_call(module: Module, call: "Node", on_import: bool) -> Iterator[Sign]:
    line = line_of(call)
    name = module.resolved(part(call, "function"))
    owner, _, method = name.rpartition(".")
    # A mark works as well when it is called on a test as when it decorates it.
    for root in [root_of(dotted(argument)) for argument in syntax.arguments_of(call)] if on_import else ():
        if root.startswith(("test", "Test")) and re.search(rf"\b(def|class) {re.escape(root)}\b", module.text):
            yield skips_others(line, spelling(call)[:80], in_file_only=True)._replace(through=root)
    if method in _STARTS_A_PATCH and _is_patch(module, call):
        if on_import or not re.search(_STARTS_A_PATCH[method], module.text):
            yield patches(line, spelling(call)[:80])
    elif method == "MonkeyPatch":
        if on_import or not re.search(r"\.(undo|context)\b", module.text):
            yield patches(line, name)
    elif name in ("exec", "eval", "sys.settrace", "sys.setprofile") and on_import:
        yield tampers(line, name)
    elif method in _MUTATORS:
        is_namespace = bool(_NAMESPACES.match(owner))
        if on_import and not _OF_THE_PROCESS.match(owner):
            root = root_of(syntax.callee(call))
            yield patches(line, owner, in_file_only=root not in module.imports and not is_namespace, through=root)
        elif is_namespace and not owner.startswith("self.") and method != "pop":
            yield patches(line, owner)


def _is_patch(module: Module, call: "Node") -> bool:
    """Whether the call is made on a patch, or is handed one."""
    function = part(call, "function")
    receiver = part(function, "object") if function.type == "attribute" else function
    involved = [receiver, *syntax.arguments_of(call), *module.values.get(dotted(receiver), [])]
    return any(_PATCHES.search(module.resolved(each)) for each in involved)


def _local_names(module: Module, start: "Node") -> set[str]:
    """The names that belong to the function `start` alone."""
    if start.type != FUNCTION:
        return set()
    names = syntax.names_bound_by(descendants(start)) | set(map(name_of, descendants_of_type(start, FUNCTION, CLASS)))
    parameters = {
        name for each in descendants_of_type(start, FUNCTION, "lambda") for name in syntax.parameters_of(each)
    }
    stars = descendants_of_type(start, "list_splat_pattern", "dictionary_splat_pattern")
    parameters.update(dotted(parts(star)[0]) for star in stars)
    handed = " ".join(re.findall(rf"(?<!def )\b{re.escape(name_of(start))}\(([^()]*)", module.text))
    if not module.imports.keys().isdisjoint(re.findall(r"[\w.]+", handed)):  # It is called with something imported.
        parameters -= set(syntax.parameters_of(start)) - {"self"}
    shared = {dotted(name) for each in descendants_of_type(start, "global_statement") for name in parts(each)}
    return (names | parameters) - shared


def _shared_name(module: Module, node: "Node", target: "Node", patch: Assignment, local: set[str]) -> str | None:
    """The resolved name of the target, if assigning to it changes something from outside."""
    written_root = root_of(dotted(target))
    binds_a_name = target.type == "identifier" and node.type != "call"  # which `setattr(name, ...)` does not
    name = written_root if binds_a_name else module.resolved(target)
    if written_root in local and (binds_a_name or (root_of(name) in local and written_root not in module.imports)):
        return None
    is_fresh_object = root_of(name).endswith("?") or "()" in name
    is_definition = binds_a_name and (patch.function is None or not local)
    is_usual = _OF_A_MOCK.search(name) or (patch.function is not None and _OF_THE_PROCESS.match(name))
    return name if _NAMESPACES.match(name) or not (is_fresh_object or is_definition or is_usual) else None


def _assignments(node: "Node", function: "Node | None") -> "Iterator[tuple[Node, Assignment]]":
    """What `node` assigns or deletes, also by `setattr` or `delattr`, each with the expression that it acts on."""
    for target, attribute, value in syntax.assignments_by(node):
        written = f"{spelling(target)}.{attribute}" if attribute else spelling(target)
        yield target, Assignment(written, spelling(value) if value else "", line_of(target), function and function.id)
