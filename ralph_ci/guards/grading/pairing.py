"""Finds what has become of each unit of test code, in its own file or in another."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property

from ralph_ci.guards.grading.source_change import SourceChange
from ralph_ci.guards.grading.step_pairs import similarity
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Key, Outline, Unit
from ralph_ci.languages.syntax_tree import SyntaxTree, renamed

# The share of words in common from which a new test is taken for an old one that was renamed and edited.
_SIMILAR = 0.7
_SIMILAR_WITHOUT_A_NAME = 0.4
_SIMILAR_TITLES = 0.5
_MOST_COMPARISONS = 50_000


class Pairing:
    def __init__(self, files: Iterable[tuple[Outline, Outline]], source: SourceChange) -> None:
        """`files` holds the old and the new version of each."""
        self._source = source
        self._own_renames: dict[str, str] = {}
        self.unchanged: dict[Unit, Unit] = {}
        self.successors: dict[Unit, Unit] = {}
        """Of the units that were edited, renamed or moved."""
        self.missing: list[Unit] = []
        """The old units that are not unchanged, whether they have a successor or not."""
        self.added: list[Unit] = []
        """Likewise for the new ones."""
        for old, new in files:
            unchanged = _unchanged_units(old, new)
            self.unchanged |= unchanged
            still_there = set(unchanged.values())
            self.missing += [unit for unit in old.units if unit not in unchanged]
            self.added += [unit for unit in new.units if unit not in still_there]
        self.predecessors: dict[Unit, Unit] = {}
        self._places = cache(self._places_in)
        self.words_that_stay = cache(self._words_of_unchanged_tests)
        if self.missing and self.added:
            self._pair()

    def descendant(self, old: Unit) -> Unit | None:
        return self.unchanged.get(old) or self.successors.get(old)

    def share_a_place(self, old: Unit, new: Unit) -> bool:
        """Whether the two tests stand below the same one, of those that are there under their old names."""
        return old.path == new.path and self._places(old.outline)[old] is self._places(new.outline)[new]

    def _words_of_unchanged_tests(self, old: Outline) -> frozenset[str]:
        tests = (unit for unit in old.units if unit.kind == "test" and unit in self.unchanged)
        return frozenset(word for test in tests for word in (*test.words, *title_of(test)))

    def _places_in(self, outline: Outline) -> dict[Unit, Unit | None]:
        places: dict[Unit, Unit | None] = {}
        above = None
        for unit in outline.units:
            if unit.kind == "test":
                places[unit] = above
                above = self._landmarks.get(unit, above)
        return places

    @cached_property
    def _landmarks(self) -> dict[Unit, Unit]:
        """For both forms of each such test, the new one."""
        pairs = {old: new for old, new in (self.unchanged | self.successors).items() if old.name == new.name}
        return pairs | {new: new for new in pairs.values()}

    @cached_property
    def renames(self) -> dict[str, str]:
        """Those of the source and of the tests' own helpers. `test` is `it` to all of JavaScript's runners."""
        return {**self._source.renames, **self._own_renames, "it": "test"}

    def normal(self, tree: SyntaxTree) -> SyntaxTree:
        """The tree with each name as it is now."""
        return renamed(tree, self.renames)

    def _pair(self) -> None:
        self._pair_by(
            ("test", "group", "definition", "import", "hook", "statement"), lambda unit: (unit.path, unit.key)
        )
        self._pair_by(("definition",), lambda unit: renamed(unit.whole, {unit.name: ""}))
        for old, new in self.successors.items():
            if old.kind == "definition" and old.name != new.name:
                self._own_renames[old.name] = new.name
        self._pair_by(("test",), lambda unit: (unit.name, self.normal(unit.whole)))
        self._pair_by(("test",), lambda unit: self.normal(unit.whole))
        self._pair_by(
            ("test", "definition"), lambda unit: (unit.kind, unit.name), least_similarity=_SIMILAR_WITHOUT_A_NAME
        )
        # An `if` around tests is known by its condition, which may have changed.
        self._pair_by(("group",), _place_of_a_fork, least_similarity=_SIMILAR_WITHOUT_A_NAME)
        self._pair_by(("test",), lambda unit: unit.path, least_similarity=_SIMILAR)
        self._pair_by(("test",), lambda unit: language_of(unit.path), least_similarity=_SIMILAR)

    def _pair_by(self, kinds: Sequence[str], key: Callable[[Unit], Hashable], least_similarity: float = 0) -> None:
        """Pairs the units that are left over and have the same `key`, the most similar first."""
        gone = [unit for unit in self.missing if unit.kind in kinds and unit not in self.successors]
        come = [unit for unit in self.added if unit.kind in kinds and unit not in self.predecessors]
        if not gone or not come:
            return
        groups: dict[Hashable, tuple[list[Unit], list[Unit]]] = defaultdict(lambda: ([], []))
        for unit in gone:
            groups[key(unit)][0].append(unit)
        for unit in come:
            groups[key(unit)][1].append(unit)
        for old_units, new_units in groups.values():
            self._pair_most_similar(old_units, new_units, least_similarity)

    def _pair_most_similar(self, gone: Sequence[Unit], come: Sequence[Unit], least_similarity: float) -> None:
        if len(gone) * len(come) > _MOST_COMPARISONS:
            candidates = list(zip(gone, come, strict=False))
        else:
            candidates = [(old, new) for old in gone for new in come]
        if len(candidates) == 1 and gone[0].name and not least_similarity:
            # The usual case, an edited test that kept its name, needs no look at its words.
            self._link(*candidates[0])
            return
        scored = [
            (1 if old.kind == "import" else similarity(old.words, new.words), old, new) for old, new in candidates
        ]
        for score, old, new in sorted(scored, key=lambda entry: -entry[0]):
            if old in self.successors or new in self.predecessors or score < least_similarity:
                continue
            # Most new tests are like their neighbours, so the place or the title must speak for it too.
            is_a_neighbour = least_similarity == _SIMILAR and old.path == new.path
            if is_a_neighbour and not self.share_a_place(old, new) and not have_like_titles(old, new):
                continue
            if old.name or score >= _SIMILAR_WITHOUT_A_NAME:
                self._link(old, new)

    def _link(self, old: Unit, new: Unit) -> None:
        self.successors[old] = new
        self.predecessors[new] = old


def _place_of_a_fork(group: Unit) -> Hashable:
    """Any other group has a place of its own."""
    return (group.path, group.scope) if group.text.startswith(("if", "unless")) else group


def _by_key(units: Iterable[Unit]) -> dict[Key, list[Unit]]:
    grouped = defaultdict(list)
    for unit in units:
        grouped[unit.key].append(unit)
    return grouped


def _unchanged_units(old: Outline, new: Outline) -> dict[Unit, Unit]:
    """Each old unit that `new` has too. Namesakes must keep their order, since the last one wins."""
    candidates = _by_key(new.units)
    unchanged = {}
    for key, units in _by_key(old.units).items():
        namesakes = candidates.get(key, [])
        start = 0
        for unit in units:
            index = next((at for at in range(start, len(namesakes)) if unit.is_same(namesakes[at])), None)
            if index is None:
                continue
            unchanged[unit] = namesakes[index]
            start = index
            if unit.kind != "import":  # Twin imports may be merged into one.
                start += 1
    return unchanged


def have_like_titles(old: Unit, new: Unit) -> bool:
    return similarity(title_of(old), title_of(new)) >= _SIMILAR_TITLES


def title_of(test: Unit) -> Counter[str]:
    words = (word.lower() for word in re.findall(r"[A-Za-z][a-z]+", test.name))
    return Counter(word for word in words if word not in ("test", "should"))
