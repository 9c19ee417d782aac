"""Agents' findings that a person has accepted: the baseline's `accepted` list. Each holds on to its line and block."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from ralph_ci.core.config import BASELINE_NAME
from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import Finding
from ralph_ci.core.masking import mask
from ralph_ci.core.results import typed
from ralph_ci.core.text import decode_saved

_LONGEST_STORED_LINE = 300
_WHOLE_FILE = 0
_DEEPEST_BLOCKS = 16
_ONLY_BRACKETS = "{}()[]:; "
_Line = TypeVar("_Line")


class Accepted(NamedTuple):
    subagent: str
    path: str
    text: str
    """The line without its indentation. A digest stands for a whole file, a long line, or one with a secret."""
    message: str
    reason: str
    occurrence: int = 1
    """Which of the lines that are `alike` it is; 0 for the whole file."""
    within: tuple[str, ...] = ()
    """Digests of the lines that open the blocks around it, innermost first. For a blank line, of its neighbours."""
    alike: int = 0
    """How many lines had this text and these blocks. 0 in an entry of 0.2.0, which goes by the text alone."""
    unique: bool = False
    """No other line had this text in a block that opens in the same way."""


class Holding(NamedTuple):
    """An acceptance whose text is still in its file."""

    entry: Accepted
    line: int | None

    @property
    def finding(self) -> Finding:
        return Finding(self.entry.message, self.entry.path, self.line, source="agent")

    def excusing(self, finding: Finding) -> Finding:
        return finding.excused(f"(accepted: {self.entry.reason})")._replace(rule="accepted")


class FileText:
    def __init__(self, content: bytes) -> None:
        self._indented = decode_saved(content).split("\n")
        self._lines = [line.strip() for line in self._indented]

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
        entry = Accepted(subagent, finding.path, self._digest_of_all, finding.message, reason, _WHOLE_FILE)
        line = self.line_of(finding)
        if line is None:
            return entry
        text, within = self._lines[line - 1], self._surroundings[line - 1]
        alike = self._by_surroundings[text, within]
        return entry._replace(
            text=_digest(text) if len(text) > _LONGEST_STORED_LINE or mask(text) != text else text,
            occurrence=alike.index(line) + 1,
            within=within,
            alike=len(alike),
            unique=len(self._in_such_a_block(text, within)) == 1,
        )

    def locate(self, entry: Accepted) -> Holding | None:
        """Where the accepted line stands now; None once it is gone, or can't be told from another."""
        if entry.occurrence == _WHOLE_FILE:
            return Holding(entry, None) if entry.text == self._digest_of_all else None
        text = entry.text
        if text not in self._by_text and text.startswith("sha256:"):
            text = self._by_digest.get(text, text)
        lines = self._by_surroundings.get((text, entry.within), []) if entry.alike else self._by_text.get(text, [])
        if not lines and entry.unique:
            lines = self._with_outer_blocks_changed(text, entry.within)
        # Where one of several is gone, nothing tells which.
        if len(lines) < max(entry.occurrence, entry.alike):
            return None
        return Holding(entry, lines[entry.occurrence - 1])

    def _with_outer_blocks_changed(self, text: str, within: tuple[str, ...]) -> list[int]:
        """The one such line, where blocks were put around it or renamed. Not where it is outside one that stays."""
        lines = self._in_such_a_block(text, within)
        if len(lines) != 1:
            return []
        left = set(within).difference(self._surroundings[lines[0] - 1])
        return lines if text and left.isdisjoint(self._all_surroundings) else []

    def _in_such_a_block(self, text: str, within: tuple[str, ...]) -> list[int]:
        return self._by_opener.get((text, within[0]), []) if within else self._by_text.get(text, [])

    @cached_property
    def _surroundings(self) -> list[tuple[str, ...]]:
        """Each line's `within`. Blocks go by indentation, which needs no grammar."""
        surroundings: list[tuple[str, ...]] = []
        above: list[tuple[int, tuple[str, ...]]] = []
        previous = ""
        blanks = 0
        # The last pair stands for the end of the file, which is the neighbour of its last blank lines.
        for indented, line in [*zip(self._indented, self._lines, strict=True), ("\0", "\0")]:
            if not line:
                blanks += 1
                continue
            if blanks:
                surroundings += [(_short_digest(f"{previous}\n{line}"),)] * blanks
            previous, blanks = line, 0
            indentation = len(indented[: len(indented) - len(indented.lstrip())].expandtabs())
            # A lone `{`, or the `) -> int:` of a long signature, goes on with the line before it at its depth.
            goes_on = not line.strip(_ONLY_BRACKETS) or line[0] in ")]"
            while above and above[-1][0] >= indentation + goes_on:
                above.pop()
            within = above[-1][1] if above else ()
            surroundings.append(within)
            if not goes_on:
                above.append((indentation, (_short_digest(line), *within[: _DEEPEST_BLOCKS - 1])))
        return surroundings[:-1]

    @cached_property
    def _all_surroundings(self) -> set[str]:
        return {opener for within in self._surroundings for opener in within}

    @cached_property
    def _by_text(self) -> dict[str, list[int]]:
        return _numbered(self._lines)

    @cached_property
    def _by_opener(self) -> dict[tuple[str, str], list[int]]:
        openers = (within[0] if within else "" for within in self._surroundings)
        return _numbered(zip(self._lines, openers, strict=True))

    @cached_property
    def _by_surroundings(self) -> dict[tuple[str, tuple[str, ...]], list[int]]:
        return _numbered(zip(self._lines, self._surroundings, strict=True))

    @cached_property
    def _by_digest(self) -> dict[str, str]:
        return {_digest(line): line for line in self._by_text}

    @cached_property
    def _digest_of_all(self) -> str:
        return _digest("\n".join(self._lines))


def _numbered(lines: Iterable[_Line]) -> dict[_Line, list[int]]:
    numbers = defaultdict(list)
    for number, line in enumerate(lines, 1):
        numbers[line].append(number)
    return dict(numbers)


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


class Acceptances:
    """Those of a run, held against the files as they are at each question."""

    def __init__(self, root: Path, entries: Iterable[Accepted]) -> None:
        self._root = root
        self._entries: dict[str, dict[str, list[Accepted]]] = {}
        """By subagent and path."""
        for entry in entries:
            self._entries.setdefault(entry.subagent, {}).setdefault(entry.path, []).append(entry)

    def holding(self, subagent: str, paths: Iterable[str] | None = None) -> list[Holding]:
        by_path = self._entries.get(subagent, {})
        wanted = by_path if paths is None else dict.fromkeys(paths)
        return holding(self._root, (entry for path in wanted for entry in by_path.get(path, ())))

    def excuses(self, findings: Sequence[Finding], held: Sequence[Holding]) -> dict[Finding, Holding]:
        """Those of `findings` that lie on an accepted line."""
        by_place = {(place.entry.path, place.line): place for place in held}
        paths = {place.entry.path for place in held}.intersection(finding.path for finding in findings)
        texts = {path: FileText.read(self._root, path) for path in paths}
        excuses = {}
        for finding in findings:
            text = texts.get(finding.path)
            if text and (place := by_place.get((finding.path, text.line_of(finding)))):
                excuses[finding] = place
        return excuses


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


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
