"""The top-level `verify`, which must pass before a goal is complete."""

from collections.abc import Iterator

from ralph_ci.core.text import counted, fenced, head_and_tail, one_line
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope, open_site
from ralph_ci.engine.verify.verification import Verification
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

    @property
    def fault(self) -> str | None:
        """Why it gave no verdict when it was last asked."""
        return (self._session.tree.fault or self.verification.broken) if self.verification.results else None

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

    def ask(self, serial: int) -> list[str]:
        """Runs its checks on the tree as it is. Gives its objections, for the next prompt and the journal."""
        if self.subagent is None:
            return []
        sites = [open_site(self._session.context, scope, serial=serial) for scope in self.scopes()]
        [self.verification] = self._session.verifier.verify_final(sites)
        if self.fault:
            return ["The project's own checks gave no verdict."]
        return list(_objections(self.verification))


def _objections(verification: Verification) -> Iterator[str]:
    for result in verification.failing:
        outcome = result.outcome
        yield f"The project's own check `{one_line(result.name)}` has {counted(outcome.open_failures, 'failure')}."
        output = head_and_tail(outcome.output.strip(), _LONGEST_OUTPUT)
        errors = [finding for finding in outcome.findings if finding.level == "error"]
        for finding in errors[:_MOST_FAILURES_SHOWN]:
            if finding.message not in output:
                yield one_line(str(finding), 400)
        if output:
            yield fenced(output)
    for finding in verification.lost_test_errors[:_MOST_FAILURES_SHOWN]:
        yield f"A guard objects: {one_line(str(finding), 400)}"
