"""What is fixed when a run starts."""

from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.changes import ChangeSet, Intent, Invocation
from ralph_ci.core.config import Config
from ralph_ci.git.repository import Repository
from ralph_ci.worktree.state_dir import StateDir


class RunContext(NamedTuple):
    repo: Repository
    config: Config
    """The command line's limits are already in it."""
    change: ChangeSet
    invocation: Invocation
    run_id: str
    folder: Path
    """For the reports and logs."""
    state: StateDir
    extra_context: str = ""
    """The text of `--context`."""
    no_agents: bool = False
    use_cache: bool = True
    intent: Intent = Intent()
    takes_over: str = ""
    """A run that was cut short, whose edits this one judges."""
