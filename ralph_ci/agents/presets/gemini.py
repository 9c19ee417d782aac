"""Google's Gemini CLI."""

import os
import re
from pathlib import Path
from typing import Any

from ralph_ci.agents.preset import Launch, Preset, reach_root
from ralph_ci.agents.transcript import CliError, Transcript, field, total
from ralph_ci.core.agent import AgentRequest

_RULE = '[[rule]]\ntoolName = "{}"\ndecision = "{}"\npriority = 500\n'
_NOT_SIGNED_IN = 41
_STATUS_BY_EXIT_CODE = {status % 256: status for status in (400, 401, 402, 403, 404, 429, 500, 502, 503, 504)}
# An unescaped `@` before a quoted name, or before a bare one that ends at a blank or at punctuation.
_MENTION = re.compile(r"""(?<!\\)@(?=("[^"\r\n]*"|(?:\\.|[^\s,;!?()\[\]{}."'`]|\.(?!\s|$))+))""")
# What a mention may hold beside the name: quotes, backslashes, and a line as `:12` or `#L12`.
_AROUND_A_NAME = re.compile(r'["\\]|(?::|#L)\d.*')
_ESCAPE_NOTE = "In this message `\\@` stands for a plain at sign: the files have no backslash there.\n\n"


def _launch(request: AgentRequest, scratch: Path) -> Launch:
    policy = scratch / "policy.toml"
    policy.write_text(_policy(request))
    arguments = ["--output-format", "stream-json", "--admin-policy", str(policy)]
    arguments += reach_root(request, "--include-directories")
    arguments += ["--skip-trust", "--approval-mode", "default" if request.read_only else "auto_edit"]
    # Keeps the repository's hooks and MCP servers off, also in a folder that the user once trusted.
    env = {"GEMINI_CLI_TRUST_WORKSPACE": "false"}
    return Launch(arguments, env, _without_mentions(request))


def _policy(request: AgentRequest) -> str:
    # auto_edit also approves web_fetch, and leaving plan mode approves everything.
    decisions = {"web_fetch": "deny", "google_web_search": "deny", "enter_plan_mode": "deny"}
    if request.read_only:
        decisions |= {"write_file": "deny", "replace": "deny"}
    decisions["run_shell_command"] = "allow" if request.spec.shell else "deny"
    return "".join(_RULE.format(tool, decision) for tool, decision in decisions.items())


def _without_mentions(request: AgentRequest) -> str:
    """If an `@word` is part of any file's name, gemini pulls that file in and puts a space before every `@`."""
    prompt = request.prompt_file.read_text("utf-8")
    words = set(_MENTION.findall(prompt))
    if not words:
        return prompt
    paths = _all_paths(request.root).lower()
    file_mentions = set()
    for word in words:
        name = _AROUND_A_NAME.sub("", word)
        if name.lower() in paths or os.path.exists(request.cwd / name):
            file_mentions.add(word)
    if not file_mentions:
        return prompt
    return _ESCAPE_NOTE + _MENTION.sub(lambda mention: "\\@" if mention[1] in file_mentions else "@", prompt)


def _all_paths(root: Path) -> str:
    paths: list[str] = []
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = (name for name in subfolders if name not in (".git", "node_modules"))
        inside = folder.removeprefix(str(root))
        paths.extend(f"{inside}/{name}" for name in files)
    return "\n".join(paths)


class _Transcript(Transcript):
    def read_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self.said_more(text)
            case {"type": "tool_use", "tool_name": str(tool)}:
                self.used_tool(tool, event.get("parameters"))
            case {"type": "tool_result", "error": {"type": "tool_not_registered" | "policy_violation"}}:
                self.was_denied(re.split("__|-", str(event.get("tool_id")))[0])
            case {"type": "result"}:
                stats = event.get("stats")
                # Only the total includes the tokens of thinking.
                spent = total(stats, "total_tokens") or total(stats, "input_tokens", "output_tokens")
                self.tokens = max(0, spent - total(stats, "cached"))
                if event.get("status") != "success":
                    self.failed(field(event, "error", "message"))
                self.finished = True

    def read_stderr(self, line: str) -> None:
        super().read_stderr(line)
        if re.match(r"Attempt \d+ failed", line):  # its stream is silent while it retries
            wait = re.search(r"Retrying after (\d{1,9})ms", line)
            self.is_retrying(CliError(line, retry_after=int(wait[1]) / 1000 if wait else None))

    def close(self, exit_code: int | None, scratch: Path) -> None:
        if exit_code == _NOT_SIGNED_IN:
            self.failed(f"not signed in: {' '.join(list(self.last_stderr)[-2:])}", cause="key")
        elif self.error and exit_code in _STATUS_BY_EXIT_CODE:
            self.failed(self.error.words, _STATUS_BY_EXIT_CODE[exit_code])


PRESET = Preset(
    name="gemini",
    programs=("gemini",),
    tried_version="0.72.0",
    install="npm install -g @google/gemini-cli",
    sign_in="Run `gemini` once and sign in, or set GEMINI_API_KEY.",
    launch=_launch,
    transcript=_Transcript,
    state=("$HOME/.gemini", "$GEMINI_CLI_HOME/.gemini"),
    key_variable="GEMINI_API_KEY",
    key_prefixes=("GEMINI_", "GOOGLE_"),
    clouds={"Vertex": "GOOGLE_GENAI_USE_VERTEXAI"},
)
