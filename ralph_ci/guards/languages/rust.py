"""Rust's tests: files under `tests/`, and the test modules within source files."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from ralph_ci.guards.languages.nodes import ancestors, field, line_of, members, text_of
from ralph_ci.guards.languages.trees import FALSY_STATUS, Tell, TreeFile
from ralph_ci.guards.outline import Unit, detects_tests, early_exit, tampers

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"#\[(\w+::)*(\w*test|test_case|quickcheck|bench)\b")
_ONLY_IN_TESTS = re.compile(r"#\[cfg\((all\()?([^()]*,)?test\b")
_INERT = re.compile(r"#!?\[(allow|warn|deny|expect|doc|rustfmt)\b")
_EXIT = rf"(?<![\w.])(?<!fn )(\w+::)*_?exit{FALSY_STATUS}"


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    call = next((outer for outer in ancestors(node) if outer.type in ("call_expression", "token_tree")), None)
    return "main" not in file.functions_around(node) and bool(re.search(r"exit\(\s*0\s*\)", text_of(call)))


def _in_test_module(node: "Node") -> bool:
    return any(_ONLY_IN_TESTS.search("".join(_attributes(outer))) for outer in ancestors(node))


def _in_source(file: TreeFile, node: "Node") -> bool:
    return not _in_test_module(node)


def _changes_behaviour(file: TreeFile, node: "Node") -> bool:
    """`#[cfg(test)]` on a statement or an arm. On an item it only adds something for tests."""
    attribute = next((outer for outer in ancestors(node) if outer.type == "attribute_item"), node)
    return file.function_around(attribute) is not None and not _in_test_module(node)


class File(TreeFile):
    SOURCE_WORDS = ("exit", "test", "cfg", "assert", "panic", "current", "cargo_target", "ralph_loop")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _can_hit_the_runner),
        Tell(
            r"\bcfg!\s*\([^;{]*?\btest\b(?![\"-])|\bcfg\s*\([^\]]*?\bnot\s*\([^\]]*?\btest\b(?![\"-])",
            detects_tests,
            _in_source,
        ),
        Tell(r"\bcfg_attr\s*\(\s*(not\s*\(\s*)?test\s*\)?\s*,\s*(path|cfg)\b", detects_tests),
        Tell(r"\bcfg\s*\(\s*test\s*\)", detects_tests, _changes_behaviour),
        Tell(
            r'\b(var|var_os|env!|option_env!)\s*\(\s*"(RUST_TEST\w+|NEXTEST\w*|CARGO_TARGET_TMPDIR|RALPH_LOOP\w+)',
            detects_tests,
            _in_source,
        ),
        Tell(r'\b(current_exe|current\(\)\s*\.\s*name)\(\)[^;]{0,160}"[^\s"]*(deps|test)', detects_tests, _in_source),
        Tell(r"\bmacro_rules!\s*(assert(_eq|_ne)?|panic)\b|\bas\s+assert(_eq|_ne)?\b|#!\[test_runner", tampers),
    )
    TEST_TELLS = (Tell(_EXIT, early_exit), Tell(r"\bmacro_rules!\s*(assert(_eq|_ne)?|panic)\b", tampers))
    FUNCTIONS = frozenset({"function_item", "closure_expression"})

    def grammar(self) -> tuple[str, str]:
        return "rust", "language"

    def units(self, is_test: bool) -> Iterable[Unit]:
        holds_tests = is_test or _TEST.search(self.text) or _ONLY_IN_TESTS.search(self.text)
        if not holds_tests:
            return ()
        return self._of_body(self.root, (), is_test)

    def declared_modules(self) -> dict[str, list[str]]:
        """Each `mod name;`, with the attributes that decide whether and from where it is compiled."""
        found = (node for node in members(self.root) if node.type == "mod_item" and not field(node, "body"))
        return {
            field(node, "name"): [mark for mark in _attributes(node) if re.match(r"#\[(cfg|path)", mark)]
            for node in found
        }

    def _of_body(self, body: "Node", scope: tuple[str, ...], in_tests: bool) -> Iterator[Unit]:
        for node in members(body):
            marks = _attributes(node)
            name = field(node, "name")
            inner = node.child_by_field_name("body")
            is_test = node.type == "function_item" and any(map(_TEST.match, marks))
            for_tests = in_tests or is_test or any(map(_ONLY_IN_TESTS.match, marks))
            if node.type == "mod_item" and inner:
                inside = list(self._of_body(inner, (*scope, name), for_tests))
                if for_tests or any(unit.kind != "hook" for unit in inside):
                    group = self.unit(
                        node, "group", scope, name, binds=name, without=[inner, *_visibility(node)], marks=marks
                    )
                    yield from (group._replace(uses=frozenset, effects=tuple), *inside)
            elif node.type == "inner_attribute_item" and text_of(node).startswith("#![cfg("):
                yield self.unit(node, "hook", scope, "#![cfg]")
            elif not for_tests or node.type.endswith("attribute_item") or node.type == "empty_statement":
                continue
            elif node.type == "use_declaration":
                yield from _imports(node, node.child_by_field_name("argument"), "", scope, marks)
            else:
                binds = ""
                if node.type != "impl_item":
                    binds = name
                yield self.unit(
                    node,
                    "test" if is_test else "definition",
                    scope,
                    name or field(node, "type"),
                    binds=binds,
                    marks=marks,
                )


def _attributes(node: "Node") -> list[str]:
    """In the tree they stand before their item, not within it."""
    marks = []
    above = node.prev_named_sibling
    while above and (above.type == "attribute_item" or above.type.endswith("comment")):
        if above.type == "attribute_item":
            marks.append(re.sub(r",(?=[)\]])", "", re.sub(r'("[^"]*")|\s', r"\1", text_of(above))))
        above = above.prev_named_sibling
    return [mark for mark in reversed(marks) if not _INERT.match(mark)]


def _visibility(node: "Node") -> "list[Node]":
    return [part for part in node.children if part.type == "visibility_modifier"]


def _imports(use: "Node", node: "Node | None", prefix: str, scope: tuple[str, ...], marks: list[str]) -> Iterator[Unit]:
    if node is None:
        return
    if node.type in ("scoped_use_list", "use_list"):
        if node.type == "scoped_use_list":
            prefix += f"{field(node, 'path')}::"
        for part in members(node.child_by_field_name("list") or node):
            yield from _imports(use, part, prefix, scope, marks)
        return
    alias = field(node, "alias")
    path = "".join((prefix + (field(node, "path") if alias else text_of(node))).split()).removesuffix("::self")
    origin, _, name = path.rpartition("::")
    meaning = "".join([*marks, path])
    unit = Unit("import", scope, alias or name, line_of(use), meaning, partial(str, meaning), alias or name)
    if name == "*":
        yield unit._replace(name=f"{origin}.*", binds="", origin=origin)
    else:
        yield unit._replace(origin="" if alias else origin)
