"""The diff that a prompt shows, at a cost that doesn't grow with the repository."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ralph_ci.core.trees import OPAQUE, FileChange, FileState, Tree
from ralph_ci.git.disk import content_at
from ralph_ci.git.index import Index
from ralph_ci.git.patches import make_patch
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.git.veiled import veiled

_LARGEST_DIFFED = 1024 * 1024
# For a split or a sparse index, git would write into the repository.
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "index.sparse=false", "-c", "core.sparseCheckout=false")


class DiffsSince:
    def __init__(self, repo: Repository, base: str | None) -> None:
        self._repo = repo
        self._base = CommitTree(repo, base)

    def diff(self, now: Tree, paths: Sequence[str]) -> str:
        """How `paths` on disk, which holds the tree `now`, differ from the base commit."""
        old_files = {}
        new_paths = []
        hidden = veiled(self._repo, paths)
        for path in paths:
            if path in hidden:  # the prompt is among the logs
                continue
            state = now.state(path)
            if state and state.mode == OPAQUE:  # git would read the whole of a huge file, only to call it binary
                continue
            if old := self._base.state(path):
                old_files[path] = old
            elif state:
                new_paths.append(path)
        return (self._diff_of_old(old_files) + self._diff_of_new(new_paths)).decode(errors="replace")

    def _diff_of_old(self, files: Mapping[str, FileState]) -> bytes:
        """On an index of just these files. Given their names, git would hold each against every file that it tracks."""
        if not files:
            return b""
        entries = os.fsencode("".join(f"{state.mode} {state.id}\t{path}\0" for path, state in files.items()))
        with tempfile.TemporaryDirectory(prefix="ralph-ci-") as scratch:
            index = Index.empty(self._repo, Path(scratch, "index"))
            index.start(*_PLAIN_INDEX, "update-index", "-z", "--index-info", stdin=entries).output()
            options = ("-c", f"core.bigFileThreshold={_LARGEST_DIFFED}", "-c", "core.quotePath=false")
            return index.start(*_PLAIN_INDEX, *options, "diff-files", "-p", "--no-renames").output()

    def _diff_of_new(self, paths: Sequence[str]) -> bytes:
        additions = []
        for path in paths:
            content = content_at(self._repo.root / path)
            if content and 0 < len(content.data) <= _LARGEST_DIFFED:
                additions.append(FileChange.of(path, None, content))
        return make_patch(self._repo, additions, for_reading=True)
