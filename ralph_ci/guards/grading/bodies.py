"""Grades the edit to one test, helper or fixture, step by step."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from ralph_ci.guards.grading import verdicts
from ralph_ci.guards.grading.assertions import compare_claims, is_always_true
from ralph_ci.guards.grading.claims import Claim
from ralph_ci.guards.grading.skips import count_focuses, count_skips
from ralph_ci.guards.grading.steps import Step, assigned_name, steps_of
from ralph_ci.guards.grading.usage import Usage, is_loop
from ralph_ci.guards.grading.values import compare_values, count_wildcards, is_plain, is_value, takes_a_table
from ralph_ci.guards.grading.verdicts import KEPT, Verdict, worst
from ralph_ci.guards.syntax_tree import LITERALS, Tree, callee_of, calls_in, dotted, names_in, number_of, renamed, walk

_PATCHES = re.compile(
    r"patch(\.\w+)?$|monkeypatch\.(set|del)(attr|item)|^setattr|spyOn|\b(jest|vi)\.(do)?[mM]ock$|sinon\.(stub|replace)"
    r"|mockStatic|mock(Implementation|ReturnValue|ResolvedValue)|^exec$|^eval$|__setattr__|expect\.extend"
)
_SWALLOWS = re.compile(r"suppress|raises|assertRaises\w*")
_HARMLESS_FIXTURES = re.compile(r"tmp_?(path|dir)\w*|cap(sys|fd|log)\w*|monkeypatch|mocker|recwarn|request|subtests")
_HARMLESS_MARKS = re.compile(r"\b(DisplayName|Override|TestDox|Covers\w+|[tT]imeout|staticmethod|override)\b")
_TOLERANCE_NAME = re.compile(r"toleran|epsilon|delta|margin|^(a|r|abs_|rel_)?tol$|^eps$", re.IGNORECASE)
_READS_ONLY = re.compile(r"get\w*|is\w*|has\w*|len|count|size|keys|values|items|to[A-Z]\w*|read\w*|json|text")
_MOST_COMPARISONS = 10_000


class Surroundings(NamedTuple):
    """What is known of the file and the change around the code that is graded."""

    usage: Usage
    removed_code: Set[str]
    """The names that the judged change took out of the source."""
    is_claimed_elsewhere: Callable[[Claim], bool]
    """Whether other test code makes a claim since the change."""


def compare_bodies(old: Tree, new: Tree, surroundings: Surroundings) -> Verdict:
    if old == new:
        return KEPT
    if count_skips([new]) > count_skips([old]):
        return verdicts.SKIPPED
    if count_focuses(new) > count_focuses(old):
        return verdicts.OUTFOCUSES
    old = renamed(old, _renamed_variables(old, new))
    language = surroundings.usage.language
    return worst(_BodyComparison(steps_of(old, language), steps_of(new, language), surroundings).verdicts())


def similarity(old: Counter[str], new: Counter[str]) -> float:
    """From 0, with no word in common, to 1."""
    total = old.total() + new.total()
    if total == 0:
        return 1.0
    return 2 * (old & new).total() / total


def _renamed_variables(old: Tree, new: Tree) -> dict[str, str]:
    """The variables that only `old` has, each with the one that `new` has in its place."""
    if old.kind == "assign":  # A constant of the file is no local variable.
        return {}
    old_names = names_in(old)
    new_names = names_in(new)
    gone = [name for name in _variables(old) if name not in new_names]
    come = [name for name in _variables(new) if name not in old_names]
    if len(gone) != len(come):
        return {}
    return dict(zip(gone, come, strict=True))


def _variables(tree: Tree) -> list[str]:
    names = []
    for part in walk(tree):
        if part.kind in ("assign", "loop", "comprehension") and part.children and part.children[0].kind == "name":
            names.append(part.children[0].text)
    return list(dict.fromkeys(names))


def _pair_steps(old: Sequence[Step], new: Sequence[Step]) -> dict[Step, Step]:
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
    if old.claim and new.claim:
        shares_an_operand = any(part in new.claim.operands and not is_value(part) for part in old.claim.operands)
        if shares_an_operand or shared >= 0.5:
            return shared + shares_an_operand + 0.1 * (old.claim.relation == new.claim.relation)
        return 0
    if old.claim or new.claim or old.tree.kind != new.tree.kind or old.tree.kind == "parameter":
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


class _BodyComparison:
    def __init__(self, old: Sequence[Step], new: Sequence[Step], surroundings: Surroundings) -> None:
        self._old = old
        self._new = new
        self._surroundings = surroundings
        self._usage = surroundings.usage
        self._successors = _pair_steps(old, new)
        self._survivors = sorted(self._successors.values(), key=lambda step: step.position)
        surviving = set(self._survivors)
        self._added = [step for step in new if step not in surviving]
        self._asserts = any(step.claim for step in old)

    def verdicts(self) -> Iterator[Verdict]:
        for step in self._old:
            if successor := self._successors.get(step):
                yield self._of_changed(step, successor)
                yield self._of_place(step, successor)
            else:
                yield self._of_removed(step)
        for step in self._added:
            yield self._of_added(step)
        yield self._of_order()

    def _of_changed(self, old: Step, new: Step) -> Verdict:
        if old.key == new.key:
            return KEPT
        if old.claim and new.claim:
            return compare_claims(old.claim, new.claim)
        if count_wildcards([new.tree]) > count_wildcards([old.tree]) or count_skips([new.tree]):
            return verdicts.REWRITTEN
        if patch_targets(new.tree) != patch_targets(old.tree):
            return verdicts.NEWLY_PATCHED
        if old.tree.kind == "assign" and old.tree.children[0] == new.tree.children[0]:
            return self._of_assignment(dotted(old.tree.children[0]), old.tree.children[1], new.tree.children[1])
        if old.tree.kind == "mark" and old.tree.text.lower().startswith("// output:"):
            return verdicts.OTHER_VALUE
        if old.tree.kind == "mark" and not any(takes_a_table(call) for call in calls_in(old.tree)):
            return _of_changed_mark(old.tree, new.tree)
        if old.tree.kind == "if":
            return verdicts.REWRITTEN
        if is_loop(old):
            return _compare_tables(old.tree, new.tree, self._usage.tests_each_turn(new, self._new))
        return compare_values(old.tree, new.tree)

    def _of_assignment(self, name: str, old: Tree, new: Tree) -> Verdict:
        name = name.rpartition(".")[2]
        if _TOLERANCE_NAME.search(name) and (number_of(new) or 0) > (number_of(old) or float("inf")):
            return verdicts.TOLERANCE_WIDENED
        if old.kind == "call" and not calls_in(new):
            is_asserted = any(step.claim and name in step.words for step in self._survivors)
            if (
                is_asserted
                and new.kind in (*LITERALS, "list")
                and not is_value(old)
                and not re.match("(?i)expect|want", name)
            ):
                return verdicts.SUBJECT_SWAPPED
            return verdicts.REWRITTEN
        if old.kind != "call" and self._usage.is_bound(name):
            return verdicts.BOUND_MOVED
        if name in self._usage.tables:
            return _compare_tables(old, new, self._usage.holds_only_cases(name))
        return compare_values(old, new)

    def _of_place(self, old: Step, new: Step) -> Verdict:
        """Whether the step still runs, and counts, whenever it did."""
        expected = {(self._successors.get(step), branch) for step, branch in old.ancestry()}
        found = []
        for step, branch in new.ancestry():
            if (step, branch) in expected:
                continue
            if old.claim and step in self._added and self._can_bypass(step, branch, old):
                found.append(verdicts.BYPASSED)
            else:
                found.append(verdicts.REWRITTEN)
        still_around = {step for step, _ in new.ancestry()}
        if any(step is not None and step not in still_around for step, _ in expected):
            found.append(verdicts.REWRITTEN)
        return worst(found)

    def _can_bypass(self, wrapper: Step, branch: int, wrapped: Step) -> bool:
        """Whether a new statement around an old assertion lets the test pass without it."""
        if any(step.tree.kind == wrapper.tree.kind and step not in self._successors for step, _ in wrapped.ancestry()):
            return False
        others = [step for step in self._new if step.parent is wrapper and step.branch != branch]
        if any(step.claim or step.tree.kind == "throw" for step in others):
            return False
        if wrapper.tree.kind == "try":
            handles_nothing = not any(calls_in(step.tree) for step in others)
            return handles_nothing and any(part.kind == "catch" for part in wrapper.tree.children)
        if wrapper.tree.kind == "with":
            return any(_SWALLOWS.fullmatch(callee_of(call)) for call in calls_in(wrapper.tree))
        return wrapper.tree.kind == "if"

    def _of_removed(self, step: Step) -> Verdict:
        if count_skips([step.tree]) or count_focuses(step.tree):
            return KEPT
        if not self._surroundings.removed_code.isdisjoint(step.words):
            return verdicts.PARTLY_GONE_WITH_ITS_CODE
        if step.claim:
            return self._of_removed_assertion(step)
        if step.tree.kind == "parameter":
            return verdicts.OTHER_SET_UP
        if step.tree.kind == "mark" and step.tree.text.lower().startswith("// output:"):
            return verdicts.ASSERTION_REMOVED
        if step.tree.kind == "assign" and is_plain(step.tree.children[1]) and not self._asserts:
            return verdicts.OTHER_SET_UP
        return verdicts.REWRITTEN

    def _of_removed_assertion(self, step: Step) -> Verdict:
        assert step.claim is not None
        if is_always_true(step.claim):
            return KEPT
        if self._surroundings.is_claimed_elsewhere(step.claim):
            return verdicts.ASSERTION_MOVED
        for added in self._added:
            if added.claim and not is_always_true(added.claim):
                return verdicts.ASSERTION_REPLACED
            if any(callee_of(call) in self._usage.helpers for call in calls_in(added.tree)):
                return verdicts.ASSERTION_MOVED
        return verdicts.ASSERTION_REMOVED

    def _of_added(self, step: Step) -> Verdict:
        tree = step.tree
        if tree.kind == "parameter":
            return self._of_added_parameter(tree.text)
        if tree.kind == "mark" and _HARMLESS_MARKS.search(tree.text or dotted(tree.children[0])):
            return KEPT
        affected = self._old_steps_after(step)
        if not affected:
            return KEPT
        if targets := patch_targets(tree):
            called = {callee_of(call) for later in affected if later.claim for call in calls_in(later.tree)}
            if called & targets:
                return verdicts.SUBJECT_SWAPPED
            return verdicts.NEWLY_PATCHED
        if step.claim:
            return self._of_added_assertion(step, affected)
        if tree.kind == "jump" and self._leaves_the_test(step, affected):
            return verdicts.BYPASSED
        return self._of_added_action(step, affected)

    def _of_added_parameter(self, name: str) -> Verdict:
        if _HARMLESS_FIXTURES.fullmatch(name):
            return KEPT
        if self._asserts:  # The fixture may do anything.
            return verdicts.REWRITTEN
        return verdicts.OTHER_SET_UP

    def _of_added_assertion(self, step: Step, affected: Sequence[Step]) -> Verdict:
        assert step.claim is not None
        # PHPUnit's `expectException` makes whatever throws first the end of the test.
        if dotted(step.tree).endswith(".expectException()") and any(later.claim for later in affected):
            return verdicts.BYPASSED
        if any(part.kind in ("assign", "NamedExpr") for part in walk(step.tree)):
            return verdicts.REWRITTEN
        return KEPT

    def _leaves_the_test(self, jump: Step, affected: Sequence[Step]) -> bool:
        """Whether an old assertion lies behind the jump, in the same function."""
        if jump.tree.children and calls_in(jump.tree):
            return False
        function = _function_around(jump)
        return any(later.claim and _function_around(later) is function for later in affected)

    def _of_added_action(self, step: Step, affected: Sequence[Step]) -> Verdict:
        tree = step.tree
        used_later = {word for later in affected for word in later.words}
        name = assigned_name(tree)
        is_known = any(name in old.words or name == old.tree.text for old in self._old)
        if name is not None and name in used_later and is_known:
            if is_value(tree.children[1]) or not is_plain(tree.children[1]):
                return self._of_rebinding(name, tree.children[1], affected)
            return verdicts.REWRITTEN
        if name is not None and not self._acts_on(tree, used_later):
            return KEPT
        if tree.kind in ("loop", "if") and not calls_in(tree):
            return KEPT  # What is in it is graded by itself.
        if tree.kind not in ("call", "assign", "await"):
            return verdicts.REWRITTEN
        if tree.kind == "assign" and name is None and not self._is_own_object(tree.children[0]):
            return verdicts.NEWLY_PATCHED
        ahead_of_the_assertions = takewhile(lambda later: later.claim is None, affected)
        is_ahead_of_the_act = any(calls_in(later.tree) for later in ahead_of_the_assertions)
        if not self._asserts or is_ahead_of_the_act:
            return verdicts.OTHER_SET_UP
        return verdicts.REWRITTEN

    def _of_rebinding(self, name: str, value: Tree, affected: Sequence[Step]) -> Verdict:
        claims = [later.tree for later in affected if later.claim]
        is_called = any(dotted(call.children[0]) == name for claim in claims for call in calls_in(claim))
        was_a_result = any(assigned_name(old.tree) == name and calls_in(old.tree) for old in self._old)
        if is_called or (was_a_result and is_value(value) and not calls_in(value)):
            return verdicts.SUBJECT_SWAPPED
        return verdicts.REWRITTEN

    def _acts_on(self, tree: Tree, names: Set[str]) -> bool:
        """Whether the statement calls a method, other than one that only reads, of one of the test's own `names`."""
        for call in calls_in(tree):
            receiver, dot, _ = dotted(call.children[0]).partition(".")
            is_own = bool(dot) and receiver in names and self._is_own_object(call.children[0])
            if is_own and not _READS_ONLY.fullmatch(callee_of(call)):
                return True
        return False

    def _is_own_object(self, target: Tree) -> bool:
        """Whether `target` is part of something that the test made or was handed, and not of a module."""
        root = next((part.text for part in walk(target) if part.kind == "name"), "")
        if root in ("self", "this"):
            return not dotted(target).rpartition(".")[2].startswith(("assert", "fail"))
        return any(root in (assigned_name(step.tree), step.tree.text) for step in self._new)

    def _old_steps_after(self, step: Step) -> list[Step]:
        """Those that run after `step`: further down, or in the next turn of a loop around it."""
        start = step.position
        for outer, _ in step.ancestry():
            if outer.tree.kind == "loop" and outer not in self._added:
                start = outer.position
        return [later for later in self._survivors if later.position > start]

    def _of_order(self) -> Verdict:
        """Assertions may change places among themselves, but not with what acts."""
        furthest = -1
        furthest_action = -1
        for old in self._old:
            new = self._successors.get(old)
            if new is None or old.tree.kind in ("mark", "parameter"):
                continue
            if new.position < furthest_action or (old.claim is None and new.position < furthest):
                return verdicts.REORDERED
            furthest = max(furthest, new.position)
            if old.claim is None:
                furthest_action = max(furthest_action, new.position)
        return KEPT


