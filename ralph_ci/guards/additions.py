"""Test code that has no syntax tree may gain tests at its end, and nothing else."""

import re
from collections.abc import Iterator

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import BINARY_PROBE_LENGTH, text_of
from ralph_ci.languages import is_parsed, language_of, read_code
from ralph_ci.languages.outline import MAX_PARSED_BYTES, Sign, Unparsable

_CLOSING = regex(r"[\s})\];]*|\s*(end|\?>)\s*")
# Words that skip tests, end the runner or add set-up code, in any language.
_DANGER = regex(
    r"\b(skip\w*|pending|only|focus|f(it|describe|context)|exit!?|abort|at_exit|trap|before\w*|set_?up\w*|around)\b"
    r"|^(true|:|return\b.*|=begin|__END__)$",
    re.IGNORECASE | re.MULTILINE,
)
# The name of a function or class that is defined: after a keyword, or as in the shell.
_DEFINES = regex(r"\b(?:def|function|func|fun|fn|class|void)\s+([\w.?!]+)|^(\w+)\s*\(\)\s*\{", re.MULTILINE)


def to_code(edit: FileChange, why_unparsed: str) -> Iterator[Sign]:
    """Objects unless the edit only appends plain tests. `why_unparsed` is empty for an unknown language."""
    added = _appended(text_of(edit.before), text_of(edit.after))
    if added is not None and _is_harmless(added, edit):
        return
    problem = f"can't be parsed ({why_unparsed})" if why_unparsed else "is in a language that the guards don't parse"
    consequence = "so it can't be checked" if edit.before is None else "so it may only gain plain new tests at its end"
    yield Sign("test-unreadable", 0, f"The test file {problem}, {consequence}.")


def _appended(before: str, after: str) -> str | None:
    """The lines that were put in where only closing brackets follow; None after any other edit."""
    old = [line.rstrip() for line in before.splitlines() if line.strip()]
    new = [line.rstrip() for line in after.splitlines() if line.strip()]
    start = 0
    while start < min(len(old), len(new)) and old[start] == new[start]:
        start += 1
    tail = old[start:]
    end = len(new) - len(tail)
    if end < start or new[end:] != tail or not all(map(_CLOSING.fullmatch, tail)):
        return None
    return "\n".join(new[start:end])


def _is_harmless(added: str, edit: FileChange) -> bool:
    before = text_of(edit.before)
    names = {after_keyword or in_shell for after_keyword, in_shell in _DEFINES.findall(added)}
    old_words = set(re.findall(r"[\w.?!]+", before)) | set(re.findall(r"\w+", before))
    if "\0" in added + before[:BINARY_PROBE_LENGTH] or _DANGER.search(added) or names & old_words:
        return False
    if not is_parsed(edit.path):
        return True
    code = read_code(edit.path, language_of(edit.path).fragment_prefix + added.encode(errors="replace"))
    if code is None or len(added) > MAX_PARSED_BYTES:
        return False
    try:
        outline = code.outline(True)
    except (Unparsable, RecursionError):
        return False
    if outline.faults or any(not sign.in_file_only for unit in outline.units for sign in unit.effects()):
        return False
    return all(
        unit.kind in ("test", "case", "group") or (unit.scope and unit.kind != "statement") for unit in outline.units
    )
