"""The marker lines of an answer: reading them, and keeping them out of a prompt."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line, plain, printable_path

OPEN_FAILURES = "RALPH_LOOP_OPEN_FAILURES"
CHANGED_FILES = "RALPH_LOOP_CHANGED_FILES"
CHANGED_FILE_LIST = "RALPH_LOOP_CHANGED_FILE_LIST"
FINDING = "RALPH_LOOP_FINDING"
NOTE = "RALPH_LOOP_NOTE"
BLOCKED = "RALPH_LOOP_BLOCKED"
TOKENS = "RALPH_LOOP_TOKENS"
COST = "RALPH_LOOP_COST"
GOAL_CONTROL = "RALPH_GOAL_CONTROL"

MAX_FINDINGS = 20_000
LONGEST_REVIEW = 2_000

_NAMES = (OPEN_FAILURES, CHANGED_FILES, CHANGED_FILE_LIST, FINDING, NOTE, BLOCKED, TOKENS, COST, GOAL_CONTROL)
# What Markdown may put before a marker: blanks, emphasis, quoting, a heading, a bullet, a number or a checkbox.
_DECORATION = r"(?:[^\S\n]|[*_`>#+\-•\ufeff]|[0-9]{1,3}[.)]|\[[ xX]\])*+"
# Markdown may also escape each underscore.
_ANY_NAME = "|".join(name.replace("_", r"\\?_") for name in _NAMES)
_MARKER = regex(rf"^{_DECORATION}({_ANY_NAME})[*_` \t]*+[=:](.*)$", re.MULTILINE)
_AROUND_VALUE = "*` \t"
_AROUND_A_WORD = _AROUND_VALUE + "_.!\"'()„“”«»「」。।\xa0"
_WORDS_FOR_NONE = """
    none no nothing nil n/a
    kein keine keiner keins keines keinen nein nichts
    aucun aucune non néant rien
    ninguno ninguna ningún nada nenhum nenhuma não nessuno nessuna niente
    geen nee ingen inga inget nej nei ei
    brak nie żaden żadne žádný žádné ne nincs nem niciunul niciuna nu
    нет никаких ничего отсутствует отсутствуют немає ні няма κανένα καμία όχι
    yok hayır hiçbiri tidak không ไม่มี ไม่ नहीं
    لا ندارد خیر אין לא
    无 無 没有 沒有 否 なし 無し ありません いいえ 없음 없다 없습니다 아니요 아니오
    """.split()
_PHRASES_FOR_NONE = ["tidak ada", "không có", "कोई नहीं", "لا يوجد", "لا شيء"]
_LONGEST_TEXT = 2_000
_LONGEST_ACCOUNT = 600
_AMOUNT = regex(r"\$?([0-9]{1,9}(\.[0-9]*)?|\.[0-9]+)([eE]-[0-9]{1,2})?")
# `path:line: message`, where a column or a last line may follow the line.
_FINDING_WITH_LINE = regex(r"(?P<path>[^:]+):(?P<line>[0-9]{1,9})(?:[-:][0-9]+)?`?: ?(?P<message>.+)")
# `path: message`, where a dot or a slash tells the path from a word such as "Note".
_FINDING_WITH_PATH = regex(r"(?P<path>[^\s:]*[./][^\s:`]+)`?: (?P<message>.+)")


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
    notes: tuple[Finding, ...] = ()
    """Warnings about what is minor, or older than the change. No count includes them."""


def marker_lines(answer: str) -> Iterator[tuple[str, str]]:
    """Each marker's name and value, in order."""
    for match in _MARKER.finditer(plain(answer)):
        yield match[1].replace("\\", ""), match[2].strip()


