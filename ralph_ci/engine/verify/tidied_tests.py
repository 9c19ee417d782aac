"""Edits to the tests that a guard can't be sure of. They stay where running shows that they hide nothing."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ralph_ci.core.check import UNPARSED, CheckOutcome, TestCase
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.findings import TEST_FAILED, Finding
from ralph_ci.core.guard import TidiedFile
from ralph_ci.core.regex import regex
from ralph_ci.core.text import counted, one_line, printable_path, some_paths
from ralph_ci.core.trees import Contents, Edits, FileChange, KnownFiles, Tree
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.inspections import inspection_of
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.trials import Trials
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.trees import CommitTree
from ralph_ci.guards.ledger import lost_tests
from ralph_ci.guards.naming import is_code, is_test
from ralph_ci.worktree.leftovers import OwedTests

_LITERAL = regex(rb"""-?\b\d[\w.]*|"[^"\n]*"|'[^'\n]*'|\b([Tt]rue|[Ff]alse)\b""")
_THEIRS = "edited by a person"


class Tidying(NamedTuple):
    """One subagent's."""

    doubted: frozenset[str] = frozenset()
    """The files of which a guard can't be sure."""
    edited: frozenset[str] = frozenset()
    """With the others of the same calls, to which tests may have moved."""
    replaced: tuple[TestCase, ...] = ()
    """The old cases that no report lists any more."""


class NotShown(Exception):
    """Says what running has not shown."""


class _Undoing(NamedTuple):
    """What a view needs, to show a side of the project as it was found."""

    tests: Contents
    source: Contents


