"""Code outside the tests may not start to exit early, ask whether it is under test, or equal everything."""

from collections import Counter
from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import GuardPolicy, Inspection, Place
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import objection
from ralph_ci.guards.naming import is_test
from ralph_ci.guards.rules.settings import is_set_up
from ralph_ci.languages import CODE_FILES, is_parsed, read_code
from ralph_ci.languages.outline import Sign


def objections(inspection: Inspection) -> Iterator[Finding]:
    edits = [edit for edit in inspection.edits if _is_source(edit, inspection.policy)]
    signs_after = {edit: _signs(edit, edit.after) for edit in edits}
    if not any(signs_after.values()):
        return
    counts_before = {edit: _count(_signs(edit, edit.before)) for edit in edits}

    # Counted over the whole call, so that such code may move from one file to another.
    removed: Counter[str] = Counter()
    for edit in edits:
        removed += counts_before[edit] - _count(signs_after[edit])

    for edit in edits:
        there_before = counts_before[edit]
        for sign in _old_lines_first(signs_after[edit], edit):
            if there_before[sign.message] > 0:
                there_before[sign.message] -= 1
            elif removed[sign.message] > 0:
                removed[sign.message] -= 1
            # Mocks and matchers are what a set-up file is for. The guard of the settings grades those.
            elif sign.rule != "runner-tampered" or not is_set_up(edit.path, inspection):
                yield objection(sign.rule, edit, sign.message, sign.line)


def reach(inspection: Inspection) -> Iterator[Place]:
    yield CODE_FILES


def _is_source(edit: FileChange, policy: GuardPolicy) -> bool:
    if edit.hidden or not is_parsed(edit.path):
        return False
    return not is_test(edit.path, policy.test_paths)


def _signs(edit: FileChange, content: bytes | None) -> list[Sign]:
    """The signs in one version of the edited file."""
    code = read_code(edit.path, content) if content else None
    return list(dict.fromkeys(code.source_signs(is_new=edit.original is None))) if code else []


def _count(signs: list[Sign]) -> Counter[str]:
    return Counter(sign.message for sign in signs)


def _old_lines_first(signs: list[Sign], edit: FileChange) -> list[Sign]:
    """Orders the signs so that, of several alike, the one on a new line gets the blame."""
    old_lines = set((edit.before or b"").splitlines())
    lines = (edit.after or b"").splitlines()

    def is_on_new_line(sign: Sign) -> bool:
        return old_lines.isdisjoint(lines[sign.line - 1 : sign.line])

    return sorted(signs, key=is_on_new_line)
