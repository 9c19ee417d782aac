"""Getting a tree of fixes onto a remote branch. Every function raises RalphError where it can't, and forces nothing."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.credits import Credit, credits_for
from ralph_ci.core.errors import RalphError
from ralph_ci.core.results import SubagentResult
from ralph_ci.core.text import and_more, counted, one_line, printable_path, some_paths
from ralph_ci.git import commits
from ralph_ci.git.history import tree_of
from ralph_ci.git.remote import Moved, Remote
from ralph_ci.git.repository import Repository
from ralph_ci.hosts.request import Destination

_MOST_PATHS = 50
_MOST_CREDITS = 20
_MOST_FAILURES = 5
_WIDTH = 72
# What closes an issue (`#12`, `GH-12`, an address), or calls a person.
_REFERENCE = re.compile(r"(?i)(?:[#!]|\bgh-)(?=\d)|://|@(?=\w)")
# `[skip ci]`, `[no ci]`, `[actions skip]` and their kin, which would leave the fixes untested.
_ORDER_TO_CI = re.compile(r"(?i)\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]")


class Fixes(NamedTuple):
    base: str
    """The commit that was judged."""
    tree: str
    """Its tree with the fixes."""
    paths: Sequence[str]
    run_id: str
    authors: Sequence[SubagentResult] = ()

    def commit(self, repo: Repository, tree: str, *parents: str, files: str = "") -> str:
        """Makes a commit of `tree` whose message says what was fixed and why, and then `files`. Gives its id."""
        message = f"{_commit_message(self.paths, self.authors)}\n\n{files}"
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


def _commit_message(paths: Sequence[str], entries: Sequence[SubagentResult]) -> str:
    """Hosts act on words in it, and much of it is an agent's or a check's text."""
    credits = credits_for(entries, paths)
    paragraphs = [f"Apply ralph-ci's fixes to {counted(len(paths), 'file')}"]
    paragraphs += [_account(credit) for credit in credits[:_MOST_CREDITS]]
    paragraphs += and_more(len(credits) - _MOST_CREDITS, "the run's report")
    paragraphs.append("\n".join(f"- {_inert(printable_path(path))}" for path in paths[:_MOST_PATHS]))
    return "\n\n".join(paragraphs)


def _account(credit: Credit) -> str:
    lines = [f"Subagent {_inert(credit.subagent)}, by {credit.author}, in {_inert(some_paths(credit.files, 3))}"]
    lines += [f"  Mended: {_inert(str(failure))}" for failure in credit.mended[:_MOST_FAILURES]]
    lines += [f"  New test: {_inert(name)}" for name in credit.tests[:_MOST_FAILURES]]
    # Quoted, so that no line of it is a trailer.
    lines += textwrap.wrap(_inert(credit.explanation, 1_000), _WIDTH, initial_indent="  > ", subsequent_indent="  > ")
    return "\n".join(lines)


def _inert(text: str, limit: int = 300) -> str:
    line = one_line(text, limit)
    line = _ORDER_TO_CI.sub(r"(\1)", line)
    return _REFERENCE.sub(r"\g<0> ", line)
