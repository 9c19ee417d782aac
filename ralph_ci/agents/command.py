"""A `{command}` agent: the prompt on stdin, the answer on stdout."""

import errno
import os

from ralph_ci.agents.failures import STDERR_LOG, STDOUT_LOG, exited, timed_out
from ralph_ci.core.agent import AgentFailure, AgentReply, AgentRequest
from ralph_ci.core.config import CommandLine, uses_placeholder
from ralph_ci.core.runner import Command, ProcessExit
from ralph_ci.core.text import counted
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import argv_for, file_groups, why_it_did_not_start


def call_command(line: CommandLine, request: AgentRequest) -> AgentReply:
    if len(list(file_groups(line, request.files))) > 1:
        return AgentReply(failure=_too_many_files(request))
    argv = argv_for(line, {"files": request.files})
    command = Command("agent", argv, request.cwd, {**request.env, **request.spec.env}, stdin=request.prompt_file)
    with Capture(request.log_dir / STDOUT_LOG) as stdout, Capture(request.log_dir / STDERR_LOG) as stderr:
        ending = request.runner.run(command, timeout=request.timeout, on_stdout=stdout.feed, on_stderr=stderr.feed)
    warnings = ("The answer was too long: only its start and its end were read.",) if stdout.was_cut else ()
    return AgentReply(stdout.text(), failure=_failure(line, request, ending, stderr.text()), warnings=warnings)


def _failure(line: CommandLine, request: AgentRequest, ending: ProcessExit, stderr: str) -> AgentFailure | None:
    last_line = stderr.strip().rpartition("\n")[2]
    if ending.timed_out:
        return timed_out("The agent", request.timeout)
    if ending.could_not_start:
        # Files that fit once may not fit where the command repeats them.
        if uses_placeholder(line, "files") and os.strerror(errno.E2BIG) in last_line:
            return _too_many_files(request)
        return AgentFailure("not_installed", why_it_did_not_start(line, ending, stderr))
    if ending.refusal:
        return AgentFailure("fatal", f"The agent failed. {ending.refusal}")
    if ending.exit_code:
        return exited("The agent", ending.exit_code, last_line)
    return None


def _too_many_files(request: AgentRequest) -> AgentFailure:
    cause = f"{counted(len(request.files), 'file')} don't fit into the agent's `{{files}}`."
    return AgentFailure("request_too_large", f"{cause} Set `batch`, or read $RALPH_LOOP_FILES instead.")
