"""Git's pre-commit and pre-push hooks, called directly or through pre-commit, prek, lefthook or husky."""

import os
import sys
from typing import NamedTuple

from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.errors import RalphError
from ralph_ci.git.changes import changes_since, commit_changes, staged_changes
from ralph_ci.git.history import is_ancestor, newest_published
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.base import Host


class CommitHook(Host):
    def __init__(self, *, in_hook: bool) -> None:
        self.invocation = Invocation("commit", in_hook=in_hook)

    def changes(self, repo: Repository) -> ChangeSet:
        # `pre-commit run` typed at a terminal, and not called by git.
        by_hand = "PRE_COMMIT" in os.environ and "GIT_INDEX_FILE" not in os.environ
        since = os.environ.get("PRE_COMMIT_FROM_REF")
        if by_hand and since:
            _require_checked_out(repo, os.environ.get("PRE_COMMIT_TO_REF", "HEAD"))
            return changes_since(repo, since)
        change = staged_changes(repo)
        if by_hand and not change.files:
            notice = "Nothing is staged. This hook can't see --all-files or --files: use the hook `ralph-ci-all`."
            return change._replace(notices=(notice,))
        return change


class _Update(NamedTuple):
    """One ref of a push, as git describes it to the hook."""

    local_ref: str
    local_id: str
    remote_ref: str
    remote_id: str


class PushHook(Host):
    invocation = Invocation("pre-push", in_hook=True)

    def changes(self, repo: Repository) -> ChangeSet:
        updates = [update for update in _updates() if _brings_code(repo, update)]
        if any(repo.commit_id(update.local_id) == repo.head for update in updates):
            # An older tag that goes along is covered as every other commit of the push is.
            updates = [update for update in updates if not _is_older_tag(repo, update)]
        for update in updates:
            _require_checked_out(repo, update.local_id, update.local_ref)
        if repo.head is None or not updates:
            return ChangeSet(files=(), kind="commits", base=repo.head, head=repo.head)
        bases = list(dict.fromkeys(_base_of(repo, repo.head, update) for update in updates))
        files: set[str] = set()
        for base in bases:
            files.update(commit_changes(repo, base or repo.empty_tree, repo.head).files)
        return ChangeSet(files=tuple(sorted(files)), kind="commits", base=bases[0], head=repo.head)


def _updates() -> list[_Update]:
    """What is being pushed. Where nothing says so, as in a call by hand, that is HEAD."""
    if "PRE_COMMIT" in os.environ:
        return [_update_from_pre_commit()]
    head = _Update(local_ref="HEAD", local_id="HEAD", remote_ref="refs/heads/", remote_id="")
    return _updates_from_stdin() or [head]


def _update_from_pre_commit() -> _Update:
    """The framework has read stdin, and names no commits on a first push to an empty remote."""
    env = os.environ
    local_ref = env.get("PRE_COMMIT_LOCAL_BRANCH") or env.get("PRE_COMMIT_TO_REF") or "HEAD"
    return _Update(
        local_ref=local_ref,
        local_id=env.get("PRE_COMMIT_TO_REF") or local_ref,
        remote_ref=env.get("PRE_COMMIT_REMOTE_BRANCH") or "refs/heads/",
        remote_id=env.get("PRE_COMMIT_FROM_REF", ""),
    )


def _updates_from_stdin() -> list[_Update]:
    if sys.stdin is None or sys.stdin.isatty():
        return []
    updates = []
    for line in os.fsdecode(sys.stdin.buffer.read()).splitlines():
        # The local ref is as it was typed, so it may hold blanks.
        fields = line.rsplit(" ", 3)
        if len(fields) == 4:
            updates.append(_Update._make(fields))
    return updates


def _brings_code(repo: Repository, update: _Update) -> bool:
    """False for a deletion, notes, ralph-ci's own refs, or a tag on a commit that a remote has already."""
    commit = repo.commit_id(update.local_id)
    if commit is None or update.remote_ref.startswith(("refs/notes/", "refs/ralph-ci/")):
        return False
    return not _is_tag(update) or newest_published(repo, commit) != commit


def _is_tag(update: _Update) -> bool:
    return update.remote_ref.startswith("refs/tags/")


def _is_older_tag(repo: Repository, update: _Update) -> bool:
    if not _is_tag(update) or repo.commit_id(update.local_id) == repo.head:
        return False
    return is_ancestor(repo, update.local_id, "HEAD")


def _require_checked_out(repo: Repository, revision: str, name: str = "") -> None:
    if repo.commit_id(revision) == repo.head:
        return
    shown = (name or revision).removeprefix("refs/heads/")
    raise RalphError(
        f"`{shown}` is not what is checked out, and ralph-ci judges the work tree. "
        "Check it out and push again, or push with --no-verify."
    )


def _base_of(repo: Repository, head: str, update: _Update) -> str | None:
    """The commit after which this push's own commits begin. None where all of the history is new."""
    remote_tip = repo.commit_id(update.remote_id) if update.remote_id else None
    if remote_tip and is_ancestor(repo, remote_tip, head):
        return remote_tip
    published = newest_published(repo, head)
    # A forced push to a commit that is published already still changes the branch.
    return remote_tip if remote_tip and published == head else published
