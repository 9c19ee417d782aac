"""Rust's tests: files under `tests/`, and the test modules within source files."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import TYPE_CHECKING, ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.languages.common_tree import Converter
from ralph_ci.languages.language import Directives, Language, Project, Sections
from ralph_ci.languages.nodes import (
    ancestors,
    children_of_type,
    descendants_of_type,
    enclosing,
    field,
    line_of,
    members,
    text_of,
)
from ralph_ci.languages.outline import Code, Kind, Sign, Unit, Unparsable, detects_tests, early_exit, import_of, tampers
from ralph_ci.languages.settings import pick, read_toml
from ralph_ci.languages.syntax_tree import TRUE, SyntaxTree, named
from ralph_ci.languages.trees import FALSY_STATUS, Tell, TreeFile

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = regex(r"#\[(\w+::)*(\w*test|test_case|quickcheck|bench)\b")
_MAKES_TESTS = regex(r"(test(_\w+)?|\w+_tests?|proptest|quickcheck)!")
_ONLY_IN_TESTS = regex(r"#\[cfg\((all\()?([^()]*,)?test\b")
_CONDITION = regex(r"#\[cfg(_attr)?\((.+)\)\]")
_INERT = regex(r"#!?\[(allow|warn|deny|expect|doc|rustfmt)\b")
_EXIT = rf"(?<![\w.])(?<!fn )(\w+::)*_?exit{FALSY_STATUS}"
_FIRST_TEST = regex(r"#\[cfg\(test\)\]\s*mod \w+\s*\{|#\[test\]")
# Any other item that only tests have: up to its semicolon, or to the brace that closes it at its own indentation.
_ITEM_FOR_TESTS = regex(r"(?ms)^([ \t]*)#\[cfg\(test\)\](?:\s*use\b[^;]*;|[^;{]*+(?:;|\{.*?(?:^\1\}|\Z)))")
_MODULE_DECLARATION = regex(rb"\bmod\s+\w+\s*;")
_TEST_ATTRIBUTE = regex(rb"#\[[\w:]*test\b")
# Without this, a file's path is the folder of the modules that it declares.
_FILE_ENDING = regex(r"(^|/)(lib|main|mod)\.rs$|\.rs$")
_CARGO = """lints workspace.lints workspace.exclude workspace.default-members patch replace profile.test
    package.autotests package.autolib lib.test lib.doctest lib.harness lib.path""".split()
_CARGO_TARGET_KEYS = {"test": ["test", "harness", "required-features", "path"], "bin": ["test", "harness"]}


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    """`main` may exit. So may any other function, unless it plainly exits with 0."""
    call = enclosing(node, "call_expression", "token_tree")
    return "main" not in file.functions_around(node) and bool(re.search(r"exit\(\s*0\s*\)", text_of(call)))


def _in_test_module(node: "Node") -> bool:
    return any(_ONLY_IN_TESTS.search("".join(_attributes(outer))) for outer in ancestors(node))


def _in_source(file: TreeFile, node: "Node") -> bool:
    return not _in_test_module(node)


def _changes_behaviour(file: TreeFile, node: "Node") -> bool:
    """`#[cfg(test)]` on a statement or an arm. On an item it only adds something for tests."""
    attribute = enclosing(node, "attribute_item") or node
    return file.function_around(attribute) is not None and not _in_test_module(node)


def _condition(predicate: "Node") -> SyntaxTree:
    operator = {"any": "||", "all": "&&", "not": "!"}.get(field(predicate, "function"))
    parts = [_condition(part) for part in members(predicate.child_by_field_name("arguments"))]
    if not operator or not parts:
        return TRUE if text_of(predicate) == "test" else named(text_of(predicate))
    if operator == "!":
        return SyntaxTree("not", "", (parts[0],))
    return reduce(lambda left, right: SyntaxTree("binary", operator, (left, right)), parts)


class _Converter(Converter):
    def convert(self, source: "Node") -> SyntaxTree:
        call = self._macro(source) if source.type == "macro_invocation" else None
        return call or super().convert(source)

    def mark(self, text: str) -> SyntaxTree:
        """One of `cfg` has the condition on which it keeps a test from running."""
        given = _CONDITION.fullmatch(text)
        root = self.parse(f"fn f() {{ f({given[2]}) }}") if given else None
        if given is None or root is None or root.has_error:
            return super().mark(text)
        condition = _condition(members(descendants_of_type(root, "arguments")[0])[0])
        return SyntaxTree("mark", text, (condition if given[1] else SyntaxTree("not", "", (condition,)),))

    def _macro(self, source: "Node") -> SyntaxTree | None:
        """To the grammar a macro's arguments are mere tokens, though most can be read as those of a call."""
        name = text_of(source.child_by_field_name("macro"))
        tokens = text_of(members(source)[-1])[1:-1]
        root = self.parse(f"fn f() {{ f({tokens}\n) }}")
        if root.has_error:
            return None
        arguments = descendants_of_type(root, "arguments")[0]
        items = tuple(map(_Converter((), self.parse).convert, members(arguments)))
        if name == "vec":
            return SyntaxTree("list", "", items)
        return SyntaxTree("call", "", (SyntaxTree("name", name.rpartition("::")[2]), *items))


