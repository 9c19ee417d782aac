"""Files that keep the work tree from standing for the change: those that it lacks, and those that only it has."""

from ralph_ci.app.scope import Scope
from ralph_ci.core.text import some_paths
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.workspace.changes import UNTRACKED

_MOST_FILES_NAMED = 20


def refusal_of_sparse_files(scope: Scope, tree: WorkTree) -> str | None:
    """Why there can be no verdict: selected files are outside a sparse checkout, and would pass for deleted."""
    not_checked_out = tree.tracker.not_checked_out()
    if not not_checked_out:
        return None
    selected = {path for selection in scope.selections for path in selection.files}
    unseen = sorted(selected & not_checked_out)
    if not unseen:
        return None
    return (
        f"{some_paths(unseen, _MOST_FILES_NAMED)} can't be judged, as the sparse checkout leaves that out. "
        "Bring it in with `git sparse-checkout add FOLDER`, or choose other files with --file."
    )


class ForgottenFiles:
    """In a hook, the untracked files that the checks can see but the commit lacks. git starts to look at once."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._subagents = [chosen.subagent for chosen in scope.selections if scope.router.rules_of(chosen.subagent)]
        self._listing = None
        if self._subagents and scope.host.invocation.trigger in ("commit", "pre-push"):
            self._listing = scope.repo.start(*UNTRACKED)

    def warning(self) -> str | None:
        if self._listing is None:
            return None
        scope = self._scope
        untracked = sorted(path for path in self._listing.paths() if not scope.config.ignore.matches(path))
        matched = {path for subagent in self._subagents for path in scope.router.matched(subagent, untracked)}
        if not matched:
            return None
        return (
            f"Untracked, and so not in the commit: {some_paths(sorted(matched), _MOST_FILES_NAMED)}. "
            "The checks may pass only thanks to that. `git add` what belongs there."
        )
