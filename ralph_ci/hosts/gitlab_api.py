"""Comments and suggestions on a merge request, through GitLab's REST API."""

import os
from functools import cached_property
from typing import Any

from ralph_ci.hosts.api import Api
from ralph_ci.hosts.payload import field
from ralph_ci.hosts.request import Request, Suggestion, suggestion_body, suggestion_marker

_ADVICE = "Set RALPH_CI_TOKEN to an access token with the scope `api`: the job's own token may not comment."
_MOST_LINES_ABOVE = 100


class MergeRequest:
    def __init__(self, request: Request, token: str) -> None:
        env = os.environ
        number = env.get("CI_MERGE_REQUEST_IID", "")
        project = env.get("CI_MERGE_REQUEST_PROJECT_ID") or env.get("CI_PROJECT_ID")
        base = env.get("CI_API_V4_URL") or f"{env.get('CI_SERVER_URL', '')}/api/v4"
        self.name = f"merge request !{number}"
        self.request = request
        self._api = Api(base, token, headers={"PRIVATE-TOKEN": token}, advice=_ADVICE)
        self._path = f"/projects/{project}/merge_requests/{number}"

    def comment(self, marker: str, body: str) -> str:
        content = {"body": body}
        for note in self._notes:
            if field(note, "body").startswith(marker) and self._is_ours(note):
                self._api.call("PUT", f"{self._path}/notes/{field(note, 'id')}", content)
                return "Updated"
        self._api.call("POST", f"{self._path}/notes", content)
        return "Posted"

    def suggest(self, suggestion: Suggestion, note: str) -> bool:
        commit = self.request.source_commit
        above = suggestion.last - suggestion.first
        marker = suggestion_marker(suggestion, commit)
        if any(field(posted, "body").startswith(marker) for posted in self._notes):
            return True
        if above > _MOST_LINES_ABOVE or self._diff_refs["head_sha"] != commit:
            return False
        position: dict[str, str | int] = {
            **self._diff_refs,
            "position_type": "text",
            "old_path": suggestion.old_path,
            "new_path": suggestion.path,
            "new_line": suggestion.last,
        }
        # A line that the request left alone needs both numbers, and one that it added only the new.
        if suggestion.old_line:
            position["old_line"] = suggestion.old_line
        body = suggestion_body(suggestion, commit, f"suggestion:-{above}+0", note)
        content = {"body": body, "position": position}
        return self._api.attempt("POST", f"{self._path}/discussions", content, may_get=(400, 422)) is not None

    @cached_property
    def _notes(self) -> list[dict[str, Any]]:
        return list(self._api.pages(f"{self._path}/notes"))

    @cached_property
    def _diff_refs(self) -> dict[str, str]:
        answer = self._api.call("GET", self._path)
        return {name: field(answer, f"diff_refs.{name}") for name in ("base_sha", "start_sha", "head_sha")}

    @cached_property
    def _user_id(self) -> str:
        """Empty where the token may not ask."""
        return field(self._api.attempt("GET", "/user", may_get=(403, 404)), "id")

    def _is_ours(self, note: dict[str, Any]) -> bool:
        """Anyone can write the marker. Where we can't tell, GitLab itself refuses to edit another's note."""
        return self._user_id in ("", field(note, "author.id"))
