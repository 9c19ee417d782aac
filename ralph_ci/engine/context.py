"""What is fixed when a run starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.core.changes import ChangeSet, Intent, Invocation
from ralph_ci.core.config import Config
from ralph_ci.core.runner import Runner
from ralph_ci.engine.routing import Router, Selection, Shard
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.base import Host
from ralph_ci.memory.store import Store
from ralph_ci.system.runner import LocalRunner
from ralph_ci.worktree.state_dir import StateDir

if TYPE_CHECKING:
    from ralph_ci.worktree.marks import MarkedTree


class RunContext(NamedTuple):
    """Making one writes no report and takes no lock, so `plan` and a hook with nothing to do have one too."""

    repo: Repository
    config: Config
    """The command line's limits are already in it."""
    change: ChangeSet
    invocation: Invocation
    run_id: str
    folder: Path
    """For the reports and logs. The lifecycle makes it."""
    state: StateDir
    host: Host = Host()
    runner: Runner = LocalRunner()
    """For every check, `fix` command, service and agent of the run."""
    named: Sequence[str] = ()
    """The subagents on the command line."""
    selections: Sequence[Selection] = ()
    """What the change selects at the start, within the shard."""
    shard: Shard | None = None
    extra_context: str = ""
    """The text of `--context`."""
    no_agents: bool = False
    use_cache: bool = True
    intent: Intent = Intent()
    allows_test_changes: bool = False
    """A person has allowed what earlier runs left in the tree."""
    takes_over: str = ""
    """A run that was cut short, whose edits this one judges."""
    marked_tree: "MarkedTree | None" = None
    """At a stop, the tree that the turn began with. It is the base in place of a commit."""
    arrived: frozenset[str] = frozenset()
    """At a stop, the files that only a pull or the like has changed. No `fix` may edit them."""

    @property
    def router(self) -> Router:
        return Router(self.config, self.invocation.trigger, self.named)

    def open_store(self, *, is_cache: bool = False) -> Store:
        """`--no-cache` turns off what `is_cache`, but not the history."""
        state = None if is_cache and not self.use_cache else self.state
        return Store(state, by_request=self.invocation.is_request)

    def with_notices(self, *notices: str) -> "RunContext":
        return self._replace(change=self.change._replace(notices=(*self.change.notices, *notices)))
