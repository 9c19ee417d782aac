"""What the hooks remember of one conversation, in a folder of its own in git's directory."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ralph_ci.core.config import CONFIG_NAMES
from ralph_ci.core.errors import RalphError
from ralph_ci.core.regex import regex
from ralph_ci.core.text import digest
from ralph_ci.core.trees import decode_states
from ralph_ci.git.repository import Repository
from ralph_ci.git.worktrees import MAIN, name_of
from ralph_ci.stop_hook.adapters import ADAPTERS, PERSONAL_SETTINGS
from ralph_ci.stop_hook.turn import Phase
from ralph_ci.system.files import locked, write_whole
from ralph_ci.worktree.marks import Mark, take_mark
from ralph_ci.worktree.run_folders import state_folder
from ralph_ci.worktree.state_dir import StateDir

FORMAT = 2
KEPT_CONVERSATIONS = 50
KEPT_DAYS = 14

NO_CONFIG = Mark(None, dict.fromkeys(CONFIG_NAMES))
"""The mark of a tree without a config, of which nothing else is worth keeping."""
_RECORD = "conversation.json"
_WATCHED_THOUGH_IGNORED = (*CONFIG_NAMES, *PERSONAL_SETTINGS, *(each.settings_file for each in ADAPTERS.values()))
_COPY_NAME = regex(r'"([0-9a-f]{40,64})"')


class Failure(NamedTuple):
    """Enough of an open failure to know it again."""

    subagent: str
    path: str
    key: str


class Block(NamedTuple):
    """The last of the blocks in a row."""

    number: int
    tree: str
    """git's id for each tree that the agent was sent back to, with spaces between them."""
    told: tuple[str, ...]
    """The keys of the problems that block only once, and have."""
    summary: str
    """What was open, for the person."""
    failures: tuple[Failure, ...]
    """What to excuse if the agent stops on the same tree."""


class Conversation(NamedTuple):
    phase: Phase = "unmarked"
    marks: Mapping[str, Mark] = {}
    """By worktree. The first is of the one that the turn began in."""
    prompted: Mapping[str, Mark] = {}
    """The same worktrees at the person's latest prompt, where that came within the turn."""
    block: Block | None = None
    """None unless the last stop blocked."""
    excused: tuple[Failure, ...] = ()
    """Open when the agent was last let go."""

    def copy_names(self) -> set[str]:
        return {name for mark in (*self.marks.values(), *self.prompted.values()) for name in mark.copy_names()}


class ConversationStore:
    """It is the same from every worktree, and all conversations share its copies."""

    def __init__(self, repo: Repository, conversation_id: str) -> None:
        self._repo = repo
        state = StateDir(repo.common_dir / "ralph-ci")
        # The id is the agent's text, so it never becomes part of a path.
        name = digest(conversation_id)[:32]
        self._folder = state.conversations / name
        self._folder_of_format_1 = state_folder(repo, None).conversations / name
        self.copies = state.marked_copies
        self._stored = Conversation()
        self._has_spare_copies = False

    @property
    def exists(self) -> bool:
        return any((folder / _RECORD).exists() for folder in (self._folder, self._folder_of_format_1))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One hook at a time: Cursor doesn't wait for a session's start before it sends the prompt's."""
        self.copies.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not self._folder.exists():
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._has_spare_copies = _prune(self._folder.parent)
        with locked(self._folder), locked(self.copies, shared=True):
            yield
        if self._has_spare_copies:
            self._drop_spare_copies()

    def mark_now(self, repo: Repository) -> Mark:
        return take_mark(repo, self.copies, _WATCHED_THOUGH_IGNORED) if has_config(repo) else NO_CONFIG

    def load(self) -> Conversation:
        """A record that is missing, damaged or of an unknown format is a conversation with no mark."""
        for folder, worktree in ((self._folder, MAIN), (self._folder_of_format_1, name_of(self._repo))):
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
                record = json.loads((folder / _RECORD).read_bytes())
                if record["format"] == 1:
                    return self._migrate(record, folder, worktree)
                self._stored = _from_json(record)
                return self._stored
        return Conversation()

    def save(self, conversation: Conversation) -> None:
        if conversation == self._stored:
            os.utime(self._folder)
            return
        write_whole(self._folder / _RECORD, json.dumps({"format": FORMAT, **conversation._asdict()}).encode(), 0o600)
        self._has_spare_copies |= not self._stored.copy_names() <= conversation.copy_names()
        self._stored = conversation

    def _migrate(self, record: dict[str, Any], folder: Path, worktree: str) -> Conversation:
        """Release 0.2.0 kept a conversation in its worktree's git directory, with one mark and copies of its own."""
        phase = "open" if record["block"] else "between"
        marks = {worktree: record["mark"]} if record["mark"] else {}
        conversation = _from_json({**record, "format": FORMAT, "phase": phase, "marks": marks, "prompted": {}})
        for copy in folder.glob("copies/*"):
            copy.replace(self.copies / copy.name)
        self.save(conversation)
        shutil.rmtree(folder / "copies" if folder.samefile(self._folder) else folder, ignore_errors=True)
        return conversation

    def _drop_spare_copies(self) -> None:
        """Left for another time while a hook is at work, whose marks may be in no record yet."""
        with suppress(RalphError, OSError), locked(self.copies, refusal="in use"):
            spare = set(os.listdir(self.copies))
            for record in self._folder.parent.glob(f"*/{_RECORD}"):
                spare.difference_update(_COPY_NAME.findall(record.read_text(errors="replace")))
            for name in spare:
                (self.copies / name).unlink()


def has_config(repo: Repository) -> bool:
    return any((repo.root / name).is_file() for name in CONFIG_NAMES)


def _from_json(record: dict[str, Any]) -> Conversation:
    if record["format"] != FORMAT or record["phase"] not in get_args(Phase):
        return Conversation()
    block = None
    if record["block"]:
        number, tree, told, summary, failures = record["block"]
        block = Block(number, tree, tuple(told), summary, _failures(failures))
    return Conversation(
        phase=record["phase"],
        marks=_marks(record["marks"]),
        prompted=_marks(record["prompted"]),
        block=block,
        excused=_failures(record["excused"]),
    )


def _marks(saved: dict[str, list[Any]]) -> dict[str, Mark]:
    return {name: Mark(head, decode_states(files), *rest) for name, (head, files, *rest) in saved.items()}


def _failures(rows: list[list[str]]) -> tuple[Failure, ...]:
    return tuple(Failure(*row) for row in rows)


def _prune(parent: Path) -> bool:
    """Removes the conversations that have long been silent, and all but the newest. Tells whether there were any."""
    oldest_kept = time.time() - KEPT_DAYS * 24 * 60 * 60
    last_used = {}
    for folder in parent.iterdir():
        with suppress(OSError):  # another hook may be pruning too
            last_used[folder] = folder.stat().st_mtime
    newest_first = sorted(last_used, key=last_used.__getitem__, reverse=True)
    kept = {folder for folder in newest_first[:KEPT_CONVERSATIONS] if last_used[folder] >= oldest_kept}
    for folder in last_used.keys() - kept:
        shutil.rmtree(folder, ignore_errors=True)
    return len(kept) < len(last_used)
