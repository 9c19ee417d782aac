"""tree-sitter's nodes, of any of the grammars, as the tree that all languages share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.languages.nodes import is_comment, is_string, members, string_value, text_of
from ralph_ci.languages.syntax_tree import UNDEFINED, SyntaxTree, node

if TYPE_CHECKING:
    from tree_sitter import Node

_GRAMMARS_KINDS = {
    "block": "statement_block compound_statement block statement_list constructor_body",
    "if": "if_statement if_expression",
    "loop": """for_statement for_in_statement foreach_statement enhanced_for_statement while_statement do_statement
        for_expression while_expression loop_expression""",
    "try": "try_statement try_with_resources_statement",
    "catch": "catch_clause",
    "throw": "throw_statement throw_expression",
    "await": "await_expression",
    "assert": "assert_statement",
    "function": """arrow_function function_expression function_declaration method_definition method_declaration
        function_definition anonymous_function func_literal lambda_expression function_item closure_expression""",
    "list": """array object array_creation_expression literal_value array_initializer element_value_array_initializer
        array_expression tuple_expression field_initializer_list""",
    "pair": "pair keyed_element field_initializer",
    "keyword": "element_value_pair",
    "formal_parameter": "parameter",  # That kind is a bare name, and would lose a default value.
    "member": """member_expression member_access_expression nullsafe_member_access_expression selector_expression
        class_constant_access_expression scoped_property_access_expression field_access field_expression
        scoped_identifier qualified_type""",
}
_KINDS = {own: kind for kind, kinds in _GRAMMARS_KINDS.items() for own in kinds.split()}
_JUMPS = regex(r"(return|break|continue|goto)_(statement|expression)")
_ASSIGNMENTS = {
    *"assignment_expression variable_declarator short_var_declaration assignment_statement".split(),
    *"var_spec const_spec let_declaration const_item static_item".split(),
}
_DECLARATIONS = {
    *"lexical_declaration variable_declaration local_variable_declaration field_declaration".split(),
    *"var_declaration const_declaration".split(),
}
# Each of these stands for its one member.
_WRAPPERS = {
    *"parenthesized_expression expression_statement expression_list literal_element argument".split(),
    *"array_element_initializer required_parameter".split(),
}
_CASTS = {"as_expression", "satisfies_expression", "non_null_expression"}
_MARKS = {"annotation", "marker_annotation", "attribute"}
_ARGUMENT_LISTS = {"arguments", "argument_list", "annotation_argument_list"}
_NAMES = regex(r"\w*identifier\w*|name|variable_name|qualified_name|this|self|relative_scope")
_NUMBERS = regex(r"number|integer|float|(int|float|integer)_literal|\w+_(integer|floating_point)_literal")
_CONSTANTS = {"true": "true", "false": "false", "null": "null", "nil": "null", "undefined": "undefined"}
_MAY_BE_LITERALS = {"boolean", "null", "boolean_literal", "unary_expression", "unary_op_expression"}
_LONG_STRINGS = {"heredoc", "nowdoc", "text_block", "char_literal", "character_literal", "rune_literal", "regex"}
# The tree itself says what these group and separate, and the rest only spell a function or a variable.
_SILENT_WORDS = {*"( ) [ ] { } , ; : . -> => array function fn func let const var mut static final".split(), "\n"}
_TYPES = {"type_annotation", "throws", "mutable_specifier", "static_modifier", "final_modifier", "empty_statement"}
_OPERATOR_SPELLINGS = {"and": "&&", "or": "||", "<>": "!="}

Parse = Callable[[str], "Node"]


class Converter:
    """Knows the names that most grammars give their nodes. A language's subclass adds those of its own."""

    KINDS: ClassVar[Mapping[str, str]] = _KINDS
    """For a type of node, the kind that `syntax_tree` has for it."""

    @classmethod
    def tree_of(cls, start: "Node", without: Iterable["Node"], marks: Sequence[str], parse: Parse) -> SyntaxTree:
        """`marks` belong to the node but stand outside it. `parse` reads further text of the language."""
        converter = cls(without, parse)
        tree = converter.convert(start)
        all_marks = [*map(converter.mark, marks), *converter.marks]
        return node("block", *all_marks, tree) if all_marks else tree

    def __init__(self, without: Iterable["Node"], parse: Parse) -> None:
        self._left_out = {part.id for part in without}
        self.parse = parse
        self.marks: list[SyntaxTree] = []
        """The annotations and attributes that were met, which become statements of their own."""

    def mark(self, text: str) -> SyntaxTree:
        return SyntaxTree("mark", text)

    def convert(self, source: "Node") -> SyntaxTree:
        if leaf := _leaf(source):
            return leaf
        parts = self._members(source)
        if (source.type in _WRAPPERS and len(parts) == 1) or source.type in _CASTS:
            return self.convert(parts[0])
        return self._call(source) or self._operation(source) or self._statement(source) or self._generic(source)

    def _members(self, source: "Node") -> "list[Node]":
        return [part for part in members(source) if not self.is_left_out(part, source)]

    def is_left_out(self, part: "Node", parent: "Node") -> bool:
        return part.id in self._left_out or part.type in _TYPES or is_comment(part)

    def _all(self, sources: Iterable["Node"]) -> tuple[SyntaxTree, ...]:
        return tuple(self.convert(source) for source in sources)

    def _call(self, source: "Node") -> SyntaxTree | None:
        parts = self._members(source)
        arguments = next((part for part in parts if part.type in _ARGUMENT_LISTS), None)
        if arguments is None and source.type not in ("new_expression", "object_creation_expression", *_MARKS):
            return None
        target = self._all(part for part in parts if part != arguments)
        callee = target[0] if len(target) == 1 else node("member", *target)
        if arguments is None:
            return node("call", callee)
        return node("call", callee, *self._all(self._members(arguments)))

    def _operation(self, source: "Node") -> SyntaxTree | None:
        parts = self._members(source)
        operator = "".join(text_of(child) for child in source.children if not child.is_named).lower()
        if source.type == "binary_expression" and len(parts) == 2:
            return SyntaxTree("binary", _OPERATOR_SPELLINGS.get(operator, operator), self._all(parts))
        if source.type in ("unary_expression", "unary_op_expression") and operator == "!":
            return node("not", *self._all(parts))
        if source.type == "argument" and len(parts) == 2:
            return node("keyword", *self._all(parts))
        if source.type == "array_element_initializer" and len(parts) == 2:
            return node("pair", *self._all(parts))
        if self.KINDS.get(source.type) == "member":
            return node("member", *self._all(parts))
        if source.type in _ASSIGNMENTS and operator.strip(";").endswith("=") and not re.search(r"[-+*/|&%]", operator):
            declares = "" if source.type.startswith("assignment") else "declaration"
            return SyntaxTree("assign", declares, self._all([parts[0], parts[-1]]))
        return None

    def _statement(self, source: "Node") -> SyntaxTree | None:
        parts = self._members(source)
        if jump := _JUMPS.fullmatch(source.type):
            return SyntaxTree("jump", jump[1], self._all(parts))
        if source.type in _DECLARATIONS:
            declarators = [part for part in parts if part.type in _ASSIGNMENTS]
            if declarators and "@" not in text_of(parts[0]):
                return node("block", *self._all(declarators))
        if self.KINDS.get(source.type) == "if" and (first := source.child_by_field_name("initializer")):
            self._left_out.add(first.id)
            return node("block", self.convert(first), self._generic(source))
        return None

    def _generic(self, source: "Node") -> SyntaxTree:
        kind = self.KINDS.get(source.type, source.type)
        bodies = [source.child_by_field_name("body"), source.child_by_field_name("consequence")]
        children = []
        for child in source.children:
            if self.is_left_out(child, source):
                continue
            if not child.is_named:
                if _is_telling_word(child, source, kind):
                    children.append(SyntaxTree("word", text_of(child)))
                continue
            tree = self.convert(child)
            if child.type in _MARKS:
                self.marks.append(node("mark", tree))
            elif kind in ("if", "loop", "function") and child in bodies and tree.kind != "block":
                children.append(node("block", tree))
            elif tree.children or tree.text or tree.kind not in ("modifiers", "attribute_list", "attribute_group"):
                children.append(tree)
        return SyntaxTree(kind, "", tuple(children))


