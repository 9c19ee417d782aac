"""Python's nodes as the tree that all languages share."""

from collections.abc import Iterable
from functools import reduce
from typing import TYPE_CHECKING

from ralph_ci.languages.nodes import children_of_type, enclosing, field, text_of
from ralph_ci.languages.python import syntax
from ralph_ci.languages.python.syntax import CLASS, FUNCTION, bare, part, parts
from ralph_ci.languages.syntax_tree import FALSE, NULL, TRUE, SyntaxTree, node

if TYPE_CHECKING:
    from tree_sitter import Node

_KINDS = {
    **dict.fromkeys(("for_statement", "while_statement"), "loop"),
    "try_statement": "try",
    "except_clause": "catch",
    "with_statement": "with",
    "raise_statement": "throw",
    "for_in_clause": "comprehension",
    "keyword_argument": "keyword",
    "attribute": "member",
    "not_operator": "not",
}
_LISTS = {
    **dict.fromkeys(("tuple", "expression_list", "expression_statement", "pattern_list", "tuple_pattern"), "tuple"),
    "list": "list",
    "list_pattern": "list",
    "set": "set",
    "dictionary": "dictionary",
}
_CONSTANTS = {"true": TRUE, "false": FALSE, "none": NULL, "ellipsis": SyntaxTree("string", "Ellipsis")}
_OPERATORS = {"is": "===", "is not": "!==", "and": "&&", "or": "||"}
# Their members stand directly in the tree of the node around them.
_SPLICED = {"argument_list", "with_clause", "else_clause", "as_pattern", "as_pattern_target"}
# The tree itself says what these group, separate and announce.
_SILENT_WORDS = {*"( ) [ ] { } , ; : . = @ if elif else for in while try except with as raise await not".split()}
_TELLING_WORDS = {("slice", ":"), ("interpolation", "="), ("binary_operator", "@")}


def converted(start: "Node", without: Iterable["Node"] = ()) -> tuple[SyntaxTree, list[tuple[SyntaxTree, ...]]]:
    """The tree, and the annotations and messages that it leaves out. The two together are the shape of `start`."""
    converter = _Converter(without)
    return converter.convert(start), converter.asides


def _declares_a_field(assignment: "Node") -> bool:
    """Of a model such as pydantic's, where the annotation says what is accepted."""
    owner = enclosing(assignment, CLASS, FUNCTION) if field(assignment, "type") else None
    return owner is not None and owner.type == CLASS and "Test" not in field(owner, "name")


