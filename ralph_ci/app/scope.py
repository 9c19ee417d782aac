"""From the options that `run` and `plan` share to what is judged: occasion, config, files and subagents."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.config_loading import NoConfig, load_config, open_repository
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.config import Config, Trigger
from ralph_ci.core.errors import UsageError
from ralph_ci.core.patterns import Patterns, literal_pattern
from ralph_ci.core.text import one_line
from ralph_ci.engine.routing import Router, Selection, Shard, parse_shard, share_of
from ralph_ci.hosts import detect_host
from ralph_ci.hosts.base import Host
from ralph_ci.system.nesting import outer_depth
from ralph_ci.workspace import changes
from ralph_ci.workspace.git import Repository


class ScopeOptions(NamedTuple):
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
    max_rounds: int | None = None
    tokens: int | None = None
    shard: Shard | None = None
    no_cache: bool = False
    state_dir: Path | None = None
    output_format: str = "text"


class Scope(NamedTuple):
    repo: Repository
    host: Host
    invocation: Invocation
    config: Config
    change: ChangeSet
    router: Router
    selections: Sequence[Selection]
    shard: Shard | None


def resolve_scope(options: ScopeOptions, out: Path | None = None) -> Scope:
    chosen = {"--base": options.base, "--all": options.everything, "--file": options.files, "--staged": options.staged}
    if len(given := [flag for flag, value in chosen.items() if value]) > 1:
        raise UsageError(f"{' and '.join(given)} each choose the files. Give only one of them.")
    repo = open_repository()
    host = detect_host(staged=options.staged, hook=options.hook)
    config, notices = trusted_config(repo, host, options)
    config = without_own_folders(repo, _with_limits(config, options), out, options.state_dir)
    change = changes.visible(_change_set(repo, host, options), config.ignore)
    change = change._replace(notices=(*notices, *change.notices))
    invocation = host.invocation._replace(trigger=options.trigger or host.invocation.trigger)
    router = Router(config, invocation.trigger, options.named)
    selections = router.select(
        change.files, cache(lambda: changes.visible(changes.all_files(repo), config.ignore).files)
    )
    shard = options.shard or (parse_shard(host.shard) if host.shard and not outer_depth() else None)
    return Scope(
        repo, host, invocation, config, change, router, share_of(selections, shard) if shard else selections, shard
    )


def _change_set(repo: Repository, host: Host, options: ScopeOptions) -> ChangeSet:
    if options.everything:
        return changes.all_files(repo)
    if options.files:
        return changes.named_files(repo, options.files)
    if options.base:
        return host.changes_since(repo, options.base)
    return host.changes(repo)


def trusted_config(repo: Repository, host: Host, options: ScopeOptions) -> tuple[Config, Sequence[str]]:
    """In a request, the target branch's config, so that a change can't edit the rules that judge it."""

    def load(commit: str | None, named: Sequence[str] = options.named) -> Config:
        return load_config(repo, options.config_path, commit=commit, agent=options.agent, named=named)

    if options.config_from:
        commit = repo.commit_id(options.config_from)
    else:
        commit = host.config_ref(repo)
    if commit is None and options.config_from:
        raise UsageError(f"--config-from: git knows no commit `{options.config_from}`. Check the name, or fetch it.")
    if commit is None:
        return load(None), host.notices
    try:
        own: Config | None = load(None, ())
    except NoConfig:
        own = None
    try:
        trusted = load(commit, ())
    except UsageError as error:
        why = one_line(str(error).partition(" `ralph-ci init`")[0], 200)
        return load(None), [f"This change's own config judges it, since {commit[:12]} has no valid one: {why}"]
    differs = own is None or (own.digest, own.baseline) != (trusted.digest, trusted.baseline)
    notice = f"Config, prompts and baseline come from {commit[:12]}; this change's own take effect once it is merged."
    return load(commit) if options.named else trusted, [notice] * differs


def _with_limits(config: Config, options: ScopeOptions) -> Config:
    if options.max_rounds:
        bounded = {name: one._replace(max_rounds=options.max_rounds) for name, one in config.subagents.items()}
        config = config._replace(subagents=bounded)
    return config._replace(tokens=options.tokens or config.tokens)


def without_own_folders(repo: Repository, config: Config, *folders: Path | None) -> Config:
    """Reports and state are never a change."""
    own = tuple(literal_pattern(inside) + "/" for folder in folders if folder and (inside := repo.relative(folder)))
    if own:
        return config._replace(ignore=Patterns(config.ignore.texts + own), own_folders=own)
    return config
