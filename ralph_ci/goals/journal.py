"""The journal on this machine. It only grows, and a kill at any moment costs at most the line being written."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ralph_ci.core.text import digest
from ralph_ci.goals.machine import apply
from ralph_ci.goals.model import Event, Goal
from ralph_ci.goals.records import DatedGoal, JournalReader, encode, new_record
from ralph_ci.system.files import locked, write_whole
from ralph_ci.worktree.state_dir import StateDir


class Journal:
    """The file of records, and the locks that let several terminals use it."""

    def __init__(self, state: StateDir, warn: Callable[[str], None]) -> None:
        self.folder = state.goals
        self.file = self.folder / "journal.jsonl"
        self.warn = warn
        # CI carries the state folder from job to job, so the journal stays there, also within reach of `git clean`.
        self._spares = state.shelter / "spare-goals" / digest(str(state.path))[:16] if state.shelter else None
        self._locked = False
        self._warned_of_tear_at: int | None = None

    def keep_spare(self, file: Path) -> None:
        """Copies one of the folder's files out of reach of `git clean`, where it is within it."""
        if self._spares:
            write_whole(self._spares / file.name, file.read_bytes())

    def bring_back(self) -> None:
        """Restores the folder after a `git clean`, which a check or an agent may run at any time."""
        if self._spares is None or not self._spares.is_dir() or self.folder.is_dir():
            return
        # In one step, so that neither a kill nor another terminal meets a folder without its journal.
        draft = self.folder.with_name(f".ralph-ci-draft-{os.urandom(6).hex()}")
        if not any(self.folder.parent.glob("*")):
            write_whole(self.folder.with_name(".gitignore"), b"*\n")
        shutil.copytree(self._spares, draft)
        try:
            draft.rename(self.folder)
        except OSError:  # another terminal was quicker
            shutil.rmtree(draft)

    def _make_folder(self) -> None:
        self.bring_back()
        self.folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes other terminals wait to write. May be nested."""
        if self._locked:
            yield
            return
        self._make_folder()
        with locked(self.folder / "journal.lock"):
            self._locked = True
            try:
                yield
            finally:
                self._locked = False

    @contextmanager
    def sole_runner(self) -> Iterator[None]:
        """Refuses a second run on the goal. The work tree's lock won't do: several trees may share a --state-dir."""
        self._make_folder()
        with locked(self.folder / "runner.lock", refusal="Another run is working on this goal. Wait for it to end."):
            yield

    @contextmanager
    def reading(self) -> Iterator[JournalReader | None]:
        """Opens the journal for reading. Gives None where there has never been a goal."""
        self.bring_back()
        if not os.path.lexists(self.file):
            yield None
            return
        if self._spares and not self._spares.is_dir():  # it came from a cache, or from release 0.2.0
            for file in self.folder.glob("*.json*"):
                self.keep_spare(file)
        name = f"The journal {self.file}"
        with self.file.open("rb") as stream, ExitStack() as locks:
            reader = JournalReader(stream, name)
            if reader.is_torn and os.access(self.folder, os.W_OK):
                # Another terminal may be writing that line just now: wait for it, and look again.
                locks.enter_context(self.locked())
                reader = JournalReader(stream, name)
            self._warn_once_if_torn(reader)
            yield reader

    def _warn_once_if_torn(self, reader: JournalReader) -> None:
        has_whole_lines = reader.intact_size > 0
        if reader.is_torn and has_whole_lines and reader.intact_size != self._warned_of_tear_at:
            self._warned_of_tear_at = reader.intact_size
            self.warn(f"The last line of {self.file} was cut short, and is dropped. The entry before it counts.")

    def latest(self) -> Goal | None:
        """The latest goal's state, if there has been a goal."""
        with self.reading() as reader:
            return None if reader is None else reader.latest().goal

    def goals(self) -> list[DatedGoal]:
        """Each goal's last state, oldest first."""
        with self.reading() as reader:
            return [] if reader is None else reader.goals()

    def record(self, event: Event) -> Goal:
        """Appends `event`, and gives the state after it once that is on the disk. Raises Forbidden."""
        with self.locked(), self.reading() as reader:
            if reader is None:
                goal = apply(None, event)
                self._create(encode(new_record(event, goal)))
            else:
                goal = apply(reader.latest().goal, event)
                self._append(encode(new_record(event, goal)), reader)
            self.keep_spare(self.file)
        return goal

    def _create(self, line: bytes) -> None:
        """Writes the file in one step, so that a kill can't leave a journal with no record."""
        write_whole(self.file, line)
        with self.file.open("ab") as stream:
            os.fsync(stream.fileno())

    def _append(self, line: bytes, reader: JournalReader) -> None:
        with self.file.open("ab") as stream:
            stream.truncate(reader.intact_size)  # drops a torn last line
            if reader.lacks_line_end:
                stream.write(b"\n")
            stream.write(line)
            stream.flush()
            os.fsync(stream.fileno())
