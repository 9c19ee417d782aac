"""Compares two expressions: do they differ only in their values?"""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.quantities import growth_of
from ralph_ci.guards.grading.rulings import KEPT, Ruling, worst
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import LITERALS, SyntaxTree, callee_of, calls_in, dotted, walk, words_in

# Builds a value and runs none of the project's logic, as far as a name can tell.
_CONSTRUCTOR = regex(r"[A-Z]\w*|date(time)?|timedelta|dict|list|set|tuple|frozenset|bytes|of|asList|from|new")
# A constant of a class or a module, as opposed to a field of a result, which has a capital in Go.
_CONSTANT = regex(r"[\w.]+\.([A-Z][A-Z\d_]+|class|\w+(Error|Exception))|([A-Z]\w*|http|codes|time)\.[A-Z]\w*")
# A matcher within an expected value, whose last argument is the distance that it allows.
_ALLOWS_A_DISTANCE = regex(r"(be_|a_value_)?within")
_NOT_PLAIN = {"function", "block", "lambda", "assign", "named_expression", "await", "assignment_expression"}


def compare_values(old: SyntaxTree, new: SyntaxTree, language: Language, *, is_table: bool = False) -> Ruling:
    """With `is_table`, a list in them holds cases, each of which is tested on its own."""
    if old == new:
        return KEPT
    if old.kind == new.kind == "list":
        if is_table:
            return compare_rows(old.children, new.children, language)
        return _compare_lists(old, new, language)
    if old.kind == new.kind == "call" and dotted(old.children[0]) == dotted(new.children[0]):
        return _compare_calls(old, new, language, is_table)
    if old.kind == new.kind == "call":  # In Go a capital doesn't tell a constructor from the code under test.
        return rulings.REWRITTEN
    if is_table and new.kind == "number":  # as in `range(100)`
        return rulings.REWRITTEN
    if not is_table and is_value(old) and is_value(new):
        return rulings.OTHER_VALUE
    if old.children and old[:2] == new[:2] and len(old.children) == len(new.children):
        return _compare_parts(old, new, language, is_table)
    return rulings.REWRITTEN


def _compare_parts(old: SyntaxTree, new: SyntaxTree, language: Language, is_table: bool) -> Ruling:
    # Another attribute is another subject, not another value.
    if old.kind == "member" and old.children[1:] != new.children[1:]:
        return rulings.REWRITTEN
    return worst(
        compare_values(*pair, language, is_table=is_table) for pair in zip(old.children, new.children, strict=True)
    )


def is_value(tree: SyntaxTree) -> bool:
    """A literal, a constant, or something that is built from those."""
    if tree.kind in LITERALS:
        return True
    if tree.kind == "name":
        return tree.text[:1].isupper()
    if tree.kind == "member":
        return _CONSTANT.fullmatch(dotted(tree)) is not None
    if tree.kind == "call":
        return _builds_a_value(tree) and all(map(is_value, tree.children[1:]))
    if tree.kind in ("pair", "keyword"):
        return is_value(tree.children[-1])
    if tree.kind in ("list", "binary_operator", "composite_literal", "struct_expression"):
        return not any(part.kind in _NOT_PLAIN for part in walk(tree)) and all(map(_builds_a_value, calls_in(tree)))
    return False


def _builds_a_value(call: SyntaxTree) -> bool:
    return _CONSTRUCTOR.fullmatch(callee_of(call)) is not None and "within()" not in dotted(call)


def is_plain(tree: SyntaxTree) -> bool:
    """Whether working it out can have no effect."""
    return not any(part.kind == "call" or part.kind in _NOT_PLAIN for part in walk(tree))


def count_wildcards(trees: Sequence[SyntaxTree], language: Language) -> int:
    return sum(
        part.kind == "name" and bool(language.wildcards.fullmatch(part.text)) for tree in trees for part in walk(tree)
    )


def grade_wildcards(old: Sequence[SyntaxTree], new: Sequence[SyntaxTree], language: Language) -> Ruling:
    """A wildcard loosens only where it takes the place of a value, and not in a new field, argument or row."""
    count = count_wildcards(new, language)
    if not count or count <= count_wildcards(old, language):
        return KEPT
    return rulings.LOOSENED if _gives_way(old, new, language) else rulings.REWRITTEN


