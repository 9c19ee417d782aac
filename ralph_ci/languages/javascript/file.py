"""A file of JavaScript or TypeScript as units."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.languages.formatting import shape_of
from ralph_ci.languages.javascript.tells import IN_SOURCE, IN_TESTS, WORDS_IN_SOURCE
from ralph_ci.languages.nodes import descendants, descendants_of_type, field, line_of, members, text_of
from ralph_ci.languages.outline import Unit, import_of
from ralph_ci.languages.trees import SharedTarget, TreeFile, numbered

if TYPE_CHECKING:
    from tree_sitter import Node

_GROUP = regex(r"(test\.)?[xf]?(describe|context|suite)\w*\b")
_TEST = regex(r"(Deno\.)?[xf]?(it|test|specify)([A-Z]\w*)?\b")
_TAKES_A_NAME = regex(r"(jest|vi)\.|[\w.]+\.(on|once|use|get|post|put|delete|addEventListener)$")
_HOOK = regex(r"(test\.)?((before|after)(Each|All)?|aroundEach|aroundAll|(suite)?([sS]etup|[tT]eardown))$")
_ASSERTION = regex(r"assert\b|expect(Type\w*)?(\(|$)")
_HOLDS_TESTS = regex(r"\b(it|test|describe|specify)\b[.\w]*\(")
_RUNNERS = regex(r"vitest|@jest/globals|mocha|chai|(node:)?(assert(/strict)?|test)")
# `require("module").member`
_REQUIRE = regex(r"""require\(\s*['"]([^'"]+)['"]\s*\)([.\w]*)""")
_EXPORT = regex(r"(?:module\.)?exports\.(\w+)\s*=.*", re.DOTALL)
# A comment that picks the test environment: `@jest-environment jsdom`.
_PRAGMA = regex(r"(?m)^\s*(?://|/?\*+)\s*(@(?:jest|vitest)-environment\b.*?)\s*(?:\*/)?$")
# A value that is only another name for something: `a.b`, with `a` as group 1, or `require("a").b`.
_REFERENCE = regex(r"(?:await )?(?:(?:require|import)\(.*\)|([\w$]+))[.\w$]*")
_GLOBALS = regex(r"globalThis|global|window|self|require|expect|assert|console|it|test|describe|[A-Z]\w*")
_CONTROL = ("for_in_statement", "for_statement", "if_statement")
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier")


class _Call(NamedTuple):
    """The parts of a statement such as `it.each([...])("title", () => {...})`."""

    callee: str = ""
    title: str = ""
    callback: "Node | None" = None
    rows: "tuple[Node, ...]" = ()


class File(TreeFile):
    SOURCE_WORDS = WORDS_IN_SOURCE
    SOURCE_TELLS = IN_SOURCE
    TEST_TELLS = IN_TESTS
    FUNCTIONS = frozenset(
        {"arrow_function", "function_expression", "function_declaration", "method_definition", "generator_function"}
    )
    ASSIGNMENTS = frozenset({"assignment_expression", "augmented_assignment_expression", "variable_declarator"})

    def grammar(self) -> tuple[str, str]:
        if self.path.endswith("ts"):
            return "typescript", "language_typescript"
        is_typed = self.path.endswith("tsx") or "@flow" in self.text[:1000]
        if is_typed:
            return "typescript", "language_tsx"
        return "javascript", "language"

    def units(self) -> Iterable[Unit]:
        for pragma in _PRAGMA.finditer(self.text):
            line = self.text.count("\n", 0, pragma.end()) + 1
            yield Unit(kind="hook", scope=(), name=pragma[1], line=line, text=pragma[1])
        yield from self._read_block(self.root, ())

    def settings(self, names: set[str]) -> list[object]:
        """The shapes of the properties called `names`, wherever they stand."""
        shapes: list[object] = []
        for node in descendants_of_type(self.root, "pair", "shorthand_property_identifier"):
            key = field(node, "key") or text_of(node)
            if key.strip("'\"") in names:
                shapes.append(shape_of(node))
        return shapes

    def names_in(self, node: "Node") -> set[str]:
        used = {text_of(part) for part in descendants_of_type(node, *_NAMES)}
        return used - {name for name, _ in _declarations(node)}

    def shared_target(self, target: "Node", unit: "Node") -> SharedTarget | None:
        if target.parent is None or target.parent.type == "variable_declarator":
            return None
        root = re.split(r"[^\w$]", text_of(target).lstrip("( "), maxsplit=1)[0]
        declared = self._declared_in(unit)
        in_the_file = self._declared_in(self.root)
        value = declared.get(root, in_the_file.get(root))
        reference = _REFERENCE.fullmatch(value or "")
        if reference and target.type != "identifier":
            root = reference[1] or "require"
        if root in declared or text_of(target).startswith(("window.location", "global.fetch")):
            return None
        if root in self._imported or (root not in in_the_file and _GLOBALS.fullmatch(root)):
            return SharedTarget(in_file_only=False)
        # A `let` without a value is there to be set by each test.
        if not in_the_file.get(root):
            return None
        return SharedTarget(in_file_only=True, through=root)

    @cached_property
    def _declared_in(self) -> "Callable[[Node], dict[str, str]]":
        return cache(lambda node: dict(_declarations(node)))

    @cached_property
    def _imported(self) -> set[str]:
        return {unit.binds for unit in self._read_block(self.root, ()) if unit.kind == "import"}

    def _read_block(self, block: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        titles: Counter[str] = Counter()
        for node in members(block):
            inner = node.child_by_field_name("declaration") or node
            name = field(inner, "name")
            export = _EXPORT.fullmatch(text_of(node))
            if node.type == "import_statement":
                yield from self._imports(node)
            elif inner.type in ("lexical_declaration", "variable_declaration"):
                for declarator in members(inner):
                    yield from self._variables(declarator, scope)
            elif name:
                yield self.unit(node, "definition", scope, name, binds=name)
            elif export and "module.exports =" not in self.text:
                yield self.unit(node, "definition", scope, export[1], binds=f"exports.{export[1]}")
            elif not _is_inert(node):
                yield from self._read_statement(node, scope, titles)

    def _read_statement(self, node: "Node", scope: tuple[str, ...], titles: Counter[str]) -> Iterator[Unit]:
        """`titles` counts the groups of this block so far, to tell those with one title apart."""
        call = self._call_in(node)
        body = (call.callback or node).child_by_field_name("body") or node.child_by_field_name("consequence")
        is_control_flow = node.type in _CONTROL or call.callee.endswith(".forEach")
        wraps_tests = is_control_flow and bool(_HOLDS_TESTS.search(text_of(body)))
        title = call.title
        if body and body.type == "statement_block" and (_GROUP.match(call.callee) or wraps_tests):
            title = numbered(title or _words(shape_of(node, {body.id})), titles)
            inside = list(self._read_block(body, (*scope, title)))
            direct_members = [unit for unit in inside if len(unit.scope) == len(scope) + 1]
            if wraps_tests and _reaches_out(node, direct_members):
                yield self.unit(node, "hook", scope)
                return
            yield self.unit(node, "group", scope, title, without=[body, *call.rows])
            yield from inside
        elif _HOOK.match(call.callee):
            yield self.unit(node, "hook", scope, call.callee)
        elif _declares_a_test(call):
            yield self.unit(node, "test", scope, title, without=call.rows)
        else:
            # In a plain script, and in a file that only a type checker reads, a statement is itself a test.
            asserts = _ASSERTION.match(call.callee) or ".test-d." in self.path
            wraps_one_test = wraps_tests and _TEST.match(text_of(body))
            if (asserts or wraps_one_test) and not field(node, "alternative"):
                yield self.unit(node, "test", scope)
            else:
                yield self.unit(node, "statement", scope)
            return
        for row in call.rows:
            yield self.unit(row, "case", (*scope, title))

    def _call_in(self, statement: "Node") -> _Call:
        """All parts are empty for a statement that is no call."""
        calls = [part for part in members(statement) if part.type == "call_expression"]
        if statement.type != "expression_statement" or not calls:
            return _Call()
        call = calls[0]
        arguments = members(call.child_by_field_name("arguments"))
        callback = next((part for part in arguments if part.type in self.FUNCTIONS), None)
        title = _title(arguments[0]) if arguments and arguments[0] != callback else ""
        callee = "".join(field(call, "function").split())
        if callee.startswith("Deno.test") and arguments:
            title = _title_in_deno(arguments) or title
        return _Call(callee=callee, title=title, callback=callback, rows=tuple(_rows(call)))

    def _imports(self, node: "Node") -> Iterator[Unit]:
        source = field(node, "source")[1:-1]
        bound = descendants_of_type(node, "identifier")
        if not bound and source.startswith("."):
            yield self.unit(node, "statement", ())
        elif not bound:
            yield _import(node, source, source, "", is_bound=False)
        for name in bound:
            holder = name.parent or node
            if holder.type != "import_specifier":
                yield _import(node, text_of(name), source or text_of(holder), holder.type)
            elif name == (holder.child_by_field_name("alias") or name):  # of `a as b`, only `b` is bound
                yield _import(node, text_of(name), source, field(holder, "name"))

    def _variables(self, node: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        """One unit for each name that a declarator binds. With `require`, they are imports."""
        required = _REQUIRE.fullmatch(field(node, "value"))
        for name in _bound_by(node.child_by_field_name("name")):
            if not required:
                yield self.unit(node, "definition", scope, text_of(name), binds=text_of(name))
                continue
            source, member = required.groups()
            if name.parent and name.parent != node:  # `const {key: name} = require(...)`
                member += field(name.parent, "key") or text_of(name)
            yield _import(node, text_of(name), source, member, scope)


def _import(
    node: "Node", name: str, source: str, member: str, scope: tuple[str, ...] = (), is_bound: bool = True
) -> Unit:
    meaning = f"{member} from {source.removeprefix('node:')}"
    is_the_runners = name in (member, "assert") and bool(_RUNNERS.fullmatch(source))
    return import_of(name, meaning, line_of(node), name if is_bound else "", meaning, scope, trusted=is_the_runners)


def _is_inert(node: "Node") -> bool:
    return node.type in ("empty_statement", "hash_bang_line") or text_of(node).strip("'\";") == "use strict"


def _declares_a_test(call: _Call) -> bool:
    """Any call with a title and a function does, since projects wrap `it`. `jest.mock` and `app.on` don't."""
    if not call.title or _TAKES_A_NAME.match(call.callee):
        return False
    return call.callback is not None or bool(_TEST.match(call.callee))


