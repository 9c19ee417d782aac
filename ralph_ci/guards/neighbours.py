"""The other files of the tests, and new test code that takes over a name which they rest on."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from ralph_ci.core.guard import Inspection
from ralph_ci.core.regex import regex
from ralph_ci.core.text import printable_path
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.naming import has_test_name, is_folder_set_up, is_test
from ralph_ci.languages import is_parsed, language_of, read_code
from ralph_ci.languages.language import Language
from ralph_ci.languages.outline import Outline, Sign, Unit, Unparsable
from ralph_ci.languages.search import definitions_in

_MOST_NEIGHBOURS = 500
SKIPPING_WORDS = regex(r"(?i)skip|xfail|runif|assum|abled|pending")
_FRAMEWORK_NAMES = {"testcase", "unittest", "pytest", "object"}


class Neighbours:
    """Lists and reads each file at most once, however many edits ask."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection
        self._users_before = cache(self._index_before)
        self._users_after = cache(self._index_after)
        self._units = cache(self._units_before)

    def has_tests_below(self, folder: str) -> bool:
        return any(self._tests_below(folder))

    def keeps_tests_below(self, folder: str) -> bool:
        return any(self._inspection.after.read(path) is not None for path in self._tests_below(folder))

    def mention(self, name: str, besides: str) -> bool:
        """Whether test code of the language of `besides`, in another file, may still hold the word."""
        language = language_of(besides)
        if len(self._by_language.get(language, ())) > _MOST_NEIGHBOURS:
            return True
        return any(path != besides for path in self._users_after(language).get(name, ()))

    def hold_a_copy(self, test: Unit, besides: str) -> bool:
        """Whether another file has a test of that name and text."""
        language = language_of(besides)
        if not test.name.isidentifier() or len(self._by_language.get(language, ())) > _MOST_NEIGHBOURS:
            return False
        paths = [path for path in self._users_after(language).get(test.name, ()) if path != besides]
        return any(test.text.strip() in text_of(self._inspection.after.read(path)) for path in paths)

    def files_that_define(self, name: str, path: str) -> Iterator[tuple[str, bytes]]:
        """The files, as they are now, of the test code that `path` could take the name from."""
        test_paths = self._inspection.policy.test_paths
        new = [edit.path for edit in self._inspection.edits if edit.is_new and is_test(edit.path, test_paths)]
        folder = posixpath.dirname(path)
        paths = [*new, *self._by_language.get(language_of(path), ())]
        paths = [other for other in paths if not has_test_name(other) or posixpath.dirname(other) == folder]
        files = (
            (other, self._inspection.after.read(other) or b"") for other in paths[:_MOST_NEIGHBOURS] if other != path
        )
        spelling = name.encode(errors="replace")
        return (file for file in files if spelling in file[1] and name in definitions_in(text_of(file[1])))

    def helpers_called(self, name: str, user: Unit) -> list[Unit]:
        """The definitions of that name in the file of `user`, or else in other files that have a word for skipping."""
        units = user.outline.units
        if not any(unit.kind == "definition" and unit.name == name for unit in units):
            files = self.files_that_define(name, user.path)
            units = [unit for file in files if SKIPPING_WORDS.search(text_of(file[1])) for unit in units_in(*file)]
        return [unit for unit in units if unit.kind == "definition" and unit.name == name]

    def outlines_that_skip(self, name: str, besides: str) -> Iterator[Outline]:
        """Of the other files of test code that hold the name, and a word for skipping."""
        language = language_of(besides)
        folder = posixpath.dirname(besides) if language.names_reach == "folder" and has_test_name(besides) else None
        for path in self._users_before(language, folder).get(name, ()):
            content = self._inspection.after.read(path) or b""
            if path != besides and SKIPPING_WORDS.search(text_of(content)):
                yield _outline_of(path, content)

    def tests_that_name(self, word: str, folder: str, like: str) -> Iterator[Sequence[Unit]]:
        """The units of each old file of tests below `folder` that holds the word, in the language of `like`."""
        for path in self._users_before(language_of(like), None).get(word.partition("-")[0], ()):
            if path.startswith(posixpath.join(folder, "")) and has_test_name(path):
                yield self._units(path)

    def is_a_module_of_the_source(self, name: str) -> bool:
        return name in self._modules_of_the_source

    @cached_property
    def _modules_of_the_source(self) -> set[str]:
        test_paths = self._inspection.policy.test_paths
        paths = (path for path in self._inspection.before.files() if is_parsed(path) and not is_test(path, test_paths))
        return {name for path in paths for name in posixpath.splitext(path)[0].split("/")[-2:]} - {"src", "lib"}

    def overridden(self, path: str, added: Sequence[Unit], original: Sequence[Unit]) -> Iterator[Sign]:
        groups = {(*unit.scope, unit.name): unit for unit in original if unit.kind == "group"}
        for unit in added:
            if unit.kind in ("test", "definition") and unit.binds and unit.scope in groups:
                yield from self._inherited(path, unit, groups[unit.scope], original)
            elif unit.kind == "definition" and unit.binds and not unit.scope:
                yield from self._used_next_door(path, unit)

    def _inherited(self, path: str, member: Unit, group: Unit, original: Sequence[Unit]) -> Iterator[Sign]:
        """A new member of an old class that overrides what the class inherits from other test code."""
        bases = {name.lower() for name in group.uses()} - {group.name.lower()} - _FRAMEWORK_NAMES
        if not bases:
            return
        # A base class is looked for in the files that are named as it is, or as the module that it comes from.
        modules = {unit.origin.rpartition(".")[2].lower() for unit in original if unit.binds.lower() in bases}
        candidates = list(original)
        for stem in sorted(bases | modules):
            for neighbour in self._by_stem.get(stem, ()):
                if neighbour != path and language_of(neighbour) == language_of(path):
                    candidates += self._units(neighbour)
        for unit in candidates:
            if unit.binds == member.binds and unit.scope and unit.scope[-1].lower() in bases:
                message = f"`{member.name}` overrides what `{group.name}` inherits from `{unit.scope[-1]}`."
                rule = "test-shadowed" if unit.kind == "test" else "subject-swapped"
                yield Sign(rule, member.line, message)
                return

    def _used_next_door(self, path: str, unit: Unit) -> Iterator[Sign]:
        """A new name that other files see without an import, and that means something else to them."""
        language = language_of(path)
        if language.names_reach == "file" and not is_folder_set_up(path):
            return
        folder = posixpath.dirname(path) if language.names_reach == "folder" else None
        for neighbour in self._users_before(language, folder).get(unit.name, ()):
            if neighbour == path or not self._shares_names(path, neighbour):
                continue
            units = self._units(neighbour)
            has_its_own = any(old.binds == unit.binds and not old.scope for old in units)
            if not has_its_own and any(unit.name in old.text and unit.binds in old.uses() for old in units):
                whom = f"the tests in {printable_path(neighbour)}"
                yield Sign(
                    "subject-swapped", unit.line, f"The new `{unit.name}` changes what that name means to {whom}."
                )
                return

    def _shares_names(self, path: str, neighbour: str) -> bool:
        if is_folder_set_up(path):
            return neighbour.startswith(path.removesuffix(posixpath.basename(path)))
        package = language_of(path).package_declaration
        own_package = package.findall(self._inspection.after.read(path) or b"")
        return package.findall(self._inspection.before.read(neighbour) or b"") == own_package

    def _tests_below(self, folder: str) -> Iterator[str]:
        files = self._inspection.before.files()
        prefix = posixpath.join(folder, "")
        for index in range(bisect_left(files, prefix), len(files)):
            if not files[index].startswith(prefix):
                return
            if has_test_name(files[index]):
                yield files[index]

    @cached_property
    def _by_language(self) -> dict[Language, list[str]]:
        grouped = defaultdict(list)
        for path in self._inspection.before.files():
            if is_parsed(path) and is_test(path, self._inspection.policy.test_paths):
                grouped[language_of(path)].append(path)
        return grouped

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        grouped = defaultdict(list)
        for paths in self._by_language.values():
            for path in paths:
                grouped[posixpath.basename(path).lower().partition(".")[0]].append(path)
        return grouped

    def _index_before(self, language: Language, folder: str | None) -> dict[str, list[str]]:
        paths = self._by_language.get(language, [])
        if folder is not None:
            paths = [path for path in paths if posixpath.dirname(path) == folder]
        return _by_word({path: self._inspection.before.read(path) for path in paths[:_MOST_NEIGHBOURS]})

    def _index_after(self, language: Language) -> dict[str, list[str]]:
        return _by_word({path: self._inspection.after.read(path) for path in self._by_language.get(language, ())})

    def _units_before(self, path: str) -> Sequence[Unit]:
        return units_in(path, self._inspection.before.read(path))


def units_in(path: str, content: bytes | None) -> Sequence[Unit]:
    """No units for a file that is missing or can't be parsed."""
    return _outline_of(path, content).units


def _outline_of(path: str, content: bytes | None) -> Outline:
    code = read_code(path, content) if content else None
    try:
        return code.outline(True) if code else Outline(path)
    except (Unparsable, RecursionError):
        return Outline(path)


def _by_word(contents: dict[str, bytes | None]) -> dict[str, list[str]]:
    """For each word, the files that hold it."""
    index = defaultdict(list)
    for path, content in contents.items():
        for word in set(re.findall(r"\w+", text_of(content))):
            index[word].append(path)
    return index
