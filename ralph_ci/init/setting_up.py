"""`ralph-ci init`: a first config, and the files that start ralph-ci on a host. Nothing is overwritten."""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ralph_ci.agents.preset import load_preset
from ralph_ci.app.config_loading import TABLES, config_schema, load_config, open_repository
from ralph_ci.config.loader import parse_config
from ralph_ci.config.prompt_files import subagent_file_names
from ralph_ci.core.config import CONFIG_NAMES, Config
from ralph_ci.core.errors import UsageError
from ralph_ci.git.changes import all_files, existing
from ralph_ci.git.repository import Repository
from ralph_ci.git.sources import WorkTreeFiles
from ralph_ci.init import host_files
from ralph_ci.init.config_text import SCHEMA_NAME, config_text
from ralph_ci.init.detection import Detection, detect
from ralph_ci.init.host_files import Origin
from ralph_ci.init.projects import Folder, whole_repository
from ralph_ci.init.proposal import Proposal
from ralph_ci.system.files import write_whole

_NEXT_STEPS = """
init has found these programs, but has run none of them. Next:
  ralph-ci run --all --no-agents   see where the project stands
  ralph-ci baseline                accept today's failures, so that only new ones fail
  ralph-ci install                 check each commit"""


class InitOptions(NamedTuple):
    agent: str | None = None
    github: bool = False
    gitlab: bool = False
    pre_commit: bool = False
    origin: Origin | None = None

    @property
    def has_host(self) -> bool:
        return self.github or self.gitlab or self.pre_commit


def initialise(options: InitOptions, ask_for_agent: Callable[[], str | None]) -> Iterator[str]:
    """Writes the files, and gives the lines that say so as it goes."""
    repo = open_repository()
    if options.origin and not options.has_host:
        raise UsageError("--from is for a host's file. Add --github, --gitlab or --pre-commit.")
    config_name = next((name for name in CONFIG_NAMES if os.path.lexists(repo.root / name)), None)
    if config_name is None:
        agent = options.agent or ask_for_agent()
        yield from _write_config(repo, agent)
        yield from _write_host_files(repo, options, agent)
        yield _NEXT_STEPS
        yield from _offers_of_stop_hooks(repo)
        return
    if not options.has_host:
        raise UsageError(
            f"{config_name} exists, and init overwrites nothing. Edit it, or move it away and run init again."
        )
    yield f"Kept {config_name}."
    yield from _write_host_files(repo, options, options.agent or _configured_agent(repo))


def proposed_config(repo: Repository) -> Config:
    """What `init` would write, with no agent. Nothing is written."""
    detection = _detect(repo, ())
    return parse_config(config_text(detection.proposals, None).encode(), CONFIG_NAMES[0], _NoFiles(), TABLES)


def _detect(repo: Repository, subagent_files: Collection[str]) -> Detection:
    return detect(whole_repository(repo.root, existing(repo, all_files(repo).files)), subagent_files)


class _NoFiles:
    """A prompt file that is named like a proposed subagent would make that one need an agent."""

    def read(self, path: str, limit: int) -> bytes | None:
        return None

    def below(self, folder: str) -> Sequence[str]:
        return ()


def _offers_of_stop_hooks(repo: Repository) -> Iterator[str]:
    for agent in ("cursor", "claude"):
        if (repo.root / f".{agent}").is_dir():
            command = f"ralph-ci install --agent {agent}"
            yield f"  {command:32} check the agent's work each time that it stops"


def _configured_agent(repo: Repository) -> str | None:
    agents = (subagent.agent for subagent in load_config(repo).subagents.values())
    return next((agent.use for agent in agents if agent and agent.use), None)


def _default_branch(repo: Repository) -> str:
    if of_remote := repo.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return of_remote.removeprefix("origin/")
    for name in ("main", "master"):
        if repo.commit_id(f"refs/heads/{name}"):
            return name
    return repo.ask("symbolic-ref", "--short", "HEAD") or "main"


def _write_config(repo: Repository, agent: str | None) -> Iterator[str]:
    own_names = {name for name in subagent_file_names(WorkTreeFiles(repo)) if name.isprintable()}
    detection = _detect(repo, own_names)
    yield _create(repo, CONFIG_NAMES[0], config_text(detection.proposals, agent))
    for proposal in detection.proposals:
        yield from _describe(proposal)
    if detection.left_out:
        yield "Left out:"
    for what, why in detection.left_out:
        yield f"  {what}: {why}"
    yield _create(repo, SCHEMA_NAME, json.dumps(config_schema(), indent=2) + "\n")


def _describe(proposal: Proposal) -> Iterator[str]:
    if proposal.obstacle:
        yield f"  {proposal.name}: left as a comment: first {proposal.obstacle}"
        return
    place = f" (in {proposal.keys['workdir']})" if "workdir" in proposal.keys else ""
    verify = proposal.keys["verify"]
    if isinstance(verify, Mapping):
        yield f"  {proposal.name}{place}: the built-in check, on {', '.join(proposal.paths)}"
    elif isinstance(verify, Sequence) and not isinstance(verify, str):
        yield from (f"  {proposal.name}{place}: {command}" for command in verify)
    else:
        yield f"  {proposal.name}{place}: {verify}"
    for note in proposal.notes:
        yield f"    {note}"


def _write_host_files(repo: Repository, options: InitOptions, agent: str | None) -> Iterator[str]:
    origin = options.origin or host_files.installed_origin()
    preset = load_preset(agent) if agent else None
    texts = {}
    if options.github:
        texts[host_files.GITHUB_FILE] = host_files.github_workflow(origin, preset, _default_branch(repo))
    if options.gitlab:
        texts[host_files.GITLAB_FILE] = host_files.gitlab_pipeline(origin, preset)
    if options.pre_commit:
        texts[host_files.PRE_COMMIT_FILE] = host_files.pre_commit_config(origin, preset)

    for path, text in texts.items():
        was_there = os.path.lexists(repo.root / path)
        yield _create(repo, path, text)
        if was_there:
            yield f"Take from this what it lacks:\n\n{text}"
        if was_there and path == host_files.GITLAB_FILE:
            yield from host_files.gitlab_warnings(Folder(repo.root, "", ()).text(path))
    if texts and origin.name == Origin().name:
        yield f"Replace {origin.name} there by the repository that you get ralph-ci from."
    if preset and (options.github or options.gitlab):
        yield f"Give the pipeline the secret {preset.key_variable}."


def _create(repo: Repository, path: str, text: str) -> str:
    """Writes `path` unless it exists, and says which it was."""
    if os.path.lexists(repo.root / path):
        return f"Kept {path}."
    try:
        write_whole(repo.root / path, text.encode())
    except OSError as error:
        raise UsageError(f"{path} can't be written: {error.strerror}. Mend that, and run init again.") from None
    return f"Wrote {path}."
