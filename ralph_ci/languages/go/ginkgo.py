"""Ginkgo's nested specs as units, and the matchers of Gomega and gocheck in the spelling that all languages share."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.common_tree import Converter, expectation
from ralph_ci.languages.go import GINKGO_GROUP, GINKGO_TEST
from ralph_ci.languages.nodes import ancestors, descendants_of_type, field, members, text_of
from ralph_ci.languages.outline import Unit
from ralph_ci.languages.syntax_tree import SyntaxTree, callee_of, dotted, named, node
from ralph_ci.languages.trees import TreeFile, numbered

if TYPE_CHECKING:
    from tree_sitter import Node

_GROUP = regex(rf"(ginkgo\.)?[FPX]?({GINKGO_GROUP})")
_TEST = regex(rf"(ginkgo\.)?[FPX]?({GINKGO_TEST})")
_ENTRY = regex(r"(\w+\.)?[FPX]?Entry")
_HOOK = regex(r"(ginkgo\.)?(Just|Synchronized)?(Before|After)(Each|All|Suite)")
_HOLDS_TESTS = regex(rf"\b[FPX]?({GINKGO_TEST})\(")
_EXPECTS = {"Expect": 1, "Ω": 1, "ExpectWithOffset": 2, "Eventually": 0, "Consistently": 0}
"""For each opener, which child of its call is the subject. At 0 it is the call, which says how long to poll."""
_DENIES = {"To": False, "Should": False, "ToNot": True, "NotTo": True, "ShouldNot": True}
_COMPARISONS = {"==": "eq", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte", "~": "close"}


def statements_of(block: "Node | None") -> "list[Node]":
    statements = members(block)
    return members(statements[0]) if statements and statements[0].type == "statement_list" else statements


def units_in(file: TreeFile, declaration: "Node", titles: Counter[str]) -> Iterator[Unit]:
    """Of a declaration such as `var _ = Describe(...)`. None for any other."""
    if re.match(r"var\s+_\s*=", text_of(declaration)):
        for call in descendants_of_type(declaration, "call_expression")[:1]:
            if _GROUP.fullmatch(field(call, "function")) or _HOOK.fullmatch(field(call, "function")):
                yield from _units_of_call(file, declaration, call, (), titles)


def is_a_groups_variable(name: str, target: "Node") -> bool:
    """Whether a group around `target` declares the name, which is then there to be set for each spec."""
    groups = (outer for outer in ancestors(target) if _GROUP.fullmatch(field(outer, "function")))
    return any(name in _declared_by(each) for group in groups for each in statements_of(_body_of(group)))


def _body_of(call: "Node") -> "Node | None":
    functions = [part for part in members(call.child_by_field_name("arguments")) if part.type == "func_literal"]
    return functions[-1].child_by_field_name("body") if functions else None


def _declared_by(statement: "Node") -> list[str]:
    if statement.type == "short_var_declaration":
        return [text_of(name) for name in members(statement.child_by_field_name("left"))]
    if statement.type not in ("var_declaration", "const_declaration"):
        return []
    specs = descendants_of_type(statement, "var_spec", "const_spec")
    return [text_of(name) for spec in specs for name in spec.children_by_field_name("name") if name.is_named]


def _units_of_call(
    file: TreeFile, statement: "Node", call: "Node", scope: tuple[str, ...], titles: Counter[str]
) -> Iterator[Unit]:
    callee = field(call, "function")
    arguments = members(call.child_by_field_name("arguments"))
    title = text_of(arguments[0]).strip('"`') if arguments else ""
    if _GROUP.fullmatch(callee) and (body := _body_of(call)):
        yield from _group(file, statement, body, title, scope, titles)
    elif _TEST.fullmatch(callee):
        rows = [part for part in arguments if _ENTRY.fullmatch(field(part, "function"))]
        yield file.unit(statement, "test", scope, title, without=rows)
        yield from (file.unit(row, "case", (*scope, title)) for row in rows)
    elif _HOOK.fullmatch(callee):
        yield file.unit(statement, "hook", scope, callee)
    else:
        yield file.unit(statement, "statement", scope)


def _group(
    file: TreeFile, group: "Node", body: "Node", title: str, scope: tuple[str, ...], titles: Counter[str]
) -> Iterator[Unit]:
    title = numbered(title, titles)
    yield file.unit(group, "group", scope, title, without=[body])
    scope, titles = (*scope, title), Counter()
    for statement in statements_of(body):
        inner = statement.child_by_field_name("body") or statement.child_by_field_name("consequence")
        if statement.type == "expression_statement":
            yield from _units_of_call(file, statement, members(statement)[0], scope, titles)
        elif inner and _HOLDS_TESTS.search(text_of(inner)) and not field(statement, "alternative"):
            yield from _group(file, statement, inner, statement.type.partition("_")[0], scope, titles)
        elif names := _declared_by(statement):
            yield from (file.unit(statement, "definition", scope, name, binds=name.strip("_")) for name in names)
        else:
            yield file.unit(statement, "statement", scope)


class MatcherConverter(Converter):
    def convert(self, source: "Node") -> SyntaxTree:
        tree = super().convert(source)
        if source.type != "call_expression" or len(tree.children) < 2 or tree.children[0].kind != "member":
            return tree
        (opener, *_, verb), (first, *rest) = tree.children[0].children, tree.children[1:]
        if verb.text in _DENIES and opener.kind == "call" and callee_of(opener) in _EXPECTS:
            subjects = (opener, *opener.children[1:])[_EXPECTS[callee_of(opener)] :]
            return _matched(subjects[0], first, _DENIES[verb.text]) if subjects else tree
        if verb.text in ("Assert", "Check") and opener.text == "c" and rest:  # as in `c.Assert(got, Equals, 5)`
            return _matched(first, rest[0] if rest[0].kind == "call" else node("call", *rest), negated=False)
        return tree


def _matched(subject: SyntaxTree, matcher: SyntaxTree, negated: bool) -> SyntaxTree:
    callee, *arguments = matcher.children if matcher.kind == "call" else (matcher,)
    name = dotted(callee).rpartition(".")[2]
    if name == "Not" and arguments:
        return _matched(subject, arguments[0], not negated)
    if name in ("HaveOccurred", "Succeed"):
        return expectation(subject, "nil", (), negated=negated != (name == "HaveOccurred"))
    if name in ("BeNumerically", "BeTemporally") and arguments and arguments[0].text in _COMPARISONS:
        return expectation(subject, _COMPARISONS[arguments[0].text], arguments[1:], negated=negated)
    if name == "BeZero":
        return expectation(subject, "eq", [SyntaxTree("number", "0")], negated=negated)
    if name == "HaveLen":
        return expectation(node("call", named("len"), subject), "eq", arguments, negated=negated)
    return expectation(subject, name, arguments, negated=negated)
