"""GitLab CI: its variables, and sections in its log."""

import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from ralph_ci.core.masking import mask_values
from ralph_ci.core.results import RunResult
from ralph_ci.git.remote import token_settings
from ralph_ci.hosts.ci import CiHost, Event
from ralph_ci.hosts.payload import commit_or_nothing
from ralph_ci.hosts.request import Forge, Request
from ralph_ci.hosts.sections import sections
from ralph_ci.system import console


class GitLab(CiHost):
    def __init__(self) -> None:
        env = os.environ
        token = env.get("RALPH_CI_TOKEN") or env.get("GITLAB_TOKEN", "")
        self._token = token.strip()
        git_env = token_settings(env.get("CI_SERVER_URL", ""), "oauth2", self._token)
        git_env |= _authority_settings(env, git_env)
        super().__init__(_event(env), git_env)
        index = env.get("CI_NODE_INDEX")
        total = env.get("CI_NODE_TOTAL", "1")
        if index and total != "1":
            self.shard = f"{index}/{total}"

    def announce(self, result: RunResult, folder: Path) -> None:
        now = int(time.time())
        for number, section in enumerate(sections(mask_values(result)), 1):
            start = f"\x1b[0Ksection_start:{now}:ralph_ci_{number}[collapsed=true]\r\x1b[0K{section.title}"
            end = f"\x1b[0Ksection_end:{now}:ralph_ci_{number}\r\x1b[0K"
            console.write_raw(f"{start}\n{console.inert(section.body)}\n{end}\n", sys.stderr)

    def forge(self) -> Forge | None:
        from ralph_ci.hosts.gitlab_api import MergeRequest  # loads httpx, which only `publish` needs

        return MergeRequest(self.event.request, self._token) if self.event.request else None


def _authority_settings(env: Mapping[str, str], git_env: Mapping[str, str]) -> dict[str, str]:
    """One more git setting after those of `git_env`: to trust, for this server, the authority that the runner names."""
    server = env.get("CI_SERVER_URL", "").rstrip("/")
    authority = env.get("CI_SERVER_TLS_CA_FILE", "")
    if not server or not os.path.isfile(authority):
        return {}
    count = int(git_env.get("GIT_CONFIG_COUNT") or env.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": f"http.{server}/.sslCAInfo",
        f"GIT_CONFIG_VALUE_{count}": authority,
    }


def _event(env: Mapping[str, str]) -> Event:
    source = env.get("CI_PIPELINE_SOURCE", "")
    # A child pipeline has another source, but its parent's request variables.
    if source == "merge_request_event" or env.get("CI_MERGE_REQUEST_IID"):
        request = _merge_request(env)
        in_a_train = env.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train"
        return Event("merge" if in_a_train else "pr", request=request, keyless=request.fork)
    default_branch = env.get("CI_DEFAULT_BRANCH", "")
    if source == "push":
        return Event(
            trigger="push",
            branch=_branch(env),
            default_branch=default_branch,
            before=commit_or_nothing(env.get("CI_COMMIT_BEFORE_SHA")),
        )
    return Event("nightly" if source == "schedule" else "manual", _branch(env), default_branch)


def _branch(env: Mapping[str, str]) -> str:
    """Empty for a tag."""
    if env.get("CI_COMMIT_TAG"):
        return ""
    return env.get("CI_COMMIT_BRANCH") or env.get("CI_COMMIT_REF_NAME", "")


def _merge_request(env: Mapping[str, str]) -> Request:
    checked_out = commit_or_nothing(env.get("CI_COMMIT_SHA"))
    source_commit = commit_or_nothing(env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"))
    merge_commit = ""
    if env.get("CI_MERGE_REQUEST_EVENT_TYPE") in ("merged_result", "merge_train"):
        merge_commit = checked_out
    elif not source_commit:
        source_commit = checked_out
    return Request(
        source_branch=env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", ""),
        source_commit=source_commit,
        target_branch=env.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", ""),
        target_commit=commit_or_nothing(env.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")),
        diff_base=commit_or_nothing(env.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")),
        merge_commit=merge_commit,
        fork=_comes_from_a_fork(env),
        title=env.get("CI_MERGE_REQUEST_TITLE", ""),
        text=env.get("CI_MERGE_REQUEST_DESCRIPTION", ""),
        labels=tuple(filter(None, env.get("CI_MERGE_REQUEST_LABELS", "").split(","))),
    )


def _comes_from_a_fork(env: Mapping[str, str]) -> bool:
    for key in ("ID", "PATH"):
        source = env.get(f"CI_MERGE_REQUEST_SOURCE_PROJECT_{key}")
        target = env.get(f"CI_MERGE_REQUEST_PROJECT_{key}")
        if source and target and source != target:
            return True
    return False
