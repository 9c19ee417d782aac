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
        if is_test(edit.path, inspection.policy.config.test_paths):
            signs = _of_test_file(edit, inspection)
        elif language_of(edit.path) == "rust" and not edit.opaque:
            signs = _of_code(edit, inspection, whole_file=False)
        else:
            continue
        for sign in dict.fromkeys(islice(signs, _MOST_PER_FILE)):
            yield objection(sign.rule, edit, sign.message, sign.line)


def _of_test_file(edit: FileEdit, inspection: Inspection) -> Iterable[Sign]:
    is_old = edit.original is not None and edit.before is not None
    is_data = is_sample(edit.path, inspection.policy.config.test_paths)
    is_code = language_of(edit.path) is not None and not is_data
    if inspection.policy.subagent.tests == "locked":
        return [_locked(edit)]
    if edit.after is None:
        if not is_old:
            return []
        return [Sign("test-removed", 1, "A file of the tests was deleted or renamed.")]
    if (is_old or is_code) and (edit.opaque or ((edit.is_link or edit.was_link) and _differs(edit))):
        return [Sign("test-unreadable", 1, "A file of the tests that is a link, or huge, can't be checked.")]
    if edit.after in (edit.before, edit.original):
        return []
    if is_code:
        return _of_code(edit, inspection, whole_file=True)
    if is_old:
        is_code = is_code_of_another_language(edit.path) and not is_data
        if is_code:
            return additions.to_code(edit, "")
        return additions.to_data(edit)
    # A new test could import a new sample, though a sample need not parse.
    signs: Iterable[Sign] = ()
    if language_of(edit.path) not in (None, "go", "rust"):
        signs = _of_code(edit, inspection, whole_file=True)
    return (sign for sign in signs if sign.rule != "test-unreadable")


def _differs(edit: FileEdit) -> bool:
    return (edit.before, edit.was_link) != (edit.after, edit.is_link)


def _locked(edit: FileEdit) -> Sign:
    message = f"A test was {what_happened(edit)}, but tests are locked. With `tests: guard`, new ones are welcome."
    return Sign("tests-locked", 0, message)


def _of_code(edit: FileEdit, inspection: Inspection, whole_file: bool) -> Iterator[Sign]:
    """Unless `whole_file`, the file is source with tests of its own inside."""
    try:
        before, after = (_outline(edit.path, content, whole_file) for content in (edit.before, edit.after))
        if edit.original is not None and before.faults != after.faults:
            raise Unparsable("its syntax errors are not the same as before")
        if edit.original == edit.before:
            original = before
        else:
            original = _original(edit, whole_file) or before
        if inspection.policy.subagent.tests == "locked" and (
            new_units(before.units, after.units) or new_units(after.units, before.units)
        ):
            yield _locked(edit)
            return
        yield from compare(original.units, before.units, after.units, heads_tests=_heads_tests(edit.path, inspection))
        yield from neighbours.overridden(edit.path, new_units(before.units, after.units), original.units, inspection)
    except Unparsable as error:
        yield from (sign._replace(line=error.line or sign.line) for sign in additions.to_code(edit, str(error)))
    except RecursionError:
        yield from additions.to_code(edit, "it is nested too deeply")


def _heads_tests(path: str, inspection: Inspection) -> bool:
    if not path.endswith("/__init__.py"):
        return False
    package = path.removesuffix("__init__.py")
    return any(other.startswith(package) and has_test_name(other) for other in inspection.all_files())


def _outline(path: str, content: bytes | None, whole_file: bool) -> Outline:
    if content is None:
        code = None
    else:
        code = read_code(path, content)
    if code:
        return code.outline(whole_file)
    return Outline([])


def _original(edit: FileEdit, whole_file: bool) -> Outline | None:
    try:
        return _outline(edit.path, edit.original, whole_file)
    except Unparsable:
        return None
