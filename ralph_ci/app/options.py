"""From the options of `run` and `plan` to what is judged: trigger, config, files and subagents."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.config_loading import open_repository
from ralph_ci.app.config_trust import trusted_config
from ralph_ci.app.lifecycle import report_folder
from ralph_ci.core.audit import ALLOWING_VARIABLE
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import Config, OnFix, Subagent, Trigger, entry_name
from ralph_ci.core.errors import UsageError
from ralph_ci.core.patterns import Patterns, literal_pattern
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.routing import Router, Shard, parse_shard, share_of
from ralph_ci.git import changes
from ralph_ci.git.repository import Repository
from ralph_ci.hosts import detect_host
from ralph_ci.hosts.base import Host
from ralph_ci.system.environment import outer_depth
from ralph_ci.worktree.run_folders import new_run_id, state_folder

UPDATE_TESTS_LABEL = "ralph-ci:update-tests"


class RunOptions(NamedTuple):
    """The command line of `run`. `plan` has all but the last six."""

    named: tuple[str, ...] = ()
    base: str | None = None
    everything: bool = False
    files: tuple[str, ...] = ()
    staged: bool = False
    hook: str | None = None
    trigger: Trigger | None = None
    config_path: Path | None = None
    config_from: str | None = None
    context: str = ""
    agent: str | None = None
    no_agents: bool = False
    allow_test_changes: bool = False
    update_tests: bool = False
    max_rounds: int | None = None
    tokens: int | None = None
    max_cost: float | None = None
    shard: Shard | None = None
    no_cache: bool = False
    state_dir: Path | None = None
    cross_check: bool = False
    on_fix: OnFix | None = None
    branch: str | None = None
    jobs: int | None = None
    out: Path | None = None
    verbosity: int = 0


def resolve(options: RunOptions, repo: Repository | None = None) -> RunContext:
    _refuse_two_choices_of_files(options)
    repo = repo or open_repository()
    host = detect_host(staged=options.staged, hook=options.hook)
    detected = host.invocation.trigger
    invocation = host.invocation._replace(trigger=options.trigger or detected, detected_trigger=detected)

    config, notices = trusted_config(
        repo, host, options.config_path, from_ref=options.config_from, agent=options.agent, named=options.named
    )
    config = without_own_folders(repo, _with_limits(config, options), options.out, options.state_dir)
    if options.update_tests or host.has_label(UPDATE_TESTS_LABEL):
        config = config._replace(subagents={name: updating_tests(each) for name, each in config.subagents.items()})

    change = changes.visible(_change_set(repo, host, options), config.ignore)
    change = change._replace(notices=(*notices, *change.notices))

    @cache
    def all_files() -> Sequence[str]:
        return changes.visible(changes.all_files(repo), config.ignore).files

    named = [entry_name(name, config.subagents) for name in options.named]
    selections = Router(config, invocation.trigger, named).select(change.files, all_files)
    shard = options.shard or _shard_of_host(host)
    run_id = new_run_id()
    return RunContext(
        repo=repo,
        host=host,
        invocation=invocation,
        config=config,
        change=change,
        named=named,
        selections=share_of(selections, shard) if shard else selections,
        shard=shard,
        run_id=run_id,
        folder=report_folder(repo, run_id, options.out),
        state=state_folder(repo, options.state_dir),
        extra_context=options.context,
        no_agents=options.no_agents,
        use_cache=not options.no_cache,
        allows_test_changes=is_allowed(options.allow_test_changes),
    )


def is_allowed(has_flag: bool) -> bool:
    """Whether a person at this work tree allows changes to tests. A request's label says nothing of that tree."""
    return has_flag or os.environ.get(ALLOWING_VARIABLE) == "1"


def _refuse_two_choices_of_files(options: RunOptions) -> None:
    flags = {"--base": options.base, "--all": options.everything, "--file": options.files, "--staged": options.staged}
    given = [flag for flag, value in flags.items() if value]
    if len(given) > 1:
        raise UsageError(f"{' and '.join(given)} each choose the files. Give only one of them.")


def _shard_of_host(host: Host) -> Shard | None:
    # A nested run does the whole of what its outer shard asks.
    if outer_depth() or not host.shard:
        return None
    try:
        return parse_shard(host.shard)
    except ValueError as error:
        raise UsageError(f"CI_NODE_INDEX and CI_NODE_TOTAL: {error}. Correct them, or give --shard.") from None


def _change_set(repo: Repository, host: Host, options: RunOptions) -> ChangeSet:
    if options.everything:
        return changes.all_files(repo)
    if options.files:
        return changes.named_files(repo, options.files)
    if options.base:
        return host.changes_since(repo, options.base)
    return host.changes(repo)


def updating_tests(subagent: Subagent) -> Subagent:
    """For `--update-tests`. Locked tests stay locked."""
    return subagent._replace(tests="update") if subagent.tests == "guard" else subagent


def _with_limits(config: Config, options: RunOptions) -> Config:
    subagents = config.subagents
    if options.max_rounds:
        subagents = {name: subagent._replace(max_rounds=options.max_rounds) for name, subagent in subagents.items()}
    return config._replace(
        subagents=subagents,
        max_cost=config.max_cost if options.max_cost is None else options.max_cost,
        tokens=options.tokens or config.tokens,
        jobs=options.jobs or config.jobs,
        cross_check=options.cross_check or config.cross_check,
    )


def without_own_folders(repo: Repository, config: Config, *folders: Path | None) -> Config:
    """Makes the config ignore those of `folders` that lie in the work tree: reports and state are never a change."""
    patterns = [f"{literal_pattern(inside)}/" for folder in folders if folder and (inside := repo.relative(folder))]
    if not patterns:
        return config
    return config._replace(ignore=Patterns([*config.ignore.texts, *patterns]), own_folders=tuple(patterns))