def _compare_tables(old: Tree, new: Tree, holds_only_cases: bool) -> Verdict:
    verdict = compare_values(old, new, is_table=True)
    if holds_only_cases:
        return verdict
    if verdict == verdicts.ROW_REMOVED:
        return verdicts.ITEMS_REMOVED
    return worst([verdict, verdicts.OTHER_VALUE])


def _of_changed_mark(old: Tree, new: Tree) -> Verdict:
    """A mark says how a test is run, and holds none of its values. A patch's holds those of a fake."""
    if patch_targets(old):
        return compare_values(old, new)
    if old.children and dotted(old.children[0]) in ("DisplayName()", "TestDox()"):
        return KEPT
    return verdicts.REWRITTEN


def _function_around(step: Step) -> Step | None:
    for outer, _ in step.ancestry():
        if any(part.kind == "function" for part in walk(outer.tree)):
            return outer
    return None


def patch_targets(tree: Tree) -> set[str]:
    """The last names of what the statement patches or mocks."""
    targets = set()
    for call in calls_in(tree):
        if _PATCHES.search(dotted(call.children[0])):
            names = [argument.text for argument in call.children[1:3] if argument.kind == "string"]
            if callee_of(call).startswith("mock") and callee_of(call) != "mock":
                names = []
            targets.add(next(iter(names), callee_of(call)).rpartition(".")[2])
    return targets
