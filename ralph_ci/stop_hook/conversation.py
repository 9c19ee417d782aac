"""What the hooks remember of one conversation, in a folder of its own in git's directory."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.config import CONFIG_NAMES
from ralph_ci.core.text import digest
from ralph_ci.core.trees import FileState
from ralph_ci.git.repository import Repository
from ralph_ci.system.files import locked, write_whole
from ralph_ci.worktree.marks import Mark, drop_other_copies, take_mark
from ralph_ci.worktree.run_folders import state_folder

FORMAT = 1
KEPT_CONVERSATIONS = 50
KEPT_DAYS = 14

NO_CONFIG = Mark(None, dict.fromkeys(CONFIG_NAMES))
"""The mark of a tree without a config, of which nothing else is worth keeping."""


class Failure(NamedTuple):
    """Enough of an open failure to know it again."""

    subagent: str
    path: str
    key: str


class Block(NamedTuple):
    """The last of the blocks in a row."""

    number: int
    tree: str
    """git's id for the tree that the agent was sent back to."""
    told: tuple[str, ...]
    """The keys of the problems that block only once, and have."""
    summary: str
    """What was open, for the person."""
    failures: tuple[Failure, ...]
    """What to excuse if the agent stops on the same tree."""


class Conversation(NamedTuple):
    mark: Mark | None = None
    block: Block | None = None
    """None unless the last stop blocked."""
    excused: tuple[Failure, ...] = ()
    """Open when the agent was last let go."""


class ConversationStore:
    def __init__(self, repo: Repository, conversation_id: str) -> None:
        self._repo = repo
        # The id is the agent's text, so it never becomes part of a path.
        self._folder = state_folder(repo, None).conversations / digest(conversation_id)[:32]
        self._file = self._folder / "conversation.json"
        self.copies = self._folder / "copies"

    @property
    def exists(self) -> bool:
        return self._file.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One hook at a time: Cursor doesn't wait for a session's start before it sends the prompt's."""
        if not self._folder.exists():
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            _prune(self._folder.parent)
        with locked(self._folder):
            yield

    def mark_now(self) -> Mark:
        if not has_config(self._repo):
            return NO_CONFIG
        return take_mark(self._repo, self.copies, CONFIG_NAMES)

    def load(self) -> Conversation:
        """A record that is missing, damaged or of another format is a conversation with no mark."""
        try:
            return _from_json(self._file.read_bytes())
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return Conversation()

    def save(self, conversation: Conversation) -> None:
        write_whole(self._file, json.dumps({"format": FORMAT, **conversation._asdict()}).encode(), 0o600)
        if conversation.mark:
            drop_other_copies(conversation.mark, self.copies)


def has_config(repo: Repository) -> bool:
    return any((repo.root / name).is_file() for name in CONFIG_NAMES)


def _from_json(raw: bytes) -> Conversation:
    record = json.loads(raw)
    if record["format"] != FORMAT:
        return Conversation()

    mark = None
    if record["mark"]:
        head, saved_files = record["mark"]
        files: dict[str, FileState | None] = dict.fromkeys(saved_files)
        for path, state in saved_files.items():
            if state:
                files[path] = FileState(*state)
        mark = Mark(head, files)

    block = None
    if record["block"]:
        number, tree, told, summary, failures = record["block"]
        block = Block(number=number, tree=tree, told=tuple(told), summary=summary, failures=_failures(failures))
    return Conversation(mark, block, _failures(record["excused"]))


def _failures(rows: list[list[str]]) -> tuple[Failure, ...]:
    return tuple(Failure(*row) for row in rows)


def _prune(parent: Path) -> None:
    """Removes the conversations that have long been silent, and all but the newest."""
    oldest_kept = time.time() - KEPT_DAYS * 24 * 60 * 60
    last_used = {}
    for folder in parent.iterdir():
        with suppress(OSError):  # another hook may be pruning too
            last_used[folder] = folder.stat().st_mtime
    newest_first = sorted(last_used, key=last_used.__getitem__, reverse=True)
    for position, folder in enumerate(newest_first):
        if position >= KEPT_CONVERSATIONS or last_used[folder] < oldest_kept:
            shutil.rmtree(folder, ignore_errors=True)
