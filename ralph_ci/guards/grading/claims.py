"""Reads an assertion, in any library's spelling, as a claim: a relation between operands."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import (
    FALSE,
    NOTHINGS,
    NULL,
    TRUE,
    UNDEFINED,
    SyntaxTree,
    callee_of,
    dotted,
    node,
)


class Claim(NamedTuple):
    relation: str
    """A key of `_MATCHERS`, "either", or the matcher's own name where it is none of those."""
    operands: tuple[SyntaxTree, ...]
    """For "less" and "at most" the smaller comes first."""
    negated: bool = False
    tolerance: tuple[SyntaxTree, ...] = ()
    """For "close": keywords, each with its number."""
    awaited: bool = False


# By a matcher's name in lower case, without `assert`, `to`, `be`, `is`, `have`, `not` and the like.
_MATCHERS = {
    "same": r"same|strictequal|deepstrictequal|strictsame|exactly|sameas|",
    "equal": r"eq|eql|equals?|equalto|deepequal|(list|dict|tuple|set|sequence|multiline|array|iterable)equals?",
    "close": r"almostequals?|close|allclose|approximately",
    "less": r"less(than)?|below|lt",
    "at most": r"less(than)?(or)?equal(to)?|most|lte",
    "greater": r"greater(than)?|above|gt",
    "at least": r"greater(than)?(or)?equal(to)?|least|gte",
    "contains": r"""in|contain(s|equal)?|includes?|match(es|object)?|regexp?
        |(string)?(starts?|ends?)with|(array)?has(key)?|property|subset""",
    "type": r"instance(of)?|typeof|type|an?|array|string|int|bool|float|object|numeric|callable",
    "truthy": r"true|truthy|ok|that",
    "falsy": r"false|falsy",
    "null": r"none|null|nil|undefined|noerror",
    "not null": r"defined|exists?",
    "raises": r"raises(regexp?)?|(rejects)?throws?(error|exactly)?|rejects|exception|warns(regex)?",
}
_PATTERNS = {relation: regex(pattern, re.VERBOSE) for relation, pattern in _MATCHERS.items()}
_FILLERS = {"assert", "expect", "debug", "should", "to", "be", "been", "is", "have", "does", "at", "and", "resolves"}
_OPERATORS = {"===": "same", "==": "equal", "<": "less", "<=": "at most", ">": "greater", ">=": "at least"}
_NEGATED_OPERATORS = {"!==": "===", "!=": "==", "not in": "in"}
_MIRRORED = {"greater": "less", "at least": "at most"}
_OPPOSITE = {"less": "at most", "at most": "less"}

_OPENS_A_CHAIN = regex(r"expect|assertThat\w*|expectTypeOf|should")
_ASSERTS = regex(r"_?assert\w*|expect[A-Z]\w*|verify(No\w+)?|snapshot")
_LIBRARIES = {"assert", "Assert", "Assertions"}
_THE_TEST_ITSELF = {"self", "this", "static", "t"}
_FAILS = regex(r"((self|this|t|assert|Assert\w*)\.)?fail")
_TOLERANCES = {"rel", "abs", "delta", "places", "rtol", "atol", "rel_tol", "abs_tol", "epsilon"}
_APPROXIMATELY = {"approx", "isclose", "allclose"}


def claims_in(statement: SyntaxTree, language: Language) -> list[Claim]:
    """What the statement asserts; nothing if it is no assertion."""
    if statement.kind == "assert":
        return claims_that(statement.children[0])
    if statement.kind in ("await", "jump") and statement.children:
        claims = claims_in(statement.children[0], language)
        return [claim._replace(awaited=True) for claim in claims]
    if is_failure(statement, language):
        return [Claim("fails", ())]
    if statement.kind in ("call", "member"):
        return _claims_of_chain(statement, language)
    return []


def is_failure(statement: SyntaxTree, language: Language) -> bool:
    """Whether the statement fails the test outright."""
    if statement.kind == "throw":
        return any("Assertion" in dotted(part) for part in statement.children)
    if statement.kind != "call":
        return False
    callee = dotted(statement.children[0])
    return bool(_FAILS.fullmatch(callee) or language.failures.fullmatch(callee))


