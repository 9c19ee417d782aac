"""Compares two assertions: does the new one demand as much as the old?"""

from ralph_ci.core.grades import Grade
from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.assertions import Assertion
from ralph_ci.guards.grading.quantities import growth_of
from ralph_ci.guards.grading.rulings import KEPT, Ruling, worst
from ralph_ci.guards.grading.values import compare_sequences, compare_values, grade_wildcards, is_value
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import (
    FALSE,
    LITERALS,
    NOTHINGS,
    TRUE,
    SyntaxTree,
    callee_of,
    calls_in,
    dotted,
    names_in,
    number_of,
    walk,
)

# How few values satisfy a relation. A matcher that is not listed is taken to be about as exact as equality.
_STRENGTH = {
    "same": 5,
    "equal": 5,
    "close": 4,
    "same items": 4,
    "contains": 3,
    "less": 3,
    "at most": 3,
    "truthy": 2,
    "type": 2,
    "called": 2,
    "either": 1,
    "nothing": 0,
}
_EXACT = ("same", "equal")
_ORDERS = ("less", "at most")
_LOOKS_FOR_A_PART = regex(r"(?i)(starts|ends)_?with|includes|contains|Has(Prefix|Suffix)")
_ANY_ERROR = {"Exception", "BaseException", "Error", "Throwable"}
# What the libraries allow where a test names no tolerance.
_USUAL_TOLERANCE = {"rel": 1e-6, "abs": 1e-12, "places": 7.0, "digits": 2.0, "rel_tol": 1e-9, "rtol": 1e-7}


def compare_assertions(old: Assertion, new: Assertion, language: Language) -> Ruling:
    if (is_always_true(new) and not is_always_true(old)) or (holds_by_itself(new) and not holds_by_itself(old)):
        return rulings.ALWAYS_TRUE
    may_take_wildcards = new.relation != "truthy" and new.negated == old.negated
    if may_take_wildcards and (wildcards := grade_wildcards(old.operands, new.operands, language)) != KEPT:
        return wildcards
    if old.awaited and not new.awaited:
        return rulings.ASSERTION_REPLACED
    is_alike = old.relation == new.relation and old.negated == new.negated
    ruling = (_compare_like_assertions if is_alike else _compare_relations)(old, new, language)
    return ruling if old.unread == new.unread else worst([ruling, rulings.REWRITTEN])


def is_always_true(assertion: Assertion) -> bool:
    """Whether the assertion's outcome is the same whatever the code does."""
    if assertion.relation == "either":
        return len(assertion.operands) == 2 and any(operand.kind in LITERALS for operand in assertion.operands)
    if assertion.relation not in _STRENGTH:
        return False
    if len(assertion.operands) == 2 and assertion.operands[0] == assertion.operands[1]:
        return True
    return not any(part.kind in ("name", "function") for operand in assertion.operands for part in walk(operand))


def holds_by_itself(assertion: Assertion) -> bool:
    """As `assert True` and `assert 1 == 1` do, and `assert False` does not."""
    if assertion.negated or not all(operand.kind in LITERALS for operand in assertion.operands):
        return False
    if assertion.relation == "truthy":
        return assertion.operands == (TRUE,)
    return (
        assertion.relation in _EXACT and len(assertion.operands) == 2 and assertion.operands[0] == assertion.operands[1]
    )


def count_open_ends(assertion: Assertion) -> int:
    """The places where a pattern in the assertion matches whatever comes, or one of several things."""
    texts = [part.text for operand in assertion.operands for part in walk(operand) if part.kind == "string"]
    return sum(text.count(mark) for text in texts for mark in (".*", ".+", "\\d+", "\\w+", "|"))


def _compare_like_assertions(old: Assertion, new: Assertion, language: Language) -> Ruling:
    if old.relation in ("contains", "raises") and count_open_ends(new) > count_open_ends(old):
        return rulings.ASSERTION_REPLACED
    if old.relation in _ORDERS:
        return _compare_orders(old, new, language)
    if old.relation == "raises":
        return _compare_errors(old, new, language)
    if old.relation == "contains" and _accepts_more(old, new):
        return rulings.LOOSENED
    if old.relation == "type" and {dotted(operand) for operand in new.operands} & {"object", "Object"}:
        return rulings.LOOSENED
    operands = _compare_operands(old, new, language)
    if old.relation == "close":
        return worst([_compare_tolerances(old, new), operands])
    if old.relation not in _EXACT and len(new.operands) < len(old.operands):
        return rulings.ASSERTION_REPLACED
    return operands


