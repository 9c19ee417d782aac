"""A run's limits and what has been spent against them, by the run itself and by those nested in it.

They meet in a file: the limits on its first line, then a line for each booking. Any command can write to it, so a run
keeps its own bookings in memory, reads each line once, and takes none that would give something back.
"""

import json
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.budget import Budget
from ralph_ci.core.errors import RalphError
from ralph_ci.system.environment import SPENDING

# Sums are rounded, or ten calls of 0.1 would stay below a budget of 1.
DIGITS_OF_COST = 9


class RunLimits(NamedTuple):
    max_calls: int | None = None
    tokens: int | None = None
    max_cost: float | None = None
    deadline: float | None = None
    """On the monotonic clock, which a machine's processes share."""


class Booking(NamedTuple):
    calls: int = 0
    tokens: int = 0
    cost: float = 0
    wrap_ups: int = 0
    unpriced_answers: int = 0
    unpriced_breaks: int = 0
    """Calls that broke off, and never told their cost."""

    def plus(self, other: "Booking") -> "Booking":
        total = Booking._make(own + more for own, more in zip(self, other, strict=True))
        return total._replace(cost=round(total.cost, DIGITS_OF_COST))


class Purse:
    def __init__(self, limits: RunLimits, file: Path | None = None) -> None:
        self.limits = limits
        self._file = file
        self._writer = os.urandom(8).hex()
        self._read_up_to = 0
        self._spent = Booking()

    @property
    def spent(self) -> Booking:
        for line in self._new_lines():
            with suppress(ValueError, TypeError, RecursionError):
                writer, *amounts = json.loads(line)
                if writer != self._writer and all(0 <= amount < math.inf for amount in amounts):
                    self._spent = self._spent.plus(Booking(*amounts))
        return self._spent

    @property
    def tokens(self) -> Budget:
        spent = self.spent
        return Budget(self.limits.tokens, spent.tokens, spent.wrap_ups > 0)

    @property
    def dollars_left(self) -> float:
        return math.inf if self.limits.max_cost is None else self.limits.max_cost - self.spent.cost

    @property
    def seconds_left(self) -> float:
        return math.inf if self.limits.deadline is None else self.limits.deadline - time.monotonic()

    def book(self, booking: Booking) -> None:
        self._spent = self._spent.plus(booking)
        if self._file:
            # A command may have emptied the temporary folder. That must not cost the call's edits their review.
            with suppress(FileNotFoundError), self._file.open("a") as stream:
                stream.write(json.dumps([self._writer, *booking]) + "\n")

    def _new_lines(self) -> list[bytes]:
        if self._file is None:
            return []
        try:
            with self._file.open("rb") as stream:
                stream.seek(self._read_up_to)
                whole_lines, end, _ = stream.read().rpartition(b"\n")
        except OSError:
            return []
        self._read_up_to += len(whole_lines + end)
        return whole_lines.splitlines()


@contextmanager
def shared_purses(limits: RunLimits) -> Iterator[list[Purse]]:
    """This run's purse, then those of the runs around it. Within the block, commands inherit the way to them."""
    from tempfile import TemporaryDirectory  # slow to import, and a run of checks alone shares nothing

    outer = os.environ.get(SPENDING, "")
    outer_purses = list(_purses_from(outer))
    # A sandbox leaves only the outer run's folder open.
    beside = Path(outer).parent if outer else None
    with TemporaryDirectory(prefix="ralph-ci-spending-", dir=beside, ignore_cleanup_errors=True) as folder:
        file = Path(folder, "spending.jsonl")
        file.write_text(json.dumps({"limits": limits, "outer": outer}) + "\n")
        os.environ[SPENDING] = str(file)
        try:
            yield [Purse(limits, file), *outer_purses]
        finally:
            os.environ[SPENDING] = outer


def _purses_from(file: str) -> Iterator[Purse]:
    seen = {""}
    while file not in seen:
        seen.add(file)
        try:
            with open(file, "rb") as stream:
                head = json.loads(stream.readline())
            limits = RunLimits(*head["limits"])
            outer = str(head["outer"])
        except (OSError, ValueError, TypeError, LookupError):
            step = f"If that run has ended, unset {SPENDING}."
            raise RalphError(f"The outer run's budgets can't be read from {file}. {step}") from None
        yield Purse(limits, Path(file))
        file = outer
