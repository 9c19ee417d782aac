"""Taking edits back: saved first, then replaced byte for byte, and never through a link."""

import itertools
import json
import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.git.file_states import EXECUTABLE, LINK, OPAQUE, content_at
from ralph_ci.git.permissions import Permissions, PermissionsByPath, folder_key, restore_owner
from ralph_ci.system.files import room_for_deep_folders, write_whole

RESCUE_FORMAT = 1


@room_for_deep_folders()
def take_back(
    root: Path,
    changes: Sequence[FileChange],
    rescue: Path,
    permissions: PermissionsByPath,
    old_folders: Collection[str] = (),
) -> list[str]:
    """Saves each `after` in `rescue` and writes each `before`. Gives the paths that could not be written.

    A file that has changed once more is saved as it is then.
    A folder left empty is removed, unless it lies in one of `old_folders`, the untracked ones from before the run.
    """
    save(root, changes, rescue)
    failed = []
    new_files = [change for change in changes if change.before is None]
    old_files = [change for change in changes if change.before is not None]
    for change in new_files + old_files:  # a new file may be in an old one's way
        try:
            _replace(root, change, rescue, permissions)
        except OSError:
            failed.append(change.path)
        if change.before is None:
            _remove_empty_folders(root, change.path, old_folders)
    return failed


@room_for_deep_folders()
def save(root: Path, changes: Sequence[FileChange], rescue: Path) -> None:
    """Puts each `after` into `rescue`, and its mode into the manifest there. What was saved before is kept too."""
    manifest = rescue / "manifest.json"
    modes = {}
    if manifest.exists():
        modes = json.loads(manifest.read_bytes())["files"]
    for path, _, after in changes:
        if after is None:
            modes[path] = "deleted"
            continue
        modes[path] = after.mode
        saved = rescue / "files" / path
        if os.path.lexists(saved):
            _keep_earlier_version(rescue, path)
        if after.mode == OPAQUE:  # it can't be copied, but it can be moved
            saved.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / path, saved)
        else:
            write_whole(saved, after.data, 0o600)
    write_whole(manifest, json.dumps({"format": RESCUE_FORMAT, "files": modes}, indent=2).encode())


def _keep_earlier_version(rescue: Path, path: str) -> None:
    for number in itertools.count(1):
        kept = rescue / f"earlier-{number}" / path
        if not os.path.lexists(kept):
            kept.parent.mkdir(parents=True, exist_ok=True)
            (rescue / "files" / path).rename(kept)
            return


def _replace(root: Path, change: FileChange, rescue: Path, permissions: PermissionsByPath) -> None:
    target = root / change.path
    if any((root / folder).is_symlink() for folder in _folders_above(change.path)):
        raise NotADirectoryError(change.path)
    if change.before is None:
        _save_if_changed_again(root, change, rescue)
        target.unlink(missing_ok=True)
        return
    if target.is_dir() and not target.is_symlink():
        # Fails, and so loses nothing, where a file is left in there.
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    _make_folders_above(root, change.path, permissions)
    # The slow part comes first, so that next to no time passes between the last look at the file and its end.
    draft = target.with_name(f".ralph-ci-draft-{os.urandom(6).hex()}")
    try:
        _write_draft(draft, change.before, permissions.get(change.path))
        _save_if_changed_again(root, change, rescue)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _save_if_changed_again(root: Path, change: FileChange, rescue: Path) -> None:
    """Someone may have saved the file since its edit was judged."""
    saved = change.after
    while True:
        on_disk = content_at(root / change.path)
        if on_disk is None or (on_disk == saved and on_disk.mode != OPAQUE):
            return
        save(root, [change._replace(after=on_disk)], rescue)
        saved = on_disk


def _write_draft(draft: Path, content: Content, permissions: Permissions | None) -> None:
    if content.mode == LINK:
        os.symlink(content.data, draft)
        restore_owner(draft, permissions)
        return
    executable = content.mode == EXECUTABLE
    if permissions:
        bits = 0o600  # nobody else may read it before it has its own
    elif executable:
        bits = 0o777
    else:
        bits = 0o666
    write_whole(draft, content.data, bits)
    restore_owner(draft, permissions)
    if permissions:
        draft.chmod(permissions.bits_for(executable=executable))  # last, since `chown` clears the set-id bits


def _make_folders_above(root: Path, path: str, permissions: PermissionsByPath) -> None:
    for folder in reversed(_folders_above(path)):
        if (root / folder).is_dir():
            continue
        (root / folder).mkdir()
        earlier = permissions.get(folder_key(str(folder)))
        restore_owner(root / folder, earlier)
        if earlier:
            (root / folder).chmod(earlier.bits)


def _remove_empty_folders(root: Path, removed_file: str, old_folders: Collection[str]) -> None:
    folders = _folders_above(removed_file)
    if any(str(folder) in old_folders for folder in folders):
        return
    with suppress(OSError):  # at the first folder that is not empty
        for folder in folders:
            (root / folder).rmdir()


def _folders_above(path: str) -> Sequence[Path]:
    """Innermost first, and without the root."""
    return Path(path).parents[:-1]
