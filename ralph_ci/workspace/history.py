"""Questions about commits and branches."""

from ralph_ci.workspace.git import Repository


def parents(repo: Repository, commit: str) -> list[str]:
    """Read from the object itself, where a shallow clone doesn't hide them."""
    header = repo.git("cat-file", "commit", commit).partition(b"\n\n")[0]
    return [line.split()[1].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]


def is_ancestor(repo: Repository, older: str, newer: str) -> bool:
    return repo.ask("merge-base", "--is-ancestor", older, newer) is not None


def tree_of(repo: Repository, commit: str) -> str:
    return repo.git("rev-parse", "--verify", f"{commit}^{{tree}}").decode().strip()


def current_branch(repo: Repository) -> str | None:
    ref = repo.ask("symbolic-ref", "--quiet", "HEAD")
    return ref and ref.removeprefix("refs/heads/")


def is_branch_name(repo: Repository, name: str) -> bool:
    return (
        not name.startswith("-") and name != "HEAD" and repo.ask("check-ref-format", f"refs/heads/{name}") is not None
    )


def push_remote(repo: Repository) -> str:
    """The remote that a plain `git push` would use."""
    branch = current_branch(repo)
    for key in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        if (name := repo.ask("config", "--get", key)) and name != ".":
            return name
    names = (repo.ask("remote") or "").split()
    if len(names) != 1:
        return "origin"
    return names[0]


def newest_published(repo: Repository, commit: str) -> str | None:
    """The commit from which `commit` differs by just what no remote has yet; None when that is everything."""
    listed = repo.git("rev-list", "--boundary", commit, "--not", "--remotes").decode().split()
    if not listed:
        return commit
    edges = [line[1:] for line in listed if line.startswith("-")]
    if edges:
        newest = (repo.ask("merge-base", "--independent", *edges) or "").split()
    else:
        newest = []
    if not newest:
        return None
    return repo.ask("merge-base", "--octopus", *newest)
