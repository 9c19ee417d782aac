"""Getting a tree of fixes onto a remote branch. Every function raises RalphError where it can't, and forces nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.results import SubagentResult
from ralph_ci.core.text import some_paths
from ralph_ci.git import commits
from ralph_ci.git.history import tree_of
from ralph_ci.git.remote import Moved, Remote
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.commit_message import commit_message
from ralph_ci.hosts.request import Destination


class Fixes(NamedTuple):
    base: str
    """The commit that was judged."""
    tree: str
    """Its tree with the fixes."""
    paths: Sequence[str]
    run_id: str
    authors: Sequence[SubagentResult] = ()

    def commit(self, repo: Repository, tree: str, *parents: str) -> str:
        """Makes a commit of `tree` whose message says what was fixed and why, and gives its id."""
        message = commit_message(self.paths, self.authors)
        return commits.commit_tree(repo, tree, parents, message, self.run_id)


def push_onto(remote: Remote, destination: Destination, fixes: Fixes) -> str:
    """Pushes the fixes alone, without the rest of a trial merge, as one commit on the destination. Gives its id."""
    repo = remote.repo
    ref = f"refs/heads/{destination.branch}"
    parent = destination.commit or fixes.base
    # A plain push would also bring back a branch that was deleted or rewound.
    if destination.commit and remote.tip(ref) != parent:
        raise Moved(f"`{destination.branch}` has moved since this commit was judged, and was left as it is.")
    remote.fetch_commit(parent, ref)
    if commits.all_ours(repo, "-1", parent):
        raise RalphError("The last commit already holds fixes by ralph-ci, and more on top could go on for ever.")
    commit = fixes.commit(repo, carried_over(repo, fixes, parent), parent)
    remote.push({ref: commit})
    return commit


def carried_over(repo: Repository, fixes: Fixes, onto: str) -> str:
    """The tree of the request's head `onto`, with fixes that may have been made on its trial merge."""
    if onto == fixes.base:
        return fixes.tree
    tree, conflicts = commits.merge_trees(repo, fixes.base, onto, fixes.tree)
    # A fix that the branch lacks the lines for leaves it unchanged, or conflicts.
    if conflicts or tree == tree_of(repo, onto):
        raise RalphError(
            f"The fixes to {some_paths(conflicts or fixes.paths)} rest on changes that the request's branch lacks. "
            "Merge the target branch into it."
        )
    return tree
