"""git's filters and line-end conversion: what it would store for a file, and which it can't give back exactly."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from ralph_ci.core.regex import regex
from ralph_ci.git.index import Index
from ralph_ci.git.repository import GitError, Repository
from ralph_ci.git.settings import users_git_folder

FILTERED = (":(exclude,attr:!filter)", ":(exclude,attr:-filter)", ":(exclude,attr:filter=lfs)")
"""Pathspecs for the files that a filter other than Git LFS takes."""

_REWRITING_ATTRIBUTES = ("filter", "ident", "working-tree-encoding")
_NO_VALUE = ("unspecified", "unset")
# Entries of `ls-files -z -t --stage --debug`: "H MODE ID STAGE\tPATH", then lstat data, with the size in line five.
_FILE_ENTRY = regex(rb"H 100\d+ (\w+) 0\t([^\0]+)\0(?:[^\n]*\n){4}  size: (\d+)")
_LINK_ENTRY = regex(rb"H 120000 \w+ 0\t([^\0]+)")
# A line of an attributes file that names one of these outside a comment.
_CONVERTING_ATTRIBUTE = regex(rb"^[^#\n]*\s(text|eol|crlf|ident|filter|working-tree-encoding)\b", re.MULTILINE)
_CONVERTING_SETTINGS = r"^core\.(autocrlf|attributesfile|symlinks)$"


def in_lfs(repo: Repository, paths: Collection[str]) -> set[str]:
    """Those of `paths` that Git LFS keeps."""
    return {path for path, value in attribute_values(repo, paths, "filter") if value == "lfs"}


def rewritten_by_git(repo: Repository, paths: Collection[str]) -> set[str]:
    """Those of `paths` in which git may change more than the line ends."""
    return {path for path, value in attribute_values(repo, paths, *_REWRITING_ATTRIBUTES) if value not in _NO_VALUE}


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


def attribute_values(repo: Repository, paths: Collection[str], *arguments: str) -> list[tuple[str, str]]:
    """Each path with the value of each attribute that `git check-attr ARGUMENTS` asks for."""
    if not paths:
        return []
    question = b"".join(os.fsencode(path) + b"\0" for path in paths)
    # The answer is a run of PATH, ATTRIBUTE, VALUE.
    fields = repo.start("check-attr", "-z", "--stdin", *arguments, stdin=question).paths()
    return list(zip(fields[0::3], fields[2::3], strict=True))


def may_convert(repo: Repository, index: Index) -> bool:
    """Whether today's settings convert any file. One may still have been added under other settings."""
    search = index.start("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.gitattributes")
    settings = repo.ask("config", "--get-regexp", _CONVERTING_SETTINGS)
    attribute_files = [repo.root / name for name in search.paths()]
    if settings:
        return True
    attribute_files += [
        repo.common_dir / "info/attributes",
        users_git_folder() / "attributes",
        Path("/etc/gitattributes"),
    ]
    return any(_CONVERTING_ATTRIBUTE.search(file.read_bytes()) for file in attribute_files if file.is_file())


def converted_files(index: Index) -> list[str]:
    """The tracked files whose bytes on disk may not be those of their blob."""
    filtered = index.start("ls-files", "-z", "--", *FILTERED)
    in_lfs = index.start("ls-files", "-z", "--", ":(attr:filter=lfs)")
    entries = index.start("ls-files", "-z", "-t", "--stage", "--debug").output()

    paths = _sized_unlike_their_blob(index, entries)
    # Links are plain files where `core.symlinks` is off.
    paths.update(os.fsdecode(path) for path in _LINK_ENTRY.findall(entries))
    paths.update(filtered.paths())
    # Git LFS gives its files back exactly, and copying them all would take minutes.
    paths.difference_update(in_lfs.paths())
    return sorted(paths)


def _sized_unlike_their_blob(index: Index, entries: bytes) -> set[str]:
    files = _FILE_ENTRY.findall(entries)
    object_ids = b"".join(object_id + b"\n" for object_id, _, _ in files)
    blob_sizes = index.start("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=object_ids).output()
    pairs = zip(files, blob_sizes.splitlines(), strict=True)
    return {os.fsdecode(path) for (_, path, size_on_disk), blob_size in pairs if size_on_disk != blob_size}
