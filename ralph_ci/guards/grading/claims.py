"""Reads an assertion, in any library's spelling, as a claim: a relation between operands."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.languages.syntax_tree import (
    FALSE,
    NOTHINGS,
    NULL,
    TRUE,
    UNDEFINED,
    Tree,
    callee_of,
    dotted,
    node,
    number_of,
)


class Claim(NamedTuple):
    relation: str
    """A key of `_MATCHERS`, "either", or the matcher's own name where it is none of those."""
    operands: tuple[Tree, ...]
    """For "less" and "at most" the smaller comes first."""
    negated: bool = False
    tolerance: tuple[Tree, ...] = ()
    """For "close": keywords, each with its number."""
    awaited: bool = False


# By a matcher's name in lower case, without `assert`, `to`, `be`, `is`, `have`, `not` and the like.
_MATCHERS = {
    "same": r"same|strictequal|deepstrictequal|strictsame|exactly|sameas|",
    "equal": r"eq|eql|equals?|equalto|deepequal|(list|dict|tuple|set|sequence|multiline|array|iterable)equals?",
    "close": r"almostequals?|close|equalswithdelta|indelta|inepsilon|allclose|approximately|equalwithdelta",
    "less": r"less(than)?|below|lt",
    "at most": r"less(than)?(or)?equal(to)?|most|lte",
    "greater": r"greater(than)?|above|gt",
    "at least": r"greater(than)?(or)?equal(to)?|least|gte",
    "contains": r"""in|contain(s|equal)?|includes?|stringcontainsstring|errorcontains|match(es|object)?|regexp?
        |(string)?(starts?|ends?)with|matchesregularexpression|(array)?has(key)?|property|subset""",
    "type": r"instance(of)?|typeof|type|an?|array|string|int|bool|float|object|numeric|callable",
    "truthy": r"true|truthy|ok|that",
    "falsy": r"false|falsy",
    "null": r"none|null|nil|undefined|noerror|iferror",
    "not null": r"defined|exists?",
    "raises": r"raises(regexp?)?|(rejects)?throws?(error|exactly)?|rejects|exception|warns(regex)?|panics",
}
_PATTERNS = {relation: regex(pattern, re.VERBOSE) for relation, pattern in _MATCHERS.items()}
_FILLERS = {"assert", "expect", "debug", "should", "to", "be", "been", "is", "have", "does", "at", "and", "resolves"}
_OPERATORS = {"===": "same", "==": "equal", "<": "less", "<=": "at most", ">": "greater", ">=": "at least"}
_NEGATED_OPERATORS = {"!==": "===", "!=": "==", "not in": "in"}
_MIRRORED = {"greater": "less", "at least": "at most"}
_OPPOSITE = {"less": "at most", "at most": "less"}

_OPENS_A_CHAIN = regex(r"expect|assertThat\w*|expectTypeOf|should")
_ASSERTS = regex(r"_?(debug_)?assert\w*|expect[A-Z]\w*|verify(No\w+)?|raises|warns|deprecated_call|snapshot")
_LIBRARIES = {"assert", "require", "Assert", "Assertions", "tap"}
# Methods of the object that tap, AVA and node:test hand to a test.
_ASSERTS_OF_T = regex(r"is|not\w*|ok|true|false|truthy|falsy|(deep|strict)?([eE]qual|[sS]ame)|throws|rejects|match")
_FAILS = regex(r"(t|b|tb|f)\.(Error|Fatal|Fail)\w*|((self|this|pytest|t|assert|Assert\w*)\.)?fail|panic|unreachable")
_TOLERANCES = {"rel", "abs", "delta", "places", "rtol", "atol", "rel_tol", "abs_tol", "epsilon"}
_APPROXIMATELY = {"approx", "isclose", "allclose"}


def claims_in(statement: Tree, language: str) -> list[Claim]:
    """What the statement asserts; nothing if it is no assertion."""
    if statement.kind == "assert":
        return claims_that(statement.children[0])
    if statement.kind in ("await", "jump") and statement.children:
        claims = claims_in(statement.children[0], language)
        return [claim._replace(awaited=True) for claim in claims]
    if is_failure(statement):
        return [Claim("fails", ())]
    if statement.kind in ("call", "member"):
        return _claims_of_chain(statement, language)
    return []


def is_failure(statement: Tree) -> bool:
    """Whether the statement fails the test outright."""
    if statement.kind == "throw":
        return any("Assertion" in dotted(part) for part in statement.children)
    return statement.kind == "call" and _FAILS.fullmatch(dotted(statement.children[0])) is not None


def claims_that(condition: Tree, negated: bool = False) -> list[Claim]:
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


def _claims_of_operator(condition: Tree, negated: bool) -> list[Claim]:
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
    arguments: tuple[Tree, ...] | None
    """None where it is not called."""
    receiver: Tree | None


