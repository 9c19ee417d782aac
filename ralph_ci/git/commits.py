"""Making commits beside the user's index and work tree. Only `advance_head` changes what is checked out."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ralph_ci.core.errors import RalphError
from ralph_ci.core.trees import FILE, LINK, FileChange, FileState, States, diff
from ralph_ci.git.history import tree_of
from ralph_ci.git.repository import GitError, Repository, split_paths
from ralph_ci.git.trees import CommitTree

TRAILER = "Ralph-CI"
FILE_TRAILER = f"{TRAILER}-File: "
FILE_HEADER = "ralph-ci-file "
_STAND_IN_IDENTITY = {
    "GIT_AUTHOR_NAME": "ralph-ci",
    "GIT_AUTHOR_EMAIL": "ralph-ci@noreply.invalid",
    "GIT_COMMITTER_NAME": "ralph-ci",
    "GIT_COMMITTER_EMAIL": "ralph-ci@noreply.invalid",
}
# Work on a throw-away index writes nothing beside it, and wakes no file monitor or hook.
_PRIVATE = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false")
_MERGED_CLEANLY = 0
_MERGED_WITH_CONFLICTS = 1


class Merged(NamedTuple):
    tree: str
    conflicts: list[str]
    """These paths hold conflict markers in `tree`."""


@contextmanager
def scratch_index(repo: Repository, start: str | None) -> Iterator[dict[str, str]]:
    """The environment in which git uses a throw-away index, filled from the commit or tree `start`."""
    with tempfile.TemporaryDirectory(prefix="ralph-ci-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        repo.git(*_PRIVATE, "read-tree", start or "--empty", env=env)
        yield env


def store_blob(repo: Repository, data: bytes, path: str | None = None) -> str:
    """Writes `data` to git and returns its id. With `path`, that file's line-end conversion and filters apply."""
    conversion = f"--path={path}" if path else "--no-filters"
    return repo.object_id("hash-object", "-w", "--stdin", conversion, stdin=data)


def tree_with(repo: Repository, start: str | None, changes: Sequence[FileChange]) -> str:
    """The tree of `start` (None is empty), with each change's `after` in it as `git add` would store it."""
    committed = CommitTree(repo, start)
    trusts_modes = repo.ask("config", "--type=bool", "core.fileMode") != "false"

    states: dict[str, FileState | None] = {}
    for change in changes:
        after = change.new_content
        if after is None:
            states[change.path] = None
            continue
        old_mode, old_blob = committed.state(change.path) or (FILE, "")
        mode = after.mode if trusts_modes or LINK in (old_mode, after.mode) else old_mode
        is_stored_raw = mode == LINK or _was_committed_with_crlf(repo, change.before, old_blob)
        states[change.path] = FileState(mode, store_blob(repo, after.data, None if is_stored_raw else change.path))
    return tree_from(repo, start, states)


def _was_committed_with_crlf(repo: Repository, data: bytes | None, blob: str) -> bool:
    """git leaves the line ends of such a file alone."""
    return data is not None and b"\r\n" in data and store_blob(repo, data) == blob


def not_as_committed(repo: Repository, commit: str, changes: Sequence[FileChange]) -> list[str]:
    """The paths whose `before` is not what `commit` holds."""
    unchanged = [FileChange(change.path, change.old_tree, change.old_tree) for change in changes]
    return differing(repo, commit, tree_with(repo, commit, unchanged))


def differing(repo: Repository, one: str, other: str) -> list[str]:
    """The paths that differ between two commits or trees."""
    return list(diff(CommitTree(repo, one), CommitTree(repo, other)))


def tree_taking(repo: Repository, start: str, source: str, paths: Sequence[str]) -> str:
    """The tree of `start`, with `paths` as they are in `source`."""
    tree = CommitTree(repo, source)
    return tree_from(repo, start, {path: tree.state(path) for path in paths})


