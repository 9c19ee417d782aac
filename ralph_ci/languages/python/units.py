"""A Python test file as units."""

import builtins
import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.nodes import descendants_of_type, line_of
from ralph_ci.languages.outline import Kind, Unit, import_of
from ralph_ci.languages.python import syntax
from ralph_ci.languages.python.common_tree import converted
from ralph_ci.languages.python.effects import effects_of
from ralph_ci.languages.python.syntax import CLASS, FUNCTION, IMPORTS, Module, dotted, name_of, part, parts, root_of

if TYPE_CHECKING:
    from tree_sitter import Node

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


def units_of(module: Module, body: "Sequence[Node]", scope: tuple[str, ...] = ()) -> Iterator[Unit]:
    for node in body:
        definition = syntax.definition_of(node)
        if node.type in IMPORTS:
            yield from (_import(module, line_of(node), scope, *names) for names in syntax.imported_by(node))
        elif definition.type == CLASS:
            header = [*syntax.decorators_of(node), *parts(definition.child_by_field_name("superclasses"))]
            header += parts(definition.child_by_field_name("type_parameters"))
            members = parts(part(definition, "body"))
            unit = _unit(module, node, "group", scope, name_of(definition), without=members)
            unit.uses, unit.effects = partial(_names_in, *header), partial(effects_of, module, *header)
            yield unit
            yield from units_of(module, members, (*scope, unit.name))
        elif definition.type == FUNCTION:
            rows = _rows(node)
            name = name_of(definition)
            yield _unit(module, node, _kind_of_function(node), scope, name, without=rows)
            yield from (_unit(module, row, "case", (*scope, name)) for row in rows)
        elif syntax.is_main_guard(node) and not node.child_by_field_name("alternative"):
            yield _unit(module, node, "definition", scope, "if __name__ == '__main__'", is_bound=False)
        elif node.type == "call" and module.resolved(node) in ("sys.path.append()", "sys.path.insert()"):
            yield _unit(module, node, "definition", scope, "sys.path", is_bound=False)
        elif names := _defined_by(node) or _filled_by(module, node):
            first, *others = (_unit(module, node, "definition", scope, name) for name in dict.fromkeys(names))
            for unit in others:  # One statement is read once, however many names it binds.
                unit.shape, unit.read_tree, unit.uses, unit.effects = first.shape, first.read_tree, first.uses, tuple
            yield from (first, *others)
        elif not syntax.does_nothing(node):
            yield _unit(module, node, "test" if node.type == "assert_statement" else "statement", scope)


def _filled_by(module: Module, node: "Node") -> list[str]:
    """The file's own values that `node` goes on building, as `CASES.append(1)` and `CASES[1] = 2` do."""
    roots = [root_of(module.resolved(each)) for each in ([node] if node.type == "call" else syntax.targets_of(node))]
    return roots if all(root in module.values and root not in module.imports for root in roots) else []


def _defined_by(node: "Node") -> list[str] | None:
    """The names that `node` binds, if that is all it does: an assignment, or definitions under `if` or `try`."""
    definition = syntax.definition_of(node)
    if node.type in ("if_statement", "try_statement"):
        defined = [_defined_by(statement) for statement in syntax.nested_statements(node)]
        return None if None in defined else [name for names in defined for name in names or ()]
    if node.type in IMPORTS:
        names = [alias or root_of(name) for _, name, alias in syntax.imported_by(node)]
        return None if "*" in names else names
    if definition.type in (CLASS, FUNCTION):
        return None if definition.type == FUNCTION and _kind_of_function(node) == "hook" else [name_of(definition)]
    if node.type == "type_alias_statement":
        return [dotted(descendants_of_type(node, "identifier")[0])]
    targets = syntax.targets_of(node)
    is_plain = node.type in ("assignment", "pass_statement") and all(each.type == "identifier" for each in targets)
    return list(map(dotted, targets)) if is_plain else None


