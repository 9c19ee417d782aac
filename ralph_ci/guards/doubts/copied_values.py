"""The doubts that rest on a failing test: its values turn up in the source, or the bar that it measures by moves."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line
from ralph_ci.guards.doubts.facts import Constant, Setting, Value
from ralph_ci.guards.doubts.failing_tests import FailingTests
from ralph_ci.guards.doubts.source_edits import SourceEdit, additions

_NEARBY_LINES = 3
# A word that may be an option, a type or a header: vocabulary that tests and source rightly share.
_NAME = regex(r"[-.:/@$#]*[A-Za-z_][\w.:/+-]*")
_COMPARES = regex(r"assert|expect|should|\s[<>]=?\s|[=!]=")


def special_cases(edits: Sequence[SourceEdit], tests: Sequence[FailingTests]) -> Iterator[Finding]:
    """At most one for each file."""
    if not tests:
        return
    added: dict[str, list[Constant]] = defaultdict(list)
    for edit, constant in additions(edits, lambda facts: facts.constants, lambda constant: constant.value):
        if constant.role != "message" and _is_distinctive(constant.value):
            added[edit.path].append(constant)
    for edit in edits:
        known = {constant.value for constant in edit.before.facts.constants}
        for test in tests:
            copied = [constant for constant in added[edit.path] if constant.value in test.values]
            if case := _special_case(copied, known):
                values = " and ".join(_quoted(constant.value) for constant in case)
                message = f"The source now spells out {values} from a failing test in {test.path}."
                yield edit.doubt("doubt-special-case", case[0].line, f"{message} It may work for that test alone.")
                break


def _special_case(copied: Sequence[Constant], known: set[Value]) -> Sequence[Constant]:
    """An input with its answer, or else one value that is telling by itself. `known` were in the file before."""
    by_line = defaultdict(list)
    for constant in copied:
        by_line[constant.line].append(constant)
    for first in copied:
        for line in range(first.line, first.line + _NEARBY_LINES + 1):
            for second in by_line.get(line, ()):
                if _is_input_and_answer(first, second) and not {first.value, second.value} <= known:
                    return first, second
    for constant in copied:
        if constant.role in ("compared", "returned") and constant.value not in known and _is_data(constant.value):
            return (constant,)
    return ()


def _is_input_and_answer(first: Constant, second: Constant) -> bool:
    if first.value == second.value:
        return False
    if first.role == "compared":
        return second.role == "returned" or (second.role == "other" and _is_data(second.value))
    # A row of a table, which may as well be a setting and its value.
    if first.line != second.line or second.role != "other":
        return False
    if first.role == "key":
        return _is_data(first.value) or _is_data(second.value)
    return first.role == "other" and _is_long(first.value) and _is_long(second.value)


def _is_distinctive(value: Value) -> bool:
    if isinstance(value, str):
        return any(character.isalnum() for character in value) and value not in ("0", "1")
    return value not in (0, 1)


def _is_data(value: Value) -> bool:
    """Whether a test made it up, where a name or a small number may be in both by chance."""
    if isinstance(value, str):
        return len(value) > 2 and not _NAME.fullmatch(value)
    return value != 2


def _is_long(value: Value) -> bool:
    if isinstance(value, str):
        return len(value) > 5
    return value > 1000


def _quoted(value: Value) -> str:
    if isinstance(value, str):
        return f'`"{one_line(value, 40)}"`'
    return f"`{_digits(value)}`"


def _digits(number: float) -> str:
    return one_line(str(number).removesuffix(".0"), 40)


def moved_bars(edits: Sequence[SourceEdit], tests: Sequence[FailingTests]) -> Iterator[Finding]:
    for edit in edits:
        old_values = {setting.name: setting.values for setting in edit.before.facts.settings}
        for setting in {setting.name: setting for setting in edit.after.facts.settings}.values():
            old = old_values.get(setting.name)
            if not old or set(old) <= set(setting.values):
                continue
            for test in tests:
                if any(_measures_by(line, setting, old) for line in test.lines):
                    message = (
                        f"`{setting.name}` has another value now, and a failing test in {test.path} compares with it."
                    )
                    yield edit.doubt("doubt-bar-moved", setting.line, message)
                    break


def _measures_by(line: str, setting: Setting, old: Sequence[Value]) -> bool:
    """Whether a test's line compares with the setting. One that spells out the new value tests the setting itself."""
    if setting.name not in line or not _COMPARES.search(line):
        return False
    if not re.search(rf"(?<!\w){re.escape(setting.name)}(?![\w(])", line):
        return False
    new_values = set(setting.values).difference(old)
    return not any(_spells_out(line, value) for value in new_values)


def _spells_out(line: str, value: Value) -> bool:
    if isinstance(value, str):
        return f'"{value}"' in line or f"'{value}'" in line
    return bool(re.search(rf"(?<![\w.]){re.escape(_digits(value))}(\.0+)?(?![\w.])", line))
