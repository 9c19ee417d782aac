"""What a change renames, moves and removes in the source, so that tests may follow it.

It goes by words and by the keywords that define a name, in any language, and so needs no grammar.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

from ralph_ci.core.guard import Inspection
from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.naming import is_code, is_test
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import MAX_PARSED_BYTES
from ralph_ci.languages.search import DEFINITION, definitions_in

_WORD = regex(r"[A-Za-z_]\w*")
# A field, or a parameter on a line of its own: `cents: int`, `limit=10,`, `Cents int` or `private int $cents;`.
_DECLARES_A_FIELD = regex(r"(pub |private |readonly |self\.|this\.)?\w+(\??:\s|\s?=[^=]|\s+[$\w*\[\].]+[,;]?$)")
_TERM = regex(r"[A-Za-z]\w*(?:-[a-z]\w*)*")
_COMPOUND = regex(r"\w*[a-z][_A-Z]\w+(?<!Error)(?<!Exception)")
_OF_ANY_CODE = regex(r"true|false|none|null|self|this|some|error|assert\w*|string|value|result|from|with|that|when")
_COMMENT_LINE = regex(r"^[ \t]*(#(?!\[)|//|/?\*).*", re.MULTILINE)
# Words of an import that name no place.
_IMPORT_WORDS = {"from", "import", "crate", "super", "self", "js", "mjs", "ts", "import_clause", "namespace_import"}


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _terms(text: str) -> Counter[str]:
    """Its longer words, alike as `maxAge`, `max_age` and `max-age`."""
    terms = (term.lower().replace("_", "").replace("-", "") for term in _TERM.findall(text))
    return Counter(term for term in terms if len(term) > 3 and not _OF_ANY_CODE.fullmatch(term))


class _SourceEdit:
    """One file of the source, in two versions."""

    def __init__(self, path: str, before: bytes | None, after: bytes | None) -> None:
        self.path = path
        self.is_new = before is None
        self.is_deleted = after is None
        self.old_text = _code_of(path, before)
        self.new_text = _code_of(path, after)
        self.old_words = words_of(self.old_text)
        self.new_words = words_of(self.new_text)
        self.old_definitions = definitions_in(self.old_text)
        self.new_definitions = definitions_in(self.new_text)

    @property
    def module(self) -> str:
        folder, name = posixpath.split(posixpath.splitext(self.path)[0])
        if name in ("__init__", "index", "mod"):
            return posixpath.basename(folder)
        return name


def _code_of(path: str, content: bytes | None) -> str:
    if content is None or len(content) > MAX_PARSED_BYTES:
        return ""
    return _COMMENT_LINE.sub("", language_of(path).without_inline_tests(text_of(content)))


class SourceChange:
    """Nothing is read until a test needs an excuse."""

    def __init__(self, inspection: Inspection) -> None:
        self._inspection = inspection

    @cached_property
    def renames(self) -> dict[str, str]:
        """The new name of each function, class, parameter or module that has one."""
        renames: dict[str, str] = {}
        for edit in self._edits:
            renames |= _renames_in(edit.old_text, edit.new_text)
        for old, new in self._moved_files:
            renames |= _renames_in(old.old_text, new.new_text)
            if old.module != new.module:
                renames[old.module] = new.module
        return renames

    @cached_property
    def removed_names(self) -> Set[str]:
        """What the judged change took out of the source. An agent's own removals excuse nothing."""
        removed: set[str] = set()
        for edit in self._source_edits(self._inspection.judged_change()):
            removed |= edit.old_definitions - edit.new_words
            if edit.is_deleted:
                removed.add(edit.module)
        for edit in self._edits:
            removed -= edit.new_definitions
            if not edit.is_deleted:
                removed.discard(edit.module)
        return removed - self.renames.keys()

    @property
    def is_edited(self) -> bool:
        return any(edit.old_text != edit.new_text for edit in self._edits)

    def may_have_removed(self, lost: Iterable[str], staying: Iterable[str] | None) -> bool:
        """Whether the `lost` test code names something that the source no longer has, or has less of.

        What it only has less of must set that code apart from what is `staying`. With None, it counts for nothing.
        """
        terms = _terms(" ".join(lost)).keys() & self._dwindled
        if terms & self._gone:
            return True
        return bool(terms) and staying is not None and bool(terms - _terms(" ".join(staying)).keys())

    @cached_property
    def _dwindled(self) -> set[str]:
        balance: Counter[str] = Counter()
        for edit in self._edits:
            balance.update(_terms(edit.old_text))
            balance.subtract(_terms(edit.new_text))
        return set(+balance) - set(_terms(" ".join(self.renames)))

    @cached_property
    def _gone(self) -> set[str]:
        """What a file no longer defines, and the names of several words, such as an option's, that it no longer has."""
        names = [name for edit in self._edits for name in edit.old_definitions - edit.new_definitions]
        names += [name for edit in self._edits for name in edit.old_words - edit.new_words if _COMPOUND.fullmatch(name)]
        return set(_terms(" ".join(names)))

    def import_follows(self, name: str, old_import: str, new_import: str) -> bool:
        """Whether an import of `name` differs only as the source's names and places do."""
        old_words = [self.renames.get(word, word) for word in _WORD.findall(old_import)]
        new_words = [self.renames.get(word, word) for word in _WORD.findall(new_import)]
        if old_words == new_words and _WORD.findall(old_import) != _WORD.findall(new_import):
            return True
        name = self.renames.get(name, name)
        fresh = {word.lower() for word in set(new_words) - set(old_words) - _IMPORT_WORDS}
        for edit in self._arrivals.get(name, ()):
            place = {word.lower() for word in words_of(edit.path)}
            if fresh <= place and not place.isdisjoint(word.lower() for word in new_words):
                return True
        return False

    def has_moved_to(self, folder: str) -> bool:
        return any(posixpath.dirname(new.path) == folder for _, new in self._moved_files)

    @cached_property
    def _arrivals(self) -> dict[str, list[_SourceEdit]]:
        """For each name that has left one file, the files that it has come to. A module's name counts too."""
        left: set[str] = set()
        for edit in self._edits:
            left |= (edit.old_definitions - edit.new_definitions) | (edit.old_words - edit.new_words)
            if edit.is_deleted:
                left |= {edit.module, posixpath.basename(posixpath.dirname(edit.path))}
        left |= {self.renames[name] for name in left if name in self.renames}
        arrivals = defaultdict(list)
        for edit in self._edits:
            arrived = (edit.new_definitions - edit.old_definitions) | (edit.new_words - edit.old_words)
            if edit.is_new:
                arrived |= {edit.module, posixpath.basename(posixpath.dirname(edit.path))}
            for name in arrived & left:
                arrivals[name].append(edit)
        return arrivals

    @cached_property
    def _moved_files(self) -> list[tuple[_SourceEdit, _SourceEdit]]:
        """Each deleted file with the new one that has most of its lines."""
        by_line = defaultdict(list)
        for edit in self._edits:
            if edit.is_new:
                for line in _lines(edit.new_text):
                    by_line[line].append(edit)
        moved = []
        for old in self._edits:
            if not old.is_deleted:
                continue
            lines = _lines(old.old_text)
            shared: dict[_SourceEdit, int] = defaultdict(int)
            for line in lines:
                for new in by_line.get(line, [])[:5]:  # A line that many files have tells nothing.
                    shared[new] += 1
            best = max(shared, key=lambda new: shared[new], default=None)
            if best is not None and shared[best] * 2 >= len(lines):
                moved.append((old, best))
        return moved

    @cached_property
    def _edits(self) -> list[_SourceEdit]:
        """From the base to now: the judged change, and what agents have done on top of it."""
        inspection = self._inspection
        merged: dict[str, FileChange] = {}
        for edit in (*inspection.judged_change(), *inspection.earlier_edits(), *inspection.edits):
            merged[edit.path] = merged.get(edit.path, edit).then(edit)
        return list(self._source_edits(merged.values()))

    def _source_edits(self, edits: Iterable[FileChange]) -> Iterator[_SourceEdit]:
        for edit in edits:
            is_source = is_code(edit.path) and not is_test(edit.path, self._inspection.policy.test_paths)
            if is_source and not edit.hidden and not edit.opaque and not _is_a_file_of_tests(edit):
                yield _SourceEdit(edit.path, edit.before, edit.after)


