"""Git's pre-commit and pre-push hooks, called directly or through pre-commit, prek, lefthook or husky."""

import os
import sys
from typing import NamedTuple

from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.errors import RalphError
from ralph_ci.hosts.base import Host
from ralph_ci.workspace.changes import changes_since, commit_changes, staged_changes
from ralph_ci.workspace.git import Repository
from ralph_ci.workspace.history import is_ancestor, newest_published


class CommitHook(Host):
    def __init__(self, *, in_hook: bool) -> None:
        self.invocation = Invocation("commit", in_hook=in_hook)

    def changes(self, repo: Repository) -> ChangeSet:
        by_hand = "PRE_COMMIT" in os.environ and "GIT_INDEX_FILE" not in os.environ
        if by_hand and (since := os.environ.get("PRE_COMMIT_FROM_REF")):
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
            updates = [it for it in updates if not (_is_tag(it) and _lies_behind_head(repo, it))]
        for update in updates:
            _require_checked_out(repo, update.local_id, update.local_ref)
        if repo.head is None or not updates:
            return ChangeSet((), "commits", repo.head, repo.head)
        bases = list(dict.fromkeys(_base_of(repo, repo.head, update) for update in updates))
        files = {path for base in bases for path in commit_changes(repo, base or repo.empty_tree, repo.head).files}
        return ChangeSet(tuple(sorted(files)), "commits", bases[0], repo.head)


def _updates() -> list[_Update]:
    env = os.environ
    if "PRE_COMMIT" in env:
        # The framework has read stdin, and names no commits on a first push to an empty remote.
        local = env.get("PRE_COMMIT_LOCAL_BRANCH") or env.get("PRE_COMMIT_TO_REF") or "HEAD"
        remote = env.get("PRE_COMMIT_REMOTE_BRANCH") or "refs/heads/"
        return [_Update(local, env.get("PRE_COMMIT_TO_REF") or local, remote, env.get("PRE_COMMIT_FROM_REF", ""))]
    if sys.stdin is None or sys.stdin.isatty():
        text = ""
    else:
        text = os.fsdecode(sys.stdin.buffer.read())
    # The local ref is as it was typed, so it may hold blanks.
    fields = (line.rsplit(" ", 3) for line in text.splitlines())
    return [_Update(*found) for found in fields if len(found) == 4] or [_Update("HEAD", "HEAD", "refs/heads/", "")]


def _brings_code(repo: Repository, update: _Update) -> bool:
    """Not so a deletion, notes, ralph-ci's own refs, or a tag on a commit that a remote has already."""
    commit = repo.commit_id(update.local_id)
    if commit is None or update.remote_ref.startswith(("refs/notes/", "refs/ralph-ci/")):
        return False
    return not _is_tag(update) or newest_published(repo, commit) != commit


def _is_tag(update: _Update) -> bool:
    return update.remote_ref.startswith("refs/tags/")


def _lies_behind_head(repo: Repository, update: _Update) -> bool:
    return repo.commit_id(update.local_id) != repo.head and is_ancestor(repo, update.local_id, "HEAD")


def _require_checked_out(repo: Repository, revision: str, name: str = "") -> None:
    if repo.commit_id(revision) == repo.head:
        return
    shown = (name or revision).removeprefix("refs/heads/")
    raise RalphError(
        f"`{shown}` is not what is checked out, and ralph-ci judges the work tree. "
        "Check it out and push again, or push with --no-verify."
    )


def _base_of(repo: Repository, head: str, update: _Update) -> str | None:
    known = None
    if update.remote_id:
        known = repo.commit_id(update.remote_id)
    if known and is_ancestor(repo, known, head):
        return known
    published = newest_published(repo, head)
    if known and published == head:
        return known
    return published
