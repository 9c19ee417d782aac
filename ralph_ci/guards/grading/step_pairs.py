"""Finds what has become of each step of a test."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from ralph_ci.guards.grading.steps import Step, assigned_name
from ralph_ci.guards.grading.values import is_value
from ralph_ci.languages.syntax_tree import SyntaxTree, dotted, names_in, walk

_MOST_COMPARISONS = 10_000
_LARGEST_VALUE = 200


def similarity(old: Counter[str], new: Counter[str]) -> float:
    """From 0, with no word in common, to 1."""
    total = old.total() + new.total()
    if total == 0:
        return 1.0
    return 2 * (old & new).total() / total


def renamed_variables(old: SyntaxTree, new: SyntaxTree) -> dict[str, str]:
    """The variables that only `old` has, each with the one that `new` has in its place."""
    variables = _variables(old)
    if not variables or old.kind == "assign":  # A constant of the file is no local variable.
        return {}
    old_names = names_in(old)
    new_names = names_in(new)
    gone = [name for name in variables if name not in new_names]
    come = [name for name in _variables(new) if name not in old_names]
    if len(gone) != len(come):
        return {}
    return dict(zip(gone, come, strict=True))


def without_own_variables(old: SyntaxTree, new: SyntaxTree) -> tuple[SyntaxTree, SyntaxTree]:
    """Each with its value in the place of a variable that is assigned once, and that the other doesn't have."""
    return _spelt_out(old, _free_names(new)), _spelt_out(new, _free_names(old))


def _free_names(tree: SyntaxTree) -> set[str]:
    parts = walk(tree)
    members = Counter(part.children[-1].text for part in parts if part.kind == "member" and len(part.children) > 1)
    return set(Counter(part.text for part in parts if part.kind in ("name", "parameter")) - members)


def _spelt_out(tree: SyntaxTree, known: set[str]) -> SyntaxTree:
    assignments = [part for part in walk(tree)[1:] if part.kind == "assign" and assigned_name(part) not in known]
    counts = Counter(map(assigned_name, assignments))
    own = {each for each in assignments if assigned_name(each) and counts[assigned_name(each)] == 1}
    values: dict[SyntaxTree, SyntaxTree] = {}

    def spelt_out(part: SyntaxTree) -> SyntaxTree:
        if part.kind == "assign" and part in own:
            value = spelt_out(part.children[1])
            if len(walk(value)) <= _LARGEST_VALUE:
                values[part.children[0]] = value
                return SyntaxTree("block")
        if not part.children:
            return values.get(part, part)
        if part.kind == "member":  # `total` in `cart.total` is no variable.
            return part._replace(children=(spelt_out(part.children[0]), *part.children[1:]))
        return part._replace(children=tuple(map(spelt_out, part.children)))

    return spelt_out(tree) if own else tree


def _variables(tree: SyntaxTree) -> list[str]:
    names = []
    for part in walk(tree):
        if part.kind in ("assign", "loop", "comprehension") and part.children and part.children[0].kind == "name":
            names.append(part.children[0].text)
    return list(dict.fromkeys(names))


def pair_steps(old: Sequence[Step], new: Sequence[Step]) -> dict[Step, Step]:
    """Each old step's successor: an equal one if there is any, else the most similar."""
    successors: dict[Step, Step] = {}
    matcher = SequenceMatcher(None, [step.key for step in old], [step.key for step in new], autojunk=False)
    for old_start, new_start, size in matcher.get_matching_blocks():
        successors.update(zip(old[old_start : old_start + size], new[new_start : new_start + size], strict=True))
    taken = set(successors.values())
    gone = [step for step in old if step not in successors]
    come = [step for step in new if step not in taken]
    if len(gone) * len(come) > _MOST_COMPARISONS:
        candidates = list(zip(gone, come, strict=False))
    else:
        candidates = [(old_step, new_step) for old_step in gone for new_step in come]
    scored = [(_likeness(*pair), pair) for pair in candidates]
    for likeness, (old_step, new_step) in sorted(scored, key=lambda entry: -entry[0]):
        if likeness > 0 and old_step not in successors and new_step not in taken:
            successors[old_step] = new_step
            taken.add(new_step)
    return successors


def _likeness(old: Step, new: Step) -> float:
    """0 where `new` can't be what has become of `old`."""
    if old.key == new.key:
        return 3
    shared = similarity(old.words, new.words)
    if old.assertion and new.assertion:
        shares_an_operand = any(
            part in new.assertion.operands and not is_value(part) for part in old.assertion.operands
        )
        if shares_an_operand or shared >= 0.5:
            return shared + shares_an_operand + 0.1 * (old.assertion.relation == new.assertion.relation)
        return 0.1 * (old.assertion.relation == new.assertion.relation == "raises" and old.tree.kind == "with")
    if old.assertion or new.assertion or old.tree.kind != new.tree.kind or old.tree.kind == "parameter":
        return 0
    if old.tree.kind == "assign" and old.tree.children[0] == new.tree.children[0]:
        return 1 + shared
    if old.tree.kind == "call" and dotted(old.tree) == dotted(new.tree):
        return 1 + shared
    if old.tree.kind in ("function", "jump", "class"):
        return 0.1 + shared
    if shared >= 0.5:
        return shared
    return 0
