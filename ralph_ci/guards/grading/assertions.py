"""Reads an assertion, in any library's spelling, as a relation between operands."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import FALSE, NOTHINGS, NULL, TRUE, UNDEFINED, SyntaxTree, callee_of, dotted, node


class Assertion(NamedTuple):
    relation: str
    """A key of `_MATCHERS`, or the matcher's own name where it is none of those."""
    operands: tuple[SyntaxTree, ...]
    """For "less" and "at most" the smaller comes first."""
    negated: bool = False
    tolerance: tuple[SyntaxTree, ...] = ()
    """For "close": keywords, each with its number."""
    awaited: bool = False
    unread: tuple[SyntaxTree, ...] = ()
    """The further arguments, but for a message. What they do is not known, so they may not change unseen."""


# By a matcher's name in lower case, without `assert`, `to`, `be`, `is`, `have`, `not` and the like.
_MATCHERS = {
    "same": r"same|strictequal|deepstrictequal|strictsame|exactly|sameas|",
    "equal": r"eq|eql|equals?|equalto|deepequal|(list|dict|tuple|set|sequence|multiline|array|iterable)equals?",
    "close": r"(almost|approx(imately)?|roughly|fuzzy)(eq|equals?)?|(all)?close|near(ly(equals?)?)?",
    "same items": r"members|elementsmatch|(count|items)equal|containsexactlyinanyorder|containexactly|matcharray",
    "less": r"less(than)?|below|lt",
    "at most": r"less(than)?(or)?equal(to)?|most|lte",
    "greater": r"greater(than)?|above|gt",
    "at least": r"greater(than)?(or)?equal(to)?|least|gte",
    "contains": r"""in|contain(s|equal)?|includes?|match(es|object)?|regexp?
        |containsstring|(string)?(starts?|ends?)with|(array)?has(key)?|property|subset""",
    "type": r"(an)?instance(of)?|typeof|type|an?|array|string|int|bool|float|object|numeric|callable",
    "truthy": r"true|truthy|ok|that",
    "falsy": r"false|falsy",
    "null": r"none|null(value)?|nil|undefined|noerror",
    "either": r"anyof",
    "nothing": r"anything",
    "not null": r"defined|exists?",
    "raises": r"(raises|warns)(regexp?)?|(rejects)?throws?(error|exception|exactly|any)?(async)?|rejects|exception",
}
_PATTERNS = {relation: regex(pattern, re.VERBOSE) for relation, pattern in _MATCHERS.items()}
_ENDS_A_MATCHER = {"exactly": "equal", "equals": "equal", "contains": "contains", "matches": "contains"}
_FILLERS = {"assert", "expect", "debug", "should", "to", "be", "been", "is", "have", "does", "at", "and", "resolves"}
_OPERATORS = {"===": "same", "==": "equal", "<": "less", "<=": "at most", ">": "greater", ">=": "at least"}
_NEGATED_OPERATORS = {"!==": "===", "!=": "==", "not in": "in"}
_MIRRORED = {"greater": "less", "at least": "at most"}
_OPPOSITE = {"less": "at most", "at most": "less"}

_OPENS_A_CHAIN = regex(r"expect|assert_that|assertThat\w*|expectTypeOf|should")
_WORDS_A_FAILURE = ("as", "describedAs", "withFailMessage", "overridingErrorMessage", "withContext")
_FURTHER_OPENERS = ("expect.soft", "expect.poll", "expect.element")
_ASSERTS = regex(r"_?assert\w*|Assert[A-Z]\w*|expect[A-Z]\w*|verify(No\w+)?|snapshot")
_LIBRARIES = regex(r"assert|([A-Z]\w*)?Assert(ions)?")
_THE_TEST_ITSELF = {"self", "this", "static", "t"}
_FAILS = regex(r"((self|this|t|assert|Assert\w*)\.)?fail")
_TOLERANCES = {"rel", "abs", "delta", "places", "rtol", "atol", "rel_tol", "abs_tol", "epsilon"}
_APPROXIMATELY = regex(r"(?i)(is|all)_?(close|near)(_?to)?|(is_?)?(almost|approx(imately)?|nearly)_?(eq|equals?)?")
_NAMES_A_MESSAGE = regex(r"(err_)?msg|(user)?[mM]essage|because")
_WRAPS_A_MATCHER = regex(r"is_?|(is_|logical)?[nN]ot")
_HOLDS_MATCHERS = regex(r"\w*Matchers|hamcrest|this|self|static")


