"""Questions about commits and branches."""

import os

from ralph_ci.git.repository import Repository


def parents(repo: Repository, commit: str) -> list[str]:
    """A commit's parents, read from the object itself, where a shallow clone doesn't hide them."""
    header = repo.git("cat-file", "commit", commit).partition(b"\n\n")[0]
    return [line.split()[1].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]


def is_ancestor(repo: Repository, older: str, newer: str) -> bool:
    return repo.ask("merge-base", "--is-ancestor", older, newer) is not None


def subjects_since(repo: Repository, base: str, head: str) -> tuple[str, ...]:
    """Of the newest commits that `head` has and `base` lacks, oldest first, without merges."""
    options = ("--no-merges", "--no-show-signature", "--encoding=UTF-8", "--reverse", "--max-count=100")
    log = repo.git("log", *options, "--format=%s", f"{base}..{head}", "--")
    return tuple(log.decode(errors="replace").splitlines())


def tree_of(repo: Repository, commit: str) -> str:
    return repo.object_id("rev-parse", "--verify", f"{commit}^{{tree}}")


def current_branch(repo: Repository) -> str | None:
    """None where `HEAD` is detached."""
    ref = repo.ask("symbolic-ref", "--quiet", "HEAD")
    return ref.removeprefix("refs/heads/") if ref else None


def is_branch_name(repo: Repository, name: str) -> bool:
    """Whether git would allow a branch of this name."""
    if name.startswith("-") or name == "HEAD":
        return False
    return repo.ask("check-ref-format", f"refs/heads/{name}") is not None


def push_remote(repo: Repository) -> str:
    """The remote that a plain `git push` would use."""
    branch = current_branch(repo)
    for key in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        remote = repo.ask("config", "--get", key)
        if remote and remote != ".":  # which is this repository itself
            return remote
    remotes = (repo.ask("remote") or "").split()
    return remotes[0] if len(remotes) == 1 else "origin"


def newest_published(repo: Repository, commit: str) -> str | None:
    """The commit from which `commit` differs by just what no remote has yet; None when that is everything."""
    unpublished = repo.git("rev-list", "--boundary", commit, "--not", "--remotes").decode().split()
    if not unpublished:
        return commit
    # `--boundary` adds the published parents of those commits, each with a `-` before it.
    published_parents = [line.removeprefix("-") for line in unpublished if line.startswith("-")]
    if not published_parents:
        return None
    newest = repo.ask("merge-base", "--independent", *published_parents)
    return repo.ask("merge-base", "--octopus", *newest.split()) if newest else None


def commits_made(repo: Repository, old_head: str | None, since: float, until: float) -> list[str]:
    """Those that `HEAD` has gained and that were made between two times, newest first. A switch brings older ones."""
    head = repo.commit_id("HEAD")
    if head is None or head == old_head:
        return []
    not_older = [f"^{old_head}"] if old_head and repo.commit_id(old_head) else []
    listing = repo.git("rev-list", "--timestamp", "--topo-order", "--max-count=1000", head, *not_older, "--")
    made = []
    for second, commit in map(str.split, listing.decode().splitlines()):
        try:  # finer than a commit's date, and not set by its author
            moment = os.stat(repo.common_dir / "objects" / commit[:2] / commit[2:]).st_mtime
        except OSError:
            moment = int(second) + 0.5
        if since <= moment <= until:
            made.append(commit)
    return made


def files_changed_by(repo: Repository, *revisions: str) -> set[str]:
    """By the commits that `git log REVISIONS` lists."""
    options = ("-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", "--root", "--cc")
    return set(repo.start("log", *options, *revisions, "--").paths())
