"""OpenAI's Codex CLI."""

import json
from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset, reach_root
from ralph_ci.agents.transcript import CliError, Transcript, field, total
from ralph_ci.core.agent import AgentRequest
from ralph_ci.core.masking import MODEL_KEYS


def _launch(request: AgentRequest, _scratch: Path) -> Launch:
    arguments = ["exec", "--json", "--ephemeral", "--disable", "unbounded_connection_retries"]
    if request.read_only:
        arguments += ["--sandbox", "read-only"]
    else:
        arguments += ["--sandbox", "workspace-write", *reach_root(request, "--add-dir")]
    # `--config` is marked deprecated, but no flag sets these keys, and a profile would have to lie in the user's home.
    # Keeps the repository's MCP servers off, also in a project that the user once trusted.
    folders = (json.dumps(str(folder), ensure_ascii=False) for folder in sorted({request.root, request.cwd}))
    projects = ", ".join(f'{folder} = {{trust_level = "untrusted"}}' for folder in folders)
    arguments += ["--config", f"projects={{{projects}}}", "--config", 'approval_policy="never"']
    # It reads files through a shell, so it always has one. That shell has no use for a model's key.
    for key in sorted(MODEL_KEYS & {*request.env, *request.spec.env}):
        arguments += ["--config", f'shell_environment_policy.set.{key}=""']
    return Launch(arguments)


class _Transcript(Transcript):
    def read_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "item.started", "item": {"type": "command_execution" | "web_search" as tool} as item}:
                self.used_tool(tool, item)
            case {"type": "item.completed", "item": dict(item)}:
                self._read_item(item)
            case {"type": "error", "message": str(words)}:
                self.is_retrying(CliError(words))
            case {"type": "turn.failed"}:
                self.failed(field(event, "error", "message"))
                self.finished = True
            case {"type": "turn.completed"}:
                usage = event.get("usage")
                spent = total(usage, "input_tokens", "output_tokens")
                self.tokens += max(0, spent - total(usage, "cached_input_tokens"))
                self.finished = True

    def _read_item(self, item: dict[str, Any]) -> None:
        match item:
            case {"type": "agent_message", "text": str(text)}:
                self.said(text)
            case {"type": "reasoning"}:
                self.progressed()
            case {"type": "file_change", "changes": list(changes)}:
                for change in changes:
                    self.used_tool("file_change", change)
            case {"type": "mcp_tool_call", "tool": str(tool)}:
                self.used_tool(tool, item.get("arguments"))
        if item.get("status") == "declined":
            self.was_denied(str(item.get("type")))


PRESET = Preset(
    name="codex",
    programs=("codex",),
    tried_version="0.177.3",
    install="npm install -g @openai/codex",
    sign_in="Run `codex login`, or set CODEX_API_KEY.",
    launch=_launch,
    transcript=_Transcript,
    state=("$HOME/.codex", "$CODEX_HOME"),
    key_variable="CODEX_API_KEY",
    key_prefixes=("CODEX_", "OPENAI_"),
    caveat="always has a shell, inside its own sandbox: that is how it reads files.",
)
