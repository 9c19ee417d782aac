"""Reading a run's folder. It may be someone else's artifact, so no path or link in it leads out of it."""

import errno
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from ralph_ci.core.errors import UsageError
from ralph_ci.core.masking import mask
from ralph_ci.core.results import PATCH_FILE, RUN_FILE, RunResult, from_json
from ralph_ci.core.text import one_line, printable_path
from ralph_ci.system.files import open_below, open_file_below

LARGEST_RUN_FILE = 256 * 2**20
_LARGEST_NUMBER = 1e30


class Logs:
    """The files that a run left beside its reports. One that is missing or out of reach is empty."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @property
    def has_patch(self) -> bool:
        return bool(self.read(PATCH_FILE, 2))

    def read(self, relative: str, limit: int) -> str:
        """About `limit` bytes from the file's two ends, with secrets masked."""
        try:
            with open_file_below(self._folder, relative) as stream:
                return mask(_both_ends(stream, limit).decode(errors="replace"))
        except OSError:
            return ""

    def names(self, relative: str) -> list[str]:
        """The plain files with content in the folder `relative`."""
        try:
            descriptor = open_below(self._folder, relative)
            try:
                with os.scandir(descriptor) as entries:
                    return sorted(entry.name for entry in entries if _has_content(entry))
            finally:
                os.close(descriptor)
        except OSError:
            return []


def _has_content(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False) and entry.stat().st_size > 0


def _both_ends(stream: BinaryIO, limit: int) -> bytes:
    size = os.fstat(stream.fileno()).st_size
    if size <= limit:
        return stream.read(limit)
    head = stream.read(limit // 2)
    stream.seek(size - limit // 2)
    tail = stream.read(limit // 2)
    # Whole lines, where there are any.
    head = head.rpartition(b"\n")[0] or head
    tail = tail.partition(b"\n")[2] or tail
    return head + f"\n[... {size - len(head) - len(tail):,} bytes cut here ...]\n".encode() + tail


def read_run(folder: Path) -> RunResult:
    """The run that `folder` holds. Raises UsageError with the cause."""
    shown = printable_path(str(folder / RUN_FILE))
    try:
        with open_file_below(folder, RUN_FILE) as stream:
            if os.fstat(stream.fileno()).st_size > LARGEST_RUN_FILE:
                raise ValueError(f"it is larger than {LARGEST_RUN_FILE >> 20} MiB")
            content = stream.read()
        parse_float = _bounded(float)
        data = json.loads(content, parse_int=_bounded(int), parse_float=parse_float, parse_constant=parse_float)
        return from_json(data)
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(
            f"There is no {shown}. Name the folder that a run wrote: its `--out`, or one under .ralph-ci/runs/."
        ) from None
    except OSError as error:
        is_link = error.errno == errno.ELOOP
        cause = "it is a link, and links in a run's folder are not followed" if is_link else error.strerror
        raise UsageError(f"{shown} can't be read: {cause}. Copy the run's folder again.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{shown} is not a run of ralph-ci: {one_line(str(error))}. Download the folder again, or run again."
        ) from None


def _bounded(convert: Callable[[str], float]) -> Callable[[str], float]:
    """A parser of JSON numbers that refuses huge ones, since no report can add up or print an infinity."""

    def parse(text: str) -> float:
        number = convert(text)
        if not abs(number) < _LARGEST_NUMBER:
            raise ValueError(f"the number {text[:20]} is out of range")
        return number

    return parse
