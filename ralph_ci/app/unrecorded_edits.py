"""Work happens in place, so a hook's verdict on a commit needs the files on disk to be that commit's."""

import os
from collections.abc import Sequence

from ralph_ci.app.scope import Scope
from ralph_ci.core.text import some_paths
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git import changes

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


def refusal_of_unrecorded_edits(scope: Scope, tree: WorkTree) -> str | None:
    """Why a hook can't judge: files that it would look at have edits which git would not record."""
    if not scope.selections:
        return None
    if scope.change.kind == "staged":
        return _refusal(scope, tree.tracker.unstaged(tree.start), kind="unstaged", advice=_advice_for_a_commit(scope))
    if scope.change.kind == "commits" and scope.host.invocation.trigger == "pre-push":
        return _refusal(scope, list(changes.uncommitted(scope.repo)), kind="uncommitted", advice=_BEFORE_A_PUSH)
    return None


def _advice_for_a_commit(scope: Scope) -> str:
    if scope.repo.head is None:  # git can't stash yet
        return "Stage them, or make this first commit with `git commit --no-verify`."
    # `git commit PATH` hands its hook an index of this name, which leaves out what else is staged.
    if os.path.basename(os.environ.get("GIT_INDEX_FILE", "")).startswith("next-index-"):
        return (
            "Name them in the commit too, or set them aside with `git stash push -- FILES`, commit, "
            "and get them back with `git stash pop`."
        )
    return _BEFORE_A_COMMIT


def _refusal(scope: Scope, edited: Sequence[str], *, kind: str, advice: str) -> str | None:
    edited = sorted(path for path in edited if not scope.config.ignore.matches(path))
    in_the_way: set[str] = set()
    for selection in scope.selections:
        if scope.router.rules_of(selection.subagent):
            in_the_way.update(scope.router.matched(selection.subagent, edited))
        else:
            in_the_way.update(set(edited).intersection(selection.files))
    if not in_the_way:
        return None
    return (
        f"There are {kind} edits in {some_paths(sorted(in_the_way), _MOST_FILES_NAMED)}, so the files on disk are not "
        f"what git would record. {advice}"
    )
