"""The one owner of what a run may spend: calls, tokens and time."""

import time
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from ralph_ci.core.budget import Budget
from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding, loop_warning


class TokenAccount(Protocol):
    """Where tokens are booked. A run keeps them in memory, and a goal in its journal."""

    @property
    def budget(self) -> Budget: ...

    def note_running_total(self, tokens: int, had_wrap_up_order: bool) -> None:
        """Hears what the call under way has used so far."""

    def book_call(self, tokens: int, wrapped_up: bool) -> None:
        """Books a whole call, its running totals included."""


class MemoryAccount:
    def __init__(self, limit: int | None) -> None:
        self.budget = Budget(limit)

    def note_running_total(self, tokens: int, had_wrap_up_order: bool) -> None:
        """Nothing is lost by waiting for the end of the call: a kill ends this budget too."""

    def book_call(self, tokens: int, wrapped_up: bool) -> None:
        self.budget = self.budget.after_call(tokens, wrapped_up)


class Bill(NamedTuple):
    """What one call cost."""

    tokens: int = 0
    estimated: bool = False
    cost: float | None = None
    had_wrap_up_order: bool = False
    """Only where the model got to read that order."""
    cut_off: bool = False
    """The call was ended at its token cap."""
    started: bool = True
    """False where the agent is not installed: that is no call."""


class Usage(NamedTuple):
    """What one subagent has spent in this run."""

    calls: int = 0
    tokens: int = 0
    tokens_estimated: bool = False
    cost: float | None = None

    def plus(self, bill: Bill) -> "Usage":
        cost = self.cost
        if bill.cost is not None:
            cost = (cost or 0) + bill.cost
        return Usage(
            calls=self.calls,
            tokens=self.tokens + bill.tokens,
            tokens_estimated=self.tokens_estimated or bill.estimated,
            cost=cost,
        )


class Budgets:
    def __init__(
        self,
        *,
        max_calls: int | None = None,
        tokens: int | None = None,
        time_limit: float | None = None,
        accounts: Mapping[str, TokenAccount] | None = None,
    ) -> None:
        """`accounts` holds, by a subagent's name, one that stands in for its `tokens`."""
        self._max_calls = max_calls
        self._calls = 0
        self._run_account = MemoryAccount(tokens)
        self._accounts = dict(accounts or {})
        self._usage: dict[str, Usage] = {}
        self._deadline: float | None = None
        if time_limit:
            self._deadline = time.monotonic() + time_limit

    def usage_of(self, subagent: Subagent) -> Usage:
        return self._usage.get(subagent.name, Usage())

    @property
    def out_of_time(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    def seconds_for_call(self, subagent: Subagent) -> float:
        if self._deadline is None:
            return subagent.timeout
        return min(subagent.timeout, self._deadline - time.monotonic())

    def refusal(self, subagent: Subagent) -> str | None:
        """Which budget allows `subagent` no further call, as a sentence."""
        if self._max_calls is not None and self._calls >= self._max_calls:
            return f"`max_calls` ({self._max_calls}) is reached."
        for budget in self._budgets_of(subagent):
            if budget.spent:
                return f"The `tokens` budget is spent ({budget.used:,} of {budget.limit:,})."
        return None

    def orders_wrap_up(self, subagent: Subagent) -> bool:
        return any(budget.orders_wrap_up for budget in self._budgets_of(subagent))

    def token_cap(self, subagent: Subagent, calls_at_once: int) -> int | None:
        """What one of several calls side by side may spend."""
        caps = [budget.call_cap // calls_at_once for budget in self._budgets_of(subagent) if budget.call_cap]
        return min(caps, default=None)

    def reserve_call(self, subagent: Subagent) -> None:
        """Counts a call before it starts, so that calls side by side can't overrun `max_calls`."""
        self._count_calls(subagent, 1)

    def note_running_total(self, subagent: Subagent, tokens: int, had_wrap_up_order: bool) -> None:
        self._account_of(subagent).note_running_total(tokens, had_wrap_up_order)

    def book(self, subagent: Subagent, bill: Bill) -> list[Finding]:
        """Books a reserved call. Gives a warning for each budget that now runs low."""
        if not bill.started:
            self._count_calls(subagent, -1)
        self._usage[subagent.name] = self.usage_of(subagent).plus(bill)
        warnings = []
        for owner, account in ((f"`{subagent.name}`", self._account_of(subagent)), ("The run", self._run_account)):
            before = account.budget
            # The order may have come from the other budget.
            wrapped_up = bill.cut_off or (bill.had_wrap_up_order and before.orders_wrap_up)
            account.book_call(bill.tokens, wrapped_up)
            after = account.budget
            if after.running_low and not before.running_low:
                warnings.append(
                    loop_warning("budget", f"{owner} has used {after.used:,} of its {after.limit:,} tokens.")
                )
        return warnings

    def _count_calls(self, subagent: Subagent, calls: int) -> None:
        self._calls += calls
        usage = self.usage_of(subagent)
        self._usage[subagent.name] = usage._replace(calls=usage.calls + calls)

    def _account_of(self, subagent: Subagent) -> TokenAccount:
        return self._accounts.setdefault(subagent.name, MemoryAccount(subagent.tokens))

    def _budgets_of(self, subagent: Subagent) -> tuple[Budget, Budget]:
        return self._account_of(subagent).budget, self._run_account.budget
