"""Cursor's CLI, written from its documentation: it has no endpoint setting, so no test can drive the real one."""

from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset
from ralph_ci.agents.transcript import Transcript, field, text_of, total
from ralph_ci.core.agent import AgentRequest


def _launch(request: AgentRequest, _scratch: Path) -> Launch:
    arguments = ["-p", "--trust", "--output-format", "stream-json"]
    if request.read_only:
        arguments += ["--mode", "ask"]
    elif request.spec.shell:
        arguments.append("--force")
    return Launch(arguments)


class _Transcript(Transcript):
    def read_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "assistant", "message": {"content": blocks}}:
                self.said(text_of(blocks))
            case {"type": "tool_call", "subtype": str(stage), "tool_call": dict(calls)}:
                for key, call in calls.items():
                    self._read_call(stage, key, call)
            case {"type": "result"}:
                self._read_result(event)

    def _read_result(self, event: dict[str, Any]) -> None:
        self.tokens = total(event.get("usage"), "inputTokens", "outputTokens", "cacheWriteTokens")
        # Its `result` is every message joined with nothing between, so it counts only where no message came before.
        result = None
        if not self.model_spoke:
            result = event.get("result")
        if event.get("is_error") or event.get("subtype", "success") != "success":
            self.failed(event.get("error") or result)
        elif isinstance(result, str):
            self.said(result)
        self.finished = True

    def _read_call(self, stage: str, key: str, call: object) -> None:
        if key == "function":
            tool = str(field(call, "name"))
        elif key.endswith("ToolCall"):
            tool = key.removesuffix("ToolCall")
        else:
            return
        outcomes = field(call, "result")
        if stage == "started":
            self.used_tool(tool, field(call, "args"))
        elif isinstance(outcomes, dict) and any(map(_is_refusal, outcomes)):
            self.was_denied(tool)


def _is_refusal(outcome: str) -> bool:
    return outcome == "rejected" or outcome.lower().endswith("permissiondenied")


PRESET = Preset(
    name="cursor",
    programs=("cursor-agent", "agent"),
    tried_version=None,
    install="curl https://cursor.com/install -fsS | bash",
    sign_in="Run `cursor-agent login`, or set CURSOR_API_KEY.",
    launch=_launch,
    transcript=_Transcript,
    key_prefixes=("CURSOR_",),
    caveat="has no documented switch for the repository's hooks and permissions (`.cursor/hooks.json`, `cli.json`).",
)
