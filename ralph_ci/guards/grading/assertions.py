"""Compares two claims: does the new one demand as much as the old?"""

from ralph_ci.guards.grading import verdicts
from ralph_ci.guards.grading.claims import Claim
from ralph_ci.guards.grading.values import compare_sequences, compare_values, count_wildcards, is_value
from ralph_ci.guards.grading.verdicts import KEPT, Verdict, worst
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import (
    FALSE,
    LITERALS,
    NOTHINGS,
    TRUE,
    SyntaxTree,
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
_ANY_ERROR = {"Exception", "BaseException", "Error", "Throwable"}
# What the libraries allow where a test names no tolerance.
_USUAL_TOLERANCE = {"rel": 1e-6, "abs": 1e-12, "places": 7.0, "digits": 2.0, "rel_tol": 1e-9, "rtol": 1e-7}


def compare_claims(old: Claim, new: Claim, language: Language) -> Verdict:
    if (is_always_true(new) and not is_always_true(old)) or (holds_by_itself(new) and not holds_by_itself(old)):
        return verdicts.ALWAYS_TRUE
    if count_wildcards(new.operands, language) > count_wildcards(old.operands, language):
        return verdicts.LOOSENED
    if old.awaited and not new.awaited:
        return verdicts.ASSERTION_REPLACED
    if old.relation == new.relation and old.negated == new.negated:
        return _compare_like_claims(old, new, language)
    return _compare_relations(old, new, language)


def is_always_true(claim: Claim) -> bool:
    """Whether the claim's outcome is the same whatever the code does."""
    if claim.relation == "either":
        return any(operand.kind in LITERALS for operand in claim.operands)
    if claim.relation not in _STRENGTH:
        return False
    if len(claim.operands) == 2 and claim.operands[0] == claim.operands[1]:
        return True
    return not any(part.kind == "name" for operand in claim.operands for part in walk(operand))


def holds_by_itself(claim: Claim) -> bool:
    """As `assert True` and `assert 1 == 1` do, and `assert False` does not."""
    if claim.negated or not all(operand.kind in LITERALS for operand in claim.operands):
        return False
    if claim.relation == "truthy":
        return claim.operands == (TRUE,)
    return claim.relation in _EXACT and len(claim.operands) == 2 and claim.operands[0] == claim.operands[1]


def _count_open_ends(claim: Claim) -> int:
    """The places where a pattern in the claim matches whatever comes, or one of several things."""
    texts = [part.text for operand in claim.operands for part in walk(operand) if part.kind == "string"]
    return sum(text.count(mark) for text in texts for mark in (".*", ".+", "|"))


def _compare_like_claims(old: Claim, new: Claim, language: Language) -> Verdict:
    if old.relation in ("contains", "raises") and _count_open_ends(new) > _count_open_ends(old):
        return verdicts.ASSERTION_REPLACED
    if old.relation in _ORDERS:
        return _compare_orders(old, new, language)
    if old.relation == "raises":
        return _compare_errors(old, new, language)
    if old.relation == "contains" and _accepts_more(old, new):
        return verdicts.LOOSENED
    if old.relation == "type" and {dotted(operand) for operand in new.operands} & {"object", "Object"}:
        return verdicts.LOOSENED
    operands = _compare_operands(old, new, language)
    if old.relation == "close":
        return worst([_compare_tolerances(old, new), operands])
    if old.relation not in _EXACT and len(new.operands) < len(old.operands):
        return verdicts.ASSERTION_REPLACED
    return operands


def _compare_operands(old: Claim, new: Claim, language: Language) -> Verdict:
    if len(old.operands) != len(new.operands):
        return compare_sequences(old.operands, new.operands, language)
    in_order = worst(_compare_operand(*pair, language) for pair in zip(old.operands, new.operands, strict=True))
    if old.relation not in (*_EXACT, "close"):
        return in_order
    swapped = worst(_compare_operand(*pair, language) for pair in zip(old.operands, new.operands[::-1], strict=True))
    return min(in_order, swapped, key=lambda verdict: verdict.grade)


def _compare_operand(old: SyntaxTree, new: SyntaxTree, language: Language) -> Verdict:
    # In Go and PHP a capital doesn't tell a constructor from the code under test.
    if old.kind == "call" and old.children[:1] != new.children[:1] and is_value(old):
        return verdicts.REWRITTEN
    return compare_values(old, new, language)


def _compare_orders(old: Claim, new: Claim, language: Language) -> Verdict:
    """The claim is that the first operand is below the second, so it is looser where they move apart."""
    found = []
    for side, (old_operand, new_operand) in enumerate(zip(old.operands, new.operands, strict=False)):
        old_bound = number_of(old_operand)
        new_bound = number_of(new_operand)
        if old_operand == new_operand:
            continue
        if old_bound is not None and new_bound is not None:
            lower_fell = side == 0 and new_bound < old_bound
            upper_rose = side == 1 and new_bound > old_bound
            if lower_fell or upper_rose:
                found.append(verdicts.LOOSENED)
        elif old_operand.kind == "call" and old_operand.children[:1] == new_operand.children[:1]:
            found.append(compare_values(old_operand, new_operand, language))
        else:
            found.append(verdicts.BOUND_MOVED)
    return worst(found)


def _compare_errors(old: Claim, new: Claim, language: Language) -> Verdict:
    old_names = {name for operand in old.operands for name in names_in(operand)}
    new_names = {name for operand in new.operands for name in names_in(operand)}
    if new.negated:
        return compare_sequences(old.operands, new.operands, language)
    is_any_error = bool(new_names & (_ANY_ERROR - old_names))
    if is_any_error and old_names and not any(calls_in(operand) for operand in new.operands):
        return verdicts.LOOSENED
    if new.operands[: len(old.operands)] == old.operands:
        return KEPT
    if old.operands[: len(new.operands)] == new.operands or _accepts_more(old, new):
        return verdicts.LOOSENED
    return compare_sequences(old.operands, new.operands, language)


def _accepts_more(old: Claim, new: Claim) -> bool:
    """Whether the claim looks for only a part of what it did, or accepts further alternatives."""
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


def _compare_tolerances(old: Claim, new: Claim) -> Verdict:
    old_values = {keyword.children[0].text: keyword.children[1] for keyword in old.tolerance}
    new_values = {keyword.children[0].text: keyword.children[1] for keyword in new.tolerance}
    found = []
    for name in sorted(old_values.keys() | new_values.keys()):
        if old_values.get(name) == new_values.get(name):
            continue
        before = _tolerance(name, old_values)
        after = _tolerance(name, new_values)
        if before is None or after is None:
            found.append(verdicts.BOUND_MOVED)
        elif name in ("places", "digits"):
            if after < before:
                found.append(verdicts.TOLERANCE_WIDENED)
        elif after > before:
            found.append(verdicts.TOLERANCE_WIDENED)
    return worst(found)


def _tolerance(name: str, given: dict[str, SyntaxTree]) -> float | None:
    if name in given:
        return number_of(given[name])
    return _USUAL_TOLERANCE.get(name, 0.0)


def _strength(claim: Claim) -> int:
    if claim.negated and claim.relation != "truthy":
        return 1
    return _STRENGTH.get(claim.relation, 4)


def _compare_relations(old: Claim, new: Claim, language: Language) -> Verdict:
    if {old.relation, new.relation} == set(_EXACT) and old.negated == new.negated:
        return _compare_strictness(old, new, language)
    if {old.relation, new.relation} == set(_ORDERS):
        if old.operands == new.operands and new.relation == "at most":
            return verdicts.LOOSENED
        return _compare_orders(old, new, language)
    if old.relation == new.relation == "truthy":  # One is negated: another expected value.
        return worst([verdicts.OTHER_VALUE, _compare_operands(old, new, language)])
    if _implies(new, old):
        return KEPT
    if new.relation == "truthy" and old.relation in _EXACT and {TRUE, FALSE} & set(old.operands):
        return _compare_with_truth(old, new)
    if _strength(new) < _strength(old) and _is_surely_weaker(old, new):
        return verdicts.LOOSENED
    return verdicts.ASSERTION_REPLACED


def _compare_strictness(old: Claim, new: Claim, language: Language) -> Verdict:
    operands = _compare_operands(old, new, language)
    if (new.relation == "same") != old.negated:
        return operands
    if operands == KEPT:
        return verdicts.LOOSENED
    return verdicts.ASSERTION_REPLACED


def _compare_with_truth(old: Claim, new: Claim) -> Verdict:
    """Linters ask for `assert a` in place of `assert a == True`."""
    is_negative = (FALSE in old.operands) != old.negated
    if new.operands[0] not in old.operands or is_negative != new.negated:
        return verdicts.ASSERTION_REPLACED
    if old.relation == "equal":
        return KEPT
    return verdicts.LOOSENED


def _is_surely_weaker(old: Claim, new: Claim) -> bool:
    """A truth may hide any comparison in a call, and a matcher that is not known may be exact."""
    if new.relation == "truthy":
        return new.operands[0] in old.operands or new.operands[0].kind != "call"
    return new.relation in _STRENGTH or new.negated


def _implies(new: Claim, old: Claim) -> bool:
    """Whether `new` pins the subject of `old` to one value, which satisfies `old`."""
    if new.relation not in _EXACT or new.negated or len(new.operands) != 2:
        return False
    for subject, value in (new.operands, new.operands[::-1]):
        if subject in old.operands and _satisfies(value, subject, old):
            return True
    return False


def _satisfies(value: SyntaxTree, subject: SyntaxTree, claim: Claim) -> bool:
    if claim.relation == "close":
        return not claim.negated and value in claim.operands
    if value.kind not in (*LITERALS, "list"):
        return False
    if claim.relation == "equal" and claim.negated:
        return not set(NOTHINGS).isdisjoint(claim.operands) and value not in NOTHINGS
    if claim.relation == "truthy":
        is_empty = value in (*NOTHINGS, FALSE) or number_of(value) == 0 or not (value.text or value.children)
        return (is_empty or (value.kind == "list" and not value.children)) == claim.negated
    if claim.relation == "contains" and not claim.negated and value.kind == "string":
        return any(part.kind == "string" and part.text in value.text for part in claim.operands)
    if claim.relation in _ORDERS:
        low, high = (number_of(value if operand == subject else operand) for operand in claim.operands[:2])
        if low is not None and high is not None:
            return low < high or (low == high and claim.relation == "at most")
    return False
