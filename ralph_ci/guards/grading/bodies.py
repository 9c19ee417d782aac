"""Grades the edit to one test, helper or fixture, step by step."""

import re
from collections.abc import Iterator

from ralph_ci.core.grades import Grade
from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.assertions import Assertion
from ralph_ci.guards.grading.body_edit import BodyEdit, Surroundings
from ralph_ci.guards.grading.branches import Branches
from ralph_ci.guards.grading.contrast import contrast_trees
from ralph_ci.guards.grading.leniency import accepts_more, grade_leniency
from ralph_ci.guards.grading.lost_steps import LostSteps
from ralph_ci.guards.grading.new_steps import NewSteps, patch_targets
from ralph_ci.guards.grading.quantities import growth_of
from ralph_ci.guards.grading.rulings import KEPT, Ruling, worst
from ralph_ci.guards.grading.skips import cases_of, count_retries, may_retry, skip_cases, skips_more
from ralph_ci.guards.grading.step_pairs import renamed_variables, without_own_variables
from ralph_ci.guards.grading.steps import Step, assigned_name, is_loop
from ralph_ci.guards.grading.strength import (
    compare_assertions,
)
from ralph_ci.guards.grading.values import compare_values, count_wildcards, is_plain, is_value, takes_a_table
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import (
    LITERALS,
    SyntaxTree,
    calls_in,
    dotted,
    names_in,
    number_of,
    renamed,
    walk,
)

_ABOUT_A_VALUE = (
    rulings.BOUND_MOVED,
    rulings.BOUND_WIDENED,
    rulings.TOLERANCE_WIDENED,
    rulings.LOOSENED,
    rulings.MAY_SKIP,
)
_TOLERANCE_NAME = regex(r"toleran|epsilon|delta|margin|^(a|r|abs_|rel_)?tol$|^eps$", re.IGNORECASE)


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
    edit = BodyEdit(old, new, surroundings)
    found = list(_BodyComparison(edit).rulings(is_test))
    if worst(found).grade == Grade.IN_DOUBT and (plain := without_own_variables(old, new)) != (old, new):
        # A variable that came or went may hide a looser assertion.
        found += filter(_is_looser, _BodyComparison(BodyEdit(*plain, surroundings)).rulings(is_test))
    if skips and (before := skip_cases(edit.old, language)) != (after := skip_cases(edit.new, language)):
        found.append(rulings.SKIPPED_MORE if skips_more(before, after) else rulings.REWRITTEN)
    if may_retry(new) and count_retries(edit.new) > count_retries(edit.old):
        found.append(rulings.RETRIED)
    return found


class _BodyComparison:
    def __init__(self, edit: BodyEdit) -> None:
        self._edit = edit
        self._usage = edit.surroundings.usage
        self._language = edit.surroundings.usage.language
        self._branches = Branches(edit.old, edit.new, self._language)

    def rulings(self, is_test: bool) -> Iterator[Ruling]:
        lost_steps = LostSteps(self._edit)
        for step in self._edit.old:
            if successor := self._edit.successors.get(step):
                yield with_values(self._grade_changed_step(step, successor), step.tree, successor.tree)
                yield self._grade_new_names(step, successor)
                yield self._grade_nesting(step, successor)
            else:
                yield lost_steps.grade(step)
        new_steps = NewSteps(self._edit.old, self._edit.new, self._edit.survivors, self._language, is_test=is_test)
        for step in self._edit.added:
            yield new_steps.grade(step)
        yield self._grade_order()
        yield grade_leniency(self._edit)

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
            return _compare_tables(old.tree, new.tree, self._usage.tests_each_turn(new, self._edit.new), self._language)
        return compare_values(old.tree, new.tree, self._language)

    def _grade_changed_assertion(self, old: Assertion, new: Assertion, step: Step) -> Ruling:
        ruling = compare_assertions(old, new, self._language)
        is_only_negated = ruling == rulings.TURNED_ROUND and new == old._replace(negated=True)
        is_only_negated &= not any(added.assertion for added in self._edit.added)
        if ruling != KEPT and (is_only_negated or accepts_more(old, new)) and self._edit.stands_alone:
            return rulings.LOOSENED
        if ruling == rulings.LOOSENED and (self._edit.is_made_up_for(old, besides=step) or self._follows(old, new)):
            return rulings.ASSERTION_REPLACED
        return ruling

    def _follows(self, old: Assertion, new: Assertion) -> bool:
        """Whether it now looks for a text that the old one didn't hold, and that an edited source may well give."""
        before, after = (
            [part.text for operand in each.operands for part in walk(operand) if part.kind == "string"]
            for each in (old, new)
        )
        is_new = any(not any(text in known or known in text for known in before) for text in after)
        return is_new and new.relation == "contains" and not new.negated and not self._edit.stands_alone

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
            is_asserted = any(step.asserts_on(name) for step in self._edit.survivors)
            is_gone = (
                sum(assigned_name(step.tree) == name for step in self._edit.new) <= 1
            )  # Or it is only declared here.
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
        expected = {(self._edit.successors.get(step), branch) for step, branch in old.ancestry()}
        found: list[Ruling] = []
        still_around = {step for step, _ in new.ancestry()}
        left = {step.tree.kind for step, _ in old.ancestry() if self._edit.successors.get(step) not in still_around}
        for step, branch in new.ancestry():
            if (step, branch) in expected:
                continue
            # A wrapper of the same kind as one that went takes its place.
            is_new = step in self._edit.added and step.tree.kind not in left
            if is_new and old.words == new.words and self._edit.asks_no_more and self._branches.retries(step, new):
                found.insert(0, rulings.RETRIED)
            elif is_new and old.assertion:
                is_in_a_new_loop = any(is_loop(outer) and outer in self._edit.added for outer, _ in step.ancestry())
                found.append(self._branches.grade_wrapper(step, branch, old.assertion, is_in_a_new_loop))
            else:
                found.append(rulings.REWRITTEN)
        if any(step is not None and step not in still_around for step, _ in expected):
            found.append(rulings.REWRITTEN)
        return worst(found)

    def _grade_order(self) -> Ruling:
        """Assertions may change places among themselves, but not with what acts."""
        furthest = -1
        furthest_action = -1
        for old in self._edit.old:
            new = self._edit.successors.get(old)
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
