"""The parts of git's own state that an agent must leave alone."""

import os
from pathlib import Path

from ralph_ci.workspace.git import Repository


class GitState:
    def __init__(self, repo: Repository, *, judges_index: bool) -> None:
        self._repo = repo
        self._judges_index = judges_index
        self._hook_folders = {repo.common_dir / "hooks"}
        configured_folder = repo.ask("rev-parse", "--git-path", "hooks")
        if configured_folder:
            self._hook_folders.add(repo.root / configured_folder)

    def read(self) -> dict[str, object]:
        """Each part as it is now, keyed by how a message names it. The values are only for comparing."""
        repo = self._repo
        commit_and_branch = repo.ask("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        config_files = (repo.common_dir / "config", repo.git_dir / "config.worktree")
        state: dict[str, object] = {
            "HEAD": (commit_and_branch, _content_and_mode(repo.git_dir / "HEAD")),
            "git's config": tuple(_content_and_mode(file) for file in config_files),
            "git's exclude file": _content_and_mode(repo.common_dir / "info/exclude"),
            "git's attributes file": _content_and_mode(repo.common_dir / "info/attributes"),
            "git's hooks": {hook: _content_and_mode(hook) for hook in self._hooks()},
        }
        if self._judges_index:
            state["the index"] = repo.git("diff", "--cached", "--raw", "--no-abbrev", "--no-renames", "-z")
        return state

    def _hooks(self) -> list[Path]:
        hooks = []
        for folder in self._hook_folders:
            if folder.is_dir():
                # `core.hooksPath` may name a folder of the project's, whose other files are no hooks.
                hooks += [folder / name for name in os.listdir(folder) if "." not in name]
        return hooks


def _content_and_mode(path: Path) -> tuple[bytes, int] | None:
    try:
        if not path.is_file():
            return None
        return (path.read_bytes(), path.stat().st_mode)
    except OSError:
        return None
