"""What `sandbox: true` opens, protects and hides in a repository."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph_ci.agents import PRESET_NAMES
from ralph_ci.agents.preset import load_preset
from ralph_ci.core.config import Config
from ralph_ci.core.errors import RalphError
from ralph_ci.core.findings import Diagnosis
from ralph_ci.core.runner import Runner
from ralph_ci.git.nested import submodule_anchors
from ralph_ci.git.repository import Repository
from ralph_ci.system.bubblewrap import Walls
from ralph_ci.system.environment import expanded_paths, inside_sandbox
from ralph_ci.system.runner import LocalRunner
from ralph_ci.system.sandbox import CREDENTIALS, SandboxRunner, make_room
from ralph_ci.worktree.run_folders import RUNS


def runner_for(repo: Repository, config: Config, own_folders: Sequence[Path] = ()) -> Runner:
    """`own_folders` are those of the run's state and logs. Raises RalphError where a sandbox can't be had."""
    if not config.sandbox or inside_sandbox():
        return LocalRunner()
    runner = SandboxRunner(_walls(repo, config, own_folders))
    if obstacle := runner.obstacle():
        raise RalphError(f"The sandbox can't start: {obstacle} Only `sandbox: false` runs without it.")
    return runner


def examine_sandbox(repo: Repository, config: Config) -> Diagnosis:
    obstacle = None if inside_sandbox() else SandboxRunner(Walls(repo.root)).obstacle()
    if obstacle and config.sandbox:
        return Diagnosis("problem", f"The sandbox can't start: {obstacle}")
    if obstacle:
        return Diagnosis("note", f"`sandbox: true` would not work here: {obstacle}")
    if config.sandbox:
        return Diagnosis("ok", "The sandbox is on, and bubblewrap works here")
    return Diagnosis("note", "The sandbox is off. This machine allows `sandbox: true`.")


def _walls(repo: Repository, config: Config, own_folders: Sequence[Path]) -> Walls:
    for folder in own_folders:  # or a command could be the first to make it
        make_room(folder)
    protected = [repo.git_dir, repo.common_dir, repo.root / ".git", repo.root / RUNS, *own_folders]
    read_only = [path.resolve() for path in [*protected, *submodule_anchors(repo)]]
    writable = [path for path in _writable(repo, config) if not any(map(path.is_relative_to, read_only))]
    for path in writable:
        make_room(path)
    # An agent's call opens its own preset's state again.
    logins = [template for name in PRESET_NAMES for template in load_preset(name).state]
    hidden = [Path(os.path.realpath(path)) for path in expanded_paths([*CREDENTIALS, *logins], os.environ)]
    return Walls(repo.root, writable=writable, read_only=read_only, hidden=hidden)


def _writable(repo: Repository, config: Config) -> Iterator[Path]:
    """Without paths in the work tree: they are open already, and the change may have made one a link to anywhere."""
    for written in expanded_paths(config.writable, os.environ):
        path = Path(os.path.normpath(repo.root / written))
        if not path.is_relative_to(repo.root):
            yield Path(os.path.realpath(path))
