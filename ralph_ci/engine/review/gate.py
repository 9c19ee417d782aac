"""The only way by which an edit becomes a fix, whether it is made now, replayed, or left by an earlier run."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import NamedTuple

from ralph_ci import guards
from ralph_ci.core.check import TestCase
from ralph_ci.core.config import uses_placeholder
from ralph_ci.core.errors import Interrupted
from ralph_ci.core.findings import TEST_TIDIED, Finding
from ralph_ci.core.guard import Inspection
from ralph_ci.core.progress import Notices
from ralph_ci.core.trees import Edits, FileChange, copyable
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.inspections import inspection_of
from ralph_ci.engine.review.doubt_watch import DoubtWatch, reverts_of_the_change
from ralph_ci.engine.review.edit_review import EditReviewer, Inspect, Review
from ralph_ci.engine.review.trail import Trail
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.engine.verify.tidied_tests import NotShown, Tidying
from ralph_ci.engine.verify.verifier import Verifier
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.git_state import GitState
from ralph_ci.guards.challenge import edits_to_locked_tests, inspect_challenge
from ralph_ci.worktree.dependencies import start_listing_ignored


class Author(NamedTuple):
    """Who made some edits, and so how far they are trusted."""

    guards: Inspect
    is_model: bool = True
    """A model's edits also meet the doubts and the ledger, and must leave git and the dependencies alone."""


AGENT = Author(guards.inspect)
CHALLENGER = Author(inspect_challenge)
FIX_COMMAND = Author(guards.inspect_fix, is_model=False)


class Editor(NamedTuple):
    """One loop's part in some edits. Several loops may edit at once."""

    site: RoundSite
    failures: Sequence[Finding] = ()
    """What the checks had found, and the edits are to mend."""
    edited_earlier: Collection[str] = ()
    """By the same loop."""


class PendingEdits(NamedTuple):
    """All that changes in the work tree until it is admitted, with what was noted beforehand."""

    author: Author
    editors: Sequence[Editor]
    git_before: dict[str, object] | None = None


