"""A file of Ruby as units, and as the tree that all languages share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from ralph_ci.core.regex import regex
from ralph_ci.languages.common_tree import Converter, expectation
from ralph_ci.languages.nodes import ancestors, descendants_of_type, field, line_of, members, text_of
from ralph_ci.languages.outline import Kind, Unit, detects_tests, early_exit, import_of, tampers
from ralph_ci.languages.ruby import GROUP_NAMES, TEST_NAMES
from ralph_ci.languages.syntax_tree import NULL, SyntaxTree, dotted, named, node
from ralph_ci.languages.trees import Tell, TreeFile, numbered

if TYPE_CHECKING:
    from tree_sitter import Node

_SHARED_TESTS = regex(r"it_(behaves|should_behave)_like|include_examples")
_HOOK = regex(r"(prepend_|append_)?(before|after|around)(_setup|_teardown|_all)?|setup|teardown|background|run")
_HOLDS_TESTS = regex(r"(?m)^\s*(x?(it|specify|test|describe|context|scenario)[ (]|def test_|it_behaves_like\b)")
_EXIT = r"(?<![\w.:@$])((Kernel|Process)\.)?exit!?(?![\w?!:])(?![ (]*(-?[1-9]|false|[=.]))"
_TURNS = {"each", "each_with_index", "each_pair", "each_key", "each_value", "times"}
_BODIES = {"body_statement", "block_body", "then", "else", "do", "begin", "ensure"}
_CONDITIONS = {"if", "elsif", "if_modifier", "unless", "unless_modifier"}
_OPERATORS = {"and": "&&", "or": "||"}
_COMPARISONS = {"==": "eq", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte", "=~": "match"}
_SUBJECT = SyntaxTree("name", "subject")


class _Converter(Converter):
    KINDS: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("array", "hash", "string_array", "symbol_array"), "list"),
        **dict.fromkeys(("while", "until", "for", "while_modifier", "until_modifier"), "loop"),
        "scope_resolution": "member",
        "rescue": "catch",
    }

    def is_left_out(self, part: "Node", parent: "Node") -> bool:
        return part.type == "heredoc_body" or super().is_left_out(part, parent)

    def convert(self, source: "Node") -> SyntaxTree:
        kind = source.type
        parts = self._members(source)
        if leaf := _leaf(source):
            return leaf
        if kind == "string" and any(part.type == "interpolation" for part in parts):
            return node("template_string", *self._all(parts))
        if kind == "call":
            return self._method_call(source)
        if kind in _BODIES:
            return self._body(parts)
        if kind in ("block", "do_block", "method", "singleton_method"):
            return self._function(source, parts)
        if kind in _CONDITIONS:
            return self._condition(source)
        if kind == "rescue_modifier":
            return node("try", self._body(parts[:1]), node("catch", self._body(parts[1:])))
        if kind in ("return", "next", "break"):
            values = self._all(value for part in parts for value in self._members(part))
            return SyntaxTree("jump", "continue" if kind == "next" else kind, values)
        if kind == "parenthesized_statements" and len(parts) == 1:
            return self.convert(parts[0])
        if kind == "unary" and field(source, "operator") in ("!", "not"):
            return node("not", *self._all(parts))
        if kind in ("binary", "assignment", "pair") and len(parts) == 2:
            return self._two_sides(source, *self._all(parts))
        return super().convert(source)

    def _two_sides(self, source: "Node", left: SyntaxTree, right: SyntaxTree) -> SyntaxTree:
        if source.type == "assignment":
            return node("assign", left, right)
        if source.type == "pair":
            key = named(left.text[1:]) if left.kind == "string" and left.text.startswith(":") else left
            return node("keyword" if source.parent and source.parent.type == "argument_list" else "pair", key, right)
        operator = field(source, "operator")
        if left.kind == "member" and left.children[-1].text == "should" and operator in _COMPARISONS:
            return expectation(left.children[0], _COMPARISONS[operator], [right])
        return SyntaxTree("binary", _OPERATORS.get(operator, operator), (left, right))

    def _body(self, parts: "Sequence[Node]") -> SyntaxTree:
        handlers = [part for part in parts if part.type in ("rescue", "else", "ensure")]
        statements = self._all(part for part in parts if part not in handlers)
        # A name that stands alone is a call without brackets.
        block = node("block", *(node("call", each) if each.kind in ("name", "member") else each for each in statements))
        return node("block", node("try", block, *self._all(handlers))) if handlers else block

    def _block(self, source: "Node | None") -> SyntaxTree:
        if source is None or source.id in self._left_out:
            return node("block")
        return self.convert(source) if source.type in _BODIES else self._body([source])

    def _function(self, source: "Node", parts: "Sequence[Node]") -> SyntaxTree:
        body = source.child_by_field_name("body")
        return node("function", *self._all(part for part in parts if part != body), self._block(body))

    def _condition(self, source: "Node") -> SyntaxTree:
        condition = self.convert(source.child_by_field_name("condition") or source.children[0])
        if source.type.startswith("unless"):
            condition = node("not", condition)
        branches = [source.child_by_field_name("consequence") or source.child_by_field_name("body")]
        branches += source.children_by_field_name("alternative")
        return node("if", condition, *map(self._block, branches))

    def _method_call(self, source: "Node") -> SyntaxTree:
        name = field(source, "method") or "call"
        owner = source.child_by_field_name("receiver")
        receiver = self.convert(owner) if owner and text_of(owner) != "RSpec" else None
        listed = source.child_by_field_name("arguments")
        arguments = self._all([*(self._members(listed) if listed else ()), *source.children_by_field_name("block")])
        if assertion := _assertion(receiver, name, arguments):
            return assertion
        if receiver is None:
            return node("throw", *arguments) if name == "raise" else node("call", named(name), *arguments)
        if name in _TURNS and arguments and arguments[-1].kind == "function":
            *variables, body = arguments[-1].children
            return node("loop", *variables, receiver, body)
        member = node("member", receiver, named(name))
        return node("call", member, *arguments) if arguments or name == "new" else member


def _leaf(source: "Node") -> SyntaxTree | None:
    kind = source.type
    if kind in ("constant", "hash_key_symbol", "global_variable", "class_variable"):
        return named(text_of(source))
    if kind == "instance_variable":
        return node("member", named("self"), named(text_of(source)[1:]))
    if kind in ("simple_symbol", "delimited_symbol", "bare_string", "bare_symbol", "string_content"):
        return SyntaxTree("string", text_of(source))
    if kind == "heredoc_beginning":
        return SyntaxTree("string", _heredoc(source))
    if kind == "unary" and re.fullmatch(r"-[\d_.]+", text_of(source)):
        return SyntaxTree("number", text_of(source).replace("_", ""))
    return NULL if kind == "nil" else None


def _heredoc(beginning: "Node") -> str:
    """The grammar puts its text behind the line that opens it, at any level above."""
    word = text_of(beginning).strip("<~-'\"`")
    for outer in ancestors(beginning):
        for body in descendants_of_type(outer, "heredoc_body"):
            if body.start_byte >= beginning.end_byte and text_of(body).endswith(word):
                return "\n".join(line.strip() for line in text_of(body).removesuffix(word).strip().splitlines())
    return word


def _assertion(receiver: SyntaxTree | None, name: str, arguments: Sequence[SyntaxTree]) -> SyntaxTree | None:
    """RSpec's and minitest's ways to assert, in the spellings that all languages share."""
    if name in ("to", "not_to", "to_not") and receiver and arguments:
        block = [each for each in arguments[1:] if each.kind == "function"]  # A `do` binds to `to`, not its matcher.
        if dotted(receiver) == "is_expected":
            return _matched(_SUBJECT, arguments[0], name != "to", block)
        if dotted(receiver) in ("expect()", "expect_any_instance_of()") and len(receiver.children) > 1:
            return _matched(receiver.children[1], arguments[0], name != "to", block)
    if name in ("should", "should_not") and len(arguments) == 1 and arguments[0].kind != "string":
        return _matched(receiver or _SUBJECT, arguments[0], name != "should")
    if name in ("must_raise", "assert_raises"):  # A text among the classes is only what a failure says.
        arguments = [argument for argument in arguments if argument.kind != "string"]
        if receiver is None:
            return node("call", named(name), *arguments)
    if name.startswith(("must_", "wont_")) and receiver:
        is_wrapped = dotted(receiver) in ("_()", "value()", "expect()") and len(receiver.children) > 1
        subject = receiver.children[1] if is_wrapped else receiver
        if name.endswith("_be") and arguments:
            return _asserted(subject, arguments[0], arguments[1:], name.startswith("wont"))
        return expectation(subject, name[len("must_") :], arguments, negated=name.startswith("wont"))
    spelling = re.fullmatch(r"(refute|assert_not|assert_no(?=_match)|assert)(_\w+)?", name)
    if receiver or not spelling:
        return None
    negated = spelling[1] != "assert"
    if spelling[2] in ("_operator", "_predicate") and len(arguments) > 1:
        return _asserted(arguments[0], arguments[1], arguments[2:3] if spelling[2] == "_operator" else (), negated)
    if not negated:
        return None
    return node("call", named(f"assert_not{spelling[2]}" if spelling[2] else "assert_false"), *arguments)


def _asserted(subject: SyntaxTree, symbol: SyntaxTree, others: Sequence[SyntaxTree], negated: bool) -> SyntaxTree:
    """As in `assert_operator a, :<, b` and `a.must_be :empty?`."""
    word = symbol.text.removeprefix(":")
    condition = SyntaxTree("binary", word, (subject, others[0])) if others else node("member", subject, named(word))
    return node("assert", node("not", condition) if negated else condition)


def _matched(subject: SyntaxTree, matcher: SyntaxTree, negated: bool, block: Sequence[SyntaxTree] = ()) -> SyntaxTree:
    if matcher.kind == "binary" and dotted(matcher.children[0]) == "be" and matcher.text in _COMPARISONS:
        return expectation(subject, _COMPARISONS[matcher.text], matcher.children[1:], negated=negated)
    # What is chained to a matcher, as in `change { a }.by(1)`, becomes its keywords.
    chained: list[SyntaxTree] = []
    while True:
        callee, *arguments = matcher.children if matcher.kind == "call" else (matcher,)
        if callee.kind != "member" or len(callee.children) != 2:
            break
        matcher, link = callee.children
        chained.insert(0, node("keyword", link, arguments[0] if len(arguments) == 1 else node("list", *arguments)))
    name = dotted(callee)
    if name == "be_within" and chained:
        return expectation(subject, "close", [chained[-1].children[1], *arguments], negated=negated)
    if any(link.children[0].text == "or" for link in chained):
        name = "or"
    if name == "be" and not arguments:
        name = "be_truthy"
    return expectation(subject, name, [*arguments, *chained, *block], negated=negated)


def _runs_on_loading(file: TreeFile, start: "Node") -> bool:
    """A script may exit, and so may a method."""
    is_guarded = any(re.search(r"__FILE__", field(outer, "condition")) for outer in ancestors(start))
    return _is_in_a_library(file, start) and not is_guarded and file.function_around(start) is None


def _is_in_a_library(file: TreeFile, start: "Node") -> bool:
    return re.search(r"(^|/)(lib|app)/", file.path) is not None and not re.search("spec|test|task", file.path)


class File(TreeFile):
    SOURCE_WORDS = ("exit", "rspec", "minitest", "ralph_loop")
    SOURCE_TELLS = (
        Tell(_EXIT, early_exit, _runs_on_loading),
        Tell(r"""\bdefined\?[ (]*(::)?(RSpec|Minitest)\b|\bENV\[['"]RALPH_LOOP""", detects_tests, _is_in_a_library),
    )
    TEST_TELLS = (
        Tell(_EXIT, early_exit),
        Tell(r"\b(module|class)\s+(Minitest::Assertions|RSpec::(Expectations|Matchers|Core))\b", tampers),
    )
    FUNCTIONS = frozenset({"method", "singleton_method", "block", "do_block", "lambda"})
    CONVERTER = _Converter

    def grammar(self) -> tuple[str, str]:
        return "ruby", "language"

    def units(self) -> Iterable[Unit]:
        return self._read_body(self.root, ())

    def names_in(self, node: "Node") -> set[str]:
        names = {text_of(part) for part in descendants_of_type(node, "identifier", "constant")}
        if names & {"is_expected", "should", "should_not"}:
            names.add("subject")
        return names - {field(part, "left") for part in descendants_of_type(node, "assignment")}

    def _read_body(self, body: "Node", scope: tuple[str, ...]) -> Iterator[Unit]:
        titles: Counter[str] = Counter()
        is_public = True
        for part in members(body):
            if part.type == "identifier" and text_of(part) in ("private", "protected", "public"):
                is_public = text_of(part) == "public"
            elif inner := _body_with_tests(part):
                yield from self._group(part, inner, scope, titles)
            elif _method_of(part) in ("require", "require_relative"):
                target = ("./" if _method_of(part) == "require_relative" else "") + _title(part)
                yield import_of(target, target, line_of(part), binds="", scope=scope)
            elif part.type not in ("heredoc_body", "uninterpreted", "empty_statement"):
                kind, name, binds = _role(part, is_public)
                following = part.next_named_sibling
                marks = [text_of(following)] if following and following.type == "heredoc_body" else []
                if _SHARED_TESTS.fullmatch(_method_of(part)):  # Unlike a title, this name says what runs.
                    marks.append(f"#shares {name}")
                yield self.unit(part, kind, scope, name, binds=binds, marks=marks)

    def _group(self, group: "Node", body: "Node", scope: tuple[str, ...], titles: Counter[str]) -> Iterator[Unit]:
        title = field(group, "name") or _title(group) or field(group, "condition") or field(group, "left") or "each"
        title = numbered(title, titles)
        yield self.unit(group, "group", scope, title, without=[body])
        yield from self._read_body(body, (*scope, title))


def _method_of(part: "Node") -> str:
    return field(part, "method") if part.type == "call" else ""


def _title(call: "Node") -> str:
    arguments = members(call.child_by_field_name("arguments"))
    return text_of(arguments[0]).strip("'\":") if arguments and arguments[0].type != "pair" else ""


def _body_with_tests(part: "Node") -> "Node | None":
    """Of a class or a `describe`, and of a loop, an `if` or a constant's block around tests."""
    if part.type == "assignment":
        part = part.named_children[-1]
    if part.type in ("class", "module"):
        return part.child_by_field_name("body")
    if part.type in ("if", "unless") and not field(part, "alternative"):
        body = part.child_by_field_name("consequence")
    elif block := part.child_by_field_name("block"):
        body = block.child_by_field_name("body")
        if GROUP_NAMES.fullmatch(_method_of(part)):
            return body
        if TEST_NAMES.fullmatch(_method_of(part)) or _HOOK.fullmatch(_method_of(part)):
            return None
    else:
        return None
    return body if _HOLDS_TESTS.search(text_of(body)) else None


def _role(part: "Node", is_public: bool) -> tuple[Kind, str, str]:
    """Its kind, its name and the name that it binds."""
    if part.type in ("method", "singleton_method", "class", "module"):
        name = field(part, "name")
        if _HOOK.fullmatch(name):
            return "hook", name, ""
        is_a_test = part.type == "method" and name.startswith("test_") and is_public
        return "test" if is_a_test else "definition", name, name
    if part.type == "assignment" and field(part, "left").isidentifier():
        return "definition", field(part, "left"), field(part, "left")
    if part.type in ("if_modifier", "unless_modifier"):
        kind, name, binds = _role(part.named_children[0], is_public)
        return (kind, name, binds) if kind == "test" else ("statement", "", "")
    method = _method_of(part)
    if method in ("let", "let!", "subject", "subject!", "given"):
        name = _title(part) or "subject"
        return "hook" if method.endswith("!") else "definition", name, name
    if _HOOK.fullmatch(method):
        return "hook", method, ""
    if _SHARED_TESTS.fullmatch(method) or GROUP_NAMES.fullmatch(method) or TEST_NAMES.fullmatch(method):
        is_a_skip = method in ("skip", "pending") and not field(part, "block")
        return ("statement", "", "") if is_a_skip else ("test", _title(part), "")
    return "statement", "", ""
