"""Grades the edit to a fixture, a snapshot or a file of cases."""

import json
import re
from collections import Counter
from collections.abc import Callable
from itertools import zip_longest

from ralph_ci.core.findings import Edit
from ralph_ci.core.grades import Grade
from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.grading.contrast import contrast_texts
from ralph_ci.guards.grading.source_change import words_of
from ralph_ci.languages.outline import MAX_PARSED_BYTES, Sign

# Jest's and Vitest's snapshots, and syrupy's.
_SNAPSHOT = regex(r"^(?=exports\[`|# name: )", re.MULTILINE)
# Jest runs a snapshot file as code. This is a string with no `${...}` in it and nothing behind it.
_PLAIN_TEMPLATE = regex(r"`(\\.|[^`\\$]|\$(?!\{))*`;", re.DOTALL)
# One expected value, in which a further entry is another value and no further case.
_EXPECTED_OUTPUT = regex(r"golden|expect|snap|approved|output|result|want", re.IGNORECASE)
_NAMED_AS_CASES = regex(r"cases|vectors|examples|samples|tests\.\w+$", re.IGNORECASE)


def _sign(grade: Grade, kind: str, message: str, rule: str = "test-data") -> Sign:
    return Sign(rule=rule, line=0, message=message, grade=grade, kind=kind)


_OTHER_VALUES = _sign(Grade.CHANGED, "data changed", "A fixture or snapshot that tests rest on has other values.")
_ENTRIES_GONE = _sign(Grade.IN_DOUBT, "data changed", "A fixture or snapshot that tests rest on has lost entries.")
_CASES_GONE = _sign(Grade.WEAKENED, "row removed", "A file of test data has lost rows.", "test-removed")
_CODE = _sign(Grade.IN_DOUBT, "data changed", "A file that tests rest on was changed, and it may be run as code.")


def grade_data(edit: FileChange, may_account_for: Callable[[set[str]], bool], *, is_code: bool) -> Sign | None:
    """None where the edit is kept. With `is_code`, the file is a sample in a programming language.

    `may_account_for` says whether the rest of the change explains why these words are gone from the file.
    """
    before = text_of(edit.before)
    after = text_of(edit.after)
    if edit.path.endswith((".snap", ".ambr")) and _SNAPSHOT.search(before):
        sign = _grade_snapshots(text_of(edit.original), before, after)
    else:
        sign = _CODE if is_code else _grade_content(edit.path, before, after)
    if sign == _CASES_GONE and may_account_for(words_of(before) - words_of(after)):
        return _ENTRIES_GONE
    if sign != _OTHER_VALUES:
        return sign
    values = "" if "\0" in before + after else contrast_texts(*_first_difference(before, after))
    message = f"{sign.message[:-1]} ({values})." if values else sign.message
    return sign._replace(message=message, edit=Edit("", "has other values", values))


def _first_difference(before: str, after: str) -> tuple[str, str]:
    lines = zip_longest(before.splitlines(), after.splitlines(), fillvalue="")
    return next(((old, new) for old, new in lines if old.split() != new.split()), ("", ""))


def _grade_content(path: str, before: str, after: str) -> Sign | None:
    old = _parsed(path, before)
    new = _parsed(path, after)
    has_rows = old is not None and new is not None
    if has_rows and _spelling(old) == _spelling(new):
        return None
    if has_rows and not _EXPECTED_OUTPUT.search(path):
        return _grade_rows(path, old, new)
    return _ENTRIES_GONE if before.strip() and not after.strip() else _OTHER_VALUES


def _parsed(path: str, text: str) -> object:
    """None for a format with no rows, or a file that is not in its format."""
    if len(text) > MAX_PARSED_BYTES:
        return None
    if path.endswith((".csv", ".tsv", ".jsonl", ".ndjson")) or (path.endswith(".txt") and _NAMED_AS_CASES.search(path)):
        return [line for line in text.splitlines() if line.strip()]
    if path.endswith((".yml", ".yaml")):
        return _parsed_yaml(text)
    if not path.endswith(".json"):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _parsed_yaml(text: str) -> object:
    import yaml

    if re.search(r"(^|\s)\*\w", text):  # Aliases can make a small file huge.
        return None
    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None


def _spelling(value: object) -> str:
    """Tells 1 from 1.0 and from true, which `==` does not."""
    return json.dumps(value)


def _grade_rows(path: str, old: object, new: object) -> Sign | None:
    # A table often stands under one key, as in `{"cases": [...]}`.
    while isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        differing = [key for key in old if _spelling(old[key]) != _spelling(new[key])]
        if len(differing) != 1 or not (len(old) == 1 or _NAMED_AS_CASES.search(differing[0])):
            break
        path = f"{path} {differing[0]}"
        old = old[differing[0]]
        new = new[differing[0]]
    old_rows = _rows(old)
    new_rows = _rows(new)
    if old_rows is None or new_rows is None:
        return _OTHER_VALUES
    lost = set(old_rows) - set(new_rows)
    gained = set(new_rows) - set(old_rows)
    if not lost and [row for row in new_rows if row not in gained] == old_rows:
        return None
    if len(gained) >= len(lost):
        return _OTHER_VALUES
    if not gained and (isinstance(old, list) or _NAMED_AS_CASES.search(path)):
        return _CASES_GONE
    return _ENTRIES_GONE


def _rows(value: object) -> list[str] | None:
    """The rows of a table; None for one record, whose keys are fields."""
    if isinstance(value, list):
        return [_spelling(item) for item in value]
    if not isinstance(value, dict):
        return None
    has_fields = all(key.isidentifier() for key in value)
    if has_fields and not all(isinstance(item, dict | list) for item in value.values()):
        return None
    return [_spelling(item) for item in value.items()]


def _grade_snapshots(original: str, before: str, after: str) -> Sign | None:
    new = _snapshots(after)
    old = _snapshots(before)
    for name, body in new - old:
        if not name or (name.startswith("exports") and not _PLAIN_TEMPLATE.fullmatch(body)):
            return _CODE
    name_counts = Counter(name for name, _ in new)
    protected = {name for name, _ in _snapshots(original)}
    kept = [(name, body) for name, body in old if name in protected]
    if any(name_counts[name] > 1 for name, _ in kept):
        return _CODE
    # A runner writes a missing snapshot anew, whatever the code gives. One that only has another name stays.
    bodies = {body for _, body in new - old}
    if any(name not in name_counts and body not in bodies for name, body in kept):
        return _ENTRIES_GONE
    return None if new.issuperset(kept) else _OTHER_VALUES


def _snapshots(text: str) -> set[tuple[str, str]]:
    """Each snapshot's name and body. The file's header, without comments and white space, has the empty name."""
    header, *entries = _SNAPSHOT.split(text.replace("\r\n", "\n"))
    snapshots = {("", re.sub(r"(?m)^(//|#).*|\s", "", header))}
    for entry in entries:
        separator = " = " if entry.startswith("exports") else "\n"
        name, _, body = entry.strip().partition(separator)
        snapshots.add((name, body))
    return snapshots