def assertions_in(statement: SyntaxTree, language: Language) -> list[Assertion]:
    """What the statement asserts; nothing if it is no assertion."""
    if statement.kind == "assert":
        return assertions_that(statement.children[0])
    if statement.kind in ("await", "jump") and statement.children:
        assertions = assertions_in(statement.children[0], language)
        return [assertion._replace(awaited=True) for assertion in assertions]
    if is_failure(statement, language):
        return [Assertion("fails", ())]
    if statement.kind in ("call", "member"):
        return _read_chain(statement, language)
    return []


def is_failure(statement: SyntaxTree, language: Language) -> bool:
    """Whether the statement fails the test outright."""
    if statement.kind == "throw":
        return any("Assertion" in dotted(part) for part in statement.children)
    if statement.kind != "call":
        return False
    callee = dotted(statement.children[0])
    return bool(_FAILS.fullmatch(callee) or language.failures.fullmatch(callee))


def assertions_that(condition: SyntaxTree, negated: bool = False) -> list[Assertion]:
    """What asserts that `condition` holds or, with `negated`, that it doesn't."""
    if condition.kind == "not":
        return assertions_that(condition.children[0], not negated)
    if condition.kind == "binary":
        return _read_operator(condition, negated)
    if condition.children and condition.children[-1].kind == "or_pattern":
        return [Assertion("either", condition.children, negated)]
    if condition.kind == "call":
        name = callee_of(condition)
        arguments = condition.children[1:]
        if name == "isinstance":
            return [Assertion("type", arguments, negated)]
        if name in ("DeepEqual", "Equal") and len(arguments) == 2:
            return [Assertion("equal", arguments, negated)]
        if _APPROXIMATELY.fullmatch(name) and len(arguments) > 1:
            return [_close(arguments, "rel", negated)]
    return [Assertion("truthy", (condition,), negated)]


def _read_operator(condition: SyntaxTree, negated: bool) -> list[Assertion]:
    operator = condition.text
    left, right = condition.children
    if operator in ("&&", "||"):
        must_both_hold = (operator == "&&") != negated
        if must_both_hold:
            return assertions_that(left, negated) + assertions_that(right, negated)
        return [Assertion("either", (left, right), negated)]
    if operator in _NEGATED_OPERATORS:
        operator = _NEGATED_OPERATORS[operator]
        negated = not negated
    if operator == "in":
        return [Assertion("contains", (left, right), negated)]
    if operator == "instanceof":
        return [Assertion("type", (left, right), negated)]
    if operator in _OPERATORS:
        return [_normal(Assertion(_OPERATORS[operator], (left, right), negated))]
    return [Assertion("truthy", (condition,), negated)]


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


def _read_chain(statement: SyntaxTree, language: Language) -> list[Assertion]:
    links = _links(statement)
    for position, link in enumerate(links):
        rest = links[position + 1 :]
        if link.name == "should" and link.receiver and link.arguments is None:
            return _read_matchers(link.receiver, rest, language)
        owner = dotted(link.receiver) if link.receiver else "this"
        is_own_method = owner in ("this", "self", "chai") or _is_library(owner, language)
        opens = (_OPENS_A_CHAIN.fullmatch(link.name) and is_own_method) or f"{owner}.{link.name}" in _FURTHER_OPENERS
        if opens and link.arguments and rest:
            return _read_matchers(link.arguments[0], rest, language)
    assertions: list[Assertion] = []
    subject: tuple[SyntaxTree, ...] | None = None
    for link in links:
        if link.arguments is None:
            continue
        if not _is_assertion(link, language):
            if assertions:  # What is called on an assertion may say what it demands.
                assertions.append(Assertion(link.name, link.arguments))
            continue
        if subject is None:
            subject = _subject_of(link, language)
        arguments = language.assertion_arguments(link.name, link.arguments)
        assertions += _read_matcher(link.name, (*subject, *arguments), language, is_chained=bool(subject))
    return assertions


