"""How a goal's journal is kept in git: one file, under a ref beside the branch, with a commit for each push."""

from ralph_ci.core.trees import FILE
from ralph_ci.git import commits
from ralph_ci.git.repository import Repository
from ralph_ci.git.trees import CommitTree

TRAILER_VALUE = "goal"
_JOURNAL = "journal.jsonl"


def journal_ref(branch: str) -> str:
    return f"refs/ralph-ci/goals/{branch}"


def read_journal(repo: Repository, commit: str) -> bytes:
    return CommitTree(repo, commit).read(_JOURNAL) or b""


def commit_journal(repo: Repository, content: bytes, parent: str | None) -> str:
    """Makes a commit that holds just the journal, and returns its id."""
    blob = commits.store_blob(repo, content)
    tree = repo.object_id("mktree", stdin=f"{FILE} blob {blob}\t{_JOURNAL}\n".encode())
    return commits.commit_tree(repo, tree, [parent] if parent else [], "Record the goal's progress", TRAILER_VALUE)


def trailer_values(repo: Repository, revisions: str) -> list[str]:
    """The values of ralph-ci's trailer in the commits that `git log REVISIONS` lists."""
    log_format = f"--format=%(trailers:key={commits.TRAILER},valueonly)"
    log = repo.git("log", "--no-show-signature", log_format, revisions, "--")
    return log.decode(errors="replace").split()