def expectation(
    subject: SyntaxTree, matcher: str, arguments: Iterable[SyntaxTree], *, negated: bool = False
) -> SyntaxTree:
    """`expect(subject).not.matcher(arguments)`, for a language whose libraries spell that in another way."""
    chain = node("call", SyntaxTree("name", "expect"), subject)
    for word in ("not", matcher) if negated else (matcher,):
        chain = node("member", chain, SyntaxTree("name", word))
    return node("call", chain, *arguments)


def _is_telling_word(word: "Node", parent: "Node", kind: str) -> bool:
    if parent.type in ("token_tree", "array_expression", "for_clause"):
        return word.type not in (",", "[", "]") or parent.type == "token_tree"
    if parent.type == "modifiers":
        return word.type not in ("public", "final")
    if parent.type in ("slice_expression", "visibility_modifier"):
        return True
    if kind in ("if", "try", "catch", "await", "assert", "throw", "function") or parent.type == "attribute_group":
        return False
    return word.type not in _SILENT_WORDS


def _leaf(source: "Node") -> SyntaxTree | None:
    kind = source.type
    if is_string(source) and not any(part.type == "template_substitution" for part in source.named_children):
        return SyntaxTree("string", string_value(source))
    if kind in _LONG_STRINGS:
        return SyntaxTree("string", text_of(source))
    if _NAMES.fullmatch(kind) and kind != "scoped_identifier":
        return _name(text_of(source))
    if source.child_count and kind not in _MAY_BE_LITERALS:
        return None
    text = text_of(source)
    if _NUMBERS.fullmatch(kind) or re.fullmatch(r"-\s*[\d.]+", text):
        return SyntaxTree("number", re.sub(r"[\s_]|(?<=\d)(f32|f64|[fFdDL])$", "", text))
    if text.lower() in _CONSTANTS:
        return SyntaxTree("constant", _CONSTANTS[text.lower()])
    if source.child_count:
        return None
    return SyntaxTree("word", " ".join(text.split()))


def _name(text: str) -> SyntaxTree:
    if text == "undefined":
        return UNDEFINED
    return SyntaxTree("name", text.removeprefix("$").removeprefix("\\") or text)
