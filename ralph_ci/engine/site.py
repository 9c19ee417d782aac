"""What a loop judges, and where the commands of one of its rounds run and log."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.config import CheckSpec, Subagent
from ralph_ci.core.masking import mask_bytes
from ralph_ci.core.runner import Runner
from ralph_ci.engine.context import RunContext
from ralph_ci.git.changes import without_inner_links
from ralph_ci.git.repository import Repository
from ralph_ci.system.commands import as_arguments
from ralph_ci.system.environment import DEPTH, LOGS, child_environment, outer_depth
from ralph_ci.worktree import lock
from ralph_ci.worktree.run_folders import FILES_LIST, remove_folder


class LoopScope(NamedTuple):
    """A subagent with the files of one of its loops."""

    subagent: Subagent
    files: tuple[str, ...] = ()
    subagent_files: tuple[str, ...] = ()
    """Those of all its batches."""
    batch: frozenset[str] | None = None
    """Where the agent may edit, when that is the batch's files."""

    @staticmethod
    def whole(subagent: Subagent, files: Sequence[str] = ()) -> "LoopScope":
        """All of a subagent's files in one loop."""
        ordered = tuple(sorted(files))
        return LoopScope(subagent, files=ordered, subagent_files=ordered)

    def may_write(self, path: str) -> bool:
        if self.batch is not None:
            return path in self.batch
        return self.subagent.write is None or self.subagent.write.matches(path)

    def files_of(self, check: CheckSpec) -> tuple[str, ...]:
        """A check without `{files}` serves all batches, so all their files are its own."""
        return self.files if check.takes_files else self.subagent_files


class RoundSite(NamedTuple):
    """The runner, folder, files and environment of one round's commands."""

    repo: Repository
    runner: Runner
    scope: LoopScope
    number: int
    """Counted within the loop."""
    serial: int
    """Counted on across the subagent's batches and passes."""
    folder: Path
    """For the logs."""

    @property
    def subagent(self) -> Subagent:
        return self.scope.subagent

    @property
    def cwd(self) -> Path:
        return self.repo.root / self.subagent.workdir

    def arguments(self, files: Sequence[str]) -> tuple[str, ...]:
        """What `{files}` stands for: those of `files` that exist and are no link to another, as seen from `cwd`."""
        return as_arguments(without_inner_links(self.repo, files), self.subagent.workdir)

    def prepare_environment(self, arguments: Sequence[str], *, for_agent: bool = False) -> dict[str, str]:
        """Writes the list of files that a command can read, and gives the command's environment."""
        files_list = self.folder / FILES_LIST
        self.folder.mkdir(parents=True, exist_ok=True)
        files_list.write_bytes(b"".join(os.fsencode(path) + b"\0" for path in arguments))
        return {
            **child_environment(for_agent=for_agent, pass_env=self.subagent.pass_env),
            **self.subagent.env,
            "RALPH_LOOP_SUBAGENT": self.subagent.name,
            "RALPH_LOOP_ROUND": str(self.number),
            "RALPH_LOOP_FILES": str(files_list),
            DEPTH: str(outer_depth() + 1),
            LOGS: str(self.folder),
            lock.HOLDER: str(self.repo.git_dir),
        }

    def log(self, name: str, content: bytes) -> None:
        """Appends to the round's log `name`, with secrets masked."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("ab") as stream:
            stream.write(mask_bytes(content))


def open_site(context: RunContext, scope: LoopScope, *, number: int = 1, serial: int = 1) -> RoundSite:
    folder = context.folder / scope.subagent.name / f"round-{serial:02}"
    if (folder / FILES_LIST).exists():  # left in `--out` by a run that was killed
        remove_folder(folder)
    return RoundSite(context.repo, context.runner, scope=scope, number=number, serial=serial, folder=folder)
