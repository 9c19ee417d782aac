"""The diff that a prompt shows, at a cost that doesn't grow with the repository."""

import os
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ralph_ci.core.changes import FileChange
from ralph_ci.git.file_states import OPAQUE, content_at
from ralph_ci.git.index import Index
from ralph_ci.git.patches import make_patch
from ralph_ci.worktree.tracker import Snapshot, Tracker

_LARGEST_DIFFED = 1024 * 1024
# For a split or a sparse index, git would write into the repository.
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "index.sparse=false", "-c", "core.sparseCheckout=false")


class DiffsSince:
    def __init__(self, tracker: Tracker, base: str | None) -> None:
        self._tracker = tracker
        self._repo = tracker.repo
        self._base = base

    def diff(self, snapshot: Snapshot, paths: Sequence[str]) -> str:
        """How `paths` on disk differ from the base commit."""
        old_paths = []
        new_paths = []
        for path in paths:
            state = self._tracker.entry(snapshot, path)
            if state and state.mode == OPAQUE:  # git would read the whole of a huge file, only to call it binary
                continue
            if path in self._base_entries:
                old_paths.append(path)
            elif state:
                new_paths.append(path)
        return (self._diff_of_old(old_paths) + self._diff_of_new(new_paths)).decode(errors="replace")

    @cached_property
    def _base_entries(self) -> dict[str, str]:
        """By path, the lines of `git ls-tree`."""
        if self._base is None:
            return {}
        lines = self._repo.start("ls-tree", "-r", "-z", "--full-tree", self._base).paths()
        return {line.partition("\t")[2]: line for line in lines}

    def _diff_of_old(self, paths: Sequence[str]) -> bytes:
        """On an index of just these files. Given their names, git would hold each against every file that it tracks."""
        if not paths:
            return b""
        entries = os.fsencode("".join(f"{self._base_entries[path]}\0" for path in paths))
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
                additions.append(FileChange(path, None, content))
        return make_patch(self._repo, additions, for_reading=True)
