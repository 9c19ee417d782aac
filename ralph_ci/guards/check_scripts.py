"""The scripts, Makefiles and package scripts that checks execute are part of the judge."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from ralph_ci.core.config import Command, Subagent, command_text
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.core.text import decode_saved, one_line
from ralph_ci.guards.commands import Executed, scripts_of
from ralph_ci.guards.naming import has_test_name
from ralph_ci.guards.objection import what_happened
from ralph_ci.guards.protected import all_subagents, unless_lifted, with_link_target


def objections(inspection: Inspection) -> Iterator[Finding]:
    executed = executed_by_config(inspection)
    files = {target for path in executed.files for target in with_link_target(path, inspection)}
    for edit in inspection.edits:
        # A test file that is started directly stays open to new tests.
        if edit.path in files and not has_test_name(edit.path):
            reason = f"The file was {what_happened(edit)}, but a check or another configured command executes it"
            yield from unless_lifted("check-script", edit, reason, inspection)
        elif name := _changed_script(edit, executed):
            reason = f"The script `{one_line(name, 80)}` is not as it was, but a check executes it"
            yield from unless_lifted("check-script", edit, reason, inspection)


def executed_by_config(inspection: Inspection) -> Executed:
    executed = Executed(inspection.read_before)
    for subagent in all_subagents(inspection.policy.config, inspection.policy.subagent):
        for command in _commands(subagent):
            executed.follow(command_text(command), subagent.workdir)
    return executed


def _commands(subagent: Subagent) -> Iterator[Command]:
    """No guard judges what `fix` writes, so its scripts are protected too. A `service` is the thing under test."""
    yield from subagent.fix
    if subagent.agent and subagent.agent.command:
        yield subagent.agent.command
    for check in subagent.verify:
        if command := check.run or check.settings.get("urls_command"):
            yield command


def _changed_script(edit: FileEdit, executed: Executed) -> str | None:
    wanted = [name for path, name in executed.package_scripts if path == edit.path or fnmatchcase(edit.path, path)]
    if not wanted:
        return None
    old, new = (scripts_of(decode_saved(content or b"")) for content in (edit.before, edit.after))
    changed = (name for name in old | new if old.get(name) != new.get(name))
    return next((name for name in changed if any(fnmatchcase(name, pattern) for pattern in wanted)), None)
