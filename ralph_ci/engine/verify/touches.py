"""Seeing that a file was written during a check, although it ends as it began."""

import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ralph_ci.git.disk import content_at

_POLL_SECONDS = 0.001
_LONGEST_REWRITE_SECONDS = 0.1
"""For so long a file that is written anew may be missing, or hold only its start."""


def stamps(root: Path, paths: Iterable[str]) -> dict[str, tuple[int, int]]:
    """Any write changes a file's stamp. A missing file has none."""
    found = {}
    for path in paths:
        try:
            status = os.lstat(f"{root}/{path}")
        except OSError:
            continue
        found[path] = status.st_ino, status.st_ctime_ns
    return found


@contextmanager
def seen_with_other_content(root: Path, paths: Collection[str]) -> Iterator[set[str]]:
    """Gives a set that fills with those of `paths` that hold something else at some moment of the block.

    A stamp can't tell that from a `touch`, or from a formatter that writes the same bytes again.
    """
    seen: set[str] = set()
    if not paths:
        yield seen
        return
    known = stamps(root, paths)
    originals = {path: content.data for path in paths if (content := content_at(root / path))}
    ended = threading.Event()

    def watch() -> None:
        incomplete_since: dict[str, float] = {}
        while not ended.wait(_POLL_SECONDS):
            now = stamps(root, originals)
            for path in [path for path in originals if path not in seen and now.get(path) != known.get(path)]:
                content = content_at(root / path)
                if content and content.data == originals[path] and path in now:
                    known[path] = now[path]
                    incomplete_since.pop(path, None)
                    continue
                is_other = content is not None and not originals[path].startswith(content.data)
                waited = time.monotonic() - incomplete_since.setdefault(path, time.monotonic())
                if is_other or waited > _LONGEST_REWRITE_SECONDS:
                    seen.add(path)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield seen
    finally:
        ended.set()
        watcher.join()
