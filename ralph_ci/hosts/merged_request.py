"""Where the changes of a request begin once it is merged, and its target branch holds them too."""

from itertools import takewhile

from ralph_ci.git.history import parents
from ralph_ci.git.remote import Remote
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.request import Request


def target_before_merge(remote: Remote, request: Request) -> str | None:
    """The commit at which the target branch stood just before, fetched. None where there was none."""
    remote.fetch_commit(request.merged_as, request.target_ref)
    commit = request.merged_as
    for _ in range(_commits_landed(remote, request)):
        older = parents(remote.repo, commit)
        if not older:
            return None
        commit = older[0]
        remote.fetch_commit(commit, request.target_ref)
    return commit


def _commits_landed(remote: Remote, request: Request) -> int:
    """How many commits the target branch gained: one by a merge or a squash, the request's own by a rebase."""
    repo = remote.repo
    if request.commits <= 1:
        return 1
    if request.merged_as == request.source_commit:
        remote.deepen(request.merged_as, request.commits)
        return request.commits
    if len(parents(repo, request.merged_as)) > 1:
        return 1
    # The host doesn't say whether it squashed or rebased. A rebased commit keeps its author's date and its subject.
    remote.fetch_commit(request.source_commit, request.source_ref)
    remote.merge_base(request.merged_as, request.source_commit)  # deepens a shallow checkout
    own = set(_dates_and_subjects(repo, f"{request.merged_as}..{request.source_commit}"))
    newest = _dates_and_subjects(repo, "--first-parent", f"--max-count={request.commits}", request.merged_as)
    rebased = list(takewhile(own.__contains__, newest))
    return max(len(rebased), 1)


def _dates_and_subjects(repo: Repository, *revisions: str) -> list[bytes]:
    return repo.git("log", "--no-show-signature", "--format=%at %s", *revisions, "--").splitlines()
