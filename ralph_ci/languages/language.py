"""All that the guards ask of a language. A language's module subclasses `Language`, and sets what differs.

The attributes that hold a pattern are regular expressions, which must match a whole name unless they say otherwise.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import ClassVar, Literal, NamedTuple, Protocol

from ralph_ci.core.guard import Inspection
from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.languages.outline import Code, Sign, Unit
from ralph_ci.languages.syntax_tree import SyntaxTree, calls_in, dotted, walk, words_in

NOTHING = regex(r"(?!)")
"""The pattern that never matches."""
SPEC_FOLDERS = regex(r"(^|/)(specs?|e2e|cypress)/")
"""These often hold specifications too, so only the code of some languages counts there."""

Sections = Mapping[str, object]
"""The parts of a settings file that decide what is tested or linted, by the names that a message gives them."""
Operands = tuple[SyntaxTree, ...]

# What a project may call its own helper, in any language.
_NAMED_AS_A_SKIP = regex(r"(\w+\.)?_?(?i:skip_?(if|unless|on|when|for|in|without|under|flaky))([A-Z_]\w*)?")
# A pipeline leaves out what has such a tag, or lets it fail.
_QUARANTINE = regex(r"(?i)(tag|trait|group|(test)?category)( category)? (flaky|quarantined?|broken)")
_PLAIN_SKIP = regex(r"((self|this|t|ctx|context)\.)?(skip(if|If|Unless|Test)?|pending)")


class Directives(NamedTuple):
    """What silences a linter, a type checker or coverage. The patterns are verbose regular expressions."""

    in_comments: str = ""
    in_code: str = ""
    words: str = ""
    """Each directive holds one of these, in lower case. Only the lines that do are searched."""


class Project(Protocol):
    """The repository around a change. Each answer is worked out once, however many files ask."""

    inspection: Inspection

    def is_test(self, path: str) -> bool: ...

    def files_named(self, name: str) -> Sequence[str]:
        """The paths from before the change that end in this name."""

    def has_gained(self, text: bytes, language: "Language") -> bool:
        """Whether a file of the language holds `text` more often than before the change."""

    @property
    def modules_of_commands(self) -> Set[str]:
        """Those that a configured command runs with `-m`, and that are not the project's own."""


