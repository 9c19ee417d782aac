"""The finding `check-changed-file`: a pass counts only for the files that were to be judged."""

import json
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import LAST_GATE, CheckSpec
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.core.text import digest
from ralph_ci.core.trees import FileState, diff
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.touches import seen_with_other_content, stamps
from ralph_ci.engine.verify.trials import Trials
from ralph_ci.engine.verify.verification import CheckId
from ralph_ci.engine.work_tree import Moment, WorkTree, differing_paths
from ralph_ci.guards.naming import has_test_name
from ralph_ci.system.files import write_whole
from ralph_ci.worktree.tracker import Snapshot

CHANGED_FILE = "check-changed-file"
FORMAT = 1
_LAG_OF_STAMPS_NS = 10_000_000
"""A file system's clock moves in ticks."""
_WHERE_IT_BELONGS = "Repairs belong under `fix`, its output under `ignore`."


class RepairWatch:
    def __init__(
        self,
        tree: WorkTree,
        change: Collection[str] = (),
        trials: Trials | None = None,
        *,
        judges_a_commit: bool = False,
    ) -> None:
        """Where it `judges_a_commit`, or the index, what a check has repaired on disk is still wrong in there."""
        self._tree = tree
        self._change = change
        self._trials = trials
        self._judges_a_commit = judges_a_commit
        self._failed_during: dict[CheckId, list[range]] = {}
        """The times of each check's failed attempts, in nanoseconds."""
        self._rewritten: dict[CheckId, dict[str, FileState | None]] = {}
        """The files of its own that each check has changed, as it left them."""
        self._failed_on: dict[tuple[CheckId, tuple[str, ...]], dict[str, Snapshot]] = {}
        """For a check and its batch: by the version of the fixes, the tree before its first failure."""
        self._repaired: dict[tuple[str, str], set[str]] = {}
        """For a subagent's check: the files that changed after it had failed."""

    def has_failed_before(self, subagent: str, check: CheckSpec) -> bool:
        """Then no pass from an earlier run stands in for it."""
        return (subagent, check.name) in self._repaired

    def attempt(self, scope: LoopScope, check: CheckSpec, run: Callable[[], CheckOutcome]) -> CheckOutcome:
        """What `run` gives, with findings for the files that changed under it."""
        check_id = CheckId.of(scope.subagent.name, check)
        is_batch = bool(scope.subagent.batch and check.takes_files)
        failures = self._failed_on.setdefault((check_id, scope.files[:1] if is_batch else ()), {})
        # Looking at every file is slow, so a check's first attempt does without, unless a retry may follow.
        may_be_compared = bool(failures) or (self._judges_a_commit and scope.subagent.retries > 0)
        before = self._tree.look().snapshot if may_be_compared else self._tree.current

        began = time.time_ns() - _LAG_OF_STAMPS_NS
        outcome, touched = self._watched(scope, check, run, is_batch)
        if touched and not (outcome.open_failures or outcome.broken):
            outcome, touched_again = self._watched(scope, check, run, is_batch, closely=touched)
            touched -= touched_again  # which is the check's own habit
        message = f"This file was written while `{check.name}` ran, and ended as it began."
        findings = [loop_warning(CHANGED_FILE, message, path) for path in sorted(touched)]

        if outcome.open_failures and self._judges_a_commit:
            failures.setdefault(self._tree.version, before)
            self._failed_during.setdefault(check_id, []).append(range(began, time.time_ns()))
        elif not (outcome.open_failures or outcome.broken):
            message = f"The check `{check.name}` failed, and passed only after this file had changed under it."
            advice = f"Commit the file if it is right, or else take the change back. {_WHERE_IT_BELONGS}"
            repaired = self._changed_since_failing(scope, check, failures, before)
            findings += [Finding(message, path, rule=CHANGED_FILE, advice=advice) for path in repaired]
        return outcome._replace(findings=(*outcome.findings, *findings))

    def _watched(
        self,
        scope: LoopScope,
        check: CheckSpec,
        run: Callable[[], CheckOutcome],
        is_batch: bool,
        closely: Collection[str] = (),
    ) -> tuple[CheckOutcome, set[str]]:
        """The outcome with what the check did to its own files, and those that may have changed and changed back."""
        tree = self._tree
        root = tree.tracker.repo.root
        check_id = CheckId.of(scope.subagent.name, check)
        own = scope.files_of(check) if check.run else ()  # a built-in check writes nothing
        # One scan is quicker than reading many files, but one for each batch is not.
        states = tree.read_states if is_batch else tree.states
        stamped = scope.files if is_batch else {*own, *self._change, *self._tests}
        states_before, stamps_before = states(own), stamps(root, stamped)
        with seen_with_other_content(root, closely) as swapped:
            outcome = run()
        changed = differing_paths(states_before, states(own))

        written = differing_paths(stamps_before, stamps(root, stamped)) - changed
        others = tree.read_states(sorted(written.difference(own)))
        touched = {path for path in written if path not in others or others[path] == tree.current.state(path)}
        own_changes = self._own_changes(check_id, sorted(changed | swapped.intersection([*own, *self._tests])))
        return outcome._replace(findings=(*outcome.findings, *own_changes)), touched

    @cached_property
    def _tests(self) -> list[str]:
        """Where an agent may be called: a check runs its source, which could swap any test and put it back."""
        tracker = self._tree.tracker
        if not tracker.watch.protected:
            return []
        return [path for path in filter(has_test_name, tracker.index.listing) if not tracker.watch.ignore.matches(path)]

    def _own_changes(self, check: CheckId, changed: Sequence[str]) -> list[Finding]:
        """A check that changed its own files has failed, and goes on failing while they stay as it left them."""
        tracker = self._tree.tracker
        if changed and check.subagent == LAST_GATE:
            # Its files are the whole change, and so include the output that it left last time.
            changed = [path for path in changed if path in tracker.index.listing]
        as_left = self._rewritten.get(check, {})
        now = tracker.glance.read_all(dict.fromkeys([*as_left, *changed]))
        just_changed = set(changed)
        rewritten = {path: state for path, state in now.items() if path in just_changed or state == as_left[path]}
        self._rewritten[check] = rewritten
        message = f"The check `{check.name}` changed this file. {_WHERE_IT_BELONGS}"
        return [Finding(message, path, rule=CHANGED_FILE) for path in rewritten]

    def _changed_since_failing(
        self, scope: LoopScope, check: CheckSpec, failures: dict[str, Snapshot], passed_on: Snapshot
    ) -> list[str]:
        """The files in which the tree that `check` has just passed on differs from those that it failed on."""
        tree = self._tree
        changed = set(self._repaired.get((scope.subagent.name, check.name), ()))
        new: set[str] = set()
        for version, failed_on in failures.items():
            paths = list(diff(failed_on, passed_on))
            if version != tree.version:
                # A fix may be why it passes. So only what looks like a repair counts: tracked, and left alone now.
                new.update(path for path in paths if failed_on.state(path) is None)
                from_outside = tree.changed_from_outside_since(Moment())
                now = tree.read_states([path for path in paths if path in from_outside and tree.is_tracked(path)])
                paths = [path for path, state in now.items() if state == passed_on.state(path)]
            changed.update(paths)
        changed.update(self._needed_output(scope, check, self._neither_committed_nor_fixes(new - changed, passed_on)))
        repaired = self._neither_committed_nor_fixes(changed, passed_on)
        if repaired:
            self._repaired[scope.subagent.name, check.name] = set(repaired)
        return repaired

    def _needed_output(self, scope: LoopScope, check: CheckSpec, new: Sequence[str]) -> list[str]:
        """The `new` files that `check` last wrote as it failed, if it needs them: a golden file, and not a cache."""
        times = self._failed_during.get(CheckId.of(scope.subagent.name, check), ())
        stamped = stamps(self._tree.tracker.repo.root, new)
        written = [path for path, (_, ctime) in stamped.items() if any(ctime in during for during in times)]
        if not (written and check.run and self._trials):
            return []
        without = self._trials.run(scope, check, dict.fromkeys(written), "checking without what it wrote")
        if without.broken:
            return written
        if not without.open_failures:
            return []
        control = self._trials.run(scope, check, {}, "comparing")
        return written if without.open_failures > control.open_failures else []

    def _neither_committed_nor_fixes(self, paths: Collection[str], snapshot: Snapshot) -> list[str]:
        tree = self._tree
        shown = (path for path in paths if path not in tree.fixes and path not in tree.tracker.hidden)
        return sorted(path for path in shown if path in snapshot.differences)

    # The next run finds the repairs on disk, and would pass at once.

    def recall(self, file: Path, kind: str) -> None:
        """Takes in what `remember` wrote, if that was of this very tree and this `kind` of change."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            known = json.loads(file.read_bytes())
            if known["format"] == FORMAT and known["tree"] == self._fingerprint(kind):
                self._repaired = {(subagent, name): set(paths) for subagent, name, paths in known["checks"]}

    def remember(self, file: Path, kind: str) -> None:
        """Comes last, when the tree has taken in all that the checks changed."""
        tree = self._tree
        repaired = dict(self._repaired)
        for (check, _), failures in self._failed_on.items():
            if tree.version in failures:
                changed = self._neither_committed_nor_fixes(diff(failures[tree.version], tree.current), tree.current)
                name = check.subagent, check.name
                repaired[name] = repaired.get(name, set()).union(changed)
        if checks := [(*name, sorted(paths)) for name, paths in repaired.items() if paths]:
            with suppress(OSError):
                known = {"format": FORMAT, "tree": self._fingerprint(kind), "checks": checks}
                write_whole(file, json.dumps(known).encode())

    def _fingerprint(self, kind: str) -> str:
        tracker = self._tree.tracker
        indexed = tracker.index.listing
        differences = [entry for entry in self._tree.current.differences.items() if entry[0] not in tracker.hidden]
        return digest(kind, str(tracker.repo.root), tracker.repo.head, indexed.digest(indexed), sorted(differences))
