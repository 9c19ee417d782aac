"""Where ralph-ci runs: a terminal, a git hook, GitHub Actions or GitLab CI."""

import os
from importlib import import_module

from ralph_ci.hosts.base import Host
from ralph_ci.hosts.hooks import CommitHook, PushHook

CI_HOSTS = {"GITHUB_ACTIONS": "github", "GITLAB_CI": "gitlab", "CI": "other_ci"}
"""The variable that gives a CI system away, and its module, which has a function `host`. The first that fits wins."""


def detect_host(*, staged: bool = False, hook: str | None = None) -> Host:
    """`hook` is "pre-commit" or "pre-push". A hook, and `staged`, win over a CI system's variables."""
    if hook == "pre-push":
        return PushHook()
    if hook or staged:
        # Git names the index to every pre-commit hook, so a hand-written one with `--staged` is known too.
        return CommitHook(in_hook=bool(hook) or "GIT_INDEX_FILE" in os.environ)
    for variable, module in CI_HOSTS.items():
        if os.environ.get(variable, "").lower() not in ("", "0", "false"):
            ci_host: Host = import_module(f"{__name__}.{module}").host()
            return ci_host
    return Host()
