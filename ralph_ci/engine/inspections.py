"""From edits in the work tree to what the guards are shown of them."""

from functools import cache

from ralph_ci import guards
from ralph_ci.core.config import Config
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.system.masking import known_secrets
from ralph_ci.workspace.file_states import LINK, Edit, Edits, FileState


def inspection_of(tree: WorkTree, config: Config, scope: LoopScope, own_edits: Edits, all_edits: Edits) -> Inspection:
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

    return Inspection(
        edits=[file_edit(path, edit) for path, edit in own_edits.items()],
        policy=guards.policy_for(config, scope.subagent, scope.batch),
        secrets=known_secrets(),
        read_before=read_before,
        read_after=tracker.glance.read_bytes,
        all_files=all_files,
    )


def _is_link(state: FileState | None) -> bool:
    return state is not None and state.mode == LINK