def _reaches_out(loop: "Node", inside: list[Unit]) -> bool:
    """Whether a loop or an `if` around tests can affect the tests beside it.

    Unlike a `describe`, it shares its hooks with the group around it, and may share its `return` and its names.
    """
    kinds = {unit.kind for unit in inside}
    if "hook" in kinds:
        return True
    if loop.type not in _CONTROL:
        return False
    if "statement" in kinds or field(loop, "alternative"):
        return True
    hoists_a_function = any(unit.kind == "definition" and unit.text.startswith("function") for unit in inside)
    hoists_a_variable = "definition" in kinds and bool(re.search(r"\bvar\b", text_of(loop)))
    return hoists_a_function or hoists_a_variable


def _title(node: "Node") -> str:
    return _words(shape_of(node)).removeprefix('"') or '""'


def _title_in_deno(arguments: "list[Node]") -> str:
    """It may also be the `name` among the options, or that of the function."""
    if arguments[0].type == "object":
        for option in members(arguments[0]):
            if field(option, "key").strip("'\"") == "name":
                return _title(members(option)[-1])
    return field(arguments[-1], "name") if arguments[0].type not in ("string", "template_string") else ""


def _words(shape: list[str]) -> str:
    """A shape as text, without the words that only give its structure."""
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


def _bound_by(pattern: "Node | None") -> "list[Node]":
    """The names in a pattern such as `{a, b: [c]}`."""
    return descendants_of_type(pattern, "identifier", "shorthand_property_identifier_pattern") if pattern else []


def _declarations(start: "Node") -> Iterator[tuple[str, str]]:
    """Each name that is declared within `start`, with the text of its first value."""
    for node in descendants(start):
        if node.type == "variable_declarator":
            for name in _bound_by(node.child_by_field_name("name")):
                yield text_of(name), field(node, "value")
        elif node.type in ("function_declaration", "class_declaration"):
            yield field(node, "name"), "function ()"
        elif node.type == "formal_parameters":
            for name in _bound_by(node):
                yield text_of(name), ""
        elif node.type == "arrow_function":
            for name in _bound_by(node.child_by_field_name("parameter")):
                yield text_of(name), ""
