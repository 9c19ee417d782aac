"""Which config judges a change. In a request it is the target branch's, so that a change can't edit its own rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.config_loading import NoConfig, load_config
from ralph_ci.core.config import Config
from ralph_ci.core.errors import UsageError
from ralph_ci.core.text import one_line
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.base import Host


class ConfigChoice(NamedTuple):
    """What the command line says about the config."""

    path: Path | None = None
    from_ref: str | None = None
    agent: str | None = None
    named: Sequence[str] = ()


class TrustedConfig(NamedTuple):
    config: Config
    notices: Sequence[str] = ()


def trusted_config(repo: Repository, host: Host, choice: ConfigChoice) -> TrustedConfig:
    def load(commit: str | None, named: Sequence[str] = ()) -> Config:
        return load_config(repo, choice.path, commit=commit, agent=choice.agent, named=named)

    commit = _trusted_commit(repo, host, choice.from_ref)
    if commit is None:
        return TrustedConfig(load(None, choice.named), host.notices)

    # A change that breaks its own config is refused, though another one judges it.
    try:
        own: Config | None = load(None)
    except NoConfig:
        own = None

    try:
        trusted = load(commit)
    except UsageError as error:
        why = one_line(str(error).partition(" `ralph-ci init`")[0], 200)
        if choice.from_ref:
            step = "Mend it there, or leave out --config-from."
            raise UsageError(f"--config-from: `{choice.from_ref}` has no valid config: {why} {step}") from None
        # Or the request that adds the first config, or mends a broken one, could never be green.
        notice = f"This change's own config judges it, since {commit[:12]} has no valid one: {why}"
        return TrustedConfig(load(None, choice.named), [notice])

    notices = []
    if own is None or own.digest != trusted.digest or own.baseline != trusted.baseline:
        notices.append(
            f"Config, prompts and baseline come from {commit[:12]}; this change's own take effect once it is merged."
        )
    if choice.named:
        trusted = load(commit, choice.named)
    return TrustedConfig(trusted, notices)


def _trusted_commit(repo: Repository, host: Host, from_ref: str | None) -> str | None:
    """None where the work tree's config counts."""
    if from_ref is None:
        return host.config_ref(repo)
    commit = repo.commit_id(from_ref)
    if commit is None:
        raise UsageError(f"--config-from: git knows no commit `{from_ref}`. Check the name, or fetch it.")
    return commit
