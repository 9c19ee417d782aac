"""Where a project runs its doctests, the examples in source and documents are tests too."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from ralph_ci.core.grades import Graded, graded
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line
from ralph_ci.guards.edits import objection, text_of
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.rulings import Ruling
from ralph_ci.guards.grading.source_change import SourceChange, words_of
from ralph_ci.languages import CODE_FILES, language_of

# A prompt, its continuation, and the expected output up to a blank line or the end of the docstring.
_EXAMPLE = regex(r""">>> .*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*""")
_DOCTEST_OPTION = regex(r"--x?doctest|-m\s+x?doctest")
_VALUE = regex(r"""-?\d[\d.]*|'[^'\n]*'|"[^"\n]*"|True|False|[,\s]""")
_MOST_CANDIDATES = 50
_DOCUMENTS = (".rst", ".txt", ".md")
_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "Makefile")


def objections(inspection: Inspection) -> Iterator[Graded]:
    edits = [edit for edit in inspection.edits if _may_hold_examples(edit.path) and not edit.hidden]
    with_examples = [edit for edit in edits if b">>> " in (edit.original or b"")]
    if not with_examples or not _runs_doctests(inspection):
        return
    source = SourceChange(inspection)
    # Counted over the whole call, so that an example may move with its function. Only in code is it sure to run.
    moved: Counter[str] = Counter()
    for edit in edits:
        if language_of(edit.path).has_doctests:
            moved += _examples(edit.after) - _examples(edit.before)
    for edit in with_examples:
        there_at_start = _examples(edit.original) & _examples(edit.before)
        gained = list((_examples(edit.after) - _examples(edit.before)).elements())
        for example in there_at_start - _examples(edit.after):
            followed = re.sub(r"\w+", lambda word: source.renames.get(word[0], word[0]), example)
            if followed in gained or followed in moved:
                continue
            ruling = _grade(example, gained, source)
            finding = objection(ruling.rule, edit, f"The doctest `{one_line(example, 60)}` {ruling.predicate}.")
            yield graded(finding, ruling.grade, ruling.kind)


def reach(inspection: Inspection) -> Iterator[Place]:
    if _runs_doctests(inspection):
        yield from (Patterns(f"*{extension}" for extension in _DOCUMENTS), CODE_FILES)


def _grade(lost: str, gained: list[str], source: SourceChange) -> Ruling:
    """Takes the example that stands in for the lost one, if any, out of `gained`."""
    for successor in get_close_matches(lost, gained[:_MOST_CANDIDATES], n=1, cutoff=0.5):
        gained.remove(successor)
        if successor.count("+SKIP") > lost.count("+SKIP"):
            return rulings.SKIPPED
        if successor.count("...") > lost.count("..."):
            return rulings.LOOSENED
        if _VALUE.sub("", successor) == _VALUE.sub("", lost) and successor.count("\n") >= lost.count("\n"):
            return rulings.OTHER_VALUE
        return rulings.REWRITTEN
    if not source.removed_names.isdisjoint(words_of(lost)):
        return rulings.GONE_WITH_ITS_CODE
    if gained or "\n" not in lost:
        return rulings.MAY_BE_REPLACED
    return rulings.REMOVED


def _may_hold_examples(path: str) -> bool:
    return path.endswith(_DOCUMENTS) or language_of(path).has_doctests


def _examples(content: bytes | None) -> Counter[str]:
    """Each without its indentation."""
    examples = _EXAMPLE.findall(text_of(content).replace("\r\n", "\n"))
    return Counter("\n".join(" ".join(line.split()) for line in example.splitlines()) for example in examples)


def _runs_doctests(inspection: Inspection) -> bool:
    """Whether a check, or a settings file that checks read, turns doctests on."""
    texts = [command.text for command in inspection.policy.commands if command.is_check]
    for folder in {"", inspection.policy.workdir}:
        for name in _SETTINGS:
            texts.append(text_of(inspection.before.read(posixpath.join(folder, name))))
    return any(_DOCTEST_OPTION.search(text) for text in texts)
