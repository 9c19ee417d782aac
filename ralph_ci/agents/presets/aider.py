"""aider. It has no event stream, so its model log and its event log are sent to stdout, where they frame the rest."""

import os
import re
from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset
from ralph_ci.agents.transcript import CliError, Transcript, amount, total
from ralph_ci.core.agent import AgentRequest

_FIXED_ARGUMENTS = """
    --message-file /dev/stdin --llm-history-file /dev/stdout --analytics-log /dev/stdout --chat-history-file /dev/null
    --input-history-file /dev/null --yes-always --no-git --no-check-update --no-analytics --no-pretty --no-stream
    --no-fancy-input --no-show-release-notes --no-show-model-warnings --no-detect-urls --no-suggest-shell-commands
"""
# A flag wins over the repository's .aider.conf.yml, in which these settings would run its commands.
_NO_COMMANDS = "--no-auto-test --no-auto-lint --no-notifications --test-cmd true --lint-cmd true"
_HEADING = re.compile(r"(TO LLM|LLM RESPONSE) \d{4}-\d\d-\d\dT[\d:]{8}")


def _launch(request: AgentRequest, scratch: Path) -> Launch:
    # Files given as arguments would move its root to their common folder, and with it every path in the answer.
    (scratch / "files").write_text(_load_commands(request), "utf-8")
    arguments = [*_FIXED_ARGUMENTS.split(), *_NO_COMMANDS.split(), "--load", str(scratch / "files")]
    if request.read_only:
        arguments += ["--dry-run", "--chat-mode", "ask"]
    # --yes-always also says yes to opening links; COLUMNS keeps an error on one line.
    return Launch(arguments, {"BROWSER": "true", "COLUMNS": "2000", "PYTHONUNBUFFERED": "1"})


def _load_commands(request: AgentRequest) -> str:
    """The script that puts the request's files into aider's chat."""
    commands = []
    for path in request.files:
        can_be_quoted = path.isprintable() and '"' not in path
        if not can_be_quoted or not os.path.isfile(request.cwd / path):
            continue
        verb = "/read-only" if path.startswith("../") else "/add"
        commands.append(f'{verb} "{path}"\n')
    return "".join(commands)


def _cached_tokens(line: str) -> int:
    """The sum of the cache figures in a line such as `Tokens: 9k sent, 1.2k cache write, 300 cache hit`."""
    figures = re.findall(r"(\d+(?:\.\d+)?)(k?) cache", line)
    return round(sum(float(number[:12]) * (1000 if unit else 1) for number, unit in figures))


class _Transcript(Transcript):
    _section = ""
    _not_counted = 0

    def read_stdout(self, line: str) -> None:
        if heading := _HEADING.fullmatch(line):
            self._section = heading[1]
            self.answer = ""
        elif self._section == "LLM RESPONSE" and line.startswith("ASSISTANT "):
            self.said_more(line.removeprefix("ASSISTANT ") + "\n")
        elif self._section != "TO LLM":  # there stand the prompt, and the answer as it is shown
            self._section = ""
            self._read_own_line(line)

    def _read_own_line(self, line: str) -> None:
        if line.startswith("Tokens: "):
            # Its count of tokens sent includes cache hits, and cache writes twice.
            self._not_counted = _cached_tokens(line)
        elif edit := re.match("Applied edit to (.+)", line):
            self._on_tool("edit", {"path": edit[1]})
        elif added := re.match("Added (.+) to (?:the chat|read-only files)", line):
            self._on_tool("read", {"path": added[1]})
        elif line.startswith("No LLM model was specified"):  # it would now wait minutes for a sign-in in a browser
            self.failed(f"not signed in: {line}", cause="key")
            self.finished = True
        elif self.answer:  # what follows an answer may quote it
            super().read_stdout(line)
        elif line.startswith("litellm.") or "has hit a token limit" in line:  # it exits 0 all the same
            self.failed(line)
        elif line.startswith("Retrying in ") and self.error:
            self.is_retrying(CliError(self.error.words))
            self.error = None
        else:
            super().read_stdout(line)

    def read_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"event": "message_send", "properties": dict(usage)}:
                self.tokens += max(total(usage, "total_tokens") - self._not_counted, total(usage, "completion_tokens"))
                self.cost += amount(usage.get("cost"))
            case {"event": "message_send_exception", "properties": {"exception": words}}:
                self.failed(words)
            case {"event": "exit", "properties": {"reason": str(reason)}}:
                if not self.answer and not self.error:
                    self.failed(f"it ended without an answer ({reason})")
                self.finished = True


PRESET = Preset(
    name="aider",
    programs=("aider",),
    tried_version="0.86.2",
    install="pipx install aider-chat",
    sign_in="Set your provider's key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY.",
    launch=_launch,
    transcript=_Transcript,
    state=("$HOME/.aider",),
    clouds={"Bedrock": None, "Vertex": None},
    obeys=(".aider.conf.yml", ".aider.model.settings.yml", ".aider.model.metadata.json", ".env"),
    caveat="never has a shell. It obeys the repository's `.aider.conf.yml` and `.env`, with no switch for that.",
)
