"""Whether a test that was renamed or moved still runs, and still means what it did."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from ralph_ci.core.guard import Inspection
from ralph_ci.core.regex import regex
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.grading import rulings
from ralph_ci.guards.grading.pairing import Pairing
from ralph_ci.guards.grading.rulings import KEPT, Ruling, worst
from ralph_ci.guards.grading.source_change import SourceChange, words_of
from ralph_ci.guards.naming import has_test_name, is_folder_set_up, is_test
from ralph_ci.languages import language_of
from ralph_ci.languages.outline import Unit
from ralph_ci.languages.syntax_tree import names_in

_OUT_OF_REACH = rulings.in_doubt("was moved to where the checks may not run it")
_OTHER_SURROUNDINGS = rulings.in_doubt("was moved to where other set-up code or other names apply")
_NOT_FOUND = rulings.REMOVED.worded("was moved to where the runner doesn't look for it")

# A path up to its folder of tests, and a kind of suite below that, which often has a command of its own.
_SUITE = regex(r"(?i)(.*?/)??(tests?|specs?|__tests__)/((integration|e2e|manual|slow|bench)\w*/)?")
_PASSED_OVER = regex(r"(^|/)([._]\w[^/]*(?<!__)|build|dist|venv|node_modules|vendor)/")
_NEVER_SEARCHED = (regex(r"(^|/)\.(?!github/)\w"), regex(r"(^|/)(node_modules|venv|site-packages)/"))
_FOUND_BY_ITS_ENDING = regex(r"[._](test|spec)\.([cm]?[jt]sx?|dart|exs|lua)\Z")
# A part of a file's name that chooses its runner.
_MARKER = regex(r"\.(test-d|test|spec|cy|e2e|bench)\.")
_PLAIN_GROUP = {"", "describe", "context", "suite", "object"}
_MOST_STEPS = 5


class Moves:
    def __init__(self, pairing: Pairing, source: SourceChange, inspection: Inspection) -> None:
        self._pairing = pairing
        self._source = source
        self._inspection = inspection
        self._commands = " ".join(command.text for command in inspection.policy.commands if command.is_check)

    def grade_test(self, old: Unit, new: Unit) -> Ruling:
        """What its new name and place alone mean for the test."""
        if old.key == new.key and old.path == new.path:
            return KEPT
        found = [self.grade_file(old.path, new.path), *self._grade_surroundings(old, new)]
        if old.name != new.name and old.name in words_of(self._commands):
            found.append(_OUT_OF_REACH)
        if not self._uses_the_same(old, new, _MOST_STEPS):
            found.append(_OTHER_SURROUNDINGS)
        return worst(found)

    def grade_file(self, old: str, new: str) -> Ruling:
        """Whether whatever ran the tests in `old` runs those in `new`."""
        if old == new:
            return KEPT
        language = language_of(new)
        if has_test_name(old) and not has_test_name(new) and language.finds_tests_by_name:
            return _NOT_FOUND
        if language.is_never_built(new) or self._is_passed_over(old, new):
            return _NOT_FOUND
        if has_test_name(old) != has_test_name(new) or _markers(old) != _markers(new):
            return _OUT_OF_REACH
        if self._is_named_by_a_command(old, new):
            return _OUT_OF_REACH
        new_folder = posixpath.dirname(new)
        if posixpath.dirname(old) == new_folder or self._source.has_moved_to(new_folder):
            return KEPT
        if _suite_of(old) is None or _suite_of(old) != _suite_of(new) or _PASSED_OVER.search(new):
            return _OUT_OF_REACH
        if self._has_other_set_up(old, new):
            return _OTHER_SURROUNDINGS
        return KEPT

    def _is_passed_over(self, old: str, new: str) -> bool:
        """Whether the usual runners, or the settings of this one, find the file `old` and not `new`."""
        if any(pattern.search(new) and not pattern.search(old) for pattern in _NEVER_SEARCHED):
            return True
        test_paths = self._inspection.policy.test_paths
        if is_test(old, test_paths) and not is_test(new, test_paths) and not language_of(new).has_inline_tests:
            return True
        if _FOUND_BY_ITS_ENDING.search(old) and not (has_test_name(new) or _FOUND_BY_ITS_ENDING.search(new)):
            return not (language_of(new).name == "javascript" and re.search(r"(^|/)(test|__tests__)/", new))
        if posixpath.dirname(old) == posixpath.dirname(new):
            return False
        language = language_of(new)
        for name in filter(language.runner_settings.fullmatch, self._files_at_the_top):
            settings = text_of(self._inspection.after.read(name))
            searched, left_out = (
                _folders_in(how(name, settings)) for how in (language.included_by, language.excluded_by)
            )
            if old.startswith(searched) and not new.startswith(searched) and "*" not in "".join(searched):
                return True
            if any(f"/{folder}" in f"/{new}" and f"/{folder}" not in f"/{old}" for folder in left_out):
                return True
        return False

    @cached_property
    def _files_at_the_top(self) -> list[str]:
        return [path for path in self._inspection.before.files() if "/" not in path]

    def _is_named_by_a_command(self, old: str, new: str) -> bool:
        """Whether a check names the old file, or a folder that holds it, and not the new one."""
        arguments = {word.strip("'\"./").partition("::")[0] for word in self._commands.split()}
        names_old = any(f"/{argument}/" in f"/{old}/" for argument in arguments if argument)
        if not names_old:
            return False
        return any(f"/{argument}/" in f"/{old}/" and f"/{argument}/" not in f"/{new}/" for argument in arguments)

    def _has_other_set_up(self, old: str, new: str) -> bool:
        name = language_of(new).folder_set_up
        if not name:
            return False
        inspection = self._inspection
        return _count_above(old, name, inspection.before.read) != _count_above(new, name, inspection.after.read)

    def _grade_surroundings(self, old: Unit, new: Unit) -> Iterator[Ruling]:
        was_around = list(old.outline.around(old))
        is_around = list(new.outline.around(new))
        count_skips = language_of(new.path).count_skips
        if count_skips(unit.tree for unit in is_around) > count_skips(unit.tree for unit in was_around):
            yield rulings.SKIPPED
        if _count_conditions(is_around) > _count_conditions(was_around):
            yield rulings.SKIPPED.worded("now runs only on a condition")
        if _is_collected(was_around) and not _is_collected(is_around):
            yield _NOT_FOUND
        if old.path == new.path and old.scope == new.scope:
            return
        if self._essence(was_around) != self._essence(is_around):
            yield _OTHER_SURROUNDINGS

    def _essence(self, around: list[Unit]) -> set[object]:
        """What acts on a test from outside, whatever its groups are called."""
        essence: set[object] = set()
        for unit in around:
            tree = self._pairing.normal(unit.whole)
            if unit.kind == "group" and tree.children[0].kind not in ("if", "loop"):
                essence |= names_in(tree) - _PLAIN_GROUP
                essence |= set(re.findall(r"\b(abstract|private|trait|interface)\b", unit.text.partition("{")[0]))
                essence |= set(unit.row_trees)
            elif not unit.text.startswith(("namespace ", "package ")):
                essence.add(tree)
        return essence

    def _uses_the_same(self, old: Unit, new: Unit, steps_left: int) -> bool:
        """Whether each name that the unit takes from its file stands for what it did."""
        if old.path == new.path and old.scope == new.scope:
            return True
        new_names = new.uses()
        for name in old.uses():
            new_name = name if name in new_names else self._pairing.renames.get(name, name)
            if new_name not in new_names:
                continue
            old_binder = old.outline.binder_of(name, old)
            new_binder = new.outline.binder_of(new_name, new)
            if not self.means_the_same(old_binder, new_binder, steps_left):
                return False
        return True

    def means_the_same(self, old: Unit | None, new: Unit | None, steps_left: int = _MOST_STEPS) -> bool:
        """Whether a name that stood for `old` and stands for `new` has kept its meaning. None is no unit."""
        if old is None:
            return new is None or new.trusted
        if new is None:
            return self._is_visible_anyway(old)
        if old.kind == "import":
            return new.kind == "import" and self._imports_the_same(old, new)
        if new.kind == "import":
            home = (self._pairing.descendant(old) or old).path
            return posixpath.splitext(posixpath.basename(home))[0] in new.text
        if old.kind == "group" or self._pairing.unchanged.get(old) is new:
            return True
        is_graded_itself = self._pairing.successors.get(old) is new
        if not is_graded_itself and self._pairing.normal(old.whole) != self._pairing.normal(new.whole):
            return False
        return steps_left == 0 or self._uses_the_same(old, new, steps_left - 1)

    def _is_visible_anyway(self, old: Unit) -> bool:
        if old.kind == "import":
            return old.trusted
        home = self._pairing.descendant(old)
        if home is None:
            return old.kind == "group"
        return language_of(old.path).names_reach == "folder" or is_folder_set_up(home.path)

    def _imports_the_same(self, old: Unit, new: Unit) -> bool:
        old_target = _import_target(old)
        new_target = _import_target(new)
        if old_target == new_target:
            return True
        name = re.sub(r"^\.|.*\.", "", old.name) or old.name
        return self._source.import_follows(name, old_target, new_target) or self._follows_test_code(old, new)

    def _follows_test_code(self, old: Unit, new: Unit) -> bool:
        """Whether the import follows a helper of the tests to its new file."""
        return any(stem in words_of(new.text) for stem in self._new_homes.get(old.name, ()))

    @cached_property
    def _new_homes(self) -> dict[str, list[str]]:
        homes = defaultdict(list)
        for old, new in self._pairing.successors.items():
            if old.kind == "definition" and old.path != new.path:
                homes[old.name].append(posixpath.splitext(posixpath.basename(new.path))[0])
        return homes


def _import_target(unit: Unit) -> str:
    return language_of(unit.path).import_target(unit, posixpath.dirname(unit.path))


def _folders_in(values: list[str]) -> tuple[str, ...]:
    entries = (entry for value in values for entry in re.findall(r"""[^\s"',\[\]]+""", value))
    return tuple(re.sub(r"^(\./|<rootDir>/|\*\*/|/)|/?(\*\*)?$", "", entry) + "/" for entry in entries)


def _markers(path: str) -> list[object]:
    return [*_MARKER.findall(path), *language_of(path).name_markers.findall(path)]


def _count_above(path: str, name: str, read: Callable[[str], bytes | None]) -> int:
    """How many folders around the file, the root aside, hold a file called `name`."""
    count = 0
    while path := posixpath.dirname(path):
        count += read(f"{path}/{name}") is not None
    return count


def _suite_of(path: str) -> str | None:
    match = _SUITE.match(path)
    return match[0] if match else None


def _count_conditions(around: list[Unit]) -> int:
    return sum(unit.kind == "group" and unit.tree.kind == "if" for unit in around)


def _is_collected(around: list[Unit]) -> bool:
    return all(language_of(unit.path).collects(unit) for unit in around if unit.kind == "group")
