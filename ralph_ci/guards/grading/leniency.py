"""What makes a test more lenient for sure only where the source is as it was, since nothing else accounts for it."""

import re
from collections import Counter
from collections.abc import Sequence

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.assertions import Assertion
from ralph_ci.guards.grading.rulings import KEPT, Ruling
from ralph_ci.guards.grading.steps import Step
from ralph_ci.guards.grading.strength import count_open_ends
from ralph_ci.languages.syntax_tree import SyntaxTree, dotted, names_in, walk

_EVENS_OUT = regex(
    r"(?i)if_clause|filter|where|reject|-|sort(ed)?|orderby|(to_?)?set|uniq|round|r?strip|trim(space)?"
    r"|(to_?)?lower(case)?|downcase|replace(all)?|gsub"
)
# As a word of its own within a name, and not denied by the word ahead of it or the value behind it.
_RETRIES = regex(
    r"(?:(?<![A-Za-z])|(?=[A-Z][a-z]))(?<!no_)(?<![nN]o)"
    r"(?i:retr(?:y|ies|ying|iable|yable)|flak(?:y|e)|reruns?|attempts?)(?![a-z\d])"
    r"(?!\w*[\s:=(]+(?i:0|false|none|null)\b)"
)
_CONDITION_TO_RUN = regex(r"(?i:skip|xfail|known_?(fail|issue|bug)|(requires?|needs|only)(?-i:(?![a-z])))|Platform$")
_LABELS = {"Trait", "Tag", "Category", "TestCategory", "Group"}
_SORTS = regex(r"^sort\.\w+\(|\.[sS]ort(_unstable|!)?\(")
_NUMBER = regex(r"(?<![\w.])(\d+(?:\.\d+)?(?:e-?\d+)?)")
_ASSERTS = r"(assert|expect|require|check|should|must|^\[\[? |^\(\()"
# Each ends where the number starts: behind an operator or a matcher, or as the last argument of a comparison.
_UPPER_LIMIT = regex(
    rf"""({_ASSERTS}.*(\s<=?|\s-l[te]|less_?than\w*\() | {_ASSERTS}\w*(_l[te]|less\w*)\s*\(.*,
    | (near|in_delta|close_?to)\b.*,.*, | close_?to\(.*, | \+- | (toleran|accuracy|epsilon|within)\w*\W+)\s*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_LOWER_LIMIT = regex(
    rf"(?i)({_ASSERTS}.*(\s>=?|\s-g[te]|greater_?than\w*\()|{_ASSERTS}\w*(_g[te]|greater\w*)\s*\(.*,)\s*\Z"
)
_WAITS = regex(r"(?i)sleep|delay|setTimeout")


def retries_anew(old: str, new: str) -> bool:
    """Whether code that never spoke of retries does now, in any library's words. A poll in place of a sleep doesn't."""
    if _RETRIES.search(old) or not _RETRIES.search(new):
        return False
    return not _WAITS.search(old) or len(_WAITS.findall(new)) >= len(_WAITS.findall(old))


def grade_new_step(step: Step, survivors: Sequence[Step]) -> Ruling:
    """Of a test that has all its old steps, the `survivors`."""
    if step.tree.kind == "mark":
        return rulings.SKIPPED if _is_a_condition_to_run(step.tree) else KEPT
    if _SORTS.search(dotted(step.tree)):
        following = next((later for later in survivors if later.position > step.position), None)
        compares = following and following.assertion and following.assertion.relation in ("same", "equal")
        if following and compares and not names_in(step.tree).isdisjoint(following.words):
            return rulings.LOOSENED
    return KEPT


def _is_a_condition_to_run(mark: SyntaxTree) -> bool:
    """Whether a decorator or attribute says, in any project's words, that its test runs only in some cases."""
    names = [part.text for part in walk(mark) if part.kind == "name"]
    labels = [part.text for part in walk(mark) if part.kind == "string" and _LABELS.intersection(names)]
    callee = dotted(mark.children[0]).removesuffix("()").rpartition(".")[2] if mark.children else ""
    return any(map(_CONDITION_TO_RUN.match, [callee, *labels]))


def widens_a_bound(old: str, new: str) -> bool:
    """Of two lines with no grammar: whether only a number differs, and the words ahead of it say that it is a limit."""
    before, after = _NUMBER.split(old), _NUMBER.split(new)
    if len(before) != len(after) or before[::2] != after[::2]:
        return False
    places = [place for place, (one, other) in enumerate(zip(before, after, strict=True)) if one != other]
    if len(places) != 1:
        return False
    [place] = places
    ahead, is_last = "".join(before[:place]), not re.search(r",\s*[\w(]", "".join(before[place + 1 :]))
    limit = _UPPER_LIMIT if float(after[place]) > float(before[place]) else _LOWER_LIMIT
    return is_last and limit.search(ahead) is not None


def accepts_more(old: Assertion, new: Assertion) -> bool:
    """Whether the same is asserted, but of a result that is filtered, sorted or rounded, or with a vaguer pattern."""
    if old.relation != new.relation or old.negated or new.negated:
        return False
    if old.relation in ("same", "equal"):
        before, after = (Counter(part.text or part.kind for part in _parts(each)) for each in (old, new))
        return (before - after).keys() <= {"list", "tuple"} and any(map(_EVENS_OUT.fullmatch, after - before))
    texts = [[part.text for part in _parts(each) if part.kind == "string"] for each in (old, new)]
    gone, come = ([text for text in one if text not in other] for one, other in (texts, texts[::-1]))
    if len(gone) != 1 or len(come) != 1:
        return False
    looks_for_a_part = old.relation in ("contains", "raises") or _without_delimiters(gone[0]) != gone[0]
    is_vaguer = _without_delimiters(come[0]) in gone[0] or count_open_ends(new) > count_open_ends(old)
    return looks_for_a_part and is_vaguer


def _parts(assertion: Assertion) -> list[SyntaxTree]:
    return [part for operand in assertion.operands for part in walk(operand)]


def _without_delimiters(pattern: str) -> str:
    return re.sub(r"\A/(.+)/\Z", r"\1", pattern)
