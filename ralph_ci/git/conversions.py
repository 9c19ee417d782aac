"""Finding the files that git converts, by line ends or filters, and so couldn't give back byte for byte."""

import os
import re
from pathlib import Path

from ralph_ci.core.regex import regex
from ralph_ci.git.index import Index
from ralph_ci.git.repository import Repository

# Entries of `ls-files -z -t --stage --debug`: "H MODE ID STAGE\tPATH", then lstat data, with the size in line five.
_FILE_ENTRY = regex(rb"H 100\d+ (\w+) 0\t([^\0]+)\0(?:[^\n]*\n){4}  size: (\d+)")
_LINK_ENTRY = regex(rb"H 120000 \w+ 0\t([^\0]+)")
# A line of an attributes file that names one of these outside a comment.
_CONVERTING_ATTRIBUTE = regex(rb"^[^#\n]*\s(text|eol|crlf|ident|filter|working-tree-encoding)\b", re.MULTILINE)
_CONVERTING_SETTINGS = r"^core\.(autocrlf|attributesfile|symlinks)$"


def may_convert(repo: Repository, index: Index) -> bool:
    """Whether today's settings convert any file. One may still have been added under other settings."""
    search = index.start("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.gitattributes")
    settings = repo.ask("config", "--get-regexp", _CONVERTING_SETTINGS)
    attribute_files = [repo.root / name for name in search.paths()]
    if settings:
        return True
    user_config = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    attribute_files += [repo.common_dir / "info/attributes", user_config / "git/attributes", Path("/etc/gitattributes")]
    return any(_has_converting_attribute(file) for file in attribute_files)


def converted_files(index: Index) -> list[str]:
    """The tracked files whose bytes on disk may not be those of their blob."""
    filtered = index.start("ls-files", "-z", "--", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)")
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
    paths = set()
    for (_, path, size_on_disk), blob_size in zip(files, blob_sizes.splitlines(), strict=True):
        if size_on_disk != blob_size:
            paths.add(os.fsdecode(path))
    return paths


def _has_converting_attribute(file: Path) -> bool:
    if not file.is_file():
        return False
    return _CONVERTING_ATTRIBUTE.search(file.read_bytes()) is not None
