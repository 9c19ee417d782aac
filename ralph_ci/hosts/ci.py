"""From what a CI system says about its event to a change set, a trusted config and a branch to push to."""

from typing import NamedTuple

from ralph_ci.core.changes import ChangeSet, Intent, Invocation
from ralph_ci.core.config import Trigger
from ralph_ci.core.errors import RalphError
from ralph_ci.git.changes import all_files, commit_changes
from ralph_ci.git.history import parents, subjects_since
from ralph_ci.git.remote import Remote, RemoteError
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.base import Host
from ralph_ci.hosts.merged_request import target_before_merge
from ralph_ci.hosts.payload import commit_or_nothing
from ralph_ci.hosts.request import Destination, Request

_NOTHING_OF_THE_REQUEST = (
    "What is checked out holds nothing of the request, so there is nothing to judge. "
    "Check out its merge commit or its head; on GitHub, run on `pull_request`."
)


class Event(NamedTuple):
    """What started a CI job, in terms that all hosts share."""

    trigger: Trigger
    branch: str = ""
    """Empty for a tag."""
    default_branch: str = ""
    before: str = ""
    """Where the branch was before a push."""
    request: Request | None = None
    keyless: bool = False
    """The host gives this job no secrets, as for a fork."""
    problem: str = ""
    """Why the host's description of the event is unusable, as a sentence."""
    fresh_labels: tuple[str, ...] | None = None
    """The labels that are known to be set since the request's last push. None where the host can't tell."""


class _NoBase(RalphError):
    """There is no commit to compare with. The message says why."""