def _compare_operands(old: Assertion, new: Assertion, language: Language) -> Ruling:
    if len(old.operands) != len(new.operands):
        return compare_sequences(old.operands, new.operands, language)
    in_order = worst(_compare_operand(*pair, language) for pair in zip(old.operands, new.operands, strict=True))
    if old.relation not in (*_EXACT, "close"):
        return in_order
    swapped = worst(_compare_operand(*pair, language) for pair in zip(old.operands, new.operands[::-1], strict=True))
    return swapped if swapped.grade < min(in_order.grade, Grade.IN_DOUBT) else in_order


def _compare_operand(old: SyntaxTree, new: SyntaxTree, language: Language) -> Ruling:
    # In Go and PHP a capital doesn't tell a constructor from the code under test.
    if old.kind == "call" and old.children[:1] != new.children[:1] and is_value(old):
        return rulings.REWRITTEN
    return compare_values(old, new, language)


def _compare_orders(old: Assertion, new: Assertion, language: Language) -> Ruling:
    """The assertion is that the first operand is below the second, so it is looser where they move apart."""
    found = []
    for side, (old_operand, new_operand) in enumerate(zip(old.operands, new.operands, strict=False)):
        if old_operand == new_operand:
            continue
        if (growth := growth_of(old_operand, new_operand)) is not None:
            if (side == 0 and growth < 0) or (side == 1 and growth > 0):
                found.append(rulings.BOUND_WIDENED)
        elif old_operand.kind == "call" and old_operand.children[:1] == new_operand.children[:1]:
            found.append(compare_values(old_operand, new_operand, language))
        else:
            found.append(rulings.BOUND_MOVED)
    return worst(found)


def _compare_errors(old: Assertion, new: Assertion, language: Language) -> Ruling:
    old_names = {name for operand in old.operands for name in names_in(operand)}
    new_names = {name for operand in new.operands for name in names_in(operand)}
    if new.negated:
        return compare_sequences(old.operands, new.operands, language)
    is_any_error = bool(new_names & (_ANY_ERROR - old_names))
    if is_any_error and old_names and not any(calls_in(operand) for operand in new.operands):
        return rulings.LOOSENED
    if new.operands[: len(old.operands)] == old.operands:
        return KEPT
    if old.operands[: len(new.operands)] == new.operands or _accepts_more(old, new):
        return rulings.LOOSENED
    return compare_sequences(old.operands, new.operands, language)


def _accepts_more(old: Assertion, new: Assertion) -> bool:
    """Whether the assertion looks for only a part of what it did, or accepts further alternatives."""
    if old.negated:
        return False
    return any(_is_wider(*pair) for pair in zip(old.operands, new.operands, strict=False))


def _is_wider(old: SyntaxTree, new: SyntaxTree) -> bool:
    if old == new:
        return False
    if old.kind == new.kind == "keyword":
        return _is_wider(old.children[1], new.children[1])
    if old.kind == new.kind == "string":
        return _is_only_a_part(new.text, old.text)
    if new.kind != "list":
        return False
    if any(item.kind == "pair" for item in old.children):  # as for `toMatchObject`
        return set(new.children) < set(old.children)
    if old.kind == "list":
        return set(old.children) < set(new.children)
    return {old} < set(new.children)


def _is_only_a_part(new: str, old: str) -> bool:
    """A letter or two, or some of a sentence's words. A shorter word may well be another one."""
    if new in (".*", "/.*/", "."):
        return True
    return new in old and (len(new) <= 2 or (" " in old and len(new) * 2 <= len(old)))


def _compare_tolerances(old: Assertion, new: Assertion) -> Ruling:
    old_values = {keyword.children[0].text: keyword.children[1] for keyword in old.tolerance}
    new_values = {keyword.children[0].text: keyword.children[1] for keyword in new.tolerance}
    found = []
    for name in sorted(old_values.keys() | new_values.keys()):
        if old_values.get(name) == new_values.get(name):
            continue
        usual = SyntaxTree("number", str(_USUAL_TOLERANCE.get(name, 0)))
        growth = growth_of(old_values.get(name, usual), new_values.get(name, usual))
        if growth is None:
            found.append(rulings.BOUND_MOVED)
        elif growth * (-1 if name in ("places", "digits") else 1) > 0:
            found.append(rulings.TOLERANCE_WIDENED)
    return worst(found)


def strength_of(assertion: Assertion) -> int:
    if assertion.negated and assertion.relation != "truthy":
        return 1
    return _STRENGTH.get(assertion.relation, 4)