def _links(tree: Tree) -> list[_Link]:
    arguments = None
    if tree.kind == "call":
        arguments = tree.children[1:]
        tree = tree.children[0]
    if tree.kind == "member" and len(tree.children) > 1:
        receiver = tree.children[0]
        return [*_links(receiver), _Link(dotted(tree.children[-1]), arguments, receiver)]
    return [_Link(dotted(tree), arguments, None)]


def _claims_of_chain(statement: Tree, language: str) -> list[Claim]:
    links = _links(statement)
    for position, link in enumerate(links):
        rest = links[position + 1 :]
        if link.name == "should" and link.receiver and link.arguments is None:
            return _claims_of_matchers(link.receiver, rest, language)
        is_own_method = link.receiver is None or dotted(link.receiver) in ("this", "self", "chai", *_LIBRARIES)
        if _OPENS_A_CHAIN.fullmatch(link.name) and link.arguments and rest and is_own_method:
            return _claims_of_matchers(link.arguments[0], rest, language)
    claims = []
    subject: tuple[Tree, ...] | None = None
    for link in links:
        if link.arguments is None or not _is_assertion(link, language):
            continue
        if subject is None:
            subject = _subject_of(link)
        arguments = link.arguments
        if arguments[:1] == (Tree("name", "t"),) and language == "go":
            arguments = arguments[1:]
        claims += _claims_of_matcher(link.name, (*subject, *arguments), language, is_chained=bool(subject))
    return claims


def _is_assertion(link: _Link, language: str) -> bool:
    if _ASSERTS.fullmatch(link.name):
        return True
    if link.receiver is None:
        return False
    owner = dotted(link.receiver)
    if owner == "t":
        return _ASSERTS_OF_T.fullmatch(link.name) is not None
    # supertest's `.expect(200)`. Rust's `expect` only unwraps.
    return owner.rpartition(".")[2] in _LIBRARIES or (link.name == "expect" and language == "javascript")


def _subject_of(link: _Link) -> tuple[Tree, ...]:
    """`response` in `response.assertStatus(200)`; nothing where the receiver is only the library."""
    if link.receiver is None:
        return ()
    owner = dotted(link.receiver).rpartition(".")[2]
    if owner in ("self", "this", "static", "t", "pytest", "testing", "np", *_LIBRARIES):
        return ()
    return (link.receiver,)


def _claims_of_matchers(subject: Tree, links: Sequence[_Link], language: str) -> list[Claim]:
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


def _claims_of_matcher(name: str, operands: tuple[Tree, ...], language: str, *, is_chained: bool) -> list[Claim]:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name)]
    if words[-1:] == ["ne"]:
        words[-1:] = ["not", "eq"]
    negated = "not" in words
    stem = "".join(word for word in words if word not in _FILLERS and word != "not")
    relation = next((relation for relation, pattern in _PATTERNS.items() if pattern.fullmatch(stem)), stem)
    if not stem and name.lower().lstrip("_") in ("assert", "debug_assert"):
        relation = "truthy"
    elif not stem and name == "expect":
        relation = "expect"

    if relation in ("truthy", "falsy") and operands:
        return _claims_of_truth(stem, operands, negated != (relation == "falsy"), is_chained)
    if relation in ("null", "not null") and operands:
        nothing = NULL
        if stem.endswith("defined"):
            nothing = UNDEFINED
        return [Claim("equal", (operands[0], nothing), negated != (relation == "not null"))]
    if relation == "close":
        return [_close(operands, _unnamed_tolerance(name), negated)]
    if relation in ("same", "equal", "less", "at most", "greater", "at least") and len(operands) >= 2:
        if language == "java" and len(operands) > 2 and number_of(operands[2]) is not None:
            return [_close(operands, "delta", negated)]
        pair = _without_message(operands, language)
        if language == "php" and not is_chained:  # PHPUnit takes the expected value first.
            pair = pair[::-1]
        return [_normal(Claim(relation, pair, negated))]
    return [Claim(relation, operands, negated)]


def _claims_of_truth(stem: str, operands: tuple[Tree, ...], negated: bool, is_chained: bool) -> list[Claim]:
    if is_chained and stem in ("true", "false"):
        expected = TRUE
        if negated:
            expected = FALSE
        return [Claim("same", (operands[0], expected))]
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


def _without_message(operands: tuple[Tree, ...], language: str) -> tuple[Tree, ...]:
    if language == "java" and len(operands) == 3 and operands[0].kind == "string" and operands[2].kind != "string":
        return operands[1:]
    if language == "php" and len(operands) > 3:  # Old PHPUnit takes a tolerance behind the message.
        return operands[:2] + operands[3:]
    return operands[:2]


def _close(operands: tuple[Tree, ...], unnamed: str, negated: bool) -> Claim:
    tolerance = []
    for extra in operands[2:]:
        if extra.kind == "keyword" and extra.children[0].text in _TOLERANCES:
            tolerance.append(extra)
        elif extra.kind not in ("keyword", "string"):
            tolerance.append(node("keyword", Tree("name", unnamed), extra))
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
