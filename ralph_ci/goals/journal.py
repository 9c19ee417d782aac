"""The journal on this machine. It only grows, and a kill at any moment costs at most the line being written."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from ralph_ci.core.errors import RalphError
from ralph_ci.goals.machine import apply
from ralph_ci.goals.model import Event, Goal
from ralph_ci.goals.records import Reader, encode, new_record
from ralph_ci.system.files import write_whole
from ralph_ci.workspace.state_dir import StateDir


class Journal:
    def __init__(self, state: StateDir, warn: Callable[[str], None]) -> None:
        self.folder = state.goals
        self.file = self.folder / "journal.jsonl"
        self.warn = warn
        self._locked = False
        self._torn_at: int | None = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Other terminals wait while this is open. It may be opened again inside itself."""
        if self._locked:
            yield
            return
        with self._lock_file("journal.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._locked = True
            try:
                yield
            finally:
                self._locked = False

    @contextmanager
    def sole_runner(self) -> Iterator[None]:
        """Several work trees may have one --state-dir."""
        with self._lock_file("runner.lock") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise RalphError("Another run is working on this goal. Wait for it to end.") from None
            yield

    def _lock_file(self, name: str) -> BinaryIO:
        self.folder.mkdir(parents=True, exist_ok=True)
        return (self.folder / name).open("ab")

    @contextmanager
    def reading(self) -> Iterator[Reader | None]:
        """None where there has never been a goal."""
        if not os.path.lexists(self.file):
            yield None
            return
        with self.file.open("rb") as stream, ExitStack() as held:
            reader = Reader(stream, f"The journal {self.file}")
            if reader.whole < reader.size and os.access(self.folder, os.W_OK):
                held.enter_context(self.locked())  # the line may be being written just now
                reader = Reader(stream, f"The journal {self.file}")
            if 0 < reader.whole < reader.size and reader.whole != self._torn_at:
                self._torn_at = reader.whole
                self.warn(f"The last line of {self.file} was cut short, and is dropped. The entry before it counts.")
            yield reader

    def latest(self) -> Goal | None:
        with self.reading() as reader:
            if not reader:
                return None
            return reader.latest().goal

    def goals(self) -> list[Goal]:
        with self.reading() as reader:
            if not reader:
                return []
            return reader.goals()

    def record(self, event: Event) -> Goal:
        """Gives the state after `event`, once that is on the disk. Raises Forbidden."""
        with self.locked(), self.reading() as reader:
            goal = apply(reader.latest().goal if reader else None, event)
            line = encode(new_record(event, goal))
            if reader is None:
                write_whole(self.file, line)
            with self.file.open("ab") as stream:
                if reader:
                    stream.truncate(reader.whole)
                    stream.write(b"\n" * reader.lacks_line_end + line)
                    stream.flush()
                os.fsync(stream.fileno())
        return goal
