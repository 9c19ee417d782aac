"""One run at a time in a work tree."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ralph_ci.git.repository import Repository
from ralph_ci.system.files import locked

HOLDER = "RALPH_LOOP_LOCK"
"""Names the git directory whose lock an outer run holds."""


def held_by_outer_run(repo: Repository) -> bool:
    return os.environ.get(HOLDER) == str(repo.git_dir)


@contextmanager
def work_tree_lock(repo: Repository) -> Iterator[None]:
    """Holds the work tree's lock. Raises RalphError where another run does."""
    if held_by_outer_run(repo):
        yield
        return
    refusal = "Another run holds this work tree. Wait for it to end, or use another worktree."
    with ExitStack() as held:
        try:
            held.enter_context(locked(repo.git_dir / "ralph-ci.lock", refusal=refusal))
        except OSError:  # a git directory that can't be written to can still be locked itself
            held.enter_context(locked(repo.git_dir, refusal=refusal))
        yield
