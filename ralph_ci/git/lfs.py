"""Git LFS objects, which have to reach a remote before the commits that point to them."""

from ralph_ci.git import filters
from ralph_ci.git.commits import TRAILER
from ralph_ci.git.repository import Repository, split_paths


def unpublished_lfs_files(repo: Repository, commit: str) -> list[str]:
    """The files in Git LFS that `commit` and its ancestors change, as far as no remote is known to have them."""
    options = ["-z", "--format=", "--name-only", "--no-renames", "--no-show-signature", "--diff-filter=d", "-c"]
    if not repo.ask("for-each-ref", "--count=1", "refs/remotes"):
        # A CI checkout may know no remote branch, though all but ralph-ci's own commits came from there.
        options += ["--basic-regexp", f"--grep=^{TRAILER}: "]
    # The first commit of a shallow clone would seem to add every file.
    log = repo.git("-c", "log.showRoot=false", "log", *options, commit, "--not", "--remotes", "--")
    paths = set(filter(None, split_paths(log)))
    return sorted(filters.in_lfs(repo, paths))


def is_set_up(repo: Repository) -> bool:
    """Whether git hands such files to Git LFS here. If not, a commit holds their content in place of a pointer."""
    has_filter = repo.ask("config", "--get-regexp", r"^filter\.lfs\.(clean|process)$") is not None
    return has_filter and repo.ask("lfs", "version") is not None
