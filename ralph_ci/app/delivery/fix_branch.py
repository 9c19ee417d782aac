"""A run's part in its `--branch`: earlier fixes made again for free, tonight's pushed, and reverts respected."""

from collections.abc import Collection, Sequence

from ralph_ci.app.delivery.fixes import deliver, tidy_branch
from ralph_ci.core.changes import Delivery
from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.progress import Notices
from ralph_ci.core.results import SubagentResult
from ralph_ci.core.text import printable_path, some_paths
from ralph_ci.core.trees import FileChange
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.loop import Job
from ralph_ci.engine.schedule import Schedule
from ralph_ci.engine.session import Session
from ralph_ci.engine.waiting_fixes import fixes_to_remember, replay_fixes
from ralph_ci.memory.fixes import FixMemory, RememberedFix


class FixBranch:
    def __init__(self, context: RunContext, name: str) -> None:
        self._context = context
        self._name = name
        self._memory = FixMemory(context.open_store(), name)
        self._earlier: Sequence[RememberedFix] = self._memory.fixes

    def replay(self, session: Session, schedule: Schedule) -> None:
        if self._context.use_cache:
            replay_fixes(session, schedule.edit_gate, schedule.jobs, self._earlier)

    def remember(self, session: Session, jobs: Sequence[Job], ready: Collection[str]) -> None:
        """Comes before the push, so that a refused one is not paid for again."""
        context = self._context
        if context.use_cache and not context.invocation.is_request and not session.tree.fault:
            self._memory.keep(fixes_to_remember(session, jobs, ready))

    def deliver(self, changes: Sequence[FileChange], authors: Sequence[SubagentResult], notices: Notices) -> Delivery:
        shard = self._context.shard
        delivery = deliver(
            self._context.repo,
            self._context.host,
            on_fix="push",
            branch=self._name,
            changes=changes,
            was_clean=False,
            run_id=self._context.run_id,
            authors=authors,
            past_fixes=[remembered.fix for remembered in self._earlier],
            attempts=shard.total if shard else 1,  # each of the others may move the branch once
        )
        if delivery.reverted:
            places = some_paths([f"{printable_path(path)} (in {commit[:12]})" for path, commit in delivery.reverted])
            notices.add(f"A person reverted the fix to {places}, so it is not pushed again. It is in fixes.patch.")
        return delivery

    def tidy(self, notices: Notices) -> Delivery:
        """For a run with nothing to push. A fault in this changes no verdict."""
        context = self._context
        nightly = context.invocation.trigger == "nightly"
        judged_all = nightly or context.change.kind == "all"
        if not judged_all or context.invocation.is_request or context.invocation.in_hook:
            return Delivery(False, "")
        try:
            return tidy_branch(context.repo, context.host, self._name, context.run_id, nightly=nightly)
        except Interrupted:
            raise
        except RalphError as error:
            notices.add(f"`{self._name}` was not brought up to this commit. {error}")
        return Delivery(False, "")