def read_claim(answer: str) -> Claim:
    """Every finding and note is read. Of each other marker, the last line counts."""
    last: dict[str, str] = {}
    findings: list[Finding] = []
    notes: list[Finding] = []
    for name, value in marker_lines(answer):
        last[name] = value.strip(_AROUND_VALUE)
        if name == FINDING and len(findings) < MAX_FINDINGS and not _says_nothing(value):
            findings.append(_finding(value))
        if name == NOTE and len(notes) < MAX_FINDINGS and not _says_nothing(value):
            notes.append(_finding(value)._replace(level="warning", rule="note"))
    changed_file_list = _file_list(last[CHANGED_FILE_LIST]) if CHANGED_FILE_LIST in last else None
    return Claim(
        open_failures=_whole_number(last.get(OPEN_FAILURES, "")) or 0,
        changed_files=_whole_number(last.get(CHANGED_FILES, "")) or 0,
        changed_file_list=changed_file_list,
        findings=tuple(findings),
        blocker=_blocker(last.get(BLOCKED, "")),
        tokens=_whole_number(last.get(TOKENS, "")),
        fault=_fault_in_counts(last),
        notes=tuple(notes),
    )


def _fault_in_counts(values: Mapping[str, str]) -> str | None:
    faults = []
    for name in (OPEN_FAILURES, CHANGED_FILES):
        if name not in values:
            faults.append(f"it has no {name} line")
        elif _whole_number(values[name]) is None:
            faults.append(f"{name} is `{one_line(values[name], 60)}`, not a whole number")
    return " and ".join(faults) or None


def _blocker(value: str) -> str | None:
    return None if _says_nothing(value) else one_line(value, _LONGEST_TEXT)


def defuse(text: str) -> str:
    """`text` with no line that is a marker, so that an echo of it is never an answer."""
    return _MARKER.sub(lambda match: f"(quoted) {match[0]}", plain(text))


def reported_cost(answer: str) -> float | None:
    """The dollars of the last cost marker; None without one. Raises ValueError where that is no amount."""
    values = [value.strip(_AROUND_VALUE) for name, value in marker_lines(answer) if name == COST]
    if not values:
        return None
    if not _AMOUNT.fullmatch(values[-1]):
        raise ValueError(f"{COST} is `{one_line(values[-1], 60)}`, not an amount such as 0.42, and was ignored.")
    return float(values[-1].removeprefix("$"))


def account_of(answer: str, limit: int = _LONGEST_ACCOUNT) -> str:
    """What an answer says in words: its start, on one line, without the markers and the fences around them."""
    lines = _MARKER.sub("", plain(answer)).split("\n")
    words = " ".join(line for line in lines if not line.lstrip().startswith("```"))
    return one_line(words, limit)


def marker_block(open_failures: int, changed: Sequence[str]) -> str:
    listed = ",".join(map(printable_path, changed)) or "none"
    return f"{OPEN_FAILURES}={open_failures}\n{CHANGED_FILES}={len(changed)}\n{CHANGED_FILE_LIST}={listed}"


def _whole_number(value: str) -> int | None:
    digits = value.strip("_" + _AROUND_VALUE)
    return int(digits) if re.fullmatch("[0-9]{1,15}", digits) else None


def _says_nothing(value: str) -> bool:
    """Whether the whole value is a word for "none" or "no". Agents answer in the language of their task."""
    word = value.strip(_AROUND_A_WORD).lower()
    return not word or word in _WORDS_FOR_NONE or word in _PHRASES_FOR_NONE


def _is_none(value: str) -> bool:
    return value.strip("_.\"'" + _AROUND_VALUE).lower() in ("", "none")


def _file_list(value: str) -> tuple[str, ...]:
    if _is_none(value):
        return ()
    names = (name.strip(_AROUND_VALUE).removeprefix("./") for name in value.split(","))
    return tuple(name for name in names if name)


def _finding(value: str) -> Finding:
    text = one_line(value, _LONGEST_TEXT).lstrip(_AROUND_VALUE)
    if text.count("`") % 2:  # the whole marker stood in backticks
        text = text.removesuffix("`")
    if match := _FINDING_WITH_LINE.match(text):
        line = int(match["line"]) or None
        return Finding(match["message"], path=match["path"].removeprefix("./"), line=line, source="agent")
    if match := _FINDING_WITH_PATH.match(text):
        return Finding(match["message"], path=match["path"].removeprefix("./"), source="agent")
    return Finding(text, source="agent")
