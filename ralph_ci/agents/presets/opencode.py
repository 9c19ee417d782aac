"""OpenCode."""

import json
import re
from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset
from ralph_ci.agents.transcript import CliError, Transcript, amount, field, parse_json, total
from ralph_ci.core.agent import AgentRequest

# The quoted value of `error="..."` or `error.error="..."` in a line of its log.
_LOGGED_ERROR = re.compile(r'\berror(?:\.error)?="((?:[^"\\]|\\.)*)')
_XDG_FOLDERS = """
    $HOME/.local/share $HOME/.local/state $HOME/.cache $HOME/.config
    $XDG_DATA_HOME $XDG_STATE_HOME $XDG_CACHE_HOME $XDG_CONFIG_HOME
"""


def _launch(request: AgentRequest, _scratch: Path) -> Launch:
    # Whatever is left at "ask" ends the session when it is met. The tokens of a `task` are not in the stream.
    permissions = dict.fromkeys(("webfetch", "websearch", "task", "external_directory"), "deny")
    permissions["edit"] = "deny" if request.read_only else "allow"
    permissions["bash"] = "allow" if request.spec.shell else "deny"
    env = {"OPENCODE_PERMISSION": json.dumps(permissions), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
    # Formatters and language servers are the repository's programs.
    own_config = parse_json(request.env.get("OPENCODE_CONFIG_CONTENT") or "{}")
    if own_config is not None:
        quiet = {"formatter": False, "lsp": False, "snapshot": False, "share": "disabled", "autoupdate": False}
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(quiet | own_config)
    arguments = ["run", "--format", "json", "--title", "ralph-ci", "--dir", str(request.cwd)]
    return Launch([*arguments, "--print-logs", "--log-level", "ERROR"], env)


class _Transcript(Transcript):
    _logged_error = ""

    def read_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "step_start"}:
                self.said("")
                self.finished = False
            case {"type": "text", "part": {"text": str(text)}}:
                self.said_more(f"\n{text}" if self.answer else text)
            case {"type": "tool_use", "part": {"tool": "invalid", "state": {"input": {"tool": str(tool)} as call}}}:
                if "unavailable tool" in str(call.get("error")):
                    self.was_denied(tool)
            case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
                self.used_tool(tool, state.get("input"))
                if re.search("rejected permission|rule which prevents", str(state.get("error"))):
                    self.was_denied(tool)
            case {"type": "step_finish", "part": dict(step)}:
                self._read_step(step)
            case {"type": "error", "error": error}:
                words = f"{field(error, 'name')}: {field(error, 'data', 'message')}"
                self.failed(words, field(error, "data", "statusCode"))

    def _read_step(self, step: dict[str, Any]) -> None:
        usage = step.get("tokens")
        self.tokens += total(usage, "input", "output", "reasoning") + total(field(usage, "cache"), "write")
        self.cost += amount(step.get("cost"))
        self.finished = step.get("reason") == "stop"
        if step.get("reason") in ("tool-calls", "length"):
            self.answer = ""

    def read_stderr(self, line: str) -> None:
        super().read_stderr(line)
        if " level=ERROR " not in line:
            return
        if logged := _LOGGED_ERROR.search(line):
            self._logged_error = logged[1]
            if 'message="stream error"' in line:  # its stream is silent while it retries
                self.is_retrying(CliError(logged[1]))

    def close(self, exit_code: int | None, scratch: Path) -> None:
        if self.error and self.error.words.startswith("UnknownError") and self._logged_error:
            self.failed(self._logged_error)
        # It can exit before it has printed the end of its last step.
        if exit_code == 0 and self.answer:
            self.finished = True


PRESET = Preset(
    name="opencode",
    programs=("opencode",),
    tried_version="1.19.5",
    install="npm install -g opencode-ai",
    sign_in="Run `opencode auth login`, or set your provider's key, such as ANTHROPIC_API_KEY.",
    launch=_launch,
    transcript=_Transcript,
    state=tuple(f"{folder}/opencode" for folder in _XDG_FOLDERS.split()),
    clouds={"Bedrock": None, "Vertex": None},
    obeys=(
        *(f".opencode/{name}" for name in ("plugin", "plugins", "tool", "tools")),
        *(f"{folder}opencode.{extension}" for folder in ("", ".opencode/") for extension in ("json", "jsonc")),
    ),
    caveat="runs the repository's own plugins (`.opencode/plugins/`, `opencode.json`), with no switch for that.",
)
