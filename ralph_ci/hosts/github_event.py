"""GitHub's event file."""

import json
import os
from pathlib import Path
from typing import Any

from ralph_ci.hosts.ci import Event
from ralph_ci.hosts.payload import commit_or_nothing, field
from ralph_ci.hosts.request import Request

_DEPENDABOT = "dependabot[bot]"


def request_of(pull: object) -> Request:
    """From a pull request as the event file and the API give it."""
    return Request(
        source_branch=field(pull, "head.ref"),
        source_commit=commit_or_nothing(field(pull, "head.sha")),
        target_branch=field(pull, "base.ref") or os.environ.get("GITHUB_BASE_REF", ""),
        target_commit=commit_or_nothing(field(pull, "base.sha")),
        # `head.repo.fork` is also true within a repository that is itself a fork; and a deleted fork is null.
        fork=field(pull, "head.repo.full_name") != field(pull, "base.repo.full_name"),
    )


def read_payload(path: str) -> tuple[dict[str, Any], str]:
    """The event, or why it can't be had."""
    try:
        payload = json.loads(Path(path).read_bytes())
        if isinstance(payload, dict):
            return payload, ""
        cause = "it holds no JSON object"
    except OSError as error:
        cause = "the variable is not set"
        if path:
            cause = f"{error.strerror}"
    except (ValueError, RecursionError) as error:
        cause = f"it is not JSON ({error})"
    return {}, f"The event file (GITHUB_EVENT_PATH={path}) can't be read: {cause}."


def event_of(payload: dict[str, Any], problem: str) -> Event:
    name = os.environ.get("GITHUB_EVENT_NAME", "")
    if name.startswith("pull_request"):
        return _pull_request_event(name, payload.get("pull_request"), problem)
    if name == "merge_group":
        head, base = (commit_or_nothing(field(payload, f"merge_group.{end}_sha")) for end in ("head", "base"))
        target = field(payload, "merge_group.base_ref").removeprefix("refs/heads/")
        return Event("merge", request=Request("", head, target, target_commit=base, diff_base=base), problem=problem)
    ref = (name == "push" and field(payload, "ref")) or os.environ.get("GITHUB_REF", "")
    branch = ""
    if ref.startswith("refs/heads/"):
        branch = ref.removeprefix("refs/heads/")
    if name == "push":
        before = commit_or_nothing(payload.get("before"))
        return Event("push", branch, field(payload, "repository.default_branch"), before, problem=problem)
    return Event("nightly" if name == "schedule" else "manual", branch)


def _pull_request_event(name: str, pull: object, problem: str) -> Event:
    request = request_of(pull)
    commit = commit_or_nothing(os.environ.get("GITHUB_SHA"))
    if not request.source_commit:
        problem = problem or "The event file describes no pull request."
    elif name == "pull_request_target":
        request = request._replace(unrelated_commit=commit)
    else:
        request = request._replace(merge_commit=commit)
    by_dependabot = _DEPENDABOT in (os.environ.get("GITHUB_ACTOR"), field(pull, "user.login"))
    return Event("pr", request=request, keyless=request.fork or by_dependabot, problem=problem)
