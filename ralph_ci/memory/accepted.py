"""Agents' findings that a person has accepted: the baseline's `accepted` list. Each holds on to its line's text."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.config import BASELINE_NAME
from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import Finding
from ralph_ci.core.masking import mask
from ralph_ci.core.results import typed
from ralph_ci.core.text import decode_saved

_LONGEST_STORED_LINE = 300
_WHOLE_FILE = 0


class Accepted(NamedTuple):
    subagent: str
    path: str
    text: str
    """The line without its indentation. A digest stands for a whole file, a long line, or one with a secret."""
    message: str
    reason: str
    occurrence: int = 1
    """Which of the lines with this text it is; 0 for the whole file."""


class Holding(NamedTuple):
    """An acceptance whose text is still in its file."""

    entry: Accepted
    line: int | None

    @property
    def finding(self) -> Finding:
        return Finding(self.entry.message, self.entry.path, self.line, source="agent")


class FileText:
    def __init__(self, content: bytes) -> None:
        self._lines = [line.strip() for line in decode_saved(content).split("\n")]

    @staticmethod
    def read(root: Path, path: str) -> "FileText | None":
        """None where `path` is no file of the project."""
        try:
            file = (root / path).resolve()
            if file.is_relative_to(root.resolve()) and file.is_file():
                return FileText(file.read_bytes())
        except (OSError, ValueError, RuntimeError):
            pass
        return None

    def line_of(self, finding: Finding) -> int | None:
        """None for a finding on the whole file, as which one past its end counts too."""
        if finding.line and finding.line <= len(self._lines):
            return finding.line
        return None

    def accept(self, subagent: str, finding: Finding, reason: str) -> Accepted:
        line = self.line_of(finding)
        if line is None:
            text = _digest("\n".join(self._lines))
            occurrence = _WHOLE_FILE
        else:
            text = self._lines[line - 1]
            occurrence = self._lines[:line].count(text)
            if len(text) > _LONGEST_STORED_LINE or mask(text) != text:
                text = _digest(text)
        return Accepted(
            subagent=subagent,
            path=finding.path,
            text=text,
            message=finding.message,
            reason=reason,
            occurrence=occurrence,
        )

    def locate(self, entry: Accepted) -> Holding | None:
        """Where the accepted text stands now; None once it is gone."""
        if entry.occurrence == _WHOLE_FILE:
            if entry.text == _digest("\n".join(self._lines)):
                return Holding(entry, None)
            return None
        lines = self._lines
        if entry.text.startswith("sha256:") and entry.text not in lines:
            lines = [_digest(line) for line in lines]
        numbers = [number for number, line in enumerate(lines, 1) if line == entry.text]
        if not numbers:
            return None
        return Holding(entry, numbers[min(entry.occurrence, len(numbers)) - 1])


def holding(root: Path, entries: Iterable[Accepted]) -> list[Holding]:
    """Those of `entries` that hold for the files as they are now."""
    texts: dict[str, FileText | None] = {}
    held = []
    for entry in entries:
        if entry.path not in texts:
            texts[entry.path] = FileText.read(root, entry.path)
        text = texts[entry.path]
        if text and (place := text.locate(entry)):
            held.append(place)
    return held


def read_accepted(baseline: bytes | None) -> list[Accepted]:
    """`baseline` is a file that `Baseline` has opened. One of the first release has no such list."""
    if baseline is None:
        return []
    listed = json.loads(decode_saved(baseline)).get("accepted", [])
    try:
        entries: tuple[Accepted, ...] = typed(listed, tuple[Accepted, ...], "accepted")
        if any(entry.occurrence < 0 for entry in entries):
            raise ValueError("an `occurrence` is below 0")
    except ValueError as error:
        raise UsageError(f"{BASELINE_NAME} can't be used: {error}. Mend or remove that entry of `accepted`.") from None
    return list(entries)


def _digest(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