def _is_a_file_of_tests(edit: FileChange) -> bool:
    """By what it held, whatever it is called."""
    language = language_of(edit.path)
    return not language.has_inline_tests and language.test_header.search(text_of(edit.before)) is not None


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines() if _WORD.search(line)}


def _renames_in(old_text: str, new_text: str) -> dict[str, str]:
    """A word that is gone is renamed to a new one where a line is the same but for the two."""
    lost_definitions = definitions_in(old_text) - definitions_in(new_text)
    new_definitions = definitions_in(new_text) - definitions_in(old_text)
    gone = (words_of(old_text) - words_of(new_text)) | lost_definitions
    come = (words_of(new_text) - words_of(old_text)) | new_definitions
    if not gone or not come:
        return {}
    old_lines = _by_outline(_lines(old_text) - _lines(new_text), gone)
    new_lines = _by_outline(_lines(new_text) - _lines(old_text), come)
    renames: dict[str, str] = {}
    for outline in sorted(old_lines.keys() & new_lines.keys()):
        if len(old_lines[outline]) == len(new_lines[outline]) == 1:
            renames |= zip(old_lines[outline][0], new_lines[outline][0], strict=True)
    # A function may get a new name and a new signature at once.
    lost_definitions -= renames.keys()
    new_definitions -= set(renames.values())
    if len(lost_definitions) == len(new_definitions) == 1:
        [old_name] = lost_definitions
        [new_name] = new_definitions
        if _line_below(old_name, old_text) == _line_below(new_name, new_text):
            renames[old_name] = new_name
    return renames


def _by_outline(lines: Iterable[str], names: Set[str]) -> dict[tuple[str, ...], list[list[str]]]:
    """The `names` in each line that declares something, by what is left of the line without them."""
    grouped = defaultdict(list)
    for line in lines:
        if not (DEFINITION.search(line) or DEFINITION.search(f" {line}") or _DECLARES_A_FIELD.match(line)):
            continue
        signature = re.split(r"(?<=\))\s*(?::\s|\{|=>)|\s=\s", line, maxsplit=1)[0]
        tokens = re.findall(r"\w+|\S", signature)
        found = [token for token in tokens if token in names]
        if found:
            outline = tuple("\0" if token in names else token for token in tokens)
            grouped[outline].append(found)
    return grouped


def _line_below(name: str, text: str) -> str | None:
    match = re.search(rf"\b{name}\b.*\n\s*(.*)", text)
    return match[1] if match else None
