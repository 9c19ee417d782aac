"""The worktrees of one repository. The main one is named `MAIN`, so that it may move, and each other by its root."""

import os
from pathlib import Path
from typing import NamedTuple

from ralph_ci.git.repository import Repository

MAIN = ""


class Worktree(NamedTuple):
    root: Path
    head: str | None


def name_of(repo: Repository) -> str:
    return MAIN if repo.git_dir.resolve() == repo.common_dir else str(repo.root)


def other_worktrees(repo: Repository) -> dict[str, Worktree]:
    """All but `repo`'s own, by name."""
    if not (repo.common_dir / "worktrees").is_dir():
        return {}
    found = {}
    listing = os.fsdecode(repo.git("worktree", "list", "--porcelain"))
    for position, paragraph in enumerate(listing.strip("\n").split("\n\n")):
        fields = dict(line.partition(" ")[::2] for line in paragraph.split("\n"))
        if "worktree" in fields and "HEAD" in fields:  # a bare repository has no HEAD here
            root = Path(fields["worktree"]).resolve()
            head = fields["HEAD"] if fields["HEAD"].strip("0") else None
            found[str(root) if position else MAIN] = Worktree(root, head)
    found.pop(name_of(repo), None)
    return found


def first_commit_of(repo: Repository) -> str | None:
    """The commit that this worktree was made from. None where git keeps no reflog."""
    visited = (repo.ask("rev-list", "--walk-reflogs", "HEAD", "--") or "").split()
    return visited[-1] if visited else None
