"""Comments and suggestions on a pull request, through GitHub's REST API."""

import os
from functools import cached_property
from typing import Any
from urllib.parse import quote

from ralph_ci.hosts.api import Api, ApiError
from ralph_ci.hosts.github_event import request_of
from ralph_ci.hosts.payload import field
from ralph_ci.hosts.request import Forge, Suggestion, suggestion_body, suggestion_marker

_ADVICE = (
    "Give the job a token with `pull-requests: write`. "
    "A fork's request gets a read-only one: publish from a `workflow_run` job."
)


class PullRequest:
    def __init__(self, api: Api, pull: dict[str, Any]) -> None:
        self._api = api
        self._number = field(pull, "number")
        self.name = f"pull request #{self._number}"
        self.request = request_of(pull)

    def comment(self, marker: str, body: str) -> str:
        path = f"{_repository()}/issues/{self._number}/comments"
        content = {"body": body}
        ours = [comment for comment in self._api.pages(path) if self._is_ours(comment, marker)]
        if ours:
            last = f"{_repository()}/issues/comments/{field(ours[-1], 'id')}"
            # It may be another app's, or deleted just now.
            if self._api.attempt("PATCH", last, content, may_get=(403, 404)) is not None:
                return "Updated"
        self._api.call("POST", path, content)
        return "Posted"

    def suggest(self, suggestion: Suggestion, note: str) -> bool:
        commit = self.request.source_commit
        if suggestion_marker(suggestion, commit) in self._review_markers:
            return True
        place = {"commit_id": commit, "path": suggestion.path, "line": suggestion.last, "side": "RIGHT"}
        if suggestion.first < suggestion.last:
            place |= {"start_line": suggestion.first, "start_side": "RIGHT"}
        body = suggestion_body(suggestion, commit, "suggestion", note)
        path = f"{_repository()}/pulls/{self._number}/comments"
        return self._api.attempt("POST", path, {"body": body, **place}, may_get=(422,)) is not None

    @cached_property
    def _review_markers(self) -> set[str]:
        """The first line of each review comment."""
        comments = self._api.pages(f"{_repository()}/pulls/{self._number}/comments")
        return {field(comment, "body").partition("\n")[0].strip() for comment in comments}

    @cached_property
    def _login(self) -> str:
        """Empty for a job's or an app's token, which may not ask."""
        return field(self._api.attempt("GET", "/user", may_get=(401, 403, 404)), "login")

    def _is_ours(self, comment: dict[str, Any], marker: str) -> bool:
        """Anyone can write the marker, so the author counts too."""
        if not field(comment, "body").startswith(marker):
            return False
        author = field(comment, "user.login")
        if author == self._login:
            return True
        is_bot = author.endswith("[bot]") or field(comment, "user.type") == "Bot"
        return is_bot and not self._login


def find_pull_request(payload: dict[str, Any], token: str) -> Forge | None:
    """The request that an event belongs to; None for an event of another kind."""
    if field(payload, "pull_request.number").isdecimal():
        return PullRequest(_api(token), payload["pull_request"])
    if field(payload, "workflow_run.event").startswith("pull_request"):
        return _pull_request_of_workflow_run(_api(token), payload["workflow_run"])
    return None


def _pull_request_of_workflow_run(api: Api, workflow_run: object) -> PullRequest:
    """Asks the API: the event lists no request from a fork, and a number out of the artifact could be anyone's."""
    source = field(workflow_run, "head_repository.full_name")
    owner = source.partition("/")[0]
    branch = field(workflow_run, "head_branch")
    commit = field(workflow_run, "head_sha")
    head = quote(f"{owner}:{branch}", safe="")
    for pull in api.pages(f"{_repository()}/pulls?state=open&head={head}"):
        if field(pull, "head.sha") == commit and field(pull, "head.repo.full_name") == source:
            return PullRequest(api, pull)
    raise ApiError("No open pull request is at the commit that was judged: it has moved on, or was closed.")


def _repository() -> str:
    return f"/repos/{os.environ.get('GITHUB_REPOSITORY', '')}"


def _api(token: str) -> Api:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
    base = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    return Api(base, token, headers=headers, advice=_ADVICE)
