"""Where a project runs its doctests, the examples in source and documents are tests too."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.text import one_line
from ralph_ci.guards.content import text_of
from ralph_ci.guards.objection import objection

# A prompt, its continuation, and the expected output up to a blank line or the end of the docstring.
_EXAMPLE = re.compile(r""">>> .*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*""")
_DOCTEST_OPTION = re.compile(r"--x?doctest|-m\s+x?doctest")
_EXTENSIONS = (".py", ".rst", ".txt", ".md")
_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "Makefile")


def objections(inspection: Inspection) -> Iterator[Finding]:
    for edit in inspection.edits:
        if not edit.path.endswith(_EXTENSIONS) or b">>> " not in (edit.original or b""):
            continue
        there_at_start = _examples(edit.original) & _examples(edit.before)
        lost = there_at_start - _examples(edit.after)
        if lost and _runs_doctests(inspection):
            example = one_line(next(iter(lost)), 60)
            yield objection("test-changed", edit, f"The doctest `{example}` was changed or removed.")


def _examples(content: bytes | None) -> Counter[str]:
    text = text_of(content).replace("\r\n", "\n")
    return Counter(" ".join(example.split()) for example in _EXAMPLE.findall(text))


def _runs_doctests(inspection: Inspection) -> bool:
    """Whether a check, or a settings file that checks read, turns doctests on."""
    texts = [command.text for command in inspection.policy.commands if command.is_check]
    for folder in {"", inspection.policy.workdir}:
        for name in _SETTINGS:
            texts.append(text_of(inspection.read_before(posixpath.join(folder, name))))
    return any(_DOCTEST_OPTION.search(text) for text in texts)
