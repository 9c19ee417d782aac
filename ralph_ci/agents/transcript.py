"""What a CLI's output has said so far. Each preset has a subclass that knows its events."""

import json
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ralph_ci.system.capture import KEPT_AT_EACH_END

Cause = Literal["cost_cap", "plan_limit", "key", "busy", "connection", "request", "forbidden_mode"]
_MOST_DENIED_TOOLS = 20
_TOOLS_BY_VERB = {
    "read": "read read_file read_many_files view",
    "edit": "edit multiedit write write_file replace create apply_patch file_change",
    "search": "grep grep_search rg glob find",
    "list": "ls list list_directory",
    "run": "bash shell run_shell_command command_execution",
}
_VERBS = {tool: verb for verb, tools in _TOOLS_BY_VERB.items() for tool in tools.split()}
_SUBJECTS = ("command", "pattern", "globPattern", "query", "url", "file_path", "filePath", "path", "dir_path")


class CliError(NamedTuple):
    """From the CLI's own error fields or log, never from the model's text."""

    words: str
    status: int | None = None
    retry_after: float | None = None
    cause: Cause | None = None
    """Where the CLI tells it by other means than words and status."""


class Setback(NamedTuple):
    """Failed requests in a row, which the CLI keeps trying again."""

    latest: CliError
    attempts: int
    began: float
    seconds: float
    """From the first to the latest."""


class Transcript:
    """A subclass overrides the `read_` methods and `close`, and records what it reads with the other methods."""

    def __init__(self, on_tool: Callable[[str, object], None]) -> None:
        self._on_tool = on_tool
        self.answer = ""
        """What the model has said since its last tool call."""
        self.tokens = 0
        self.cost = 0.0
        self.model_spoke = False
        self.finished = False
        """The CLI has nothing left to do but exit."""
        self.exit_code_counts = True
        self.error: CliError | None = None
        self.setback: Setback | None = None
        self.denied_tools: list[str] = []
        self.last_stderr: deque[str] = deque(maxlen=200)

    def read_event(self, event: dict[str, Any]) -> None:
        """One JSON line of stdout. Its shape is the CLI's to change: what doesn't fit is passed over."""

    def read_stdout(self, line: str) -> None:
        event = parse_json(line)
        if isinstance(event, dict):
            self.read_event(event)

    def read_stderr(self, line: str) -> None:
        self.last_stderr.append(line[:2_000])

    def close(self, exit_code: int | None, scratch: Path) -> None:
        """Called once the process has ended, to read what only its exit code or its files tell."""

    def lost_a_line(self) -> None:
        """A line was too long to read. It may have been the final answer, so earlier text must not pass for that."""
        if not self.finished:
            self.answer = ""

    def progressed(self) -> None:
        """The model has responded, so earlier errors are over."""
        self.model_spoke = True
        self.setback = None
        self.error = None

    def said(self, text: str) -> None:
        """Makes `text` the answer."""
        self.progressed()
        self.answer = text

    def said_more(self, text: str) -> None:
        """Adds to the answer. Of a very long one, only the end is kept."""
        self.said(self.answer + text)
        if len(self.answer) > 2 * KEPT_AT_EACH_END:
            self.answer = self.answer[-KEPT_AT_EACH_END:].partition("\n")[2]

    def used_tool(self, name: str, arguments: object) -> None:
        self.said("")
        self.finished = False
        self._on_tool(name, arguments)

    def was_denied(self, tool: str) -> None:
        name = tool[:80]
        if name not in self.denied_tools and len(self.denied_tools) < _MOST_DENIED_TOOLS:
            self.denied_tools.append(name)

    def is_retrying(self, error: CliError) -> None:
        """A request has failed, and the CLI will try it again."""
        now = time.monotonic()
        attempts, began = (self.setback.attempts, self.setback.began) if self.setback else (0, now)
        self.setback = Setback(latest=error, attempts=attempts + 1, began=began, seconds=now - began)

    def failed(self, words: object, status: object = None, cause: Cause | None = None) -> None:
        self.error = CliError(str(words or "no reason given"), http_status(status), cause=cause)


def describe_tool_call(tool: str, arguments: object, root: Path) -> str:
    """Whatever the CLI names it, as a short line such as `edit src/app.py`."""
    subjects = (field(arguments, key) for key in _SUBJECTS)
    subject = next((subject for subject in subjects if isinstance(subject, str)), "").replace(f"{root}/", "")
    return f"{_VERBS.get(tool.lower(), tool)} {subject}".strip()


def parse_json(text: str) -> Any:
    """None for anything but an object."""
    if not text.lstrip().startswith("{"):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def field(value: object, *keys: str) -> Any:
    """The value under `keys` in nested objects, or None."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def amount(value: object) -> float:
    """0 for whatever is no plausible number."""
    return value if isinstance(value, int | float) and 0 < value < 1e15 else 0


def http_status(value: object) -> int | None:
    return int(amount(value)) or None


def total(usage: object, *keys: str) -> int:
    """The sum of these fields of `usage`."""
    return sum(int(amount(field(usage, key))) for key in keys)


def text_of(blocks: object) -> str:
    """The text in a list of content blocks."""
    if not isinstance(blocks, list):
        return ""
    texts = (field(block, "text") for block in blocks)
    return "\n".join(text for text in texts if isinstance(text, str))
