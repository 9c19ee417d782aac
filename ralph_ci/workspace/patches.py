"""Patches that `git apply` takes, and the diff that a prompt shows."""

import os
from collections.abc import Sequence
from pathlib import Path

from ralph_ci.core.changes import Content, FileChange
from ralph_ci.workspace.file_states import OPAQUE
from ralph_ci.workspace.git import Repository, start_git
from ralph_ci.workspace.tracker import Snapshot, Tracker

_LARGEST_DIFFED = 1024 * 1024


def make_patch(repo: Repository, changes: Sequence[FileChange], *, for_reading: bool = False) -> bytes:
    """Made in a throw-away repository, where no setting of the user's applies and none of theirs is written to."""
    if not changes:
        return b""
    import tempfile

    before = _commit(b"before", [(change.path, change.before) for change in changes])
    after = _commit(b"after", [(change.path, change.after) for change in changes])
    with tempfile.TemporaryDirectory(prefix="ralph-ci-") as scratch:
        folder = Path(scratch)
        (folder / "objects").mkdir()
        (folder / "refs").mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/after\n")
        (folder / "config").write_text(
            f"[core]\nrepositoryformatversion=1\nbare=true\ncompression=1\nquotePath={not for_reading}\n"
            f"[extensions]\nobjectformat={repo.hash_name}\n[fastimport]\nunpackLimit=0\n"
        )
        env = {"PATH": repo.env.get("PATH", os.defpath), "GIT_DIR": scratch, "GIT_CONFIG_NOSYSTEM": "1"}
        start_git(["fast-import", "--quiet"], folder, env, before + after)()
        if for_reading:
            exact = []
        else:
            exact = ["--binary", "--full-index"]
        return start_git(["diff-tree", "-p", "--no-renames", *exact, "before", "after"], folder, env)()


def _commit(branch: bytes, files: Sequence[tuple[str, Content | None]]) -> bytes:
    parts = [b"commit refs/heads/%s\ncommitter ralph-ci <> 0 +0000\ndata 0\n" % branch]
    for path, content in files:
        if content:
            quoted = b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
            parts.append(b'M %s inline "%s"\ndata %d\n' % (content.mode.encode(), quoted, len(content.data)))
            parts += [content.data, b"\n"]
    return b"".join(parts)


def diff_since(tracker: Tracker, snapshot: Snapshot, base: str | None, paths: Sequence[str]) -> str:
    """How `paths` on disk differ from the commit `base`."""
    if not paths:
        return ""
    repo = tracker.repo
    options = ("--literal-pathspecs", "-c", f"core.bigFileThreshold={_LARGEST_DIFFED}", "-c", "core.quotePath=false")
    # git would read the whole of a huge file, only to call it binary.
    small = [path for path in paths if not ((entry := snapshot.differences.get(path)) and entry.mode == OPAQUE)]
    arguments = (*options, "diff-index", "-p", "--no-renames", base or repo.empty_tree, "--", *small)
    if small:
        tracked = tracker.index.start(*arguments)
    else:
        tracked = bytes
    untracked = [path for path in paths if snapshot.differences.get(path) and tracker.origins[path] is None]
    added = [FileChange(path, None, tracker.content(path, snapshot.differences[path])) for path in untracked]
    readable = [new for new in added if new.after and 0 < len(new.after.data) <= _LARGEST_DIFFED]
    return (tracked() + make_patch(repo, readable, for_reading=True)).decode(errors="replace")
