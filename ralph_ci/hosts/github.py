"""GitHub Actions as a host."""

import os
from pathlib import Path

from ralph_ci.core.errors import RalphError
from ralph_ci.core.results import RunResult
from ralph_ci.git.remote import token_settings
from ralph_ci.hosts import github_log
from ralph_ci.hosts.ci import CiHost
from ralph_ci.hosts.github_event import event_of, read_payload
from ralph_ci.hosts.request import Forge, Request


class GitHub(CiHost):
    def __init__(self) -> None:
        env = os.environ
        self._payload, self._problem = read_payload(env.get("GITHUB_EVENT_PATH", ""))
        token = env.get("RALPH_CI_TOKEN") or env.get("GITHUB_TOKEN") or env.get("GH_TOKEN", "")
        self._token = token.strip()
        server = env.get("GITHUB_SERVER_URL", "https://github.com")
        git_env = token_settings(server, "x-access-token", self._token)
        super().__init__(event_of(self._payload, self._problem), git_env)

    def announce(self, result: RunResult, folder: Path) -> None:
        github_log.announce(result, folder)

    def request(self) -> Request | None:
        if "workflow_run" not in self._payload and not self._problem:
            return super().request()
        # Only the API knows which request a `workflow_run` belongs to.
        forge = self.forge()
        return forge.request if forge else None

    def forge(self) -> Forge | None:
        from ralph_ci.hosts.github_api import find_pull_request  # loads httpx, which only `publish` needs

        if self._problem:
            raise RalphError(self._problem)
        return find_pull_request(self._payload, self._token)
