"""Taking edits back: saved first, then replaced byte for byte, and never through a link."""

import json
import os
import shutil
import stat
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.file_states import EXECUTABLE, LINK, OPAQUE

RESCUE_FORMAT = 1
_READ_BITS = 0o444
_EXECUTE_BITS = 0o111


def take_back(
    root: Path,
    changes: Sequence[FileChange],
    rescue: Path,
    permissions: Mapping[str, int],
    old_folders: Collection[str] = (),
) -> list[str]:
    """Saves each `after` in `rescue` and writes each `before`. Gives the paths that could not be written.

    A folder left empty is removed, unless it lies in one of `old_folders`, the untracked ones from before the run.
    """
    save(root, changes, rescue)
    failed = []
    new_files = [change for change in changes if change.before is None]
    old_files = [change for change in changes if change.before is not None]
    for change in new_files + old_files:  # a new file may be in an old one's way
        try:
            _write(root, change.path, change.before, permissions.get(change.path))
        except OSError:
            failed.append(change.path)
        if change.before is None:
            _remove_empty_folders(root, change.path, old_folders)
    return failed


def save(root: Path, changes: Sequence[FileChange], rescue: Path) -> None:
    """Puts each `after` into `rescue`, and its mode into the manifest there."""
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
        if after.mode == OPAQUE:  # it can't be copied, but it can be moved
            saved.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / path, saved)
        else:
            write_whole(saved, after.data, 0o600)
    write_whole(manifest, json.dumps({"format": RESCUE_FORMAT, "files": modes}, indent=2).encode())


def _write(root: Path, path: str, content: Content | None, permissions: int | None) -> None:
    target = root / path
    if any((root / folder).is_symlink() for folder in _folders_above(path)):
        raise NotADirectoryError(path)
    if content is None:
        target.unlink(missing_ok=True)
        return
    if target.is_dir() and not target.is_symlink():
        # Fails, and so loses nothing, where a file is left in there.
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    if content.mode == LINK:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        os.symlink(content.data, target)
    elif permissions is not None:
        write_whole(target, content.data, _permissions_for(content.mode, permissions), exact_mode=True)
    elif content.mode == EXECUTABLE:
        write_whole(target, content.data, 0o777)
    else:
        write_whole(target, content.data, 0o666)


def _permissions_for(mode: str, permissions: int) -> int:
    """`permissions`, made executable or not where git's `mode` says otherwise."""
    is_executable = bool(permissions & stat.S_IXUSR)
    if mode == EXECUTABLE and not is_executable:
        execute_for_readers = (permissions & _READ_BITS) >> 2
        return permissions | execute_for_readers
    if mode != EXECUTABLE and is_executable:
        return permissions & ~_EXECUTE_BITS
    return permissions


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
