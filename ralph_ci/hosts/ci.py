"""From what a CI system says about its event to a change set, a trusted config and a branch to push to."""

from contextlib import suppress
from typing import NamedTuple

from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.config import Trigger
from ralph_ci.core.errors import RalphError
from ralph_ci.hosts.base import Host
from ralph_ci.hosts.payload import commit_or_nothing
from ralph_ci.hosts.request import Destination, Request
from ralph_ci.workspace.changes import all_files, commit_changes
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.history import parents
from ralph_ci.workspace.remote import Remote, RemoteError


class Event(NamedTuple):
    trigger: Trigger
    branch: str = ""
    """Empty for a tag."""
    default_branch: str = ""
    before: str = ""
    request: Request | None = None
    keyless: bool = False
    problem: str = ""
    """Why the host's description of the event is unusable, as a sentence."""


class _NoBase(RalphError):
    pass


class CiHost(Host):
    def __init__(self, event: Event, git_env: dict[str, str]) -> None:
        self.event = event
        self._git_env = git_env
        self.invocation = Invocation(event.trigger, in_ci=True, keyless=event.keyless)
        self._target: str | None = None

    def remote(self, repo: Repository) -> Remote:
        return super().remote(repo)._replace(env=self._git_env)

    def request(self) -> Request | None:
        if self.event.trigger != "pr":
            return None
        return self.event.request

    def changes(self, repo: Repository) -> ChangeSet:
        if self.event.trigger in ("nightly", "manual") or repo.head is None:
            return all_files(repo)
        try:
            if self.event.problem:
                raise _NoBase(self.event.problem)
            request = self.event.request
            if request:
                base = self._request_base(repo, repo.head, request)
            else:
                base = self._push_base(repo, repo.head)
        except (_NoBase, RemoteError) as error:
            return all_files(repo, f"All files are judged, as there is no base to compare with. {error}")
        change = commit_changes(repo, base, repo.head)
        if change.files:
            return change
        return change._replace(notices=(f"No file differs from the base, {base[:12]}.",))

    def changes_since(self, repo: Repository, ref: str) -> ChangeSet:
        """A CI checkout seldom holds the base, or enough history."""
        remote = self.remote(repo)
        commit = repo.commit_id(ref)
        try:
            commit = commit or self._fetch_named(remote, ref)
            if commit and repo.head:
                remote.merge_base(repo.head, commit)
        except RemoteError as error:
            return all_files(repo, f"All files are judged, as `{ref}` can't be fetched. {error}")
        return super().changes_since(repo, commit or ref)

    @staticmethod
    def _fetch_named(remote: Remote, ref: str) -> str | None:
        if commit_or_nothing(ref):
            remote.fetch_commit(ref)
            return ref
        name = ref.removeprefix("refs/remotes/").removeprefix(f"{remote.name}/")
        if name.startswith("refs/"):
            spellings = [name]
        else:
            spellings = [f"refs/heads/{name}", f"refs/tags/{name}"]
        found = next(filter(None, map(remote.fetch_ref, spellings)), None)
        return found and remote.repo.commit_id(found)

    def config_ref(self, repo: Repository) -> str | None:
        if self.event.request is None or repo.head is None:
            return None
        try:
            return self._target_commit(repo, repo.head, self.event.request)
        except (_NoBase, RemoteError) as error:
            self.notices = (f"The request is judged by its own config, as the target branch can't be had. {error}",)
            return None

    def destination(self, repo: Repository) -> Destination:
        request = self.event.request
        if self.event.trigger == "merge":
            raise RalphError("A merge queue's commit can't be changed. Apply the fixes to the request itself.")
        if request is None:
            if not self.event.branch:
                raise RalphError("This job runs on no branch. Name one with --branch.")
            return Destination(self.event.branch, repo.head)
        return request.destination(None if repo.head and self._merged_into(repo, repo.head, request) else repo.head)

    @staticmethod
    def _merged_into(repo: Repository, head: str, request: Request) -> str | None:
        """The first parent, if `head` is the host's trial merge and not a merge that the request itself holds."""
        found = parents(repo, head)
        if len(found) != 2 or head == request.source_commit:
            return None
        if head == request.merge_commit or found[1] == request.source_commit:
            return found[0]
        return None

    def _target_commit(self, repo: Repository, head: str, request: Request) -> str:
        if self._target is None:
            remote = self.remote(repo)
            ref = f"refs/heads/{request.target_branch}"
            target = self._merged_into(repo, head, request)
            if target is None and self.event.trigger == "pr" and request.target_branch:
                # What the event names may be old, and so may its rules.
                with suppress(RemoteError):
                    target = remote.fetch_ref(ref)
            target = target or request.target_commit or request.diff_base
            if not target:
                raise _NoBase(self.event.problem or "The host names no target commit.")
            remote.fetch_commit(target, ref)
            self._target = target
        return self._target

    def _request_base(self, repo: Repository, head: str, request: Request) -> str:
        if self._merged_into(repo, head, request):
            return self._target_commit(repo, head, request)
        if request.diff_base and head == request.source_commit:
            self.remote(repo).fetch_commit(request.diff_base, f"refs/heads/{request.target_branch}")
            return request.diff_base
        if head != request.unrelated_commit or head == request.source_commit:
            base = self._merge_base(repo, head, self._target_commit(repo, head, request))
            if head == request.source_commit or base != head:
                return base
        raise RalphError(
            "What is checked out holds nothing of the request, so there is nothing to judge. "
            "Check out its merge commit or its head; on GitHub, run on `pull_request`."
        )

    def _push_base(self, repo: Repository, head: str) -> str:
        event = self.event
        remote = self.remote(repo)
        if not event.branch:
            raise _NoBase("A tag stands for the whole tree.")
        if event.default_branch and event.branch != event.default_branch:
            return self._merge_base(repo, head, self._default_tip(repo))
        if not event.before:
            raise _NoBase("The branch is new.")
        remote.fetch_commit(event.before, f"refs/heads/{event.branch}")
        return event.before

    def _default_tip(self, repo: Repository) -> str:
        remote = self.remote(repo)
        branch = self.event.default_branch
        try:
            tip = remote.fetch_ref(f"refs/heads/{branch}")
        except RemoteError:
            tip = repo.commit_id(f"refs/remotes/{remote.name}/{branch}") or repo.commit_id(f"refs/heads/{branch}")
            if tip is None:
                raise
        if tip is None:
            raise _NoBase(f"The remote has no branch `{branch}`.")
        return tip

    def _merge_base(self, repo: Repository, head: str, other: str) -> str:
        if base := self.remote(repo).merge_base(head, other):
            return base
        raise _NoBase(f"HEAD shares no history with {other[:12]}.")
