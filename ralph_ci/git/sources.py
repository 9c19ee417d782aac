"""Where a config and its prompt files are read from: the work tree, or a commit. Unlike a tree, they follow links."""

import os
from collections.abc import Sequence
from pathlib import Path

from ralph_ci.core.errors import UsageError
from ralph_ci.core.trees import leaves_the_tree
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree

_FOLDERS_PASSED_OVER = (".git", "node_modules", ".venv", ".ralph-ci")


def read_start(path: Path, limit: int) -> bytes | None:
    """At most `limit` bytes of a regular file; None where there is none."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            return stream.read(min(limit, path.stat().st_size))
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from None


class WorkTreeFiles:
    def __init__(self, repo: Repository) -> None:
        self._root = repo.root

    def read(self, path: str, limit: int) -> bytes | None:
        return read_start(self._root / path, limit)

    def below(self, folder: str) -> Sequence[str]:
        paths = []
        for parent, folders, names in os.walk(self._root / folder):
            folders[:] = [name for name in folders if name not in _FOLDERS_PASSED_OVER]
            # As git does, this lists a link to a folder and doesn't follow it.
            names += [name for name in folders if os.path.islink(os.path.join(parent, name))]
            paths += [os.path.relpath(os.path.join(parent, name), self._root) for name in names]
        return sorted(paths)


class CommitFiles:
    def __init__(self, repo: Repository, commit: str) -> None:
        self._repo = repo
        self._commit = commit
        self._names_by_folder: dict[str, set[str]] = {}

    def _may_exist(self, path: str) -> bool:
        """Spares a git process for each of the many places where a prompt file is looked for in vain."""
        folder, _, name = path.rpartition("/")
        if name in ("", ".", ".."):
            return True
        if folder not in self._names_by_folder:
            self._names_by_folder[folder] = self._names_in(folder)
        return name in self._names_by_folder[folder]

    def _names_in(self, folder: str) -> set[str]:
        if not self._may_exist(folder):
            return set()
        kind, object_id = self._object(folder)
        return CommitTree(self._repo, object_id).names() if kind == "tree" else set()

    def _object(self, path: str) -> tuple[str, str]:
        """The kind and id of what `path` leads to, through any links inside the commit."""
        question = os.fsencode(f"{self._commit}:{path}".replace("\n", " ") + "\n")
        answer = self._repo.git(
            "cat-file", "--batch-check=%(objecttype) %(objectname)", "--follow-symlinks", stdin=question
        )
        kind, _, object_id = answer.decode(errors="replace").strip().partition(" ")
        return kind, object_id

    def read(self, path: str, limit: int) -> bytes | None:
        if not self._may_exist(path):
            return None
        kind, object_id = self._object(path)
        if kind == "blob":
            return self._repo.git("cat-file", "blob", object_id)[:limit]
        if kind == "tree" or leaves_the_tree(path):
            return None
        # Some versions of git call a file missing where a partial clone can't fetch it.
        listed = CommitTree(self._repo, self._commit).states([path])[path]
        if listed and listed.mode.startswith("100"):
            raise self._repo.unreadable(f"{path} of {self._commit[:12]}")
        return None

    def below(self, folder: str) -> Sequence[str]:
        kind, object_id = self._object(folder)
        if kind != "tree":
            return []
        return [f"{folder}/{name}".lstrip("/") for name in CommitTree(self._repo, object_id).files()]
