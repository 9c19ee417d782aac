"""What git doesn't know of a file, but a restore must bring back: its permission bits and its owner."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

UNKNOWN = -1
"""As an owner or a group. It is also what makes `chown` leave one alone."""
_READ_BITS = 0o444
_EXECUTE_BITS = 0o111


class Permissions(NamedTuple):
    bits: int
    owner: int = UNKNOWN
    group: int = UNKNOWN

    @staticmethod
    def of(status: os.stat_result) -> "Permissions":
        return Permissions(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)

    def bits_for(self, *, executable: bool) -> int:
        """The bits, changed only where they disagree with `executable`."""
        if executable == bool(self.bits & stat.S_IXUSR):
            return self.bits
        if executable:
            execute_for_readers = (self.bits & _READ_BITS) >> 2
            return self.bits | execute_for_readers
        return self.bits & ~_EXECUTE_BITS


PermissionsByPath: TypeAlias = Mapping[str, Permissions]
"""A folder is listed under its `folder_key`, since a file may take its place."""


def folder_key(path: str) -> str:
    return f"{path}/"


def restore_owner(path: Path, permissions: Permissions | None) -> None:
    """Gives a new file its earlier owner, or else its folder's, as far as this user may."""
    if permissions is None or permissions.owner == UNKNOWN:
        if os.geteuid() != 0:
            return
        permissions = Permissions.of(path.parent.stat())
    with suppress(OSError):
        os.lchown(path, permissions.owner, permissions.group)
