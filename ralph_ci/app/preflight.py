"""Work happens in place, so before any check runs: are the files on disk the ones that the verdict will be about?"""

import os
from collections.abc import Iterable

from ralph_ci.core.text import some_paths
from ralph_ci.engine.context import RunContext
from ralph_ci.git import changes
from ralph_ci.git.repository import Repository
from ralph_ci.worktree.tracker import Snapshot, Tracker

_MOST_FILES_NAMED = 20
# A stash is a merge whose second parent is the index, so `-m2` picks the unstaged edits alone. `git stash pop` would
# apply the staged ones a second time, which conflicts wherever the two kinds touch.
_BEFORE_A_COMMIT = (
    "Stage them, or set them aside with `git stash --keep-index`, commit, and get them back with "
    "`git cherry-pick -n -m2 stash && git reset -q && git stash drop`."
)
_BEFORE_A_PUSH = (
    "Commit them, or set them aside with `git stash`, push, and get them back with `git stash pop --index`."
)


class Preflight:
    def __init__(self, context: RunContext, tracker: Tracker, start: Snapshot) -> None:
        self._context = context
        self._router = context.router
        self._tracker = tracker
        self._start = start

    def refusal(self) -> str | None:
        """Why there can be no verdict."""
        return self._unrecorded_edits() or self._outside_sparse_checkout()

    def warning(self) -> str | None:
        """In a hook, about the untracked files that the checks can see but the commit lacks."""
        if self._context.host.invocation.trigger not in ("commit", "pre-push"):
            return None
        untracked = self._visible(set(self._tracker.untracked_at_start) - self._tracker.hidden)
        by_rules = [chosen.subagent for chosen in self._context.selections if self._router.rules_of(chosen.subagent)]
        matched = {path for subagent in by_rules for path in self._router.matched(subagent, untracked)}
        if not matched:
            return None
        return (
            f"Untracked, and so not in the commit: {some_paths(sorted(matched), _MOST_FILES_NAMED)}. "
            "The checks may pass only thanks to that. `git add` what belongs there."
        )

    def _unrecorded_edits(self) -> str | None:
        """Files that a hook would look at have edits which git would not record."""
        context = self._context
        if not context.selections:
            return None
        if context.change.kind == "staged":
            kind, advice = "unstaged", _advice_for_a_commit(context.repo)
            edited = self._visible(self._tracker.unstaged(self._start))
        elif context.change.kind == "commits" and context.host.invocation.trigger == "pre-push":
            kind, advice = "uncommitted", _BEFORE_A_PUSH
            edited = self._visible(changes.uncommitted(context.repo))
        else:
            return None
        in_the_way: set[str] = set()
        for selection in context.selections:
            if self._router.rules_of(selection.subagent):
                in_the_way.update(self._router.matched(selection.subagent, edited))
            else:
                in_the_way.update(set(edited).intersection(selection.files))
        if not in_the_way:
            return None
        return (
            f"There are {kind} edits in {some_paths(sorted(in_the_way), _MOST_FILES_NAMED)}, so the files on disk "
            f"are not what git would record. {advice}"
        )

    def _outside_sparse_checkout(self) -> str | None:
        """Selected files that are kept off the disk would pass for deleted."""
        absent = self._tracker.not_checked_out()
        if not absent:
            return None
        unseen = sorted(absent & {path for selection in self._context.selections for path in selection.files})
        if not unseen:
            return None
        return (
            f"{some_paths(unseen, _MOST_FILES_NAMED)} can't be judged, as the sparse checkout leaves that out. "
            "Bring it in with `git sparse-checkout add FOLDER`, or choose other files with --file."
        )

    def _visible(self, paths: Iterable[str]) -> list[str]:
        return sorted(path for path in paths if not self._context.config.ignore.matches(path))


def _advice_for_a_commit(repo: Repository) -> str:
    if repo.head is None:  # git can't stash yet
        return "Stage them, or make this first commit with `git commit --no-verify`."
    # `git commit PATH` hands its hook an index of this name, which leaves out what else is staged.
    if os.path.basename(os.environ.get("GIT_INDEX_FILE", "")).startswith("next-index-"):
        return (
            "Name them in the commit too, or set them aside with `git stash push -- FILES`, commit, "
            "and get them back with `git stash pop`."
        )
    return _BEFORE_A_COMMIT
