"""The parts of git's own state that an agent must leave alone."""

import os
from pathlib import Path

from ralph_ci.workspace.git import Repository


class GitState:
    def __init__(self, repo: Repository, *, judges_index: bool) -> None:
        self._repo = repo
        self._judges_index = judges_index
        hooks = repo.root / (repo.ask("rev-parse", "--git-path", "hooks") or repo.common_dir / "hooks")
        self._hook_folders = {hooks, repo.common_dir / "hooks"}

    def read(self) -> dict[str, object]:
        """Keyed by how a message names each part."""
        repo = self._repo
        state: dict[str, object] = {
            "HEAD": (repo.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"), _file(repo.git_dir / "HEAD")),
            "git's config": (_file(repo.common_dir / "config"), _file(repo.git_dir / "config.worktree")),
            "git's exclude file": _file(repo.common_dir / "info/exclude"),
            "git's attributes file": _file(repo.common_dir / "info/attributes"),
            "git's hooks": {hook: _file(hook) for folder in self._hook_folders for hook in self._hooks_in(folder)},
        }
        if self._judges_index:
            state["the index"] = repo.git("diff", "--cached", "--raw", "--no-abbrev", "--no-renames", "-z")
        return state

    def _hooks_in(self, folder: Path) -> list[Path]:
        # `core.hooksPath` may name a folder of the project's, whose other files are no hooks.
        if folder.is_dir():
            names = os.listdir(folder)
        else:
            names = []
        return [folder / name for name in names if "." not in name]


def _file(path: Path) -> tuple[bytes, int] | None:
    try:
        if not path.is_file():
            return None
        return (path.read_bytes(), path.stat().st_mode)
    except OSError:
        return None