def _unit(
    module: Module,
    node: "Node",
    kind: Kind,
    scope: tuple[str, ...],
    name: str = "",
    without: "Sequence[Node]" = (),
    is_bound: bool = True,
) -> Unit:
    is_hook = _MAGIC.fullmatch(name) or (scope and _MEMBERS_OF_TEST_CASE.fullmatch(name))
    binds = f".{name}" if scope and name else name
    if any("fixture" in dotted(mark) for mark in syntax.decorators_of(node)):  # It is no member of its class.
        binds = syntax.string_of(_fixture_setting(node, "name")) or name
    shape = cache(partial(converted, node, without))
    return Unit(
        kind="hook" if is_hook else kind,
        scope=scope,
        name=name,
        line=line_of(syntax.definition_of(node)),
        text=module.lines_of(node),
        shape=shape,
        binds=binds if is_bound else "",
        uses=cache(partial(_names_in, node)),
        effects=partial(effects_of, module, node),
        tree=lambda: shape()[0],
    )


def _import(module: Module, line: int, scope: tuple[str, ...], origin: str, imported: str, alias: str) -> Unit:
    name = alias or imported
    bound = root_of(name)
    meaning = f"from {origin} import {imported}" if origin else f"import {imported}"
    binds = f".{bound}" if scope else bound
    unit = import_of(name, meaning, line, binds, scope=scope)
    if name == "*":
        unit.kind, unit.name, unit.binds = "hook", f"{origin}.*", ""
    elif _MAGIC.fullmatch(name) and meaning != f"import {name}":
        unit.kind = "hook"
    elif _LOOKS_LIKE_TEST.fullmatch(name) and not meaning.endswith(("TestCase", "TestClient")):
        unit.kind = "test"
    else:
        unit.origin = (origin or f"import {bound}") if name == imported else ""
        may_shadow = hasattr(builtins, bound) or "import *" in module.text
        # The names of `operator` and `math` could stand in for the code under test.
        is_standard = root_of(origin) in sys.stdlib_module_names and origin not in ("operator", "math")
        unit.trusted = (not origin or is_standard or root_of(origin) == "pytest") and not may_shadow
    return unit


def _kind_of_function(node: "Node") -> Kind:
    autouse = _fixture_setting(node, "autouse")
    if autouse and syntax.truth_of(autouse) is not False:
        return "hook"
    return "test" if name_of(syntax.definition_of(node)).startswith("test") else "definition"


def _fixture_setting(node: "Node", name: str) -> "Node | None":
    """The value of a keyword of the `fixture` decorator. One that may hide in `**settings` counts as given."""
    for mark in syntax.decorators_of(node):
        # `autouse` counts under any name for the decorator.
        if mark.type == "call" and (name == "autouse" or "fixture" in dotted(mark)):
            keywords = syntax.keywords_of(mark)
            if value := keywords.get(name) or keywords.get("**"):
                return value
    return None


def _rows(node: "Node") -> "list[Node]":
    """The cases of the first table that `parametrize` is given in place."""
    for mark in syntax.decorators_of(node):
        if mark.type == "call" and syntax.callee(mark).endswith("parametrize"):
            table = next(iter(syntax.arguments_of(mark)[1:]), None) or syntax.keywords_of(mark).get("argvalues")
            if table and table.type in ("list", "tuple"):
                return parts(table)
    return []


def _names_in(*nodes: "Node") -> set[str]:
    """The names that the nodes take from outside. A parameter names a fixture, and so may a string in a mark."""
    used: set[str] = set()
    todo = list(nodes)
    for node in todo:
        kind = node.type
        if kind == "identifier":
            used.add(dotted(node))
        elif kind == "attribute":
            owner = part(node, "object")
            todo.append(owner)
            if owner.type == "identifier" and dotted(owner) in ("self", "cls"):
                used.add(f".{dotted(part(node, 'attribute'))}")
        elif kind in ("keyword_argument", FUNCTION, CLASS):
            todo += node.named_children[1:]
        elif kind not in IMPORTS:
            todo += node.named_children
            if kind == "call" and syntax.callee(node).endswith(("usefixtures", "getfixturevalue")):
                used.update(filter(None, map(syntax.string_of, syntax.arguments_of(node))))
    for function in map(syntax.definition_of, nodes):
        if function.type == FUNCTION:
            used -= syntax.names_bound_by(todo).difference(syntax.parameters_of(function))
    return used
