"""GitLab CI: its variables, and sections in its log."""

import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from ralph_ci.core.results import RunResult
from ralph_ci.hosts.base import Host
from ralph_ci.hosts.ci import CiHost, Event
from ralph_ci.hosts.forge import Forge
from ralph_ci.hosts.payload import commit_or_nothing
from ralph_ci.hosts.request import Request
from ralph_ci.hosts.sections import sections
from ralph_ci.system import console
from ralph_ci.workspace.remote import token_settings


class GitLab(CiHost):
    def __init__(self) -> None:
        env = os.environ
        self._token = (env.get("RALPH_CI_TOKEN") or env.get("GITLAB_TOKEN") or "").strip()
        super().__init__(_event(env), token_settings(env.get("CI_SERVER_URL", ""), "oauth2", self._token))
        index = env.get("CI_NODE_INDEX")
        total = env.get("CI_NODE_TOTAL", "1")
        self.shard = None
        if index and total != "1":
            self.shard = f"{index}/{total}"

    def announce(self, result: RunResult, folder: Path) -> None:
        now = int(time.time())
        for number, section in enumerate(sections(result), 1):
            start = f"\x1b[0Ksection_start:{now}:ralph_ci_{number}[collapsed=true]\r\x1b[0K{section.title}"
            end = f"\x1b[0Ksection_end:{now}:ralph_ci_{number}\r\x1b[0K"
            console.write_raw(f"{start}\n{console.inert(section.body)}\n{end}\n", sys.stderr)

    def forge(self) -> Forge | None:
        from ralph_ci.hosts.gitlab_api import MergeRequest  # with it comes httpx

        if not self.event.request:
            return None
        return MergeRequest(self.event.request, self._token)


def host() -> Host:
    return GitLab()


def _event(env: Mapping[str, str]) -> Event:
    source = env.get("CI_PIPELINE_SOURCE", "")
    # A child pipeline has another source, but its parent's request variables.
    if source == "merge_request_event" or env.get("CI_MERGE_REQUEST_IID"):
        request = _merge_request(env)
        in_train = env.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train"
        return Event("merge" if in_train else "pr", request=request, keyless=request.fork)
    if env.get("CI_COMMIT_TAG"):
        branch = ""
    else:
        branch = env.get("CI_COMMIT_BRANCH") or env.get("CI_COMMIT_REF_NAME", "")
    if source == "push":
        before = commit_or_nothing(env.get("CI_COMMIT_BEFORE_SHA"))
        return Event("push", branch, env.get("CI_DEFAULT_BRANCH", ""), before)
    return Event("nightly" if source == "schedule" else "manual", branch)


def _merge_request(env: Mapping[str, str]) -> Request:
    def about(name: str) -> str:
        return env.get(f"CI_MERGE_REQUEST_{name}", "")

    commit = commit_or_nothing(env.get("CI_COMMIT_SHA"))
    merged = about("EVENT_TYPE") in ("merged_result", "merge_train")
    projects = ((about(f"SOURCE_PROJECT_{key}"), about(f"PROJECT_{key}")) for key in ("ID", "PATH"))
    return Request(
        source_branch=about("SOURCE_BRANCH_NAME"),
        source_commit=commit_or_nothing(about("SOURCE_BRANCH_SHA")) or ("" if merged else commit),
        target_branch=about("TARGET_BRANCH_NAME"),
        target_commit=commit_or_nothing(about("TARGET_BRANCH_SHA")),
        diff_base=commit_or_nothing(about("DIFF_BASE_SHA")),
        merge_commit=commit if merged else "",
        fork=any(source and target and source != target for source, target in projects),
    )
