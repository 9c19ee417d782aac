"""`--on-fix commit` and `--on-fix push`."""

from collections.abc import Sequence

from ralph_ci.core.changes import Delivery
from ralph_ci.core.config import OnFix
from ralph_ci.core.errors import Interrupted, RalphError
from ralph_ci.core.results import SubagentResult
from ralph_ci.core.trees import FileChange
from ralph_ci.git import commits
from ralph_ci.git.history import tree_of
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.hosts.base import Host
from ralph_ci.hosts.pushing import Fixes, push_onto


def deliver(
    repo: Repository,
    host: Host,
    *,
    on_fix: OnFix,
    changes: Sequence[FileChange],
    was_clean: bool,
    run_id: str,
    authors: Sequence[SubagentResult],
) -> Delivery:
    """Where delivery is impossible or refused, the answer says why, and nothing has been changed."""
    try:
        fixes = as_fixes(repo, host, changes, run_id)._replace(authors=authors)
        if not was_clean:
            raise RalphError("The work tree had uncommitted changes at the start. Commit or ignore those first.")
        return Delivery(True, push(repo, host, fixes) if on_fix == "push" else _commit(repo, host, fixes))
    except Interrupted:
        raise
    except RalphError as error:
        return Delivery(False, f"The fixes were not {'pushed' if on_fix == 'push' else 'committed'}. {error}")


def as_fixes(repo: Repository, host: Host, changes: Sequence[FileChange], run_id: str) -> Fixes:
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


def push(repo: Repository, host: Host, fixes: Fixes) -> str:
    destination = host.destination(repo)
    commit = push_onto(host.remote(repo), destination, fixes)
    done = f"The fixes were pushed to `{destination.branch}` as {commit[:12]}."
    if not host.invocation.in_ci:
        try:
            commits.advance_head(repo, fixes.base, commit)
        except GitError as error:
            return f"{done} Your own branch is still behind it: {error}"
    return done
