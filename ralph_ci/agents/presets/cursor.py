"""Cursor's CLI, written from its documentation: it has no endpoint setting, so no test can drive the real one."""

from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset
from ralph_ci.agents.transcript import Transcript, field, text_of, total
from ralph_ci.core.agent import AgentRequest

_NO_PROJECT_CONFIGS = "--disable-project-configs"  # not in its help
_OWN_ERRORS = ("RetriableError: ", "NonRetriableError: ", "ActionRequiredError: ")


def _launch(request: AgentRequest, _scratch: Path) -> Launch:
    # It writes only inside its workspace, which would otherwise be the `workdir`.
    arguments = ["-p", "--trust", "--output-format", "stream-json", "--workspace", str(request.root)]
    if request.read_only:
        arguments += ["--mode", "ask"]
    elif request.spec.shell:
        # Every command is allowed now, so the repository's `.cursor/cli.json` can only forbid some. It may.
        return Launch([*arguments, "--force"])
    # That file's allowlist would let commands run.
    return Launch([*arguments, _NO_PROJECT_CONFIGS], optional_flag=_NO_PROJECT_CONFIGS)


class _Transcript(Transcript):
    _logged_error = ""

    def read_stderr(self, line: str) -> None:
        super().read_stderr(line)
        if line.startswith(_OWN_ERRORS):
            self._logged_error = line

    def close(self, exit_code: int | None, scratch: Path) -> None:
        # Its stream just ends, or names no cause, when a request fails in the middle of a call.
        if exit_code and self._logged_error:
            self.failed(self._logged_error)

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
        result = None if self.model_spoke else event.get("result")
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
    state=("$HOME/.cursor", "$HOME/.config/cursor", "$CURSOR_CONFIG_DIR"),
    key_variable="CURSOR_API_KEY",
    key_prefixes=("CURSOR_",),
    caveat="runs the repository's hooks, and sandboxed or allowlisted commands even without `shell`.",
    obeys=(
        *(f".cursor/{name}" for name in ("hooks.json", "hooks", "cli.json", "sandbox.json")),
        *(f".claude/{name}" for name in ("settings.json", "settings.local.json", "hooks")),
    ),
    home_folder=".local/bin",
)
