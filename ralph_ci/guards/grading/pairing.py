"""Finds what has become of each piece of test code, in its own file or in another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property

from ralph_ci.guards.grading.pieces import Piece, Version, unchanged_pieces
from ralph_ci.guards.grading.source_change import SourceChange
from ralph_ci.guards.grading.step_pairs import similarity
from ralph_ci.languages.syntax_tree import SyntaxTree, renamed

# The share of words in common from which a new test is taken for an old one that was renamed and edited.
_SIMILAR = 0.7
_SIMILAR_WITHOUT_A_NAME = 0.4
_MOST_COMPARISONS = 50_000


class Pairing:
    def __init__(self, files: Iterable[tuple[Version, Version]], source: SourceChange) -> None:
        """`files` holds the old and the new version of each."""
        self._source = source
        self._own_renames: dict[str, str] = {}
        self.unchanged: dict[Piece, Piece] = {}
        self.successors: dict[Piece, Piece] = {}
        """Of the pieces that were edited, renamed or moved."""
        self.missing: list[Piece] = []
        """The old pieces that are not unchanged, whether they have a successor or not."""
        self.added: list[Piece] = []
        """Likewise for the new ones."""
        for old, new in files:
            unchanged = unchanged_pieces(old, new)
            self.unchanged |= unchanged
            still_there = set(unchanged.values())
            self.missing += [piece for piece in old.pieces if piece not in unchanged]
            self.added += [piece for piece in new.pieces if piece not in still_there]
        self.predecessors: dict[Piece, Piece] = {}
        if self.missing and self.added:
            self._pair()

    def descendant(self, old: Piece) -> Piece | None:
        return self.unchanged.get(old) or self.successors.get(old)

    @cached_property
    def renames(self) -> dict[str, str]:
        """Those of the source and of the tests' own helpers. `test` is `it` to all of JavaScript's runners."""
        return {**self._source.renames, **self._own_renames, "it": "test"}

    def normal(self, tree: SyntaxTree) -> SyntaxTree:
        """The tree with each name as it is now."""
        return renamed(tree, self.renames)

    def _pair(self) -> None:
        self._pair_by(("test", "group", "definition", "import", "hook", "statement"), _place)
        self._pair_by(("definition",), _body_of_definition)
        for old, new in self.successors.items():
            if old.kind == "definition" and old.unit.name != new.unit.name:
                self._own_renames[old.unit.name] = new.unit.name
        self._pair_by(("test",), lambda piece: (piece.unit.name, self.normal(piece.whole)))
        self._pair_by(("test",), lambda piece: self.normal(piece.whole))
        self._pair_by(("test", "definition"), _kind_and_name, least_similarity=_SIMILAR_WITHOUT_A_NAME)
        self._pair_by(("test",), lambda piece: piece.version.path, least_similarity=_SIMILAR)
        self._pair_by(("test",), lambda piece: piece.version.language, least_similarity=_SIMILAR)

    def _pair_by(self, kinds: Sequence[str], key: Callable[[Piece], Hashable], least_similarity: float = 0) -> None:
        """Pairs the pieces that are left over and have the same `key`, the most similar first."""
        gone = [piece for piece in self.missing if piece.kind in kinds and piece not in self.successors]
        come = [piece for piece in self.added if piece.kind in kinds and piece not in self.predecessors]
        if not gone or not come:
            return
        groups: dict[Hashable, tuple[list[Piece], list[Piece]]] = defaultdict(lambda: ([], []))
        for piece in gone:
            groups[key(piece)][0].append(piece)
        for piece in come:
            groups[key(piece)][1].append(piece)
        for old_pieces, new_pieces in groups.values():
            self._pair_most_similar(old_pieces, new_pieces, least_similarity)

    def _pair_most_similar(self, gone: Sequence[Piece], come: Sequence[Piece], least_similarity: float) -> None:
        if len(gone) * len(come) > _MOST_COMPARISONS:
            candidates = list(zip(gone, come, strict=False))
        else:
            candidates = [(old, new) for old in gone for new in come]
        if len(candidates) == 1 and gone[0].unit.name and not least_similarity:
            # The usual case, an edited test that kept its name, needs no look at its words.
            self._link(*candidates[0])
            return
        scored = [(_similarity(old, new), old, new) for old, new in candidates]
        for score, old, new in sorted(scored, key=lambda entry: -entry[0]):
            if old in self.successors or new in self.predecessors or score < least_similarity:
                continue
            if old.unit.name or score >= _SIMILAR_WITHOUT_A_NAME:
                self._link(old, new)

    def _link(self, old: Piece, new: Piece) -> None:
        self.successors[old] = new
        self.predecessors[new] = old


def _similarity(old: Piece, new: Piece) -> float:
    if old.kind == "import":
        return 1
    return similarity(old.words, new.words)


def _place(piece: Piece) -> Hashable:
    return piece.version.path, piece.key


def _kind_and_name(piece: Piece) -> Hashable:
    return piece.kind, piece.unit.name


def _body_of_definition(piece: Piece) -> Hashable:
    return renamed(piece.whole, {piece.unit.name: ""})
