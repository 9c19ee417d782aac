"""What all the loops of one run share."""

import os
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ralph_ci.checks.baseline import Baseline
from ralph_ci.core.agent import AgentFailure
from ralph_ci.core.budget import Budget
from ralph_ci.core.changes import ChangeSet, Content, FileChange, Invocation
from ralph_ci.core.config import Config, Subagent
from ralph_ci.core.progress import Progress
from ralph_ci.engine.cache import Cache
from ralph_ci.engine.tree import Tree
from ralph_ci.system import nesting
from ralph_ci.system.commands import as_arguments
from ralph_ci.system.environment import child_environment
from ralph_ci.system.masking import known_secrets, mask, mask_bytes
from ralph_ci.workspace import lock
from ralph_ci.workspace.changes import all_files, existing
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.git_state import GitState
from ralph_ci.workspace.run_folders import FILES_LIST
from ralph_ci.workspace.state_dir import StateDir


class Setting(NamedTuple):
    """What is fixed when a run starts. The command line's limits are already in `config`."""

    repo: Repository
    config: Config
    change: ChangeSet
    invocation: Invocation
    run_id: str
    folder: Path
    state: StateDir
    extra_context: str = ""
    no_agents: bool = False
    use_cache: bool = True
    takes_over: str = ""
    """A run that was cut short, whose edits this one judges."""


class Session:
    def __init__(self, setting: Setting, tree: Tree, progress: Progress, baseline: Baseline) -> None:
        self.setting, self.tree, self.progress = setting, tree, progress
        self.repo, self.config, self.baseline = setting.repo, setting.config, baseline
        self.cache = Cache(setting.state if setting.use_cache else None)
        self.budget = Budget(self.config.tokens)
        self.calls = 0
        self.width = self.config.jobs
        """How many agents may be called at once; it shrinks after a rate limit."""
        self.deadline = time.monotonic() + self.config.time_limit if self.config.time_limit else None
        self.agents_down: dict[str, AgentFailure] = {}
        """By the agent's settings: a failure that every further call would meet again."""
        self.fault: str | None = None
        """Why nothing in this tree can be judged any more."""
        self.notices: list[str] = []

    @cached_property
    def git_state(self) -> GitState:
        return GitState(self.repo, judges_index=self.setting.change.kind == "staged")

    @property
    def out_of_time(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    @property
    def carries_on_without_agent(self) -> bool:
        invocation = self.setting.invocation
        return (
            self.config.if_no_agent or ("checks" if invocation.in_hook or invocation.keyless else "error")
        ) == "checks"

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
            self.progress.notice(mask(text))

    def patch_to_show(self, changes: Sequence[FileChange]) -> bytes:
        """Masked before it is made, since a binary patch would carry a secret past the mask."""
        if not changes:
            return b""
        from ralph_ci.workspace.patches import make_patch

        def masked(content: Content | None) -> Content | None:
            return content._replace(data=mask_bytes(content.data)) if content else None

        patch = make_patch(self.repo, changes)
        if not known_secrets() or (b"\nGIT binary patch\n" not in patch and mask_bytes(patch) == patch):
            return patch
        return make_patch(self.repo, [FileChange(one.path, masked(one.before), masked(one.after)) for one in changes])

    def all_files(self) -> Sequence[str]:
        return existing(self.repo, all_files(self.repo).files)

    def arguments(self, subagent: Subagent, files: Sequence[str]) -> tuple[str, ...]:
        return as_arguments(existing(self.repo, files), subagent.workdir)

    def environment(
        self, subagent: Subagent, round_number: int, arguments: Sequence[str], logs: Path, *, for_agent: bool = False
    ) -> dict[str, str]:
        logs.mkdir(parents=True, exist_ok=True)
        (logs / FILES_LIST).write_bytes(b"".join(os.fsencode(path) + b"\0" for path in arguments))
        return {
            **child_environment(for_agent=for_agent, pass_env=subagent.pass_env),
            **subagent.env,
            "RALPH_LOOP_SUBAGENT": subagent.name,
            "RALPH_LOOP_ROUND": str(round_number),
            "RALPH_LOOP_FILES": str(logs / FILES_LIST),
            nesting.DEPTH: str(nesting.outer_depth() + 1),
            nesting.LOGS: str(logs),
            lock.HOLDER: str(self.repo.git_dir),
        }
