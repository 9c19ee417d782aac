"""One call of a preset's CLI: start it, follow its output, and judge how it ended."""

import tempfile
from pathlib import Path

from ralph_ci.agents.failures import (
    STDERR_LOG,
    STDOUT_LOG,
    cause_of,
    exited,
    explain,
    refused_arguments,
    timed_out,
    usage_complaint,
)
from ralph_ci.agents.preset import Launch, Preset, find_cli, state_paths, version_of, why_missing
from ralph_ci.agents.transcript import Cause, CliError, describe_tool_call
from ralph_ci.agents.watch import Watch
from ralph_ci.core.agent import AgentFailure, AgentReply, AgentRequest
from ralph_ci.core.masking import mask
from ralph_ci.core.runner import Command, ProcessExit, Sink
from ralph_ci.core.text import one_line
from ralph_ci.system.capture import Capture, LineSplitter

# What Cursor's and Claude's subagent files give as `model`. Any preset may be asked to run such a file.
_MODEL_NICKNAMES = frozenset({"fast", "haiku", "sonnet", "opus"})


def call_preset(preset: Preset, request: AgentRequest) -> AgentReply:
    program = find_cli(preset, request.spec, request.root, {**request.env, **request.spec.env})
    if program is None:
        return AgentReply(tokens=0, failure=AgentFailure("not_installed", why_missing(preset, request.spec)))
    call = _Call(preset, program, request)
    reply = call.reply()
    if without_flag := call.refused_flag:
        call = _Call(preset, program, request, without_flag)
        reply = call.reply()
    refused_at_once = call.cause == "request" and reply.tokens == 0
    if not refused_at_once or request.spec.model not in _MODEL_NICKNAMES:
        return reply
    reply = _Call(preset, program, request._replace(spec=request.spec._replace(model=None)), without_flag).reply()
    warning = f"{preset.name} has no model `{request.spec.model}`, and used its default."
    return reply if reply.failure else reply._replace(warnings=(*reply.warnings, warning))


