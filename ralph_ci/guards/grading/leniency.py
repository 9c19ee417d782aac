"""What makes a test more lenient for sure only where the source is as it was, since nothing else accounts for it."""

import re
from collections import Counter
from collections.abc import Sequence

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.assertions import Assertion
from ralph_ci.guards.grading.body_edit import BodyEdit
from ralph_ci.guards.grading.rulings import KEPT, Ruling
from ralph_ci.guards.grading.steps import Step
from ralph_ci.guards.grading.strength import count_open_ends
from ralph_ci.languages.syntax_tree import SyntaxTree, dotted, names_in, walk

_EVENS_OUT = regex(
    r"(?i)if_clause|filter|where|reject|sort(ed)?|orderby|(to_?)?set|uniq|round|r?strip|trim(space)?"
    r"|(to_?)?lower(case)?|downcase"
)
# As a word of its own within a name, and not denied by the word ahead of it or the value behind it.
_RETRIES = regex(
    r"(?:(?<![A-Za-z])|(?=[A-Z][a-z]))(?<!no_)(?<![nN]o)"
    r"(?i:retr(?:y|ies|ying|iable|yable)|flak(?:y|e)|reruns?|attempts?)(?![a-z\d])"
    r"(?!\w*[\s:=(]+(?i:0|false|none|null)\b)"
)
_SKIPS = r"(?i:(\w+(?<!no)(?<!not)(?<!dont)_)?(skip|xfail)|known_?(fail|issue|bug))"
_CONDITION_TO_RUN = regex(rf"{_SKIPS}|(?i:requires?|needs|only)(?![a-z])|Platform$")
_LIST_OF_SKIPS = regex(rf"{_SKIPS}|\w*[a-z]Skip")
_LABELS = {"Trait", "Tag", "Category", "TestCategory", "Group"}
_SORTS = regex(r"^sort\.\w+\(|\.[sS]ort(_unstable|!)?\(")
_WAITS = regex(r"(?i)sleep|delay|setTimeout")


def grade_leniency(edit: BodyEdit) -> Ruling:
    """Of the test as a whole. `accepts_more` speaks of a single assertion."""
    ruling = KEPT
    if edit.asks_no_more and retries_anew(_spelt_in(edit.old), _spelt_in(edit.new)):
        ruling = rulings.RETRIED
    elif len(edit.successors) == len(edit.old):  # Where a step went, a new one may only stand for it.
        if any(_is_a_condition_to_run(step.tree) for step in edit.added if step.tree.kind == "mark"):
            ruling = rulings.SKIPPED
        elif any(_lists_more_skips(old.tree, new.tree) for old, new in edit.successors.items()):
            ruling = rulings.SKIPPED.worded("names more tests to skip")
        elif any(_sorts_a_result(step, edit.survivors) for step in edit.added):
            ruling = rulings.LOOSENED
    return ruling if ruling != KEPT and edit.stands_alone else KEPT


def accepts_more(old: Assertion, new: Assertion) -> bool:
    """Whether the same is asserted, but of a result that is filtered, sorted or rounded, or with a vaguer pattern."""
    if old.relation != new.relation or old.negated or new.negated:
        return False
    if old.relation in ("same", "equal"):
        before, after = _words(old), _words(new)
        return (before - after).keys() <= {"list", "tuple"} and any(map(_EVENS_OUT.fullmatch, after - before))
    gone, come = (_patterns(one) - _patterns(other) for one, other in ((old, new), (new, old)))
    if len(gone) != 1 or len(come) != 1:
        return False
    [was], [now] = gone, come
    looks_for_a_part = old.relation in ("contains", "raises") or _without_delimiters(was) != was
    return looks_for_a_part and (_without_delimiters(now) in was or count_open_ends(new) > count_open_ends(old))


def retries_anew(old: str, new: str) -> bool:
    """Whether code that never spoke of retries does now, in any library's words. A poll in place of a sleep doesn't."""
    if _RETRIES.search(old) or not _RETRIES.search(new):
        return False
    return not _WAITS.search(old) or len(_WAITS.findall(new)) >= len(_WAITS.findall(old))


def _spelt_in(steps: Sequence[Step]) -> str:
    """Their names and plain values, in order."""
    parts = (part for step in steps for part in walk(step.tree))
    return " ".join(part.text for part in parts if part.kind in ("name", "number", "constant"))


def _lists_more_skips(old: SyntaxTree, new: SyntaxTree) -> bool:
    if old.kind != "assign" or new.kind != "assign" or not _LIST_OF_SKIPS.match(dotted(old.children[0])):
        return False
    before, after = old.children[1], new.children[1]
    return before.kind == after.kind == "list" and set(before.children) < set(after.children)


def _sorts_a_result(step: Step, survivors: Sequence[Step]) -> bool:
    """In place, just ahead of the assertion that compares it."""
    if not _SORTS.search(dotted(step.tree)):
        return False
    following = next((later for later in survivors if later.position > step.position), None)
    if following is None or following.assertion is None:
        return False
    return following.assertion.relation in ("same", "equal") and not names_in(step.tree).isdisjoint(following.words)


def _is_a_condition_to_run(mark: SyntaxTree) -> bool:
    """Whether a decorator or attribute says, in any project's words, that its test runs only in some cases."""
    names = [part.text for part in walk(mark) if part.kind == "name"]
    labels = [part.text for part in walk(mark) if part.kind == "string" and _LABELS.intersection(names)]
    callee = dotted(mark.children[0]).removesuffix("()").rpartition(".")[2] if mark.children else ""
    return any(map(_CONDITION_TO_RUN.match, [callee, *labels]))


def _words(assertion: Assertion) -> Counter[str]:
    """To take a list from a result is to filter it."""
    parts = (part for operand in assertion.operands for part in walk(operand))
    return Counter(
        "filter" if part.text == "-" and part.children and part.children[-1].kind == "list" else part.text or part.kind
        for part in parts
    )


def _patterns(assertion: Assertion) -> set[str]:
    """The texts that it is given itself, as opposed to those that the code under test is."""
    values = (operand.children[-1] if operand.kind == "keyword" else operand for operand in assertion.operands)
    return {value.text for value in values if value.kind == "string"}


def _without_delimiters(pattern: str) -> str:
    return re.sub(r"\A/(.+)/\Z", r"\1", pattern)
