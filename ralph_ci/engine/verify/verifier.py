"""The order of the check runner, the ledger and the tamper watch. Only it runs a loop's checks on the work tree."""

from collections.abc import Sequence

from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import CheckSpec, Subagent
from ralph_ci.core.errors import Interrupted
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.core.progress import Notices
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import undoing
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.site import LoopScope, RoundSite, open_site
from ralph_ci.engine.verify.check_runner import CheckRunner
from ralph_ci.engine.verify.ledger import TestLedger, checks_for_the_ledger
from ralph_ci.engine.verify.tamper_watch import TamperWatch
from ralph_ci.engine.verify.tidied_tests import TidiedTests
from ralph_ci.engine.verify.trials import Trials
from ralph_ci.engine.verify.verification import CheckId, CheckKey, Verification
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.guards.ledger import TestMove
from ralph_ci.worktree.leftovers import OwedTests

BEFORE_ITS_TURN = 0
"""The serial of what is done for a subagent ahead of its first round."""


class Verifier:
    def __init__(
        self, context: RunContext, tree: WorkTree, checks: CheckRunner, trials: Trials, notices: Notices
    ) -> None:
        self._context = context
        self._tree = tree
        self.checks = checks
        self._trials = trials
        self.tidied = TidiedTests(context, tree, trials)
        self.ledger = TestLedger(context.config.test_paths)
        self._watch = TamperWatch(context, tree, notices)
        self._warnings: dict[str, list[Finding]] = {}
        self._unlisted: list[OwedTests] = []
        self._repeated: set[CheckKey] = set()
        """The checks that had to run again, since a file of the project changed during or after their run."""
        self.unfixed_outcomes: dict[CheckId, CheckOutcome] = {}
        """What each check without `{files}` said before any edit. A cross-check spares a run with it."""

    def warnings_for(self, subagent: Subagent) -> Sequence[Finding]:
        """About files that changed while its checks ran."""
        return self._warnings.get(subagent.name, ())

    def verify(self, site: RoundSite, log_suffix: str) -> Verification:
        """What a loop's checks and the ledger say of the tree as it is."""
        verification = self._verify(site, site.subagent.verify, log_suffix)
        if verification.open_failures or verification.broken:
            return verification
        return verification._replace(lost_tests=(*verification.lost_tests, *self.tidied.objections(site.scope)))

    def repeat(self, site: RoundSite, verification: Verification, log_suffix: str) -> Verification:
        """The same again, with the tests of `verification` run anew."""
        self.checks.forget(result.key for result in verification.results if result.outcome.tests is not None)
        return self.verify(site, log_suffix)

    def verify_final(self, sites: Sequence[RoundSite]) -> list[Verification]:
        """The same for loops that have ended, where what checks changed meanwhile counts too."""
        self.settle()
        verifications = [self.verify(site, "final") for site in sites]
        if self.settle():
            verifications = [self.verify(site, "again") for site in sites]
            self.settle()
        return verifications

    def fill_ledger(self, scopes: Sequence[LoopScope], callers: Sequence[Subagent]) -> None:
        """Before the agents of `callers` edit: lets the ledger see the tests of `scopes` whose turn is yet to come."""
        self.checks.stop_reusing_passes()
        for scope in scopes:
            if self.ledger.must_see(scope.subagent, callers):
                self.list_tests(scope)

    def catch_up_ledger(self, scope: LoopScope) -> None:
        """Before the turn of a subagent that only an edit has selected: lists its tests in a view without the edits."""
        if not self.ledger.has_missed(scope):
            return
        fixes = self._tree.fixes
        unedited = undoing({path: fixes[path] for path in self.ledger.edited_under_guard if path in fixes})
        for check in scope.subagent.junit_checks if unedited else ():
            if check.takes_files and not any(unedited.get(path, True) for path in scope.files):
                continue  # they are all new
            outcome = self._trials.run(scope, check, unedited, "listing the tests from before the edits")
            self.ledger.catch_up(scope, check, outcome.tests)
            if outcome.broken:
                self._cannot_list(scope, check, outcome.broken)
            elif unloaded := self._trials.unloaded_source(scope, check, unedited, outcome):
                self._cannot_list(scope, check, f"in a view, it may load an installed copy of {some_paths(unloaded)}")

    def _cannot_list(self, scope: LoopScope, check: CheckSpec, why: str) -> None:
        subagent = scope.subagent
        message = f"It is unknown which tests `{check.name}` ran before the edits: {why.rstrip('.')}."
        if not subagent.required or subagent.tests == "edit":
            self._warnings.setdefault(subagent.name, []).append(loop_warning("test-lost", message))
            return
        self._unlisted.append(OwedTests(subagent.name, check.name, scope.files, (), doubt=message))
        self._tree.note_step(tests=self.owed_tests())
        self._tree.give_up(
            f"{message} Take them back with `ralph-ci undo`, and have a rule select `{subagent.name}` too."
        )

    def list_tests(self, scope: LoopScope) -> Verification:
        """Runs the checks that list the tests of `scope`, unless they have seen this tree."""
        self.checks.stop_reusing_passes()
        site = open_site(self._context, scope, serial=BEFORE_ITS_TURN)
        if not site.cwd.is_dir():
            return Verification()
        return self._verify(site, checks_for_the_ledger(scope.subagent), "ledger")

    def owed_tests(self, *, all_known: bool = False) -> list[OwedTests]:
        return [*self.ledger.owed(all_known=all_known), *self._unlisted, *self.tidied.owed(all_known=all_known)]

    def lost_tests(self, site: RoundSite) -> list[Finding]:
        """The errors for tests that no longer run. That takes the loop's checks, where the ledger knows any test."""
        if not self.ledger.has_tests_of(site.subagent):
            return []
        return self.verify(site, "after").lost_test_errors

    def note_agent_edits(self, editor: Subagent, paths: Sequence[str], moves: Sequence[TestMove] = ()) -> None:
        self.ledger.note_agent_edits(editor, paths, moves)
        self._watch.note_agent_edits(paths)

    def settle(self) -> bool:
        """Takes in what changed while checks ran, and tells whether any of them has to run again for it.

        That looks at every file, so it waits until something rests on it.
        """
        tampering = self._watch.look()
        if tampering is None:
            return False
        for name in {key.check.subagent for key in tampering.checks}:
            self._warnings.setdefault(name, []).extend(tampering.warnings)
        self._tree.give_up(tampering.fault)
        if self._tree.fault:
            return False
        # Each is repeated once only, or a check that writes a date would never be done.
        overtaken = self.checks.remembered - self._repeated
        self.checks.forget(overtaken)
        self._repeated |= overtaken
        return bool(overtaken)

    def _verify(self, site: RoundSite, checks: Sequence[CheckSpec], log_suffix: str) -> Verification:
        try:
            verification = self.checks.run_checks(site, checks, log_suffix)
        except Interrupted:
            self._watch.note_unfinished(site.scope, checks)
            raise
        self._watch.note_checks(site.scope, verification)
        for key, outcome, *_ in verification.results:
            if not (key.files or key.tree_version):
                self.unfixed_outcomes[key.check] = outcome
        if site.serial == BEFORE_ITS_TURN and (site.subagent.fix or site.subagent.after):
            # What runs first may build ignored files, so this outcome is not the one that its turn would give.
            self.checks.forget(result.key for result in verification.results if not result.reused)
        return verification._replace(lost_tests=self.ledger.compare(site.scope, verification))
