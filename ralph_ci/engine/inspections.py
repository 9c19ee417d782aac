"""From edits in the work tree to what the guards are shown of them."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

from ralph_ci import guards
from ralph_ci.core.guard import Inspection
from ralph_ci.core.masking import known_secrets
from ralph_ci.core.trees import Edits, FileChange, FileState, Tree
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree, combined_edits
from ralph_ci.git.difference import Uncommitted, text_trees
from ralph_ci.guards.naming import is_code
from ralph_ci.worktree.tracker import Snapshot

_MOST_FILES_OF_THE_CHANGE = 2_000


class _Unedited(Tree):
    """The tree before `edits`. Other files are read from disk, which takes no git process and has the ignored ones."""

    def __init__(self, snapshot: Tree, edits: Edits, disk: Tree) -> None:
        self._snapshot = snapshot
        self._edits = edits
        self._disk = disk

    @cached_property
    def _files(self) -> Sequence[str]:
        return self._snapshot.files()

    def files(self) -> Sequence[str]:
        return self._files

    def state(self, path: str) -> FileState | None:
        return self._edits[path].old if path in self._edits else self._disk.state(path)

    def read(self, path: str) -> bytes | None:
        return self._edits[path].before if path in self._edits else self._disk.read(path)


def inspection_of(
    tree: WorkTree, context: RunContext, scope: LoopScope, own_edits: Edits, all_edits: Edits | None = None
) -> Inspection:
    """The guards judge `own_edits`. Where other loops have edited too, `all_edits` are all since `tree.current`."""
    edited = all_edits or own_edits
    disk = tree.tracker.glance

    def at_start(path: str) -> bytes | None:
        return (tree.start if path in edited or path in tree.fixes else disk).read(path)

    return Inspection(
        edits=[
            FileChange(path, edit.old_tree, edit.new_tree, start_tree=tree.origin, hidden=path in tree.tracker.hidden)
            for path, edit in own_edits.items()
        ],
        policy=guards.policy_for(context.config, scope.subagent, scope.batch),
        secrets=known_secrets(),
        before=_Unedited(tree.current, edited, disk),
        after=disk,
        judged_change=cache(lambda: _judged_code(context, at_start)),
        earlier_edits=lambda: list(combined_edits(tree.earlier_edits, tree.fixes).values()),
    )


def inspection_of_leftovers(
    tree: WorkTree, context: RunContext, scope: LoopScope, own_edits: Edits, all_edits: Edits
) -> Inspection:
    """The same for edits that this run found in the tree, and whose start is that of an earlier one."""
    disk = tree.tracker.glance
    unedited = Snapshot(tree.tracker, {**tree.current.differences, **{path: e.old for path, e in all_edits.items()}})

    def at_start(path: str) -> bytes | None:
        return all_edits[path].original if path in all_edits else disk.read(path)

    return inspection_of(tree, context, scope, {})._replace(
        edits=list(own_edits.values()),
        before=_Unedited(unedited, all_edits, disk),
        judged_change=cache(lambda: _judged_code(context, at_start)),
        earlier_edits=tuple,
    )


def _judged_code(context: RunContext, at_start: Callable[[str], bytes | None]) -> list[FileChange]:
    """The judged change's edits to code, from its base to the start of the run."""
    if context.change.base is None:
        return []
    paths = [path for path in context.change.files if is_code(path)][:_MOST_FILES_OF_THE_CHANGE]
    with text_trees(context.repo, context.change.base, Uncommitted.WORK_TREE) as (base, _):
        return [FileChange.of(path, base.read(path), at_start(path)) for path in paths]