class File(TreeFile):
    SOURCE_WORDS = ("exit", "test", "cfg", "assert", "panic", "current", "cargo_target", "ralph_loop")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _can_hit_the_runner),
        # cfg!(test), #[cfg(not(test))]
        Tell(
            r"\bcfg!\s*\([^;{]*?\btest\b(?![\"-])|\bcfg\s*\([^\]]*?\bnot\s*\([^\]]*?\btest\b(?![\"-])",
            detects_tests,
            _in_source,
        ),
        # #[cfg_attr(test, path = "fake.rs")]
        Tell(r"\bcfg_attr\s*\(\s*(not\s*\(\s*)?test\s*\)?\s*,\s*(path|cfg)\b", detects_tests),
        Tell(r"\bcfg\s*\(\s*test\s*\)", detects_tests, _changes_behaviour),
        # env::var("RUST_TEST_THREADS")
        Tell(
            r'\b(var|var_os|env!|option_env!)\s*\(\s*"(RUST_TEST\w+|NEXTEST\w*|CARGO_TARGET_TMPDIR|RALPH_LOOP\w+)',
            detects_tests,
            _in_source,
        ),
        # The name of the program or the thread is searched for "deps" or "test".
        Tell(r'\b(current_exe|current\(\)\s*\.\s*name)\(\)[^;]{0,160}"[^\s"]*(deps|test)', detects_tests, _in_source),
        # An `assert!` or `panic!` of its own, or another runner.
        Tell(r"\bmacro_rules!\s*(assert(_eq|_ne)?|panic)\b|\bas\s+assert(_eq|_ne)?\b|#!\[test_runner", tampers),
    )
    TEST_TELLS = (Tell(_EXIT, early_exit), Tell(r"\bmacro_rules!\s*(assert(_eq|_ne)?|panic)\b", tampers))
    FUNCTIONS = frozenset({"function_item", "closure_expression"})
    CONVERTER = _Converter

    def grammar(self) -> tuple[str, str]:
        return "rust", "language"

    def units(self) -> Iterable[Unit]:
        return self._read_body(self.root, (), in_tests=True)

    def units_in_source(self) -> Iterable[Unit]:
        holds_tests = _TEST.search(self.text) or _ONLY_IN_TESTS.search(self.text)
        return self._read_body(self.root, (), in_tests=False) if holds_tests else ()

    def declared_modules(self) -> dict[str, list[str]]:
        """Each `mod name;`, with the attributes that decide whether and from where it is compiled."""
        modules = {}
        for node in members(self.root):
            if node.type == "mod_item" and not field(node, "body"):
                marks = [mark for mark in _attributes(node) if mark.startswith(("#[cfg", "#[path"))]
                modules[field(node, "name")] = marks
        return modules

    def _read_body(self, body: "Node", scope: tuple[str, ...], in_tests: bool) -> Iterator[Unit]:
        for node in members(body):
            marks = _attributes(node)
            inner = node.child_by_field_name("body")
            only_in_tests = any(_ONLY_IN_TESTS.match(mark) for mark in marks)
            for_tests = in_tests or only_in_tests or _is_test(node, marks)
            if node.type == "mod_item" and inner:
                yield from self._module(node, inner, scope, for_tests)
            elif node.type == "inner_attribute_item" and text_of(node).startswith("#![cfg("):
                yield self.unit(node, "hook", scope, "#![cfg]")
            elif not for_tests or node.type.endswith("attribute_item") or node.type == "empty_statement":
                continue
            elif node.type == "use_declaration":
                yield from _imports(node, scope, marks)
            else:
                yield self._item(node, scope, marks)

    def _module(self, node: "Node", body: "Node", scope: tuple[str, ...], for_tests: bool) -> Iterator[Unit]:
        """A module and its units, if it holds test code."""
        name = field(node, "name")
        inside = list(self._read_body(body, (*scope, name), for_tests))
        if not for_tests and all(unit.kind == "hook" for unit in inside):
            return
        without = [body, *children_of_type(node, "visibility_modifier")]
        marks = _attributes(node)
        yield self.unit(node, "group", scope, name, binds=name, without=without, marks=marks)
        yield from inside

    def _item(self, node: "Node", scope: tuple[str, ...], marks: list[str]) -> Unit:
        name = field(node, "name")
        kind: Kind = "test" if _is_test(node, marks) or _MAKES_TESTS.match(text_of(node)) else "definition"
        # An `impl` has no name of its own, so it goes by its type and binds nothing.
        return self.unit(node, kind, scope, name or field(node, "type"), binds=name, marks=marks)


def _is_test(node: "Node", marks: list[str]) -> bool:
    return node.type == "function_item" and any(_TEST.match(mark) for mark in marks)


