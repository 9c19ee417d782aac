"""The pi coding agent."""

from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset
from ralph_ci.agents.transcript import CliError, Transcript, amount, field, text_of, total
from ralph_ci.core.agent import AgentRequest


def _launch(request: AgentRequest, _scratch: Path) -> Launch:
    tools = ["read", "grep", "find", "ls"] if request.read_only else ["read", "edit", "write", "grep", "find", "ls"]
    if request.spec.shell:
        tools.append("bash")
    return Launch(["-p", "--mode", "json", "--no-session", "--no-approve", "--tools", ",".join(tools)])


class _Transcript(Transcript):
    def read_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "turn_start" | "compaction_start"}:
                self.finished = False
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                self._read_message(message)
            case {"type": "compaction_end", "result": {"usage": usage}}:
                self._count(usage)
            case {"type": "tool_execution_start", "toolName": str(tool)}:
                self.used_tool(tool, event.get("args"))
            case {"type": "tool_execution_end", "toolName": str(tool), "isError": True}:
                if text_of(field(event, "result", "content")) == f"Tool {tool} not found":
                    self.was_denied(tool)
            case {"type": "auto_retry_start", "errorMessage": str(words)}:
                self.error = None
                self.is_retrying(CliError(words, retry_after=amount(event.get("delayMs")) / 1000))
            case {"type": "agent_settled"}:
                if self.error:
                    self.finished = True

    def _count(self, usage: object) -> None:
        self.tokens += total(usage, "input", "output", "cacheWrite")
        self.cost += amount(field(usage, "cost", "total"))

    def _read_message(self, message: dict[str, Any]) -> None:
        self._count(message.get("usage"))
        match message.get("stopReason"):
            case "error" | "aborted":  # it exits 0 all the same
                self.failed(message.get("errorMessage"))
            case "stop":
                self.said(text_of(message.get("content")))
                self.finished = True
            case _:
                self.said("")


PRESET = Preset(
    name="pi",
    programs=("pi",),
    tried_version="1.10.0",
    install="npm install -g @earendil-works/pi-coding-agent",
    sign_in="Run `pi` and then /login, or set your provider's key, such as ANTHROPIC_API_KEY.",
    launch=_launch,
    transcript=_Transcript,
    state=("$HOME/.pi", "$PI_CODING_AGENT_DIR"),
    clouds={"Bedrock": None, "Vertex": None},
)
