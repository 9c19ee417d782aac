"""Putting ralph-ci's hooks where git looks for them, and taking them away, without losing one that is there."""

import os
import re
from pathlib import Path

from ralph_ci.core.errors import UsageError
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.hook_scripts import KEPT_SUFFIX, SIGNATURE, hook_script

_ASKS_ITS_OWN_NAME = re.compile(rb"""basename[ (]+(-- )?["']?(\$\{?0|sys\.argv\[0\]|__file__)|\$\{0##\*/\}""")


def hooks_folder(repo: Repository) -> Path:
    """`core.hooksPath` where that is set; shared by linked worktrees."""
    return repo.root / os.fsdecode(repo.git("rev-parse", "--git-path", "hooks")).removesuffix("\n")


def install_hook(repo: Repository, hook: str, program: str | None) -> str:
    """Says what was done."""
    folder = hooks_folder(repo)
    path = folder / hook
    kept = folder / f"{hook}{KEPT_SUFFIX}"
    by_hand = f"Add the line `ralph-ci run --hook {hook}` to"
    if folder.parts[-2:] == (".husky", "_"):
        raise UsageError(f"husky writes the hooks in {folder} afresh at each install. {by_hand} .husky/{hook}.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"core.hooksPath is {folder}, which is no folder, so git runs no hooks. Unset it first.")
    if _is_ours(folder / f"{hook}.legacy") and not _is_ours(path):
        path = folder / f"{hook}.legacy"
    foreign = os.path.lexists(path) and not _is_ours(path)
    if foreign and _ASKS_ITS_OWN_NAME.search(_content(path)):
        raise UsageError(f"{path} acts on its own file name, so it can't be kept under another. {by_hand} it.")
    if foreign and os.path.lexists(kept) and _content(kept) != _content(path):
        raise UsageError(f"Both {path} and {kept.name} hold hooks that are not ralph-ci's. Join them, or remove one.")
    # A folder in the work tree may be committed, and this machine's path would be wrong for others.
    shared = repo.relative(folder) is not None and not folder.resolve().is_relative_to(repo.common_dir)
    script = os.fsencode(hook_script(hook, None if shared else program))
    if foreign:
        path.replace(kept)
    try:
        write_whole(path, script, 0o777)
    except OSError:
        if foreign:
            kept.replace(path)
        raise
    return f"Installed {path}." + (f" The hook that was there is now {kept.name}, and runs first." if foreign else "")


def uninstall_hook(repo: Repository, hook: str) -> str | None:
    """Says what was done; None where ralph-ci has no such hook."""
    folder = hooks_folder(repo)
    kept = folder / f"{hook}{KEPT_SUFFIX}"
    # `pre-commit install` moves a hook that it finds to NAME.legacy, and calls it from there.
    for path in (folder / hook, folder / f"{hook}.legacy"):
        if not _is_ours(path):
            continue
        if os.path.lexists(kept) and not (path.suffix == ".legacy" and b"hook-impl" in _content(kept)):
            kept.replace(path)
            return f"Removed ralph-ci from {path}, and put the earlier hook back."
        path.unlink()
        return f"Removed {path}."
    return None


def _content(path: Path) -> bytes:
    if not path.is_file():
        return b""
    return path.read_bytes()


def _is_ours(path: Path) -> bool:
    return SIGNATURE.encode() in _content(path).splitlines()[:3]
