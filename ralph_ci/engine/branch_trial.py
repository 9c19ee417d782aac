"""Whether the checks pass on a tree that is to be pushed, which may lack some of the run's edits and hold others'."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from ralph_ci.core.check import UNPARSED, CheckOutcome
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.errors import RalphError
from ralph_ci.core.findings import Finding
from ralph_ci.core.text import one_line, some_paths
from ralph_ci.core.trees import REPOSITORY, Contents, copyable, diff
from ralph_ci.engine.loop import Job, Loop
from ralph_ci.engine.session import Session
from ralph_ci.engine.verify.trials import Trials, added_failures
from ralph_ci.engine.verify.verification import CheckId, CheckKey
from ralph_ci.git import changes, commits
from ralph_ci.git.trees import CommitTree, as_checked_out


class BranchTrial:
    """A tree that differs from the work tree is checked in a view, so the work tree is never touched."""

    def __init__(self, session: Session, jobs: Sequence[Job], judged: str) -> None:
        self._context = session.context
        self._progress = session.progress
        self._repo = session.context.repo
        self._judged = judged
        self._loops = [loop for job in jobs for loop in job.loops]
        self._forgiven = session.verifier.checks.forgiven
        self._ledger = session.verifier.ledger
        self._fixes = copyable(session.tree.fixes)
        self._edited = set(session.tree.fixes)
        self._version = session.tree.version
        # What a job has installed or built lies untracked in its checkout, and so does a check's own output.
        self._uncommitted = set(changes.uncommitted(self._repo)) - self._edited
        if not self._context.invocation.in_ci:
            self._uncommitted |= session.tree.start.differences.keys() - session.tree.tracker.hidden
        self._on_judged: dict[CheckKey, CheckOutcome] = {}

    def objection(self, tree: str) -> str | None:
        """What fails on `tree`. A loop that is red anyway, and gives it no fix, may fail as on the judged commit."""
        brought = set(commits.differing(self._repo, self._judged, tree))
        files = self._to_show(tree)
        with closing(Trials(self._context, self._progress)) as trials:
            for loop, check, must_pass in self._checks(brought):
                outcome = self._outcome(trials, loop, check, files)
                if outcome.broken:
                    if must_pass or not loop.verification.broken:
                        return _unjudged(loop, check, one_line(outcome.broken, 300))
                    continue
                failures = outcome.failures
                # A failure that names nothing may hide another, which a fix to the loop's own files has caused.
                may_hide_more = any(each.rule == UNPARSED for each in failures) and not brought.isdisjoint(loop.files)
                if failures and not must_pass and not may_hide_more:
                    failures = added_failures(outcome, self._outcome_on_judged(trials, loop, check))
                failures = failures or self._lost_tests(loop, check, outcome)
                if failures:
                    return (
                        f"`{check.name}` of `{loop.job.name}` does not pass on the tree that the branch would get "
                        f"({one_line(str(failures[0]), 300)})."
                    )
                if unloaded := trials.unloaded_source(loop.scope, check, files, outcome):
                    return _unjudged(loop, check, f"it may load an installed copy of {some_paths(unloaded)}")
        return None

    def _checks(self, brought: set[str]) -> Iterable[tuple[Loop, CheckSpec, bool]]:
        """Each once, with whether it must pass outright."""
        due: dict[CheckKey, tuple[Loop, CheckSpec, bool]] = {}
        for loop in self._loops:
            gives_a_fix = not brought.isdisjoint(loop.job.edited.intersection(loop.green_files))
            must_pass = loop.settled or gives_a_fix
            for check in loop.job.subagent.verify:
                key = CheckKey.of(loop.scope, check)
                if must_pass or (loop.job.subagent.required and key not in due):
                    due[key] = (loop, check, must_pass)
        return due.values()

    def _lost_tests(self, loop: Loop, check: CheckSpec, outcome: CheckOutcome) -> list[Finding]:
        """A loop that converged may have made another's check pass only by running less."""
        if outcome.tests is None or not loop.verification.lost_test_errors:
            return []
        return self._ledger.lost_elsewhere_too(CheckKey.of(loop.scope, check), outcome.tests)

    def _outcome_on_judged(self, trials: Trials, loop: Loop, check: CheckSpec) -> CheckOutcome:
        key = CheckKey.of(loop.scope, check)
        if key not in self._on_judged:
            self._on_judged[key] = self._outcome(trials, loop, check, self._to_show(self._judged))
        return self._on_judged[key]

    def _to_show(self, tree: str) -> Contents:
        """What turns the work tree into `tree`."""
        repo = self._repo
        wanted = CommitTree(repo, tree)
        differing = diff(CommitTree(repo, commits.tree_with(repo, self._judged, self._fixes)), wanted)
        if moved := [path for path, change in differing.items() if change.opaque]:
            raise RalphError(f"The branch moves the submodule {some_paths(moved)}, so it can't be checked. Merge it.")
        too_large = self._edited.difference(change.path for change in self._fixes)
        states = {path: wanted.state(path) for path in {*differing, *self._uncommitted, *too_large}}
        return {
            path: as_checked_out(repo, path, state) if state else None
            for path, state in states.items()
            if not (state and state.mode == REPOSITORY)
        }

    def _outcome(self, trials: Trials, loop: Loop, check: CheckSpec, files: Contents) -> CheckOutcome:
        if not files:
            for result in loop.verification.results:
                if result.key.check == CheckId.of(loop.job.name, check) and result.key.tree_version == self._version:
                    return result.outcome
        if check.takes_files:
            laid = [path for path in loop.files if files.get(path)]
            if not laid and not changes.existing(self._repo, [path for path in loop.files if path not in files]):
                return CheckOutcome()
        for _ in range(1 + loop.job.subagent.retries):
            outcome = self._forgiven(loop.scope, check, trials.run(loop.scope, check, files, "checking the branch"))
            if not outcome.open_failures:
                break
        return outcome


def _unjudged(loop: Loop, check: CheckSpec, why: str) -> str:
    return f"`{check.name}` of `{loop.job.name}` can't judge the tree that the branch would get ({why})."
