"""`--on-fix commit`, `--on-fix push` and `--branch`."""

from collections.abc import Sequence
from contextlib import suppress

from ralph_ci.core.changes import Delivery, PastFix
from ralph_ci.core.config import OnFix
from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.results import SubagentResult
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import FileChange
from ralph_ci.git import commits
from ralph_ci.git.history import is_branch_name, tree_of
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.hosts.base import Host
from ralph_ci.hosts.fix_branch import ends_with_our_commit, update_fix_branch
from ralph_ci.hosts.pushing import Fixes, push_onto


def deliver(
    repo: Repository,
    host: Host,
    *,
    on_fix: OnFix,
    branch: str | None,
    changes: Sequence[FileChange],
    was_clean: bool,
    run_id: str,
    authors: Sequence[SubagentResult],
    past_fixes: Sequence[PastFix] = (),
    attempts: int = 1,
) -> Delivery:
    """Where delivery is impossible or refused, the answer says why, and nothing has been changed."""
    try:
        fixes = _fixes(repo, host, changes, run_id)._replace(authors=authors)
        if branch:
            return _to_branch(repo, host, branch, fixes, changes, past_fixes, attempts)
        if not was_clean:
            raise RalphError("The work tree had uncommitted changes at the start. Commit or ignore those first.")
        if on_fix == "push":
            return Delivery(True, _push(repo, host, fixes))
        return Delivery(True, _commit(repo, host, fixes))
    except Interrupted:
        raise
    except RalphError as error:
        verb = "pushed" if branch or on_fix == "push" else "committed"
        return Delivery(False, f"The fixes were not {verb}. {error}")


def tidy_branch(repo: Repository, host: Host, branch: str, run_id: str, *, nightly: bool) -> Delivery:
    """For a run with nothing to deliver: rids `branch` of the fixes that were merged. Raises RalphError."""
    if repo.head is None or not is_branch_name(repo, branch) or branch == _own_branch(repo, host):
        return Delivery(False, "")
    # A run by hand may be on any commit, which must not reach somebody's branch without a fix to bring.
    if not nightly and not ends_with_our_commit(host.remote(repo), branch):
        return Delivery(False, "")
    no_fixes = Fixes(repo.head, tree_of(repo, repo.head), (), run_id)
    return Delivery(False, "", waiting=update_fix_branch(host.remote(repo), branch, no_fixes).waiting)


def _fixes(repo: Repository, host: Host, changes: Sequence[FileChange], run_id: str) -> Fixes:
    if host.invocation.in_hook:
        raise RalphError("A hook can't add a commit to what git is doing. Stage them yourself.")
    if repo.head is None:
        raise RalphError("The repository has no commit yet. Make the first one yourself.")
    if repo.commit_id("HEAD") != repo.head or repo.commit_id("MERGE_HEAD"):
        raise RalphError("HEAD has moved during the run, or a merge is under way. Commit them yourself.")
    tree = commits.tree_with(repo, repo.head, changes)
    if tree == tree_of(repo, repo.head):
        raise RalphError("To git they are no change against HEAD; look at its line-end settings and filters.")
    return Fixes(repo.head, tree, [change.path for change in changes], run_id)


def _commit(repo: Repository, host: Host, fixes: Fixes) -> str:
    if host.invocation.in_ci:
        raise RalphError("In CI the commit would be lost with the runner. Use --on-fix push or --branch.")
    commit = fixes.commit(repo, fixes.tree, fixes.base)
    commits.advance_head(repo, fixes.base, commit)
    return f"The fixes were committed as {commit[:12]}."


def _push(repo: Repository, host: Host, fixes: Fixes) -> str:
    destination = host.destination(repo)
    commit = push_onto(host.remote(repo), destination, fixes)
    done = f"The fixes were pushed to `{destination.branch}` as {commit[:12]}."
    if not host.invocation.in_ci:
        try:
            commits.advance_head(repo, fixes.base, commit)
        except GitError as error:
            return f"{done} Your own branch is still behind it: {error}"
    return done


def _to_branch(
    repo: Repository,
    host: Host,
    branch: str,
    fixes: Fixes,
    changes: Sequence[FileChange],
    past_fixes: Sequence[PastFix],
    attempts: int,
) -> Delivery:
    if not is_branch_name(repo, branch):
        raise RalphError(f"`{branch}` is no valid branch name. Give --branch another.")
    if edited := commits.not_as_committed(repo, fixes.base, changes):
        raise RalphError(f"They rest on uncommitted changes to {some_paths(edited)}. Commit those first.")
    if branch == _own_branch(repo, host):
        return Delivery(True, _push(repo, host, fixes))
    update = update_fix_branch(host.remote(repo), branch, fixes, past_fixes, attempts)
    if update.commit:
        message = f"The fixes were pushed to `{branch}` as {update.commit[:12]}."
    elif update.reverted.keys() >= set(fixes.paths):
        message = f"No fix was pushed to `{branch}`."
    else:
        message = f"`{branch}` has the fixes already."
    return Delivery(True, message, waiting=update.waiting, reverted=tuple(sorted(update.reverted.items())))


def _own_branch(repo: Repository, host: Host) -> str | None:
    with suppress(RalphError):
        return host.destination(repo).branch
    return None
