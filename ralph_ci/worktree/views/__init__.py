"""Views: the work tree with some files replaced or removed, for a command to run in. All its writes are thrown away."""

import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from ralph_ci.core.runner import Runner
from ralph_ci.core.trees import Contents
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.git.trees import CommitTree
from ralph_ci.system.bubblewrap import BubblewrapRunner
from ralph_ci.system.descendants import spare
from ralph_ci.system.process import start_sentinel
from ralph_ci.worktree.views.copied import Copied
from ralph_ci.worktree.views.layer import NoView, links_to_outer_folders
from ralph_ci.worktree.views.mounted import Mounted

# Removes a folder when its stdin closes, as it also does when ralph-ci is killed. A command may then still be ending.
_JANITOR = (
    'trap "" HUP TERM; read -r _; for _ in 1 2 3; do rm -rf -- "$0" && exit; chmod -R u+rwx -- "$0"; sleep 1; done'
)


class View(Protocol):
    root: Path
    """Where commands see the tree."""
    runner: Runner
    """It takes commands that are written for the work tree."""

    def lay(self, files: Contents) -> None:
        """Forgets all that was laid or written before."""


class Views:
    """Shows one tree at a time. Nothing is made before the first, and `close` removes it all."""

    def __init__(self, repo: Repository, runner: Runner) -> None:
        """`runner` is the run's own: where that is a sandbox, the views are confined too."""
        self._repo = repo
        self._runner = runner
        self._views: dict[bool, View] = {}
        self._in_use = threading.Lock()
        self._cleanup = ExitStack()

    @contextmanager
    def showing(self, files: Contents, *, to_ourselves: bool = False) -> Iterator[View]:
        """The work tree as it is now, with `files` in it. Raises NoView.

        ralph-ci's own process sees no overlay, so `to_ourselves` gives a copy, without what git ignores.
        """
        with self._in_use:
            try:
                if to_ourselves not in self._views:
                    self._views[to_ourselves] = self._open(to_ourselves)
                self._views[to_ourselves].lay(files)
            except (OSError, GitError) as error:
                cause = error.reason if isinstance(error, GitError) else error.strerror
                raise NoView(f"no view of the tree could be made in {tempfile.gettempdir()} ({cause})") from None
            yield self._views[to_ourselves]

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` for a command in a view, whose tools must not keep what they make of it outside the view."""
        kept = {name: value for name, value in env.items() if name != "CARGO_TARGET_DIR"}
        if "UV_PROJECT_ENVIRONMENT" in env or (self._repo.root / ".venv").is_dir():
            kept["UV_NO_SYNC"] = "1"
        return kept

    def close(self) -> None:
        self._views.clear()
        self._cleanup.close()

    def _open(self, to_ourselves: bool) -> View:
        repo = self._repo
        scratch = self._cleanup.enter_context(_scratch_folder(repo.root))
        if to_ourselves:
            return Copied(repo, self._runner, scratch, {}, with_ignored=False)
        linked = links_to_outer_folders(repo.root, CommitTree(repo, repo.head).names())
        if isinstance(self._runner, BubblewrapRunner):  # or a check could have a hidden folder shown by linking to it
            linked = {name: folder for name, folder in linked.items() if not self._runner.walls.conceal(folder)}
        mounted = Mounted.where_possible(repo, self._runner, scratch, list(linked.values()))
        return mounted or Copied(repo, self._runner, scratch / "copy", linked)


@contextmanager
def _scratch_folder(root: Path) -> Iterator[Path]:
    """Outside the work tree, since no tree can be laid over itself."""
    usual = Path(tempfile.gettempdir()).resolve()
    folder = tempfile.mkdtemp(prefix="ralph-ci-view-", dir="/var/tmp" if usual.is_relative_to(root) else usual)
    with start_sentinel(_JANITOR, folder, env={"PATH": os.defpath}) as janitor:
        spare(janitor)
        yield Path(folder)
