"""Repositories inside the work tree. A check can write their config, so none of its programs may run from there."""

import os
from collections.abc import Iterator
from pathlib import Path

from ralph_ci.core.regex import regex
from ralph_ci.git.repository import GitProcess, Repository, split_paths
from ralph_ci.git.settings import with_settings
from ralph_ci.git.trees import RAW, RawEntry, raw_entries
from ralph_ci.system.environment import GIT_LOCATIONS

_SUBMODULE_ENTRY = regex(rb"(?:^|\0)160000 (\w+) \d\t([^\0]+)")
# Each submodule has a config of its own, so git is not let into them.
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
_SHARED_SCOPES = ("system", "global", "command")


class NestedRepository:
    def __init__(self, repo: Repository, folder: Path) -> None:
        self._folder = folder
        env = {name: value for name, value in repo.environment().items() if name not in GIT_LOCATIONS}
        # Or git would take a folder whose `.git` is broken for a part of the outer repository.
        env["GIT_CEILING_DIRECTORIES"] = str(folder.parent)
        env["GIT_ALLOW_PROTOCOL"] = "none"  # a missing object is not fetched, by whatever command the config names
        self._env = with_settings(env, [("core.fsmonitor", "false")])

    def head(self) -> str:
        query = GitProcess(["rev-parse", "--verify", "--quiet", "HEAD"], self._folder, self._env)
        return query.result().stdout.decode().strip()

    def differences(self, old: str, new: str) -> list[RawEntry]:
        """Between two commits. Raises GitError where it lacks one."""
        return list(raw_entries(GitProcess(["diff-tree", "-r", *RAW, old, new], self._folder, self._env)))

    def read(self, commit: str, path: str) -> bytes | None:
        answer = GitProcess(["cat-file", "blob", f"{commit}:{path}"], self._folder, self._env).result()
        return answer.stdout if answer.status == 0 else None

    def submodules(self) -> dict[str, str]:
        """The commit that the index holds for each."""
        listing = GitProcess(["ls-files", "-z", "--stage"], self._folder, self._env).result().stdout
        return {os.fsdecode(path): commit.decode() for commit, path in _SUBMODULE_ENTRY.findall(listing)}

    def uncommitted(self) -> list[str]:
        """Staged edits too, but none within its submodules. Raises GitError where it is no repository."""
        env = with_settings(self._env, [(name, "") for name in self._own_filter_settings()])
        # A line is "XY PATH".
        return [line[3:].rstrip("/") for line in GitProcess(_STATUS, self._folder, env).paths()]

    def _own_filter_settings(self) -> list[str]:
        question = ["config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\."]
        fields = split_paths(GitProcess(question, self._folder, self._env).result().stdout)
        return [name for scope, name in zip(fields[::2], fields[1::2], strict=True) if scope not in _SHARED_SCOPES]


def submodule_anchors(repo: Repository, folder: Path | None = None) -> Iterator[Path]:
    """What leads `git status` to each submodule's config: its `.git`, or its folder where it isn't checked out."""
    folder = folder or repo.root
    for name in NestedRepository(repo, folder).submodules():
        submodule = folder / name
        if os.path.lexists(submodule / ".git") and not submodule.is_symlink():
            yield submodule / ".git"
            yield from submodule_anchors(repo, submodule)
        else:
            yield submodule