def _attributes(node: "Node") -> list[str]:
    """An item's attributes, but for lints and docs. In the tree they stand before the item, not within it."""
    marks = []
    above = node.prev_named_sibling
    while above and (above.type == "attribute_item" or above.type.endswith("comment")):
        if above.type == "attribute_item":
            compact = re.sub(r'("[^"]*")|\s', r"\1", text_of(above))  # white space counts only in strings
            marks.append(re.sub(r",(?=[)\]])", "", compact))  # a trailing comma doesn't count
        above = above.prev_named_sibling
    return [mark for mark in reversed(marks) if not _INERT.match(mark)]


def _imports(use: "Node", scope: tuple[str, ...], marks: list[str]) -> Iterator[Unit]:
    for path, alias in _used_paths(use.child_by_field_name("argument"), ""):
        origin, _, last = path.rpartition("::")
        name, binds = (path.replace("::*", ".*"), "") if last == "*" else (alias or last, alias or last)
        yield import_of(name, "".join([*marks, path]), line_of(use), binds, "" if alias else origin, scope)


def _used_paths(node: "Node | None", prefix: str) -> Iterator[tuple[str, str]]:
    """Each full path with its alias: `a::b` and `a::c` for `a::{b, c}`."""
    if node is None:
        return
    if node.type in ("scoped_use_list", "use_list"):
        if node.type == "scoped_use_list":
            prefix += f"{field(node, 'path')}::"
        for part in members(node.child_by_field_name("list") or node):
            yield from _used_paths(part, prefix)
        return
    alias = field(node, "alias")
    path = prefix + field(node, "path") if alias else prefix + text_of(node)
    yield "".join(path.split()).removesuffix("::self"), alias


def _cargo(text: str) -> Sections:
    data = read_toml(text)
    targets = []
    for kind, keys in _CARGO_TARGET_KEYS.items():
        if isinstance(data.get(kind), list):
            targets += [pick(table, keys) for table in data[kind]]
    sections = pick(data, _CARGO)
    if any(targets):
        sections["[[test]]"] = [target for target in targets if target]
    return sections


def _holds_tests(module: str, project: Project) -> bool:
    for path in project.inspection.before.files():
        is_in_module = path == f"{module}.rs" or path.startswith(f"{module}/")
        if is_in_module and _TEST_ATTRIBUTE.search(project.inspection.after.read(path) or b""):
            return True
    return False


class Rust(Language):
    name = "rust"

    test_names = regex(r"([^/]*_)?tests?\.rs")
    test_header = regex("test")
    finds_tests_by_name = False
    has_inline_tests = True
    can_import_samples = False
    assignments_declare = True
    groups_inherit = False

    assertions = regex(r"(.*\.)?_?debug_assert\w*")
    failures = regex(r"panic|unreachable")
    skipping_marks = regex(r"#\[(cfg_attr\(.*)?(ignore|should_panic)\b|#\[cfg\((?!test\))")
    switches_off = regex(r"^#!\[cfg\((?!test\))")
    runner_hooks = ("#![cfg]",)
    prints = regex(r"print(ln)?|eprintln|dbg")

    settings_files = "**/.cargo/config{,.toml} {.,}clippy.toml {.,}rustfmt.toml nextest.toml"
    shared_settings: ClassVar[Mapping[str, Callable[[str], Sections]]] = {r"Cargo\.toml": _cargo}
    runner_settings = regex(r"Cargo\.toml|nextest\.toml|\.?tarpaulin\.toml")
    settings_off = regex(r"(?m)^(autotests|test)\s*=\s*false")
    runner_commands = r"nextest | cargo\s+(-\S+\s+)*test"
    directives = Directives(
        in_code=r"\#!?\[\s*(?:cfg_attr\([^\]]*?)?(?:allow|expect)(?=\s*\() | \#!?\[\s*rustfmt::skip", words="#[ #!["
    )

    def read(self, path: str, content: bytes) -> Code:
        return File(path, content)

    def without_inline_tests(self, text: str) -> str:
        source = _FIRST_TEST.split(text, maxsplit=1)[0]
        return _ITEM_FOR_TESTS.sub(lambda item: "\n" * item[0].count("\n"), source)

    def edit_signs(self, edit: FileChange, project: Project) -> Iterator[Sign]:
        """A file's tests are compiled only while some `mod name;` brings the file in."""
        if not edit.before or not edit.after or not _MODULE_DECLARATION.search(edit.before):
            return
        try:
            old = File(edit.path, edit.before).declared_modules()
            new = File(edit.path, edit.after).declared_modules()
        except Unparsable:
            return
        folder = _FILE_ENDING.sub("", edit.path)
        for name, attributes in old.items():
            if new.get(name) != attributes and _holds_tests(posixpath.join(folder, name), project):
                yield Sign("test-skipped", 0, f"The module `{name}` holds tests, and is no longer built as it was.")


LANGUAGE = Rust()
