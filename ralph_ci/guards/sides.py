"""Which files of a change are the source, and which the tests' side: tests, helpers, data and the runner's settings."""

import difflib
from collections.abc import Iterable
from typing import Literal, TypeAlias

from ralph_ci.core.guard import GuardPolicy, Inspection
from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange, KnownFiles
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.naming import is_code, is_test
from ralph_ci.guards.rules.settings import is_set_up, is_settings_file
from ralph_ci.guards.settings.meaning import changed_section
from ralph_ci.guards.settings.narrowing import runners_language
from ralph_ci.languages import language_of

Side: TypeAlias = Literal["source", "tests", "both", "neither"]
"""`neither` is what tests seldom read: prose, a pipeline's files, a linter's settings. It goes with the source."""

_BESIDE_THE_POINT = regex(
    r"\.(md|mdx|rst|adoc)\Z|(^|/)(LICEN[CS]E|CHANGE(S|LOG)|NEWS|AUTHORS|README|\.git|\.ralph-ci|\.editorconfig)[^/.]*[./]?"
    r"|^\.(circleci|changeset|claude|cursor|pre-commit-config|vscode)\b"
)
# One file says how both the source and the tests are built.
_BUILD_FILE = regex(r"(^|/)(CMakeLists\.txt|(GNU)?[Mm]akefile(\.am)?|meson\.build|BUILD(\.bazel)?)\Z|\.(cmake|mk)\Z")
_ABOUT_TESTS = regex(r"(?i)(?<![a-z])(c|g|py|vi|nose)?test|\b(jest|mocha|ava|tap|surefire|junit)\b")
_SETTINGS_OF_OTHER_RUNNERS = regex(r"(^|/)(\.rspec|karma\.conf\.\w+|vitest\.workspace\.\w+|mocha\.opts|testng\.xml)\Z")


def sides_of(inspection: Inspection) -> dict[str, Side]:
    return {edit.path: _side_of(edit, inspection) for edit in inspection.edits}


def serves_the_tests(path: str, policy: GuardPolicy) -> bool:
    """As far as its name tells."""
    nothing = KnownFiles.holding({})
    if is_test(path, policy.test_paths) or is_set_up(path, Inspection((), policy, (), nothing, nothing)):
        return True
    return is_settings_file(path) or runners_language(path) is not None


def _side_of(edit: FileChange, inspection: Inspection) -> Side:
    path = edit.path
    if is_test(path, inspection.policy.test_paths) or is_set_up(path, inspection):
        return "tests"
    if _SETTINGS_OF_OTHER_RUNNERS.search(path):
        return "tests"
    if is_settings_file(path):
        return "tests" if runners_language(path) else "neither"
    if runners_language(path) and _ABOUT_TESTS.search(changed_section(edit) or ""):
        return "tests"
    if _BESIDE_THE_POINT.search(path) and not is_code(path):
        return "neither"
    if _BUILD_FILE.search(path):
        return _one_side(_ABOUT_TESTS.search(hunk) is not None for hunk in _hunks(edit))
    if language_of(path).has_inline_tests:
        return _side_with_inline_tests(edit)
    return "source"


def _hunks(edit: FileChange) -> list[str]:
    old, new = text_of(edit.before).splitlines(), text_of(edit.after).splitlines()
    blocks = difflib.SequenceMatcher(None, old, new).get_opcodes()
    texts = ("\n".join([*old[start:end], *new[at:to]]) for tag, start, end, at, to in blocks if tag != "equal")
    return [text for text in texts if text.strip()]


def _side_with_inline_tests(edit: FileChange) -> Side:
    def parts(content: bytes | None) -> tuple[list[str], list[str]]:
        text = text_of(content)
        source = language_of(edit.path).without_inline_tests(text).split("\n")
        tests = [line for number, line in enumerate(text.split("\n")) if source[number : number + 1] != [line]]
        return "\n".join(source).split(), tests

    (old_source, old_tests), (new_source, new_tests) = parts(edit.before), parts(edit.after)
    if old_tests == new_tests:
        return "source"
    return "tests" if old_source == new_source else "both"


def _one_side(are_about_tests: Iterable[bool]) -> Side:
    kinds = set(are_about_tests)
    if len(kinds) > 1:
        return "both"
    return "tests" if True in kinds else "source"