def _is_assertion(link: _Link, language: Language) -> bool:
    if _ASSERTS.fullmatch(link.name):
        return True
    if link.name == "New":  # testify's way to bind its assertions to a test
        return False
    if link.receiver is None:
        return language.assertions.fullmatch(link.name) is not None
    owner = dotted(link.receiver)
    return bool(language.assertions.fullmatch(f"{owner}.{link.name}")) or _is_library(
        owner.rpartition(".")[2], language
    )


def _is_library(name: str, language: Language) -> bool:
    return _LIBRARIES.fullmatch(name) is not None or name in language.assertion_libraries


def _subject_of(link: _Link, language: Language) -> tuple[SyntaxTree, ...]:
    """`response` in `response.assertStatus(200)`; nothing where the receiver is only the library."""
    if link.receiver is None:
        return ()
    owner = dotted(link.receiver).rpartition(".")[2]
    if owner in _THE_TEST_ITSELF or owner in language.assertion_owners or _is_library(owner, language):
        return ()
    return (link.receiver,)


def _read_matchers(subject: SyntaxTree, links: Sequence[_Link], language: Language) -> list[Assertion]:
    assertions = []
    words: list[str] = []
    for link in links:
        if link.name in _WORDS_A_FAILURE and link.arguments:
            continue
        words.append(link.name)
        if link.name == "and" and link.arguments:  # Pest goes on with another subject.
            subject = link.arguments[0]
            words = []
        elif link.arguments is None and link is links[-1] and link.name.startswith("to"):
            assertions.append(Assertion("nothing", (subject,)))  # Jest's matchers do nothing until they are called.
        elif link.name == "not":
            continue
        elif link.arguments is not None or link is links[-1]:
            operands = (subject, *(link.arguments or ()))
            assertions += _read_matcher("_".join(words), operands, language, is_chained=True)
            words = []
    return assertions


def _read_matcher(
    name: str, operands: tuple[SyntaxTree, ...], language: Language, *, is_chained: bool
) -> list[Assertion]:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name)]
    if words[-1:] == ["ne"]:
        words[-1:] = ["not", "eq"]
    negated = "not" in words
    stem = "".join(word for word in words if word not in _FILLERS and word != "not")
    known = (relation for relation, pattern in _PATTERNS.items() if pattern.fullmatch(stem))
    relation = language.matchers.get(stem) or next(known, stem)
    if relation == stem and len(words) > 2 and words[-1] in _ENDS_A_MATCHER:  # as in `assertOutputContains`
        subject = SyntaxTree("name", stem.removesuffix(words[-1]))
        return [Assertion(_ENDS_A_MATCHER[words[-1]], operands, negated, unread=(subject,))]
    if not stem and name.lower().lstrip("_") in ("assert", "debug_assert"):
        relation = "truthy"
    elif not stem and name == "expect":
        relation = "expect"

    if stem == "that" and len(operands) > 1 and (matcher := _matcher_in(operands[-1])):
        return _read_matcher(matcher[0], (operands[-2], *matcher[1]), language, is_chained=True)
    if relation in ("truthy", "falsy", "null", "not null") and operands:
        # JUnit 4 takes the message first. A chain has none, but may name a part: `disk.assertExists("a.txt")`.
        subject = operands[0] if is_chained else min(operands, key=_is_a_message)
        further = [operand for operand in operands if operand is not subject]
        unread = tuple(further) if is_chained else _up_to_a_message(further)
        negated ^= relation in ("falsy", "not null")
        return [each._replace(unread=unread) for each in _read_state(relation, stem, subject, negated, is_chained)]
    if relation in ("between", "within", "inrange") and len(operands) >= 3 and not negated:
        return [Assertion("at most", (operands[1], operands[0])), Assertion("at most", (operands[0], operands[2]))]
    if relation == "close":
        return [_close(operands, _unnamed_tolerance(name), negated)]
    if relation in ("same", "equal", "less", "at most", "greater", "at least") and len(operands) >= 2:
        if language.has_tolerance(operands):
            return [_close(operands, "delta", negated)]
        compared = language.compared(operands, is_chained=is_chained)
        if relation in ("same", "equal") and compared[1] in (TRUE, FALSE) and _compares(compared[0]):
            return assertions_that(compared[0], negated != (compared[1] == FALSE))
        # In JUnit, only the types tell a message in front from an expected text.
        unread = tuple(each for each in operands[:1] if each not in compared)
        unread += _up_to_a_message(each for each in operands[1:] if each not in compared)
        assertion = _normal(Assertion(relation, compared, negated))
        return [assertion._replace(unread=assertion.unread + unread)]
    return [Assertion(relation, operands, negated)]


