"""One call of a preset's CLI: start it, follow its output, and judge how it ended."""

import tempfile
from pathlib import Path

from ralph_ci.agents import failures
from ralph_ci.agents.activity import describe
from ralph_ci.agents.lines import LineSplitter
from ralph_ci.agents.logs import ACTIVITY_LOG, STDERR_LOG, STDOUT_LOG, open_log
from ralph_ci.agents.preset import Preset
from ralph_ci.agents.program import find_cli, version_of, why_missing
from ralph_ci.agents.transcript import CliError
from ralph_ci.agents.watch import Watch
from ralph_ci.core.agent import AgentFailure, AgentReply, AgentRequest
from ralph_ci.core.text import one_line
from ralph_ci.system.capture import Capture
from ralph_ci.system.masking import mask
from ralph_ci.system.process import ProcessExit, Sink, run_process

# What Cursor's and Claude's subagent files give as `model`. Any preset may be asked to run such a file.
_MODEL_NICKNAMES = frozenset({"fast", "haiku", "sonnet", "opus"})


def call_preset(preset: Preset, request: AgentRequest) -> AgentReply:
    program = find_cli(preset, request.spec, request.root, {**request.env, **request.spec.env})
    if program is None:
        return AgentReply(tokens=0, failure=AgentFailure("not_installed", why_missing(preset, request.spec)))
    call = _Call(preset, program, request)
    reply = call.reply()
    if call.cause == "request" and reply.tokens == 0 and request.spec.model in _MODEL_NICKNAMES:
        reply = _Call(preset, program, request._replace(spec=request.spec._replace(model=None))).reply()
        if reply.failure is None:
            warning = f"{preset.name} has no model `{request.spec.model}`, and used its default."
            return reply._replace(warnings=(*reply.warnings, warning))
    return reply


class _Call:
    def __init__(self, preset: Preset, program: str, request: AgentRequest) -> None:
        self._preset = preset
        self._program = program
        self._request = request
        self._transcript = preset.transcript(self._report_tool)
        self._watch = Watch(self._transcript, request.token_cap, request.in_hook)
        self._activity_log = open_log(request, ACTIVITY_LOG)
        self.cause: failures.Cause | None = None

    def reply(self) -> AgentReply:
        transcript = self._transcript
        with self._activity_log, tempfile.TemporaryDirectory(prefix="ralph-ci-agent-") as scratch:
            ending = self._run(Path(scratch))
            transcript.close(ending.exit_code, Path(scratch))
        failure = self._failure(ending)
        spent_nothing = (
            failure is not None and failure.kind not in ("timed_out", "failed") and not transcript.model_spoke
        )
        return AgentReply(
            answer=mask(transcript.answer),
            tokens=transcript.tokens or (0 if spent_nothing else None),
            cost=transcript.cost or None,
            failure=failure and failure._replace(message=mask(failure.message)),
            warnings=tuple(map(mask, self._warnings())),
        )

    def _run(self, scratch: Path) -> ProcessExit:
        request = self._request
        spec = self._request.spec
        transcript = self._transcript
        launch = self._preset.launch(request, scratch)
        if launch.prompt is None:
            prompt = request.prompt_file.read_text("utf-8")
        else:
            prompt = launch.prompt
        # To the CLIs, a prompt that starts so is one of their own commands.
        lead_in = ""
        if prompt.lstrip().startswith(("/", "!")):
            lead_in = "Your task:\n\n"
        (scratch / "prompt.md").write_text(lead_in + prompt, "utf-8")
        env = {**request.env, **launch.env, **spec.env}
        stdout = LineSplitter(self._read_stdout, transcript.lost_a_line)
        stderr = LineSplitter(lambda line: transcript.read_stderr(mask(line)))
        with open_log(request, STDOUT_LOG) as stdout_log, open_log(request, STDERR_LOG) as stderr_log:
            ending = run_process(
                [self._program, *launch.arguments, *(["--model", spec.model] if spec.model else []), *spec.args],
                cwd=request.cwd,
                env={name: value for name, value in env.items() if value is not None},
                timeout=request.timeout,
                stdin=scratch / "prompt.md",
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
        line = one_line(mask(describe(tool, arguments, self._request.root)), 200)
        self._activity_log.feed(f"{line}\n".encode())
        self._request.on_activity(line)

    def _failure(self, ending: ProcessExit) -> AgentFailure | None:
        name = self._preset.name
        transcript = self._transcript
        if transcript.error:
            return self._explain(transcript.error)
        if transcript.finished and not ending.exit_code:
            return None
        if self._watch.reason == "over_budget":
            spent = f"{name} was ended after {transcript.tokens:,} tokens in one call, far past the budget."
            return AgentFailure("over_budget", f"{spent} Raise `tokens`, or lower `batch`.")
        if transcript.setback and not ending.timed_out:
            return self._explain(transcript.setback.latest, "busy")  # the CLI took it for something that passes
        if ending.exit_code is None:
            return failures.timed_out(name, self._request.timeout)
        return self._failure_from_stderr(ending.exit_code, ending.could_not_start)

    def _failure_from_stderr(self, exit_code: int, could_not_start: bool) -> AgentFailure:
        preset = self._preset
        request = self._request
        lines = [line for line in self._transcript.last_stderr if line.strip()]
        last = ""
        if lines:
            last = lines[-1]
        if self._transcript.model_spoke:
            lines = lines[-1:]  # the earlier ones may quote the model's tool calls
        elif could_not_start:
            message = f"{preset.name} could not start: {one_line(last)}. Install it again: {preset.install}"
            return AgentFailure("not_installed", message)
        elif complaint := failures.usage_complaint(lines):
            version = version_of(self._program, request.cwd, {**request.env, **request.spec.env})
            return failures.refused_arguments(preset, version, complaint)
        if error := next(filter(failures.cause_of, map(CliError, lines)), None):
            return self._explain(error)
        if exit_code == 0:
            return self._explain(CliError("it ended without a final answer"))
        return failures.exited(preset.name, exit_code, last)

    def _explain(self, error: CliError, otherwise: failures.Cause | None = None) -> AgentFailure:
        self.cause = failures.cause_of(error) or otherwise
        # Masked before it is shortened, or half of a key could stay.
        masked = error._replace(words=mask(error.words))
        return failures.explain(self._preset, masked, self.cause)

    def _warnings(self) -> list[str]:
        if not (denied := self._transcript.denied_tools):
            return []
        if self._request.read_only:
            limits = ["this subagent only reviews"]
        else:
            limits = []
        if not self._request.spec.shell:
            limits.append("a shell needs `shell: true`")
        hint = ""
        if limits:
            hint = f" ({'; '.join(limits)})"
        return [f"{self._preset.name} was denied these tools: {one_line(', '.join(denied))}{hint}."]


def _to_both(log: Capture, lines: LineSplitter) -> Sink:
    def feed(chunk: bytes) -> None:
        log.feed(chunk)
        lines.feed(chunk)

    return feed
