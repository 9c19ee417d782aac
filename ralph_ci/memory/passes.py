"""The passes of checks with `cache: true`, so that a push doesn't repeat what its commit's hook has just run."""

import time
from collections.abc import Sequence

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
        """Identifies `check` on the whole tree as it is on disk now. None where its pass is not to be reused."""
        if not check.cache or not self._store.enabled:
            return None
        # A file under `ignore` is no change, but a check may well read it.
        tracker = Tracker(self._repo, Watch(Patterns(self._own_folders)))
        listing = tracker.first_snapshot().listing()
        content = listing.digest(sorted(listing))
        env = sorted(subagent.env.items())
        return digest(__version__, content, check.run, tuple(files), subagent.workdir, env, subagent.service)

    def has_passed(self, key: str) -> bool:
        """Not by a pass from the future, which a wrong clock would keep for longer than a day."""
        return any(passed_at <= time.time() for passed_at in self._store.get(_PASSED_AT, [key]).values())

    def remember(self, key: str) -> None:
        self._store.put(_PASSED_AT, {key: time.time()})
