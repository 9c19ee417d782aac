"""What started a job of GitHub Actions, from its event file and variables."""

import json
import os
from pathlib import Path
from typing import Any

from ralph_ci.hosts.ci import Event
from ralph_ci.hosts.payload import commit_or_nothing, field
from ralph_ci.hosts.request import Request

_DEPENDABOT = "dependabot[bot]"
_MOST_COMMITS_REBASED = 100
"""GitHub's limit, which stands in where an event gives no count."""


def read_payload(path: str) -> tuple[dict[str, Any], str]:
    """The event file's content, and a sentence that says why where it can't be had."""
    try:
        payload = json.loads(Path(path).read_bytes())
        if isinstance(payload, dict):
            return payload, ""
        cause = "it holds no JSON object"
    except OSError as error:
        cause = f"{error.strerror}" if path else "the variable is not set"
    except (ValueError, RecursionError) as error:
        cause = f"it is not JSON ({error})"
    return {}, f"The event file (GITHUB_EVENT_PATH={path}) can't be read: {cause}."


def event_of(payload: dict[str, Any], problem: str) -> Event:
    name = os.environ.get("GITHUB_EVENT_NAME", "")
    if name.startswith("pull_request"):
        return _pull_request_event(name, payload.get("pull_request"), problem)._replace(
            fresh_labels=_fresh_labels(payload)
        )
    if name == "merge_group":
        return _merge_queue_event(payload.get("merge_group"), problem)
    ref = os.environ.get("GITHUB_REF", "")
    default_branch = field(payload, "repository.default_branch")
    if name == "push":
        return Event(
            trigger="push",
            branch=_branch_of(field(payload, "ref") or ref),
            default_branch=default_branch,
            before=commit_or_nothing(payload.get("before")),
            problem=problem,
        )
    if name == "schedule":
        # GitHub runs schedules on no other branch.
        return Event("nightly", _branch_of(ref), default_branch or _branch_of(ref))
    if name == "workflow_dispatch":
        return Event("manual", _branch_of(ref), default_branch)
    # Other events, such as `workflow_run`, name the default branch even where they run a request's code.
    return Event("manual", _branch_of(ref))


def request_of(pull: object) -> Request:
    """Reads a pull request as the event file and the API give it."""
    request = Request(
        source_branch=field(pull, "head.ref"),
        source_commit=commit_or_nothing(field(pull, "head.sha")),
        target_branch=field(pull, "base.ref") or os.environ.get("GITHUB_BASE_REF", ""),
        target_commit=commit_or_nothing(field(pull, "base.sha")),
        # `head.repo.fork` is also true within a repository that is itself a fork; and a deleted fork is null.
        fork=field(pull, "head.repo.full_name") != field(pull, "base.repo.full_name"),
        title=field(pull, "title"),
        text=field(pull, "body"),
        labels=_labels_of(pull),
    )
    if not isinstance(pull, dict) or pull.get("merged") is not True:
        return request
    # Until the request is merged, `merge_commit_sha` names the trial merge.
    merged_as = commit_or_nothing(pull.get("merge_commit_sha"))
    commits = pull.get("commits")
    return request._replace(merged_as=merged_as, commits=commits if isinstance(commits, int) else _MOST_COMMITS_REBASED)


def _labels_of(pull: object) -> tuple[str, ...]:
    if not isinstance(pull, dict) or not isinstance(pull.get("labels"), list):
        return ()
    return tuple(field(label, "name") for label in pull["labels"])


def _fresh_labels(payload: dict[str, Any]) -> tuple[str, ...] | None:
    """A label stays through later pushes, so only the event that sets it shows which commit a person has seen."""
    action = field(payload, "action")
    if action in ("", "opened") or request_of(payload.get("pull_request")).merged_as:
        return None
    if action != "labeled":
        return ()
    label = field(payload, "label.name")
    return (label,) if label else None


def _branch_of(ref: str) -> str:
    """Empty for a tag."""
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""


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
    return Event(trigger="pr", request=request, keyless=request.fork or by_dependabot, problem=problem)


def _merge_queue_event(group: object, problem: str) -> Event:
    base = commit_or_nothing(field(group, "base_sha"))
    request = Request(
        source_commit=commit_or_nothing(field(group, "head_sha")),
        target_branch=field(group, "base_ref").removeprefix("refs/heads/"),
        target_commit=base,
        diff_base=base,
    )
    return Event(trigger="merge", request=request, problem=problem)
