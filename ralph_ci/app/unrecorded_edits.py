"""Work happens in place, so a hook's verdict on a commit needs the files on disk to be that commit's."""

from collections.abc import Sequence

from ralph_ci.app.scope import Scope
from ralph_ci.core.text import some_paths
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.workspace import changes

_MOST_FILES_NAMED = 20


def refusal_of_unrecorded_edits(scope: Scope, tree: WorkTree) -> str | None:
    """Why a hook can't judge: files that it would look at have edits which git would not record."""
    if not scope.selections:
        return None
    if scope.change.kind == "staged":
        return _refusal(scope, tree.tracker.unstaged(tree.start), kind="unstaged", step="Stage")
    if scope.change.kind == "commits" and scope.host.invocation.trigger == "pre-push":
        return _refusal(scope, list(changes.uncommitted(scope.repo)), kind="uncommitted", step="Commit")
    return None


def _refusal(scope: Scope, edited: Sequence[str], *, kind: str, step: str) -> str | None:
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
        f"what git would record. {step} them, or set them aside with `git stash --keep-index`."
    )