class TidiedTests:
    """All its runs are in views, so it leaves no trace in the work tree."""

    def __init__(self, context: RunContext, tree: WorkTree, trials: Trials) -> None:
        self._context = context
        self._tree = tree
        self._trials = trials
        self._goals_start: Tree | None = None
        self._has_lost_its_start = False
        self._changed_earlier: frozenset[str] = frozenset()
        """By a goal's earlier calls."""
        self._theirs: set[str] = set()
        self._standing: dict[str, Tidying] = {}
        """By subagent."""
        self._subagent_files: dict[str, tuple[str, ...]] = {}
        """Of those that have tidied in this run."""
        self._objections: dict[tuple[str, tuple[str, ...], str], list[Finding]] = {}
        """By subagent, its files and the tree's version."""

    def go_on_from(
        self, start: Tree | None, subagent: str, changed: Collection[str], as_left: Sequence[TidiedFile]
    ) -> None:
        """For a goal: the commit that it began on, and the files that its earlier calls changed and tidied.

        One of the last that a person has edited since is theirs, and counts as found now.
        """
        self._theirs = {file.path for file in as_left if file.id != _id_of(file.path, self._tree.start)}
        doubted = {file.path for file in as_left} - self._theirs
        self._goals_start = start or KnownFiles.holding({})
        self._has_lost_its_start = start is None and bool(changed)
        self._changed_earlier = frozenset(changed) - self._theirs
        self._standing[subagent] = Tidying(frozenset(doubted), self._changed_earlier)

    @property
    def files(self) -> set[str]:
        """Those whose tidying stands."""
        changed = self._tree.fixes.keys() | self._changed_earlier
        return {path for tidying in self._standing.values() for path in tidying.doubted & changed}

    def as_left(self) -> tuple[TidiedFile, ...]:
        """For a goal's next call."""
        own = [TidiedFile(path, _id_of(path, self._tree.current)) for path in self.files]
        return tuple(sorted([*own, *(TidiedFile(path, _THEIRS) for path in self._theirs - self.files)]))

    def owed(self, *, all_known: bool) -> list[OwedTests]:
        """What a later run must show, should this one end now."""
        since = self._goals_start.revision if isinstance(self._goals_start, CommitTree) else ""
        earlier = tuple(sorted(self._changed_earlier))
        owed = []
        for name, tidying in self._standing.items():
            now = [found for key, found in self._objections.items() if (key[0], key[2]) == (name, self._tree.version)]
            tidied = tuple(sorted(tidying.doubted & self.files))
            if tidied and (all_known or not now or any(now)):
                files = self._subagent_files.get(name, ())
                owed.append(OwedTests(name, "", files, (), tidied=tidied, since=since, edited_since=earlier))
        return owed

    def objections_to_earlier(self, scope: LoopScope, doubted: Sequence[str], tests: Contents) -> list[Finding]:
        """For an earlier run's tidying of `doubted`, with the `tests` as that run found them."""
        try:
            self._run_old_tests(scope, tests)
        except NotShown as why:
            return [_objection(doubted, why)]
        return []

    def try_out(self, scope: LoopScope, edited: Collection[str], doubted: Collection[str]) -> Tidying:
        """For edits that are in the work tree, and yet to be accepted. Raises NotShown."""
        for path in sorted(set(doubted) - self._changed_earlier):
            if self._goals_start and self._goals_start.state(path) != self._tree.start.state(path):
                raise NotShown(f"{printable_path(path)} is not as in the goal's first commit, which later calls go by.")
        pending = self._tree.look().edits
        for path in sorted(doubted):
            if path in pending and _has_only_other_values(pending[path]):
                raise NotShown(f"{printable_path(path)} has only other values, which is no tidying.")
        earlier = self._standing.get(scope.subagent.name, Tidying())
        tidying = Tidying(earlier.doubted.union(doubted), earlier.edited.union(edited))
        return self._show(scope, tidying, self._undoing(scope, pending))

    def keep(self, scope: LoopScope, tidying: Tidying) -> None:
        """For what `try_out` gave, once those edits are accepted."""
        self._standing[scope.subagent.name] = tidying
        self._subagent_files[scope.subagent.name] = scope.subagent_files
        self._objections[scope.subagent.name, scope.files, self._tree.version] = []

    def objections(self, scope: LoopScope) -> list[Finding]:
        """For a tree on which the checks of `scope` pass. What was shown of an earlier tree is shown again."""
        doubted = sorted(self.files)
        if not doubted or self._tree.fault or scope.subagent.tests == "edit" or not scope.subagent.junit_checks:
            return []
        key = (scope.subagent.name, scope.files, self._tree.version)
        if key not in self._objections:
            self._objections[key] = []
            own = self._standing.get(scope.subagent.name, Tidying())
            # A batch's check may not run the files that another batch has tidied.
            is_own = not own.doubted.isdisjoint(scope.files if _runs_a_batch(scope) else doubted)
            try:
                if is_own:
                    self._show(scope, own, self._undoing(scope, {}))
                else:
                    self._run_old_tests(scope, self._undoing(scope, {}).tests)
            except NotShown as why:
                self._objections[key] = [_objection(doubted, why)]
        return self._objections[key]

    def _undoing(self, scope: LoopScope, pending: Edits) -> _Undoing:
        from ralph_ci.guards.sides import sides_of  # with it come the guards, which a hook may not need

        if self._has_lost_its_start:
            raise NotShown("the goal's first commit, which has the tests as they were, is missing here. Fetch it.")
        tree = self._tree
        edited = [path for path in (*tree.fixes, *pending) if path not in tree.tracker.hidden]
        found = {path: tree.start.content(path) for path in edited}
        if self._goals_start:
            found |= {path: self._goals_start.content(path) for path in self._changed_earlier}
        as_found = KnownFiles.holding(found)
        changes = {path: FileChange(path, as_found, tree.tracker.glance) for path in found}
        if opaque := [path for path, change in changes.items() if change.opaque]:
            raise NotShown(f"no view can show {some_paths(opaque)} as it was.")
        sides = sides_of(inspection_of(tree, self._context, scope, changes))
        tests = {path: content for path, content in found.items() if sides[path] == "tests"}
        return _Undoing(tests, {path: content for path, content in found.items() if path not in tests})

    def _show(self, scope: LoopScope, tidying: Tidying, undoing: _Undoing) -> Tidying:
        old = self._run_old_tests(scope, undoing.tests)
        new = self._run(scope, {}, "running the tidied tests")
        # Helpers and data may serve any test, and not every report says where its tests are.
        unlisted = sorted(tidying.doubted - {case.path for case in (*_cases(old), *_cases(new))})
        concerned = None if unlisted else tidying.edited

        if failed := _ended([*old, *new], "failed", concerned):
            raise NotShown(f"`{one_line(str(failed[0]))}` fails.")
        passed_before, passed = len(_ended(old, "passed", concerned)), len(_ended(new, "passed", concerned))
        if passed < max(passed_before, 1):
            raise NotShown(f"the edited files run {counted(passed, 'case')}, where they ran {passed_before}.")
        if len(_ended(new, "skipped")) > len(_ended(old, "skipped")):
            raise NotShown("more tests are skipped.")
        listed = {case.key for case in _cases(new)}
        replaced = tuple(case for case in _cases(old) if case.key not in listed)

        for path in unlisted:
            is_old = undoing.tests.get(path) is not None
            self._show_loaded(scope, undoing.tests if is_old else {}, [path], old if is_old else new)
        if not unlisted and not lost_tests(_cases(old), _cases(new)):
            self._show_loaded(scope, undoing.tests, sorted(tidying.doubted), old)
        if undoing.source:
            self._show_repair_pinned(scope, undoing, old, concerned)
        return tidying._replace(replaced=replaced)

    def _show_repair_pinned(
        self, scope: LoopScope, undoing: _Undoing, old: Sequence[CheckOutcome], concerned: Collection[str] | None
    ) -> None:
        """Where old tests of the `concerned` files failed before the repair, some must still fail without it."""
        at_start = self._run(scope, {**undoing.tests, **undoing.source}, "running the project as it was")
        if lost := lost_tests(_cases(at_start), _cases(old)):
            raise NotShown(lost[0].message)
        if _ended(at_start, "failed", concerned) or _did_not_build(at_start):
            unrepaired = self._run(scope, undoing.source, "running the tidied tests without the repair")
            if not (_ended(unrepaired, "failed", concerned) or _did_not_build(unrepaired)):
                raise NotShown("the edited tests pass without the repair, where the old ones failed.")
        elif len(_ended(at_start, "failed")) == len(_ended(old, "failed")):
            self._show_loaded(scope, undoing.tests, self._source_files(scope, undoing), old)

    def _run_old_tests(self, scope: LoopScope, tests: Contents) -> list[CheckOutcome]:
        """Raises NotShown for a failure that the work tree doesn't have. Gives the outcomes that list tests."""
        listing = []
        for check in scope.subagent.verify:
            if check.run is None:
                continue
            outcome = self._run_check(scope, check, tests, "running the tests as they were")
            # What a linter says of the old tests may be why they were tidied.
            failures = [each for each in outcome.failures if check.lists_tests or each.rule in (TEST_FAILED, UNPARSED)]
            if failures:
                known = {found.key for found in self._run_check(scope, check, {}, "comparing").findings}
                if hidden := [found for found in failures if found.key not in known]:
                    raise NotShown(f"the tests as they were fail: {one_line(str(hidden[0]), 600)}")
            if check.lists_tests:
                listing.append(outcome)
        return listing

    def _run(self, scope: LoopScope, files: Contents, doing: str) -> list[CheckOutcome]:
        return [self._run_check(scope, check, files, doing) for check in scope.subagent.junit_checks]

    def _run_check(self, scope: LoopScope, check: CheckSpec, files: Contents, doing: str) -> CheckOutcome:
        outcome = self._trials.run(scope, check, files, doing)
        if outcome.broken or outcome.timed_out:
            raise NotShown(f"`{check.name}` gave no verdict in a view. {one_line(outcome.broken or 'It timed out.')}")
        return outcome

    def _show_loaded(
        self, scope: LoopScope, files: Contents, paths: Sequence[str], controls: Sequence[CheckOutcome]
    ) -> None:
        """Where no two runs differ, the checks may not read these files at all, or read them elsewhere."""
        pairs = zip(scope.subagent.junit_checks, controls, strict=True)
        if not any(self._trials.loads(scope, check, files, paths, control) for check, control in pairs):
            raise NotShown(f"no `{{junit}}` check loads {some_paths(paths, 3)} from a view.")

    def _source_files(self, scope: LoopScope, undoing: _Undoing) -> list[str]:
        test_paths = self._context.config.test_paths
        own = (path for path in scope.files if is_code(path) and not is_test(path, test_paths))
        return sorted({*undoing.source, *own})


