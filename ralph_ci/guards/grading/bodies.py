"""Grades the edit to one test, helper or fixture, step by step."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from ralph_ci.core.grades import Grade
from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.assertions import Assertion
from ralph_ci.guards.grading.branches import Branches
from ralph_ci.guards.grading.contrast import contrast_trees
from ralph_ci.guards.grading.leniency import accepts_more, grade_new_step, retries_anew
from ralph_ci.guards.grading.new_steps import NewSteps, patch_targets
from ralph_ci.guards.grading.quantities import growth_of
from ralph_ci.guards.grading.rulings import KEPT, Ruling, worst
from ralph_ci.guards.grading.skips import cases_of, count_retries, may_retry, skip_cases, skips_more
from ralph_ci.guards.grading.source_change import SourceChange
from ralph_ci.guards.grading.step_pairs import pair_steps, renamed_variables, without_own_variables
from ralph_ci.guards.grading.steps import Step, assigned_name, callees_in, is_loop, steps_of
from ralph_ci.guards.grading.strength import (
    compare_assertions,
    holds_by_itself,
    implies,
    is_always_true,
    strength_of,
)
from ralph_ci.guards.grading.usage import Usage
from ralph_ci.guards.grading.values import compare_values, count_wildcards, is_plain, is_value, takes_a_table
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import (
    LITERALS,
    NOTHINGS,
    SyntaxTree,
    callee_of,
    calls_in,
    dotted,
    names_in,
    node,
    number_of,
    renamed,
    walk,
    words_in,
)

_BRINGS_A_TABLE = regex(r"parametrize|[dD]ataProvider|[tT]estWith|Source")
_NAMED_AS_A_CHECK = regex(r"_?(expect|check|verify|validate)([A-Z_]\w*)?")
_ERROR_NAME = regex(r"err\d?|\w+Err|(No|if)Error")
_ABOUT_A_VALUE = (
    rulings.BOUND_MOVED,
    rulings.BOUND_WIDENED,
    rulings.TOLERANCE_WIDENED,
    rulings.LOOSENED,
    rulings.MAY_SKIP,
)
_TOLERANCE_NAME = regex(r"toleran|epsilon|delta|margin|^(a|r|abs_|rel_)?tol$|^eps$", re.IGNORECASE)


class Surroundings(NamedTuple):
    """What is known of the file and the change around the code that is graded."""

    usage: Usage
    source: SourceChange
    is_asserted_elsewhere: Callable[[Assertion], bool]
    """Whether other test code makes an assertion since the change."""
    is_a_helper: Callable[[str], bool]
    """Whether test code in another file defines the name."""
    has_gained_assertions: Callable[[str], bool]
    """Whether a helper of this name has."""


def compare_bodies(old: SyntaxTree, new: SyntaxTree, surroundings: Surroundings, *, is_test: bool) -> list[Ruling]:
    """Without `is_test` it is a helper, a fixture or set-up code, all of which comes before some test."""
    if old == new:
        return []
    language = surroundings.usage.language
    skips = language.count_skips([new])
    if skips and skips > language.count_skips([old]):
        return [rulings.SKIPPED]
    if language.count_focuses(new) > language.count_focuses(old):
        return [rulings.OUTFOCUSES]
    old = renamed(old, renamed_variables(old, new))
    old_steps, new_steps = (steps_of(tree, language) for tree in (old, new))
    found = list(_BodyComparison(old_steps, new_steps, surroundings).rulings(is_test))
    if worst(found).grade >= Grade.IN_DOUBT and (plain := without_own_variables(old, new)) != (old, new):
        # A variable that came or went may hide a looser assertion, or only make one look so.
        again = _BodyComparison(steps_of(plain[0], language), steps_of(plain[1], language), surroundings)
        found = [rulings.REWRITTEN if _is_looser(each) else each for each in found]
        found += filter(_is_looser, again.rulings(is_test))
    if skips and (before := skip_cases(old_steps, language)) != (after := skip_cases(new_steps, language)):
        found.append(rulings.SKIPPED_MORE if skips_more(before, after) else rulings.REWRITTEN)
    if may_retry(new) and count_retries(new_steps) > count_retries(old_steps):
        found.append(rulings.RETRIED)
    return found


class _BodyComparison:
    def __init__(self, old: Sequence[Step], new: Sequence[Step], surroundings: Surroundings) -> None:
        self._old = old
        self._new = new
        self._surroundings = surroundings
        self._usage = surroundings.usage
        self._language = surroundings.usage.language
        self._successors = pair_steps(old, new)
        self._survivors = sorted(self._successors.values(), key=lambda step: step.position)
        surviving = set(self._survivors)
        self._added = [step for step in new if step not in surviving]
        self._asserts = any(step.assertion for step in old)
        self._branches = Branches(old, new, self._language)

    def rulings(self, is_test: bool) -> Iterator[Ruling]:
        for step in self._old:
            if successor := self._successors.get(step):
                yield with_values(self._grade_changed_step(step, successor), step.tree, successor.tree)
                yield self._grade_new_names(step, successor)
                yield self._grade_nesting(step, successor)
            else:
                yield self._grade_removed_step(step)
        new_steps = NewSteps(self._old, self._new, self._survivors, self._language, is_test=is_test)
        for step in self._added:
            yield new_steps.grade(step)
            # Where a step went, a new one may only stand for it.
            if step.tree.kind in ("mark", "call") and len(self._successors) == len(self._old):
                ruling = grade_new_step(step, self._survivors)
                yield ruling if ruling != KEPT and self._stands_alone else KEPT
        yield self._grade_order()
        if self._stands_alone and self._asks_no_more and retries_anew(*map(_spelt_in, (self._old, self._new))):
            yield rulings.RETRIED

    @property
    def _stands_alone(self) -> bool:
        """With the source as it was, nothing accounts for a test that demands less, so more is sure."""
        return not self._surroundings.source.is_edited

    @property
    def _asks_no_more(self) -> bool:
        return all(assertion.relation == "fails" for assertion in self._fresh_assertions.values())

    def _is_a_helper(self, name: str) -> bool:
        return name in self._usage.helpers or self._surroundings.is_a_helper(name)

    @cached_property
    def _fresh_assertions(self) -> dict[Step, Assertion]:
        """Those that are new or changed."""
        known = {step.key for step in self._old}
        return {step: step.assertion for step in self._new if step.assertion and step.key not in known}

    @cached_property
    def _new_callees(self) -> Counter[str]:
        return callees_in(self._new) - callees_in(self._old)

    def _grade_changed_step(self, old: Step, new: Step) -> Ruling:
        if old.key == new.key:
            return KEPT
        if old.assertion and new.assertion:
            return self._grade_changed_assertion(old.assertion, new.assertion, new)
        before, after = (count_wildcards([step.tree], self._language) for step in (old, new))
        if after > before or self._language.count_skips([new.tree]):
            return rulings.REWRITTEN
        if patch_targets(new.tree, self._language) != patch_targets(old.tree, self._language):
            return rulings.NEWLY_PATCHED
        if old.tree.kind == "assign" and old.tree.children[0] == new.tree.children[0]:
            return self._grade_assignment(dotted(old.tree.children[0]), old.tree.children[1], new.tree.children[1])
        if old.tree.kind == "mark" and old.tree.text.lower().startswith("// output:"):
            return rulings.OTHER_VALUE
        if old.tree.kind == "mark" and not any(takes_a_table(call, self._language) for call in calls_in(old.tree)):
            return _grade_changed_mark(old.tree, new.tree, self._language)
        if old.tree.kind == "if":
            return self._branches.grade_condition(old, new)
        if _returns_an_empty_list(new.tree) and not _returns_an_empty_list(old.tree):
            return rulings.ITEMS_REMOVED
        if is_loop(old):
            return _compare_tables(old.tree, new.tree, self._usage.tests_each_turn(new, self._new), self._language)
        return compare_values(old.tree, new.tree, self._language)

    def _grade_changed_assertion(self, old: Assertion, new: Assertion, step: Step) -> Ruling:
        ruling = compare_assertions(old, new, self._language)
        is_only_negated = ruling == rulings.TURNED_ROUND and new == old._replace(negated=True)
        is_only_negated &= not any(added.assertion for added in self._added)
        if ruling != KEPT and (is_only_negated or accepts_more(old, new)) and self._stands_alone:
            return rulings.LOOSENED
        if ruling == rulings.LOOSENED and (self._is_made_up_for(old, besides=step) or self._follows(old, new)):
            return rulings.ASSERTION_REPLACED
        return ruling

    def _follows(self, old: Assertion, new: Assertion) -> bool:
        """Whether it now looks for a text that the old one didn't hold, and that an edited source may well give."""
        before, after = (
            [part.text for operand in each.operands for part in walk(operand) if part.kind == "string"]
            for each in (old, new)
        )
        is_new = any(not any(text in known or known in text for known in before) for text in after)
        return is_new and new.relation == "contains" and not new.negated and not self._stands_alone

    def _is_made_up_for(self, old: Assertion, besides: Step | None = None) -> bool:
        """Whether an assertion that is new or changed is as strong, and about the same subject or a part of it."""
        subjects = {operand for operand in old.operands if _may_be_a_subject(operand)}
        parts = {part for subject in subjects for part in walk(subject)}
        for step, assertion in self._fresh_assertions.items():
            if step is besides or is_always_true(assertion):
                continue
            operands = [operand for operand in assertion.operands if _may_be_a_subject(operand)]
            is_related = any(operand in parts or not subjects.isdisjoint(walk(operand)) for operand in operands)
            if is_related and strength_of(assertion) >= strength_of(old):
                return True
        return False

    def _grade_new_names(self, old: Step, new: Step) -> Ruling:
        """What the test code defines itself is no plain value: it may be equal to anything."""
        if old.assertion and old.key != new.key and (names_in(new.tree) - names_in(old.tree)) & self._usage.helpers:
            return rulings.REWRITTEN
        return KEPT

    def _grade_assignment(self, name: str, old: SyntaxTree, new: SyntaxTree) -> Ruling:
        name = name.rpartition(".")[2]
        if _TOLERANCE_NAME.search(name) and (number_of(new) or 0) > (number_of(old) or float("inf")):
            return rulings.TOLERANCE_WIDENED
        if old.kind == "call" and not calls_in(new):
            is_asserted = any(step.asserts_on(name) for step in self._survivors)
            is_gone = sum(assigned_name(step.tree) == name for step in self._new) <= 1  # Or it is only declared here.
            is_made_up = new.kind in (*LITERALS, "list") and not is_value(old) and not re.match("(?i)expect|want", name)
            return rulings.SUBJECT_SWAPPED if is_asserted and is_gone and is_made_up else rulings.REWRITTEN
        for negated in (False, True) if self._usage.has_skips else ():
            is_the_condition = cases_of(SyntaxTree("name", name), negated) <= self._usage.cases_that_skip(name)
            if is_the_condition and skips_more(cases_of(old, negated), cases_of(new, negated)):
                return rulings.SKIPPED_MORE
        if is_plain(old) and self._usage.decides_what_runs(name):
            return rulings.MAY_SKIP
        if (old.kind != "call" or growth_of(old, new)) and self._usage.is_bound(name):
            is_wider = (growth_of(old, new) or 0) * self._usage.looser_direction(name) > 0
            return rulings.BOUND_WIDENED if is_wider else rulings.BOUND_MOVED
        if name in self._usage.tables:
            return _compare_tables(old, new, self._usage.holds_only_cases(name), self._language)
        return compare_values(old, new, self._language)

    def _grade_nesting(self, old: Step, new: Step) -> Ruling:
        """Whether the step still runs, and counts, whenever it did."""
        expected = {(self._successors.get(step), branch) for step, branch in old.ancestry()}
        found: list[Ruling] = []
        still_around = {step for step, _ in new.ancestry()}
        left = {step.tree.kind for step, _ in old.ancestry() if self._successors.get(step) not in still_around}
        for step, branch in new.ancestry():
            if (step, branch) in expected:
                continue
            # A wrapper of the same kind as one that went takes its place.
            is_new = step in self._added and step.tree.kind not in left
            if is_new and old.words == new.words and self._asks_no_more and self._branches.retries(step, new):
                found.insert(0, rulings.RETRIED)
            elif is_new and old.assertion:
                is_in_a_new_loop = any(is_loop(outer) and outer in self._added for outer, _ in step.ancestry())
                found.append(self._branches.grade_wrapper(step, branch, old.assertion, is_in_a_new_loop))
            else:
                found.append(rulings.REWRITTEN)
        if any(step is not None and step not in still_around for step, _ in expected):
            found.append(rulings.REWRITTEN)
        return worst(found)

    def _grade_removed_step(self, step: Step) -> Ruling:
        if self._language.count_skips([step.tree]) or self._language.count_focuses(step.tree):
            return KEPT
        if not self._surroundings.source.removed_names.isdisjoint(step.words):
            return rulings.PARTLY_GONE_WITH_ITS_CODE
        if step.assertion:
            return self._grade_removed_assertion(step)
        check = callee_of(step.tree) if step.tree.kind == "call" else ""
        if _NAMED_AS_A_CHECK.fullmatch(check) and self._stands_alone and self._is_a_helper(check):
            is_replaced = self._calls_a_helper_anew or any(added.assertion for added in self._added)
            return rulings.REWRITTEN if is_replaced else rulings.ASSERTION_REMOVED
        if step.tree.kind == "parameter":
            return rulings.OTHER_SET_UP
        if step.tree.kind == "mark" and step.tree.text.lower().startswith("// output:"):
            return rulings.ASSERTION_REMOVED
        if step.tree.kind == "assign" and is_plain(step.tree.children[1]) and not self._asserts:
            return rulings.OTHER_SET_UP
        return rulings.REWRITTEN

    def _grade_removed_assertion(self, step: Step) -> Ruling:
        assert step.assertion is not None
        if holds_by_itself(step.assertion):
            return KEPT
        if self._surroundings.is_asserted_elsewhere(step.assertion):
            return rulings.ASSERTION_MOVED
        for added in self._added:
            if added.tree.kind == "mark" and _BRINGS_A_TABLE.search(added.tree.text or dotted(added.tree.children[0])):
                return rulings.ASSERTION_MOVED
            if added.assertion and not is_always_true(added.assertion) and added.assertion.relation != "either":
                return rulings.ASSERTION_REPLACED
        if self._is_contradicted(step.assertion):
            return rulings.TURNED_ROUND
        if self._is_made_up_for(step.assertion) or self._is_implied(step):
            return rulings.ASSERTION_REPLACED
        if self._calls_a_helper_anew:
            return rulings.ASSERTION_MOVED
        if self._checked_a_call_that_went(step) or self._read_what_gave_way(step):
            return rulings.REWRITTEN
        if self._may_have_lost_its_code:
            return rulings.MAY_GO_WITH_ITS_CODE
        return rulings.ASSERTION_REMOVED

    def _is_contradicted(self, lost: Assertion) -> bool:
        """Whether a changed assertion now denies something of the same subject, as one may for several that went."""
        names = names_in(node("list", *lost.operands))
        return lost.relation in ("truthy", "contains") and any(
            each.relation == lost.relation
            and each.negated != lost.negated
            and names & names_in(node("list", *each.operands))
            for each in self._fresh_assertions.values()
        )

    def _is_implied(self, step: Step) -> bool:
        """Whether an assertion that stays, with nothing done between the two, can't hold without this one."""
        lost = step.assertion
        assert lost is not None
        says_it_exists = lost.negated and lost.relation == "equal" and lost.operands[-1] in NOTHINGS
        for direction in (self._old[step.position + 1 :], self._old[: step.position][::-1]):
            for other in takewhile(lambda each: each.assertion and each.parent is step.parent, direction):
                kept = self._successors[other].assertion if other in self._successors else None
                if kept is None:
                    continue
                owners = [
                    part.children[0] for operand in kept.operands for part in walk(operand) if part.kind == "member"
                ]
                if kept == lost or implies(kept, lost) or (says_it_exists and lost.operands[0] in owners):
                    return True
        return False

    def _read_what_gave_way(self, step: Step) -> bool:
        """Whether it was about a variable that went, in a test that follows the source in a new way."""
        gone = {assigned_name(old.tree) for old in self._old if old not in self._successors}
        return bool(self._added) and not self._stands_alone and not gone.isdisjoint(step.words)

    def _checked_a_call_that_went(self, step: Step) -> bool:
        """As Go's `if err != nil` and Rust's `.expect()` do, which fail only where an exception would."""
        assert step.assertion is not None
        relation, operands, negated = step.assertion[:3]
        is_about_an_error = any(map(_ERROR_NAME.fullmatch, names_in(step.tree)))
        has_no_error = relation == "equal" and not negated and operands[-1] in NOTHINGS and is_about_an_error
        if not has_no_error and relation != "expect":
            return False
        gone_around = (dotted(outer.tree) for outer, _ in step.ancestry() if outer not in self._successors)
        if any(self._language.subtests.fullmatch(name.removesuffix("()")) for name in gone_around):
            return False
        checked = operands[0] if calls_in(operands[0]) else self._old[max(0, step.position - 1)].tree
        # By the whole name, since `t.Setenv` may take the place of `os.Setenv`.
        before, after = (
            Counter(dotted(call) for each in steps for call in calls_in(each.tree)) for steps in (self._old, self._new)
        )
        return any(after[dotted(call)] < before[dotted(call)] for call in calls_in(checked)[:1])

    @cached_property
    def _calls_a_helper_anew(self) -> bool:
        """Or calls one that now asserts more."""
        has_grown = any(map(self._surroundings.has_gained_assertions, callees_in(self._new)))
        before, after = ({name for step in steps for name in names_in(step.tree)} for steps in (self._old, self._new))
        is_handed_over = not self._usage.helpers.isdisjoint(after - before)  # as in `t.Run("pays", pays)`
        return has_grown or is_handed_over or any(map(self._is_a_helper, self._new_callees))

    @cached_property
    def _may_have_lost_its_code(self) -> bool:
        gone, staying = (
            Counter(word for step in steps for word in words_in(step.tree)) for steps in (self._old, self._new)
        )
        return self._surroundings.source.may_have_removed(gone - staying, " ".join(staying))

    def _grade_order(self) -> Ruling:
        """Assertions may change places among themselves, but not with what acts."""
        furthest = -1
        furthest_action = -1
        for old in self._old:
            new = self._successors.get(old)
            if new is None or old.tree.kind in ("mark", "parameter"):
                continue
            if new.position < furthest_action or (old.assertion is None and new.position < furthest):
                return rulings.REORDERED
            furthest = max(furthest, new.position)
            if old.assertion is None:
                furthest_action = max(furthest_action, new.position)
        return KEPT


