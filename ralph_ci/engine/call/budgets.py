"""The one owner of what a run may spend: calls, tokens, dollars and time."""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from ralph_ci.core.budget import Budget, calls_paid_for
from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.core.text import dollars

# Sums are rounded, or ten calls of 0.1 would stay below a budget of 1.
_DIGITS_OF_COST = 9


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
    cost_estimated: bool = False
    answered: bool = True
    """False for a call that failed, and so may never have got to reporting its cost."""
    had_wrap_up_order: bool = False
    """Only where the model got to read that order."""
    cut_off: bool = False
    """The call was ended at its token cap."""
    started: bool = True
    """False where the agent is not installed: that is no call."""


class Usage(NamedTuple):
    """What one subagent, or the whole run, has spent."""

    calls: int = 0
    paid_calls: int = 0
    """Those that have ended, and reached the model."""
    tokens: int = 0
    tokens_estimated: bool = False
    cost: float | None = None
    cost_estimated: bool = False

    def plus(self, bill: Bill) -> "Usage":
        cost = self.cost
        if bill.cost is not None:
            cost = round((cost or 0) + bill.cost, _DIGITS_OF_COST)
        paid_calls = self.paid_calls
        if bill.tokens or bill.cost is not None:
            paid_calls += 1
        return Usage(
            calls=self.calls,
            paid_calls=paid_calls,
            tokens=self.tokens + bill.tokens,
            tokens_estimated=self.tokens_estimated or bill.estimated,
            cost=cost,
            cost_estimated=self.cost_estimated or bill.cost_estimated,
        )


class Budgets:
    def __init__(
        self,
        *,
        max_calls: int | None = None,
        tokens: int | None = None,
        max_cost: float | None = None,
        time_limit: float | None = None,
        accounts: Mapping[str, TokenAccount] | None = None,
    ) -> None:
        """`accounts` holds, by a subagent's name, one that stands in for its `tokens` and outlasts the run."""
        self._max_calls = max_calls
        self._max_cost = max_cost
        self._run_account = MemoryAccount(tokens)
        self._accounts = dict(accounts or {})
        self._outlasting = set(self._accounts)
        self._total = Usage()
        self._usage: dict[str, Usage] = {}
        self._ran_low_with: str | None = None
        """The subagent whose call took the run's tokens past the warning's threshold."""
        self._deadline = time.monotonic() + time_limit if time_limit else None
        self.fault: str | None = None
        """Why `max_cost` can't be held."""

    def usage_of(self, subagent: Subagent) -> Usage:
        return self._usage.get(subagent.name, Usage())

    @property
    def out_of_time(self) -> bool:
        return self._deadline is not None and time.monotonic() >= self._deadline

    def seconds_for_call(self, subagent: Subagent) -> float:
        if self._deadline is None:
            return subagent.timeout
        return min(subagent.timeout, self._deadline - time.monotonic())

    def refusal(self, subagent: Subagent, *, first_call: bool = False) -> str | None:
        """Which budget allows a loop of `subagent` no call, as a sentence."""
        if self._max_calls is not None and self._total.calls >= self._max_calls:
            return f"`max_calls` ({self._max_calls}) is reached."
        cost = self._total.cost or 0
        if self._max_cost is not None and cost >= self._max_cost:
            return f"`max_cost` is reached ({dollars(cost)} of {dollars(self._max_cost)})."
        # Work that began with the order to wrap up would be left unread. A goal began in an earlier run.
        starts_work = first_call and subagent.name not in self._outlasting
        for budget in self._budgets_of(subagent):
            if budget.spent:
                return f"The `tokens` budget is spent ({budget.used:,} of {budget.limit:,})."
            if starts_work and budget.orders_wrap_up:
                return f"The `tokens` budget is too far spent to start more ({budget.used:,} of {budget.limit:,})."
        return None

    def affordable(self, subagents: Sequence[Subagent]) -> int:
        """For loops of these subagents: how many, from the first on, may call at once."""
        of_the_run = min(self._paid_for_by(self._run_account.budget, self._total), self._paid_for_in_dollars())
        taken: Counter[str] = Counter()
        for count, subagent in enumerate(subagents):
            of_its_own = self._paid_for_by(self._account_of(subagent).budget, self.usage_of(subagent))
            if count >= of_the_run or taken[subagent.name] >= of_its_own:
                return count
            taken[subagent.name] += 1
        return len(subagents)

    @staticmethod
    def _paid_for_by(budget: Budget, usage: Usage) -> float:
        if budget.limit is None:
            return math.inf
        return calls_paid_for(budget.limit, budget.used, usage.paid_calls)

    def _paid_for_in_dollars(self) -> float:
        if self._max_cost is None:
            return math.inf
        return calls_paid_for(self._max_cost, self._total.cost or 0, self._total.paid_calls)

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

    def book(self, subagent: Subagent, bill: Bill) -> None:
        """Books a reserved call."""
        if not bill.started:
            self._count_calls(subagent, -1)
        if self._max_cost is not None and bill.cost is None:
            bill = self._with_a_cost(subagent, bill)
        self._total = self._total.plus(bill)
        self._usage[subagent.name] = self.usage_of(subagent).plus(bill)
        for account in (self._account_of(subagent), self._run_account):
            # The order may have come from the other budget.
            had_own_order = bill.had_wrap_up_order and account.budget.orders_wrap_up
            account.book_call(bill.tokens, had_own_order or bill.cut_off)
        if self._ran_low_with is None and self._run_account.budget.running_low:
            self._ran_low_with = subagent.name

    def _with_a_cost(self, subagent: Subagent, bill: Bill) -> Bill:
        """Under `max_cost`, a call that broke off counts like the mean one, and one that answered must tell."""
        if bill.answered:
            self.fault = (
                f"`max_cost` can't be held, since the agent of `{subagent.name}` reported no cost. "
                "Give that `agent` a `price`: the dollars for a million tokens."
            )
        elif bill.tokens and self._total.cost:
            return bill._replace(cost=self._total.cost / self._total.paid_calls, cost_estimated=True)
        return bill

    def warnings_for(self, subagent: Subagent) -> list[Finding]:
        """About the budgets that run low, with the figures as they are now."""
        low = {f"`{subagent.name}`": self._account_of(subagent).budget}
        if self._ran_low_with == subagent.name:
            low["The run"] = self._run_account.budget
        return [
            loop_warning("budget", f"{owner} has used {budget.used:,} of its {budget.limit:,} tokens.")
            for owner, budget in low.items()
            if budget.running_low
        ]

    def _count_calls(self, subagent: Subagent, calls: int) -> None:
        self._total = self._total._replace(calls=self._total.calls + calls)
        usage = self.usage_of(subagent)
        self._usage[subagent.name] = usage._replace(calls=usage.calls + calls)

    def _account_of(self, subagent: Subagent) -> TokenAccount:
        return self._accounts.setdefault(subagent.name, MemoryAccount(subagent.tokens))

    def _budgets_of(self, subagent: Subagent) -> tuple[Budget, Budget]:
        return self._account_of(subagent).budget, self._run_account.budget
