"""The scripts, Makefiles and package scripts that checks execute are part of the judge."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase, translate

from ralph_ci.core.grades import Graded
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.text import one_line
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import text_of, what_happened
from ralph_ci.guards.naming import has_test_name
from ralph_ci.guards.protected_files import unless_lifted, with_link_target
from ralph_ci.guards.scripts.commands import Executed, executed_by_commands, scripts_of
from ralph_ci.guards.scripts.makefiles import has_rule, recipe_lines
from ralph_ci.guards.settings.narrowing import script_narrowing


def objections(inspection: Inspection) -> Iterator[Graded]:
    executed = executed_by_commands(inspection)
    files: set[str] = set()
    for path in executed.files:
        files |= with_link_target(path, inspection)

    for edit in inspection.edits:
        # A test file that is started directly stays open to new tests.
        if edit.path in files and not has_test_name(edit.path):
            reason = f"The file was {what_happened(edit)}, but a check or another configured command executes it"
            narrowing = _narrowing_of_file(edit, executed)
        elif names := _changed_scripts(edit, executed):
            reason = f"The script `{one_line(names[0], 80)}` is not as it was, but a check executes it"
            narrowing = _narrowing_of_package(edit, names)
        else:
            continue
        if narrowing:
            reason += f", and it {narrowing}"
        for objection in unless_lifted("check-script", edit, reason, inspection.policy):
            if narrowing:
                objection = objection._replace(grade="weakened", kind="script narrowed", in_doubt=False)
            yield objection


def reach(inspection: Inspection) -> Iterator[Place]:
    executed = executed_by_commands(inspection)
    for path in executed.files:
        yield from with_link_target(path, inspection)
    for manifest in {manifest for manifest, _ in executed.package_scripts}:
        yield from (manifest, re.compile(rf"\A{translate(manifest)}"))


def _changed_scripts(edit: FileChange, executed: Executed) -> list[str]:
    """The package scripts that the edit changed and a command executes."""
    name_patterns = []
    for manifest, name_pattern in executed.package_scripts:
        if manifest == edit.path or fnmatchcase(edit.path, manifest):
            name_patterns.append(name_pattern)
    if not name_patterns:
        return []
    old = scripts_of(text_of(edit.before))
    new = scripts_of(text_of(edit.after))
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    return [name for name in changed if any(fnmatchcase(name, pattern) for pattern in name_patterns)]


def _narrowing_of_file(edit: FileChange, executed: Executed) -> str | None:
    # Without its file a check fails aloud.
    if edit.before is None or edit.after is None or edit.opaque:
        return None
    old = text_of(edit.before).replace("\r\n", "\n")
    new = text_of(edit.after).replace("\r\n", "\n")
    if edit.path in executed.shell_scripts:
        return script_narrowing(old, new)
    if edit.path not in executed.targets:
        return None
    targets = executed.targets[edit.path]
    if not any(has_rule(old, target) for target in targets) and targets:
        return None
    if has_rule(old, "test") and not has_rule(new, "test"):
        return None
    return script_narrowing(_recipes(old, targets), _recipes(new, targets))


def _recipes(makefile: str, targets: list[str]) -> str:
    """As a shell script, in which a line that starts with `-` goes on after a failure."""
    makefile = re.sub(r"(?m)^\t@?-(.*)", "\t\\1 || true", makefile.replace("\\\n", " "))
    return "\n".join(recipe_lines(makefile, targets))


def _narrowing_of_package(edit: FileChange, names: list[str]) -> str | None:
    old = scripts_of(text_of(edit.before))
    new = scripts_of(text_of(edit.after))
    for name in names:
        if name not in old or name not in new or name.startswith(("pre", "post")):
            continue
        if narrowing := script_narrowing(str(old[name]), str(new[name])):
            return narrowing
    return None