class Language:
    name = ""
    has_doubts = False
    """Whether the reader of the doubts knows its grammar's kinds of nodes."""

    def read(self, path: str, content: bytes) -> Code | None:
        """One version of a file. The grammar is loaded when the result is first asked for something."""
        return None

    # Which files are tests.

    test_names = NOTHING
    """The names of the files that a runner picks up."""
    test_folders = NOTHING
    """Searched for in a path: further folders in which its files are test code."""
    test_header = NOTHING
    """Searched for in any other file: what shows that it holds tests, whatever it is called."""
    finds_tests_by_name = True
    """False where projects often tell the runner to take every file of a folder."""
    name_markers = NOTHING
    """Searched for in a path: what chooses a test file's runner or platform."""
    folder_set_up = ""
    """The name of a file that is loaded ahead of all tests in its folder and below, and lends them its names."""
    package_file = ""
    """The name of a file that makes its folder a package, and runs ahead of the tests in it."""
    module_file = ""
    """The name of a file that takes its folder out of the project around it."""
    has_inline_tests = False
    """Whether tests may stand in the files of the source."""
    has_doctests = False
    can_import_samples = True
    """Whether a test can import code from a folder of fixtures."""
    reports_name_the_file = False
    """Whether a class name in its runners' JUnit reports holds the name of the test's file."""

    def has_test_name(self, path: str) -> bool:
        return self.test_names.fullmatch(path.rpartition("/")[2]) is not None

    def is_never_built(self, path: str) -> bool:
        """Whether the tools pass over the file, whatever else its name says."""
        return False

    def without_inline_tests(self, text: str) -> str:
        """The source alone, with each line where it was."""
        return text

    def collects(self, group: Unit) -> bool:
        """Whether a runner looks for tests in the group."""
        return True

    # Names and imports.

    names_reach: Literal["file", "folder", "everywhere"] = "file"
    """Where a file's top-level names are visible with no import, to the files of the same package."""
    package_declaration = regex(rb"(?!)")
    """Searched for in a file. Group 1 is the name of its package or namespace."""
    assignments_declare = False
    """Whether a plain assignment in a function makes a local variable."""
    has_overloads = False
    """Whether functions of one name exist side by side. Otherwise the last one wins."""
    groups_inherit = True
    """Whether a member of a group may override one of a base class."""
    compiled_files = NOTHING
    """Searched for in a path: what is loaded as its code without having one of its extensions."""
    fragment_prefix = b""
    """What must stand before a few lines of code so that they parse as a file."""

    def import_target(self, imported: Unit, folder: str) -> str:
        """The same for two imports of the same thing, from files in any folders."""
        return imported.text

    def is_standard_library(self, imported: Unit) -> bool:
        return False

    def files_loaded_by(self, line: str) -> list[str]:
        """The ends of the paths that a line of source may load without naming them in a string."""
        return []

    def twins(self, new_file: FileChange, project: Project) -> Iterable[str]:
        """The files that a new one would be loaded in place of. They need not exist."""
        return ()

    def new_file_signs(self, new_file: FileChange, project: Project) -> Iterable[Sign]:
        """What a new file does to the tools by its name alone."""
        return ()

    def edit_signs(self, edit: FileChange, project: Project) -> Iterable[Sign]:
        """What an edit to one of its files does to the tests in other files."""
        return ()

    # Assertions. The usual `assert…`, `expect(…)` and `should` are known in every language.

    assertions = NOTHING
    """Further calls that assert, by their dotted names."""
    assertion_libraries: Set[str] = frozenset()
    """Objects of which every method asserts."""
    assertion_owners: Set[str] = frozenset()
    """Further objects that only lend their assertions, and are not what those are about."""
    matchers: ClassVar[Mapping[str, str]] = {}
    """The relation of each further matcher, by its stem. See `Assertion` in the guards."""
    failures = NOTHING
    """Further calls that fail a test outright, by their dotted names."""
    asserts_membership = False
    """Whether "contains" is written with the collection last, as in `assert code in ALLOWED`."""

    def assertion_arguments(self, name: str, arguments: Operands) -> Operands:
        """Without those that only hand over the test, or word its failure."""
        return arguments

    def compared(self, operands: Operands, *, is_chained: bool) -> Operands:
        """Of the operands of a comparing assertion, the actual and the expected value."""
        return operands[:2]

    def has_tolerance(self, operands: Operands) -> bool:
        """Whether the third operand of a comparing assertion is a distance that it allows."""
        return False

    # Skips, and what else test code does. Calls go by their dotted names.

    skips = NOTHING
    """What skips a test, or expects it to fail."""
    skipping_marks = NOTHING
    """The start of such a mark, where the outline has only its text."""
    focuses = NOTHING
    switches_off = NOTHING
    """Searched for in set-up code: what keeps the tests around it from running."""
    runner_hooks: tuple[str, ...] = ()
    """The starts of the names of hooks that are the runner's settings, and hold no test's values."""
    patches = NOTHING
    """Searched for in a call's name: what replaces other code, beside `eval` and `exec`."""
    prints = NOTHING
    subtests = NOTHING
    takes_a_table = NOTHING
    """The last names of calls whose lists are tables of cases."""
    wildcards = regex(r"ANY|[aA]nything|any([A-Z]\w*)?|(object|array|string)(Containing|Matching)|approx|closeTo")
    """The names that stand in an expected value for a whole class of values."""

    def count_skips(self, trees: Iterable[SyntaxTree]) -> int:
        """How often the code says that a test is skipped, or expected to fail."""
        parts = (part for tree in trees for part in walk(tree) if part.children or part.kind == "mark")
        return sum(map(self.is_skip, parts))

    def count_focuses(self, tree: SyntaxTree) -> int:
        if self.focuses is NOTHING:
            return 0
        return sum(self.focuses.fullmatch(dotted(call.children[0])) is not None for call in calls_in(tree))

    def is_skip(self, tree: SyntaxTree) -> bool:
        """Whether this very node says that a test is skipped, or expected to fail."""
        if tree.kind == "mark" and tree.text:
            return self.skipping_marks.match(tree.text) is not None
        if tree.kind == "mark" and _QUARANTINE.fullmatch(" ".join(words_in(tree))):
            return True
        is_called = tree.kind == "call" or (tree.kind == "mark" and tree.children and tree.children[0].kind != "call")
        if is_called and _NAMED_AS_A_SKIP.fullmatch(dotted(tree.children[0]).removeprefix("pytest.")):
            return True
        if tree.kind == "member":
            name = dotted(tree)
        elif tree.kind in ("call", "mark", "throw") and tree.children and tree.children[0].kind == "name":
            name = tree.children[0].text
        else:
            return False
        return bool(self.skips.fullmatch(name) or _PLAIN_SKIP.fullmatch(name))

    # Settings. Lists of files are patterns as in `.gitignore`, between white space.

    settings_files = ""
    """Files that belong to a test runner or a linter as a whole."""
    set_up_files = ""
    """Files that a runner loads ahead of the tests."""
    shared_settings: ClassVar[Mapping[str, Callable[[str], Sections]]] = {}
    """For the pattern of a file's name, what picks the sections from its text. It may raise ValueError."""
    runner_settings = NOTHING
    """The names of the files that may hold a test runner's settings, as opposed to a linter's."""
    settings_off = NOTHING
    """Searched for in those: what skips tests or ignores their failures."""
    runner_commands = ""
    """A verbose pattern of the words that start a test runner in a script."""
    installed_runners = NOTHING
    """Searched for in a path: where a package manager puts test runners."""
    set_up_key: re.Pattern[str] = NOTHING
    """Searched for in `set_up_named_in`: a key that names further set-up files. Group 1 is its value."""
    set_up_named_in: Sequence[str] = ()
    directives = Directives()

    def set_up_spelling(self, stem: str) -> str:
        """How settings name the file whose path is `stem` and an extension."""
        return stem

    def excluded_by(self, name: str, settings: str) -> list[str]:
        """The values with which the runner's settings file `name` leaves tests out."""
        return []

    def included_by(self, name: str, settings: str) -> list[str]:
        """The values with which it says where tests are."""
        return []
