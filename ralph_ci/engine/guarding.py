"""Showing edits to the guards, and taking back those that they reject."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

from ralph_ci import guards
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.core.text import some_paths
from ralph_ci.engine.loop import Turn
from ralph_ci.engine.session import Session
from ralph_ci.system.files import write_whole
from ralph_ci.system.masking import known_secrets
from ralph_ci.system.signals import stop_if_interrupted
from ralph_ci.workspace.file_states import LINK, SIZE_CAP, Edit, Edits, FileState
from ralph_ci.workspace.patches import make_patch
from ralph_ci.workspace.restore import save
from ralph_ci.workspace.sources import ids_at
from ralph_ci.workspace.tracker import is_ignore_file


def guard_edits(
    session: Session, turns: Sequence[Turn], inspect: Callable[[Inspection], list[Finding]]
) -> list[dict[str, Edit]]:
    """Judges what has changed since `tree.current`, and gives each turn's accepted edits.

    An edit belongs to the turn that may write there; one outside every scope counts against each.
    """
    tree = session.tree
    beyond_repair: set[str] = set()
    taken_back: set[str] = set()
    while True:
        snapshot, edits = tree.look()
        shares = _shares(turns, {path: edit for path, edit in edits.items() if path not in beyond_repair})
        verdicts = [
            inspect(_inspection(turn, share, edits)) if share else [] for turn, share in zip(turns, shares, strict=True)
        ]
        rejected = {finding.path for findings in verdicts for finding in findings if finding.level == "error"}
        # What an ignore file hides or shows can only be judged once it is back.
        rejected = set(filter(is_ignore_file, rejected)) or rejected
        if not rejected:
            break
        for turn, findings in zip(turns, verdicts, strict=True):
            turn.violations += (one for one in findings if one.level == "error" and one.path in rejected)
        objectors = [turn for turn, share in zip(turns, shares, strict=True) if not rejected.isdisjoint(share)]
        beyond_repair |= rejected & taken_back or reject(session, objectors, _with_obstacles(rejected, edits))
        taken_back |= rejected
    for turn, findings in zip(turns, verdicts, strict=True):
        turn.warnings += findings
    if beyond_repair:
        session.fault = (
            f"A rejected edit to {some_paths(sorted(beyond_repair))} could not be taken back: it is over "
            f"{SIZE_CAP >> 20} MiB, in a nested repository, or not writable. Look at it, and restore it yourself."
        )
    return _shares(turns, tree.accept(snapshot, edits))


def guard_checks(session: Session, turns: Sequence[Turn], edits: Edits, culprit: str) -> None:
    """A check executes what the agent wrote, which can rewrite a file after the guards have looked."""
    _save_uncommitted(session, edits)
    paths = {path for turn in turns for path in guards.changes_to_the_judge(_inspection(turn, edits, edits))}
    if paths:
        session.fault = session.fault or (
            f"{some_paths(sorted(paths))} changed while {culprit} ran an agent's edits, so this tree can't be judged. "
            "Look at `git diff`, restore what was there, then run again."
        )


def _save_uncommitted(session: Session, edits: Edits) -> None:
    """Each file's first content only: a later one is the check's own."""
    tracker, rescue = session.tree.tracker, session.setting.state.rescue(session.setting.run_id, "before-checks")
    earlier = {
        path: Edit(None, edit.before)
        for path, edit in edits.items()
        if edit.before not in (None, tracker.origins[path]) and not (rescue / "files" / path).exists()
    }
    if changes := tracker.changes(earlier):
        save(session.repo.root, changes, rescue)
        names = some_paths([change.path for change in changes])
        session.notice(f"A check overwrote uncommitted work in {names}. It is saved in {rescue}")


def _shares(turns: Sequence[Turn], edits: Edits) -> list[dict[str, Edit]]:
    shares: list[dict[str, Edit]] = [{} for _ in turns]
    for path, edit in edits.items():
        owners = [share for turn, share in zip(turns, shares, strict=True) if turn.loop.may_write(path)]
        for share in owners or shares:
            share[path] = edit
    return shares


def _with_obstacles(rejected: Collection[str], edits: Edits) -> dict[str, Edit]:
    """A file that became a folder, or a folder that became a link, goes back only with what took its place."""
    folders = {path[:end] for path in rejected for end, character in enumerate(path) if character == "/"}

    def lies_below_rejected(path: str) -> bool:
        return any(path[:end] in rejected for end, character in enumerate(path) if character == "/")

    return {
        path: edit for path, edit in edits.items() if path in rejected or path in folders or lies_below_rejected(path)
    }


def reject(session: Session, turns: Sequence[Turn], edits: Edits) -> set[str]:
    """Saves `edits`, then takes them back. Gives the paths where that was impossible."""
    setting, tracker = session.setting, session.tree.tracker
    changes = tracker.changes(edits, to_take_back=True)
    if not changes:
        return set(edits)
    copied = [change for change in changes if not edits[change.path].opaque]
    rescue = setting.state.rescue(setting.run_id, turns[0].folder.relative_to(setting.folder))
    patch, patch_file = make_patch(session.repo, copied), rescue / "rejected.patch"
    write_whole(patch_file, (patch_file.read_bytes() if patch_file.exists() else b"") + patch, 0o600)
    # An ignored file, such as `.env`, holds what the user keeps out of git: it stays out of the reports too.
    shown = session.patch_to_show([change for change in copied if change.path not in tracker.hidden])
    for turn in turns:
        turn.log("rejected.patch", shown)
    stop_if_interrupted()
    failed = session.tree.put_back(changes, rescue)
    session.notice(f"Took back edits to {some_paths([change.path for change in changes])}. They are saved in {rescue}")
    return {*failed, *(path for path, edit in edits.items() if not edit.reversible)}


def _inspection(turn: Turn, share: Edits, edits: Edits) -> Inspection:
    session = turn.job.session
    tree, tracker = session.tree, session.tree.tracker

    @cache
    def data(path: str, entry: FileState | None) -> bytes | None:
        content = tracker.content(path, entry)
        return content.data if content else None

    def file_edit(path: str, edit: Edit) -> FileEdit:
        was_link, is_link = (entry is not None and entry.mode == LINK for entry in edit)
        before, after, original = (data(path, entry) for entry in (*edit, tracker.entry(tree.start, path)))
        return FileEdit(path, before, after, original, was_link, is_link, edit.opaque, path in tracker.hidden)

    def read_before(path: str) -> bytes | None:
        return data(path, edits[path].before) if path in edits else tracker.glance.read_bytes(path)

    return Inspection(
        [file_edit(path, edit) for path, edit in share.items()],
        guards.policy_for(session.config, turn.subagent, turn.loop.batch),
        known_secrets(),
        read_before,
        tracker.glance.read_bytes,
        cache(lambda: sorted(tracker.listing(tree.current.differences))),
    )


def reverts_of_the_change(session: Session, edits: Edits) -> list[Finding]:
    change = session.setting.change
    paths = sorted(edits.keys() & set(change.files))
    if not paths or change.base is None:
        return []
    at_base, tracker = ids_at(session.repo, change.base, paths), session.tree.tracker

    def is_as_at_base(path: str, entry: FileState | None) -> bool:
        return at_base.get(path) == (entry.id if entry else None)

    message = "The agent put this file back as it was before the change."
    return [
        Finding(message, path, level="warning", rule="change-reverted", source="guard")
        for path in paths
        if is_as_at_base(path, edits[path].after) and not is_as_at_base(path, tracker.entry(session.tree.start, path))
    ]
