"""A goal's token account. Tokens and time go into the journal as soon as they are known, so a kill can't undo them."""

import time

from ralph_ci.core.budget import Budget
from ralph_ci.goals.journal import Journal
from ralph_ci.goals.model import Spent


class Meter:
    def __init__(self, journal: Journal, budget: Budget) -> None:
        self._journal = journal
        self._booked_at = time.monotonic()
        self._booked_of_call = 0
        self._wrap_up_is_booked = budget.wrapped_up
        self.budget = budget
        """As it was after the last whole call."""
        self.tokens = 0
        """All that this meter has booked."""

    def follow(self, budget: Budget) -> None:
        """Between calls, takes in what other runners have spent."""
        self.budget = budget
        self._wrap_up_is_booked = budget.wrapped_up

    def note_running_total(self, tokens: int, had_wrap_up_order: bool) -> None:
        self._book_up_to(tokens, had_wrap_up_order)

    def book_call(self, tokens: int, wrapped_up: bool) -> None:
        self._book_up_to(tokens, wrapped_up)
        self._booked_of_call = 0
        self.budget = self.budget.after_call(tokens, wrapped_up)

    def book_time(self) -> None:
        self._record(0, wrapped_up=False)

    def _book_up_to(self, total: int, wrapped_up: bool) -> None:
        """Books what the call under way has used beyond its earlier totals."""
        more = max(0, total - self._booked_of_call)
        newly_wrapped_up = wrapped_up and not self._wrap_up_is_booked
        if not more and not newly_wrapped_up:
            return
        self._record(more, wrapped_up=wrapped_up)
        self._booked_of_call += more
        self.tokens += more
        if wrapped_up:
            self._wrap_up_is_booked = True

    def _record(self, tokens: int, *, wrapped_up: bool) -> None:
        now = time.monotonic()
        seconds = round(now - self._booked_at, 3)
        self._journal.record(Spent(tokens=tokens, seconds=seconds, had_wrap_up_order=wrapped_up))
        self._booked_at = now
