"""A file of C# as units, and as the tree that all languages share."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.languages.common_tree import Converter, expectation
from ralph_ci.languages.csharp import ROW_NAMES, TEST_NAMES
from ralph_ci.languages.nodes import children_of_type, descendants_of_type, field, line_of, members, text_of
from ralph_ci.languages.outline import Kind, Unit, detects_tests, early_exit, import_of
from ralph_ci.languages.syntax_tree import SyntaxTree, dotted, named, node
from ralph_ci.languages.trees import FALSY_STATUS, Tell, TreeFile

if TYPE_CHECKING:
    from tree_sitter import Node

_HOOK = regex(r"\w*(SetUp|TearDown|Initialize|Cleanup)")
_HOOK_NAME = regex(r"(Dispose|Initialize)(Async)?")
_TYPES = {"class_declaration", "record_declaration", "struct_declaration"}
_STRINGS = {"verbatim_string_literal", "raw_string_literal", "string_content"}
_WRAPPERS = {"collection_element", "expression_element", "attribute_argument", "implicit_array_creation_expression"}
# These change nothing of what a test demands.
_PLAIN_MODIFIERS = {"public", "async", "sealed", "readonly", "partial", "static"}
_EXIT = rf"\bEnvironment\s*\.\s*Exit{FALSY_STATUS}"


class _Converter(Converter):
    KINDS: ClassVar[Mapping[str, str]] = {
        **Converter.KINDS,
        **dict.fromkeys(("initializer_expression", "collection_expression"), "list"),
        **dict.fromkeys(("constructor_declaration", "local_function_statement"), "function"),
        "arrow_expression_clause": "block",
        "array_creation_expression": "composite_literal",
    }

    def is_left_out(self, part: "Node", parent: "Node") -> bool:
        if part.type == "modifier":
            return text_of(part) in _PLAIN_MODIFIERS
        is_a_note = part.type.startswith("preproc") and part.type not in ("preproc_if", "preproc_elif", "preproc_else")
        return is_a_note or part == parent.child_by_field_name("returns") or super().is_left_out(part, parent)

    def convert(self, source: "Node") -> SyntaxTree:
        kind = source.type
        parts = self._members(source)
        text = text_of(source) if len(parts) < 4 else ""
        if leaf := _leaf(source, text):
            return leaf
        if kind == "prefix_unary_expression" and text.startswith("!"):
            return node("not", *self._all(parts))
        if kind == "attribute_argument" and len(parts) == 2:
            return node("keyword", *self._all(parts))
        if len(parts) == 1 and (kind in _WRAPPERS or (kind == "postfix_unary_expression" and text.endswith("!"))):
            return self.convert(parts[0])
        if kind == "local_declaration_statement" and parts:
            return _with_its_assertions(self.convert(parts[-1]))
        if kind == "assignment_expression" and source.parent and source.parent.type == "initializer_expression":
            return node("pair", *self._all(parts))
        if kind == "attribute":
            return node("call", named(_attribute_name(source)), *self._all(members(parts[1]) if parts[1:] else ()))
        if kind == "invocation_expression" and len(parts) == 2:
            return _invocation(self.convert(parts[0]), self._all(self._members(parts[1])))
        if kind in ("object_creation_expression", "implicit_object_creation_expression"):
            given = [each for part in parts for each in (members(part) if part.type == "argument_list" else [part])]
            return node("call", *([named("new")] if kind.startswith("implicit") else ()), *self._all(given))
        return super().convert(source)


def _leaf(source: "Node", text: str) -> SyntaxTree | None:
    kind = source.type
    if kind in _STRINGS:
        return SyntaxTree("string", text_of(source))
    if kind == "real_literal" or (kind == "prefix_unary_expression" and re.fullmatch(r"-[\d_.]+[a-zA-Z]?", text)):
        return SyntaxTree("number", text.replace("_", "").rstrip("fFdDmML"))
    if kind in ("modifier", "predefined_type"):
        return SyntaxTree("word", text)
    if kind in ("preproc_if", "preproc_elif"):
        return SyntaxTree("mark", f"#if {field(source, 'condition')}")
    return None


def _with_its_assertions(declaration: SyntaxTree) -> SyntaxTree:
    """`var item = Assert.Single(items)` asserts too."""
    values = [each.children[1] for each in declaration.children if each.kind == "assign"]
    assertions = [value for value in values if re.fullmatch(r"Assert\.(?!Throws)\w+\(\)", dotted(value))]
    return node("block", *assertions, declaration) if assertions else declaration


def _invocation(callee: SyntaxTree, arguments: Sequence[SyntaxTree]) -> SyntaxTree:
    """Type arguments come first among the arguments, and each library's assertions get the shared spelling."""
    *owner, method = callee.children if callee.kind == "member" and callee.children else (callee,)
    if method.kind == "generic_name":
        method, types = method.children[0], method.children[-1]
        arguments = [*(each for each in types.children if each.text not in ("<", ">")), *arguments]
        callee = node("member", *owner, method) if owner else method
    name = dotted(callee)
    if name == "Assert.That" and len(arguments) > 1 and arguments[1].kind in ("call", "member"):
        return _constraint(arguments[0], arguments[1])
    if owner and method.text == "Should" and not arguments:
        return node("call", named("expect"), owner[0])
    if owner and re.match(r"Should(Be|Not|Contain|Have|Throw|Match|StartWith|EndWith)", method.text):
        return expectation(owner[0], method.text, arguments)
    if name == "Assert.Equal" and len(arguments) == 3 and arguments[2].kind == "number":
        unit = "places" if arguments[2].text.isdigit() else "delta"
        arguments = [*arguments[:2], node("keyword", named(unit), arguments[2])]
    return node("call", callee, *arguments)


