"""GitHub Actions: its variables, log and API."""

import os
from pathlib import Path

from ralph_ci.core.errors import RalphError
from ralph_ci.core.results import RunResult
from ralph_ci.hosts import github_log
from ralph_ci.hosts.base import Host
from ralph_ci.hosts.ci import CiHost
from ralph_ci.hosts.forge import Forge
from ralph_ci.hosts.github_event import event_of, read_payload
from ralph_ci.hosts.request import Request
from ralph_ci.workspace.remote import token_settings


class GitHub(CiHost):
    def __init__(self) -> None:
        env = os.environ
        self._payload, self._problem = read_payload(env.get("GITHUB_EVENT_PATH", ""))
        self._token = (env.get("RALPH_CI_TOKEN") or env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or "").strip()
        credentials = token_settings(env.get("GITHUB_SERVER_URL", "https://github.com"), "x-access-token", self._token)
        super().__init__(event_of(self._payload, self._problem), credentials)

    def announce(self, result: RunResult, folder: Path) -> None:
        github_log.announce(result, folder)

    def request(self) -> Request | None:
        if "workflow_run" not in self._payload and not self._problem:
            return super().request()
        forge = self.forge()
        if not forge:
            return None
        return forge.request

    def forge(self) -> Forge | None:
        from ralph_ci.hosts.github_api import find_pull_request  # with it comes httpx

        if self._problem:
            raise RalphError(self._problem)
        return find_pull_request(self._payload, self._token)


def host() -> Host:
    return GitHub()
