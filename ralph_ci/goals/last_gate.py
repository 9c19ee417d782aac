"""What must pass before a goal is complete: the subagents that its files select, and the top-level `verify`."""

from collections.abc import Iterator

from ralph_ci.core.findings import Finding
from ralph_ci.core.text import counted, fenced, head_and_tail, one_line
from ralph_ci.core.trees import Edits
from ralph_ci.engine.fix_commands import Fixer
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.schedule import MORE_PASSES
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope, RoundSite, open_site
from ralph_ci.engine.verify.verification import Verification
from ralph_ci.engine.work_tree import combined_edits
from ralph_ci.git import changes
from ralph_ci.goals.model import Goal

_MOST_FAILURES_SHOWN = 10
_LONGEST_OUTPUT = 2_000


class LastGate:
    def __init__(self, session: Session, goal: Goal) -> None:
        self._session = session
        self._goal = goal
        self.subagent = session.context.config.gate if goal.verify else None
        """None where the config has none, or `goal` is not held to it."""
        self.verification = Verification()
        """What it said when it was last asked."""
        self.fault: str | None = None
        """Why it gave no verdict then."""

    def scopes(self) -> list[LoopScope]:
        """One, if any. Its `{files}` are the goal's work: all that its rounds changed, and what git shows."""
        if self.subagent is None:
            return []
        context = self._session.context
        goal = self._goal
        # A branch's work is always uncommitted here, and the commits since the start are other people's.
        if goal.branch is None and goal.base and context.repo.commit_id(goal.base):
            change = changes.changes_since(context.repo, goal.base)
        else:
            change = changes.work_tree_changes(context.repo)
        change = change._replace(files=tuple(sorted({*change.files, *goal.changed_files})))
        return [LoopScope.whole(self.subagent, changes.visible(change, context.config.ignore).files)]

    def ask(self, own_site: RoundSite, fixer: Fixer) -> tuple[list[str], Review]:
        """Runs the `fix` commands, then the checks. Gives the objections, and what became of those commands' edits.

        `own_site` is that of the round in which the agent claims completion.
        """
        context, verifier = self._session.context, self._session.verifier
        review, fault = self._fix(own_site.serial, fixer)
        scopes = [scope for scope in self._selected() if scope.subagent.required]
        for scope in scopes:
            verifier.catch_up_ledger(scope)
        sites = [open_site(context, scope, serial=own_site.serial) for scope in [*scopes, *self.scopes()]]
        if review.accepted:  # the goal's own checks have not seen these edits
            sites.append(own_site)
        checked = Verification.joined(verifier.verify_final(sites) if sites and not fault else [])
        self.verification = checked._replace(lost_tests=(*review.violations, *checked.lost_tests))
        self.fault = fault or self._session.tree.fault or self.verification.broken
        if self.fault:
            return ["The project's own checks gave no verdict."], review
        return list(_objections(self.verification)), review

    def _selected(self) -> list[LoopScope]:
        """The subagents that the goal's own files select, as in a run without agents."""
        if not self._goal.verify_subagents:
            return []
        router = self._session.context.router
        files = sorted({*self._goal.changed_files, *self._session.tree.fixes})
        scopes = [LoopScope.whole(subagent, router.matched(subagent, files)) for subagent in router.subagents()]
        return [scope for scope in scopes if scope.files]

    def _fix(self, serial: int, fixer: Fixer) -> tuple[Review, str | None]:
        """One command's edit can give another work, so they take turns until nothing moves. Gives any fault too."""
        fault = None
        edits: Edits = {}
        violations: list[Finding] = []
        for _ in range(1 + MORE_PASSES):
            version = self._session.tree.version
            for scope in self._selected():
                [result] = fixer.fix([open_site(self._session.context, scope, serial=serial)])
                edits = combined_edits(edits, result.review.accepted)
                violations += result.review.violations
                if scope.subagent.required:
                    fault = fault or result.fatal
            if fault or self._session.tree.version == version:
                break
        else:
            fault = "The `fix` commands kept changing the goal's files. Look for two that undo each other."
        return Review(edits, tuple(dict.fromkeys(violations))), fault


def _objections(verification: Verification) -> Iterator[str]:
    for result in verification.failing:
        outcome = result.outcome
        yield f"The project's own check `{one_line(result.name)}` has {counted(outcome.open_failures, 'failure')}."
        if outcome.command:
            yield fenced(outcome.command, "sh")
        output = head_and_tail(outcome.output.strip(), _LONGEST_OUTPUT)
        for finding in outcome.failures[:_MOST_FAILURES_SHOWN]:
            if finding.message not in output:
                yield one_line(str(finding), 400)
        if output:
            yield fenced(output)
    for finding in verification.lost_test_errors[:_MOST_FAILURES_SHOWN]:
        yield f"A guard objects: {one_line(str(finding), 400)}"
