"""`ralph-ci doctor`."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import click

from ralph_ci.agents.health import examine_preset, try_live
from ralph_ci.app.config_loading import load_config, open_repository
from ralph_ci.checks.baseline import Baseline
from ralph_ci.cli.common import agent_option, config_option
from ralph_ci.core.config import Command, Config, Subagent
from ralph_ci.core.diagnosis import Diagnosis
from ralph_ci.core.errors import RED
from ralph_ci.core.text import counted, some_paths
from ralph_ci.system.console import show
from ralph_ci.system.environment import child_environment
from ralph_ci.system.masking import mask
from ralph_ci.system.programs import find_program, programs_in
from ralph_ci.system.signals import deferred_signals
from ralph_ci.workspace.changes import all_files, visible
from ralph_ci.workspace.git import Repository


@click.command("doctor")
@config_option
@agent_option
@click.option("--live", is_flag=True, help="Also make one tiny, paid call to each agent.")
def command(config_path: Path | None, agent: str | None, live: bool) -> int:
    """Check git, the config, its agents, the programs of its commands, and that each rule matches a file.

    Exits 1 on a problem, and 0 where there are only warnings. It runs no check and changes no file.

    \b
    Examples:
      ralph-ci doctor
      ralph-ci doctor --live --agent codex
    """
    repo = open_repository()
    levels: Counter[str] = Counter()
    _show(Diagnosis("ok", f"{repo.ask('--version')}, in {repo.root}"))
    config = load_config(repo, config_path, agent=agent)
    Baseline(config.baseline)
    subagents = [*config.subagents.values(), *filter(None, [config.gate])]
    everyone = [*subagents, config.goal_worker]
    with deferred_signals():
        for diagnosis in chain(
            _config_and_rules(repo, config), _programs(repo, subagents), _agents(repo, everyone, live)
        ):
            levels[diagnosis.level] += 1
            _show(diagnosis._replace(text=mask(diagnosis.text)))
    hint = " Only --live tells whether a key works."
    if live or not any(subagent.agent for subagent in everyone):
        hint = ""
    show(f"\n{counted(levels['problem'], 'problem')}, {counted(levels['warning'], 'warning')}.{hint}")
    if not levels["problem"]:
        return 0
    return RED


def _show(diagnosis: Diagnosis) -> None:
    show(f"{diagnosis.level:<8} {diagnosis.text}")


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
    users: dict[Diagnosis, dict[str, None]] = {}
    for subagent in subagents:
        folder = repo.root / subagent.workdir
        env = _environment(subagent, for_agent=False)
        checks = (check.run for check in subagent.verify)
        for one in filter(None, [*subagent.fix, *checks, subagent.service and subagent.service.run]):
            for diagnosis in _programs_of(one, folder, env):
                users.setdefault(diagnosis, {})[subagent.name] = None
    for diagnosis, names in users.items():
        yield diagnosis._replace(text=f"{diagnosis.text} (for {some_paths(list(names))})")


def _programs_of(command: Command, folder: Path, env: dict[str, str]) -> Iterator[Diagnosis]:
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


def _agents(repo: Repository, everyone: Sequence[Subagent], live: bool) -> Iterator[Diagnosis]:
    shown: set[Diagnosis] = set()
    for subagent in {repr(subagent.agent): subagent for subagent in reversed(everyone)}.values():
        if (spec := subagent.agent) is None:
            continue
        folder = repo.root / subagent.workdir
        env = _environment(subagent, for_agent=True)
        if spec.command is None:
            found = list(examine_preset(spec, repo.root, env))
        else:
            programs = _programs_of(spec.command, folder, {**env, **spec.env})
            found = [program._replace(text=f"{program.text} (the agent's command)") for program in programs]
        yield from (diagnosis for diagnosis in found if diagnosis not in shown)
        shown.update(found)
        if live and all(diagnosis.level != "problem" for diagnosis in found):
            yield try_live(spec, repo.root, folder, env)


def _environment(subagent: Subagent, *, for_agent: bool) -> dict[str, str]:
    return {**child_environment(for_agent=for_agent, pass_env=subagent.pass_env), **subagent.env}
