"""The violation `dependency-edited`: a call has rewritten installed dependencies, which can't be taken back."""

from collections.abc import Sequence

from ralph_ci.core.findings import Finding
from ralph_ci.core.text import some_paths
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.site import RoundSite
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.worktree.dependencies import is_manifest, mark_dependencies, rewrites_of, rewritten_dependencies

_ADVICE = "That can't be taken back: reinstall the dependencies, then run again."


class DependencyWatch:
    """Watches the calls of one round. It is made just before them."""

    def __init__(self, context: RunContext, tree: WorkTree, sites: Sequence[RoundSite], ignored: Sequence[str]) -> None:
        self._root = context.repo.root
        self._tree = tree
        self._sites = sites
        workdirs = [site.subagent.workdir for site in sites]
        self.mark = mark_dependencies(self._root, ignored, context.config.ignore, workdirs)

    def violation(self, reviews: Sequence[Review]) -> Finding | None:
        """What counts against each of the calls, once the guards have given their `reviews`."""
        if any(is_manifest(path) for review in reviews for path in review.accepted):
            return None
        rewritten = rewritten_dependencies(self._root, self.mark)
        unguarded = [path for path in rewritten if path not in self._tree.tracker.hidden]
        if not unguarded:
            return None
        rewrites = rewrites_of(self._tree.tracker.repo, unguarded)
        self._tree.note_step(rewritten={**self._tree.step.rewritten, **rewrites})
        message = f"The agent rewrote installed dependencies, and no manifest: {some_paths(unguarded)}. {_ADVICE}"
        # An advisory loop's end fails no run, and the other checks would pass on what it wrote.
        if not any(site.subagent.required for site in self._sites):
            self._tree.give_up(message)
        return Finding(message, unguarded[0], rule="dependency-edited", source="guard")
