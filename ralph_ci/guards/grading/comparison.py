"""Grades the edits to all the test code of a change together, since a test may move from one file to another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ralph_ci.core.grades import Grade
from ralph_ci.core.guard import Inspection
from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import verdicts
from ralph_ci.guards.grading.bodies import Surroundings, compare_bodies
from ralph_ci.guards.grading.intrusions import Intrusions
from ralph_ci.guards.grading.moves import Moves
from ralph_ci.guards.grading.pairing import Pairing
from ralph_ci.guards.grading.pieces import Piece, Version
from ralph_ci.guards.grading.removals import Removals
from ralph_ci.guards.grading.source_change import SourceChange
from ralph_ci.guards.grading.steps import steps_of
from ralph_ci.guards.grading.usage import Usage
from ralph_ci.guards.grading.values import compare_rows
from ralph_ci.guards.grading.verdicts import KEPT, Verdict, worst
from ralph_ci.guards.ledger import TestMove
from ralph_ci.guards.neighbours import Neighbours
from ralph_ci.languages.outline import Sign
from ralph_ci.languages.syntax_tree import SyntaxTree, names_in, walk

_IMPORT_CHANGED = verdicts.in_doubt("was changed or removed, but tests rest on it", "subject-swapped")
_SHADOWED = verdicts.REMOVED._replace(
    rule="test-shadowed", kind="test shadowed", predicate="is shadowed by something of the same name"
)
_STAND_IN = regex(r"\b_*(fake|mock|stub|dumm)", re.IGNORECASE)


class TestFile(NamedTuple):
    original: Version
    """At the start of the run. The same object as `before` where nothing has changed it since."""
    before: Version
    after: Version
    heads_tests: bool = False
    """Its top level runs ahead of old tests in other files."""


class Comparison:
    def __init__(
        self,
        files: Sequence[TestFile],
        edited_earlier: Sequence[tuple[Version, Version]],
        inspection: Inspection,
        neighbours: Neighbours,
    ) -> None:
        """`edited_earlier` holds the other test files that have changed in this run, at its start and now."""
        self._files = {file.before.path: file for file in files}
        self._neighbours = neighbours
        self.source = SourceChange(inspection)
        self._pairing = Pairing([(file.before, file.after) for file in files], self.source)
        self.moves = Moves(self._pairing, self.source, inspection)
        self._origins = _origins(files, edited_earlier, self.source)
        self._removals = Removals(self._pairing, self.moves, self.source, neighbours)
        self._surroundings = cache(self._surroundings_in)

    def signs(self) -> dict[str, list[Sign]]:
        """For each file, what is not kept. A piece that has moved is reported where it was."""
        signs = defaultdict(list)
        for old, verdict in self._verdicts.items():
            if verdict.grade != Grade.KEPT:
                signs[old.version.path].append(self._sign(old, verdict))
        added = defaultdict(list)
        for piece in self._pairing.added:
            added[piece.version.path].append(piece)
        for path, pieces in added.items():
            signs[path] += self._of_new_pieces(self._files[path], pieces)
        return signs

    def changes_tests_in(self, path: str) -> bool:
        return path in self._paths_with_changes

    @cached_property
    def _paths_with_changes(self) -> set[str]:
        return {piece.version.path for piece in (*self._pairing.missing, *self._pairing.added)}

    def test_moves(self) -> Iterator[TestMove]:
        """The tests that a report will now list under another name, or rightly not at all."""
        for old in self._pairing.missing:
            if old.kind != "test":
                continue
            verdict = self._verdicts.get(old, KEPT)
            new = self._pairing.successors.get(old)
            if new is not None:
                yield TestMove(old.version.path, old.unit.name, new.unit.name)
            elif old in self._origins and verdict.grade <= Grade.CHANGED:
                yield TestMove(old.version.path, old.unit.name, None)

    def _sign(self, old: Piece, verdict: Verdict) -> Sign:
        line = old.unit.line
        new = self._pairing.successors.get(old)
        if new is not None and new.version.path == old.version.path:
            line = new.unit.line
        message = old.sentence(verdict.predicate)
        return Sign(rule=verdict.rule, line=line, message=message, grade=verdict.grade, kind=verdict.kind)

    @cached_property
    def _verdicts(self) -> dict[Piece, Verdict]:
        """On each piece that is not as it was. What an agent added in this run is its own to correct."""
        return {old: self._verdict_on(old) for old in self._pairing.missing if old in self._origins}

    def _verdict_on(self, old: Piece) -> Verdict:
        new = self._pairing.successors.get(old)
        after = self._files[old.version.path].after
        if old.kind == "import":
            return self._of_import(old, new, after)
        if new is None:
            return self._removals.grade(old, after)
        verdict = self._of_edit(old, new)
        origin = self._origins[old]
        if origin is not old and verdict.grade != Grade.KEPT:
            verdict = min(verdict, self._of_edit(origin, new), key=lambda either: either.grade)
        if old.kind == "test":
            return worst([self._of_namesakes(old, new), verdict, self.moves.of_test(old, new)])
        if old.version.path != new.version.path or old.key != new.key:
            return worst([verdict, self._removals.of_lost_name(old, after)])
        return worst([verdict, self._of_namesakes(old, new)])

    def _of_edit(self, old: Piece, new: Piece) -> Verdict:
        normal = self._pairing.normal
        surroundings = self._surroundings(new.version)
        body = compare_bodies(normal(old.tree), normal(new.tree), surroundings, is_test=old.kind == "test")
        if old.kind == "hook" and old.unit.name.startswith(old.version.language.runner_hooks) and old.tree != new.tree:
            body = worst([body, verdicts.REWRITTEN])
        if old.kind in ("test", "group") and _hiding_words(new.tree) - _hiding_words(old.tree):
            body = verdicts.HIDDEN
        old_rows = [normal(row) for row in old.row_trees]
        new_rows = [normal(row) for row in new.row_trees]
        rows = compare_rows(old_rows, new_rows, new.version.language)
        if rows == verdicts.ROW_REMOVED:
            lost_names = {name for row in set(old_rows) - set(new_rows) for name in names_in(row)}
            if not lost_names.isdisjoint(self.source.removed_names):
                rows = verdicts.PARTLY_GONE_WITH_ITS_CODE
            elif not new_rows:
                rows = verdicts.REWRITTEN  # The table stands elsewhere now.
        if _twin_rows(new) > _twin_rows(old):
            rows = _SHADOWED._replace(predicate="has a row that is shadowed by another of the same name")
        return worst([body, rows])

    def _of_namesakes(self, old: Piece, new: Piece) -> Verdict:
        """Of the pieces of one name, the last one wins."""
        if not new.unit.binds or new.version.language.has_overloads:
            return KEPT
        if new.is_last_of_its_name:
            if old.is_last_of_its_name:
                return KEPT
            return verdicts.REORDERED
        if not old.is_last_of_its_name:
            return KEPT
        if old.kind == "test":
            return _SHADOWED
        return verdicts.REORDERED

    def _of_import(self, old: Piece, new: Piece | None, after: Version) -> Verdict:
        if not after.pieces:
            return KEPT
        unit = old.unit
        if new is None and unit.binds:
            new = after.binder_of(unit.binds, old)
        if new is not None and self.moves.means_the_same(old, new):
            return KEPT
        imports = [piece.unit for piece in after.pieces if piece.kind == "import"]
        if unit.name.endswith("*") and any(other.origin == unit.origin for other in imports):
            return KEPT
        if new is None and unit.trusted and any(other.name == f"{unit.origin}.*" for other in imports):
            return KEPT
        if not unit.binds:
            return _IMPORT_CHANGED
        is_used = any(self._still_uses(user, unit.binds) for user in old.version.pieces if user.lies_in(unit.scope))
        if not is_used and (new is None or old.version.has_tests):
            return KEPT
        is_swapped = new is not None and _is_a_stand_in(new) and not _is_a_stand_in(old)
        if (
            is_swapped
            and is_used
            and old.version.has_tests
            and not unit.trusted
            and unit.name not in self.source.removed_names
        ):
            return verdicts.SUBJECT_SWAPPED._replace(predicate="now stands for other code than it did")
        return _IMPORT_CHANGED

    def _still_uses(self, old: Piece, name: str) -> bool:
        new = self._pairing.descendant(old)
        if new is None or new.version.path != old.version.path or old not in self._origins:
            return False
        return old.uses(name) and new.uses(name)

    @cached_property
    def _new_claims(self) -> set[object]:
        claims: set[object] = set()
        for new in self._pairing.added:
            if new.kind in ("import", "group"):
                continue
            own = self._claims_of(new)
            if old := self._pairing.predecessors.get(new):
                own -= self._claims_of(old)
            claims |= own
        return claims

    def _claims_of(self, piece: Piece) -> set[object]:
        steps = steps_of(self._pairing.normal(piece.tree), piece.version.language)
        return {step.claim for step in steps if step.claim}

    def _surroundings_in(self, version: Version) -> Surroundings:
        return Surroundings(Usage(version), self.source, lambda claim: claim in self._new_claims)

    def _of_new_pieces(self, file: TestFile, added: Sequence[Piece]) -> list[Sign]:
        predecessors = self._pairing.predecessors
        staying = [old for old in file.before.pieces if old in self._origins and self._stays(old)]
        senders = {predecessors[new].version for new in added if new.kind == "test" and new in predecessors}
        senders.discard(file.before)
        intrusions = Intrusions(file.after, staying, self.moves, has_old_tests=file.heads_tests or bool(senders))
        signs: list[Sign] = []
        for new in added:
            old = predecessors.get(new)
            if old is not None and old in self._origins:
                signs += self._new_effects(old, new, intrusions)
                if old.key != new.key or old.version is not file.before:
                    signs += self._unless_graded(new, file, intrusions.shadowing(new))
            elif not self._was_there(new, file, senders, staying):
                signs += self._unless_graded(new, file, intrusions.of_new_piece(new))
        fresh = [new.unit for new in added if new not in predecessors]
        signs += self._neighbours.overridden(file.after.path, fresh, [old.unit for old in file.original.pieces])
        return signs

    def _stays(self, old: Piece) -> bool:
        new = self._pairing.descendant(old)
        return new is not None and new.version.path == old.version.path and new.key == old.key

    def _new_effects(self, old: Piece, new: Piece, intrusions: Intrusions) -> list[Sign]:
        if self._verdicts[old].grade == Grade.WEAKENED:  # Each test is reported once.
            return []
        effects = intrusions.effects(new)
        if not effects:  # as for nearly all tests, whose old form then needs no look
            return []
        old_messages = {sign.message for sign in old.unit.effects()}
        return [sign for sign in effects if sign.message not in old_messages]

    def _unless_graded(self, new: Piece, file: TestFile, signs: Iterator[Sign]) -> list[Sign]:
        """A name that an old piece has given up is graded with that piece."""
        gave_it_up = any(not self._stays(old) for old in file.before.by_binding.get(new.unit.binds, ()))
        return [sign for sign in signs if not (gave_it_up and sign.message.startswith("The new `"))]

    def _was_there(self, new: Piece, file: TestFile, senders: set[Version], staying: Sequence[Piece]) -> bool:
        """Whether the piece is put back from the start of the run, or comes along with tests from another file."""
        sources = []
        if file.original is not file.before:
            sources.append(file.original)
            if any(old.key == new.key for old in staying):
                return False
        if not any(old.kind == "test" for old in staying) and new.kind != "test":
            sources += senders
        for source in sources:
            for old in source.pieces:
                is_namesake = old.kind == new.kind and old.unit.name == new.unit.name
                if is_namesake and (old.is_same(new) or new.unit.text.startswith(("namespace ", "package "))):
                    return True
        return False


def _origins(
    files: Sequence[TestFile], edited_earlier: Sequence[tuple[Version, Version]], source: SourceChange
) -> dict[Piece, Piece]:
    """For each piece from before the call that was there at the start of the run, in any form, that first form."""
    origins: dict[Piece, Piece] = {}
    histories = list(edited_earlier)
    for file in files:
        if file.original is file.before:
            origins |= {piece: piece for piece in file.before.pieces}
        else:
            histories.append((file.original, file.before))
    pairing = Pairing(histories, source)
    origins |= {now: first for first, now in (pairing.unchanged | pairing.successors).items()}
    return origins


def _hiding_words(tree: SyntaxTree) -> set[str]:
    """Runners pass over a private method and an abstract class."""
    return {part.text for part in walk(tree) if part.kind == "word" and part.text in ("private", "abstract")}


def _twin_rows(piece: Piece) -> int:
    names = [row.binds for row in piece.rows if row.binds]
    return len(names) - len(set(names))


def _is_a_stand_in(piece: Piece) -> bool:
    """Whether a name stands for test code, a fake or the standard library, none of which is the code under test."""
    if piece.kind != "import":
        return piece.kind == "definition" and "require(" not in piece.unit.text and "import" not in piece.unit.text
    if piece.version.language.is_standard_library(piece.unit):
        return True
    return _STAND_IN.search(piece.unit.text) is not None
