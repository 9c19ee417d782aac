"""Picks from the config what the guards need to know."""

from collections.abc import Iterable, Iterator

from ralph_ci.core.config import Config, Subagent, command_text
from ralph_ci.core.guard import ConfiguredCommand, GuardPolicy


def policy_for(config: Config, subagent: Subagent, batch: frozenset[str] | None = None) -> GuardPolicy:
    """The policy for the edits of `subagent`. With `batch`, edits are allowed in those files only."""
    # One subagent may not edit what judges another.
    subagents = [subagent, *all_subagents(config)]
    commands: list[ConfiguredCommand] = []
    for owner in subagents:
        commands.extend(_commands_of(owner))
    return GuardPolicy(
        tests=subagent.tests,
        write=subagent.write,
        batch=batch,
        workdir=subagent.workdir,
        test_paths=config.test_paths,
        protect=config.protect,
        config_path=config.path,
        documents=documents_of(subagents),
        commands=tuple(dict.fromkeys(commands)),
        own_checks=tuple(command_text(check.run) for check in subagent.verify if check.run),
    )


def all_subagents(config: Config) -> list[Subagent]:
    """The configured subagents, the one that works on goals, and the last gate."""
    subagents = [*config.subagents.values(), config.goal_worker]
    if config.gate:
        subagents.append(config.gate)
    return subagents


def documents_of(subagents: Iterable[Subagent]) -> tuple[str, ...]:
    """The paths of their prompt and context files, sorted."""
    paths = set()
    for subagent in subagents:
        if subagent.prompt_file:
            paths.add(subagent.prompt_file)
        paths.update(document.path for document in subagent.context if document.path)
        for rule in subagent.file_rules:
            paths.update(document.path for document in rule.documents)
    return tuple(sorted(paths))


def _commands_of(subagent: Subagent) -> Iterator[ConfiguredCommand]:
    """No guard judges what `fix` writes, so its scripts are protected too. A `service` is the thing under test."""
    for command in subagent.fix:
        yield ConfiguredCommand(command_text(command), subagent.workdir)
    if subagent.agent and subagent.agent.command:
        yield ConfiguredCommand(command_text(subagent.agent.command), subagent.workdir)
    for check in subagent.verify:
        if check.run:
            yield ConfiguredCommand(command_text(check.run), subagent.workdir, is_check=True)
        elif urls_command := check.settings.get("urls_command"):
            yield ConfiguredCommand(command_text(urls_command), subagent.workdir)
