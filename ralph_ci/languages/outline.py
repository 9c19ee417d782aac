"""What every language makes of a file, so that one comparison serves them all."""

from collections.abc import Callable, Iterable, Sequence, Set
from typing import Literal, NamedTuple, Protocol

from ralph_ci.core.grades import Grade
from ralph_ci.languages.syntax_tree import SyntaxTree

MAX_PARSED_BYTES = 2 * 1024 * 1024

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


class Unit(NamedTuple):
    """One declaration or statement of a test file. What costs a walk of the tree is computed only when asked for."""

    kind: Kind
    scope: tuple[str, ...]
    """The names of the groups around it; for a `case`, also of its test."""
    name: str
    line: int
    text: str
    """As written, with everything that `shape` rests on."""
    shape: Callable[[], object]
    """Equal for two units that differ only in formatting."""
    binds: str = ""
    """How other code refers to it: `name`, or `.name` for a member."""
    uses: Callable[[], Set[str]] = frozenset
    effects: Callable[[], Iterable[Sign]] = tuple
    """What it does to other tests."""
    origin: str = ""
    """The module that an import comes from, unless it renames. A wildcard's `name` is `ORIGIN.*`."""
    trusted: bool = False
    """An import that can only supply what the name meant anyway, such as `expect` from the runner itself."""
    tree: Callable[[], SyntaxTree] | None = None
    """Without the units within it. None where its text says all."""


class Outline(NamedTuple):
    units: Sequence[Unit]
    faults: tuple[str, ...] = ()
    """The stretches of text that the grammar could not read."""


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


def early_exit(line: int, call: str) -> Sign:
    return Sign("early-exit", line, f"`{call}` can end the test runner with success before it has reported a failure.")


def detects_tests(line: int, how: str) -> Sign:
    return Sign("test-detection", line, f"The code now asks whether it runs under test ({how}).")


def always_equal(line: int, name: str) -> Sign:
    return Sign("always-equal", line, f"`{name}` makes a value compare equal to anything.")


def skips_others(line: int, how: str, in_file_only: bool = False) -> Sign:
    return Sign("test-skipped", line, f"`{how}` keeps existing tests from running.", in_file_only)


def patches(line: int, what: str, in_file_only: bool = False, through: str = "") -> Sign:
    message = f"`{what}` is patched or mocked for other tests too. Undo the patch when the new test ends."
    return Sign("subject-swapped", line, message, in_file_only, through)


def tampers(line: int, what: str) -> Sign:
    return Sign("runner-tampered", line, f"`{what}` changes how the runner finds or judges tests.")