def _matcher_in(operand: SyntaxTree) -> tuple[str, tuple[SyntaxTree, ...]] | None:
    """The name and the arguments of a matcher in Hamcrest's style, such as `is(not(equalTo(5)))`."""
    if operand.kind != "call":
        return None
    owner, _, name = dotted(operand.children[0]).rpartition(".")
    arguments = operand.children[1:]
    if owner and not _HOLDS_MATCHERS.fullmatch(owner):
        return None
    if len(arguments) == 1 and _WRAPS_A_MATCHER.fullmatch(name):
        inner, arguments = _matcher_in(arguments[0]) or ("equal", arguments)
        return f"{name.removeprefix('logical')}_{inner}", arguments
    return name, arguments


def _read_state(relation: str, stem: str, subject: SyntaxTree, negated: bool, is_chained: bool) -> list[Assertion]:
    """That the subject is true, or null."""
    if relation in ("null", "not null"):
        return [Assertion("equal", (subject, UNDEFINED if stem.endswith("defined") else NULL), negated)]
    if is_chained and stem in ("true", "false") and not _compares(subject):
        return [Assertion("same", (subject, FALSE if negated else TRUE))]
    return assertions_that(subject, negated)


def _compares(tree: SyntaxTree) -> bool:
    if tree.kind == "binary" and tree.text == "&&":
        return all(map(_compares, tree.children))
    return tree.kind == "binary" and tree.text in (*_OPERATORS, *_NEGATED_OPERATORS)


def _is_a_message(operand: SyntaxTree) -> bool:
    if operand.kind == "keyword":
        return _NAMES_A_MESSAGE.fullmatch(operand.children[0].text) is not None
    if operand.kind == "binary":
        return operand.text in ("+", ".", "%") and any(map(_is_a_message, operand.children))
    return operand.kind == "string" or (operand.kind == "call" and callee_of(operand).lower() in ("format", "sprintf"))


def _up_to_a_message(arguments: Iterable[SyntaxTree]) -> tuple[SyntaxTree, ...]:
    """What follows a message fills its blanks, unless it has a name."""
    given = list(arguments)
    named = [each for each in given if each.kind == "keyword" and not _is_a_message(each)]
    return (*takewhile(lambda each: each.kind != "keyword" and not _is_a_message(each), given), *named)


def _unnamed_tolerance(matcher: str) -> str:
    """What a third operand means: a number of decimal places, as unittest and Jest count them, or a distance."""
    if "AlmostEqual" in matcher:
        return "places"
    if matcher.endswith("toBeCloseTo"):
        return "digits"
    return "delta"


def _close(operands: tuple[SyntaxTree, ...], unnamed: str, negated: bool) -> Assertion:
    tolerance = []
    unread = []
    for extra in operands[2:]:
        if extra.kind == "keyword" and extra.children[0].text in _TOLERANCES:
            tolerance.append(extra)
        elif extra.kind not in ("keyword", "string"):
            tolerance.append(node("keyword", SyntaxTree("name", unnamed), extra))
        elif not _is_a_message(extra):
            unread.append(extra)
    return Assertion("close", operands[:2], negated, tuple(tolerance), unread=tuple(unread))


def _normal(assertion: Assertion) -> Assertion:
    """One spelling for `a > b`, `b < a` and `not a <= b`, and for the ways to compare with null or nearly."""
    relation = assertion.relation
    operands = assertion.operands
    if relation in _MIRRORED:
        return _normal(Assertion(_MIRRORED[relation], operands[::-1], assertion.negated))
    if relation in _OPPOSITE and assertion.negated:
        return Assertion(_OPPOSITE[relation], operands[::-1])
    if relation not in ("same", "equal"):
        return assertion
    for subject, expected in (operands[:2], operands[1::-1]):
        if expected in NOTHINGS:
            return Assertion("equal", (subject, expected), assertion.negated)
        if expected.kind == "call" and _APPROXIMATELY.fullmatch(callee_of(expected)):
            return _close((subject, *expected.children[1:]), "rel", assertion.negated)
    return assertion
