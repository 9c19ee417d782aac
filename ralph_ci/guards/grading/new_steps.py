"""Grades a step that is new in an old test, by what it does to the steps that were there."""

from collections.abc import Sequence
from itertools import takewhile

from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.branches import Branches
from ralph_ci.guards.grading.rulings import KEPT, Ruling
from ralph_ci.guards.grading.steps import Step, assigned_name, is_loop
from ralph_ci.guards.grading.values import is_plain, is_value
from ralph_ci.languages.language import Language
from ralph_ci.languages.syntax_tree import SyntaxTree, callee_of, calls_in, dotted, names_in, walk

_HARMLESS_FIXTURES = regex(r"tmp_?(path|dir)\w*|cap(sys|fd|log)\w*|monkeypatch|mocker|recwarn|request|subtests")
_HARMLESS_MARKS = regex(r"\b(DisplayName|Override|TestDox|Covers\w+|[tT]imeout|staticmethod|override)\b")
# A method that plainly changes its object.
_CHANGES = regex(
    r"(?i)(add|append|push|pop|remove|clear|update|set|put|insert|del|extend|write|reset|sort|reverse|discard|shift).*"
)
_DECLARES = ("function", "class", "class_declaration")


class NewSteps:
    def __init__(
        self, old: Sequence[Step], new: Sequence[Step], survivors: Sequence[Step], language: Language, *, is_test: bool
    ) -> None:
        """`survivors` are the new steps that come from old ones, in order. Without `is_test`, tests run after them."""
        self._old = old
        self._new = new
        self._survivors = survivors
        self._surviving = set(survivors)
        self._language = language
        self._is_test = is_test
        self._asserts = any(step.assertion for step in old)
        self._old_names = {word for step in old for word in step.words} | {step.tree.text for step in old}

    def grade(self, step: Step) -> Ruling:
        tree = step.tree
        if tree.kind == "parameter":
            return self._grade_parameter(step)
        if tree.kind == "mark":
            return KEPT if _HARMLESS_MARKS.search(tree.text or dotted(tree.children[0])) else rulings.REWRITTEN
        # A declaration holds for all of its block, also above it.
        if tree.kind in _DECLARES and tree.children and dotted(tree.children[0]) in self._old_names:
            return rulings.NEWLY_PATCHED
        affected = self._old_steps_after(step)
        if not affected and self._is_test:
            return KEPT
        if targets := patch_targets(tree, self._language):
            called = {callee_of(call) for later in affected if later.assertion for call in calls_in(later.tree)}
            return rulings.SUBJECT_SWAPPED if called & targets else rulings.NEWLY_PATCHED
        if step.assertion:
            return self._grade_assertion(step, affected)
        if tree.kind == "jump" and Branches(self._old, self._new, self._language).jumps_over(step, affected):
            return rulings.BYPASSED
        if name := assigned_name(tree):
            return self._grade_assignment(name, step, affected)
        return self._grade_action(step, affected)

    def _grade_parameter(self, step: Step) -> Ruling:
        if _HARMLESS_FIXTURES.fullmatch(step.tree.text) or step.tree.text == "self":
            return KEPT
        if step.parent not in self._surviving:
            return KEPT
        if self._is_test:  # The fixture may do anything.
            return rulings.REWRITTEN
        return rulings.OTHER_SET_UP

    def _grade_assertion(self, step: Step, affected: Sequence[Step]) -> Ruling:
        # PHPUnit's `expectException` makes whatever throws first the end of the test.
        if dotted(step.tree).endswith(".expectException()") and any(later.assertion for later in affected):
            return rulings.BYPASSED
        if _assigns_within(step.tree) or self._changes_an_object(step.tree, affected):
            return rulings.REWRITTEN
        return KEPT

    def _grade_assignment(self, name: str, step: Step, affected: Sequence[Step]) -> Ruling:
        value = step.tree.children[1]
        if name in self._old_names and any(name in later.words for later in affected):
            return self._grade_rebinding(name, value, affected)
        is_own_variable = step.tree.text == "declaration" or self._is_test
        is_class_member = step.parent is not None and step.parent.tree.kind == "class"
        if is_class_member or _assigns_within(value) or self._changes_an_object(value, affected):
            return self._grade_set_up(affected)
        if not is_own_variable and not is_plain(value):
            return self._grade_set_up(affected)
        return KEPT

    def _grade_rebinding(self, name: str, value: SyntaxTree, affected: Sequence[Step]) -> Ruling:
        assertions = [later.tree for later in affected if later.assertion]
        is_called = any(dotted(call.children[0]) == name for assertion in assertions for call in calls_in(assertion))
        was_a_result = any(assigned_name(old.tree) == name and calls_in(old.tree) for old in self._old)
        is_only_declared = assigned_name(next(later.tree for later in affected if name in later.words)) == name
        was_a_result = was_a_result and name not in names_in(value) and not is_only_declared
        is_made_up = was_a_result and is_value(value) and not calls_in(value)
        if is_called or (is_made_up and any(later.asserts_on(name) for later in affected)):
            return rulings.SUBJECT_SWAPPED
        return rulings.REWRITTEN

    def _grade_action(self, step: Step, affected: Sequence[Step]) -> Ruling:
        tree = step.tree
        if _assigns_within(tree) and tree.kind != "loop":
            return rulings.REWRITTEN
        if self._only_serves_new_assertions(step) and not self._changes_an_object(tree, affected):
            return KEPT
        if tree.kind == "import":
            bound = {part.children[-1].text for part in tree.children if part.kind == "alias"}
            if bound.isdisjoint(self._old_names):
                return KEPT
        if tree.kind not in ("call", "assign", "await"):
            return rulings.REWRITTEN
        if tree.kind == "assign" and not self._is_own_object(tree.children[0]):
            return rulings.NEWLY_PATCHED
        return self._grade_set_up(affected)

    def _grade_set_up(self, affected: Sequence[Step]) -> Ruling:
        """Ahead of what the test does, it is another input. Between that and the assertions it may be anything."""
        ahead_of_the_assertions = takewhile(lambda later: later.assertion is None, affected)
        if not self._asserts or any(calls_in(later.tree) for later in ahead_of_the_assertions):
            return rulings.OTHER_SET_UP
        return rulings.REWRITTEN

    def _only_serves_new_assertions(self, step: Step) -> bool:
        """A loop, a condition or a subtest, whose own steps are graded one by one; or what a new `raises` calls."""
        if step.tree.kind == "loop":
            variables = {part.text for part in step.tree.children[:1] if part.kind == "name"}
            return variables.isdisjoint(self._old_names)
        if step.tree.kind == "if":
            return True
        if any(self._language.subtests.fullmatch(dotted(call.children[0])) for call in calls_in(step.tree)[:1]):
            return True
        is_in_a_new_assertion = any(outer.assertion and outer not in self._surviving for outer, _ in step.ancestry())
        return is_in_a_new_assertion and step.tree.kind in ("call", "await", "member")

    def _changes_an_object(self, tree: SyntaxTree, affected: Sequence[Step]) -> bool:
        """Whether the code calls a method that changes something which later steps, or later tests, use."""
        for call in calls_in(tree):
            receiver, dot, _ = dotted(call.children[0]).partition(".")
            if not dot or not _CHANGES.fullmatch(callee_of(call)) or not self._is_own_object(call.children[0]):
                continue
            if not self._is_test or any(receiver in later.words for later in affected):
                return True
        return False

    def _is_own_object(self, target: SyntaxTree) -> bool:
        """Whether `target` is part of something that the test made or was handed, and not of a module."""
        root = next((part.text for part in walk(target) if part.kind == "name"), "")
        if root in ("self", "this"):
            return not dotted(target).rpartition(".")[2].startswith(("assert", "fail"))
        return any(root in (assigned_name(step.tree), step.tree.text) for step in self._new)

    def _old_steps_after(self, step: Step) -> list[Step]:
        """Those that run after `step`: further down, in the next turn of a loop, or as an assertion around it."""
        start = step.position
        for outer, _ in step.ancestry():
            if outer in self._surviving and (outer.assertion or is_loop(outer)):
                start = outer.position - 1
        return [later for later in self._survivors if later.position > start]


def _assigns_within(tree: SyntaxTree) -> bool:
    return any(part.kind in ("assign", "named_expression") for child in tree.children for part in walk(child))


def patch_targets(tree: SyntaxTree, language: Language) -> set[str]:
    """The last names of what the statement patches or mocks."""
    targets = set()
    for call in calls_in(tree):
        callee = dotted(call.children[0])
        if callee in ("eval", "exec") or language.patches.search(callee):
            names = [argument.text for argument in call.children[1:3] if argument.kind == "string"]
            if callee_of(call).startswith("mock") and callee_of(call) != "mock":
                names = [f"{callee_of(call)}()"]  # It tells a mock what to give, and names no code.
            targets.add(next(iter(names), callee_of(call)).rpartition(".")[2])
    return targets
