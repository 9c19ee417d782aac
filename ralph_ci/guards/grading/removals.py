"""Grades a unit of test code that is gone, with nothing known to have come of it."""

import re
from collections import Counter
from functools import cache, cached_property

from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.moves import Moves
from ralph_ci.guards.grading.pairing import Pairing, title_of
from ralph_ci.guards.grading.rulings import KEPT, Ruling
from ralph_ci.guards.grading.skips import always_skips
from ralph_ci.guards.grading.source_change import SourceChange, words_of
from ralph_ci.guards.grading.stand_ins import StandIns, best_strength
from ralph_ci.guards.grading.step_pairs import similarity
from ralph_ci.guards.grading.steps import steps_of
from ralph_ci.guards.neighbours import Neighbours
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Outline, Unit
from ralph_ci.languages.syntax_tree import LITERALS, SyntaxTree, callee_of, calls_in, names_in, walk

_MOST_OF_IT = 0.8
_STILL_NEEDED = rulings.in_doubt("was removed or renamed, but tests may rest on it")


class Removals:
    def __init__(self, pairing: Pairing, moves: Moves, source: SourceChange, neighbours: Neighbours) -> None:
        self._pairing = pairing
        self._moves = moves
        self._source = source
        self._neighbours = neighbours
        self._stand_ins = StandIns(pairing)
        self._unchanged_tests = cache(self._unchanged_tests_in)

    def grade(self, old: Unit, after: Outline) -> Ruling:
        if old.kind == "test":
            return self._grade_removed_test(old)
        if old.kind == "definition":
            return self.grade_lost_name(old, after)
        if old.kind == "group":
            if any(unit.kind == "test" and unit.lies_in(old.inner_scope) for unit in old.outline.units):
                return KEPT  # Each of its tests is graded by itself.
            if re.match(r"Test|.*Test(s|Case)?$", old.name) and old.uses():
                return rulings.MAY_BE_REPLACED.worded("was removed, with any tests that it inherited")
            return self.grade_lost_name(old, after)
        acts_on_tests = any(unit.kind == "test" and unit.lies_in(old.scope) for unit in after.units)
        serves_other_files = not old.outline.has_tests and bool(after.units)
        if not acts_on_tests and not serves_other_files:
            return KEPT
        if not names_in(old.tree).isdisjoint(self._source.removed_names):
            return rulings.PARTLY_GONE_WITH_ITS_CODE
        return _STILL_NEEDED

    def grade_lost_name(self, old: Unit, after: Outline) -> Ruling:
        """A helper, fixture or constant may go once nothing names it."""
        name = old.name
        if old.scope and not any(unit.lies_in(old.scope) for unit in after.units):
            return KEPT  # It went with its group.
        if not old.binds:
            return _STILL_NEEDED if after.units and name != "sys.path" else KEPT
        successor = self._pairing.successors.get(old)
        if after.mentions[name.lstrip("$")]:
            return KEPT if self._moves.means_the_same(old, after.binder_of(old.binds, old)) else _STILL_NEEDED
        if successor is not None and successor.name == name:
            return KEPT
        # What nothing named may have been found by the runner: a test under other settings, or an override.
        was_never_named = old.outline.mentions[name.lstrip("$")] == 1
        is_member = bool(old.scope) and language_of(old.path).groups_inherit
        may_be_a_test = re.search(r"assert|expect", old.text) or name.startswith(("test", "Test"))
        if was_never_named and (is_member or may_be_a_test):
            return _STILL_NEEDED
        if not old.outline.has_tests and self._neighbours.mention(name, besides=old.path):
            return _STILL_NEEDED
        return KEPT

    def grade_lost_rows(self, old: Unit, new: Unit) -> Ruling:
        """The rows may have gone with their code, or to other test code."""
        lost = old.words.keys() - new.words.keys()
        if not lost.isdisjoint(self._source.removed_names) or self._source.may_have_removed(lost, None):
            return rulings.MAY_GO_WITH_ITS_CODE
        has_moved = len(lost & self._new_words.keys()) >= max(1, _MOST_OF_IT * len(lost))
        return rulings.ROW_MOVED if has_moved else rulings.ROW_REMOVED

    def _grade_removed_test(self, old: Unit) -> Ruling:
        if (old.scope, old.whole) in self._unchanged_tests(old.outline):  # Its twin stays.
            return KEPT
        if self._tested_removed_code(old):
            return rulings.GONE_WITH_ITS_CODE
        if _was_always_skipped(old):
            return rulings.WAS_SKIPPED
        is_only_imported = old.read_tree is None
        if (
            is_only_imported
            or old.name in self._new_titles
            or self._may_be_replaced(old)
            or self._stand_ins.take_one(old)
        ):
            return rulings.MAY_BE_REPLACED
        if self._may_be_a_twin(old):
            return rulings.MAY_BE_A_TWIN
        # A check that the source has lost, together with the test of its refusal, is what a reviewer must not miss.
        staying = None if _expects_an_error(old) else self._pairing.words_that_stay(old.outline)
        if self._source.may_have_removed([*old.words, *old.scope, *title_of(old)], staying):
            return rulings.in_doubt("is gone, and so may be the code that it tested", "test-removed")
        return rulings.REMOVED

    def _unchanged_tests_in(self, outline: Outline) -> set[tuple[tuple[str, ...], SyntaxTree]]:
        tests = [unit for unit in outline.units if unit.kind == "test" and unit in self._pairing.unchanged]
        return {(test.scope, test.whole) for test in tests if test.is_last_of_its_name}

    def _may_be_a_twin(self, old: Unit) -> bool:
        """Whether a test that stays has all its words, or another file has the very same test."""
        for unit in old.outline.units:
            stays = unit.kind == "test" and unit in self._pairing.unchanged
            if stays and old.words.keys() <= unit.words.keys() and similarity(old.words, unit.words) >= _MOST_OF_IT:
                return True
        return self._neighbours.hold_a_copy(old, besides=old.path)

    def _tested_removed_code(self, old: Unit) -> bool:
        removed = self._source.removed_names
        if not removed:
            return False
        helpers = [old.outline.binder_of(name, old) for name in old.uses()]
        units = [old, *old.outline.around(old), *filter(None, helpers)]
        for unit in units:
            names = words_of(unit.text) if unit.kind == "import" else names_in(unit.whole)
            if not removed.isdisjoint(names):
                return True
        return False

    def _may_be_replaced(self, old: Unit) -> bool:
        """Whether most of what the test asserted on turns up in new test code, as when it became a row of a table."""
        assertions = [step.assertion for step in steps_of(old.tree, language_of(old.path)) if step.assertion]
        values = {part.text for part in walk(old.whole) if part.kind in LITERALS and part.text}
        subjects = {
            callee_of(call) for assertion in assertions for operand in assertion.operands for call in calls_in(operand)
        }
        wanted = values | subjects or set(old.words)
        own = self._stand_ins.own_values(old)  # New tests have what all tests of the file have.
        if len(own & self._new_words.keys()) * 2 < len(own):
            return False
        return len(wanted & self._new_words.keys()) >= max(1, _MOST_OF_IT * len(wanted))

    @cached_property
    def _new_words(self) -> Counter[str]:
        """The names and literals that the test code has gained."""
        words: Counter[str] = Counter()
        for new in self._pairing.added:
            old = self._pairing.predecessors.get(new)
            is_never_called = new.kind == "definition" and new.outline.mentions[new.name] == 1
            if new.kind == "import" or (is_never_called and new.path in self._paths_that_lost_tests):
                continue
            if old is None:
                words.update(new.words)
            elif (
                gained := new.words - old.words
            ):  # It may call what it did before, but its old values stand for itself.
                words.update([*gained, *names_in(new.whole)])
        return words

    @cached_property
    def _new_titles(self) -> set[str]:
        """Of the tests that are written anew, and assert something."""
        tests = (new for new in self._pairing.added if new.kind == "test" and new not in self._pairing.predecessors)
        return {test.name for test in tests if best_strength(test) > 1} - {""}

    @cached_property
    def _paths_that_lost_tests(self) -> set[str]:
        return {unit.path for unit in self._pairing.missing if unit.kind == "test"}


def _expects_an_error(test: Unit) -> bool:
    return any(
        step.assertion.relation == "raises" and not step.assertion.negated
        for step in steps_of(test.tree, language_of(test.path))
        if step.assertion and "warn" not in " ".join(names_in(step.tree)).lower()
    )


def _was_always_skipped(test: Unit) -> bool:
    language = language_of(test.path)
    units = [test, *test.outline.around(test)]
    return any(
        always_skips(steps_of(unit.tree, language), language) for unit in units if language.count_skips([unit.tree])
    )
