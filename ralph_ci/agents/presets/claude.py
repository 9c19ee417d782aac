"""Claude Code."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset, reach_root
from ralph_ci.agents.transcript import CliError, Transcript, amount, field, http_status, text_of, total
from ralph_ci.core.agent import AgentRequest

_COUNTED = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
_LOWEST_BUDGET = 0.0001  # it refuses 0


def _launch(request: AgentRequest, _scratch: Path) -> Launch:
    if request.read_only:
        tools = ["Read", "Grep", "Glob"]
        permission_mode = "dontAsk"
    else:
        tools = ["Read", "Edit", "Write", "Grep", "Glob"]
        permission_mode = "acceptEdits"
    arguments = ["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]
    arguments += reach_root(request, "--add-dir")
    if request.spec.shell:
        tools.append("Bash")
        arguments += ["--allowedTools", "Bash"]
    arguments += ["--tools", ",".join(tools), "--permission-mode", permission_mode]
    arguments += ["--setting-sources", "user", "--strict-mcp-config"]
    if request.token_cap is not None:
        arguments.append("--include-partial-messages")  # only these count the output before the call ends
    if request.cost_cap is not None:
        arguments += ["--max-budget-usd", f"{max(request.cost_cap, _LOWEST_BUDGET):.4f}"]
    # The first keeps `@path` in a prompt from pulling that file in; with the second it takes itself for nested.
    return Launch(arguments, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDECODE": None})


class _Transcript(Transcript):
    _message_id: object = None
    _tokens_before_message = 0
    _message_usage: tuple[int, ...] = (0, 0, 0)
    _error_code = ""
    _resets = ""

    def read_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "assistant", "error": str(code)}:
                self._error_code = code
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
                self._count(message.get("id"), message.get("usage"))
                self._read_blocks(blocks)
            case {"type": "stream_event", "event": {"type": "message_start", "message": dict(message)}}:
                self._count(message.get("id"), message.get("usage"))
            case {"type": "stream_event", "event": {"type": "message_delta", "usage": usage}}:
                self._count(self._message_id, usage)
            case {"type": "user", "tool_use_result": str(words)}:
                if missing := re.match(r"Error: No such tool available: (\w+)", words):
                    self.was_denied(missing[1])
            case {"type": "system", "subtype": "api_retry"}:
                self._read_retry(event)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(moment)}}:
                reset_time = datetime.fromtimestamp(min(amount(moment), 2**32), UTC)
                self._resets = f"{reset_time:%Y-%m-%d %H:%M} UTC"
            case {"type": "result"}:
                self._read_result(event)

    def _count(self, message_id: object, usage: object) -> None:
        """Several events repeat one message's usage, each with what was known by then."""
        if message_id is None or message_id != self._message_id:
            self._message_id = message_id
            self._tokens_before_message = self.tokens
            self._message_usage = (0, 0, 0)
        reported = [total(usage, key) for key in _COUNTED]
        self._message_usage = tuple(map(max, self._message_usage, reported))
        self.tokens = self._tokens_before_message + sum(self._message_usage)
        self.progressed()

    def _read_blocks(self, blocks: list[object]) -> None:
        if text := text_of(blocks):
            self.said(text)
        for block in blocks:
            if field(block, "type") == "tool_use":
                self.used_tool(str(field(block, "name")), field(block, "input"))

    def _read_retry(self, event: dict[str, Any]) -> None:
        status = http_status(event.get("error_status"))
        words = str(event.get("error")) if status else "the connection failed"
        delay = amount(event.get("retry_delay_ms")) / 1000
        self.is_retrying(CliError(words, status, delay, cause=None if status else "connection"))

    def _read_result(self, result: dict[str, Any]) -> None:
        self.tokens = _tokens_of_all_models(result) or total(result.get("usage"), *_COUNTED) or self.tokens
        self.cost = amount(result.get("total_cost_usd"))
        denials = result.get("permission_denials")
        if isinstance(denials, list):
            for denial in denials:
                self.was_denied(str(field(denial, "tool_name")))
        answer = result.get("result")
        subtype = result.get("subtype", "success")
        # It reports this error also where the message that crossed its budget was the final answer.
        if subtype == "error_max_budget_usd" and result.get("stop_reason") == "end_turn" and self.answer:
            self.exit_code_counts = False
        elif result.get("is_error") or subtype != "success":
            self._read_error(result)
        elif isinstance(answer, str):
            self.said(answer or self.answer)
        self.finished = True

    def _read_error(self, result: dict[str, Any]) -> None:
        words = result.get("result") or result.get("errors") or result.get("subtype")
        status = result.get("api_error_status")
        code = result.get("api_error") or self._error_code
        if self._resets:
            self.failed(f"{words} (usage limit, resets at {self._resets})", status, "plan_limit")
        else:
            self.failed(f"{words} ({code})" if code else str(words), status)


def _tokens_of_all_models(result: dict[str, Any]) -> int:
    by_model = result.get("modelUsage")
    if not isinstance(by_model, dict):
        return 0
    return sum(total(usage, "inputTokens", "cacheCreationInputTokens", "outputTokens") for usage in by_model.values())


PRESET = Preset(
    name="claude",
    programs=("claude",),
    tried_version="2.1.358",
    install="npm install -g @anthropic-ai/claude-code",
    sign_in="Run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN.",
    launch=_launch,
    transcript=_Transcript,
    state=("$HOME/.claude", "$HOME/.claude.json", "$CLAUDE_CONFIG_DIR"),
    key_prefixes=("ANTHROPIC_", "CLAUDE_", "AWS_"),
    clouds={"Bedrock": "CLAUDE_CODE_USE_BEDROCK", "Vertex": "CLAUDE_CODE_USE_VERTEX"},
)
