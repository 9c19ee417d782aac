"""Writing files and taking edits back: saved first, then replaced byte for byte, and never through a link."""

import itertools
import json
import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.trees import EXECUTABLE, LINK, OPAQUE, Content, Contents, FileChange, folders_above
from ralph_ci.git.disk import content_at
from ralph_ci.system.files import draft_beside, room_for_deep_folders, write_whole
from ralph_ci.system.permissions import Permissions, PermissionsByPath, folder_key, restore_owner

RESCUE_FORMAT = 1


def take_back(
    root: Path,
    changes: Sequence[FileChange],
    rescue: Path,
    permissions: PermissionsByPath,
    old_folders: Collection[str] = (),
) -> list[str]:
    """Saves each `after` in `rescue` and writes each `before`. Otherwise like `write`."""
    judged = {change.path: change.new_content for change in changes}
    originals = {change.path: change.old_content for change in changes}
    return _replace_all(root, judged, originals, rescue, permissions, old_folders)


def write(
    root: Path, files: Contents, rescue: Path, permissions: PermissionsByPath, old_folders: Collection[str] = ()
) -> list[str]:
    """Writes or removes `files`, and saves in `rescue` what was there. Gives the paths that could not be written.

    A file that changes meanwhile is saved once more.
    A folder left empty is removed, unless it lies in one of `old_folders`, the untracked ones from before the run.
    """
    on_disk = {path: None if _lies_behind_a_link(root, path) else content_at(root / path) for path in files}
    return _replace_all(root, on_disk, files, rescue, permissions, old_folders)


@room_for_deep_folders()
def _replace_all(
    root: Path, old: Contents, new: Contents, rescue: Path, permissions: PermissionsByPath, old_folders: Collection[str]
) -> list[str]:
    save(root, old, rescue)
    failed = []
    # Removals come first, since such a file may be in another's way.
    for path, content in sorted(new.items(), key=lambda file: file[1] is not None):
        try:
            _replace(root, path, old[path], content, rescue, permissions)
        except OSError:
            failed.append(path)
        if content is None:
            _remove_empty_folders(root, path, old_folders)
    return failed


@room_for_deep_folders()
def save(root: Path, files: Contents, rescue: Path) -> None:
    """Puts `files` into `rescue`, and their modes into the manifest there. What was saved before is kept too."""
    manifest = rescue / "manifest.json"
    modes = json.loads(manifest.read_bytes())["files"] if manifest.exists() else {}
    for path, content in files.items():
        if content is None:
            modes[path] = "deleted"
            continue
        modes[path] = content.mode
        saved = rescue / "files" / path
        if os.path.lexists(saved):
            _keep_earlier_version(rescue, path)
        if content.mode == OPAQUE:  # it can't be copied, but it can be moved
            saved.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / path, saved)
        else:
            write_whole(saved, content.data, 0o600)
    write_whole(manifest, json.dumps({"format": RESCUE_FORMAT, "files": modes}, indent=2).encode())


def _keep_earlier_version(rescue: Path, path: str) -> None:
    for number in itertools.count(1):
        kept = rescue / f"earlier-{number}" / path
        if not os.path.lexists(kept):
            kept.parent.mkdir(parents=True, exist_ok=True)
            (rescue / "files" / path).rename(kept)
            return


def _lies_behind_a_link(root: Path, path: str) -> bool:
    return any((root / folder).is_symlink() for folder in folders_above(path))


def _replace(
    root: Path, path: str, saved: Content | None, content: Content | None, rescue: Path, permissions: PermissionsByPath
) -> None:
    target = root / path
    if _lies_behind_a_link(root, path):
        raise NotADirectoryError(path)
    if content is None:
        _save_if_changed_again(root, path, saved, rescue)
        target.unlink(missing_ok=True)
        return
    if target.is_dir() and not target.is_symlink():
        # Fails, and so loses nothing, where a file is left in there.
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    _make_folders_above(root, path, permissions)
    # The slow part comes first, so that next to no time passes between the last look at the file and its end.
    draft = draft_beside(target)
    try:
        _write_draft(draft, content, permissions.get(path))
        _save_if_changed_again(root, path, saved, rescue)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _save_if_changed_again(root: Path, path: str, saved: Content | None, rescue: Path) -> None:
    """Someone may have saved the file since its edit was judged."""
    while True:
        on_disk = content_at(root / path)
        if on_disk is None or (on_disk == saved and on_disk.mode != OPAQUE):
            return
        save(root, {path: on_disk}, rescue)
        saved = on_disk


def _write_draft(draft: Path, content: Content, permissions: Permissions | None) -> None:
    if content.mode == LINK:
        os.symlink(content.data, draft)
        restore_owner(draft, permissions)
        return
    executable = content.mode == EXECUTABLE
    usual_bits = 0o777 if executable else 0o666
    write_whole(draft, content.data, 0o600 if permissions else usual_bits)  # nobody may read it before it has its own
    restore_owner(draft, permissions)
    if permissions:
        draft.chmod(permissions.bits_for(executable=executable))  # last, since `chown` clears the set-id bits


def _make_folders_above(root: Path, path: str, permissions: PermissionsByPath) -> None:
    for folder in reversed(list(folders_above(path))):
        if (root / folder).is_dir():
            continue
        (root / folder).mkdir()
        earlier = permissions.get(folder_key(folder))
        restore_owner(root / folder, earlier)
        if earlier:
            (root / folder).chmod(earlier.bits)


def _remove_empty_folders(root: Path, removed_file: str, old_folders: Collection[str]) -> None:
    folders = list(folders_above(removed_file))
    if any(folder in old_folders for folder in folders):
        return
    with suppress(OSError):  # at the first folder that is not empty
        for folder in folders:
            (root / folder).rmdir()
