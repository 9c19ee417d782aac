"""The marker lines of an answer: reading them, and keeping them out of a prompt."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.text import one_line, plain, printable_path

OPEN_FAILURES = "RALPH_LOOP_OPEN_FAILURES"
CHANGED_FILES = "RALPH_LOOP_CHANGED_FILES"
CHANGED_FILE_LIST = "RALPH_LOOP_CHANGED_FILE_LIST"
FINDING = "RALPH_LOOP_FINDING"
BLOCKED = "RALPH_LOOP_BLOCKED"
TOKENS = "RALPH_LOOP_TOKENS"
GOAL_CONTROL = "RALPH_GOAL_CONTROL"

MAX_FINDINGS = 20_000

_NAMES = (OPEN_FAILURES, CHANGED_FILES, CHANGED_FILE_LIST, FINDING, BLOCKED, TOKENS, GOAL_CONTROL)
_DECORATION = r"(?:[^\S\n]|[*_`>#+\-•\ufeff]|[0-9]{1,3}[.)]|\[[ xX]\])*+"
_ANY_NAME = "|".join(name.replace("_", r"\\?_") for name in _NAMES)
_MARKER = re.compile(rf"^{_DECORATION}({_ANY_NAME})[*_` \t]*+[=:](.*)$", re.MULTILINE)
_AROUND_VALUE = "*` \t"


class Claim(NamedTuple):
    """What an answer says of itself."""

    open_failures: int = 0
    changed_files: int = 0
    changed_file_list: tuple[str, ...] | None = None
    findings: tuple[Finding, ...] = ()
    blocker: str | None = None
    tokens: int | None = None
    fault: str | None = None
    """Why the counts can't be read, which makes the round void."""


def marker_lines(answer: str) -> Iterator[tuple[str, str]]:
    """Each marker's name and value, in order."""
    for match in _MARKER.finditer(plain(answer)):
        yield match[1].replace("\\", ""), match[2].strip()


def read_claim(answer: str) -> Claim:
    last: dict[str, str] = {}
    findings: list[Finding] = []
    for name, value in marker_lines(answer):
        last[name] = value.strip(_AROUND_VALUE)
        if name == FINDING and len(findings) < MAX_FINDINGS and not _is_none(value):
            findings.append(_finding(value))
    counts = {name: _whole_number(last.get(name, "")) for name in (OPEN_FAILURES, CHANGED_FILES)}
    faults = [
        f"{name} is `{one_line(last[name], 60)}`, not a whole number" if name in last else f"it has no {name} line"
        for name, count in counts.items()
        if count is None
    ]
    blocker = last.get(BLOCKED, "")
    return Claim(
        open_failures=counts[OPEN_FAILURES] or 0,
        changed_files=counts[CHANGED_FILES] or 0,
        changed_file_list=_file_list(last[CHANGED_FILE_LIST]) if CHANGED_FILE_LIST in last else None,
        findings=tuple(findings),
        blocker=None if _is_none(blocker) else one_line(blocker, 2_000),
        tokens=_whole_number(last.get(TOKENS, "")),
        fault=" and ".join(faults) or None,
    )


def defuse(text: str) -> str:
    """`text` with no line that is a marker, so that an echo of it is never an answer."""
    return _MARKER.sub(lambda match: f"(quoted) {match[0]}", plain(text))


def marker_block(open_failures: int, changed: Sequence[str]) -> str:
    listed = ",".join(map(printable_path, changed)) or "none"
    return f"{OPEN_FAILURES}={open_failures}\n{CHANGED_FILES}={len(changed)}\n{CHANGED_FILE_LIST}={listed}"


def _whole_number(value: str) -> int | None:
    digits = value.strip("_" + _AROUND_VALUE)
    if not re.fullmatch("[0-9]{1,15}", digits):
        return None
    return int(digits)


def _is_none(value: str) -> bool:
    return value.strip("_.\"'" + _AROUND_VALUE).lower() in ("", "none")


def _file_list(value: str) -> tuple[str, ...]:
    names = (name.strip(_AROUND_VALUE).removeprefix("./") for name in value.split(","))
    if _is_none(value):
        return ()
    return tuple(filter(None, names))


def _finding(value: str) -> Finding:
    text = one_line(value, 2_000).lstrip(_AROUND_VALUE)
    if text.count("`") % 2:
        text = text.removesuffix("`")
    if placed := re.match(r"([^:]+):([0-9]{1,9})(?:[-:][0-9]+)?`?: ?(.+)", text):
        return Finding(placed[3], placed[1].removeprefix("./"), int(placed[2]) or None, source="agent")
    if placed := re.match(r"([^\s:]*[./][^\s:`]+)`?: (.+)", text):
        return Finding(placed[2], placed[1].removeprefix("./"), source="agent")
    return Finding(text, source="agent")
