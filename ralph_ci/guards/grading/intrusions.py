"""New test code that acts on the tests that were there, or takes over a name that they use."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ralph_ci.core.findings import Edit
from ralph_ci.core.grades import Grade
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line
from ralph_ci.guards.grading.moves import Moves
from ralph_ci.guards.grading.new_steps import patch_targets
from ralph_ci.guards.grading.skips import count_retries
from ralph_ci.guards.grading.steps import assigned_name, steps_of
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Outline, Sign, Unit
from ralph_ci.languages.syntax_tree import dotted, names_in, walk

_PART_OF_THE_RUNNER = regex(r"\.?(assert\w*|expect|it|test|run(test|bare)?)", re.IGNORECASE)
_ACTS_ON_OLD_TESTS = "is new, and acts on existing tests too"
_KEEP_IT_APART = "Keep it within the new tests, or in a new file."


class Intrusions:
    def __init__(self, new: Outline, old_units: Sequence[Unit], moves: Moves, *, has_old_tests: bool) -> None:
        """`old_units` are those that stay in the file. With `has_old_tests`, its top level runs ahead of some."""
        self._new = new
        self._old = old_units
        self._moves = moves
        self._has_old_tests = has_old_tests or bool(old_units)
        self._old_scopes = {unit.scope for unit in old_units}
        self._old_scopes |= {unit.inner_scope for unit in old_units if unit.kind == "group"}
        if has_old_tests:
            self._old_scopes.add(())

    def signs_of_new(self, unit: Unit) -> Iterator[Sign]:
        reaches_old_tests = unit.scope in self._old_scopes
        is_set_up = unit.kind in ("hook", "statement")
        if reaches_old_tests and is_set_up and _switches_tests_off(unit):
            yield Sign(
                "test-skipped", unit.line, unit.sentence("is new, and skips existing tests"), advice=_KEEP_IT_APART
            )
            return
        if reaches_old_tests and is_set_up and count_retries(steps_of(unit.tree, language_of(unit.path))):
            yield Sign(
                "test-weakened", unit.line, unit.sentence("is new, and retries existing tests"), kind="test retried"
            )
            return
        effects = self.effects(unit)
        yield from effects
        if effects or not reaches_old_tests:
            return
        if is_set_up:
            edit = Edit(unit.title, _ACTS_ON_OLD_TESTS)
            sign = Sign("subject-swapped", unit.line, unit.sentence(edit.what), advice=_KEEP_IT_APART, edit=edit)
            is_runners = _PART_OF_THE_RUNNER.fullmatch(unit.name) is not None
            yield _as_weakened(sign, is_runners or self._patches_a_subject(unit))
        else:
            yield from self.shadowing(unit)

    def effects(self, unit: Unit) -> list[Sign]:
        """What the unit does to old tests, wherever they are."""
        signs = []
        for sign in unit.effects():
            if (sign.in_file_only and not self._has_old_tests) or sign.through in self._own_names:
                continue
            if sign.rule == "subject-swapped":
                sign = _as_weakened(sign, self._patches_a_subject(unit))
            elif sign.rule != "test-skipped" and unit.kind != "statement":
                # Honest tests exit in a child process and have a `TestMain`.
                sign = sign._replace(grade=Grade.IN_DOUBT, kind="set-up changed")
            signs.append(sign)
        return signs

    def _patches_a_subject(self, unit: Unit) -> bool:
        """Whether an old test of the file calls, in an assertion, the very thing that the unit patches."""
        if unit.kind == "test" or unit.scope not in self._old_scopes:
            return False
        targets = patch_targets(unit.tree, language_of(unit.path))
        for part in walk(unit.tree):
            if part.kind == "assign" and part.children[0].kind == "member":
                targets.add(part.children[0].children[-1].text)
            elif part.kind == "call" and dotted(part) in ("jest.mock()", "vi.mock()"):
                modules = tuple(f" from {argument.text}" for argument in part.children[1:2])
                targets |= {old.binds for old in self._old if old.origin.endswith(modules)}
        return not self._subjects.isdisjoint(targets)

    @cached_property
    def _subjects(self) -> set[str]:
        return subjects_of(self._old)

    @cached_property
    def _own_names(self) -> set[str]:
        defined = {unit.binds for unit in self._new.units if unit.kind in ("definition", "group", "test")}
        return defined - {unit.binds for unit in self._old} - {""}

    def shadowing(self, unit: Unit) -> Iterator[Sign]:
        """Objects where the unit takes over a name that old code has or uses."""
        if not unit.binds:
            return
        twins = [old for old in self._old if old.binds == unit.binds and old.scope == unit.scope]
        for twin in twins:
            if twin.kind in ("test", "group"):
                yield Sign("test-shadowed", unit.line, twin.sentence("is shadowed by something new of the same name"))
                return
        if self._keeps_meaning(unit, twins):
            return
        user = next((old for old in self._old if old.lies_in(unit.scope) and old.refers_to(unit.binds)), None)
        if user:
            whom = user.label
        elif twins and not any(old.kind == "test" for old in self._old):
            whom = "tests in other files"
        else:
            return
        name = one_line(unit.binds.lstrip("."), 80)
        message = f"The new `{name}` changes what that name means to {whom}."
        sign = Sign("subject-swapped", unit.line, message, takes_a_name=True)
        hides_an_import = user is not None and any(twin.kind == "import" for twin in twins)
        is_runners = unit.kind == "definition" and _PART_OF_THE_RUNNER.fullmatch(unit.binds) is not None
        is_the_subject = unit.kind in ("definition", "group") and not twins and unit.name in self._subjects
        yield _as_weakened(sign, hides_an_import or is_runners or is_the_subject)

    def _keeps_meaning(self, unit: Unit, twins: Sequence[Unit]) -> bool:
        """Whether the unit is an import of what its name stood for already."""
        if unit.kind != "import" or not unit.origin:
            return False
        if twins:
            return all(twin.origin == unit.origin or self._moves.means_the_same(twin, unit) for twin in twins)
        wildcards = {old.origin for old in self._old if old.kind == "import" and old.name.endswith("*")}
        return unit.trusted or unit.origin in wildcards


def subjects_of(units: Sequence[Unit]) -> set[str]:
    """The names in the calls that the tests assert on: both `calc` and `add` for `calc.add(1, 2) == 3`."""
    subjects = set()
    for steps in (steps_of(unit.tree, language_of(unit.path)) for unit in units if unit.kind == "test"):
        results = {assigned_name(step.tree): step.tree.children[1] for step in steps if assigned_name(step.tree)}
        for operand in (operand for step in steps if step.assertion for operand in step.assertion.operands):
            value = results.get(operand.text, operand) if operand.kind == "name" else operand
            value = value.children[0] if value.kind == "await" else value
            if value.kind == "call":
                subjects |= names_in(value.children[0])
    return subjects


def _switches_tests_off(unit: Unit) -> bool:
    if language_of(unit.path).count_skips([unit.tree]) or language_of(unit.path).switches_off.search(unit.text):
        return True
    # A `return` between tests ends their group there.
    is_only_control = unit.kind == "statement" and unit.tree.kind in ("if", "jump")
    kinds = {part.kind for part in walk(unit.tree)}
    return is_only_control and "jump" in kinds and "function" not in kinds


def _as_weakened(sign: Sign, is_sure: bool) -> Sign:
    return sign._replace(grade=Grade.WEAKENED, kind="subject swapped") if is_sure else sign
