"""A `{command}` agent: the prompt on stdin, the answer on stdout."""

import errno
import os

from ralph_ci.agents.failures import exited, timed_out
from ralph_ci.agents.logs import STDERR_LOG, STDOUT_LOG, open_log
from ralph_ci.core.agent import AgentFailure, AgentReply, AgentRequest
from ralph_ci.core.config import Command, uses_placeholder
from ralph_ci.core.text import counted
from ralph_ci.system.commands import argv_for, file_groups, why_it_did_not_start
from ralph_ci.system.masking import mask
from ralph_ci.system.process import ProcessExit, run_process


def call_command(command: Command, request: AgentRequest) -> AgentReply:
    if len(list(file_groups(command, request.files))) > 1:
        return AgentReply(failure=_too_many_files(request))
    with open_log(request, STDOUT_LOG) as stdout, open_log(request, STDERR_LOG) as stderr:
        ending = run_process(
            argv_for(command, {"files": request.files}),
            cwd=request.cwd,
            env={**request.env, **request.spec.env},
            timeout=request.timeout,
            stdin=request.prompt_file,
            on_stdout=stdout.feed,
            on_stderr=stderr.feed,
        )
        answer = stdout.text()
        failure = _failure(command, request, ending, stderr.text())
    warnings: tuple[str, ...] = ()
    if stdout.was_cut:
        warnings = ("The answer was too long: only its start and its end were read.",)
    return AgentReply(answer, failure=failure, warnings=warnings)


def _failure(command: Command, request: AgentRequest, ending: ProcessExit, stderr: str) -> AgentFailure | None:
    last_line = stderr.strip().rpartition("\n")[2]
    if ending.timed_out:
        return timed_out("The agent", request.timeout)
    if ending.could_not_start:
        # Files that fit once may not fit where the command repeats them.
        if uses_placeholder(command, "files") and os.strerror(errno.E2BIG) in last_line:
            return _too_many_files(request)
        return AgentFailure("not_installed", mask(why_it_did_not_start(command, ending, stderr)))
    if ending.exit_code:
        return exited("The agent", ending.exit_code, last_line)
    return None


def _too_many_files(request: AgentRequest) -> AgentFailure:
    cause = f"{counted(len(request.files), 'file')} don't fit into the agent's `{{files}}`."
    return AgentFailure("request_too_large", f"{cause} Set `batch`, or read $RALPH_LOOP_FILES instead.")
