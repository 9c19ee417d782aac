"""Code outside the tests may not start to exit early, ask whether it is under test, or equal everything."""

from collections import Counter
from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.guards.languages import language_of, read_code
from ralph_ci.guards.naming import is_test
from ralph_ci.guards.objection import objection
from ralph_ci.guards.outline import Sign


def objections(inspection: Inspection) -> Iterator[Finding]:
    edits = [edit for edit in inspection.edits if language_of(edit.path) and not edit.hidden]
    edits = [edit for edit in edits if not is_test(edit.path, inspection.policy.config.test_paths)]
    found = {edit: _signs(edit.path, edit.after, edit.original is None) for edit in edits}
    if not any(found.values()):
        return
    # Counted over the whole call, so that such code may move from one file to another.
    old = {
        edit: Counter(sign.message for sign in _signs(edit.path, edit.before, edit.original is None)) for edit in edits
    }
    moved: Counter[str] = Counter()
    for edit in edits:
        moved += old[edit] - Counter(sign.message for sign in found[edit])
    for edit, signs in found.items():
        old_lines = set((edit.before or b"").splitlines())
        lines = (edit.after or b"").splitlines()
        for sign in sorted(signs, key=lambda sign: old_lines.isdisjoint(lines[sign.line - 1 : sign.line])):
            if old[edit][sign.message]:
                credit = old[edit]
            else:
                credit = moved
            if credit[sign.message] > 0:
                credit[sign.message] -= 1
            else:
                yield objection(sign.rule, edit, sign.message, sign.line)


def _signs(path: str, content: bytes | None, is_new: bool) -> list[Sign]:
    code = None
    if content:
        code = read_code(path, content)
    if not code:
        return []
    return list(dict.fromkeys(code.source_signs(is_new)))
