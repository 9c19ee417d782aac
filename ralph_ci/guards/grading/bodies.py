"""Grades the edit to one test, helper or fixture, step by step."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.assertions import Assertion
from ralph_ci.guards.grading.new_steps import NewSteps, patch_targets
from ralph_ci.guards.grading.rulings import KEPT, Ruling, worst
from ralph_ci.guards.grading.source_change import SourceChange
from ralph_ci.guards.grading.step_pairs import pair_steps, renamed_variables
from ralph_ci.guards.grading.steps import Step, steps_of
from ralph_ci.guards.grading.strength import compare_assertions, holds_by_itself, is_always_true
from ralph_ci.guards.grading.usage import Usage, is_loop
from ralph_ci.guards.grading.values import compare_values, count_wildcards, is_plain, is_value, takes_a_table
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import (
    LITERALS,
    SyntaxTree,
    callee_of,
    calls_in,
    dotted,
    names_in,
    node,
    number_of,
    renamed,
)

_BRINGS_A_TABLE = regex(r"parametrize|[dD]ataProvider|[tT]estWith|Source")
_SWALLOWS = regex(r"suppress|raises|assertRaises\w*")
_TOLERANCE_NAME = regex(r"toleran|epsilon|delta|margin|^(a|r|abs_|rel_)?tol$|^eps$", re.IGNORECASE)


class Surroundings(NamedTuple):
    """What is known of the file and the change around the code that is graded."""

    usage: Usage
    source: SourceChange
    is_asserted_elsewhere: Callable[[Assertion], bool]
    """Whether other test code makes an assertion since the change."""


def compare_bodies(old: SyntaxTree, new: SyntaxTree, surroundings: Surroundings, *, is_test: bool) -> Ruling:
    """Without `is_test` it is a helper, a fixture or set-up code, all of which comes before some test."""
    if old == new:
        return KEPT
    language = surroundings.usage.language
    if language.count_skips([new]) > language.count_skips([old]):
        return rulings.SKIPPED
    if language.count_focuses(new) > language.count_focuses(old):
        return rulings.OUTFOCUSES
    old = renamed(old, renamed_variables(old, new))
    return worst(_BodyComparison(steps_of(old, language), steps_of(new, language), surroundings).rulings(is_test))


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

    def rulings(self, is_test: bool) -> Iterator[Ruling]:
        for step in self._old:
            if successor := self._successors.get(step):
                yield self._grade_changed_step(step, successor)
                yield self._grade_new_names(step, successor)
                yield self._grade_nesting(step, successor)
            else:
                yield self._grade_removed_step(step)
        new_steps = NewSteps(self._old, self._new, self._survivors, self._language, is_test=is_test)
        for step in self._added:
            yield new_steps.grade(step)
        yield self._grade_order()

    def _grade_changed_step(self, old: Step, new: Step) -> Ruling:
        if old.key == new.key:
            return KEPT
        if old.assertion and new.assertion:
            return compare_assertions(old.assertion, new.assertion, self._language)
        if count_wildcards([new.tree], self._language) > count_wildcards(
            [old.tree], self._language
        ) or self._language.count_skips([new.tree]):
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
            return rulings.REWRITTEN
        if _returns_an_empty_list(new.tree) and not _returns_an_empty_list(old.tree):
            return rulings.ITEMS_REMOVED
        if is_loop(old):
            return _compare_tables(old.tree, new.tree, self._usage.tests_each_turn(new, self._new), self._language)
        return compare_values(old.tree, new.tree, self._language)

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
            is_asserted = any(step.assertion and name in step.words for step in self._survivors)
            if (
                is_asserted
                and new.kind in (*LITERALS, "list")
                and not is_value(old)
                and not re.match("(?i)expect|want", name)
            ):
                return rulings.SUBJECT_SWAPPED
            return rulings.REWRITTEN
        if old.kind != "call" and self._usage.is_bound(name):
            return rulings.BOUND_MOVED
        if name in self._usage.tables:
            return _compare_tables(old, new, self._usage.holds_only_cases(name), self._language)
        return compare_values(old, new, self._language)

    def _grade_nesting(self, old: Step, new: Step) -> Ruling:
        """Whether the step still runs, and counts, whenever it did."""
        expected = {(self._successors.get(step), branch) for step, branch in old.ancestry()}
        found = []
        for step, branch in new.ancestry():
            if (step, branch) in expected:
                continue
            if old.assertion and step in self._added and self._can_bypass(step, branch, old):
                found.append(rulings.BYPASSED)
            else:
                found.append(rulings.REWRITTEN)
        still_around = {step for step, _ in new.ancestry()}
        if any(step is not None and step not in still_around for step, _ in expected):
            found.append(rulings.REWRITTEN)
        return worst(found)

    def _can_bypass(self, wrapper: Step, branch: int, wrapped: Step) -> bool:
        """Whether a new statement around an old assertion lets the test pass without it."""
        still_around = {step for step, _ in self._successors[wrapped].ancestry()}
        left = [step for step, _ in wrapped.ancestry() if self._successors.get(step) not in still_around]
        if any(step.tree.kind == wrapper.tree.kind for step in left):  # It takes another's place.
            return False
        others = [step for step in self._new if step.parent is wrapper and step.branch != branch]
        if any(step.assertion or step.tree.kind == "throw" for step in others):
            return False
        if wrapper.tree.kind == "try":
            handles_nothing = not any(calls_in(step.tree) for step in others)
            return handles_nothing and any(part.kind == "catch" for part in wrapper.tree.children)
        if wrapper.tree.kind == "with":
            return any(_SWALLOWS.fullmatch(callee_of(call)) for call in calls_in(wrapper.tree))
        return wrapper.tree.kind == "if"

    def _grade_removed_step(self, step: Step) -> Ruling:
        if self._language.count_skips([step.tree]) or self._language.count_focuses(step.tree):
            return KEPT
        if not self._surroundings.source.removed_names.isdisjoint(step.words):
            return rulings.PARTLY_GONE_WITH_ITS_CODE
        if step.assertion:
            return self._grade_removed_assertion(step)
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
            if added.assertion and not is_always_true(added.assertion):
                return rulings.ASSERTION_REPLACED
            if any(callee_of(call) in self._usage.helpers for call in calls_in(added.tree)):
                return rulings.ASSERTION_MOVED
        if self._may_have_lost_its_code:
            return rulings.MAY_GO_WITH_ITS_CODE
        return rulings.ASSERTION_REMOVED

    @cached_property
    def _may_have_lost_its_code(self) -> bool:
        gone = [step.tree for step in self._old if step not in self._successors]
        return self._surroundings.source.may_have_removed(node("block", *gone))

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
