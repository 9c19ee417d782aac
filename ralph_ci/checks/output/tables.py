"""Formats that name a file once, above its findings: the defaults of eslint, PHPStan and reek."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of
from ralph_ci.checks.output.places import Places
from ralph_ci.core.check import UNPARSED

_ESLINT_ROW = re.compile(r"\s+([0-9]{1,9}):[0-9]+\s+(error|warning|✖|⚠)\s+(.+)")
_REEK_FILE = re.compile(r"(.+) -- [0-9]+ warnings?:$")
# `  [3, 5]:Smell: message`, or `  a.rb:3: Smell: message`.
_REEK_ROW = re.compile(r"  (?:\[|\S.*?:)(?P<line>[0-9]{1,9})(?:[0-9, ]*\]:|: )(?P<message>(?P<smell>[A-Z]\w+): .+)")
_RULER = re.compile(r" -{4,}( -+)?$")
_PHPSTAN_HEAD = re.compile(r"  (?:Line +(?P<path>.+?)(?: \(in context of .*)?| *Error)$")
_PHPSTAN_LINE = re.compile(r"  :?(-?[0-9]{1,9}) ")
_PHPSTAN_ASIDE = re.compile("🪪|💡|✏️|at \\S+:[0-9]+$")


def eslint_stylish(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    path = ""
    for index, line in enumerate(lines):
        row = _ESLINT_ROW.match(line)
        if path and row:
            message, _, rule = row[3].rpartition("  ")
            if not message or " " in rule:
                message = row[3]
                rule = ""
            if row[2] in ("warning", "⚠"):
                message = f"warning: {message}"
            yield Spot(places.finding(path, int(row[1]), message, rule), index, index + 1)
        elif index + 1 < len(lines) and _ESLINT_ROW.match(lines[index + 1]) and places.is_file_name(line):
            path = line
        elif not line:
            path = ""


def reek(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    path = ""
    for index, line in enumerate(lines):
        if heading := _REEK_FILE.match(line):
            path = heading[1]
        elif not line.startswith("  "):
            path = ""
        elif path and (row := _REEK_ROW.match(line)):
            yield Spot(places.finding(path, int(row["line"]), row["message"], row["smell"]), index, index + 1)


def phpstan_table(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    for index, line in enumerate(lines[1:-1], 1):
        if not _RULER.match(lines[index - 1]) or not _RULER.match(lines[index + 1]):
            continue
        head = _PHPSTAN_HEAD.match(line)
        if not head:
            continue
        start = index + 2
        table_end = end_of(lines, index + 1, lambda row: not _RULER.match(row))
        while start < table_end:
            end = min(end_of(lines, start, _continues_phpstan_row), table_end)
            yield _phpstan_row(head["path"] or "", lines, start, end, places)
            start = end


def _continues_phpstan_row(line: str) -> bool:
    return not _PHPSTAN_LINE.match(line) and not _RULER.match(line)


def _phpstan_row(path: str, lines: Sequence[str], start: int, end: int, places: Places) -> Spot:
    """The message is wrapped to the terminal's width; an identifier and tips may follow it."""
    first_cell = lines[start]
    line = None
    if number := _PHPSTAN_LINE.match(first_cell):
        first_cell = first_cell[number.end() :]
        line = max(int(number[1]), 0)
    cells = [cell.strip() for cell in (first_cell, *lines[start + 1 : end])]
    message_end = end_of(cells, 0, lambda cell: not _PHPSTAN_ASIDE.match(cell))
    message = " ".join(cells[:message_end])
    identifier = re.search(r"🪪\s+(\S+)", "\n".join(cells))
    rule = identifier[1] if identifier else ""
    # The table without a file holds PHPStan's own troubles.
    return Spot(places.finding(path, line, message, rule if path else UNPARSED), start, end)
