"""The passes of checks with `cache: true`, so that a push doesn't repeat what its commit's hook has just run."""

import time
from collections.abc import Sequence

from ralph_ci import __version__
from ralph_ci.core.config import CheckSpec, Subagent
from ralph_ci.core.patterns import Patterns
from ralph_ci.engine.context import RunContext
from ralph_ci.git.file_states import digest
from ralph_ci.memory.key_store import KeyStore
from ralph_ci.worktree.tracker import Tracker, Watch, listing_digest

MAX_AGE_SECONDS = 24 * 3600


class PassCache:
    def __init__(self, context: RunContext, store: KeyStore) -> None:
        self._context = context
        self._store = store

    def key(self, subagent: Subagent, check: CheckSpec, files: Sequence[str]) -> str | None:
        """Identifies `check` on the whole tree as it is on disk now. None where its pass is not to be reused."""
        if not check.cache or not self._store.enabled or self._context.invocation.in_ci:
            return None
        # A file under `ignore` is no change, but a check may well read it.
        tracker = Tracker(self._context.repo, Watch(Patterns(self._context.config.own_folders)))
        listing = tracker.listing(tracker.first_snapshot().differences)
        content = listing_digest(listing, sorted(listing))
        env = sorted(subagent.env.items())
        return digest("pass", __version__, content, check.run, tuple(files), subagent.workdir, env, subagent.service)

    def has_passed(self, key: str) -> bool:
        passed_at = self._store.get([key]).get(key)
        return isinstance(passed_at, float) and 0 <= time.time() - passed_at < MAX_AGE_SECONDS

    def remember(self, key: str) -> None:
        self._store.put([key], time.time())
