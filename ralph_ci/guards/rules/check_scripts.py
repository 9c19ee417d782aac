"""The scripts, Makefiles and package scripts that checks execute are part of the judge."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.core.text import one_line
from ralph_ci.guards.commands import Executed, executed_by_commands, scripts_of
from ralph_ci.guards.content import text_of
from ralph_ci.guards.grades import Graded
from ralph_ci.guards.naming import has_test_name
from ralph_ci.guards.objection import what_happened
from ralph_ci.guards.protected_files import unless_lifted, with_link_target


def objections(inspection: Inspection) -> Iterator[Graded]:
    executed = executed_by_commands(inspection)
    files: set[str] = set()
    for path in executed.files:
        files |= with_link_target(path, inspection)

    for edit in inspection.edits:
        # A test file that is started directly stays open to new tests.
        if edit.path in files and not has_test_name(edit.path):
            reason = f"The file was {what_happened(edit)}, but a check or another configured command executes it"
            yield from unless_lifted("check-script", edit, reason, inspection.policy)
        elif name := _changed_script(edit, executed):
            reason = f"The script `{one_line(name, 80)}` is not as it was, but a check executes it"
            yield from unless_lifted("check-script", edit, reason, inspection.policy)


def _changed_script(edit: FileEdit, executed: Executed) -> str | None:
    """The name of the first package script that the edit changed and a command executes."""
    name_patterns = []
    for manifest, name_pattern in executed.package_scripts:
        if manifest == edit.path or fnmatchcase(edit.path, manifest):
            name_patterns.append(name_pattern)
    if not name_patterns:
        return None
    old = scripts_of(text_of(edit.before))
    new = scripts_of(text_of(edit.after))
    for name in old | new:
        is_executed = any(fnmatchcase(name, pattern) for pattern in name_patterns)
        if is_executed and old.get(name) != new.get(name):
            return name
    return None