class _Converter:
    def __init__(self, without: Iterable["Node"]) -> None:
        self._left_out = {each.id for each in without}
        self.asides: list[tuple[SyntaxTree, ...]] = []

    def convert(self, source: "Node") -> SyntaxTree:
        kind = source.type
        match kind:  # The most frequent come first.
            case "identifier":
                return SyntaxTree("name", syntax.dotted(source))
            case "attribute" | "keyword_argument" | "pair" | "not_operator" | "await":
                return SyntaxTree(_KINDS.get(kind, kind), "", self._all(parts(source)))
            case "call":
                callee, given = parts(source)
                return SyntaxTree(
                    kind, "", self._all([callee, *(parts(given) if given.type == "argument_list" else [given])])
                )
            case "string" | "concatenated_string":
                return self._string(source)
            case "integer" | "float":
                number = syntax.number_of(source)
                return SyntaxTree("number", text_of(source).lower() if number is None else repr(number))
            case "comparison_operator" | "boolean_operator":
                words = [_OPERATORS.get(each.type, each.type) for each in source.children if not each.is_named]
                sides = self._all(parts(source))
                links = [SyntaxTree("binary", word, sides[at : at + 2]) for at, word in enumerate(words)]
                return reduce(lambda left, right: SyntaxTree("binary", "&&", (left, right)), links)
            case "block" | "module":
                return SyntaxTree("block", "", self._all(filter(self._matters, parts(source))))
        if kind in _LISTS:
            return SyntaxTree("list", _LISTS[kind], self._all(parts(source)))
        return _CONSTANTS.get(kind) or self._annotated(source, kind) or self._other(source, kind)

    def _all(self, sources: Iterable["Node"]) -> tuple[SyntaxTree, ...]:
        return tuple([self.convert(source) for source in sources if source.id not in self._left_out])

    def _matters(self, statement: "Node") -> bool:
        if statement.type == "assignment" and not statement.child_by_field_name("right"):
            self._set_aside(statement, "left", "type")
            return False
        return not syntax.does_nothing(statement)

    def _set_aside(self, source: "Node", *fields: str) -> None:
        self.asides.append(self._all(filter(None, map(source.child_by_field_name, fields))))

    def _string(self, source: "Node") -> SyntaxTree:
        pieces = syntax.pieces_of(source)
        prefix = text_of(source)[:3].replace('"', "'").partition("'")[0].lower()
        if len(pieces) == 1 and "t" not in prefix:
            return SyntaxTree("string", f"b{pieces[0]!r}" if "b" in prefix else str(pieces[0]))
        trees = [
            SyntaxTree("string", piece) if isinstance(piece, str) else self.convert(piece) for piece in pieces if piece
        ]
        return SyntaxTree("template" if "t" in prefix else "f-string", "", tuple(trees))

    def _annotated(self, source: "Node", kind: str) -> SyntaxTree | None:
        """The statements that have an annotation or a message to lose."""
        if kind == "assert_statement":
            condition, *message = self._all(parts(source))
            self.asides.append(tuple(message))
            return node("assert", condition)
        if kind == "assignment":
            self._set_aside(source, "type")
            left, right = self.convert(part(source, "left")), source.child_by_field_name("right")
            if _declares_a_field(source):
                return node("declaration", left, *self._all(filter(None, [part(source, "type"), right])))
            return node("assign", left, self.convert(bare(right))) if right else node("declaration", left)
        if kind not in (FUNCTION, CLASS, "decorated_definition"):
            return None
        definition = syntax.definition_of(source)
        self._set_aside(definition, "type_parameters", "parameters", "return_type")
        marks = [node("mark", tree) for tree in self._all(syntax.decorators_of(source))]
        name, body = self._all([part(definition, "name"), part(definition, "body")])
        if definition.type == CLASS:
            bases = self._all(parts(definition.child_by_field_name("superclasses")))
            return node("block", *marks, node("class", name, *bases, body))
        given = [
            parts(each)[0] if each.type == "typed_parameter" else each for each in parts(part(definition, "parameters"))
        ]
        defaults = [part(each, "value") for each in given if "default" in each.type]
        header = self._all([*defaults, *(each for each in given if "splat" in each.type)])
        # Each parameter is a statement of its own, since a test's parameters are its fixtures.
        body = node("block", *(SyntaxTree("parameter", each) for each in syntax.parameters_of(definition)), body)
        return node("block", *marks, SyntaxTree("function", definition.children[0].type, (name, *header, body)))

    def _other(self, source: "Node", kind: str) -> SyntaxTree:
        if kind in ("return_statement", "break_statement", "continue_statement"):
            return SyntaxTree("jump", kind.partition("_")[0], self._all(parts(source)))
        if kind == "if_statement":
            return self._branches([source, *source.children_by_field_name("alternative")])
        if imported := syntax.imported_by(source):
            names = [node("alias", *(SyntaxTree("word", word) for word in words if word)) for _, *words in imported]
            return node("import", SyntaxTree("word", imported[0][0]), *names)
        if kind in ("format_specifier", "type_conversion"):
            return node(kind, SyntaxTree("word", text_of(source)), *self._all(parts(source)))
        children = self._children(source)
        if kind == "unary_operator" and children[0].text == "-" and children[1].kind == "number":
            return SyntaxTree("number", f"-{children[1].text}")
        # `a[1, 2]` is `a[(1, 2)]`, and `except A, B:` is `except (A, B):`.
        if kind in ("subscript", "except_clause") and children_of_type(source, ","):
            items = slice(1, None) if kind == "subscript" else slice(-1)
            children[items] = [SyntaxTree("list", "tuple", tuple(children[items]))]
        is_async = children[:1] == [SyntaxTree("word", "async")]
        return SyntaxTree(_KINDS.get(kind, kind), "async" if is_async else "", tuple(children[is_async:]))

    def _branches(self, clauses: "list[Node]") -> SyntaxTree:
        """`elif` is an `if` within `else`."""
        first, *others = clauses
        if first.type == "else_clause":
            return self.convert(part(first, "body"))
        rest = [self._branches(others)] if others else []
        otherwise = [tree if tree.kind == "block" else node("block", tree) for tree in rest]
        return node("if", *self._all([part(first, "condition"), part(first, "consequence")]), *otherwise)

    def _children(self, source: "Node") -> list[SyntaxTree]:
        children = []
        for child in map(bare, source.children):
            kind = child.type
            if kind in _SPLICED:
                children += self._children(child)
            elif child.is_named:
                children += () if child.is_extra else self._all([child])
            elif kind not in _SILENT_WORDS or (source.type, kind) in _TELLING_WORDS:
                children.append(SyntaxTree("word", kind))
        return children
