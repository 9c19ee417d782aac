"""From edits in the work tree to what the guards are shown of them."""

from collections.abc import Callable
from functools import cache

from ralph_ci import guards
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.difference import Uncommitted, open_difference
from ralph_ci.git.file_states import LINK, Edit, Edits, FileState
from ralph_ci.guards.naming import is_code
from ralph_ci.system.masking import known_secrets

_MOST_FILES_OF_THE_CHANGE = 2_000


def inspection_of(
    tree: WorkTree, context: RunContext, scope: LoopScope, own_edits: Edits, all_edits: Edits
) -> Inspection:
    """The guards judge `own_edits`. `all_edits` are all since `tree.current`, those of other loops included."""
    tracker = tree.tracker

    @cache
    def content(path: str, state: FileState | None) -> bytes | None:
        stored = tracker.content(path, state)
        if stored is None:
            return None
        return stored.data

    def file_edit(path: str, edit: Edit) -> FileEdit:
        return FileEdit(
            path=path,
            before=content(path, edit.before),
            after=content(path, edit.after),
            original=content(path, tree.state_at_start(path)),
            was_link=_is_link(edit.before),
            is_link=_is_link(edit.after),
            opaque=edit.opaque,
            hidden=path in tracker.hidden,
        )

    def read_before(path: str) -> bytes | None:
        if path in all_edits:
            return content(path, all_edits[path].before)
        return tracker.glance.read_bytes(path)

    @cache
    def all_files() -> list[str]:
        return sorted(tracker.listing(tree.current.differences))

    @cache
    def earlier_edits() -> list[FileEdit]:
        return [file_edit(path, edit) for path, edit in tree.fixes.items()]

    def read_at_start(path: str) -> bytes | None:
        if path in all_edits or path in tree.fixes:
            return content(path, tree.state_at_start(path))
        return tracker.glance.read_bytes(path)

    return Inspection(
        edits=[file_edit(path, edit) for path, edit in own_edits.items()],
        policy=guards.policy_for(context.config, scope.subagent, scope.batch),
        secrets=known_secrets(),
        read_before=read_before,
        read_after=tracker.glance.read_bytes,
        all_files=all_files,
        judged_change=cache(lambda: _judged_code(context, read_at_start)),
        earlier_edits=earlier_edits,
    )


def _judged_code(context: RunContext, read_at_start: Callable[[str], bytes | None]) -> list[FileEdit]:
    """The judged change's edits to code, from its base to the start of the run."""
    if context.change.base is None:
        return []
    paths = [path for path in context.change.files if is_code(path)]
    edits = []
    with open_difference(context.repo, context.change.base, Uncommitted.WORK_TREE) as difference:
        for path in paths[:_MOST_FILES_OF_THE_CHANGE]:
            at_base = difference.read_before(path)
            edits.append(FileEdit(path=path, before=at_base, after=read_at_start(path), original=at_base))
    return edits


def _is_link(state: FileState | None) -> bool:
    return state is not None and state.mode == LINK
