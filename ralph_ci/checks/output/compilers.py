"""Formats with a place in each finding: gcc, go, mypy, tsc, ruff, rustc and the many tools that copy them."""

import re
from collections.abc import Iterator, Sequence

from ralph_ci.checks.output import Spot, end_of, indent
from ralph_ci.checks.output.places import Places
from ralph_ci.core.findings import Finding

_LINE = r"(?P<line>[0-9]{1,9})"
_ONE_LINERS = tuple(
    re.compile(rf"\s*(?P<path>\S.{{0,500}}?){form}(?P<message>.+)")
    for form in (
        rf":{_LINE}(?:[:.-][0-9]+){{0,3}}(?::(?![0-9]+(?::|$))| - (?=error|warning))",  # gcc, go, mypy; tsc --pretty
        rf"\({_LINE}(?:,[0-9]+){{1,3}}\): ",  # tsc, MSBuild
        rf": line {_LINE}, col [0-9]+, ",  # eslint's compact format
        rf":\[{_LINE},[0-9]+\] ",  # Maven
        rf":{_LINE}(?::[0-9]+)? (?=[A-Z]+[0-9]+\b|error\b|warning\b)",  # markdownlint
        rf":{_LINE}(?::[0-9]+)? (?=\[[CEFRW]\] )",  # haml-lint, slim-lint, scss-lint
    )
)
_TSLINT = re.compile(
    rf"(?:ERROR|WARNING): (?:\([\w-]+\) )?(?P<path>\S.{{0,500}}?)[:\[]{_LINE}(?::[0-9]+ -|, [0-9]+\]:) (?P<message>.+)"
)
_PYDOCSTYLE_PLACE = re.compile(rf"(?P<path>\S.*?):{_LINE} (?P<owner>at module level|in \w+ [\w ]+ `.+`):$")
_PYDOCSTYLE_MESSAGE = re.compile(r" +(D[0-9]{3}): ")
# A notebook's cell; and the class for which PHPStan analysed a trait.
_AFTER_THE_PATH = re.compile(r":cell [0-9]+$| \(in context of .*\)$")
_PHP_LINT = re.compile(rf"(?:PHP )?(?P<message>Parse error: .+) in (?P<path>.+) on line {_LINE}$")
_HAS_A_LINE = re.compile(r"(?:[:(\[]|line )[0-9]")
_TOOL_PREFIX = re.compile(r"(?:\w+:|\[\w+\]) +")
# Notes and hints, gcc's "required from here", a traceback's "in function", and Python's warnings.
_NO_FAILURE = re.compile(
    r"\s*(?i:note|info|help|hint|remark)(?::| -)|\s{2,}(?:required|recursively|in) |\s?in [`'<\w.>]+$|\s?\w+Warning: "
)
_SNIPPET = re.compile(r"\s*[0-9]*\s+\||[0-9]+ ")
_SEVERITY = re.compile(r"^(?:fatal )?error(?:: | - | (?=[A-Z]+[0-9]+:))", re.IGNORECASE)
_RULES = tuple(
    map(
        re.compile,
        (
            r"^(?:warning:? )?\[?([A-Z]{1,6}[0-9]{2,5})\b",  # E501, TS2322
            r"^(?:error|warning)\[([\w:-]+)\]",  # error[E0308]
            r"\s\[(?:identifier=|Error/|Warning/)?([\w@/.=+-]+)\]$",  # a last [arg-type]
            r"^([a-z]+(?:-[a-z]+)+): ",  # invalid-syntax:
        ),
    )
)
_ARROW = re.compile(rf"\s*--> (?P<path>.+?)(?::cell [0-9]+)?:{_LINE}:[0-9]+$")


def one_liners(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """`path:line[:column]: message`. Its notes and source lines belong to it."""
    index = 0
    while index < len(lines):
        start = index
        index += 1
        finding = _one_liner(lines[start], places)
        if finding and not finding.rule and (end := _end_of_wrapping(lines, start, places)):
            finding = _one_liner(" ".join(lines[start:end]), places)
            index = end
        if finding:
            while index < len(lines) and _is_context(lines[index], lines[start], places):
                index += 1
            yield Spot(finding, start, index)


def pydocstyle(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """A place and its function, then the message on a line of its own."""
    for index, line in enumerate(lines[1:]):
        code = _PYDOCSTYLE_MESSAGE.match(line)
        if code and (place := _PYDOCSTYLE_PLACE.match(lines[index])):
            message = f"{line.strip()} ({place['owner']})"
            yield Spot(places.finding(place["path"], int(place["line"]), message, code[1]), index, index + 2)


def arrows(lines: Sequence[str], places: Places) -> Iterator[Spot]:
    """A message, then `--> path:line:column`, then source lines up to an empty one."""
    end = 0
    for index, line in enumerate(lines):
        if index <= end or "-->" not in line:
            continue
        if place := _ARROW.match(line):
            heading = lines[index - 1].strip()
            if heading and not _NO_FAILURE.match(heading):
                end = end_of(lines, index, lambda source_line: source_line != "")
                yield Spot(_finding(place["path"], place["line"], heading, places), index - 1, end)


def _one_liner(line: str, places: Places) -> Finding | None:
    parts = _parts(line, places)
    if parts is None or _NO_FAILURE.match(parts[2]):
        return None
    path, number, message = parts
    # An indented place is a log line or a stack frame, unless it has a column or calls itself an error.
    has_column = re.match(rf"\s*{re.escape(path)}:[0-9]+:[0-9]+: ", line)
    if not indent(line) or has_column or re.match(r"\s*(error|warning)\b", message):
        return _finding(path, number, message, places)
    return None


def _parts(line: str, places: Places) -> tuple[str, str, str] | None:
    """Path, line and message."""
    if not _HAS_A_LINE.search(line):
        return None
    for form in (_TSLINT, *_ONE_LINERS, _PHP_LINT):
        if match := form.match(line):
            path = _AFTER_THE_PATH.sub("", match["path"])
            prefix = _TOOL_PREFIX.match(path)
            if prefix and not places.is_file_name(path):
                path = path[prefix.end() :]
            if places.is_file_name(path):
                return path, match["line"], match["message"]
    return None


def _end_of_wrapping(lines: Sequence[str], start: int, places: Places) -> int | None:
    """`mypy --pretty` wraps a message to the terminal's width, and ends it with its code."""
    if ": error:" not in lines[start]:
        return None
    for index, line in enumerate(lines[start + 1 : start + 10], start + 1):
        if not line or indent(line) or _parts(line, places):
            break
        if re.search(r"(^|  )\[[a-z-]+\]$", line):
            return index + 1
    return None


def _is_context(line: str, first: str, places: Places) -> bool:
    if parts := _parts(line, places):
        return indent(line) > indent(first) or bool(_NO_FAILURE.match(parts[2]))
    return not line or indent(line) > indent(first) or bool(_SNIPPET.match(line))


def _finding(path: str, line: str, printed: str, places: Places) -> Finding:
    # ruff's `[*]` says that it could fix this, which depends on its flags.
    message = _SEVERITY.sub("", printed.strip().replace(" [*] ", " ", 1))
    rule = next((match[1] for form in _RULES if (match := form.search(message))), "")
    return places.finding(path, int(line), message, rule)
