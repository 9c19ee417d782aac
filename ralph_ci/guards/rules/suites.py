"""Tests may be added and reformatted, but what was there at the start of the run stays."""

from collections.abc import Iterable, Iterator
from itertools import islice

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.guards import additions, neighbours
from ralph_ci.guards.comparison import compare, new_units
from ralph_ci.guards.languages import language_of, read_code
from ralph_ci.guards.naming import has_test_name, is_code_of_another_language, is_sample, is_test
from ralph_ci.guards.objection import objection, what_happened
from ralph_ci.guards.outline import Outline, Sign, Unparsable

_MOST_PER_FILE = 10


def objections(inspection: Inspection) -> Iterator[Finding]:
    for edit in inspection.edits:
        if edit.hidden:
            continue
        if is_test(edit.path, inspection.policy.test_paths):
            signs = _of_test_file(edit, inspection)
        elif language_of(edit.path) == "rust" and not edit.opaque:
            signs = _of_code(edit, inspection, whole_file=False)
        else:
            continue
        for sign in dict.fromkeys(islice(signs, _MOST_PER_FILE)):
            yield objection(sign.rule, edit, sign.message, sign.line)


def _of_test_file(edit: FileEdit, inspection: Inspection) -> Iterable[Sign]:
    if inspection.policy.tests == "locked":
        return [_locked(edit)]
    is_old = edit.original is not None and edit.before is not None
    if edit.after is None:
        if is_old:
            return [Sign("test-removed", 1, "A file of the tests was deleted or renamed.")]
        return []

    is_data = is_sample(edit.path, inspection.policy.test_paths)
    is_parsed = language_of(edit.path) is not None and not is_data
    if (is_old or is_parsed) and _cannot_be_compared(edit):
        return [Sign("test-unreadable", 1, "A file of the tests that is a link, or huge, can't be checked.")]
    if edit.after in (edit.before, edit.original):
        return []
    if is_parsed:
        return _of_code(edit, inspection, whole_file=True)
    if not is_old:
        return _of_new_sample(edit, inspection)
    if is_code_of_another_language(edit.path) and not is_data:
        return additions.to_code(edit, "")
    return additions.to_data(edit)


def _cannot_be_compared(edit: FileEdit) -> bool:
    """Whether the file is huge, or a link that came, went or points elsewhere."""
    if edit.opaque or edit.is_link != edit.was_link:
        return True
    return edit.is_link and edit.before != edit.after


def _of_new_sample(edit: FileEdit, inspection: Inspection) -> Iterator[Sign]:
    """A new test could import a new sample, though a sample need not parse."""
    if language_of(edit.path) in (None, "go", "rust"):
        return
    for sign in _of_code(edit, inspection, whole_file=True):
        if sign.rule != "test-unreadable":
            yield sign


def _locked(edit: FileEdit) -> Sign:
    message = f"A test was {what_happened(edit)}, but tests are locked. With `tests: guard`, new ones are welcome."
    return Sign("tests-locked", 0, message)


def _of_code(edit: FileEdit, inspection: Inspection, whole_file: bool) -> Iterator[Sign]:
    """Unless `whole_file`, the file is source with tests of its own inside."""
    try:
        yield from _compare_outlines(edit, inspection, whole_file)
    except Unparsable as error:
        for sign in additions.to_code(edit, str(error)):
            yield sign._replace(line=error.line or sign.line)
    except RecursionError:
        yield from additions.to_code(edit, "it is nested too deeply")


def _compare_outlines(edit: FileEdit, inspection: Inspection, whole_file: bool) -> Iterator[Sign]:
    before = _outline(edit.path, edit.before, whole_file)
    after = _outline(edit.path, edit.after, whole_file)
    if edit.original is not None and before.faults != after.faults:
        raise Unparsable("its syntax errors are not the same as before")
    original = _original_outline(edit, before, whole_file)
    added = new_units(before.units, after.units)
    if inspection.policy.tests == "locked":
        removed = new_units(after.units, before.units)
        if added or removed:
            yield _locked(edit)
            return
    yield from compare(original.units, before.units, after.units, heads_tests=_heads_tests(edit.path, inspection))
    yield from neighbours.overridden(edit.path, added, original.units, inspection)


def _heads_tests(path: str, inspection: Inspection) -> bool:
    """Whether the file is the `__init__.py` of a package with tests, which runs ahead of them."""
    if not path.endswith("/__init__.py"):
        return False
    package = path.removesuffix("__init__.py")
    return any(file.startswith(package) and has_test_name(file) for file in inspection.all_files())


def _outline(path: str, content: bytes | None, whole_file: bool) -> Outline:
    if content is None:
        return Outline([])
    code = read_code(path, content)
    if code is None:
        return Outline([])
    return code.outline(whole_file)


def _original_outline(edit: FileEdit, before: Outline, whole_file: bool) -> Outline:
    """The file at the start of the run, or `before` if it could not be parsed then."""
    if edit.original == edit.before:
        return before
    try:
        return _outline(edit.path, edit.original, whole_file)
    except Unparsable:
        return before
