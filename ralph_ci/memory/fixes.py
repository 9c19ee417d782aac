"""The fixes that earlier runs made for a `--branch`, so that none is paid for twice."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ralph_ci.core.changes import PastFix
from ralph_ci.core.findings import Finding
from ralph_ci.core.history import KEPT_DAYS
from ralph_ci.core.masking import mask, mask_bytes
from ralph_ci.core.results import Challenge, typed
from ralph_ci.core.text import digest
from ralph_ci.core.trees import Content, FileChange
from ralph_ci.memory.store import Kind, Store, Tables, Unavailable

LARGEST_FILE = 512 * 1024
MOST_FIXES = 1_000
_FILE_OF_0_2_0 = Tables("cache/fixes-1.sqlite")


class Origin(NamedTuple):
    """Who made a fix, and what the reports said of it."""

    subagent: str = ""
    """Empty for the work of `fix` commands, which costs nothing to make again."""
    is_own_file: bool = True
    """Whether the file was among the subagent's."""
    explanation: str = ""
    mended: tuple[Finding, ...] = ()
    doubts: tuple[Finding, ...] = ()
    challenges: tuple[Challenge, ...] = ()
    """Those that the file's repair met, or whose tests it holds."""
    is_repair: bool = True
    """False where only a challenge edited it."""


class RememberedFix(NamedTuple):
    fix: PastFix
    origin: Origin
    whole: str = ""
    """Equal for the files of one loop's fix. Empty in what 0.2.0 stored."""
    size: int = 0
    """How many files that has."""


class _Entry(NamedTuple):
    number: int
    """Counts a branch's fixes in the order in which they were first made."""
    path: str
    before: tuple[str, ...]
    """The mode, and the bytes in base64. Empty for no file."""
    after: tuple[str, ...]
    made_on: str
    origin: Origin
    whole: str = ""
    size: int = 0

    @property
    def key(self) -> str:
        return digest(self.path, self.before, self.after, self.whole)


_FIXES = Kind("fixes", _Entry, KEPT_DAYS, MOST_FIXES)


class FixMemory:
    def __init__(self, store: Store, branch: str) -> None:
        self._store = store
        self._branch = branch

    @cached_property
    def fixes(self) -> list[RememberedFix]:
        """As they were when first asked for, oldest first."""
        entries = sorted(self._entries().values(), key=lambda entry: entry.number)
        return [
            RememberedFix(PastFix(FileChange.of(path, _decoded(before), _decoded(after)), made_on), origin, whole, size)
            for _number, path, before, after, made_on, origin, whole, size in entries
        ]

    @property
    def wholes(self) -> list[list[RememberedFix]]:
        """The loops' fixes of which no file is missing, newest first. 0.2.0's go by their commit and subagent."""
        wholes: dict[object, list[RememberedFix]] = {}
        for known in reversed(self.fixes):
            wholes.setdefault(known.whole or (known.fix.made_on, known.origin.subagent), []).append(known)
        return [files for files in wholes.values() if len(files) >= files[0].size]

    def keep(self, fixes: Sequence[RememberedFix]) -> None:
        """Also keeps the earlier fixes of the same files for longer, since a new one may build on them."""
        entries = self._entries()
        first_number = max((entry.number for entry in entries.values()), default=0) + 1
        paths = set()
        for number, ((change, made_on), origin, whole, size) in enumerate(fixes, first_number):
            if _may_be_kept(change):
                before, after = _encoded(change.old_content), _encoded(change.new_content)
                entry = _Entry(number, change.path, before, after, made_on, origin, whole, size)
                # A fix keeps the commit that it was first made on, since only a later commit can revert it.
                entries.setdefault(entry.key, entry)
                paths.add(change.path)
        self._store.put(_FIXES, {key: old for key, old in entries.items() if old.path in paths}, owner=self._branch)

    def _entries(self) -> dict[str, _Entry]:
        earlier = _take_over_from_0_2_0(self._store).get(self._branch, {})
        return earlier | self._store.get(_FIXES, owner=self._branch)


def _take_over_from_0_2_0(store: Store) -> dict[str, dict[str, _Entry]]:
    """Gives that release's fixes by branch, and moves them into the store, which a request's run can't do."""
    query = "SELECT rowid, branch, stored, checksum FROM fixes"
    by_branch: dict[str, dict[str, _Entry]] = {}
    try:
        rows = store.read(_FILE_OF_0_2_0, lambda connection: connection.execute(query).fetchall())
    except Unavailable:
        return {}
    for number, branch, stored, checksum in rows or ():
        if checksum == digest(stored):
            fields = json.loads(stored)
            fields |= {"number": number, "before": fields["before"] or (), "after": fields["after"] or ()}
            entry = typed(fields, _Entry, "fix")
            by_branch.setdefault(branch, {})[entry.key] = entry
    if rows and not store.by_request and all(store.put(_FIXES, own, owner=name) for name, own in by_branch.items()):
        with suppress(OSError):
            store.path(_FILE_OF_0_2_0).unlink()
    return by_branch


def _may_be_kept(change: FileChange) -> bool:
    """A CI system's cache is no place for a secret, and a masked fix would be a wrong one."""
    contents = [data for data in (change.before, change.after) if data]
    if any(len(data) > LARGEST_FILE or mask_bytes(data) != data for data in contents):
        return False
    return all(
        mask(text) == text for text in (change.path, *_encoded(change.old_content), *_encoded(change.new_content))
    )


def _encoded(content: Content | None) -> tuple[str, ...]:
    return (content.mode, base64.b64encode(content.data).decode()) if content else ()


def _decoded(stored: tuple[str, ...]) -> Content | None:
    return Content(stored[0], base64.b64decode(stored[1])) if stored else None
