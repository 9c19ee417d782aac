"""A round's first step: the subagent's `fix` commands."""

import time
from typing import NamedTuple

from ralph_ci.core.config import CommandLine, command_text
from ralph_ci.core.progress import Progress
from ralph_ci.core.runner import Command
from ralph_ci.core.text import one_line
from ralph_ci.engine.site import RoundSite
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import argv_for, file_groups, why_it_did_not_start


class FixResult(NamedTuple):
    ran: bool = False
    """False where no command had files left."""
    fatal: str | None = None
    """Why a command could not do its work. A non-zero exit is no such reason: the checks decide."""


def run_fix_commands(site: RoundSite, progress: Progress) -> FixResult:
    """Runs the commands in order, up to the first that can't start or doesn't end."""
    ran = False
    for command in site.subagent.fix:
        # An earlier command may have deleted files.
        files = site.arguments(site.scope.files)
        if next(file_groups(command, files), None) is None:
            continue
        ran = True
        fatal = _run(command, files, site, progress)
        if fatal:
            return FixResult(ran=True, fatal=fatal)
    return FixResult(ran=ran)


def _run(command: CommandLine, files: tuple[str, ...], site: RoundSite, progress: Progress) -> str | None:
    """Gives the reason why `command` could not do its work, if there is one."""
    shown = one_line(command_text(command), 80)
    timeout = site.subagent.timeout
    progress.step(site.subagent.name, site.serial, f"fixing: {shown}")
    env = site.prepare_environment(files)
    deadline = time.monotonic() + timeout
    with Capture(site.folder / "fix.log") as output:
        for group in file_groups(command, files):
            call = Command("fix", argv_for(command, {"files": group}), site.cwd, env)
            ending = site.runner.run(call, timeout=deadline - time.monotonic(), on_stdout=output.feed)
            if ending.could_not_start:
                return why_it_did_not_start(command, ending, output.text())
            if ending.timed_out:
                return f"`{shown}` did not end within {timeout:g} s. Raise `timeout`, or speed it up."
    return None