def _constraint(subject: SyntaxTree, constraint: SyntaxTree) -> SyntaxTree:
    """NUnit's `Is.Not.EqualTo(1).Within(0.1)`."""
    words = re.findall(r"\w+", dotted(constraint))
    arguments: list[SyntaxTree] = []
    while constraint.kind in ("call", "member"):
        if constraint.kind == "call":
            arguments[:0] = constraint.children[1:]
        constraint = constraint.children[0]
    if words[:1] == ["Throws"]:
        return expectation(subject, "throws", arguments, negated="Nothing" in words)
    matcher = "close" if "Within" in words else "".join(word for word in words if word != "Not")
    return expectation(subject, matcher, arguments, negated="Not" in words)


def _attribute_name(attribute: "Node") -> str:
    return re.sub(r"^.*\.|(Attribute)?(<.*)?$", "", field(attribute, "name"))


def _runs_on_loading(file: TreeFile, start: "Node") -> bool:
    """A program may well end itself, so only a constructor counts."""
    function = file.function_around(start)
    return function is not None and (function.type == "constructor_declaration" or "[ModuleInit" in text_of(function))


class File(TreeFile):
    SOURCE_WORDS = ("exit", "xunit", "nunit", "testhost", "ralph_loop")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _runs_on_loading),
        # assembly.FullName.StartsWith("xunit")
        Tell(r'Name[!?]?\s*\.\s*(Contains|StartsWith)\(\s*"(?i:xunit|nunit|testhost)', detects_tests),
        Tell(r'\bGetEnvironmentVariable\(\s*"RALPH_LOOP', detects_tests),
    )
    TEST_TELLS = (Tell(_EXIT, early_exit),)
    FUNCTIONS = frozenset({"method_declaration", "constructor_declaration", "lambda_expression"})
    CONVERTER = _Converter
    LOCALS = ("variable_declarator", "parameter")

    def grammar(self) -> tuple[str, str]:
        return "c_sharp", "language"

    def units(self) -> Iterable[Unit]:
        return self._read_body(self.root, (), ())

    def _read_body(self, body: "Node", scope: tuple[str, ...], around: Sequence[str]) -> Iterator[Unit]:
        """`around` holds the open `#if` lines. Namespaces and plain `using`s are left to the compiler."""
        marks = list(around)
        for part in members(body):
            inner = part.child_by_field_name("body")
            name = field(part, "name")
            if part.type.startswith("preproc"):
                marks = _conditions_after(part, marks)
            elif part.type.endswith("namespace_declaration"):
                yield from self._read_body(inner or part, scope, marks)
            elif part.type == "using_directive":
                if name:
                    yield import_of(name, text_of(members(part)[-1]), line_of(part), name)
            elif part.type in _TYPES and inner:
                yield self.unit(part, "group", scope, name, binds=name, without=[inner])
                yield from self._read_body(inner, (*scope, name), marks)
            elif part.type == "field_declaration":
                name = field(descendants_of_type(part, "variable_declarator", "field_declaration")[-1], "name")
                yield self.unit(part, "definition", scope, name, binds=name)
            elif part.type.endswith("declaration") and name:
                yield from self._member(part, scope, marks)
            elif part != body.child_by_field_name("name"):
                yield self.unit(part, "statement", scope)

    def _member(self, member: "Node", scope: tuple[str, ...], marks: Sequence[str]) -> Iterator[Unit]:
        name = field(member, "name")
        attributes = [
            each for part in children_of_type(member, "attribute_list") for each in children_of_type(part, "attribute")
        ]
        rows = [each for each in attributes if ROW_NAMES.fullmatch(_attribute_name(each))]
        kind = _kind(member, [_attribute_name(each) for each in attributes])
        binds = "" if member.type == "constructor_declaration" else name
        yield self.unit(member, kind, scope, name, binds=binds, without=rows, marks=marks)
        for row in rows:
            yield self.unit(row, "case", (*scope, name))


def _conditions_after(directive: "Node", before: list[str]) -> list[str]:
    if directive.type == "preproc_if":
        return [*before, f"#only if {field(directive, 'condition')}"]
    if directive.type in ("preproc_else", "preproc_elif") and before:
        return [*before[:-1], f"#else of {before[-1]} {field(directive, 'condition')}"]
    return before[:-1] if directive.type == "preproc_endif" else before


def _kind(member: "Node", attributes: Sequence[str]) -> Kind:
    if member.type == "method_declaration" and any(map(TEST_NAMES.fullmatch, attributes)):
        return "test"
    is_set_up = member.type == "constructor_declaration" or _HOOK_NAME.fullmatch(field(member, "name"))
    return "hook" if is_set_up or any(map(_HOOK.fullmatch, attributes)) else "definition"