class _Call:
    def __init__(self, preset: Preset, program: str, request: AgentRequest, without_flag: str | None = None) -> None:
        self._preset = preset
        self._program = program
        self._request = request
        self._transcript = preset.transcript(self._report_tool)
        self._watch = Watch(self._transcript, request.token_cap, request.in_hook)
        self._activity_log = Capture(request.log_dir / "agent-activity.log")
        self._optional_flag: str | None = None
        self._without_flag = without_flag
        self.cause: Cause | None = None
        self.refused_flag: str | None = None
        """The launch's optional flag, if that is why the CLI ended."""

    def reply(self) -> AgentReply:
        transcript = self._transcript
        with self._activity_log, tempfile.TemporaryDirectory(prefix="ralph-ci-agent-") as scratch:
            ending = self._run(Path(scratch))
            transcript.close(ending.exit_code, Path(scratch))
        failure = self._failure(ending)
        return AgentReply(
            answer=transcript.answer,
            tokens=self._tokens(failure),
            cost=transcript.cost or None,
            failure=failure,
            warnings=self._warnings(),
        )

    def _tokens(self, failure: AgentFailure | None) -> int | None:
        """0 where the call is known to have cost nothing; None where its usage is unknown."""
        if self._transcript.tokens:
            return self._transcript.tokens
        was_refused = failure is not None and failure.kind not in ("timed_out", "failed")
        return 0 if was_refused and not self._transcript.model_spoke else None

    def _run(self, scratch: Path) -> ProcessExit:
        request = self._request
        transcript = self._transcript
        launch = self._preset.launch(request, scratch)
        prompt_file = scratch / "prompt.md"
        prompt_file.write_text(_prompt(request, launch), "utf-8")
        self._optional_flag = launch.optional_flag
        argv = [self._program, *launch.arguments]
        if self._without_flag:
            argv.remove(self._without_flag)
        if request.spec.model:
            argv += ["--model", request.spec.model]
        argv += request.spec.args
        variables = {**request.env, **launch.env, **request.spec.env}
        env = {name: value for name, value in variables.items() if value is not None}
        writes = [scratch, *state_paths(self._preset, env)]
        stdout = LineSplitter(self._read_stdout, transcript.lost_a_line)
        stderr = LineSplitter(lambda line: transcript.read_stderr(mask(line)))  # it keeps only a line's start
        with Capture(request.log_dir / STDOUT_LOG) as stdout_log, Capture(request.log_dir / STDERR_LOG) as stderr_log:
            ending = request.runner.run(
                Command("agent", argv, request.cwd, env, writes, stdin=prompt_file),
                timeout=request.timeout,
                on_stdout=_to_both(stdout_log, stdout),
                on_stderr=_to_both(stderr_log, stderr),
                should_stop=self._watch.should_stop,
            )
        stdout.end_line()
        stderr.end_line()
        return ending

    def _read_stdout(self, line: str) -> None:
        before = self._transcript.tokens
        self._transcript.read_stdout(line)
        if self._transcript.tokens > before:
            self._request.on_tokens(self._transcript.tokens)

    def _report_tool(self, tool: str, arguments: object) -> None:
        line = one_line(describe_tool_call(tool, arguments, self._request.root), 200)
        self._activity_log.feed(f"{line}\n".encode())
        self._request.on_activity(line)

    def _failure(self, ending: ProcessExit) -> AgentFailure | None:
        name = self._preset.name
        transcript = self._transcript
        if transcript.error:
            return self._explain(transcript.error)
        if transcript.finished and not (ending.exit_code and transcript.exit_code_counts):
            return None
        if self._watch.reason == "over_budget":
            spent = f"{name} was ended after {transcript.tokens:,} tokens in one call, far past the budget."
            return AgentFailure("over_budget", f"{spent} Raise `tokens`, or lower `batch`.")
        if transcript.setback and not ending.timed_out:
            return self._explain(transcript.setback.latest, "busy")  # the CLI took it for something that passes
        if ending.exit_code is None:
            return timed_out(name, self._request.timeout)
        if ending.refusal and not transcript.model_spoke:  # later it may be a tool's, which the model has dealt with
            return AgentFailure("fatal", f"{name} failed. {ending.refusal}")
        return self._failure_from_stderr(ending.exit_code, ending.could_not_start)

    def _failure_from_stderr(self, exit_code: int, could_not_start: bool) -> AgentFailure:
        preset = self._preset
        request = self._request
        lines = [line for line in self._transcript.last_stderr if line.strip()]
        last = lines[-1] if lines else ""
        if self._transcript.model_spoke:
            lines = lines[-1:]  # the earlier ones may quote the model's tool calls
        elif could_not_start:
            message = f"{preset.name} could not start: {one_line(last)}. Install it again: {preset.install}"
            return AgentFailure("not_installed", message)
        elif complaint := usage_complaint(lines):
            if self._optional_flag and self._optional_flag in complaint:
                self.refused_flag = self._optional_flag
            env = {**request.env, **request.spec.env}
            version = version_of(request.runner, preset, self._program, request.cwd, env)
            return refused_arguments(preset, version, complaint)
        for line in lines:
            error = CliError(line)
            if cause_of(error):
                return self._explain(error)
        if exit_code == 0:
            return self._explain(CliError("it ended without a final answer"))
        return exited(preset.name, exit_code, last)

    def _explain(self, error: CliError, otherwise: Cause | None = None) -> AgentFailure:
        self.cause = cause_of(error) or otherwise
        return explain(self._preset, error, self.cause)

    def _warnings(self) -> tuple[str, ...]:
        denied = self._transcript.denied_tools
        if not denied:
            return ()
        limits = []
        if self._request.read_only:
            limits.append("this subagent only reviews")
        if not self._request.spec.shell:
            limits.append("a shell needs `shell: true`")
        warning = f"{self._preset.name} was denied these tools: {one_line(', '.join(denied))}"
        if limits:
            warning += f" ({'; '.join(limits)})"
        return (f"{warning}.",)


def _prompt(request: AgentRequest, launch: Launch) -> str:
    prompt = request.prompt_file.read_text("utf-8") if launch.prompt is None else launch.prompt
    # The CLIs would take such a prompt for one of their own commands.
    return f"Your task:\n\n{prompt}" if prompt.lstrip().startswith(("/", "!")) else prompt


def _to_both(log: Capture, lines: LineSplitter) -> Sink:
    def feed(chunk: bytes) -> None:
        log.feed(chunk)
        lines.feed(chunk)

    return feed