def _is_looser(ruling: Ruling) -> bool:
    """A variable's first value may well change later, so it doesn't show that an assertion always holds."""
    return ruling.kind == rulings.LOOSENED.kind and ruling.predicate != rulings.ALWAYS_TRUE.predicate


def with_values(ruling: Ruling, old: SyntaxTree, new: SyntaxTree) -> Ruling:
    """With before and after, where those say what the ruling is about."""
    if ruling is KEPT:
        return ruling
    is_about_a_value = ruling.grade == Grade.CHANGED or ruling in _ABOUT_A_VALUE
    return ruling._replace(values=contrast_trees(old, new)) if is_about_a_value else ruling


def _spelt_in(steps: Sequence[Step]) -> str:
    """Their names and plain values, in order."""
    parts = (part for step in steps for part in walk(step.tree))
    return " ".join(part.text for part in parts if part.kind in ("name", "number", "constant"))


def _may_be_a_subject(operand: SyntaxTree) -> bool:
    """In Go a capital doesn't tell a constructor from the code under test."""
    return operand.kind == "call" or not is_value(operand)


def _compare_tables(old: SyntaxTree, new: SyntaxTree, holds_only_cases: bool, language: Language) -> Ruling:
    ruling = compare_values(old, new, language, is_table=True)
    if holds_only_cases:
        return ruling
    if ruling == rulings.ROW_REMOVED:
        return rulings.ITEMS_REMOVED
    return worst([ruling, rulings.OTHER_VALUE])


def _returns_an_empty_list(tree: SyntaxTree) -> bool:
    """A test that loops over what such a fixture gives asserts nothing."""
    return tree.kind == "jump" and any(value.kind == "list" and not value.children for value in tree.children)


def _grade_changed_mark(old: SyntaxTree, new: SyntaxTree, language: Language) -> Ruling:
    """A mark says how a test is run, and holds none of its values. A patch's holds those of a fake."""
    if patch_targets(old, language):
        return compare_values(old, new, language)
    if old.children and dotted(old.children[0]) in ("DisplayName()", "TestDox()"):
        return KEPT
    return rulings.REWRITTEN
