"""Jest, Vitest and Mocha, in JavaScript and TypeScript."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from ralph_ci.guards.languages.javascript_tells import IN_SOURCE, IN_TESTS, WORDS_IN_SOURCE
from ralph_ci.guards.languages.nodes import (
    descendants,
    field,
    line_of,
    members,
    shape_of,
    text_of,
)
from ralph_ci.guards.languages.trees import TreeFile
from ralph_ci.guards.outline import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_GROUP = re.compile(r"(test\.)?[xf]?(describe|context|suite)\w*\b")
_TEST = re.compile(r"[xf]?(it|test|specify)([A-Z]\w*)?\b")
_HOOK = re.compile(r"(test\.)?((before|after)(Each|All)?|aroundEach|aroundAll|(suite)?([sS]etup|[tT]eardown))$")
_ASSERTION = re.compile(r"assert\b|expect(Type\w*)?(\(|$)")
_HOLDS_TESTS = re.compile(r"\b(it|test|describe|specify)\b[.\w]*\(")
_RUNNERS = re.compile(r"vitest|@jest/globals|mocha|chai|(node:)?(assert(/strict)?|test)")
_REQUIRE = re.compile(r"""require\(\s*['"]([^'"]+)['"]\s*\)([.\w]*)""")
_EXPORT = re.compile(r"(?:module\.)?exports\.(\w+)\s*=.*", re.DOTALL)
_PRAGMA = re.compile(r"(?m)^\s*(?://|/?\*+)\s*(@(?:jest|vitest)-environment\b.*?)\s*(?:\*/)?$")
_REFERENCE = re.compile(r"(?:await )?(?:(?:require|import)\(.*\)|([\w$]+))[.\w$]*")
_GLOBALS = re.compile(r"globalThis|global|window|self|require|expect|assert|console|it|test|describe|[A-Z]\w*")
_CONTROL = ("for_in_statement", "for_statement", "if_statement")
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier")


class File(TreeFile):
    SOURCE_WORDS = WORDS_IN_SOURCE
    SOURCE_TELLS = IN_SOURCE
    TEST_TELLS = IN_TESTS
    FUNCTIONS = frozenset(
        "arrow_function function_expression function_declaration method_definition generator_function".split()
    )
    ASSIGNMENTS = frozenset({"assignment_expression", "augmented_assignment_expression", "variable_declarator"})

    def grammar(self) -> tuple[str, str]:
        if self.path.endswith("ts"):
            return "typescript", "language_typescript"
        is_typed = self.path.endswith("tsx") or "@flow" in self.text[:1000]
        if is_typed:
            return ("typescript", "language_tsx")
        return ("javascript", "language")

    def units(self, is_test: bool) -> Iterable[Unit]:
        if not is_test:
            return
        for pragma in _PRAGMA.finditer(self.text):
            yield Unit(
                "hook", (), pragma[1], self.text.count("\n", 0, pragma.end()) + 1, pragma[1], partial(str, pragma[1])
            )
        yield from self._of_block(self.root, ())

    def settings(self, names: set[str]) -> list[object]:
        """The shapes of the properties called `names`, wherever they stand."""
        keyed = (node for node in descendants(self.root) if node.type in ("pair", "shorthand_property_identifier"))
        return [shape_of(node) for node in keyed if (field(node, "key") or text_of(node)).strip("'\"") in names]

    def names_in(self, node: "Node") -> set[str]:
        used = {text_of(part) for part in descendants(node) if part.type in _NAMES}
        return used - {name for name, _ in _declarations(node)}

    def shared_target(self, target: "Node", unit: "Node") -> tuple[bool, str] | None:
        if target.parent is None or target.parent.type == "variable_declarator":
            return None
        root = re.split(r"[^\w$]", text_of(target).lstrip("( "), maxsplit=1)[0]
        declared = dict(_declarations(unit))
        value = declared.get(root, self._declared.get(root))
        if value and target.type != "identifier" and (reference := _REFERENCE.fullmatch(value)):
            root = reference[1] or "require"
        if root in declared or text_of(target).startswith(("window.location", "global.fetch")):
            return None
        if root in self._imported or (root not in self._declared and _GLOBALS.fullmatch(root)):
            return False, ""
        # A `let` without a value is there to be set by each test.
        if not self._declared.get(root):
            return None
        return (True, root)

    @cached_property
    def _declared(self) -> dict[str, str]:
        return dict(_declarations(self.root))

    @cached_property
    def _imported(self) -> set[str]:
        return {unit.binds for unit in self._of_block(self.root, ()) if unit.kind == "import"}

    def _of_block(self, block: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        titles: Counter[str] = Counter()
        for node in members(block):
            inner = node.child_by_field_name("declaration") or node
            if node.type == "import_statement":
                yield from self._imports(node)
            elif inner.type in ("lexical_declaration", "variable_declaration"):
                yield from (unit for part in members(inner) for unit in self._variables(part, scope))
            elif name := field(inner, "name"):
                yield self.unit(node, "definition", scope, name, binds=name)
            elif (export := _EXPORT.fullmatch(text_of(node))) and "module.exports =" not in self.text:
                yield self.unit(node, "definition", scope, export[1], binds=f"exports.{export[1]}")
            elif node.type not in ("empty_statement", "hash_bang_line") and text_of(node).strip("'\";") != "use strict":
                yield from self._of_statement(node, scope, titles)

    def _of_statement(self, node: "Node", scope: tuple[str, ...], titles: Counter[str]) -> Iterator[Unit]:
        call = next((part for part in members(node) if part.type == "call_expression"), None)
        callee = ""
        if call and node.type == "expression_statement":
            callee = "".join(field(call, "function").split())
        if call and callee:
            arguments = members(call.child_by_field_name("arguments"))
        else:
            arguments = []
        callback = next((part for part in arguments if part.type in self.FUNCTIONS), None)
        body = (callback or node).child_by_field_name("body") or node.child_by_field_name("consequence")
        title = ""
        if arguments and arguments[0] != callback:
            title = _title(arguments[0])
        if call and callee:
            rows = _rows(call)
        else:
            rows = []
        repeats = (node.type in _CONTROL or callee.endswith(".forEach")) and _HOLDS_TESTS.search(text_of(body))
        if body and body.type == "statement_block" and (_GROUP.match(callee) or repeats):
            title = title or _words(shape_of(node, {body.id}))
            titles[title] += 1
            title += f" #{titles[title]}" * (titles[title] > 1)
            inside = list(self._of_block(body, (*scope, title)))
            if repeats and _reaches_out(node, [unit for unit in inside if len(unit.scope) == len(scope) + 1]):
                yield self.unit(node, "hook", scope)
                return
            group = self.unit(node, "group", scope, title, without=[body, *rows])
            yield group._replace(uses=lambda: set().union(*map(self.names_in, _beside(node, body))))
            yield from inside
        elif _HOOK.match(callee):
            yield self.unit(node, "hook", scope, callee)
        elif title and (callback or _TEST.match(callee)) and not callee.startswith(("jest.", "vi.")):
            yield self.unit(node, "test", scope, title, without=rows)
        else:
            # In a plain script, and in a file that only a type checker reads, a statement is itself a test.
            is_test = _ASSERTION.match(callee) or ".test-d." in self.path or (repeats and _TEST.match(text_of(body)))
            yield self.unit(node, "test" if is_test and not field(node, "alternative") else "statement", scope)
            return
        yield from (self.unit(row, "case", (*scope, title)) for row in rows)

    def _imports(self, node: "Node") -> Iterator[Unit]:
        source = field(node, "source")[1:-1]
        bound = [part for part in descendants(node) if part.type == "identifier" and part.parent]
        if not bound and source.startswith("."):
            yield self.unit(node, "statement", ())
        elif not bound:
            yield _import(node, source, source, "")._replace(binds="")
        for name in bound:
            holder = name.parent or node
            if holder.type != "import_specifier":
                yield _import(node, text_of(name), source or text_of(holder), holder.type)
            elif name == (holder.child_by_field_name("alias") or name):
                yield _import(node, text_of(name), source, field(holder, "name"))

    def _variables(self, node: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        required = _REQUIRE.fullmatch(field(node, "value"))
        for name in _bound_by(node.child_by_field_name("name")):
            if required:
                holder = name.parent or node
                if holder == node:
                    member = ""
                else:
                    member = field(holder, "key") or text_of(name)
                yield _import(node, text_of(name), required[1], required[2] + member)._replace(scope=scope)
            else:
                yield self.unit(node, "definition", scope, text_of(name), binds=text_of(name))


def _import(node: "Node", name: str, source: str, member: str) -> Unit:
    meaning = f"{member} from {source.removeprefix('node:')}"
    trusted = bool(_RUNNERS.fullmatch(source)) and (member == name or name == "assert")
    return Unit("import", (), name, line_of(node), meaning, lambda: meaning, name, origin=meaning, trusted=trusted)


def _reaches_out(loop: "Node", inside: list[Unit]) -> bool:
    """A loop or an `if` is no `describe`: its hooks are those of the group around it, and so may be its `return`."""
    if any(unit.kind == "hook" for unit in inside):
        return True
    hoists = any(unit.kind == "definition" and unit.text.startswith("function") for unit in inside)
    is_more_than_tests = hoists or field(loop, "alternative") or any(unit.kind == "statement" for unit in inside)
    declares_var = re.search(r"\bvar\b", text_of(loop)) and any(unit.kind == "definition" for unit in inside)
    return loop.type in _CONTROL and bool(is_more_than_tests or declares_var)


def _title(node: "Node") -> str:
    return _words(shape_of(node)).removeprefix('"') or '""'


def _words(shape: list[str]) -> str:
    return " ".join(word for word in shape if word[0] not in "()")


def _rows(call: "Node") -> "list[Node]":
    """The cases of `each([...])`."""
    each = call.child_by_field_name("function")
    if not each or not field(each, "function").endswith((".each", ".for")):
        return []
    tables = members(each.child_by_field_name("arguments"))
    if tables and tables[0].type == "array":
        return members(tables[0])
    return []


def _beside(node: "Node", body: "Node") -> "Iterator[Node]":
    """The parts of `node` that lie outside `body`."""
    for part in node.named_children:
        if part.start_byte > body.start_byte or part.end_byte < body.end_byte:
            yield part
        elif part != body:
            yield from _beside(part, body)


def _bound_by(pattern: "Node | None") -> "list[Node]":
    parts: Iterable[Node] = ()
    if pattern:
        parts = descendants(pattern)
    return [part for part in parts if part.type in ("identifier", "shorthand_property_identifier_pattern")]


def _declarations(start: "Node") -> Iterator[tuple[str, str]]:
    """Each name that is declared within `start`, with the text of its first value."""
    for node in descendants(start):
        if node.type == "variable_declarator":
            yield from ((text_of(name), field(node, "value")) for name in _bound_by(node.child_by_field_name("name")))
        elif node.type in ("function_declaration", "class_declaration"):
            yield field(node, "name"), "function ()"
        elif node.type in ("formal_parameters", "arrow_function"):
            pattern: Node | None = node.child_by_field_name("parameter")
            if node.type == "formal_parameters":
                pattern = node
            yield from ((text_of(name), "") for name in _bound_by(pattern))
