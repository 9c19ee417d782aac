"""The passes of checks with `cache: true`, so that a push doesn't repeat what its commit's hook has just run."""

import os
import stat
import time
from collections.abc import Iterator, Sequence

from ralph_ci import __version__
from ralph_ci.core.config import CheckSpec, Subagent
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.text import digest
from ralph_ci.git.repository import Repository
from ralph_ci.memory.store import Kind, Store
from ralph_ci.worktree.tracker import Tracker, Watch

_PASSED_AT = Kind("passes", float, days=1)


class PassCache:
    def __init__(self, store: Store, repo: Repository, own_folders: Sequence[str]) -> None:
        self._store = store
        self._repo = repo
        self._own_folders = own_folders

    def key(self, subagent: Subagent, check: CheckSpec, files: Sequence[str]) -> str | None:
        """Identifies the subagent's `check` on the files as they are on disk. None where no pass is to be reused."""
        if not check.cache or not self._store.enabled:
            return None
        # A file under `ignore` is no change, but a check may well read it.
        tracker = Tracker(self._repo, Watch(Patterns(self._own_folders)))
        listing = tracker.first_snapshot().listing()
        paths = sorted(listing)
        on_disk = [size for path in paths for size in _sizes(f"{self._repo.root}/{path}")]
        setting = (subagent.name, subagent.workdir, sorted(subagent.env.items()), subagent.pass_env, subagent.service)
        return digest(__version__, listing.digest(paths), on_disk, check, tuple(files), setting)

    def has_passed(self, key: str) -> bool:
        """Not by a pass from the future, which a wrong clock would keep for longer than a day."""
        return any(passed_at <= time.time() for passed_at in self._store.get(_PASSED_AT, [key]).values())

    def remember(self, key: str) -> None:
        self._store.put(_PASSED_AT, {key: time.time()})


def _sizes(path: str) -> Iterator[int | None]:
    """Of a file, or of each one in a submodule; None for one that is absent.

    To git a file is unchanged where a sparse checkout leaves it out, or where it has other line ends or is an LFS
    pointer. So is a submodule that isn't checked out. To a check they differ.
    """
    try:
        status = os.lstat(path)
        if not stat.S_ISDIR(status.st_mode):
            yield status.st_size
            return
        names = sorted(os.listdir(path))
    except OSError:
        yield None
        return
    for name in names:
        if name != ".git":
            yield from _sizes(f"{path}/{name}")