def claims_that(condition: SyntaxTree, negated: bool = False) -> list[Claim]:
    """The claims that `condition` holds or, with `negated`, that it doesn't."""
    if condition.kind == "not":
        return claims_that(condition.children[0], not negated)
    if condition.kind == "binary":
        return _claims_of_operator(condition, negated)
    if condition.kind == "call":
        name = callee_of(condition)
        arguments = condition.children[1:]
        if name == "isinstance":
            return [Claim("type", arguments, negated)]
        if name in ("DeepEqual", "Equal") and len(arguments) == 2:
            return [Claim("equal", arguments, negated)]
        if name in _APPROXIMATELY:
            return [_close(arguments, "rel", negated)]
    return [Claim("truthy", (condition,), negated)]


def _claims_of_operator(condition: SyntaxTree, negated: bool) -> list[Claim]:
    operator = condition.text
    left, right = condition.children
    if operator in ("&&", "||"):
        must_both_hold = (operator == "&&") != negated
        if must_both_hold:
            return claims_that(left, negated) + claims_that(right, negated)
        return [Claim("either", (left, right), negated)]
    if operator in _NEGATED_OPERATORS:
        operator = _NEGATED_OPERATORS[operator]
        negated = not negated
    if operator == "in":
        return [Claim("contains", (left, right), negated)]
    if operator == "instanceof":
        return [Claim("type", (left, right), negated)]
    if operator in _OPERATORS:
        return [_normal(Claim(_OPERATORS[operator], (left, right), negated))]
    return [Claim("truthy", (condition,), negated)]


class _Link(NamedTuple):
    """One name in a chain such as `expect(a).not.toBe(b)`."""

    name: str
    arguments: tuple[SyntaxTree, ...] | None
    """None where it is not called."""
    receiver: SyntaxTree | None


def _links(tree: SyntaxTree) -> list[_Link]:
    arguments = None
    if tree.kind == "call":
        arguments = tree.children[1:]
        tree = tree.children[0]
    if tree.kind == "member" and len(tree.children) > 1:
        receiver = tree.children[0]
        return [*_links(receiver), _Link(dotted(tree.children[-1]), arguments, receiver)]
    return [_Link(dotted(tree), arguments, None)]


def _claims_of_chain(statement: SyntaxTree, language: Language) -> list[Claim]:
    links = _links(statement)
    for position, link in enumerate(links):
        rest = links[position + 1 :]
        if link.name == "should" and link.receiver and link.arguments is None:
            return _claims_of_matchers(link.receiver, rest, language)
        owner = dotted(link.receiver) if link.receiver else "this"
        is_own_method = owner in ("this", "self", "chai") or _is_library(owner, language)
        if _OPENS_A_CHAIN.fullmatch(link.name) and link.arguments and rest and is_own_method:
            return _claims_of_matchers(link.arguments[0], rest, language)
    claims = []
    subject: tuple[SyntaxTree, ...] | None = None
    for link in links:
        if link.arguments is None or not _is_assertion(link, language):
            continue
        if subject is None:
            subject = _subject_of(link, language)
        arguments = language.assertion_arguments(link.arguments)
        claims += _claims_of_matcher(link.name, (*subject, *arguments), language, is_chained=bool(subject))
    return claims


def _is_assertion(link: _Link, language: Language) -> bool:
    if _ASSERTS.fullmatch(link.name):
        return True
    if link.receiver is None:
        return language.assertions.fullmatch(link.name) is not None
    owner = dotted(link.receiver)
    return bool(language.assertions.fullmatch(f"{owner}.{link.name}")) or _is_library(
        owner.rpartition(".")[2], language
    )


def _is_library(name: str, language: Language) -> bool:
    return name in _LIBRARIES or name in language.assertion_libraries


def _subject_of(link: _Link, language: Language) -> tuple[SyntaxTree, ...]:
    """`response` in `response.assertStatus(200)`; nothing where the receiver is only the library."""
    if link.receiver is None:
        return ()
    owner = dotted(link.receiver).rpartition(".")[2]
    if owner in _THE_TEST_ITSELF or owner in language.assertion_owners or _is_library(owner, language):
        return ()
    return (link.receiver,)


