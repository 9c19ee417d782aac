"""The doubts that the edit alone gives rise to: errors hidden, checks removed, stubs, and types erased."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line
from ralph_ci.guards.doubts.facts import Declaration, Spot
from ralph_ci.guards.doubts.source_edits import SourceEdit, additions

# What a comment says when the code beside it is not the real thing.
_ADMISSION = regex(
    r"""(?ix) \b(
        (simplified|stub(bed)?|disabled?|skip(ped)?|hard.?coded?|just\ return) \b[^.\n]{0,40}\b (for\ now|temporarily)
      | (for\ now|temporarily) \b[^.\n]{0,20}\b (return|skip|disabled?|ignore|stub|hard.?coded?)
      | (a|the)\ (real|full|proper|production)\ (implementation|version|system)\ (would|should|will)
      | in\ a\ real\ (implementation|app|application|system)
      | (placeholder|dummy|stub|mock|fake)\ (implementation|data|result|response)
      | sample\ data
      | todo\W+implement
      | (make|get|so|keep)s?\ (the\ |this\ )?(\w+\ )?tests?\ (to\ )?(pass|passes|passing|green|happy)
      | (satisfy|to\ pass|special.case\ for|hard.?coded?\ for|expected\ by)\ (the\ |this\ )?(\w+\ )?tests?
    )\b"""
)
_ANY = regex(r"\b(Any|any|mixed)\b")
_ONLY_ANY = regex(r"(\w+\.)?Any|any")


def hidden_errors(edits: Sequence[SourceEdit]) -> Iterator[Finding]:
    for edit, handler in additions(edits, lambda facts: facts.swallowed_errors, _text):
        subject = f"A new `{one_line(handler.text, 60)}`{_within(handler.function)}"
        message = f"{subject} swallows errors, whose cause may still be there."
        yield edit.doubt("doubt-error-hidden", handler.line, message)


def removed_checks(edits: Sequence[SourceEdit]) -> Iterator[Finding]:
    """Checks that a function has lost. One that moved or was reworded leaves the total as it was."""
    total_before = sum(len(edit.before.facts.checks) for edit in edits)
    total_after = sum(len(edit.after.facts.checks) for edit in edits)
    if total_after >= total_before:
        return
    for edit in edits:
        remaining = Counter(check.function for check in edit.after.facts.checks)
        lost = Counter(check.function for check in edit.before.facts.checks) - remaining
        kept = {(check.function, check.text) for check in edit.after.facts.checks}
        for function in edit.after.facts.functions:
            if function.name not in lost:
                continue
            checks = [check for check in edit.before.facts.checks if check.function == function.name]
            gone = [check for check in checks if (check.function, check.text) not in kept] or checks
            message = f"`{function.name}` has lost a check: `{one_line(gone[0].text, 80)}`."
            yield edit.doubt("doubt-check-removed", function.lines.start, message)


def stubs(edits: Sequence[SourceEdit]) -> Iterator[Finding]:
    """Functions whose work is gone, and new comments that admit a shortcut."""
    old_lines = {line.strip() for edit in edits for line in edit.before.lines}
    for edit in edits:
        were_stubs = {function.name for function in edit.before.facts.functions if function.is_stub}
        did_work = {function.name for function in edit.before.facts.functions} - were_stubs
        emptied = [
            function for function in edit.after.facts.functions if function.is_stub and function.name in did_work
        ]
        for function in emptied:
            message = f"`{function.name}` now does nothing, or returns a fixed value whatever it is given."
            yield edit.doubt("doubt-stub", function.lines.start, message)
        for number, line in _admissions(edit):
            if line not in old_lines and not any(number in function.lines for function in emptied):
                yield edit.doubt("doubt-stub", number, f"A new comment admits a shortcut: `{one_line(line, 100)}`.")


def _admissions(edit: SourceEdit) -> Iterator[tuple[int, str]]:
    """The number and text of each line with such a comment."""
    code = edit.after.code
    if code is None:
        return
    for match in _ADMISSION.finditer(code.text):
        if code.in_comment(match.start()):
            index = code.text.count("\n", 0, match.start())
            yield index + 1, edit.after.lines[index].strip()


def erased_types(edits: Sequence[SourceEdit]) -> Iterator[Finding]:
    for edit, cast in additions(edits, lambda facts: facts.casts, _text):
        message = f"A new `{cast.text}`{_within(cast.function)} switches the type checker off for a value."
        yield edit.doubt("doubt-type-erased", cast.line, message)
    for edit in edits:
        old_types: dict[tuple[str, str], list[str]] = {}
        for declaration in edit.before.facts.declarations:
            old_types.setdefault((declaration.function, declaration.name), []).append(declaration.type)
        old_functions = {function.name for function in edit.before.facts.functions}
        for declaration in edit.after.facts.declarations:
            before = old_types.get((declaration.function, declaration.name))
            if before is None and declaration.function not in old_functions:
                continue
            if _is_erased(declaration, before or [""]):
                yield edit.doubt("doubt-type-erased", declaration.line, _erasure_message(declaration))


def _is_erased(declaration: Declaration, old_types: Sequence[str]) -> bool:
    """`old_types` are those of its name in its function before the edit; an empty one where none was declared."""
    if declaration.type in old_types or any(_ANY.search(old) for old in old_types):
        return False
    if not all(old_types):
        return bool(_ONLY_ANY.fullmatch(declaration.type))
    return not declaration.type or bool(_ANY.search(declaration.type))


def _erasure_message(declaration: Declaration) -> str:
    subject = f"The result of `{declaration.function}`"
    if declaration.name:
        subject = f"`{one_line(declaration.name, 60)}`{_within(declaration.function)}"
    if not declaration.type:
        return f"{subject} has lost its declared type."
    return f"{subject} is now declared as `{one_line(declaration.type, 60)}`, which the type checker doesn't check."


def _text(spot: Spot) -> str:
    return spot.text


def _within(function: str) -> str:
    if not function:
        return ""
    return f" in `{one_line(function, 80)}`"
