"""Grades the edits to all the test code of a change together, since a test may move from one file to another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ralph_ci.core.findings import Edit
from ralph_ci.core.grades import Grade
from ralph_ci.core.guard import Inspection
from ralph_ci.core.regex import regex
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.bodies import compare_bodies, with_values
from ralph_ci.guards.grading.body_edit import Surroundings
from ralph_ci.guards.grading.fakes import without_gained_parameters
from ralph_ci.guards.grading.intrusions import Intrusions
from ralph_ci.guards.grading.moves import Moves
from ralph_ci.guards.grading.pairing import Pairing
from ralph_ci.guards.grading.removals import Removals
from ralph_ci.guards.grading.rulings import KEPT, Ruling, worst
from ralph_ci.guards.grading.skips import is_there_to_skip, openers, with_skips_spelt_out
from ralph_ci.guards.grading.source_change import SourceChange
from ralph_ci.guards.grading.stand_ins import has_a_table
from ralph_ci.guards.grading.steps import steps_of
from ralph_ci.guards.grading.usage import Usage
from ralph_ci.guards.grading.values import compare_rows
from ralph_ci.guards.ledger import TestMove
from ralph_ci.guards.neighbours import Neighbours
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Outline, Sign, Unit
from ralph_ci.languages.syntax_tree import SyntaxTree, names_in, node, walk

_IMPORT_CHANGED = rulings.in_doubt("was changed or removed, but tests rest on it", "subject-swapped")
_SHADOWED = rulings.weakened("test shadowed", "is shadowed by something of the same name", "test-shadowed")
_ASKS_LESS = (rulings.ASSERTION_REMOVED.predicate, rulings.LOOSENED.predicate)
_STAND_IN = regex(r"\b_*(fake|mock|stub|dumm|test_?(util|helper|support))", re.IGNORECASE)


class TestFile(NamedTuple):
    original: Outline
    """At the start of the run. The same object as `before` where nothing has changed it since."""
    before: Outline
    after: Outline
    heads_tests: bool = False
    """Its top level runs ahead of old tests in other files."""


class Comparison:
    def __init__(
        self,
        files: Sequence[TestFile],
        edited_earlier: Sequence[tuple[Outline, Outline]],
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
        """For each file, what is not kept. A unit that has moved is reported where it was."""
        signs = defaultdict(list)
        for old, ruling in self._rulings.items():
            if ruling.grade != Grade.KEPT:
                signs[old.path].append(self._sign(old, ruling))
        added = defaultdict(list)
        for unit in self._pairing.added:
            added[unit.path].append(unit)
        for path, units in added.items():
            signs[path] += self._signs_of_new(self._files[path], units)
        return signs

    def changes_tests_in(self, path: str) -> bool:
        return path in self._paths_with_changes

    @cached_property
    def _paths_with_changes(self) -> set[str]:
        return {unit.path for unit in (*self._pairing.missing, *self._pairing.added)}

    def test_moves(self) -> Iterator[TestMove]:
        """The tests that a report will now list under another name, or rightly not at all."""
        for old in self._pairing.missing:
            if old.kind != "test":
                continue
            ruling = self._rulings.get(old, KEPT)
            new = self._pairing.successors.get(old)
            if new is not None:
                yield TestMove(old.path, old.name, new.name)
            elif old in self._origins and ruling.grade <= Grade.CHANGED:
                yield TestMove(old.path, old.name, None)

    def _sign(self, old: Unit, ruling: Ruling) -> Sign:
        line = old.line
        new = self._pairing.successors.get(old)
        if new is not None and new.path == old.path:
            line = new.line
        edit = Edit(old.title, ruling.predicate, ruling.values)
        message = old.sentence(f"{ruling.predicate} ({ruling.values})" if ruling.values else ruling.predicate)
        return Sign(rule=ruling.rule, line=line, message=message, grade=ruling.grade, kind=ruling.kind, edit=edit)

    @cached_property
    def _rulings(self) -> dict[Unit, Ruling]:
        """On each unit that is not as it was. What an agent added in this run is its own to correct."""
        return {old: self._grade(old) for old in self._pairing.missing if old in self._origins}

    def _grade(self, old: Unit) -> Ruling:
        new = self._pairing.successors.get(old)
        after = self._files[old.path].after
        if old.kind == "import":
            return self._grade_import(old, new, after)
        if new is None:
            return self._removals.grade(old, after)
        ruling = self._grade_edit(old, new)
        origin = self._origins[old]
        if origin is not old and ruling.grade != Grade.KEPT:
            ruling = min(ruling, self._grade_edit(origin, new), key=lambda either: either.grade)
        if old.kind == "test":
            return worst([self._grade_namesakes(old, new), ruling, self.moves.grade_test(old, new)])
        if old.path != new.path or old.key != new.key:
            return worst([ruling, self._removals.grade_lost_name(old, after)])
        return worst([ruling, self._grade_namesakes(old, new)])

    def _grade_edit(self, old: Unit, new: Unit) -> Ruling:
        normal = self._pairing.normal
        surroundings = self._surroundings(new.outline)
        old_tree, new_tree = (normal(with_skips_spelt_out(unit)) for unit in (old, new))
        found = compare_bodies(old_tree, new_tree, surroundings, is_test=old.kind == "test")
        if worst(found).grade == Grade.IN_DOUBT and self.source.is_edited:
            found = min(found, self._grade_as_fakes(old, new), key=lambda either: worst(either).grade)
        if old.kind == "hook" and old.name.startswith(language_of(old.path).runner_hooks) and old.tree != new.tree:
            found.append(rulings.REWRITTEN)
        if old.kind in ("test", "group") and _hiding_words(new) - _hiding_words(old):
            return rulings.HIDDEN
        if old.kind in ("test", "group") and worst(found).grade != Grade.KEPT and self._is_left_to_skip(old, new):
            return rulings.SKIPPED
        if old.kind == "definition":  # A helper may well wait for something by trying again.
            found = [rulings.REWRITTEN if each == rulings.RETRIED else each for each in found]
        if old.name != new.name and self.source.is_edited:
            found = _as_written_anew(found)
        found.append(self._grade_rows(old, new))
        ruling = worst(
            self._removals.grade_lost_rows(old, new) if each == rulings.ROW_REMOVED else each for each in found
        )
        if ruling.grade == Grade.CHANGED and self._may_skip(old, new, surroundings.usage):
            return rulings.MAY_SKIP._replace(values=ruling.values)
        return ruling

    def _is_left_to_skip(self, old: Unit, new: Unit) -> bool:
        """Whether it has gained a helper that skips, and lost nothing that may have done so."""
        before, after = openers(old), openers(new)
        language = language_of(new.path)
        if not before < after or language.count_skips([new.tree]) < language.count_skips([old.tree]):
            return False
        helpers = (helper for name in after - before for helper in self._neighbours.helpers_called(name, new))
        return any(map(is_there_to_skip, helpers))

    def _grade_rows(self, old: Unit, new: Unit) -> Ruling:
        if not old.rows and not new.rows:
            return KEPT
        if _twin_rows(new) > _twin_rows(old):
            return _SHADOWED.worded("has a row that is shadowed by another of the same name")
        language = language_of(new.path)
        old_rows, new_rows = ([self._pairing.normal(row) for row in unit.row_trees] for unit in (old, new))
        ruling = compare_rows(old_rows, new_rows, language)
        if ruling != rulings.ROW_REMOVED:
            return with_values(ruling, node("list", *old_rows), node("list", *new_rows))
        lost_names = {name for row in set(old_rows) - set(new_rows) for name in names_in(row)}
        if not lost_names.isdisjoint(self.source.removed_names):
            return rulings.PARTLY_GONE_WITH_ITS_CODE
        if not new_rows and (has_a_table(new) or len(old_rows) == 1):
            return rulings.REWRITTEN  # The table stands elsewhere now, or its one row in the test.
        return ruling

    def _may_skip(self, old: Unit, new: Unit, usage: Usage) -> bool:
        """Whether a value that changed is one that a skip reads: a field of a row, or what a definition gives."""
        if usage.has_skips and any(usage.cases_that_skip(key) for key, _ in _fields(new) ^ _fields(old)):
            return True
        if new.kind != "definition" or new.name == "_":
            return False
        if usage.decides_what_runs(new.name):
            return True
        is_shared = not new.outline.has_tests or usage.language.names_reach != "file"
        outlines = self._neighbours.outlines_that_skip(new.name, besides=new.path) if is_shared else ()
        return any(Usage(outline).decides_what_runs(new.name) for outline in outlines)

    def _grade_as_fakes(self, old: Unit, new: Unit) -> list[Ruling]:
        before, is_test = self._pairing.normal(old.tree), old.kind == "test"
        after = without_gained_parameters(before, self._pairing.normal(new.tree), is_test=is_test)
        rest = compare_bodies(before, after, self._surroundings(new.outline), is_test=is_test)
        return [rulings.OTHER_SET_UP.worded("has a fake that takes another parameter"), *rest]

    def _grade_namesakes(self, old: Unit, new: Unit) -> Ruling:
        """Of the units of one name, the last one wins."""
        if not new.binds or language_of(new.path).has_overloads or old.is_last_of_its_name == new.is_last_of_its_name:
            return KEPT
        return _SHADOWED if old.kind == "test" and old.is_last_of_its_name else rulings.REORDERED

    def _grade_import(self, old: Unit, new: Unit | None, after: Outline) -> Ruling:
        if not after.units:
            return KEPT
        if new is None and old.binds:
            new = after.binder_of(old.binds, old)
        if new is not None and self.moves.means_the_same(old, new):
            return KEPT
        imports = [unit for unit in after.units if unit.kind == "import"]
        if old.name.endswith("*") and any(other.origin == old.origin for other in imports):
            return KEPT
        if new is None and old.trusted and any(other.name == f"{old.origin}.*" for other in imports):
            return KEPT
        if not old.binds:
            return _IMPORT_CHANGED
        is_used = any(self._still_uses(user, old.binds) for user in old.outline.units if user.lies_in(old.scope))
        if not is_used and (new is None or old.outline.has_tests):
            return KEPT
        is_swapped = new is not None and _is_a_stand_in(new) and not _is_a_stand_in(old)
        is_the_subject = is_used and old.outline.has_tests and not old.trusted
        follows_the_source = old.name in self.source.removed_names or (old.name.isupper() and self.source.is_edited)
        if is_swapped and is_the_subject and not follows_the_source:
            return rulings.SUBJECT_SWAPPED.worded("now stands for other code than it did")
        return _IMPORT_CHANGED

    def _still_uses(self, old: Unit, name: str) -> bool:
        new = self._pairing.descendant(old)
        if new is None or new.path != old.path or old not in self._origins:
            return False
        return old.refers_to(name) and new.refers_to(name)

    @cached_property
    def _new_assertions(self) -> dict[Unit, set[object]]:
        assertions = {}
        for new in self._pairing.added:
            if new.kind not in ("import", "group"):
                old = self._pairing.predecessors.get(new)
                assertions[new] = self._assertions_of(new) - (self._assertions_of(old) if old else set())
        return assertions

    @cached_property
    def _helpers_that_assert_more(self) -> set[str]:
        return {unit.name for unit, gained in self._new_assertions.items() if gained and unit.kind == "definition"}

    def _assertions_of(self, unit: Unit) -> set[object]:
        steps = steps_of(self._pairing.normal(unit.tree), language_of(unit.path))
        return {step.assertion for step in steps if step.assertion}

    def _surroundings_in(self, outline: Outline) -> Surroundings:
        return Surroundings(
            usage=Usage(outline),
            source=self.source,
            is_asserted_elsewhere=lambda assertion: any(assertion in own for own in self._new_assertions.values()),
            is_a_helper=lambda name: any(self._neighbours.files_that_define(name, outline.path)),
            has_gained_assertions=lambda name: name in self._helpers_that_assert_more,
        )

    def _signs_of_new(self, file: TestFile, added: Sequence[Unit]) -> list[Sign]:
        predecessors = self._pairing.predecessors
        staying = [old for old in file.before.units if old in self._origins and self._stays(old)]
        senders = {predecessors[new].outline for new in added if new.kind == "test" and new in predecessors}
        senders.discard(file.before)
        intrusions = Intrusions(file.after, staying, self.moves, has_old_tests=file.heads_tests or bool(senders))
        signs: list[Sign] = []
        for new in added:
            old = predecessors.get(new)
            if old is not None and old in self._origins:
                signs += self._new_effects(old, new, intrusions)
                if old.key != new.key or old.outline is not file.before:
                    shadowing = self._unless_graded(new, file, intrusions.shadowing(new))
                    is_moved = _is_a_moved_assertion(old, new)
                    signs += (sign._replace(grade=Grade.IN_DOUBT) if is_moved else sign for sign in shadowing)
            elif not self._was_there(new, file, senders, staying):
                signs += self._unless_graded(new, file, intrusions.signs_of_new(new))
        fresh = [new for new in added if new not in predecessors]
        signs += self._neighbours.overridden(file.after.path, fresh, file.original.units)
        return signs

    def _stays(self, old: Unit) -> bool:
        new = self._pairing.descendant(old)
        return new is not None and new.path == old.path and new.key == old.key

    def _new_effects(self, old: Unit, new: Unit, intrusions: Intrusions) -> list[Sign]:
        if self._rulings[old].grade == Grade.WEAKENED:  # Each test is reported once.
            return []
        effects = intrusions.effects(new)
        if not effects:  # as for nearly all tests, whose old form then needs no look
            return []
        old_messages = {sign.message for sign in old.effects()}
        return [sign for sign in effects if sign.message not in old_messages]

    def _unless_graded(self, new: Unit, file: TestFile, signs: Iterator[Sign]) -> list[Sign]:
        """A name that an old unit has given up is graded with that unit."""
        gave_it_up = any(not self._stays(old) for old in file.before.by_binding.get(new.binds, ()))
        return [sign for sign in signs if not (gave_it_up and sign.takes_a_name)]

    def _was_there(self, new: Unit, file: TestFile, senders: set[Outline], staying: Sequence[Unit]) -> bool:
        """Whether the unit is put back from the start of the run, or comes along with tests from another file."""
        sources = []
        if file.original is not file.before:
            sources.append(file.original)
            if any(old.key == new.key for old in staying):
                return False
        if not any(old.kind == "test" for old in staying) and new.kind != "test":
            sources += senders
        for source in sources:
            for old in source.units:
                is_namesake = old.kind == new.kind and old.name == new.name
                if is_namesake and (old.is_same(new) or new.text.startswith(("namespace ", "package "))):
                    return True
        return False


def _as_written_anew(found: list[Ruling]) -> list[Ruling]:
    """A retitled test that expects other things of an edited source is about a new behaviour, and may ask less."""
    if not any(Grade.KEPT < each.grade < Grade.WEAKENED for each in found):
        return found
    return [rulings.ASSERTION_REPLACED if each.predicate in _ASKS_LESS else each for each in found]


def _origins(
    files: Sequence[TestFile], edited_earlier: Sequence[tuple[Outline, Outline]], source: SourceChange
) -> dict[Unit, Unit]:
    """For each unit from before the call that was there at the start of the run, in any form, that first form."""
    origins: dict[Unit, Unit] = {}
    histories = list(edited_earlier)
    for file in files:
        if file.original is file.before:
            origins |= {unit: unit for unit in file.before.units}
        else:
            histories.append((file.original, file.before))
    pairing = Pairing(histories, source)
    origins |= {now: first for first, now in (pairing.unchanged | pairing.successors).items()}
    return origins


def _is_a_moved_assertion(old: Unit, new: Unit) -> bool:
    """Such a helper is likely what its name stood for already, unless the file still imports another."""
    is_imported = any(unit.kind == "import" for unit in new.outline.by_binding.get(new.binds, ()))
    return old.kind == "definition" and old.name == new.name and old.name.startswith("assert") and not is_imported


def _hiding_words(unit: Unit) -> set[str]:
    """Runners pass over a private method and an abstract class."""
    return {
        word for word in ("private", "abstract") if word in unit.text and SyntaxTree("word", word) in walk(unit.tree)
    }


def _fields(unit: Unit) -> set[tuple[str, SyntaxTree]]:
    """Each key with its value, where that is a constant or a text, as a flag or a reason is."""
    pairs = (part.children for part in walk(unit.whole) if part.kind in ("pair", "keyword") and len(part.children) == 2)
    return {(key.text, value) for key, value in pairs if key.text and value.kind in ("constant", "string")}


def _twin_rows(unit: Unit) -> int:
    names = [row.binds for row in unit.rows if row.binds]
    return len(names) - len(set(names))


def _is_a_stand_in(unit: Unit) -> bool:
    """Whether a name stands for test code, a fake or the standard library, none of which is the code under test."""
    if unit.kind != "import":
        return unit.kind == "definition" and "require(" not in unit.text and "import" not in unit.text
    if language_of(unit.path).is_standard_library(unit):
        return True
    return _STAND_IN.search(unit.text) is not None
