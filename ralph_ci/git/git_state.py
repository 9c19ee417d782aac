"""The parts of git's own state that an agent must leave alone. `HEAD` has a watch of its own, in worktree/head.py."""

import os
from pathlib import Path

from ralph_ci.core.regex import regex
from ralph_ci.git.repository import Repository, split_paths

# Other settings change in everyday work, in this work tree or another: `git push -u` writes `branch.NAME.remote`.
_RUNS_CODE = (
    r"core\.(hookspath|fsmonitor|sshcommand|editor|pager|askpass|gitproxy|alternaterefscommand)",
    r"(alias|filter|hook|include|includeif|pager|protocol)\..*",
    r"lfs\.(customtransfer|extension)\..*",
    r"init\.templatedir",
    # Wherever else a program is named, as in diff.NAME.textconv, merge.NAME.driver or credential.helper.
    r".*\.(\w*cmd|\w*command|difffilter|driver|editor|external|helper|path|program|textconv)",
    r".*\.(packobjectshook|receivepack|uploadpack|vcs)",
    r"submodule\..*\.update",
)
_HIDES_FILES = (
    r"core\.(excludesfile|attributesfile|worktree|bare|sparsecheckout\w*|usereplacerefs)",
    r"core\.(autocrlf|eol|symlinks|filemode|ignorecase|ignorestat|checkstat|trustctime)",
    r"diff\.ignoresubmodules",
    r"status\.showuntrackedfiles",
    r"submodule\..*\.ignore",
)
_WATCHED_SETTING = regex("|".join(_RUNS_CODE + _HIDES_FILES))


class GitState:
    def __init__(self, repo: Repository, *, judges_index: bool) -> None:
        self._repo = repo
        self._judges_index = judges_index
        self._hook_folders = {repo.common_dir / "hooks", repo.hooks_folder}

    def read(self) -> dict[str, object]:
        """Each part as it is now, keyed by how a message names it. The values are only for comparing."""
        repo = self._repo
        state: dict[str, object] = {
            "git's config": self._watched_settings(),
            "git's exclude file": _content_and_mode(repo.common_dir / "info/exclude"),
            "git's attributes file": _content_and_mode(repo.common_dir / "info/attributes"),
            "git's hooks": {hook: _content_and_mode(hook) for hook in self._hooks()},
        }
        if self._judges_index:
            state["the index"] = repo.git("diff", "--cached", "--raw", "--no-abbrev", "--no-renames", "-z")
        return state

    def _watched_settings(self) -> list[str] | None:
        """Those that can run code or hide files, from whichever file. None where git can't read its config."""
        listing = self._repo.start("config", "--list", "-z").result()
        if listing.status != 0:
            return None
        # Each is "NAME\nVALUE".
        settings = split_paths(listing.stdout)
        return [setting for setting in settings if _WATCHED_SETTING.fullmatch(setting.partition("\n")[0])]

    def _hooks(self) -> list[Path]:
        hooks = []
        for folder in self._hook_folders:
            if folder.is_dir():
                # `core.hooksPath` may name a folder of the project's, whose other files are no hooks.
                hooks += [folder / name for name in os.listdir(folder) if "." not in name]
        return hooks


def _content_and_mode(path: Path) -> tuple[bytes, int] | None:
    try:
        return (path.read_bytes(), path.stat().st_mode) if path.is_file() else None
    except OSError:
        return None