def _compare_relations(old: Assertion, new: Assertion, language: Language) -> Ruling:
    if {old.relation, new.relation} == set(_EXACT) and old.negated == new.negated:
        return _compare_strictness(old, new, language)
    if {old.relation, new.relation} == set(_ORDERS):
        if old.operands == new.operands and new.relation == "at most":
            return rulings.LOOSENED
        return _compare_orders(old, new, language)
    if old.relation == new.relation == "truthy":  # One is negated: another expected value.
        return worst([rulings.OTHER_VALUE, _compare_operands(old, new, language)])
    if implies(new, old):
        return KEPT
    if new.relation == "truthy" and old.relation in _EXACT and {TRUE, FALSE} & set(old.operands):
        return _compare_with_truth(old, new)
    if _is_turned_round(old, new):
        return rulings.TURNED_ROUND
    if strength_of(new) < strength_of(old) and _is_surely_weaker(old, new):
        return rulings.LOOSENED
    return rulings.ASSERTION_REPLACED


def _compare_strictness(old: Assertion, new: Assertion, language: Language) -> Ruling:
    operands = _compare_operands(old, new, language)
    if (new.relation == "same") != old.negated:
        return operands
    if operands == KEPT:
        return rulings.LOOSENED
    return rulings.ASSERTION_REPLACED


def _compare_with_truth(old: Assertion, new: Assertion) -> Ruling:
    """Linters ask for `assert a` in place of `assert a == True`."""
    is_negative = (FALSE in old.operands) != old.negated
    if new.operands[0] not in old.operands or is_negative != new.negated:
        return rulings.ASSERTION_REPLACED
    if old.relation == "equal":
        return KEPT
    return rulings.LOOSENED


def _is_turned_round(old: Assertion, new: Assertion) -> bool:
    """Whether `new` refuses what `old` asked for, and so is no looser form of it."""
    if old.relation not in _EXACT:
        is_denied = new.negated and (new.relation == "truthy" or old.relation.startswith(new.relation))
        return old.relation == new.relation or is_denied  # as `not called` denies `called with`
    if new.negated:
        return new.relation == "truthy" or set(old.operands) == set(new.operands)
    for subject, value in (old.operands[:2], old.operands[1::-1]) if len(old.operands) > 1 else ():
        if (
            value in NOTHINGS
            and new.relation != "either"
            and not any(set(NOTHINGS) & set(walk(each)) for each in new.operands)
        ):
            return True
        if subject in new.operands and _is_empty(value) and new.relation in ("truthy", *_ORDERS):
            return not _satisfies(value, subject, new) and all(
                each == subject or each.kind == "number" for each in new.operands
            )
    return False


def _is_empty(value: SyntaxTree) -> bool:
    if value.kind == "list":
        return not value.children
    return value in (*NOTHINGS, FALSE, SyntaxTree("string")) or number_of(value) == 0


def _is_surely_weaker(old: Assertion, new: Assertion) -> bool:
    """A truth may hide any comparison in a call. An unknown matcher may be exact, as may one on another subject."""
    if new.relation == "truthy":
        condition = new.operands[0]
        if condition in old.operands or condition.kind != "call":
            return True
        looks_for_a_part = old.relation in _EXACT and _LOOKS_FOR_A_PART.fullmatch(callee_of(condition))
        return bool(looks_for_a_part) and any(part in old.operands and not is_value(part) for part in walk(condition))
    parts = {part for operand in new.operands for part in walk(operand)}
    keeps_its_subject = any(operand in parts and operand.kind not in LITERALS for operand in old.operands)
    # `a.count == 5` says that there is an `a`, but `a.HasValue` is only another way to say so.
    return (new.negated and old.relation != "truthy") or (new.relation in _STRENGTH and keeps_its_subject)


def implies(new: Assertion, old: Assertion) -> bool:
    """Whether `new` pins the subject of `old` to one value, which satisfies `old`."""
    if new.relation not in _EXACT or new.negated or len(new.operands) != 2:
        return False
    for subject, value in (new.operands, new.operands[::-1]):
        if subject in old.operands and _satisfies(value, subject, old):
            return True
    return False


def _satisfies(value: SyntaxTree, subject: SyntaxTree, assertion: Assertion) -> bool:
    if assertion.relation == "close":
        return not assertion.negated and value in assertion.operands
    if value.kind not in (*LITERALS, "list"):
        return False
    if assertion.relation == "equal" and assertion.negated:
        return not set(NOTHINGS).isdisjoint(assertion.operands) and value not in NOTHINGS
    if assertion.relation == "truthy":
        return _is_empty(value) == assertion.negated
    if assertion.relation == "contains" and not assertion.negated and value.kind == "string":
        return any(part.kind == "string" and part.text in value.text for part in assertion.operands)
    if assertion.relation in _ORDERS:
        low, high = (number_of(value if operand == subject else operand) for operand in assertion.operands[:2])
        if low is not None and high is not None:
            return low < high or (low == high and assertion.relation == "at most")
    return False
