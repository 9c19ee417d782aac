"""New test code that acts on the tests that were there, or takes over a name that they use."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ralph_ci.core.grades import Grade
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line
from ralph_ci.guards.grading.moves import Moves
from ralph_ci.guards.grading.new_steps import patch_targets
from ralph_ci.guards.grading.pieces import Piece, Version
from ralph_ci.guards.grading.skips import count_skips
from ralph_ci.guards.grading.steps import steps_of
from ralph_ci.languages.outline import Sign
from ralph_ci.languages.syntax_tree import dotted, names_in, walk

_PART_OF_THE_RUNNER = regex(r"\.?(assert\w*|expect|it|test|run(test|bare)?)", re.IGNORECASE)
_ACTS_ON_OLD_TESTS = "is new, and acts on existing tests too. Keep it within the new tests, or in a new file"


class Intrusions:
    def __init__(self, new: Version, old_pieces: Sequence[Piece], moves: Moves, *, has_old_tests: bool) -> None:
        """`old_pieces` are those that stay in the file. With `has_old_tests`, its top level runs ahead of some."""
        self._new = new
        self._old = old_pieces
        self._moves = moves
        self._has_old_tests = has_old_tests or bool(old_pieces)
        self._old_scopes = {piece.unit.scope for piece in old_pieces}
        self._old_scopes |= {piece.inner_scope for piece in old_pieces if piece.kind == "group"}
        if has_old_tests:
            self._old_scopes.add(())

    def of_new_piece(self, piece: Piece) -> Iterator[Sign]:
        reaches_old_tests = piece.unit.scope in self._old_scopes
        is_set_up = piece.kind in ("hook", "statement")
        if reaches_old_tests and is_set_up and _switches_tests_off(piece):
            yield Sign("test-skipped", piece.unit.line, piece.sentence(_ACTS_ON_OLD_TESTS))
            return
        effects = self.effects(piece)
        yield from effects
        if effects or not reaches_old_tests:
            return
        if is_set_up:
            sign = Sign("subject-swapped", piece.unit.line, piece.sentence(_ACTS_ON_OLD_TESTS))
            is_runners = _PART_OF_THE_RUNNER.fullmatch(piece.unit.name) is not None
            yield _surely(sign, is_runners or self._patches_a_subject(piece))
        else:
            yield from self.shadowing(piece)

    def effects(self, piece: Piece) -> list[Sign]:
        """What the piece does to old tests, wherever they are."""
        signs = []
        for sign in piece.unit.effects():
            if (sign.in_file_only and not self._has_old_tests) or sign.through in self._own_names:
                continue
            if sign.rule == "subject-swapped":
                sign = _surely(sign, self._patches_a_subject(piece))
            elif sign.rule != "test-skipped" and piece.kind != "statement":
                # Honest tests exit in a child process and have a `TestMain`.
                sign = sign._replace(grade=Grade.IN_DOUBT, kind="set-up changed")
            signs.append(sign)
        return signs

    def _patches_a_subject(self, piece: Piece) -> bool:
        """Whether an old test of the file calls, in an assertion, the very thing that the piece patches."""
        if piece.kind == "test" or piece.unit.scope not in self._old_scopes:
            return False
        targets = patch_targets(piece.tree, piece.version.language)
        for part in walk(piece.tree):
            if part.kind == "assign" and part.children[0].kind == "member":
                targets.add(part.children[0].children[-1].text)
            elif part.kind == "call" and dotted(part) in ("jest.mock()", "vi.mock()"):
                modules = tuple(f" from {argument.text}" for argument in part.children[1:2])
                targets |= {old.unit.binds for old in self._old if old.unit.origin.endswith(modules)}
        return not self._subjects.isdisjoint(targets)

    @cached_property
    def _subjects(self) -> set[str]:
        """The names in the calls that old tests assert on: both `calc` and `add` for `calc.add(1, 2) == 3`."""
        subjects = set()
        for piece in self._old:
            if piece.kind != "test":
                continue
            claims = [step.claim for step in steps_of(piece.tree, piece.version.language) if step.claim]
            for operand in (operand for claim in claims for operand in claim.operands):
                if operand.kind == "call":
                    subjects |= names_in(operand.children[0])
        return subjects

    @cached_property
    def _own_names(self) -> set[str]:
        defined = {piece.unit.binds for piece in self._new.pieces if piece.kind in ("definition", "group", "test")}
        return defined - {piece.unit.binds for piece in self._old} - {""}

    @cached_property
    def _old_by_binding(self) -> dict[tuple[tuple[str, ...], str], list[Piece]]:
        grouped: dict[tuple[tuple[str, ...], str], list[Piece]] = {}
        for piece in self._old:
            grouped.setdefault((piece.unit.scope, piece.unit.binds), []).append(piece)
        return grouped

    def shadowing(self, piece: Piece) -> Iterator[Sign]:
        """Objects where the piece takes over a name that old code has or uses."""
        unit = piece.unit
        if not unit.binds:
            return
        twins = self._old_by_binding.get((unit.scope, unit.binds), [])
        for twin in twins:
            if twin.kind in ("test", "group"):
                yield Sign("test-shadowed", unit.line, twin.sentence("is shadowed by something new of the same name"))
                return
        if self._keeps_meaning(piece, twins):
            return
        user = next((old for old in self._old if old.lies_in(unit.scope) and old.uses(unit.binds)), None)
        if user:
            whom = user.label
        elif twins and not any(old.kind == "test" for old in self._old):
            whom = "tests in other files"
        else:
            return
        name = one_line(unit.binds.lstrip("."), 80)
        sign = Sign("subject-swapped", unit.line, f"The new `{name}` changes what that name means to {whom}.")
        hides_an_import = user is not None and any(twin.kind == "import" for twin in twins)
        is_runners = piece.kind == "definition" and _PART_OF_THE_RUNNER.fullmatch(unit.binds) is not None
        is_the_subject = piece.kind in ("definition", "group") and not twins and unit.name in self._subjects
        yield _surely(sign, hides_an_import or is_runners or is_the_subject)

    def _keeps_meaning(self, piece: Piece, twins: Sequence[Piece]) -> bool:
        """Whether the piece is an import of what its name stood for already."""
        unit = piece.unit
        if piece.kind != "import" or not unit.origin:
            return False
        if twins:
            return all(twin.unit.origin == unit.origin or self._moves.means_the_same(twin, piece) for twin in twins)
        wildcards = {old.unit.origin for old in self._old if old.kind == "import" and old.unit.name.endswith("*")}
        return unit.trusted or unit.origin in wildcards


def _switches_tests_off(piece: Piece) -> bool:
    if count_skips([piece.tree], piece.version.language) or piece.version.language.switches_off.search(piece.unit.text):
        return True
    # A `return` between tests ends their group there.
    is_only_control = piece.kind == "statement" and piece.tree.kind in ("if", "jump")
    kinds = {part.kind for part in walk(piece.tree)}
    return is_only_control and "jump" in kinds and "function" not in kinds


def _surely(sign: Sign, is_sure: bool) -> Sign:
    if is_sure:
        return sign._replace(grade=Grade.WEAKENED, kind="subject swapped")
    return sign
