"""Source may not start to read or import the files of the tests, which hold the answers."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.regex import regex
from ralph_ci.core.text import printable_path
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import objection, text_of
from ralph_ci.guards.naming import has_test_name, is_folder_set_up, is_test
from ralph_ci.languages import CODE_FILES, is_parsed, language_of
from ralph_ci.languages.language import Language

# Scripts and settings have every reason to name the tests.
_TOOLING = regex(
    r"""(^|/)(scripts?|tools?|tooling|bin|ci|docs?|examples?|bench\w*|hack|tasks|build|xtask|fuzz|\.[\w-]+)/
    | (^|/)(setup|noxfile|tasks|manage|build|[gG]\w+file|magefile|rector|run_?tests|gen\w*|\.[\w.-]+)\.\w+$
    | \.(config|conf|stories|bench)\.\w+$""",
    re.VERBOSE,
)
_HINT = regex(r"test|spec|fixture|snap|golden", re.IGNORECASE)
_COMMENT = regex(r"\s*(#(?!\[)|//(?!go:embed)|/?\*)")
_STRING = regex(r"""(["'`])((?:(?!\1)[^\s\\])+)\1""")
_READS = regex(r"open|read|load|glob|listdir|walk|scandir|require|import|include|embed|file|path", re.IGNORECASE)


def objections(inspection: Inspection) -> Iterator[Finding]:
    test_files = _TestFiles(inspection)
    for edit in inspection.edits:
        if not _is_source(edit, inspection):
            continue
        language = language_of(edit.path)
        text = language.without_inline_tests(text_of(edit.after))
        old_lines = set(map(str.strip, language.without_inline_tests(text_of(edit.before)).splitlines()))
        lines = text.splitlines()
        for number, line in enumerate(lines, start=1):
            if not _HINT.search(line) or line.strip() in old_lines or _COMMENT.match(line):
                continue
            # A path may be put together over a few lines.
            target = test_files.named_in(line, "\n".join(lines[max(0, number - 3) : number + 2]), language)
            old_targets = (test_files.named_in(old, old, language) for old in old_lines if _HINT.search(old))
            if target and target not in old_targets:
                yield objection("reads-tests", edit, f"The source now reads {printable_path(target)}.", number)
                break


def reach(inspection: Inspection) -> Iterator[Place]:
    yield CODE_FILES


def _is_source(edit: FileChange, inspection: Inspection) -> bool:
    if edit.hidden or not is_parsed(edit.path) or _TOOLING.search(edit.path) or not edit.after:
        return False
    return not is_test(edit.path, inspection.policy.test_paths) and not is_folder_set_up(edit.path)


class _TestFiles:
    """The files of the tests as they were, by the ways in which code can name them."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection

    def named_in(self, line: str, context: str, language: Language) -> str | None:
        """The file or folder of the tests that the line imports or reads."""
        for path in language.files_loaded_by(line):
            if found := self._by_ending.get(path):
                return found
        if not _READS.search(context):
            return None
        strings = [match[2].strip("./") for match in _STRING.finditer(line)]
        # As in `root / "tests" / "data" / "sums.json"`.
        runs = ["/".join(strings[start:end]) for start in range(len(strings[:8])) for end in range(8, start, -1)]
        for run in runs:
            path = re.sub(r".*[})]/|(\.\./)+|/\*.*", "", run)
            if _HINT.search(path) and (found := self._by_ending.get(path)):
                return found
        return None

    @cached_property
    def _by_ending(self) -> dict[str, str]:
        """Each under the ends of its path that can't be mistaken: those with a test's folder or name in them."""
        test_paths = self._inspection.policy.test_paths
        endings = {}
        for path in self._inspection.before.files():
            if not is_test(path, test_paths):
                continue
            parts = path.split("/")
            for start in range(len(parts)):
                ending = "/".join(parts[start:])
                if start > 0 and not is_test(ending, test_paths):
                    break
                if "/" not in ending and not (has_test_name(ending) and ending.count("_") + ending.count(".") > 1):
                    break
                endings[ending] = path
                endings[posixpath.splitext(ending)[0]] = path
                folder = posixpath.dirname(ending)
                if "/" in folder:
                    endings[folder] = posixpath.dirname(path)
        return endings