def _objection(doubted: Sequence[str], why: NotShown) -> Finding:
    message = f"The tests in {some_paths(doubted)} were tidied earlier, but on this tree {why}"
    return Finding(message, doubted[0], rule="test-lost", source="guard")


def _id_of(path: str, tree: Tree) -> str:
    state = tree.state(path)
    return state.id if state else ""


def _has_only_other_values(edit: FileChange) -> bool:
    before, after = (_LITERAL.sub(b"0", content or b"").split() for content in (edit.before, edit.after))
    return before == after and (edit.before or b"").split() != (edit.after or b"").split()


def _runs_a_batch(scope: LoopScope) -> bool:
    is_a_batch = len(scope.files) < len(scope.subagent_files)
    return is_a_batch and all(check.takes_files for check in scope.subagent.junit_checks)


def _cases(outcomes: Sequence[CheckOutcome]) -> list[TestCase]:
    return [case for outcome in outcomes for case in outcome.tests or ()]


def _ended(outcomes: Sequence[CheckOutcome], result: str, files: Collection[str] | None = None) -> list[TestCase]:
    """The cases with this `result`: all, or those that may lie in `files`."""
    cases = (case for case in _cases(outcomes) if case.outcome == result)
    return [case for case in cases if files is None or not case.path or case.path in files]


def _did_not_build(outcomes: Sequence[CheckOutcome]) -> bool:
    return any(outcome.open_failures and not outcome.tests for outcome in outcomes)
