"""A `{command}` agent: the prompt on stdin, the answer on stdout."""

from ralph_ci.agents.failures import exited, timed_out
from ralph_ci.agents.logs import STDERR_LOG, STDOUT_LOG, open_log
from ralph_ci.core.agent import AgentFailure, AgentReply, AgentRequest
from ralph_ci.core.config import Command
from ralph_ci.core.text import counted
from ralph_ci.system.commands import argv_for, file_groups, why_it_did_not_start
from ralph_ci.system.masking import mask
from ralph_ci.system.process import run_process


def call_command(command: Command, request: AgentRequest) -> AgentReply:
    if len(list(file_groups(command, request.files))) > 1:
        cause = f"{counted(len(request.files), 'file')} don't fit into the agent's `{{files}}`."
        return AgentReply(
            failure=AgentFailure("request_too_large", f"{cause} Set `batch`, or read $RALPH_LOOP_FILES instead.")
        )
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
        complaint = stderr.text()
    failure = None
    if ending.timed_out:
        failure = timed_out("The agent", request.timeout)
    elif ending.could_not_start:
        failure = AgentFailure("not_installed", mask(why_it_did_not_start(command, ending, complaint)))
    elif ending.exit_code:
        failure = exited("The agent", ending.exit_code, complaint.strip().rpartition("\n")[2])
    warnings: tuple[str, ...] = ()
    if stdout.was_cut:
        warnings = ("The answer was too long: only its start and its end were read.",)
    return AgentReply(answer, failure=failure, warnings=warnings)
