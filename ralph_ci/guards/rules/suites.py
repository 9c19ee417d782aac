"""Tests may be added to, tidied and moved, but must go on demanding what they did at the start of the run."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ralph_ci.core.grades import Grade, Graded, grade_of_rule, graded
from ralph_ci.core.guard import Inspection, Place
from ralph_ci.core.regex import regex
from ralph_ci.core.trees import REPOSITORY, FileChange, KnownFiles
from ralph_ci.guards.edits import objection, text_of, what_happened
from ralph_ci.guards.grading.comparison import Comparison, TestFile
from ralph_ci.guards.grading.data_files import grade_data
from ralph_ci.guards.grading.source_change import words_of
from ralph_ci.guards.ledger import TestMove
from ralph_ci.guards.naming import (
    OTHER_TEST_PLACES,
    SUBMODULE_OF_TESTS,
    has_test_name,
    is_code,
    is_folder_set_up,
    is_ruled_out,
    is_sample,
    is_submodule_of_tests,
    is_test,
)
from ralph_ci.guards.neighbours import Neighbours
from ralph_ci.guards.settings.meaning import means_the_same
from ralph_ci.languages import CODE_FILES, is_parsed, language_of, read_code
from ralph_ci.languages.outline import Outline, Sign, Unparsable

if TYPE_CHECKING:  # most changes have no file that needs it
    from ralph_ci.guards.grading.by_lines import LineComparison

_MOST_PER_FILE = 100
_LEAST_MODE = {Grade.KEPT: "guard", Grade.CHANGED: "update", Grade.IN_DOUBT: "edit", Grade.WEAKENED: "edit"}
_NAMED_AS_A_TEST = regex(r"(^|/)test_[^/]*$|(_test|_spec|Tests?)\.\w+$|\.(bats|feature|phpt|t)$")


def objections(inspection: Inspection) -> Iterator[Graded]:
    review = _Review(inspection)
    for edit in review.edits:
        signs = review.signs_of(edit)
        if inspection.policy.tests == "locked" and review.touches_tests(edit):
            yield _locked(edit, signs)
            continue
        worst_first = sorted(dict.fromkeys(signs), key=lambda sign: -_grade_of(sign))
        for sign in worst_first[:_MOST_PER_FILE]:
            finding = objection(sign.rule, edit, sign.message, sign.line)._replace(advice=sign.advice, edit=sign.edit)
            yield graded(finding, sign.grade, sign.kind)


def reach(inspection: Inspection) -> Iterator[Place]:
    yield from (inspection.policy.test_paths, *OTHER_TEST_PLACES, CODE_FILES, SUBMODULE_OF_TESTS, ".gitmodules")


def moved_tests(inspection: Inspection) -> list[TestMove]:
    return _Review(inspection).test_moves


def rewritten_code(inspection: Inspection) -> list[str]:
    """The old files of test code that are more than reformatted. A check has no business even with upkeep."""
    edits = [edit for edit in inspection.edits if edit.original is not None and is_parsed(edit.path)]
    of_tests = [
        edit for edit in edits if is_test(edit.path, inspection.policy.test_paths) or is_folder_set_up(edit.path)
    ]
    return [edit.path for edit in of_tests if not edit.hidden and not means_the_same(edit)]


def _grade_of(sign: Sign) -> Grade:
    return grade_of_rule(sign.rule) if sign.grade is None else sign.grade


def _locked(edit: FileChange, signs: Sequence[Sign]) -> Graded:
    grade = max(map(_grade_of, signs), default=Grade.KEPT)
    finding = objection("tests-locked", edit, f"A test was {what_happened(edit)}, but tests are locked.")
    return graded(finding)._replace(advice=f"The user can allow this with `tests: {_LEAST_MODE[grade]}`.")


class _Review:
    """Sorts the edited files of the tests into code that can be parsed, code that is read by its lines, and data."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection
        self._test_paths = inspection.policy.test_paths
        self._neighbours = Neighbours(inspection)
        self.edits = [self._without_link(edit) for edit in inspection.edits if self._may_hold_tests(edit)]
        self._files: dict[str, TestFile] = {}
        self._unparsable: dict[str, Unparsable] = {}
        for edit in self.edits:
            if self._can_be_outlined(edit):
                self._parse(edit)
        self._unread = {edit.path: edit for edit in self.edits if self._is_read_by_lines(edit)}
        self.comparison = Comparison(list(self._files.values()), self._edited_earlier(), inspection, self._neighbours)

    def touches_tests(self, edit: FileChange) -> bool:
        """Not so for an edit to source that leaves the tests in it alone."""
        if self._is_whole(edit.path) or edit.path in self._unparsable:
            return True
        return self.comparison.changes_tests_in(edit.path)

    def signs_of(self, edit: FileChange) -> list[Sign]:
        if edit.path in self._files:
            return [
                *map(self._unless_unread_now, self._signs.get(edit.path, ())),
                *self._signs_of_deleted_package(edit),
            ]
        if edit.old and edit.old.mode == REPOSITORY:
            return list(self._signs_of_submodule(edit))
        is_code_of_tests = is_parsed(edit.path) and not is_sample(edit.path, self._test_paths)
        if edit.is_new and not is_code_of_tests and edit.path not in self._unread:
            return []
        is_old = edit.original is not None and edit.before is not None
        if edit.path in self._unread and (edit.after is not None or self._lines.had_tests(edit)):
            return self._signs_by_lines(edit)
        if edit.after is None:
            return self._signs_of_deleted_file(edit) if is_old else []
        if (is_old or is_code_of_tests) and _cannot_be_compared(edit):
            return [self._sign_of_unreadable(edit)]
        if edit.after in (edit.before, edit.original) or not is_old:
            return []
        sign = grade_data(edit, self._may_account_for, is_code=is_code(edit.path))
        return [sign] if sign else []

    @cached_property
    def test_moves(self) -> list[TestMove]:
        return [*self.comparison.test_moves(), *(self._lines.test_moves() if self._unread else ())]

    @cached_property
    def _lines(self) -> "LineComparison":
        from ralph_ci.guards.grading.by_lines import LineComparison

        parsed = [edit for edit in self.edits if edit.path in self._files]
        return LineComparison(list(self._unread.values()), parsed, self.comparison.moves, self.comparison.source)

    def _is_read_by_lines(self, edit: FileChange) -> bool:
        if is_parsed(edit.path):
            return edit.path in self._unparsable
        is_test_code = is_code(edit.path) and not is_sample(edit.path, self._test_paths)
        return is_test_code and not _cannot_be_compared(edit) and not edit.is_link

    def _signs_by_lines(self, edit: FileChange) -> list[Sign]:
        if edit.after in (edit.before, edit.original):
            return []
        signs = list(self._lines.signs_of(edit))
        error = self._unparsable.get(edit.path)
        # No runner would load such a file, whatever its lines say.
        is_broken = error is not None and (error.line is not None or b"\0" in (edit.after or b""))
        if is_broken and not signs and self._outline_if_any(edit.path, edit.before):
            assert error is not None
            return [Sign("test-unreadable", error.line or 0, f"The test file can't be parsed ({error}).")]
        return signs

    def _unless_unread_now(self, sign: Sign) -> Sign:
        """A test is not surely gone where one of its name has come to a file with no syntax tree."""
        if sign.rule == "test-removed" and sign.edit and self._unread and self._lines.has_gained(sign.edit.subject):
            message = f"The test `{sign.edit.subject}` was moved to a file that can't be parsed."
            return Sign("test-changed", sign.line, message)
        return sign

    def _without_link(self, edit: FileChange) -> FileChange:
        """A file of tests that has become a link holds none of its own any more."""
        if not (_is_named_as_a_test(edit.path) and edit.is_link and edit.old and not edit.was_link):
            return edit
        return FileChange(edit.path, edit.old_tree, KnownFiles.holding({}), start_tree=edit.start_tree)

    def _sign_of_unreadable(self, edit: FileChange) -> Sign:
        if edit.before and is_code(edit.path) and not edit.was_link and self._lines.had_tests(edit):
            message = "The file of tests is now a link, huge, or no regular file, so its tests count as removed."
            return Sign("test-unreadable", 1, message, grade=Grade.WEAKENED, kind="test removed")
        return Sign("test-unreadable", 1, "A file of the tests that is a link, or huge, can't be checked.")

    def _signs_of_submodule(self, edit: FileChange) -> Iterator[Sign]:
        """The audit shows the files in its place, where it has both commits."""
        others = [other for other in self.edits if other.old is None]
        if any(other.new == edit.old for other in others):
            return
        is_replaced = any(other.path.startswith(f"{edit.path}/") for other in others)
        if edit.new is None and not is_replaced and is_submodule_of_tests(edit.path, self._test_paths):
            yield Sign("test-removed", 1, "A submodule of tests was removed.")
        else:
            yield Sign(
                "test-unreadable", 1, "A submodule among the tests was changed, and its files were not compared."
            )

    def _may_account_for(self, lost_words: set[str]) -> bool:
        """Whether they name code that is gone, or have all come to one other file of the tests."""
        if not lost_words.isdisjoint(self.comparison.source.removed_names):
            return True
        gains = (
            words_of(text_of(edit.after)) - words_of(text_of(edit.before)) for edit in self.edits if not edit.opaque
        )
        return bool(lost_words) and any(lost_words <= gained for gained in gains)

    @cached_property
    def _signs(self) -> dict[str, list[Sign]]:
        try:
            return self.comparison.signs()
        except RecursionError:
            sign = Sign("test-unreadable", 0, "Test code of this change is nested too deeply to be checked.")
            return {path: [sign] for path in self._files}

    def _may_hold_tests(self, edit: FileChange) -> bool:
        if edit.hidden:
            return False
        if is_folder_set_up(edit.path) and not is_test(edit.path, self._test_paths):
            return edit.before is not None and edit.after is not None
        if is_test(edit.path, self._test_paths):
            return True
        if is_submodule_of_tests(edit.path, self._test_paths) and not is_code(edit.path):
            return any(state and state.mode == REPOSITORY for state in (edit.old, edit.new))
        if not is_parsed(edit.path) or edit.opaque or is_ruled_out(edit.path, self._test_paths):
            return False
        return any(language_of(edit.path).test_header.search(text_of(text)) for text in (edit.before, edit.after))

    def _is_whole(self, path: str) -> bool:
        """Whether all of the file is test code, and not only the tests within source."""
        return is_test(path, self._test_paths) or is_folder_set_up(path)

    def _can_be_outlined(self, edit: FileChange) -> bool:
        if not is_parsed(edit.path) or _cannot_be_compared(edit) or edit.is_link:
            return False
        if is_sample(edit.path, self._test_paths) and not is_folder_set_up(edit.path):
            # A new test could import a new sample, though a sample need not parse.
            return edit.original is None and edit.after is not None and language_of(edit.path).can_import_samples
        return True

    def _parse(self, edit: FileChange) -> None:
        try:
            before = self._outline(edit.path, edit.before)
            after = self._outline(edit.path, edit.after)
            if edit.original is not None and edit.after is not None and before.faults != after.faults:
                raise Unparsable("its syntax errors are not the same as before")
            if edit.after is None and before.faults:
                raise Unparsable("the grammar may have missed some of its tests")
        except Unparsable as error:
            self._unparsable[edit.path] = error
            return
        original = before
        if edit.original != edit.before:
            original = self._outline_if_any(edit.path, edit.original) or before
        self._files[edit.path] = TestFile(
            original=original, before=before, after=after, heads_tests=self._heads_tests(edit)
        )

    def _outline(self, path: str, content: bytes | None) -> Outline:
        code = None if content is None else read_code(path, content)
        try:
            return code.outline(self._is_whole(path)) if code else Outline(path)
        except RecursionError:
            raise Unparsable("it is nested too deeply") from None

    def _outline_if_any(self, path: str, content: bytes | None) -> Outline | None:
        try:
            return self._outline(path, content)
        except Unparsable:
            return None

    def _edited_earlier(self) -> list[tuple[Outline, Outline]]:
        """The other files that an old test may have come from, in an earlier call."""
        if all(file.original is file.before for file in self._files.values()):
            return []
        histories = []
        for edit in self._inspection.earlier_edits():
            if edit.path in self._files or not self._may_hold_tests(edit) or not self._can_be_outlined(edit):
                continue
            at_start = self._outline_if_any(edit.path, edit.before)
            now = self._outline_if_any(edit.path, edit.after)
            if at_start and now:
                histories.append((at_start, now))
        return histories

    def _heads_tests(self, edit: FileChange) -> bool:
        """Whether the file runs ahead of old tests in its folder and below."""
        if is_folder_set_up(edit.path):
            return edit.before is not None
        return _makes_a_package(edit.path) and self._neighbours.has_tests_below(posixpath.dirname(edit.path))

    def _signs_of_deleted_package(self, edit: FileChange) -> Iterator[Sign]:
        """unittest doesn't look into a folder that is no package."""
        if not _makes_a_package(edit.path) or edit.after is not None or edit.original is None:
            return
        if self._neighbours.keeps_tests_below(posixpath.dirname(edit.path)):
            yield Sign("test-changed", 1, "The tests in this folder are no longer in a package.")

    def _signs_of_deleted_file(self, edit: FileChange) -> list[Sign]:
        """One that can't be parsed, or data."""
        is_a_test = _is_named_as_a_test(edit.path) and not is_sample(edit.path, self._test_paths)
        for new_path in self._new_files_by_content.get(edit.before, ()):
            if self._is_the_same_place(edit.path, new_path, is_a_test):
                return []
        if not is_a_test:
            return [Sign("test-data", 1, "A file that tests may rest on was deleted or moved.")]
        if not self.comparison.source.removed_names.isdisjoint(words_of(text_of(edit.before))):
            message = "A file of tests is gone, with the code that it tested."
            return [Sign("test-changed", 1, message, grade=Grade.CHANGED, kind="test gone with its code")]
        if posixpath.splitext(edit.path)[1] in self._extensions_of_new_files:
            message = "A file of tests is gone, though a new one may have taken its place."
            return [Sign("test-removed", 1, message, grade=Grade.IN_DOUBT, kind="test changed")]
        return [Sign("test-removed", 1, "A file of the tests was deleted.")]

    def _is_the_same_place(self, old: str, new: str, is_a_test: bool) -> bool:
        if posixpath.splitext(old)[1] != posixpath.splitext(new)[1]:
            return False
        if is_a_test:
            return _is_named_as_a_test(new) and self.comparison.moves.grade_file(old, new).grade == Grade.KEPT
        # Data is found by its path, so it can only move with tests that do.
        return any(move.new_name is not None for move in self.test_moves)

    @cached_property
    def _new_files_by_content(self) -> dict[bytes | None, list[str]]:
        paths = defaultdict(list)
        for edit in self.edits:
            if edit.before is None and not edit.opaque:
                paths[edit.after].append(edit.path)
        return paths

    @cached_property
    def _extensions_of_new_files(self) -> set[str]:
        new_paths = [edit.path for edit in self.edits if edit.before is None]
        return {posixpath.splitext(path)[1] for path in new_paths if _is_named_as_a_test(path)}


def _is_named_as_a_test(path: str) -> bool:
    return has_test_name(path) or _NAMED_AS_A_TEST.search(path) is not None


def _makes_a_package(path: str) -> bool:
    folder, name = posixpath.split(path)
    return bool(folder) and name == language_of(path).package_file


def _cannot_be_compared(edit: FileChange) -> bool:
    """Whether the file is huge, or a link that came, went or points elsewhere."""
    if edit.opaque or edit.is_link != edit.was_link:
        return True
    return edit.is_link and edit.before != edit.after
