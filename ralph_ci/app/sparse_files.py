"""Selected files that a sparse checkout keeps off the disk."""

from ralph_ci.app.scope import Scope
from ralph_ci.core.text import some_paths
from ralph_ci.engine.work_tree import WorkTree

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
