"""Patches that `git apply` takes."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ralph_ci.core.trees import Content, Contents, FileChange
from ralph_ci.git.repository import GitProcess, Repository

_BYTES_AT_ONCE = 32 * 1024 * 1024
_SCRATCH_CONFIG = """\
[core]
repositoryformatversion=1
bare=true
compression=1
quotePath={quote_paths}
[extensions]
objectformat={hash_name}
[fastimport]
unpackLimit=0
"""


def make_patch(repo: Repository, changes: Iterable[FileChange], *, for_reading: bool = False) -> bytes:
    """`changes` as a patch. One `for_reading` has plain file names, and no binary content."""
    return b"".join(_patch_of(repo, group, for_reading) for group in _groups(changes))


def merged_content(repo: Repository, base: Content, ours: Content, theirs: Content) -> Content:
    """Both sides' changes to `base`. Where they conflict, or the file is binary, `theirs` wins."""
    with tempfile.TemporaryDirectory(prefix="ralph-ci-") as scratch:
        files = [Path(scratch, name) for name in ("ours", "base", "theirs")]
        for file, content in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(content.data)
        merge = repo.start("merge-file", "--stdout", "--theirs", *map(str, files)).result()
    return theirs if merge.status else Content(theirs.mode, merge.stdout)


def _groups(changes: Iterable[FileChange]) -> Iterator[Sequence[FileChange]]:
    """git's input is a few copies of the contents, so many large files go to it a few at a time."""
    group = []
    size = 0
    for change in changes:
        group.append(change)
        size += len(change.before or b"") + len(change.after or b"")
        if size >= _BYTES_AT_ONCE:
            yield group
            group = []
            size = 0
    if group:
        yield group


def _patch_of(repo: Repository, changes: Sequence[FileChange], for_reading: bool) -> bytes:
    before = _import_commit(b"before", {change.path: change.old_content for change in changes})
    after = _import_commit(b"after", {change.path: change.new_content for change in changes})
    options = [] if for_reading else ["--binary", "--full-index"]
    # In a throw-away repository, no setting of the user's applies and nothing of theirs is written to.
    with tempfile.TemporaryDirectory(prefix="ralph-ci-") as scratch:
        folder = Path(scratch)
        _init_bare_repository(folder, repo.hash_name, quote_paths=not for_reading)
        env = {"PATH": repo.env.get("PATH", os.defpath), "GIT_DIR": scratch, "GIT_CONFIG_NOSYSTEM": "1"}
        GitProcess(["fast-import", "--quiet"], folder, env, before + after).output()
        return GitProcess(["diff-tree", "-p", "--no-renames", *options, "before", "after"], folder, env).output()


def _init_bare_repository(folder: Path, hash_name: str, *, quote_paths: bool) -> None:
    """By hand, which saves the process of a `git init`."""
    (folder / "objects").mkdir()
    (folder / "refs").mkdir()
    (folder / "HEAD").write_text("ref: refs/heads/after\n")
    (folder / "config").write_text(_SCRATCH_CONFIG.format(hash_name=hash_name, quote_paths=quote_paths))


def _import_commit(branch: bytes, files: Contents) -> bytes:
    """The input from which `git fast-import` makes a commit of `files`."""
    parts = [b"commit refs/heads/%s\ncommitter ralph-ci <> 0 +0000\ndata 0\n" % branch]
    for path, content in files.items():
        if content is None:
            continue
        octal_path = b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
        parts.append(b'M %s inline "%s"\n' % (content.mode.encode(), octal_path))
        parts.append(b"data %d\n%s\n" % (len(content.data), content.data))
    return b"".join(parts)