def _claims_of_matchers(subject: SyntaxTree, links: Sequence[_Link], language: Language) -> list[Claim]:
    claims = []
    words: list[str] = []
    for link in links:
        words.append(link.name)
        if link.name == "and" and link.arguments:  # Pest goes on with another subject.
            subject = link.arguments[0]
            words = []
        elif link.arguments is None and link is links[-1] and link.name.startswith("to"):
            claims.append(Claim("nothing", (subject,)))  # Jest's matchers do nothing until they are called.
        elif link.name == "not":
            continue
        elif link.arguments is not None or link is links[-1]:
            operands = (subject, *(link.arguments or ()))
            claims += _claims_of_matcher("_".join(words), operands, language, is_chained=True)
            words = []
    return claims


def _claims_of_matcher(
    name: str, operands: tuple[SyntaxTree, ...], language: Language, *, is_chained: bool
) -> list[Claim]:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name)]
    if words[-1:] == ["ne"]:
        words[-1:] = ["not", "eq"]
    negated = "not" in words
    stem = "".join(word for word in words if word not in _FILLERS and word != "not")
    known = (relation for relation, pattern in _PATTERNS.items() if pattern.fullmatch(stem))
    relation = language.matchers.get(stem) or next(known, stem)
    if not stem and name.lower().lstrip("_") in ("assert", "debug_assert"):
        relation = "truthy"
    elif not stem and name == "expect":
        relation = "expect"

    if relation in ("truthy", "falsy") and operands:
        return _claims_of_truth(stem, operands, negated != (relation == "falsy"), is_chained)
    if relation in ("null", "not null") and operands:
        nothing = UNDEFINED if stem.endswith("defined") else NULL
        return [Claim("equal", (operands[0], nothing), negated != (relation == "not null"))]
    if relation == "close":
        return [_close(operands, _unnamed_tolerance(name), negated)]
    if relation in ("same", "equal", "less", "at most", "greater", "at least") and len(operands) >= 2:
        if language.has_tolerance(operands):
            return [_close(operands, "delta", negated)]
        return [_normal(Claim(relation, language.compared(operands, is_chained=is_chained), negated))]
    return [Claim(relation, operands, negated)]


def _claims_of_truth(stem: str, operands: tuple[SyntaxTree, ...], negated: bool, is_chained: bool) -> list[Claim]:
    if is_chained and stem in ("true", "false"):
        return [Claim("same", (operands[0], FALSE if negated else TRUE))]
    # JUnit 4 takes the message first.
    condition = next((operand for operand in operands if operand.kind != "string"), operands[0])
    return claims_that(condition, negated)


def _unnamed_tolerance(matcher: str) -> str:
    """What a third operand means: a number of decimal places, as unittest and Jest count them, or a distance."""
    if "AlmostEqual" in matcher:
        return "places"
    if matcher.endswith("toBeCloseTo"):
        return "digits"
    return "delta"


def _close(operands: tuple[SyntaxTree, ...], unnamed: str, negated: bool) -> Claim:
    tolerance = []
    for extra in operands[2:]:
        if extra.kind == "keyword" and extra.children[0].text in _TOLERANCES:
            tolerance.append(extra)
        elif extra.kind not in ("keyword", "string"):
            tolerance.append(node("keyword", SyntaxTree("name", unnamed), extra))
    return Claim(relation="close", operands=operands[:2], negated=negated, tolerance=tuple(tolerance))


def _normal(claim: Claim) -> Claim:
    """One spelling for `a > b`, `b < a` and `not a <= b`, and for the ways to compare with null or nearly."""
    relation = claim.relation
    operands = claim.operands
    if relation in _MIRRORED:
        return _normal(claim._replace(relation=_MIRRORED[relation], operands=operands[::-1]))
    if relation in _OPPOSITE and claim.negated:
        return Claim(_OPPOSITE[relation], operands[::-1])
    if relation not in ("same", "equal"):
        return claim
    for subject, expected in (operands[:2], operands[1::-1]):
        if expected in NOTHINGS:
            return Claim("equal", (subject, expected), claim.negated)
        if expected.kind == "call" and callee_of(expected) in _APPROXIMATELY:
            return _close((subject, *expected.children[1:]), "rel", claim.negated)
    return claim
