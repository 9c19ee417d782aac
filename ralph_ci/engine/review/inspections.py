"""From edits in the work tree to what the guards are shown of them."""

from collections.abc import Sequence
from functools import cache, cached_property

from ralph_ci import guards
from ralph_ci.core.guard import Inspection
from ralph_ci.core.trees import FileChange, FileState, KnownFiles, Tree, changes_between
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.difference import Uncommitted, text_trees
from ralph_ci.git.file_states import Edits
from ralph_ci.guards.naming import is_code
from ralph_ci.system.masking import known_secrets

_MOST_FILES_OF_THE_CHANGE = 2_000


class _Unedited(Tree):
    """The tree before `edits`. Other files are read from disk, which takes no git process and has the ignored ones."""

    def __init__(self, tree: WorkTree, edits: Edits) -> None:
        self._tracker = tree.tracker
        self._snapshot = tree.current
        self._edits = edits

    @cached_property
    def _files(self) -> list[str]:
        return sorted(self._tracker.listing(self._snapshot.differences))

    def files(self) -> Sequence[str]:
        return self._files

    def state(self, path: str) -> FileState | None:
        return self._edits[path].before if path in self._edits else self._tracker.glance.state(path)

    def read(self, path: str) -> bytes | None:
        if path not in self._edits:
            return self._tracker.glance.read(path)
        content = self._tracker.content(path, self._edits[path].before)
        return content.data if content else None


def inspection_of(
    tree: WorkTree, context: RunContext, scope: LoopScope, own_edits: Edits, all_edits: Edits
) -> Inspection:
    """The guards judge `own_edits`. `all_edits` are all since `tree.current`, those of other loops included."""
    tracker = tree.tracker

    def changes(edits: Edits) -> list[FileChange]:
        old = {path: edit.before for path, edit in edits.items()}
        return list(changes_between(old, {path: edit.after for path, edit in edits.items()}, tracker.load).values())

    start = KnownFiles({path: tree.state_at_start(path) for path in own_edits}, tracker.load)
    return Inspection(
        edits=[
            FileChange(edit.path, edit.old_tree, edit.new_tree, start_tree=start, hidden=edit.path in tracker.hidden)
            for edit in changes(own_edits)
        ],
        policy=guards.policy_for(context.config, scope.subagent, scope.batch),
        secrets=known_secrets(),
        before=_Unedited(tree, all_edits),
        after=tracker.glance,
        judged_change=cache(lambda: _judged_code(tree, context, all_edits)),
        earlier_edits=cache(lambda: changes(tree.fixes)),
    )


def _judged_code(tree: WorkTree, context: RunContext, edits: Edits) -> list[FileChange]:
    """The judged change's edits to code, from its base to the start of the run."""
    if context.change.base is None:
        return []
    paths = [path for path in context.change.files if is_code(path)][:_MOST_FILES_OF_THE_CHANGE]
    at_start = {}
    for path in paths:
        if path in edits or path in tree.fixes:
            content = tree.tracker.content(path, tree.state_at_start(path))
            at_start[path] = content.data if content else None
        else:
            at_start[path] = tree.tracker.glance.read(path)
    with text_trees(context.repo, context.change.base, Uncommitted.WORK_TREE) as (base, _):
        return [FileChange.of(path, base.read(path), at_start[path]) for path in paths]
