"""Noting before and after each call what a later run needs, should this one end there."""

from collections.abc import Sequence

from ralph_ci.core.progress import Notices
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.site import RoundSite
from ralph_ci.engine.verify.verifier import Verifier
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.worktree.dependencies import DependencyMark
from ralph_ci.worktree.ignored_files import copy_ignored_files, save_overwritten


class Trail:
    def __init__(self, context: RunContext, tree: WorkTree, verifier: Verifier, notices: Notices) -> None:
        self._context = context
        self._tree = tree
        self._verifier = verifier
        self._notices = notices
        self._have_edited: dict[str, None] = {}
        """The subagents whose agents' code the checks now run."""

    def before_fix(self) -> None:
        if self._tree.step.editors:
            self._tree.note_step(editors=())

    def before_call(self, sites: Sequence[RoundSite], dependencies: DependencyMark, ignored: Sequence[str]) -> None:
        callers = {site.subagent.name: site.subagent for site in sites}
        may_lose_tests = all(caller.tests != "edit" for caller in callers.values())
        self._tree.note_step(
            editors=list(callers),
            tests=self._verifier.owed_tests(all_known=may_lose_tests),
            dependencies=dependencies,
            ignored=copy_ignored_files(self._tree.tracker, ignored),
        )

    def after_review(self, sites: Sequence[RoundSite], reviews: Sequence[Review], *, by_model: bool) -> None:
        context, tree = self._context, self._tree
        rescue = context.state.rescue(context.run_id, sites[0].folder.relative_to(context.folder) / "ignored")
        for notice in save_overwritten(tree.tracker, tree.step.ignored, rescue):
            self._notices.add(notice)
        for site, review in zip(sites, reviews, strict=True):
            if by_model and (review.accepted or tree.step.rewritten):
                self._have_edited[site.subagent.name] = None
        if by_model or self._have_edited:
            tree.note_step(
                editors=tree.step.editors if tree.fault else list(self._have_edited),
                tests=self._verifier.owed_tests(),
                dependencies=DependencyMark(),
                ignored={},
            )
