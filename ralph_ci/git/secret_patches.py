"""Patches that leave the machine, and so may hold no secret."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_ci.core.masking import known_secrets, mask_bytes
from ralph_ci.core.regex import regex
from ralph_ci.core.trees import Content, FileChange
from ralph_ci.git.patches import make_patch
from ralph_ci.git.repository import Repository
from ralph_ci.git.veiled import veiled

# "@@ -START,LENGTH +START,LENGTH @@ FUNCTION", of which the two starts are kept.
_HUNK_HEADER = regex(rb"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@.*\n", re.MULTILINE)
_LINE = regex(rb".*\n(?:\\.*\n)?")
"""A line of a hunk, with the "No newline at end of file" that may follow it."""
_BINARY = b"\nGIT binary patch\n"


class SharedPatch(NamedTuple):
    content: bytes
    left_out: tuple[str, ...] = ()
    """The files for which no usable patch can be written without a secret, or text that a filter hides."""


class _Hunk(NamedTuple):
    old_start: int
    new_start: int
    lines: Sequence[bytes]

    @property
    def old_length(self) -> int:
        return sum(not line.startswith(b"+") for line in self.lines)

    @property
    def new_length(self) -> int:
        return sum(not line.startswith(b"-") for line in self.lines)

    @property
    def has_changes(self) -> bool:
        return not all(_is_context(line) for line in self.lines)

    @property
    def ends_with_change(self) -> bool:
        return bool(self.lines) and not _is_context(self.lines[-1])

    def render(self) -> bytes:
        """Without the name of the enclosing function, which git copies from the file."""
        ranges = (self.old_start, self.old_length, self.new_start, self.new_length)
        return b"@@ -%d,%d +%d,%d @@\n" % ranges + b"".join(self.lines)


def masked_patch(repo: Repository, changes: Sequence[FileChange]) -> bytes:
    """A patch for reading. Contents are masked first, since a binary patch would carry a secret past."""
    hidden = veiled(repo, [change.path for change in changes])
    masked = (
        FileChange.of(change.path, _masked(change.old_content), _masked(change.new_content))
        for change in changes
        if change.path not in hidden
    )
    return make_patch(repo, masked)


def shareable_patch(repo: Repository, changes: Sequence[FileChange]) -> SharedPatch:
    """A patch for `git apply`. Context lines with a secret are cut out, as a masked one would match nothing."""
    hidden = veiled(repo, [change.path for change in changes])
    if not known_secrets() and not hidden:
        return SharedPatch(make_patch(repo, changes))
    without_secrets = []
    cut_patches = []
    left_out = []
    for change in changes:
        if change.path in hidden or _has_secret(os.fsencode(change.path)):
            left_out.append(change.path)
        elif any(_has_secret(data) for data in (change.before, change.after) if data):
            patch = _without_secret_context(make_patch(repo, [change]))
            if patch is None or _has_secret(patch):
                left_out.append(change.path)
            else:
                cut_patches.append(patch)
        else:
            without_secrets.append(change)
    content = make_patch(repo, without_secrets) + b"".join(cut_patches)
    return SharedPatch(content, tuple(left_out))


def _masked(content: Content | None) -> Content | None:
    return Content(content.mode, mask_bytes(content.data)) if content else None


def _has_secret(data: bytes) -> bool:
    return mask_bytes(data) != data


def _without_secret_context(patch: bytes) -> bytes | None:
    """One file's patch, with its hunks split around secret context lines. None where git would not take that."""
    if _BINARY in patch:
        return None
    header, *fields = _HUNK_HEADER.split(patch)
    parts = [header]
    for old_start, new_start, body in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        hunk = _Hunk(int(old_start), int(new_start), _LINE.findall(body))
        pieces = list(_split_at_secrets(hunk))
        # git applies a hunk that ends without context only at the end of the file.
        if any(piece.ends_with_change for piece in pieces[:-1]):
            return None
        parts += [piece.render() for piece in pieces if piece.has_changes]
    return b"".join(parts)


def _is_context(line: bytes) -> bool:
    return line.startswith(b" ")


def _split_at_secrets(hunk: _Hunk) -> Iterator[_Hunk]:
    """The pieces of `hunk` between its context lines that hold a secret."""
    old_start = hunk.old_start
    new_start = hunk.new_start
    lines: list[bytes] = []
    for line in hunk.lines:
        if not (_is_context(line) and _has_secret(line)):
            lines.append(line)
            continue
        piece = _Hunk(old_start, new_start, lines)
        yield piece
        old_start += piece.old_length + 1
        new_start += piece.new_length + 1
        lines = []
    yield _Hunk(old_start, new_start, lines)
