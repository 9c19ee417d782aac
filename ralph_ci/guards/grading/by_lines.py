"""Grades test code that has no syntax tree: its language has no grammar, the grammar fails, or it is too large."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from ralph_ci.core.findings import Edit
from ralph_ci.core.grades import Grade
from ralph_ci.core.regex import regex
from ralph_ci.core.text import one_line
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.line_edits import (
    GAINED_LINES,
    LONGEST_READ,
    LOST_LINES,
    added_lines,
    block_at,
    body_of,
    differing,
    essence_of,
    grade_leniency,
    grade_lines,
)
from ralph_ci.guards.grading.moves import Moves
from ralph_ci.guards.grading.rulings import KEPT, Ruling, worst
from ralph_ci.guards.grading.source_change import SourceChange, words_of
from ralph_ci.guards.ledger import TestMove
from ralph_ci.languages import is_parsed, language_of, read_code
from ralph_ci.languages.lines import FOCUS, SKIP, Line, LineTest, Sketch, count_marks, sketch_of
from ralph_ci.languages.outline import Sign, Unparsable

_OTHER_BLOCK = rulings.in_doubt("was moved into another block")

_EXITS = regex(r"(?<![\w.])(_?exit|abort|at_?exit|trap)\b")
_IMPORT = regex(r"(@testable |@?)import\b|#\s*include\b|from \S+ import\b")
_GROUP = regex(r"(x?describe|context|group|suite)(\.\w+)*[\s(]+[\"'`]")
# The name that a line declares: after a keyword, as a C function, or as a variable.
_DECLARES = regex(
    r"\b(?:defp?|function|func|fun|fn|sub|class|struct|defmodule|const|let|var|val|final|local|type)\s+([\w.]+)"
    r"|^(?:[\w:*&<>]+\s+\**)*(\w+)\s*(?:\([^()]*\)\s*\{|=[^=])|^(?:[\w:*&<>]+\s+\**)+(\w+)\s*\("
)
_SET_UP = regex(r"(?i)set_?up|tear_?down|before|after|around|autouse|^(test)?main$|^init$|^pytest|^assert|^expect")
_WORDS_OF_A_SMALL_TEST = 10
_MOST_COMPARISONS = 50_000


class LineComparison:
    def __init__(
        self, unread: Sequence[FileChange], parsed: Sequence[FileChange], moves: Moves, source: SourceChange
    ) -> None:
        """It grades the `unread` files. A test may have moved from one of them to one that is `parsed`."""
        self._unread = unread
        self._parsed = parsed
        self._moves = moves
        self._source = source
        self._sketches: dict[str, tuple[Sketch, Sketch]] = {}

    def had_tests(self, edit: FileChange) -> bool:
        return bool(self._sketch(edit)[0].tests)

    def has_gained(self, name: str) -> bool:
        """Whether an unread file has a new test of this name."""
        return name in self._new_names

    def signs_of(self, edit: FileChange) -> Iterator[Sign]:
        old, new = self._sketch(edit)
        for test in old.tests:
            ruling = self._grade(test)
            successor = self._successors.get(test)
            line = successor.header.number if successor and successor.path == test.path else test.header.number
            yield from _signs(ruling, line, f"The test `{one_line(test.name, 80)}`", test.name)
        if count_marks(FOCUS, new.lines) > count_marks(FOCUS, old.lines):
            line = next(line.number for line in new.lines if FOCUS.search(line.code))
            yield from _signs(rulings.OUTFOCUSES, line, "A test")
        if edit.before is not None and edit.after is not None:
            fresh = [test for test in new.tests if test not in self._predecessors]
            yield from _signs_of_the_rest(old, new, fresh)
            gone, come = differing(old.rest, new.rest)
            if gone and not fresh and not self._source.is_edited:
                line = come[0].number if come else 0
                yield from _signs(grade_leniency(gone, come), line, "The code around the tests")
            yield from _effects(edit.path, fresh, new)

    def test_moves(self) -> Iterator[TestMove]:
        for old in (test for edit in self._unread for test in self._sketch(edit)[0].tests):
            new = self._successors.get(old)
            if new is None and self._grade(old).grade <= Grade.CHANGED:
                yield TestMove(old.path, old.name, None)
            elif new is not None and (new.path, new.name) != (old.path, old.name):
                yield TestMove(old.path, old.name, new.name)

    def _sketch(self, edit: FileChange) -> tuple[Sketch, Sketch]:
        if edit.path not in self._sketches:
            old, new = (sketch_of(edit.path, text_of(content)) for content in (edit.before, edit.after))
            if edit.original != edit.before:  # What an agent added in this run is its own to correct.
                at_start = sketch_of(edit.path, text_of(edit.original))
                names = {test.name for test in at_start.tests}
                tests = [test for test in old.tests if test.name in names]
                old = old._replace(tests=tests) if edit.original is not None else at_start
            self._sketches[edit.path] = old, new
        return self._sketches[edit.path]

    @cached_property
    def _new_names(self) -> set[str]:
        sketches = [self._sketch(edit) for edit in self._unread]
        return {name for old, new in sketches for name in _names(new) - _names(old)}

    @cached_property
    def _successors(self) -> dict[LineTest, LineTest]:
        pairs: dict[LineTest, LineTest] = {}
        gone, come = self._pair_in_place(self._unread, pairs)
        if gone:
            come += self._pair_in_place(self._parsed, {})[1]
        for key in (
            lambda test: (test.name, body_of(test)),
            lambda test: body_of(test) or test,
            lambda test: test.name,
        ):
            gone, come = _pair_by(key, gone, come, pairs)
        return pairs

    @cached_property
    def _predecessors(self) -> set[LineTest]:
        return set(self._successors.values())

    def _pair_in_place(
        self, edits: Iterable[FileChange], pairs: dict[LineTest, LineTest]
    ) -> tuple[list[LineTest], list[LineTest]]:
        sketches = [self._sketch(edit) for edit in edits]
        gone = [test for old, _ in sketches for test in old.tests]
        come = [test for _, new in sketches for test in new.tests]
        for key in (
            lambda test: (test.path, test.around, test.name, essence_of(test.lines)),
            lambda test: (test.path, test.around, test.name),
            lambda test: (test.path, test.name),
        ):
            gone, come = _pair_by(key, gone, come, pairs)
        return gone, come

    def _grade(self, old: LineTest) -> Ruling:
        new = self._successors.get(old)
        if new is None:
            return self._grade_removed(old)
        if new.skips > old.skips:
            return rulings.SKIPPED
        found = [self._moves.grade_file(old.path, new.path), grade_lines(old, new)]
        if found[1] != KEPT and not self._source.is_edited:
            found.append(grade_leniency(old.lines, new.lines))
        if old.around != new.around and old.path == new.path:
            found.append(_OTHER_BLOCK)
        return worst(found)

    def _grade_removed(self, old: LineTest) -> Ruling:
        words = self._words_of(old, 0)
        if not words.isdisjoint(self._source.removed_names):
            return rulings.GONE_WITH_ITS_CODE
        if any(SKIP.match(line.code) and not re.search(r"(?i)if|unless|assume", line.code) for line in old.lines):
            return rulings.WAS_SKIPPED
        if self._may_be_replaced(old, words):
            return rulings.MAY_BE_REPLACED
        if self._source.may_have_removed(words, self._words_that_stay[old.path]):
            return rulings.MAY_GO_WITH_ITS_CODE
        return rulings.REMOVED

    def _may_be_replaced(self, old: LineTest, words: set[str]) -> bool:
        """Whether new lines hold what set it apart from the tests that stay, or a like test stands in its place."""
        before, after = self._sketches[old.path]
        own = words - self._words_that_stay[old.path]
        if own and len(own & self._gained_words) * 2 > len(own):
            return True
        if len(before.tests) * len(after.tests) > _MOST_COMPARISONS:
            return False
        above = (self._successors.get(test) for test in reversed(before.tests[: before.tests.index(old)]))
        anchor = next((test for test in above if test in after.tests), None)
        place = after.tests.index(anchor) + 1 if anchor else 0
        if place == len(after.tests) or after.tests[place] in self._predecessors:
            return False
        new_words = self._words_of(after.tests[place], 1)
        return len(words & new_words) * 2 >= min(len(words), max(len(new_words), _WORDS_OF_A_SMALL_TEST))

    def _words_of(self, test: LineTest, side: int) -> set[str]:
        """But for its name. Those of a line such as `RUN_TEST(adds)` are those of the function that it names."""
        lines = test.lines
        if len(lines) == 1 and test.name.isidentifier():
            rest = self._sketches[test.path][side].rest
            starts = (at for at, line in enumerate(rest) if test.name in line.code and _declared(line) == test.name)
            lines = next((block_at(rest, start) for start in starts), lines)
        return _words(lines) - words_of(test.name if test.name.isidentifier() else test.header.text * (len(lines) > 1))

    @cached_property
    def _words_that_stay(self) -> dict[str, set[str]]:
        words = {}
        for path, (old, new) in self._sketches.items():
            texts = {line.text for line in old.lines}
            words[path] = _words(line for line in new.lines if line.text in texts)
        return words

    @cached_property
    def _gained_words(self) -> set[str]:
        """Of the new lines of tests. A test that has only lost its header is in none."""
        words = set()
        for old, new in self._sketches.values():
            texts = {line.text for line in old.lines}
            for test in new.tests:
                words |= _words(line for line in test.lines if test not in self._predecessors or line.text not in texts)
        return words


def _pair_by(
    key: Callable[[LineTest], object], gone: list[LineTest], come: list[LineTest], pairs: dict[LineTest, LineTest]
) -> tuple[list[LineTest], list[LineTest]]:
    """Adds to `pairs`, and gives the tests that are left over."""
    candidates = defaultdict(list)
    for test in reversed(come if gone else []):
        candidates[key(test)].append(test)
    for test in gone:
        if alike := candidates.get(key(test)):
            pairs[test] = alike.pop()
    taken = set(pairs.values())
    return [test for test in gone if test not in pairs], [test for test in come if test not in taken]


def _names(sketch: Sketch) -> Counter[str]:
    return Counter(test.name for test in sketch.tests)


def _words(lines: Iterable[Line]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", line.text)}


def _declared(line: Line) -> str:
    match = _DECLARES.search(line.code, 0, LONGEST_READ)
    return next(filter(None, match.groups())) if match else ""


def _signs_of_the_rest(old: Sketch, new: Sketch, fresh: Sequence[LineTest]) -> Iterator[Sign]:
    """Of the lines outside the tests, which may gain imports, and groups and helpers for the `fresh` tests."""
    places = Counter((test.around, test.name) for test in new.tests)
    old_places = {(test.around, test.name) for test in old.tests}
    for test in fresh:
        if places[place := (test.around, test.name)] > 1 and place in old_places and test.name.isidentifier():
            message = f"The test `{one_line(test.name, 80)}` is shadowed by something new of the same name."
            yield Sign("test-shadowed", test.header.number, message, grade=Grade.IN_DOUBT, kind="test changed")
    if essence_of(old.rest) == essence_of(new.rest):
        return
    rest = _without_additions(old, new, fresh)
    known = {line.essence for line in old.rest}
    line = next((line.number for line in rest if line.essence not in known), 0)
    stays = len(new.tests) > len(fresh) or not old.tests
    if count_marks(SKIP, rest) > count_marks(SKIP, old.rest) and stays:
        yield from _signs(rulings.SKIPPED.worded("now skips them"), line, "The code around the tests")
    elif essence_of(rest) != essence_of(old.rest):
        is_lost = added_lines(old.rest, rest) is None
        yield from _signs(LOST_LINES if is_lost else GAINED_LINES, line, "The code around the tests")


def _without_additions(old: Sketch, new: Sketch, fresh: Sequence[LineTest]) -> list[Line]:
    known = {line.essence for line in old.rest}
    old_words = _words(old.lines)
    of_old_tests = {test.header.number for test in set(new.tests).difference(fresh)}
    outside = {line.number for line in new.rest}
    harmless: set[int] = set()
    for position, line in enumerate(new.lines):
        if line.number not in outside or line.essence in known or line.number in harmless:
            continue
        name = _declared(line)
        if _IMPORT.match(line.code):
            bound = re.split(r"\bfrom\b", line.code.rpartition("import")[2])[0].rpartition(".")[2]
            is_harmless = line.code[0] == "#" or ("*" not in bound and old_words.isdisjoint(words_of(bound) - {"as"}))
        else:
            is_harmless = bool(_GROUP.match(line.code) or (name and name not in old_words and not _SET_UP.search(name)))
        block = block_at(new.lines, position) if is_harmless else []
        if not any(each.number in of_old_tests or _EXITS.search(each.code) for each in block):
            harmless.update(each.number for each in block)
    return [line for line in new.rest if line.number not in harmless]


def _effects(path: str, fresh: Sequence[LineTest], new: Sketch) -> Iterator[Sign]:
    """What new tests do to the others, by the grammar where there is one."""
    for test in fresh:
        reaches_out = any(_EXITS.match(line.code) and not re.search("[1-9]", line.code) for line in test.lines)
        if is_parsed(path) and not reaches_out:
            text = "\n".join(" " * (line.indent - test.header.indent) + line.text for line in test.lines)
            imports = "".join(f"{line.text}\n" for line in new.rest[:100] if re.fullmatch(r"import [\w.]+", line.text))
            code = read_code(path, language_of(path).fragment_prefix + f"{imports}{text}\n".encode(errors="replace"))
            try:
                units = code.outline(True).units if code else []
            except (Unparsable, RecursionError):
                units = []
            reaches_out = any(not sign.in_file_only for unit in units for sign in unit.effects())
        if reaches_out:
            ruling = rulings.in_doubt("is new, and may act on existing tests too", "subject-swapped")
            yield from _signs(ruling, test.header.number, f"The test `{one_line(test.name, 80)}`", test.name)


def _signs(ruling: Ruling, line: int, subject: str, name: str = "") -> Iterator[Sign]:
    if ruling.grade != Grade.KEPT:
        message = f"{subject} {ruling.predicate}{f' ({ruling.values})' if ruling.values else ''}."
        edit = Edit(one_line(name, 80), ruling.predicate, ruling.values) if name else None
        yield Sign(ruling.rule, line, message, grade=ruling.grade, kind=ruling.kind, edit=edit)