def tree_from(repo: Repository, start: str | None, states: States, *, missing_ok: bool = False) -> str:
    """The tree of `start`, with each path set to its state, or removed."""
    null_id = "0" * len(repo.empty_tree)
    removals = [f"0 {null_id}\t{path}\0" for path, state in states.items() if state is None]
    additions = [f"{state.mode} {state.id}\t{path}\0" for path, state in states.items() if state]
    # Removals come first, as a file may take the place of a folder.
    instructions = os.fsencode("".join(removals + additions))
    with scratch_index(repo, start) as env:
        repo.git(*_PRIVATE, "update-index", "--replace", "-z", "--index-info", env=env, stdin=instructions)
        return repo.object_id(*_PRIVATE, "write-tree", *(["--missing-ok"] if missing_ok else []), env=env)


def commit_tree(repo: Repository, tree: str, parents: Sequence[str], message: str, run_id: str) -> str:
    """Makes a commit that no ref points to yet, with ralph-ci's trailer, by the user where git knows one."""
    is_signed = repo.ask("config", "--type=bool", "commit.gpgSign") == "true"
    options = ["-S"] if is_signed else []
    for parent in parents:
        options += ["-p", parent]
    identity = {} if _knows_the_user(repo) else _STAND_IN_IDENTITY
    text = f"{message.rstrip()}\n\n{TRAILER}: {run_id or 'fixes'}\n"
    commit = repo.object_id("commit-tree", *options, tree, env=identity, stdin=text.encode(errors="replace"))
    # `git commit --amend -m` drops the message, but keeps headers that it doesn't know. They would break a signature.
    headers = [line.replace(FILE_TRAILER, FILE_HEADER) for line in text.split("\n") if line.startswith(FILE_TRAILER)]
    return _with_headers(repo, commit, headers) if headers and not is_signed else commit


def _with_headers(repo: Repository, commit: str, headers: Sequence[str]) -> str:
    usual, _, message = repo.git("cat-file", "commit", commit).partition(b"\n\n")
    content = b"\n".join([usual, *map(str.encode, headers), b"", message])
    return repo.object_id("hash-object", "-t", "commit", "-w", "--stdin", stdin=content)


def _knows_the_user(repo: Repository) -> bool:
    """Whether a name and an address are set, rather than guessed from the machine's."""
    identities = ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")
    return all(repo.ask("-c", "user.useConfigOnly=true", "var", identity) for identity in identities)


def all_ours(repo: Repository, *revisions: str) -> bool:
    """Whether every commit that `git log REVISIONS` lists has ralph-ci's trailer."""
    log = repo.git("log", "-z", "--no-show-signature", f"--format=%(trailers:key={TRAILER})", *revisions, "--")
    return all(trailer.strip() for trailer in log.split(b"\0")[:-1])


def merge_trees(repo: Repository, base: str, one: str, other: str) -> Merged:
    """The changes from `base` to `one` and to `other`, together. Each may be a commit or a tree."""
    # Before git 2.40 merge-tree takes no base, so it gets a small history that has this one.
    root = _scratch_commit(repo, base)
    sides = [_scratch_commit(repo, side, "-p", root) for side in (one, other)]
    result = repo.start("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides).result()
    if b"usage:" in result.stderr:
        raise RalphError("Merging without a work tree needs git 2.38 or newer. Upgrade git.")
    if result.status not in (_MERGED_CLEANLY, _MERGED_WITH_CONFLICTS) or not result.stdout:
        raise GitError(["merge-tree"], result.stderr)
    tree, *conflicts = split_paths(result.stdout)
    if result.status == _MERGED_WITH_CONFLICTS and not conflicts:
        raise RalphError("The two sides moved the same folder to different places. Merge them by hand.")
    return Merged(tree, conflicts)


def _scratch_commit(repo: Repository, source: str, *options: str) -> str:
    return repo.object_id("commit-tree", "-m", "merge", *options, tree_of(repo, source), env=_STAND_IN_IDENTITY)


def advance_head(repo: Repository, old: str, new: str) -> None:
    """Moves `HEAD` and the index from `old` to `new`, whose files the work tree already holds."""
    repo.git("read-tree", "-m", "-i", old, new)
    try:
        repo.git("update-ref", "-m", "ralph-ci: commit fixes", "HEAD", new, old)
    except RalphError:
        if repo.commit_id("HEAD") != new:
            repo.git("read-tree", "-m", "-i", new, old)
        raise
    repo.ask("update-index", "-q", "--refresh")
