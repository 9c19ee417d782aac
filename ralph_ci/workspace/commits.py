"""Making commits beside the user's index and work tree. Only `advance_head` changes what is checked out."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.core.errors import RalphError
from ralph_ci.workspace.git import GitError, Repository, split_paths
from ralph_ci.workspace.history import tree_of
from ralph_ci.workspace.remote import run_git

TRAILER = "Ralph-CI"
_LINK = "120000"
_STAND_IN = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "ralph-ci"), ("EMAIL", "ralph-ci@noreply.invalid"))
}


class Merged(NamedTuple):
    tree: str
    conflicts: list[str]
    """These paths hold conflict markers in `tree`."""


@contextmanager
def scratch_index(repo: Repository, start: str | None) -> Iterator[dict[str, str]]:
    """The environment in which git uses a throw-away index, filled from the commit or tree `start`."""
    with tempfile.TemporaryDirectory(prefix="ralph-ci-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        repo.git("-c", "core.splitIndex=false", "read-tree", start or "--empty", env=env)
        yield env


def store_blob(repo: Repository, data: bytes, path: str | None = None) -> str:
    """With `path`, after that file's line-end conversion and filters."""
    conversion = "--no-filters"
    if path:
        conversion = f"--path={path}"
    return repo.git("hash-object", "-w", "--stdin", conversion, stdin=data).decode().strip()


def tree_with(repo: Repository, start: str | None, changes: Sequence[FileChange]) -> str:
    """The tree of `start` (None is empty), with each change's `after` in it."""
    if start:
        committed = entries_of(repo, start)
    else:
        committed = {}
    trusts_modes = repo.ask("config", "--type=bool", "core.fileMode") != "false"

    def as_git_would_add(path: str, before: Content | None, after: Content) -> str:
        old_mode, _, old_blob = committed.get(path, "100644 ").partition(" ")
        if trusts_modes or _LINK in (old_mode, after.mode):
            mode = after.mode
        else:
            mode = old_mode
        # Git leaves alone the line ends of a file that was committed with CRLF.
        raw = mode == _LINK or (before and b"\r\n" in before.data and store_blob(repo, before.data) == old_blob)
        return f"{mode} {store_blob(repo, after.data, None if raw else path)}"

    entries = {path: after and as_git_would_add(path, before, after) for path, before, after in changes}
    return tree_from(repo, start, entries)


def not_as_committed(repo: Repository, commit: str, changes: Sequence[FileChange]) -> list[str]:
    """The paths whose `before` is not what `commit` holds."""
    start = tree_with(repo, commit, [FileChange(path, before, before) for path, before, _ in changes])
    return differing(repo, commit, start)


def differing(repo: Repository, one: str, other: str) -> list[str]:
    return split_paths(repo.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", one, other))


def tree_taking(repo: Repository, start: str, source: str, paths: Sequence[str]) -> str:
    """The tree of `start`, with `paths` as they are in `source`."""
    present = entries_of(repo, source)
    return tree_from(repo, start, {path: present.get(path) for path in paths})


def entries_of(repo: Repository, commit: str) -> dict[str, str]:
    """Each file's "MODE ID"."""
    lines = (line.split("\t", 1) for line in split_paths(repo.git("ls-tree", "-r", "-z", "--full-tree", commit)))
    return {path: " ".join(about.split()[::2]) for about, path in lines}


def tree_from(repo: Repository, start: str | None, entries: dict[str, str | None]) -> str:
    """The tree of `start`, with each path set to its "MODE ID", or removed."""
    removal = f"0 {'0' * len(repo.empty_tree)}"
    # Removals come first, as a file may take the place of a folder.
    ordered = sorted(entries.items(), key=lambda entry: entry[1] is not None)
    lines = "".join(f"{entry or removal}\t{path}\0" for path, entry in ordered)
    with scratch_index(repo, start) as env:
        repo.git("update-index", "--replace", "-z", "--index-info", env=env, stdin=os.fsencode(lines))
        return repo.git("write-tree", env=env).decode().strip()


def commit_tree(repo: Repository, tree: str, parents: Sequence[str], message: str, run_id: str) -> str:
    """A commit that no ref points to yet, with ralph-ci's trailer, by the user where git knows one."""
    known = all(
        repo.ask("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER")
    )
    if repo.ask("config", "--type=bool", "commit.gpgSign") == "true":
        signed = ["-S"]
    else:
        signed = []
    arguments = [*signed, *(word for parent in parents for word in ("-p", parent)), tree]
    text = f"{message.rstrip()}\n\n{TRAILER}: {run_id or 'fixes'}\n".encode(errors="replace")
    return repo.git("commit-tree", *arguments, env=None if known else _STAND_IN, stdin=text).decode().strip()


def all_ours(repo: Repository, *revisions: str) -> bool:
    """Whether every commit that `git log REVISIONS` lists has ralph-ci's trailer."""
    trailers = repo.git("log", "-z", "--no-show-signature", f"--format=%(trailers:key={TRAILER})", *revisions, "--")
    return all(found.strip() for found in trailers.split(b"\0")[:-1])


def merge_trees(repo: Repository, base: str, one: str, other: str) -> Merged:
    """The changes from `base` to `one` and to `other`, together. Each may be a commit or a tree."""

    # Before git 2.40 merge-tree takes no base, so it gets a small history that has this one.
    def stand_in(source: str, *parent: str) -> str:
        return repo.git("commit-tree", "-m", "merge", *parent, tree_of(repo, source), env=_STAND_IN).decode().strip()

    root = stand_in(base)
    sides = stand_in(one, "-p", root), stand_in(other, "-p", root)
    answer = run_git(repo, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
    if b"usage:" in answer.stderr:
        raise RalphError("Merging without a work tree needs git 2.38 or newer. Upgrade git.")
    if answer.status not in (0, 1) or not answer.stdout:
        raise GitError(["merge-tree"], answer.stderr)
    tree, *conflicts = split_paths(answer.stdout)
    if answer.status and not conflicts:
        raise RalphError("The two sides moved the same folder to different places. Merge them by hand.")
    return Merged(tree, conflicts)


def advance_head(repo: Repository, old: str, new: str) -> None:
    """Moves `HEAD` and the index from `old` to `new`, whose files the work tree already holds."""
    repo.git("read-tree", "-m", "-i", old, new)
    try:
        repo.git("update-ref", "-m", "ralph-ci: commit fixes", "HEAD", new, old)
    except GitError:
        repo.git("read-tree", "-m", "-i", new, old)
        raise
    repo.ask("update-index", "-q", "--refresh")
