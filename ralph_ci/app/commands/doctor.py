"""`ralph-ci doctor`: what would keep a run from its verdict, found without running any check."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ralph_ci.agents.health import examine_preset, try_live
from ralph_ci.app.sandboxing import examine_sandbox, runner_for
from ralph_ci.core.config import CommandLine, Config, Subagent
from ralph_ci.core.findings import Diagnosis
from ralph_ci.core.runner import Runner
from ralph_ci.core.text import counted, some_paths
from ralph_ci.git.changes import all_files, visible
from ralph_ci.git.repository import Repository
from ralph_ci.system.environment import child_environment
from ralph_ci.system.programs import find_program, programs_in
from ralph_ci.system.signals import deferred_signals

LOWEST_GIT = (2, 31)
"""Older ones ignore settings in the environment, which is how a token reaches git."""
_GIT_THAT_MERGES = (2, 38)


def examine_git(repo: Repository) -> Diagnosis:
    banner = repo.ask("--version") or "git"
    text = f"{banner}, in {repo.root}"
    numbers = re.search(r"(\d+)\.(\d+)", banner)
    if numbers is None:
        return Diagnosis("warning", f"{text}: its version is unknown, and ralph-ci needs 2.31 or newer.")
    version = (int(numbers[1]), int(numbers[2]))
    if version < LOWEST_GIT:
        return Diagnosis("problem", f"{text}: ralph-ci needs 2.31 or newer, or no token reaches the host. Upgrade git.")
    if version < _GIT_THAT_MERGES:
        needs = "Pushing fixes from a merge commit, adding to a --branch and merging a goal need 2.38."
        return Diagnosis("warning", f"{text}. {needs}")
    return Diagnosis("ok", text)


def examine(repo: Repository, config: Config, agent_hooks: Iterable[Diagnosis], *, live: bool) -> Iterator[Diagnosis]:
    """`agent_hooks` is what the stop hook says of itself. With `live`, it makes one paid call to each agent."""
    with deferred_signals():
        yield from _config_and_rules(repo, config)
        yield from _programs(repo, config.subagents_and_gate)
        yield from agent_hooks
        sandbox = examine_sandbox(repo, config)
        if sandbox.level != "problem":
            everyone = [*config.subagents_and_gate, config.goal_worker]
            yield from _agents(repo, runner_for(repo, config), everyone, live)
        yield sandbox


def has_agents(config: Config) -> bool:
    return any(subagent.agent for subagent in [*config.subagents.values(), config.goal_worker])


def _config_and_rules(repo: Repository, config: Config) -> Iterator[Diagnosis]:
    sizes = f"{counted(len(config.rules), 'rule')}, {counted(len(config.subagents), 'subagent')}"
    yield Diagnosis("ok", f"{config.path} is valid: {sizes}")
    files = visible(all_files(repo), config.ignore).files
    for rule in config.rules:
        place = f"{config.path}:{rule.line}"
        matched = rule.paths.select(files)
        if not matched:
            step = "Patterns are written as in .gitignore, from the root."
            yield Diagnosis("warning", f"{place}: `{' '.join(rule.paths.texts)}` matches no file. {step}")
        elif len(rule.exclude.select(matched)) == len(matched):
            yield Diagnosis("warning", f"{place}: the rule matches no file, since `exclude` takes them all.")


def _programs(repo: Repository, subagents: Sequence[Subagent]) -> Iterator[Diagnosis]:
    """Each program once, with the subagents that need it."""
    users: dict[Diagnosis, dict[str, None]] = {}
    for subagent in subagents:
        folder = repo.root / subagent.workdir
        env = _environment(subagent, for_agent=False)
        for command in _commands(subagent):
            for diagnosis in _programs_of(command, folder, env):
                users.setdefault(diagnosis, {})[subagent.name] = None
    for diagnosis, names in users.items():
        yield diagnosis._replace(text=f"{diagnosis.text} (for {some_paths(list(names))})")


def _commands(subagent: Subagent) -> Iterator[CommandLine]:
    yield from subagent.fix
    for check in subagent.verify:
        if check.run:
            yield check.run
    if subagent.service:
        yield subagent.service.run


def _programs_of(command: CommandLine, folder: Path, env: dict[str, str]) -> Iterator[Diagnosis]:
    if not folder.is_dir():
        yield Diagnosis("problem", f"The folder {folder} does not exist. Correct `workdir`")
        return
    for position, name in enumerate(programs_in(command)):
        if found := find_program(name, folder, env):
            yield Diagnosis("ok", f"{name} at {found}")
            continue
        if "/" not in name:
            text = f"`{name}` is not on PATH. Install it"
        elif os.path.isfile(folder / name):
            text = f"`{name}` is not executable. Run chmod +x on it"
        else:
            text = f"`{name}` does not exist. Correct its path"
        # An earlier part of the command may make a later program, or do without it.
        yield Diagnosis("warning" if position else "problem", text)


def _agents(repo: Repository, runner: Runner, everyone: Sequence[Subagent], live: bool) -> Iterator[Diagnosis]:
    shown: set[Diagnosis] = set()
    first_user_of_each = {repr(subagent.agent): subagent for subagent in reversed(everyone)}
    for subagent in first_user_of_each.values():
        spec = subagent.agent
        if spec is None:
            continue
        folder = repo.root / subagent.workdir
        env = _environment(subagent, for_agent=True)
        if spec.command is None:
            found = list(examine_preset(runner, spec, repo.root, env))
        else:
            programs = _programs_of(spec.command, folder, {**env, **spec.env})
            found = [program._replace(text=f"{program.text} (the agent's command)") for program in programs]
        yield from (diagnosis for diagnosis in found if diagnosis not in shown)
        shown.update(found)
        if live and all(diagnosis.level != "problem" for diagnosis in found):
            yield try_live(runner, spec, repo.root, folder, env)


def _environment(subagent: Subagent, *, for_agent: bool) -> dict[str, str]:
    return {**child_environment(for_agent=for_agent, pass_env=subagent.pass_env), **subagent.env}
