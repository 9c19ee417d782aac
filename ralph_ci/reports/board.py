"""Where each subagent stands while a run is under way."""

import time
from collections import Counter

from ralph_ci.core.results import WORST_FIRST, RoundResult, Status


class Row:
    """One subagent, summed over its loops."""

    def __init__(self) -> None:
        self.loops = 0
        self.loops_ended = 0
        self.batches = 0
        """Its first loops, where it began with several. Any later one is another pass."""
        self.rounds_of: Counter[int] = Counter()
        """By loop."""
        self.round_number = 0
        self.tokens = 0
        self.status: Status | None = None
        """The worst that one of its loops ended with."""
        self.doing = ""
        """Empty while it waits, and once it is done."""
        self.activity = ""
        self.step_began = 0.0
        self._began: float | None = None
        self._earlier_seconds = 0.0
        self._last_rounds: dict[int, RoundResult] = {}

    @property
    def done(self) -> bool:
        return self.status is not None and self.loops_ended >= self.loops

    @property
    def is_review_with_findings(self) -> bool:
        return self.status == "stalled" and all(played.review for played in self._last_rounds.values())

    @property
    def open_failures(self) -> int:
        return sum(played.open_failures for played in self._last_rounds.values())

    @property
    def changed_files(self) -> int:
        return sum(played.changed_files for played in self._last_rounds.values())

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + (0 if self._began is None else time.monotonic() - self._began)

    def queue(self, loops: int) -> None:
        if self.done:  # a later pass judges afresh
            self.status = None
            self._last_rounds = {}
        if not self.loops and loops > 1:
            self.batches = loops
        self.loops += loops

    def step(self, round_number: int, doing: str) -> None:
        self.round_number = round_number
        self.doing = doing
        self.activity = ""
        self.step_began = time.monotonic()
        if self._began is None:
            self._began = self.step_began

    def end_round(self, played: RoundResult) -> None:
        self._last_rounds[played.loop] = played
        self.rounds_of[played.loop] += 1
        self.tokens += played.tokens

    def end_loop(self, status: Status) -> None:
        self.loops_ended += 1
        self.status = min(self.status or status, status, key=WORST_FIRST.index)
        if self.done:
            self._earlier_seconds = self.seconds
            self._began = None
            self.doing = ""
            self.activity = ""
