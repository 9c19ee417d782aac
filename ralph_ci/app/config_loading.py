"""Finding the repository and reading its config."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ralph_ci import agents, checks
from ralph_ci.config.document import MAX_BYTES
from ralph_ci.config.keys import Tables, config_shape
from ralph_ci.config.loader import parse_config
from ralph_ci.config.prompt_files import Files
from ralph_ci.config.schema import json_schema
from ralph_ci.core.config import CONFIG_NAMES, Config
from ralph_ci.core.errors import UsageError
from ralph_ci.core.masking import learn_secrets
from ralph_ci.git.repository import Repository
from ralph_ci.git.sources import CommitFiles, WorkTreeFiles, read_start
from ralph_ci.hosts import detect_host
from ralph_ci.memory.accepted import read_accepted
from ralph_ci.memory.baseline import Baseline
from ralph_ci.system.environment import sandbox_is_forced

TABLES = Tables(agents.PRESET_NAMES, agents.HIDDEN_INSTRUCTIONS, checks.BUILTIN_NAMES, checks.settings_of)


def open_repository() -> Repository:
    try:
        repo = Repository(Path.cwd())
    except FileNotFoundError:
        raise UsageError("The current folder no longer exists. Change into the repository again.") from None
    detect_host().open_partial_clone(repo)
    return repo


class NoConfig(UsageError):
    pass


def load_config(
    repo: Repository,
    path: Path | None = None,
    *,
    commit: str | None = None,
    agent: str | None = None,
    named: Sequence[str] = (),
) -> Config:
    """The config of the work tree, or of `commit`. One outside the repository is always read from disk."""
    if commit is None:
        return read_config(repo, WorkTreeFiles(repo), path, agent=agent, named=named)
    config = read_config(repo, CommitFiles(repo, commit), path, commit=commit, agent=agent, named=named)
    return config._replace(ref=commit)


def load_valid_config(repo: Repository, path: Path | None, agent: str | None) -> Config:
    """The work tree's config. Unlike `load_config`, this also refuses a damaged baseline."""
    config = load_config(repo, path, agent=agent)
    Baseline(config.baseline)
    read_accepted(config.baseline)
    return config


def read_config(
    repo: Repository,
    files: Files,
    path: Path | None = None,
    *,
    commit: str | None = None,
    agent: str | None = None,
    named: Sequence[str] = (),
) -> Config:
    """The config that `files` hold. With `commit`, they are that commit's."""
    candidates = _candidates(repo, files, path, in_commit=commit is not None)
    present = {name: raw for name, raw in candidates.items() if raw is not None}
    if not present:
        where = f"commit {commit[:12]}" if commit else str(repo.root)
        raise NoConfig(f"There is no {next(iter(candidates))} in {where}.", step="`ralph-ci init` writes a first one.")
    if len(present) > 1:
        raise UsageError(f"Both {' and '.join(CONFIG_NAMES)} exist. Delete one, so that it is clear which counts.")
    name, raw = present.popitem()
    config = parse_config(raw, name, files, TABLES, agent=agent, named=named)
    _learn_secrets_of(config)
    return config._replace(sandbox=True) if sandbox_is_forced() else config


def _candidates(repo: Repository, files: Files, path: Path | None, *, in_commit: bool) -> dict[str, bytes | None]:
    """The names that the config may have, each with its content where there is such a file."""
    limit = MAX_BYTES + 1
    if path is None:
        return {name: files.read(name, limit) for name in CONFIG_NAMES}
    inside = repo.relative(path)
    if in_commit:
        inside = _as_written(repo, path) or inside
    if inside is None:
        return {str(path): read_start(path, limit)}
    return {inside: files.read(inside, limit)}


def _as_written(repo: Repository, path: Path) -> str | None:
    """`path` from the root, following none of the work tree's links: the judged change may have made them."""
    absolute = Path(os.path.abspath(path))
    for folder in reversed(absolute.parents):
        if folder.resolve() == repo.root:
            return absolute.relative_to(folder).as_posix()
    return None


def _learn_secrets_of(config: Config) -> None:
    for subagent in [*config.subagents_and_gate, config.goal_worker]:
        learn_secrets(subagent.env)
        if subagent.agent:
            learn_secrets(subagent.agent.env)


def config_schema() -> dict[str, Any]:
    return json_schema(config_shape(TABLES))
