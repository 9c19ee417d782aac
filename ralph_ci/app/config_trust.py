"""Which config judges a change. In a request it is the target branch's, so that a change can't edit its own rules."""

from collections.abc import Sequence
from pathlib import Path

from ralph_ci.app.config_loading import NoConfig, load_config
from ralph_ci.core.config import Config
from ralph_ci.core.errors import UsageError
from ralph_ci.core.text import one_line
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.base import Host


def trusted_config(
    repo: Repository,
    host: Host,
    path: Path | None,
    *,
    from_ref: str | None = None,
    agent: str | None = None,
    named: Sequence[str] = (),
) -> tuple[Config, Sequence[str]]:
    """The config, and the notices about where it comes from."""

    def load(commit: str | None, named: Sequence[str] = ()) -> Config:
        return load_config(repo, path, commit=commit, agent=agent, named=named)

    commit = _trusted_commit(repo, host, from_ref)
    if commit is None:
        return load(None, named), ()

    # A change that breaks its own config is refused, though another one judges it.
    try:
        own: Config | None = load(None)
    except NoConfig:
        own = None

    try:
        trusted = load(commit)
    except UsageError as error:
        why = one_line(error.cause, 200)
        if from_ref:
            step = "Mend it there, or leave out --config-from."
            raise UsageError(f"--config-from: `{from_ref}` has no valid config: {why} {step}") from None
        # Or the request that adds the first config, or mends a broken one, could never be green.
        notice = f"This change's own config judges it, since {commit[:12]} has no valid one: {why}"
        target_fault = "" if isinstance(error, NoConfig) else why
        return load(None, named)._replace(target_fault=target_fault), [notice]

    notices = []
    if own is None or own.digest != trusted.digest or own.baseline != trusted.baseline:
        notices.append(
            f"Config, prompts and baseline come from {commit[:12]}; this change's own take effect once it is merged."
        )
    if named:
        trusted = load(commit, named)
    return trusted, notices


def _trusted_commit(repo: Repository, host: Host, from_ref: str | None) -> str | None:
    """None where the work tree's config counts."""
    if from_ref is None:
        return host.config_ref(repo)
    commit = repo.commit_id(from_ref)
    if commit is None:
        raise UsageError(f"--config-from: git knows no commit `{from_ref}`. Check the name, or fetch it.")
    return commit
