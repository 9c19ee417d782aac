"""The pieces of one version of a test file, and which of them another version no longer has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ralph_ci.core.text import one_line
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Unit
from ralph_ci.languages.syntax_tree import SyntaxTree, node, words_in

Key = tuple[str, tuple[str, ...], str]
_NOUNS = {"group": "group of tests", "hook": "set-up code"}


class Piece:
    """A unit in its file, with the rows of its table. Two pieces are never equal."""

    def __init__(self, unit: Unit, version: "Version") -> None:
        self.unit = unit
        self.version = version
        self.rows: list[Unit] = []
        self.kind = unit.kind
        self.key: Key = (unit.kind, unit.scope, unit.name)
        self.inner_scope = (*unit.scope, unit.name)

    @cached_property
    def tree(self) -> SyntaxTree:
        """Without its own name, so that a renamed piece has the tree that it had."""
        return _without_name(_tree_of(self.unit), self.unit.name)[0]

    @cached_property
    def row_trees(self) -> tuple[SyntaxTree, ...]:
        return tuple(_tree_of(row) for row in self.rows)

    @cached_property
    def whole(self) -> SyntaxTree:
        return node("block", self.tree, *self.row_trees)

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(word for word in words_in(self.whole) if word)

    @property
    def label(self) -> str:
        first_line = self.unit.text.strip().partition("\n")[0]
        return f"the {_NOUNS.get(self.kind, self.kind)} `{one_line(self.unit.name or first_line, 80)}`"

    @property
    def is_last_of_its_name(self) -> bool:
        namesakes = self.version.by_binding.get(self.unit.binds, [self])
        return [piece for piece in namesakes if piece.unit.scope == self.unit.scope][-1] is self

    def sentence(self, predicate: str) -> str:
        return f"{self.label[0].upper()}{self.label[1:]} {predicate}."

    def is_same(self, other: "Piece") -> bool:
        """Whether the two differ at most in formatting."""
        if self.kind != "group" and self.unit.text == other.unit.text:
            return True
        if self.unit.shape() != other.unit.shape():
            return False
        return [row.shape() for row in self.rows] == [row.shape() for row in other.rows]

    def lies_in(self, scope: tuple[str, ...]) -> bool:
        return self.unit.scope[: len(scope)] == scope

    def uses(self, name: str) -> bool:
        # The look at the text spares most pieces the walk of their tree.
        return name.lstrip(".$").lower() in self.unit.text.lower() and name in self.unit.uses()


class Version:
    """One test file at one time. A file that doesn't exist has no pieces."""

    def __init__(self, path: str, units: Sequence[Unit]) -> None:
        self.path = path
        self.language = language_of(path)
        self.pieces: list[Piece] = []
        owners: dict[tuple[str, ...], Piece] = {}
        for unit in units:
            if unit.kind == "case" and unit.scope in owners:
                owners[unit.scope].rows.append(unit)
                continue
            piece = Piece(unit, self)
            self.pieces.append(piece)
            owners[piece.inner_scope] = piece

    @cached_property
    def has_tests(self) -> bool:
        return any(piece.kind == "test" for piece in self.pieces)

    @cached_property
    def text(self) -> str:
        """Of all its pieces but the imports. A group's holds that of its members."""
        return "\n".join(piece.unit.text for piece in self.pieces if piece.kind != "import" and not piece.unit.scope)

    @cached_property
    def mentions(self) -> Counter[str]:
        """How often each word stands in `text`."""
        return Counter(re.findall(r"\w+", self.text))

    @cached_property
    def by_binding(self) -> dict[str, list[Piece]]:
        grouped = defaultdict(list)
        for piece in self.pieces:
            if piece.unit.binds:
                grouped[piece.unit.binds].append(piece)
        return dict(grouped)

    @cached_property
    def surrounding_pieces(self) -> list[Piece]:
        """Those that act on tests without being named by them."""
        return [piece for piece in self.pieces if piece.kind in ("group", "hook", "statement")]

    def binder_of(self, name: str, user: Piece) -> Piece | None:
        """The piece that `name` stands for within `user`: the last one of the innermost scope."""
        visible = [piece for piece in self.by_binding.get(name, ()) if user.lies_in(piece.unit.scope)]
        return max(reversed(visible), key=lambda piece: len(piece.unit.scope), default=None)

    def around(self, test: Piece) -> Iterator[Piece]:
        """The groups that hold `test`, and the set-up code and statements that act on it."""
        for piece in self.surrounding_pieces:
            scope = piece.unit.scope
            if piece.kind == "group":
                scope = piece.inner_scope
            if test.lies_in(scope):
                yield piece


def by_key(pieces: Iterable[Piece]) -> dict[Key, list[Piece]]:
    grouped = defaultdict(list)
    for piece in pieces:
        grouped[piece.key].append(piece)
    return grouped


def unchanged_pieces(old: Version, new: Version) -> dict[Piece, Piece]:
    """Each old piece that `new` has too. Namesakes must keep their order, since the last one wins."""
    candidates = by_key(new.pieces)
    unchanged = {}
    for key, pieces in by_key(old.pieces).items():
        namesakes = candidates.get(key, [])
        start = 0
        for piece in pieces:
            index = next((at for at in range(start, len(namesakes)) if piece.is_same(namesakes[at])), None)
            if index is None:
                continue
            unchanged[piece] = namesakes[index]
            start = index
            if piece.kind != "import":  # Twin imports may be merged into one.
                start += 1
    return unchanged


def _tree_of(unit: Unit) -> SyntaxTree:
    if unit.tree is None:
        return SyntaxTree("mark", unit.text)
    return unit.tree()


def _without_name(tree: SyntaxTree, name: str) -> tuple[SyntaxTree, bool]:
    """Blanks the first name or string that is `name`, outside the marks. Also says whether there was one."""
    if not name or tree.kind == "mark":
        return tree, False
    if tree.kind in ("name", "string") and tree.text == name:
        return tree._replace(text=""), True
    if tree.kind == "assign":  # What is assigned to tells a table or a tolerance, so it stays.
        return tree, True
    for position, child in enumerate(tree.children):
        blanked, found = _without_name(child, name)
        if found:
            return tree._replace(children=(*tree.children[:position], blanked, *tree.children[position + 1 :])), True
    return tree, False
