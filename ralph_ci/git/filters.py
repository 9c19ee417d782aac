"""What git would store for a file, after its filters and line-end conversion."""

import os
from collections.abc import Collection

from ralph_ci.git.repository import GitError, Repository

_REWRITING_ATTRIBUTES = ("filter", "ident", "working-tree-encoding")
_NO_VALUE = ("unspecified", "unset")


def in_lfs(repo: Repository, paths: Collection[str]) -> set[str]:
    """Those of `paths` that Git LFS keeps."""
    return {path for path, value in _attribute_values(repo, paths, "filter") if value == "lfs"}


def rewritten_by_git(repo: Repository, paths: Collection[str]) -> set[str]:
    """Those of `paths` in which git may change more than the line ends."""
    return {path for path, value in _attribute_values(repo, paths, *_REWRITING_ATTRIBUTES) if value not in _NO_VALUE}


def stored_id(repo: Repository, path: str, data: bytes) -> str | None:
    """The id that `data` would get if it were added as `path`; None where a filter fails."""
    try:
        return repo.object_id("hash-object", "--stdin", f"--path={path}", stdin=data)
    except GitError:
        return None


def stored_id_of_file(repo: Repository, path: str) -> str | None:
    """The same for the file that is at `path` now, however large."""
    if not (repo.root / path).is_file():  # git would wait for ever on a named pipe
        return None
    return repo.ask("hash-object", "--", path)


def _attribute_values(repo: Repository, paths: Collection[str], *attributes: str) -> list[tuple[str, str]]:
    """Each path with the value of each attribute."""
    if not paths:
        return []
    question = b"".join(os.fsencode(path) + b"\0" for path in paths)
    # The answer is a run of PATH, ATTRIBUTE, VALUE.
    fields = repo.start("check-attr", "-z", "--stdin", *attributes, stdin=question).paths()
    return list(zip(fields[0::3], fields[2::3], strict=True))
