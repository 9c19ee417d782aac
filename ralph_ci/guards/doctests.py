"""Where a project runs its doctests, the examples in source and documents are tests too."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from ralph_ci.core.config import command_text
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.text import decode_saved, one_line
from ralph_ci.guards.objection import objection
from ralph_ci.guards.protected import all_subagents

# A prompt, its continuation, and the expected output up to a blank line or the end of the docstring.
_EXAMPLE = re.compile(r""">>> .*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```)\S.*)*""")
_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "Makefile")


def objections(inspection: Inspection) -> Iterator[Finding]:
    for edit in inspection.edits:
        if edit.path.endswith((".py", ".rst", ".txt", ".md")) and b">>> " in (edit.original or b""):
            lost = (_examples(edit.original) & _examples(edit.before)) - _examples(edit.after)
            if lost and _runs_doctests(inspection):
                example = one_line(next(iter(lost)), 60)
                yield objection("test-changed", edit, f"The doctest `{example}` was changed or removed.")


def _examples(content: bytes | None) -> Counter[str]:
    text = decode_saved(content or b"").replace("\r\n", "\n")
    return Counter(" ".join(example.split()) for example in _EXAMPLE.findall(text))


def _runs_doctests(inspection: Inspection) -> bool:
    subagents = all_subagents(inspection.policy.config, inspection.policy.subagent)
    commands = [command_text(check.run) for subagent in subagents for check in subagent.verify if check.run]
    paths = {posixpath.join(folder, name) for folder in ("", inspection.policy.subagent.workdir) for name in _SETTINGS}
    settings = [decode_saved(inspection.read_before(path) or b"") for path in paths]
    return any(re.search(r"--x?doctest|-m\s+x?doctest", text) for text in commands + settings)
