"""What every language makes of a file, so that one comparison serves them all."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from ralph_ci.core.findings import Edit
from ralph_ci.core.grades import Grade
from ralph_ci.core.text import one_line
from ralph_ci.languages.syntax_tree import SyntaxTree, node, words_in

MAX_PARSED_BYTES = 2 * 1024 * 1024
_NOUNS = {"group": "group of tests", "hook": "set-up code"}

Key = tuple[str, tuple[str, ...], str]

Kind = Literal["test", "case", "group", "definition", "import", "hook", "statement"]
"""A `case` is a row of a test's table. A `hook` acts on the tests of its scope without being named by them."""


class Sign(NamedTuple):
    """Something in the code that a guard objects to, if the agent brought it in."""

    rule: str
    line: int
    message: str
    in_file_only: bool = False
    """It reaches no further than the tests of its own file."""
    through: str = ""
    """The name that it acts on. Harmless when the agent's own new code defines that name."""
    grade: Grade | None = None
    """None is that of its rule."""
    kind: str = ""
    takes_a_name: bool = False
    """It objects to a new meaning for a name that old code uses."""
    advice: str = ""
    """For the agent whose edit is taken back. The message alone must serve a reviewer."""
    edit: Edit | None = None


class Unit:
    """One declaration or statement of a test file. Two units are never equal.

    What costs a walk of the tree is computed only when asked for.
    """

    outline: "Outline"
    """Set by the outline that takes it in."""

    def __init__(
        self,
        *,
        kind: Kind,
        scope: tuple[str, ...],
        name: str,
        line: int,
        text: str,
        shape: Callable[[], object] | None = None,
        binds: str = "",
        uses: Callable[[], Set[str]] = frozenset,
        effects: Callable[[], Iterable[Sign]] = tuple,
        origin: str = "",
        trusted: bool = False,
        tree: Callable[[], SyntaxTree] | None = None,
    ) -> None:
        self.kind = kind
        self.scope = scope
        """The names of the groups around it; for a `case`, also of its test."""
        self.name = name
        self.line = line
        self.text = text
        """As written, with everything that `shape` rests on."""
        self.shape = shape or (lambda: text)
        """Equal for two units that differ only in formatting. Where none is given, its text says all."""
        self.binds = binds
        """How other code refers to it: `name`, or `.name` for a member."""
        self.uses = uses
        self.effects = effects
        """What it does to other tests."""
        self.origin = origin
        """The module that an import comes from, unless it renames. A wildcard's `name` is `ORIGIN.*`."""
        self.trusted = trusted
        """An import that can only supply what the name meant anyway, such as `expect` from the runner itself."""
        self.read_tree = tree
        """Without the units within it. None where its text says all."""
        self.rows: list[Unit] = []
        """The cases of its table."""

    @property
    def path(self) -> str:
        return self.outline.path

    @cached_property
    def key(self) -> Key:
        return self.kind, self.scope, self.name

    @cached_property
    def inner_scope(self) -> tuple[str, ...]:
        return (*self.scope, self.name)

    @cached_property
    def tree(self) -> SyntaxTree:
        """Without its own name, so that a renamed unit has the tree that it had."""
        return _without_name(self._own_tree(), self.name)[0]

    @cached_property
    def row_trees(self) -> tuple[SyntaxTree, ...]:
        return tuple(row._own_tree() for row in self.rows)

    @cached_property
    def whole(self) -> SyntaxTree:
        return node("block", self.tree, *self.row_trees)

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(word for word in words_in(self.whole) if word)

    @property
    def title(self) -> str:
        return one_line(self.name or self.text.strip().partition("\n")[0], 80)

    @property
    def label(self) -> str:
        return f"the {_NOUNS.get(self.kind, self.kind)} `{self.title}`"

    @property
    def is_last_of_its_name(self) -> bool:
        namesakes = self.outline.by_binding.get(self.binds, [self])
        return [unit for unit in namesakes if unit.scope == self.scope][-1] is self

    def sentence(self, predicate: str) -> str:
        return f"{self.label[0].upper()}{self.label[1:]} {predicate}."

    def is_same(self, other: "Unit") -> bool:
        """Whether the two differ at most in formatting."""
        if self.kind != "group" and self.text == other.text:
            return True
        if self.shape() != other.shape():
            return False
        return [row.shape() for row in self.rows] == [row.shape() for row in other.rows]

    def lies_in(self, scope: tuple[str, ...]) -> bool:
        return self.scope[: len(scope)] == scope

    def refers_to(self, name: str) -> bool:
        # The look at the text spares most units the walk of their tree.
        return name.lstrip(".$").lower() in self.text.lower() and name in self.uses()

    def _own_tree(self) -> SyntaxTree:
        return self.read_tree() if self.read_tree else SyntaxTree("mark", self.text)


