"""GitHub Copilot CLI."""

import math
import re
from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset, reach_root
from ralph_ci.agents.transcript import CliError, Transcript, field, http_status, parse_json, total
from ralph_ci.core.agent import AgentRequest

_USAGE_FILE = "usage.json"
_CREDITS_PER_DOLLAR = 100
_FEWEST_CREDITS = 30  # it refuses a lower limit
_TRUST_THE_REPOSITORY = (
    "COPILOT_ALLOW_ALL",
    "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS",
    "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS",
    "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP",
)


def _launch(request: AgentRequest, scratch: Path) -> Launch:
    arguments = ["--output-format", "json", *reach_root(request, "--add-dir")]
    arguments.append("--deny-tool=write" if request.read_only else "--allow-tool=write")
    # `task` starts the repository's custom agents, which may bring MCP servers.
    if request.spec.shell:
        arguments += ["--allow-tool=shell", "--excluded-tools=task,web_fetch"]
    else:
        arguments += ["--deny-tool=shell", "--excluded-tools=task,web_fetch,bash"]
    arguments += ["--usage-output-file", str(scratch / _USAGE_FILE)]
    arguments += ["--disable-builtin-mcps", "--no-ask-user", "--no-auto-update"]
    if request.cost_cap is not None:
        arguments += ["--max-ai-credits", str(max(math.ceil(request.cost_cap * _CREDITS_PER_DOLLAR), _FEWEST_CREDITS))]
    return Launch(arguments, dict.fromkeys(_TRUST_THE_REPOSITORY))


class _Transcript(Transcript):
    _last_tool = "a tool"

    def read_event(self, event: dict[str, Any]) -> None:
        data = event.get("data")
        match event:
            case {"type": "assistant.message", "data": {"content": str(text)}} if text:
                self.said(text)
            case {"type": "tool.execution_start", "data": {"toolName": str(tool)}}:
                self._last_tool = tool
                self.used_tool(tool, field(data, "arguments"))
            case {"type": "tool.execution_complete", "data": {"error": {"message": str(words)} as error}}:
                self._read_tool_error(words, error.get("code"))
            case {"type": "model.call_failure"}:
                self._read_call_failure(data)
            case {"type": "session.error"}:
                self.failed(field(data, "message"), field(data, "statusCode"))
            case {"type": "result"}:
                if event.get("exitCode") and not self.error:
                    self.failed(f"its session ended with code {event['exitCode']}")
                self.finished = True

    def _read_tool_error(self, words: str, code: object) -> None:
        if refusal := re.search(r"^Tool '(?P<tool>.+)' does not exist|following rules: `(?P<rule>.+?)`", words):
            self.was_denied(refusal["tool"] or refusal["rule"])
        elif code == "denied":
            self.was_denied(self._last_tool)

    def _read_call_failure(self, failure: object) -> None:
        words = str(field(failure, "errorMessage"))
        status = http_status(field(failure, "statusCode"))
        if field(failure, "failureKind") == "transport":
            self.is_retrying(CliError(f"connection failed: {words}", status, cause="connection"))
        else:
            self.is_retrying(CliError(words, status))

    def close(self, exit_code: int | None, scratch: Path) -> None:
        try:
            report = (scratch / _USAGE_FILE).read_text("utf-8", "replace")
        except OSError:
            return
        by_model = field(parse_json(report), "modelMetrics")
        if not isinstance(by_model, dict):
            return
        for metrics in by_model.values():
            usage = field(metrics, "usage")
            spent = total(usage, "inputTokens", "outputTokens")
            self.tokens += max(0, spent - total(usage, "cacheReadTokens"))


PRESET = Preset(
    name="copilot",
    programs=("copilot",),
    tried_version="1.0.102",
    install="npm install -g @github/copilot",
    sign_in="Run `copilot login`, or set COPILOT_GITHUB_TOKEN (GITHUB_TOKEN is withheld from agents).",
    launch=_launch,
    transcript=_Transcript,
    state=("$HOME/.copilot", "$HOME/.cache/copilot", "$COPILOT_HOME"),
    key_variable="COPILOT_GITHUB_TOKEN",
    key_prefixes=("COPILOT_",),
    caveat="runs the repository's hooks and MCP servers in a folder that you told it to trust, and only there.",
)