def _gives_way(old: Sequence[SyntaxTree], new: Sequence[SyntaxTree], language: Language) -> bool:
    gone = [item for item in old if item not in new]
    come = [item for item in new if item not in old]
    if any(item.kind in ("pair", "keyword") for item in gone):
        pairs = [(one, other) for one in gone for other in come if one.children[:1] == other.children[:1]]
    else:
        pairs = list(zip(gone, come, strict=True)) if len(gone) == len(come) else []
    for one, other in pairs:
        was_one, is_one = (
            language.wildcards.fullmatch(dotted(each).removesuffix("()").rpartition(".")[2]) for each in (one, other)
        )
        if (is_one and not was_one) or _gives_way(one.children, other.children, language):
            return True
    return False


def takes_a_table(call: SyntaxTree, language: Language) -> bool:
    return language.takes_a_table.fullmatch(callee_of(call)) is not None


def _compare_calls(old: SyntaxTree, new: SyntaxTree, language: Language, is_table: bool) -> Ruling:
    if language.wildcards.fullmatch(callee_of(old)) and Counter(words_in(new)) < Counter(words_in(old)):
        return rulings.LOOSENED
    if _ALLOWS_A_DISTANCE.fullmatch(callee_of(old)) and (growth_of(old.children[-1], new.children[-1]) or 0) > 0:
        return rulings.TOLERANCE_WIDENED
    is_table = is_table or takes_a_table(old, language)
    callees = compare_values(
        old.children[0], new.children[0], language, is_table=is_table and callee_of(old) == "forEach"
    )
    old_arguments = old.children[1:]
    new_arguments = new.children[1:]
    if is_table and len(old_arguments) == len(new_arguments):
        pairs = zip(old_arguments, new_arguments, strict=True)
        return worst([callees, *(compare_values(*pair, language, is_table=True) for pair in pairs)])
    if is_table and any(argument.kind == "keyword" for argument in old_arguments + new_arguments):
        return rulings.REWRITTEN  # A setting came or went, and no row.
    if is_table:
        return worst([callees, compare_rows(old_arguments, new_arguments, language)])
    return worst([callees, compare_sequences(old_arguments, new_arguments, language)])


def _compare_lists(old: SyntaxTree, new: SyntaxTree, language: Language) -> Ruling:
    """An input or an expected value. One that loses whole records may be a table in disguise."""
    holds_records = all(item.kind == "list" for item in old.children)
    if holds_records and len(new.children) < len(old.children):
        return rulings.ITEMS_REMOVED
    return worst([rulings.OTHER_VALUE, compare_sequences(old.children, new.children, language)])


def compare_sequences(old: Sequence[SyntaxTree], new: Sequence[SyntaxTree], language: Language) -> Ruling:
    """Arguments or items: values may come, go and change."""
    found = []
    for action, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        if action == "equal":
            continue
        gone = old[old_start:old_end]
        come = new[new_start:new_end]
        found += [_compare_items(*pair, language) for pair in zip(gone, come, strict=False)]
        for item in [*gone[len(come) :], *come[len(gone) :]]:
            found.append(_grade_lone_item(item))
    return worst(found)


def _compare_items(old: SyntaxTree, new: SyntaxTree, language: Language) -> Ruling:
    if old.kind == "keyword" and new.kind == "keyword" and old.children[0] != new.children[0]:
        return worst([_grade_lone_item(old), _grade_lone_item(new)])
    if new.kind == "keyword" and old.kind != "keyword":
        return worst([rulings.OTHER_VALUE, compare_values(old, new.children[1], language)])
    return compare_values(old, new, language)


def _grade_lone_item(item: SyntaxTree) -> Ruling:
    return rulings.OTHER_VALUE if is_value(item) or is_plain(item) else rulings.REWRITTEN


def compare_rows(old: Sequence[SyntaxTree], new: Sequence[SyntaxTree], language: Language) -> Ruling:
    """A table may gain rows, and lose twins. A row in place of another is that row with other values."""
    old_rows = Counter(old)
    new_rows = Counter(new)
    gone = [row for row in old_rows if row not in new_rows]
    come = [row for row in new_rows if row not in old_rows]
    if not gone:
        return KEPT
    if language.count_skips(come) > language.count_skips(gone):
        return rulings.SKIPPED
    if len(come) < len(gone):
        return rulings.ROW_REMOVED
    if (wildcards := grade_wildcards(gone, come, language)) != KEPT:
        return wildcards
    if all(is_value(row) for row in [*gone, *come]):
        return rulings.OTHER_VALUE
    return worst([rulings.OTHER_VALUE, *(compare_values(*pair, language) for pair in zip(gone, come, strict=False))])