class EditGate:
    def __init__(
        self,
        context: RunContext,
        tree: WorkTree,
        verifier: Verifier,
        notices: Notices,
        *,
        selected: Sequence[LoopScope],
        adopt: Callable[[LoopScope, Sequence[str]], LoopScope],
    ) -> None:
        """The ledger sees the tests of all of `selected` before a model edits. `adopt` is the `LoopPolicy`'s."""
        self._context = context
        self._tree = tree
        self._verifier = verifier
        self._selected = selected
        self._adopt = adopt
        self._reviewer = EditReviewer(context, tree, notices)
        self._doubts = DoubtWatch(context, tree)
        self._tidyings: dict[tuple[str, tuple[str, ...]], Tidying] = {}
        """What running has shown of the edits under review, by each loop's subagent and files."""
        self._locked: set[str] = set()
        """The files of the challenges' tests."""
        self._trail = Trail(context, tree, verifier, notices)

    def begin(
        self, author: Author, editors: Sequence[Editor], meanwhile: Callable[[], object] = lambda: None
    ) -> PendingEdits | None:
        """Comes just before the edits. None where the tree can't be judged any more, and so must not be edited.

        For a model, `meanwhile` is called on the settled tree, while git searches it for dependencies.
        """
        sites = [editor.site for editor in editors]
        if author.is_model:
            self._verifier.fill_ledger(self._selected, [site.subagent for site in sites])
        if not self._begin_editing():
            return None
        if not author.is_model:
            self._trail.before_fix()
            return PendingEdits(author, editors)
        listing = start_listing_ignored(self._context.repo)
        git_before = self._git_state.read()
        meanwhile()
        self._trail.before_call(sites, listing.paths())
        return PendingEdits(author, editors, git_before)

    def take_over(self, author: Author, editors: Sequence[Editor]) -> PendingEdits:
        """In place of `begin`, for edits that the run found in the tree and `WorkTree.rewind` has made look new."""
        self._tree.begin_editing()
        return PendingEdits(author, editors)

    def admit(self, edits: PendingEdits) -> list[Review]:
        """Makes fixes of what may stay, and saves and takes back the rest. Gives a review for each editor."""
        editors = edits.editors
        sites = [editor.site for editor in editors]
        if not edits.author.is_model:
            reviews = self._reviewer.review_fix(sites, edits.author.guards)
            self._trail.after_review(sites, reviews, by_model=False)
            return reviews

        for editor in editors:
            self._doubts.note_failures(editor.site.subagent, editor.failures)
        if self._git_has_changed(edits.git_before):
            reviews = self._reviewer.review(sites, lambda _inspection: [])
        else:
            reviews = self._reviewer.review(sites, partial(self._inspect, edits.author), self._second_look)
        irreversible = self._trail.edited_dependencies(sites, reviews)
        for site, review in zip(sites, reviews, strict=True):
            self._verifier.note_agent_edits(site.subagent, list(review.accepted), review.test_moves)
        take_up_again = self._verifier.ledger.release(self._keep_tidied(sites, reviews))
        self._trail.after_review(sites, reviews, by_model=True)
        reviews = [self._hold_to_the_ledger(site, review) for site, review in zip(sites, reviews, strict=True)]
        if not any(review.accepted for review in reviews):
            take_up_again()

        return [
            review._replace(
                warnings=(*review.warnings, *reverts_of_the_change(self._tree, self._context.change, review.accepted)),
                doubts=self._doubts.update(editor.site.scope, review.accepted, editor.edited_earlier),
                irreversible=irreversible,
                proposed=self._proposable(editor.site.scope, review),
            )
            for editor, review in zip(editors, reviews, strict=True)
        ]

    def lock(self, paths: Collection[str]) -> None:
        """For the rest of the run, no model but a challenger may edit these files."""
        self._locked.update(paths)

    def withdraw(self, site: RoundSite, edits: Edits, edited_earlier: Collection[str]) -> Review:
        """Saves `edits`, which were admitted, and takes them back. The review's edits are those that undo them."""
        if not self._begin_editing():
            return Review()
        before = self._tree.current
        self._reviewer.revoke(site, edits)
        self._locked.difference_update(edits)
        undoing = {path: FileChange(path, before, self._tree.current) for path in edits}
        return Review(undoing, doubts=self._doubts.update(site.scope, undoing, edited_earlier))

    @contextmanager
    def undone_if_interrupted(self, site: RoundSite) -> Iterator[None]:
        """Around a call whose half-made edits are of no use, and may lie over work that is."""
        try:
            yield
        except Interrupted:
            self._reviewer.take_back_unfinished(site)
            raise

    def _inspect(self, author: Author, inspection: Inspection) -> list[Finding]:
        locked = () if author is CHALLENGER else self._locked
        policy = inspection.policy
        lists_tests = any(uses_placeholder(check, "junit") for check in policy.own_checks)
        may_tidy = author is AGENT and lists_tests and policy.tests in ("guard", "update")
        inspection = inspection._replace(policy=policy._replace(may_tidy=may_tidy))
        return edits_to_locked_tests(inspection, locked) or author.guards(inspection)

    def _second_look(self, scope: LoopScope, edits: Edits, warnings: Sequence[Finding]) -> list[Finding]:
        """The errors for edits that the guards let pass: by the doubts, and by running the tests that were tidied."""
        self._tidyings.pop((scope.subagent.name, scope.files), None)
        errors = self._doubts.violations(scope, edits)
        doubted = {warning.path for warning in warnings if warning.rule == TEST_TIDIED}
        if errors or not doubted:
            return errors
        try:
            self._tidyings[scope.subagent.name, scope.files] = self._verifier.tidied.try_out(
                self._adopt(scope, sorted(edits)), edits, doubted
            )
        except NotShown as why:
            findings = guards.inspect(inspection_of(self._tree, self._context, scope, edits))
            errors = [finding for finding in findings if finding.level == "error"]
            return [
                error._replace(advice=f"Running can't clear it: {str(why).removesuffix('.')}. {error.advice}")
                for error in errors
            ]
        return []

    def _keep_tidied(self, sites: Sequence[RoundSite], reviews: Sequence[Review]) -> list[TestCase]:
        """Gives the old cases that the tidied tests have replaced."""
        replaced: list[TestCase] = []
        for site, review in zip(sites, reviews, strict=True):
            if tidying := self._tidyings.pop((site.subagent.name, site.scope.files), None):
                self._verifier.tidied.keep(self._adopt(site.scope, sorted(review.accepted)), tidying)
                replaced += tidying.replaced
        return replaced

    def _proposable(self, scope: LoopScope, review: Review) -> tuple[FileChange, ...]:
        if not review.refused or self._tree.fault:
            return ()
        from ralph_ci.guards.proposable import proposable_files  # with it come all the guards

        inspection = inspection_of(self._tree, self._context, scope, review.refused)
        paths = proposable_files(inspection, review.violations)
        return tuple(copyable({path: review.refused[path] for path in paths}))

    def _begin_editing(self) -> bool:
        """Takes in what checks have changed, so that it is never taken for an edit, nor an edit for a check's."""
        self._verifier.settle()
        if self._tree.look_at_head() or self._tree.fault:
            return False
        self._tree.begin_editing()
        return True

    def _git_has_changed(self, before: dict[str, object] | None) -> bool:
        """That ends the run's judging. It may be the user's doing, so nothing is taken back."""
        if before is None:
            return False
        moved = [part for part, state in self._git_state.read().items() if state != before[part]]
        if moved:
            self._tree.give_up(
                f"{' and '.join(moved)} changed during the agent's call, so this tree can't be judged. "
                "Nothing was taken back. Look at `git status`, `git config --list` and .git/, then run again."
            )
        return bool(moved)

    def _hold_to_the_ledger(self, site: RoundSite, review: Review) -> Review:
        """Edits after which tests no longer run are taken back whole."""
        if not review.accepted or self._tree.fault:
            return review
        # A test may have moved to a new file, which `{files}` has to show to the runner.
        scope = self._adopt(site.scope, sorted(review.accepted))
        lost = self._verifier.lost_tests(site._replace(scope=scope))
        if lost and self._begin_editing():
            warnings = tuple(warning for warning in review.warnings if warning.rule != TEST_TIDIED)
            left = self._reviewer.revoke(site, review.accepted)
            return review._replace(accepted=left, warnings=warnings, violations=(*review.violations, *lost))
        return review

    @cached_property
    def _git_state(self) -> GitState:
        return GitState(self._context.repo, judges_index=self._context.change.kind == "staged")
