"""Finding the repository and reading its config."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ralph_ci import agents, checks
from ralph_ci.config.document import MAX_BYTES
from ralph_ci.config.keys import Tables, config_shape
from ralph_ci.config.loader import parse_config
from ralph_ci.core.config import CONFIG_NAMES, Config
from ralph_ci.core.errors import UsageError
from ralph_ci.system.masking import learn_secrets
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.sources import CommitFiles, WorkTreeFiles, read_start

TABLES = Tables(agents.PRESET_NAMES, agents.HIDDEN_INSTRUCTIONS, checks.BUILTIN_NAMES, checks.settings_of)


def open_repository() -> Repository:
    try:
        return Repository(Path.cwd())
    except FileNotFoundError:
        raise UsageError("The current folder no longer exists. Change into the repository again.") from None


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
    files: CommitFiles | WorkTreeFiles = WorkTreeFiles(repo)
    if commit:
        files = CommitFiles(repo, commit)
    inside = None
    if path:
        inside = repo.relative(path)
    if path and inside is None:
        found = {str(path): read_start(path, MAX_BYTES + 1)}
    else:
        found = {name: files.read(name, MAX_BYTES + 1) for name in ([inside] if inside else CONFIG_NAMES)}
    present = [(name, raw) for name, raw in found.items() if raw is not None]
    if not present:
        if commit:
            where = f"commit {commit[:12]}"
        else:
            where = str(repo.root)
        raise NoConfig(f"There is no {next(iter(found))} in {where}. `ralph-ci init` writes a first one.")
    if len(present) > 1:
        raise UsageError(f"Both {' and '.join(CONFIG_NAMES)} exist. Delete one, so that it is clear which counts.")
    name, raw = present[0]
    config = parse_config(raw, name, files, TABLES, agent=agent, named=named)._replace(ref=commit)
    _learn_secrets_of(config)
    return config


def _learn_secrets_of(config: Config) -> None:
    for subagent in filter(None, [*config.subagents.values(), config.gate, config.goal_worker]):
        learn_secrets(subagent.env)
        if subagent.agent:
            learn_secrets(subagent.agent.env)


def config_schema() -> dict[str, Any]:
    from ralph_ci.config.schema import json_schema

    return json_schema(config_shape(TABLES))