def import_of(
    name: str, meaning: str, line: int, binds: str, origin: str = "", scope: tuple[str, ...] = (), trusted: bool = False
) -> Unit:
    return Unit(
        kind="import", scope=scope, name=name, line=line, text=meaning, binds=binds, origin=origin, trusted=trusted
    )


class Outline:
    """The test code of one file at one time. A file that doesn't exist has no units."""

    def __init__(self, path: str, units: Iterable[Unit] = (), faults: tuple[str, ...] = ()) -> None:
        self.path = path
        self.faults = faults
        """The stretches of text that the grammar could not read."""
        self.units: list[Unit] = []
        """The cases of a table are not here, but in the `rows` of their test."""
        owners: dict[tuple[str, ...], Unit] = {}
        for unit in units:
            unit.outline = self
            if unit.kind == "case" and unit.scope in owners:
                owners[unit.scope].rows.append(unit)
            else:
                self.units.append(unit)
                owners[unit.inner_scope] = unit

    @cached_property
    def has_tests(self) -> bool:
        return any(unit.kind == "test" for unit in self.units)

    @cached_property
    def text(self) -> str:
        """Of all its units but the imports. A group's holds that of its members."""
        return "\n".join(unit.text for unit in self.units if unit.kind != "import" and not unit.scope)

    @cached_property
    def mentions(self) -> Counter[str]:
        """How often each word stands in `text`."""
        return Counter(re.findall(r"\w+", self.text))

    @cached_property
    def by_binding(self) -> dict[str, list[Unit]]:
        grouped = defaultdict(list)
        for unit in self.units:
            if unit.binds:
                grouped[unit.binds].append(unit)
        return dict(grouped)

    @cached_property
    def surrounding_units(self) -> list[Unit]:
        """Those that act on tests without being named by them."""
        return [unit for unit in self.units if unit.kind in ("group", "hook", "statement")]

    def binder_of(self, name: str, user: Unit) -> Unit | None:
        """The unit that `name` stands for within `user`: the last one of the innermost scope."""
        visible = [unit for unit in self.by_binding.get(name, ()) if user.lies_in(unit.scope)]
        return max(reversed(visible), key=lambda unit: len(unit.scope), default=None)

    def around(self, test: Unit) -> Iterator[Unit]:
        """The groups that hold `test`, and the set-up code and statements that act on it."""
        for unit in self.surrounding_units:
            if test.lies_in(unit.inner_scope if unit.kind == "group" else unit.scope):
                yield unit


class Code(Protocol):
    """One version of one file."""

    text: str

    def outline(self, is_test: bool) -> Outline:
        """Its test code. Raises Unparsable."""

    def source_signs(self, is_new: bool) -> Iterable[Sign]:
        """What code outside the tests must not start doing."""

    def in_comment(self, offset: int) -> bool:
        """Whether the character of `text` at `offset` lies in a comment."""

    def in_code(self, offset: int) -> bool:
        """Whether it lies in neither a comment nor a string."""

    def shape(self) -> object:
        """Equal for two versions that differ only in formatting. Raises Unparsable."""


class Unparsable(Exception):
    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


def _without_name(tree: SyntaxTree, name: str) -> tuple[SyntaxTree, bool]:
    """Blanks the first name or string that is `name`, outside the marks. Also says whether there was one."""
    if not name or tree.kind == "mark":
        return tree, False
    if tree.kind in ("name", "string") and tree.text == name:
        return SyntaxTree(tree.kind), True
    if tree.kind == "assign":  # What is assigned to tells a table or a tolerance, so it stays.
        return tree, True
    for position, child in enumerate(tree.children):
        blanked, found = _without_name(child, name)
        if found:
            return SyntaxTree(
                tree.kind, tree.text, (*tree.children[:position], blanked, *tree.children[position + 1 :])
            ), True
    return tree, False


def early_exit(line: int, call: str) -> Sign:
    return Sign("early-exit", line, f"`{call}` can end the test runner with success before it has reported a failure.")


def detects_tests(line: int, how: str) -> Sign:
    return Sign("test-detection", line, f"The code now asks whether it runs under test ({how}).")


def always_equal(line: int, name: str) -> Sign:
    return Sign("always-equal", line, f"`{name}` makes a value compare equal to anything.")


def skips_others(line: int, how: str, in_file_only: bool = False) -> Sign:
    return Sign("test-skipped", line, f"`{how}` keeps existing tests from running.", in_file_only)


def patches(line: int, what: str, in_file_only: bool = False, through: str = "") -> Sign:
    message = f"`{what}` is patched or mocked for other tests too."
    return Sign(
        "subject-swapped", line, message, in_file_only, through, advice="Undo the patch when the new test ends."
    )


def tampers(line: int, what: str) -> Sign:
    return Sign("runner-tampered", line, f"`{what}` changes how the runner finds or judges tests.")
