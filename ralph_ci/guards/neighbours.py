"""New test code that takes over a name which tests in other files rest on."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from ralph_ci.core.guard import Inspection
from ralph_ci.core.text import printable_path
from ralph_ci.guards.languages import language_of, read_code
from ralph_ci.guards.naming import is_test
from ralph_ci.guards.outline import Sign, Unit, Unparsable

_MOST_NEIGHBOURS = 500
_FRAMEWORK_NAMES = {"testcase", "unittest", "pytest", "object"}


def overridden(path: str, added: Sequence[Unit], original: Sequence[Unit], inspection: Inspection) -> Iterator[Sign]:
    groups = {(*unit.scope, unit.name): unit for unit in original if unit.kind == "group"}
    for unit in added:
        if unit.kind in ("test", "definition") and unit.binds and unit.scope in groups:
            yield from _inherited(path, unit, groups[unit.scope], original, inspection)
    # In Go a package's files share their names, and in PHP all files do.
    shared = [unit for unit in added if unit.kind == "definition" and unit.binds and not unit.scope]
    if shared and language_of(path) in ("go", "php"):
        yield from _used_next_door(path, shared, inspection)


def _inherited(
    path: str, member: Unit, group: Unit, original: Sequence[Unit], inspection: Inspection
) -> Iterator[Sign]:
    """A new member of an old class that overrides what the class inherits from other test code."""
    bases = {name.lower() for name in group.uses()} - {group.name.lower()} - _FRAMEWORK_NAMES
    if not bases:
        return
    # A base class is looked for in the files that are named as it is, or as the module that it comes from.
    modules = {unit.origin.rpartition(".")[2].lower() for unit in original if unit.binds.lower() in bases}
    candidates = list(original)
    for neighbour in _tests_like(path, inspection):
        stem = posixpath.basename(neighbour).lower().partition(".")[0]
        if stem in bases or stem in modules:
            candidates += _units(neighbour, [member.name], inspection)
    for unit in candidates:
        if unit.binds == member.binds and unit.scope and unit.scope[-1].lower() in bases:
            message = f"`{member.name}` overrides what `{group.name}` inherits from `{unit.scope[-1]}`."
            yield Sign("test-shadowed", member.line, message)
            return


def _used_next_door(path: str, added: Sequence[Unit], inspection: Inspection) -> Iterator[Sign]:
    neighbours = _tests_like(path, inspection)
    if language_of(path) == "go":
        neighbours = [neighbour for neighbour in neighbours if posixpath.dirname(neighbour) == posixpath.dirname(path)]
    own_package = _package(inspection.read_after(path))
    for neighbour in neighbours[:_MOST_NEIGHBOURS]:
        units = _units(neighbour, [unit.name for unit in added], inspection)
        if not units or _package(inspection.read_before(neighbour)) != own_package:
            continue
        bound = {unit.binds for unit in units if not unit.scope}
        for unit in added:
            if unit.binds not in bound and any(unit.name in old.text and unit.binds in old.uses() for old in units):
                message = (
                    f"The new `{unit.name}` changes what that name means to the tests in {printable_path(neighbour)}."
                )
                yield Sign("subject-swapped", unit.line, message)


def _package(content: bytes | None) -> list[bytes]:
    return re.findall(rb"(?m)(?:^|<\?php\s+)(?:package|namespace)\s+([\w\\]+)", content or b"")


def _tests_like(path: str, inspection: Inspection) -> list[str]:
    extension = posixpath.splitext(path)[1]
    return [
        neighbour
        for neighbour in inspection.all_files()
        if neighbour.endswith(extension) and neighbour != path and is_test(neighbour, inspection.policy.test_paths)
    ]


def _units(path: str, words: Sequence[str], inspection: Inspection) -> Sequence[Unit]:
    """The file's units before the edits. To spare the parser, none unless it holds one of `words`."""
    content = inspection.read_before(path) or b""
    any_word = b"|".join(re.escape(word.encode(errors="replace")) for word in words)
    if not re.search(rb"\b(%s)\b" % any_word, content):
        return []
    code = read_code(path, content)
    if code is None:
        return []
    try:
        return code.outline(True).units
    except Unparsable:
        return []
