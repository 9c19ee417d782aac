"""When a test is skipped or retried, and whether it now is more often."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product, takewhile

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading.assertions import Assertion, assertions_that
from ralph_ci.guards.grading.steps import Step, steps_of
from ralph_ci.guards.grading.values import takes_a_table
from ralph_ci.languages import language_of
from ralph_ci.languages.language import Language
from ralph_ci.languages.outline import Unit
from ralph_ci.languages.syntax_tree import TRUE, SyntaxTree, calls_in, dotted, node, number_of, walk

Case = frozenset[Assertion]
"""What must all hold for a test to be skipped."""
ALWAYS: Case = frozenset()

_TAKES_A_CONDITION = regex(r"(?i)if|unless|when|assum|requires|import|abled(on|for|in)|cfg")
_NAMES_WHEN_IT_RUNS = regex(r"(?i)unless|runif|assum(?!\w*false)|enabled|requires|import")
_RETRY_MARK = regex(r"\b([fF]laky\w*|[rR]etr(y|ies)|Retry(ing)?[A-Z]\w*|retryTimes|reruns?|RepeatedIfExceptions\w*)\b")
_RETRY_CALL = regex(r"this\.retries|jest\.retryTimes|(pytest\.)?mark\.flaky")
_TAKES_OPTIONS = regex(r"(RSpec\.)?(it|test|describe|context|suite|specify|scenario)(\.\w+)*")
_FORKS = ("if", "try")
_MOST_CASES = 64


def skip_cases(steps: Iterable[Step], language: Language) -> set[Case]:
    """The cases in which the steps skip their test, or expect it to fail."""
    cases = set()
    for step in steps:
        if not language.count_skips([step.tree]):
            continue
        conditions = [
            _branch_condition(outer, branch) for outer, branch in step.ancestry() if outer.tree.kind in _FORKS
        ]
        if step.tree.kind == "if":
            conditions.append(step.tree.children[0])
        own = [condition for call in calls_in(step.tree) for condition in _condition_of(call, language)]
        own += [part for part in walk(step.tree) if part.kind in ("ternary_expression", "conditional_expression")]
        if step.tree.kind == "mark" and step.tree.text and step.tree.children:
            own = list(step.tree.children)
        elif not own and step.tree.kind == "mark" and _TAKES_A_CONDITION.search(_name_of_mark(step.tree)):
            own = [step.tree]
        cases |= _all_of([cases_of(condition) for condition in conditions + own])
    return cases


def with_skips_spelt_out(unit: Unit) -> SyntaxTree:
    """Its tree, with each mark such as `@on_windows` replaced by the skip that the file gives that name."""

    def spelt_out(part: SyntaxTree) -> SyntaxTree:
        given = part.kind == "mark" and part.children and unit.outline.binder_of(dotted(part.children[0]), unit)
        if given and given.tree.kind == "assign" and language_of(unit.path).count_skips([given.tree]):
            return node("mark", given.tree.children[1])
        return part

    return unit.tree._replace(children=tuple(map(spelt_out, unit.tree.children)))


def openers(unit: Unit) -> set[str]:
    """The names of its marks, and of what it calls as a statement ahead of its first assertion."""
    steps = takewhile(lambda step: not step.assertion, steps_of(unit.tree, language_of(unit.path)))
    heads = (step.tree.children[0] for step in steps if step.tree.kind in ("mark", "call") and step.tree.children)
    return {dotted(head).removesuffix("()").rpartition(".")[2] for head in heads} - {"it", "test", "describe"}


def is_there_to_skip(helper: Unit) -> bool:
    language = language_of(helper.path)
    return bool(language.count_skips([helper.tree])) and not any(
        step.assertion for step in steps_of(helper.tree, language)
    )


def always_skips(steps: Iterable[Step], language: Language) -> bool:
    """Whether the test as a whole never runs. One that is expected to fail does."""
    for step in steps:
        is_outermost = len(step.ancestry()) <= 1 and step.tree.kind in ("mark", "call", "name")
        if is_outermost and ALWAYS in skip_cases([step], language):
            call = next(iter(calls_in(step.tree)), step.tree)
            has_a_condition = step.parent and any(
                each.kind in ("name", "member", "call") for each in call.children[1:2]
            )
            is_of_a_part = call.kind == "call" and (takes_a_table(call, language) or has_a_condition)
            if not is_of_a_part and not re.search("fail|panic|Perform", step.tree.text or dotted(call)):
                return True
    return False


def skips_more(old: set[Case], new: set[Case]) -> bool:
    """Whether the test is skipped whenever it was, and in a further case."""
    return _covers(new, old) and not _covers(old, new)


def names_of_cases(cases: Iterable[Case]) -> set[str]:
    operands = (operand for case in cases for term in case for operand in term.operands)
    return {part.text for operand in operands for part in walk(operand) if part.kind in ("name", "string")}


def _branch_condition(fork: Step, branch: int) -> SyntaxTree:
    if fork.tree.kind == "try":
        return fork.tree
    return node("not", fork.tree.children[0]) if branch else fork.tree.children[0]


def _condition_of(call: SyntaxTree, language: Language) -> Iterator[SyntaxTree]:
    callee, *arguments = call.children
    if not language.is_skip(call) and not (callee.kind == "member" and language.is_skip(callee)):
        return
    name = dotted(callee).rpartition(".")[2]
    options = [part for argument in arguments for part in (argument, *argument.children)]
    for key, value in (option.children for option in options if _is_setting(option)):
        if re.fullmatch(r"(?i)condition|skip(unless|when)?|todo", key.text) and value.kind != "string":
            yield node("not", value) if _NAMES_WHEN_IT_RUNS.search(key.text) else value
            return
    if not arguments or _is_setting(arguments[0]):
        return
    # Elsewhere a first argument is a reason or a title, but for `xfail` and Playwright's `test.skip`.
    has_a_reason = dotted(callee) == "test.skip" and arguments[-1].kind == "string"
    is_an_operation = arguments[0].kind in ("binary", "not") and arguments[0].text not in ("+", ".")
    is_a_condition = is_an_operation or (name == "xfail" and arguments[0].kind != "string")
    if is_a_condition or _TAKES_A_CONDITION.search(name) or has_a_reason:
        yield node("not", arguments[0]) if _NAMES_WHEN_IT_RUNS.search(name) else arguments[0]


def _is_setting(tree: SyntaxTree) -> bool:
    return tree.kind in ("keyword", "pair") and len(tree.children) == 2


def cases_of(condition: SyntaxTree, negated: bool = False) -> set[Case]:
    if condition.kind == "not":
        return cases_of(condition.children[0], not negated)
    if condition.kind == "constant":
        return {ALWAYS} if (condition == TRUE) != negated else set()
    if condition.kind == "list":  # as in `@DisabledOnOs({MAC, WINDOWS})`
        operator, sides = "||", condition.children
    elif condition.kind == "binary" and condition.text in ("in", "not in") and condition.children[1].kind == "list":
        subject, values = condition.children
        negated ^= condition.text == "not in"
        operator, sides = "||", tuple(SyntaxTree("binary", "==", (subject, value)) for value in values.children)
    elif condition.kind == "binary" and condition.text in ("&&", "||"):
        operator, sides = condition.text, condition.children
    else:
        return {frozenset(assertions_that(condition, negated))}
    cases = [cases_of(side, negated) for side in sides]
    return set().union(*cases) if (operator == "||") != negated else _all_of(cases)


def _all_of(alternatives: Sequence[set[Case]]) -> set[Case]:
    cases = {ALWAYS}
    for further in alternatives:
        if len(cases) > _MOST_CASES:
            break
        cases = {one | other for one, other in product(cases, further)}
    return cases


def _covers(wide: set[Case], narrow: set[Case]) -> bool:
    def follows(case: Case, given: Case) -> bool:
        return all(any(_implies(known, term) for known in given) for term in case)

    return all(any(follows(case, given) for case in wide) for given in narrow)


def _implies(known: Assertion, term: Assertion) -> bool:
    """As `version < (3, 9)` implies `version < (3, 11)`."""
    if known.relation != term.relation or known.relation not in ("less", "at most"):
        return known == term
    (known_low, known_high), (low, high) = known.operands, term.operands
    return _is_at_most(low, known_low) and _is_at_most(known_high, high)


def _is_at_most(one: SyntaxTree, other: SyntaxTree) -> bool:
    ones, others = ([number_of(part) for part in tree.children or [tree]] for tree in (one, other))
    if None in ones or None in others:
        return one == other
    return [number or 0 for number in ones] <= [number or 0 for number in others]


def may_retry(tree: SyntaxTree) -> bool:
    """A quick look, which spares most tests the count."""
    return _RETRY_MARK.search(" ".join([part.text for part in walk(tree)])) is not None


def count_retries(steps: Iterable[Step]) -> float:
    """How often the runner is told to try the test again. What the code under test retries doesn't count."""
    settings = []
    for step in steps:
        if step.tree.kind == "mark":
            settings += [step.tree] if step.parent is None and _RETRY_MARK.search(_name_of_mark(step.tree)) else []
        for part in walk(step.tree) if step.tree.kind != "mark" else ():
            name = dotted(part.children[0]) if part.kind == "call" else ""
            if _RETRY_CALL.fullmatch(name) or (part in step.tree.children[1:] and _RETRY_CALL.fullmatch(dotted(part))):
                settings.append(part)
            elif step.parent is None and _TAKES_OPTIONS.fullmatch(name):
                options = (option for argument in part.children[1:] for option in (argument, *argument.children))
                settings += [each for each in options if _is_setting(each) and _RETRY_MARK.match(each.children[0].text)]
    numbers = ([number_of(part) or 0 for part in walk(setting) if part.kind == "number"] for setting in settings)
    return sum(given[0] if given else 1 for given in numbers)


def _name_of_mark(mark: SyntaxTree) -> str:
    return mark.text.partition("(")[0] or dotted(mark.children[0])
