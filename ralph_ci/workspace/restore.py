"""Taking edits back: saved first, then replaced byte for byte, and never through a link."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.file_states import EXECUTABLE, LINK, OPAQUE

RESCUE_FORMAT = 1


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
    for change in sorted(changes, key=lambda change: change.before is not None):  # a new file may be in the way
        try:
            _write(root, change.path, change.before, permissions.get(change.path))
        except OSError:
            failed.append(change.path)
        if change.before is None:
            _remove_empty_folders(root, Path(change.path).parent, old_folders)
    return failed


def save(root: Path, changes: Sequence[FileChange], rescue: Path) -> None:
    """Puts each `after` into `rescue`."""
    manifest = rescue / "manifest.json"
    if manifest.exists():
        modes = json.loads(manifest.read_bytes())["files"]
    else:
        modes = {}
    for change in changes:
        modes[change.path] = "deleted"
        if change.after:
            modes[change.path] = change.after.mode
        if change.after and change.after.mode == OPAQUE:
            import shutil

            (rescue / "files" / change.path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / change.path, rescue / "files" / change.path)
        elif change.after:
            write_whole(rescue / "files" / change.path, change.after.data, 0o600)
    write_whole(manifest, json.dumps({"format": RESCUE_FORMAT, "files": modes}, indent=2).encode())


def _write(root: Path, path: str, content: Content | None, permissions: int | None) -> None:
    target = root / path
    if any((root / parent).is_symlink() for parent in Path(path).parents[:-1]):
        raise NotADirectoryError(path)
    if content is None:
        target.unlink(missing_ok=True)
        return
    if target.is_dir() and not target.is_symlink():
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    if content.mode == LINK:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        os.symlink(content.data, target)
        return
    executable = content.mode == EXECUTABLE
    if permissions is None:
        write_whole(target, content.data, 0o777 if executable else 0o666)
        return
    if executable != bool(permissions & 0o100):
        if executable:
            permissions = permissions | (permissions & 0o444) >> 2
        else:
            permissions = permissions & ~0o111
    write_whole(target, content.data, permissions, exact_mode=True)


def _remove_empty_folders(root: Path, folder: Path, old_folders: Collection[str]) -> None:
    chain = [folder, *folder.parents][:-1]
    if not any(str(one) in old_folders for one in chain):
        with suppress(OSError):
            for one in chain:
                (root / one).rmdir()
