"""What a call may do where no guard looks, noted before and after it, so that a later run can tell too."""

from collections.abc import Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.core.progress import Notices
from ralph_ci.core.text import some_paths
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.site import RoundSite
from ralph_ci.engine.verify.verifier import Verifier
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.worktree.dependencies import (
    DependencyMark,
    is_manifest,
    mark_dependencies,
    rewrites_of,
    rewritten_dependencies,
)
from ralph_ci.worktree.ignored_files import copy_ignored_files, save_overwritten

_REINSTALL = "That can't be taken back: reinstall the dependencies, then run again."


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

    def before_call(self, sites: Sequence[RoundSite], ignored: Sequence[str]) -> None:
        callers = {site.subagent.name: site.subagent for site in sites}
        may_lose_tests = all(caller.tests != "edit" for caller in callers.values())
        workdirs = [site.subagent.workdir for site in sites]
        self._tree.note_step(
            editors=list(callers),
            tests=self._verifier.owed_tests(all_known=may_lose_tests),
            dependencies=mark_dependencies(self._context.repo.root, ignored, self._context.config.ignore, workdirs),
            ignored=copy_ignored_files(self._tree.tracker, ignored),
        )

    def edited_dependencies(self, sites: Sequence[RoundSite], reviews: Sequence[Review]) -> Finding | None:
        """What counts against each of the calls, once the guards have given their `reviews`."""
        repo, tree = self._context.repo, self._tree
        if any(is_manifest(path) for review in reviews for path in review.accepted):
            return None
        rewritten = rewritten_dependencies(repo.root, tree.step.dependencies)
        unguarded = [path for path in rewritten if path not in tree.tracker.hidden]
        if not unguarded:
            return None
        tree.note_step(rewritten={**tree.step.rewritten, **rewrites_of(repo, unguarded)})
        message = f"The agent rewrote installed dependencies, and no manifest: {some_paths(unguarded)}. {_REINSTALL}"
        # An advisory loop's end fails no run, and the other checks would pass on what it wrote.
        if not any(site.subagent.required for site in sites):
            tree.give_up(message)
        return Finding(message, unguarded[0], rule="dependency-edited", source="guard")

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
