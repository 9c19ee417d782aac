"""Finds new test code that may have taken the place of a test which is gone."""

from collections import defaultdict
from functools import cached_property

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading.intrusions import subjects_of
from ralph_ci.guards.grading.pairing import Pairing, have_like_titles, title_of
from ralph_ci.guards.grading.step_pairs import similarity
from ralph_ci.guards.grading.steps import is_loop, steps_of
from ralph_ci.guards.grading.strength import strength_of
from ralph_ci.guards.grading.values import takes_a_table
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Unit
from ralph_ci.languages.syntax_tree import LITERALS, SyntaxTree, callee_of, calls_in, walk, words_in

_MOST_CANDIDATES = 200
_RATHER_LIKE = 0.5
_TELLING_STRENGTH = 3
"""That of "contains". What is weaker passes with nearly any result."""
_OF_THE_RUNNER = regex(r"(?i)it|test|run|(expect|assert|require|should|to[A-Z_]).*|(error|fatal)f?|len")


class StandIns:
    """A new test stands in for one old test only, and a table for as many as it has new rows."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._room: dict[Unit, int] = {}

    def take_one(self, old: Unit) -> bool:
        # The tests of a file that went as a whole may have been written anew in any other.
        file_went = old.path not in self._paths_with_tests
        own_values = self.own_values(old)
        for new in self._candidates[None if file_went else old.path][:_MOST_CANDIDATES]:
            is_new = new not in self._pairing.predecessors
            if new not in self._room:
                self._room[new] = max(is_new, _count_cases(new) - _count_cases(self._pairing.predecessors.get(new)))
            if not self._room[new]:
                continue
            is_alike = is_new and similarity(old.words + title_of(old), new.words + title_of(new)) >= _RATHER_LIKE
            is_in_place = is_new and (file_went or self._pairing.share_a_place(old, new))
            is_its_heir = is_in_place or have_like_titles(old, new)
            may_hold_it = _count_cases(new) and (is_its_heir or not own_values.isdisjoint(new.words))
            if (is_alike and is_its_heir) or ((is_in_place or may_hold_it) and _tests_the_same(old, new)):
                self._room[new] -= 1
                return True
        return False

    def own_values(self, old: Unit) -> set[str]:
        """The literals that it has, and no test of its file that is as it was."""
        values = {part.text for part in walk(old.whole) if part.kind in LITERALS}
        return values - self._pairing.words_that_stay(old.outline)

    @cached_property
    def _candidates(self) -> dict[str | None, list[Unit]]:
        """The new and edited tests by their file, and under None all of them."""
        tests: dict[str | None, list[Unit]] = defaultdict(list)
        for new in self._pairing.added:
            if new.kind == "test":
                tests[new.path].append(new)
                tests[None].append(new)
        return tests

    @cached_property
    def _paths_with_tests(self) -> set[str]:
        return {unit.path for unit in (*self._pairing.added, *self._pairing.unchanged.values()) if unit.kind == "test"}


def _tests_the_same(old: Unit, new: Unit) -> bool:
    """Whether `new` calls or asserts on something that `old` did, and has a telling assertion if that had one."""
    shared = _callees(old) & _callees(new)
    if old.path != new.path:
        shared &= subjects_of([old]) | {
            unit.binds for unit in old.outline.units if unit.kind == "import" and not unit.trusted
        }
    if all(map(_OF_THE_RUNNER.fullmatch, shared)) and _members(old).isdisjoint(_members(new)):
        return False
    return best_strength(new) >= min(_TELLING_STRENGTH, best_strength(old))


def _callees(test: Unit) -> set[str]:
    return {callee_of(call) for call in calls_in(test.tree)}


def _members(test: Unit) -> set[SyntaxTree]:
    """Those that it reads of what it takes from outside. In Ruby, a call without arguments is one."""
    members = (each for each in walk(test.tree) if each.kind == "member" and each.children[0].text in test.uses())
    return {each for each in members if not any(map(_OF_THE_RUNNER.fullmatch, words_in(each)))}


def best_strength(test: Unit) -> int:
    steps = steps_of(test.tree, language_of(test.path))
    return max((strength_of(step.assertion) for step in steps if step.assertion), default=0)


def has_a_table(test: Unit) -> bool:
    """Whether it runs for each of several cases, wherever those stand."""
    language = language_of(test.path)
    is_handed_one = any(takes_a_table(call, language) for call in calls_in(test.tree))
    return is_handed_one or any(map(is_loop, steps_of(test.tree, language)))


def _count_cases(test: Unit | None) -> int:
    """Its rows and subtests; 0 for a plain test."""
    if test is None:
        return 0
    subtests = sum(callee_of(call) in ("Run", "subTest") for call in calls_in(test.tree))
    if test.rows or not has_a_table(test):
        return len(test.rows) + subtests
    named = filter(None, (test.outline.binder_of(name, test) for name in test.uses()))
    lists = (part for unit in (test, *named) for part in walk(unit.tree) if part.kind == "list")
    return max(
        (sum(row.kind != "pair" or row.children[-1].kind == "list" for row in each.children) for each in lists),
        default=0,
    )
