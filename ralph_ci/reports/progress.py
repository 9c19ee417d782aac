"""A run under way, on stderr: a line for each round, and on a terminal a live display below the lines."""

import sys
import threading
import time
from collections import defaultdict

from ralph_ci.core.progress import Progress
from ralph_ci.core.results import RoundResult, Status
from ralph_ci.core.text import one_line
from ralph_ci.reports.board import Row
from ralph_ci.reports.terminal import colour_allowed
from ralph_ci.reports.wording import duration, round_label
from ralph_ci.system.console import inert, tell

_TICK = 0.1
_DISPLAY_AFTER = 0.7
"""Most hooks are over by then, and never import rich."""
_SLOW_STEP = 2.0
_SIGN_OF_LIFE = 60.0


def open_progress(*, verbosity: int, live: bool) -> Progress:
    """`verbosity` is -1 for `-q` and 1 for `-v`. `live` allows a display, if stderr is a terminal that takes one."""
    shows_display = live and sys.stderr.isatty() and colour_allowed()
    return Watcher(verbosity, live=shows_display)


class Watcher:
    """Takes the engine's events from any thread. Their text goes through `inert`, which masks it, before it is cut."""

    def __init__(self, verbosity: int, *, live: bool, sign_of_life: float = _SIGN_OF_LIFE) -> None:
        self._verbosity = verbosity
        self._live = live
        self._sign_of_life = sign_of_life
        self._rows: defaultdict[str, Row] = defaultdict(Row)
        self._unannounced: set[str] = set()
        self._began = time.monotonic()
        self._last_line = self._began
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="progress", daemon=True)
        if verbosity >= 0:
            self._thread.start()

    def queued(self, name: str, loops: int) -> None:
        with self._lock:
            self._rows[name].queue(loops)

    def step(self, name: str, round_number: int, doing: str) -> None:
        with self._lock:
            self._rows[name].step(round_number, one_line(inert(doing)))
            self._unannounced.add(name)
            if self._verbosity > 0:
                self._announce(name)

    def activity(self, name: str, line: str) -> None:
        shown = one_line(inert(line))
        with self._lock:
            self._rows[name].activity = shown
            if self._verbosity > 0:
                self._say(name, f"  {shown}")

    def round_ended(self, name: str, played: RoundResult) -> None:
        with self._lock:
            row = self._rows[name]
            row.end_round(played)
            self._unannounced.discard(name)
            where = f"round {played.number}"
            if played.loop <= row.batches:
                within = row.rounds_of[played.loop]
                where = f"batch {played.loop} of {row.batches}" + (f", round {within}" if within > 1 else "")
            self._say(name, f"{where}: {round_label(played)}, {duration(played.seconds)}")

    def loop_ended(self, name: str, status: Status) -> None:
        with self._lock:
            self._rows[name].end_loop(status)
            self._unannounced.discard(name)

    def notice(self, text: str) -> None:
        with self._lock:
            self._say("ralph-ci", one_line(inert(text), 2_000))

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def _say(self, name: str, text: str) -> None:
        if self._verbosity >= 0:
            tell(f"{one_line(inert(name))} | {text}")
            self._last_line = time.monotonic()

    def _announce(self, name: str) -> None:
        self._unannounced.discard(name)
        row = self._rows[name]
        self._say(name, f"round {row.round_number}: {row.doing}" if row.round_number and not row.batches else row.doing)

    def _watch(self) -> None:
        if self._live:
            self._keep_display()
        while not self._closed.wait(_TICK):
            with self._lock:
                self._break_silence(time.monotonic())

    def _keep_display(self) -> None:
        if self._closed.wait(_DISPLAY_AFTER):
            return
        from ralph_ci.reports.live import Display  # loads rich

        with self._lock:
            display = Display()
        try:
            while not self._closed.wait(_TICK):
                with self._lock:
                    display.draw(self._rows)
        finally:
            with self._lock:
                display.close()

    def _break_silence(self, now: float) -> None:
        """Names each step that takes a while, and gives a sign of life, since CI ends a job that stays silent."""
        for name in sorted(self._unannounced):
            if now - self._rows[name].step_began >= _SLOW_STEP:
                self._announce(name)
        if now - self._last_line >= self._sign_of_life:
            busy = [f"{name}: {row.activity or row.doing}" for name, row in self._rows.items() if row.doing]
            sign_of_life = f"still running after {duration(now - self._began)}. {'; '.join(busy)}"
            self._say("ralph-ci", one_line(inert(sign_of_life)))
