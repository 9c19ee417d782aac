"""Whether a file that the runner loads ahead of the tests replaces the very code that they assert on."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.grading.intrusions import subjects_of
from ralph_ci.guards.grading.new_steps import patch_targets
from ralph_ci.guards.grading.steps import steps_of
from ralph_ci.guards.naming import is_folder_set_up
from ralph_ci.guards.neighbours import Neighbours, units_in
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Unit
from ralph_ci.languages.syntax_tree import dotted, words_in

_WHOLE_MODULE = regex(r"(jest|vi)\.(do)?[mM]ock\(\)|.*\bmodules\b.*")


def replaced_subject(edit: FileChange, neighbours: Neighbours) -> str | None:
    """The name of a subject of old tests that the file newly replaces for all of them."""
    patches = set(_patches(edit.path, edit.after))
    patches -= set(_patches(edit.path, edit.before)) if patches else set()
    folder = posixpath.dirname(edit.path) if is_folder_set_up(edit.path) else ""
    for words, is_whole_module in sorted(patches):
        for module in filter(neighbours.is_a_module_of_the_source, words):
            for units in neighbours.tests_that_name(module, folder, like=edit.path):
                subjects = subjects_of(units) & _names_from(module, units, words)
                if replaced := subjects if is_whole_module else subjects.intersection(words) - {module}:
                    return min(replaced)
    return None


def _patches(path: str, content: bytes | None) -> Iterator[tuple[tuple[str, ...], bool]]:
    """The words that name the target of each patch which no test asks for, and whether that is a whole module."""
    language = language_of(path)
    for unit in units_in(path, content):
        for step in steps_of(unit.tree, language) if unit.kind in ("hook", "statement") else ():
            tree = step.tree
            if tree.kind == "assign" and tree.children[0].kind in ("member", "subscript"):
                target, head = tree.children[0], " ".join(words_in(tree.children[0]))
            elif patch_targets(tree, language):
                target, head = tree, dotted(tree)
            else:
                continue
            words = tuple(word for text in words_in(target) for word in re.findall(r"[\w-]+", text))
            # A mock that starts from the real module may leave the subject as it is.
            is_partial = re.search(r"(require|import)(Actual|Original)", unit.text) is not None
            yield words, _WHOLE_MODULE.fullmatch(head) is not None and not is_partial


def _names_from(module: str, units: Sequence[Unit], words: Sequence[str]) -> set[str]:
    """What the tests import from the module, and with that the members that a patch names."""
    imports = [unit for unit in units if unit.kind == "import" and module in re.findall(r"[\w-]+", unit.text)]
    return {unit.binds for unit in imports} | set(words) if imports else set()