class CiHost(Host):
    def __init__(self, event: Event, git_env: dict[str, str]) -> None:
        self.event = event
        self._git_env = git_env
        self.invocation = Invocation(event.trigger, in_ci=True, keyless=event.keyless)
        self._target: str | None = None

    def remote(self, repo: Repository) -> Remote:
        return super().remote(repo)._replace(env=self._git_env)

    def open_partial_clone(self, repo: Repository) -> None:
        # Checks and agents get their environment from the process's, never from the repository's.
        if self._git_env and repo.is_partial:
            repo.env.update(self._git_env)

    def has_fresh_label(self, label: str) -> bool:
        fresh = self.event.fresh_labels
        return self.has_label(label) and (fresh is None or label.casefold() in map(str.casefold, fresh))

    def has_label(self, label: str) -> bool:
        request = self.event.request or Request()
        return label.casefold() in map(str.casefold, request.labels)

    def request(self) -> Request | None:
        return None if self.event.trigger != "pr" else self.event.request

    def changes(self, repo: Repository) -> ChangeSet:
        if self.event.trigger in ("nightly", "manual") or repo.head is None:
            return all_files(repo)
        try:
            base = self._base(repo, repo.head)
        except (_NoBase, RemoteError) as error:
            return all_files(repo, f"All files are judged, as there is no base to compare with. {error}")
        change = commit_changes(repo, base, repo.head)
        return change if change.files else change._replace(notices=(f"No file differs from the base, {base[:12]}.",))

    def changes_since(self, repo: Repository, ref: str) -> ChangeSet:
        """Fetches `ref` and the history back to it first, since a CI checkout seldom holds them."""
        remote = self.remote(repo)
        commit = repo.commit_id(ref)
        try:
            if not commit:
                commit = _fetch_named(remote, ref)
            if commit and repo.head:
                remote.merge_base(repo.head, commit)  # deepens a shallow checkout
        except RemoteError as error:
            return all_files(repo, f"All files are judged, as `{ref}` can't be fetched. {error}")
        return super().changes_since(repo, commit or ref)

    def intent(self, repo: Repository, change: ChangeSet) -> Intent:
        request = self.event.request or Request()
        return Intent(request.title, request.text, self._subjects(repo, change))

    def _subjects(self, repo: Repository, change: ChangeSet) -> tuple[str, ...]:
        """Fetches the change's commits, which a shallow checkout lacks. A prompt can do without them."""
        if not change.base or not change.head:
            return ()
        try:
            self.remote(repo).merge_base(change.head, change.base)
        except RemoteError:
            return ()
        return subjects_since(repo, change.base, change.head)

    def config_ref(self, repo: Repository) -> str | None:
        if self.event.request is None or repo.head is None:
            return None
        try:
            return self._target_commit(repo, repo.head, self.event.request)
        except (_NoBase, RemoteError) as error:
            cause = f"The request's target branch can't be fetched, and its rules judge the request. {error}"
            raise RalphError(cause, step="Let the job read that branch, and run it again.") from None

    def destination(self, repo: Repository) -> Destination:
        request = self.event.request
        if self.event.trigger == "merge":
            raise RalphError("A merge queue's commit can't be changed. Apply the fixes to the request itself.")
        if request is None:
            if not self.event.branch:
                raise RalphError("This job runs on no branch. Name one with --branch.")
            return Destination(self.event.branch, repo.head)
        if repo.head and _trial_merge_target(repo, repo.head, request):
            return request.destination()
        return request.destination(repo.head)

    def _base(self, repo: Repository, head: str) -> str:
        """The commit that `head` is compared with, fetched. Raises _NoBase or RemoteError."""
        if self.event.problem:
            raise _NoBase(self.event.problem)
        if self.event.request:
            return self._request_base(repo, head, self.event.request)
        return self._push_base(repo, head)

    def _target_commit(self, repo: Repository, head: str, request: Request) -> str:
        """The commit of the request's target branch. It is fetched once."""
        if self._target is not None:
            return self._target
        remote = self.remote(repo)
        target = _trial_merge_target(repo, head, request)
        if target is None and self.event.trigger == "pr" and request.target_branch:
            # What the event names may be old, and so may its rules.
            target = remote.fetch_ref(request.target_ref)
        target = target or request.target_commit or request.diff_base
        if not target:
            raise _NoBase(self.event.problem or "The host names no target commit.")
        remote.fetch_commit(target, request.target_ref)
        self._target = target
        return target

    def _request_base(self, repo: Repository, head: str, request: Request) -> str:
        if _trial_merge_target(repo, head, request):
            return self._target_commit(repo, head, request)
        if request.merged_as and head in (request.merged_as, request.source_commit):
            return self._merged_request_base(repo, head, request)
        at_source = head == request.source_commit
        if at_source and request.diff_base:
            self.remote(repo).fetch_commit(request.diff_base, request.target_ref)
            return request.diff_base
        if not at_source and head == request.unrelated_commit:
            raise RalphError(_NOTHING_OF_THE_REQUEST)
        base = self._merge_base(repo, head, self._target_commit(repo, head, request))
        if not at_source and base == head:
            raise RalphError(_NOTHING_OF_THE_REQUEST)
        if base == head and request.target_commit:
            # The request was merged after its event, so today's target would show no change.
            self.remote(repo).fetch_commit(request.target_commit, request.target_ref)
            return self._merge_base(repo, head, request.target_commit)
        return base

    def _merged_request_base(self, repo: Repository, head: str, request: Request) -> str:
        target = target_before_merge(self.remote(repo), request)
        if target is None:
            raise _NoBase("The request's commits are the first of its target branch.")
        return target if head == request.merged_as else self._merge_base(repo, head, target)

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
        base = self.remote(repo).merge_base(head, other)
        if not base:
            raise _NoBase(f"HEAD shares no history with {other[:12]}.")
        return base


def _fetch_named(remote: Remote, ref: str) -> str | None:
    """Fetches a commit, branch or tag as a user names it, and gives its commit. None where the remote has none."""
    if commit_or_nothing(ref):
        remote.fetch_commit(ref)
        return ref
    name = ref.removeprefix("refs/remotes/").removeprefix(f"{remote.name}/")
    spellings = [name] if name.startswith("refs/") else [f"refs/heads/{name}", f"refs/tags/{name}"]
    for spelling in spellings:
        if tip := remote.fetch_ref(spelling):
            return remote.repo.commit_id(tip)
    return None


def _trial_merge_target(repo: Repository, head: str, request: Request) -> str | None:
    """The first parent, if `head` is the host's trial merge and not a merge that the request itself holds."""
    head_parents = parents(repo, head)
    if len(head_parents) != 2 or head == request.source_commit:
        return None
    target, source = head_parents
    return target if head == request.merge_commit or source == request.source_commit else None
