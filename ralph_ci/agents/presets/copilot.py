"""GitHub Copilot CLI."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset, reach_root
from ralph_ci.agents.transcript import CliError, Transcript, amount, field, parse_json, total
from ralph_ci.core.agent import AgentRequest

_USAGE_FILE = "usage.json"
_TRUST_THE_REPOSITORY = (
    "COPILOT_ALLOW_ALL",
    "GITHUB_COPILOT_PROMPT_MODE_EXTENSIONS",
    "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS",
    "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP",
)


def _launch(request: AgentRequest, scratch: Path) -> Launch:
    arguments = ["--output-format", "json", *reach_root(request, "--add-dir")]
    arguments.append("--deny-tool=write" if request.read_only else "--allow-tool=write")
    arguments.append("--allow-tool=shell" if request.spec.shell else "--deny-tool=shell")
    # `task` starts the repository's custom agents, which may bring MCP servers.
    arguments.append("--excluded-tools=task,web_fetch" + ("" if request.spec.shell else ",bash"))
    arguments += ["--usage-output-file", str(scratch / _USAGE_FILE)]
    arguments += ["--disable-builtin-mcps", "--no-ask-user", "--no-auto-update"]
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
                named = re.search(r"^Tool '(.+)' does not exist|following rules: `(.+?)`", words)
                if named or error.get("code") == "denied":
                    self.was_denied((named[1] or named[2]) if named else self._last_tool)
            case {"type": "model.call_failure"}:
                status = int(amount(field(data, "statusCode"))) or None
                lead_in = ""
                if field(data, "failureKind") == "transport":
                    lead_in = "connection failed: "
                self.is_retrying(CliError(f"{lead_in}{field(data, 'errorMessage')}", status))
            case {"type": "session.error"}:
                self.failed(field(data, "message"), field(data, "statusCode"))
            case {"type": "result"}:
                if event.get("exitCode") and not self.error:
                    self.failed(f"its session ended with code {event['exitCode']}")
                self.finished = True

    def close(self, exit_code: int | None, scratch: Path) -> None:
        with suppress(OSError):
            by_model = field(parse_json((scratch / _USAGE_FILE).read_text("utf-8", "replace")), "modelMetrics")
            for metrics in by_model.values() if isinstance(by_model, dict) else ():
                usage = field(metrics, "usage")
                self.tokens += max(0, total(usage, "inputTokens", "outputTokens") - total(usage, "cacheReadTokens"))


PRESET = Preset(
    name="copilot",
    programs=("copilot",),
    tried_version="1.0.102",
    install="npm install -g @github/copilot",
    sign_in="Run `copilot login`, or set COPILOT_GITHUB_TOKEN (GITHUB_TOKEN is withheld from agents).",
    launch=_launch,
    transcript=_Transcript,
    key_prefixes=("COPILOT_",),
    caveat="runs the repository's hooks and MCP servers in a folder that you told it to trust, and only there.",
)
