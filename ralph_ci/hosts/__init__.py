"""Where ralph-ci runs: a terminal, a git hook, GitHub Actions or GitLab CI."""

import os

from ralph_ci.hosts.base import Host, OtherCi
from ralph_ci.hosts.hooks import CommitHook, PushHook


def detect_host(*, staged: bool = False, hook: str | None = None) -> Host:
    """`hook` is "pre-commit" or "pre-push". A hook, and `staged`, win over a CI system's variables."""
    if hook == "pre-push":
        return PushHook()
    if hook or staged:
        # Git names the index to every pre-commit hook, so a hand-written one with `--staged` is known too.
        return CommitHook(in_hook=bool(hook) or "GIT_INDEX_FILE" in os.environ)
    # A hook never loads these.
    if _is_set("GITHUB_ACTIONS"):
        from ralph_ci.hosts.github import GitHub

        return GitHub()
    if _is_set("GITLAB_CI"):
        from ralph_ci.hosts.gitlab import GitLab

        return GitLab()
    return OtherCi() if _is_set("CI") else Host()


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false")
