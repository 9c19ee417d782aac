"""The one owner of what a run may spend: calls, tokens, dollars and time."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from ralph_ci.core.budget import Budget
from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.core.text import dollars
from ralph_ci.engine.call.purses import DIGITS_OF_COST, Booking, Purse, RunLimits, shared_purses

_MOST_UNPRICED_BREAKS = 2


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
    """What one subagent has spent."""

    calls: int = 0
    answers: int = 0
    tokens: int = 0
    tokens_estimated: bool = False
    cost: float | None = None
    cost_estimated: bool = False

    def plus(self, bill: Bill) -> "Usage":
        cost = self.cost
        if bill.cost is not None:
            cost = round((cost or 0) + bill.cost, DIGITS_OF_COST)
        return Usage(
            calls=self.calls,
            answers=self.answers + bill.answered,
            tokens=self.tokens + bill.tokens,
            tokens_estimated=self.tokens_estimated or bill.estimated,
            cost=cost,
            cost_estimated=self.cost_estimated or bill.cost_estimated,
        )

    # A call that broke off may have cost less than the next will. So it adds to these means, and never lowers them.
    @property
    def mean_tokens(self) -> float:
        return self.tokens / max(self.answers, 1)

    @property
    def mean_cost(self) -> float:
        return (self.cost or 0) / max(self.answers, 1)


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
        deadline = time.monotonic() + time_limit if time_limit else None
        self._purses = [Purse(RunLimits(max_calls, tokens, max_cost, deadline))]
        """This run's, then those of the runs around it."""
        self._accounts = dict(accounts or {})
        self._outlasting = set(self._accounts)
        self._usage: dict[str, Usage] = {}
        self._under_way: Counter[str] = Counter()
        self._ran_low_with: str | None = None
        """The subagent whose call took the run's tokens past the warning's threshold."""
        self._unpriced = "an agent of a nested run"

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Within the block, this run keeps to the budgets of those around it, and nested ones to its own."""
        with shared_purses(self._purses[0].limits) as self._purses:
            yield

    @property
    def fault(self) -> str | None:
        """Why `max_cost` can't be held."""
        step = "Give that `agent` a `price`: the dollars for a million tokens."
        for purse in self._purses_with_max_cost:
            spent = purse.spent
            if spent.unpriced_answers:
                return f"`max_cost` can't be held, since {self._unpriced} reported no cost. {step}"
            if spent.unpriced_breaks >= _MOST_UNPRICED_BREAKS:
                cause = f"{spent.unpriced_breaks} calls broke off and reported no cost, the last by {self._unpriced}"
                return f"`max_cost` can't be held, since {cause}. {step} If they timed out, raise `timeout`."
        return None

    @property
    def _purses_with_max_cost(self) -> list[Purse]:
        return [purse for purse in self._purses if purse.limits.max_cost is not None]

    @property
    def _dollars_left(self) -> float:
        return min(purse.dollars_left for purse in self._purses)

    @property
    def _seconds_left(self) -> float:
        return min(purse.seconds_left for purse in self._purses)

    def usage_of(self, subagent: Subagent) -> Usage:
        return self._usage.get(subagent.name, Usage())

    @property
    def out_of_time(self) -> bool:
        return self._seconds_left <= 0

    def seconds_for_call(self, subagent: Subagent) -> float:
        return min(subagent.timeout, self._seconds_left)

    def refusal(self, subagent: Subagent, *, first_call: bool = False) -> str | None:
        """Which budget allows a loop of `subagent` no call, as a sentence."""
        for purse in self._purses:
            limits, spent = purse.limits, purse.spent
            whose = "" if purse is self._purses[0] else "The outer run's "
            if limits.max_calls is not None and spent.calls >= limits.max_calls:
                return f"{whose}`max_calls` ({limits.max_calls}) is reached."
            if limits.max_cost is not None and spent.cost >= limits.max_cost:
                return f"{whose}`max_cost` is reached ({dollars(spent.cost)} of {dollars(limits.max_cost)})."
        # Work that began with the order to wrap up would be left unread. A goal began in an earlier run.
        starts_work = first_call and subagent.name not in self._outlasting
        for budget in self._budgets_of(subagent):
            if budget.spent:
                return f"The `tokens` budget is spent ({budget.used:,} of {budget.limit:,})."
            if starts_work and budget.orders_wrap_up:
                return f"The `tokens` budget is too far spent to start more ({budget.used:,} of {budget.limit:,})."
        return self.fault

    def affordable(self, subagents: Sequence[Subagent]) -> int:
        """For loops of these subagents: how many, from the first on, may call at once. At least one may.

        Each call is expected to cost its own subagent's mean. Until there is one, it may cost all that is left.
        """
        tokens_left = min(_tokens_left(purse.tokens) for purse in self._purses)
        dollars_left = self._dollars_left
        tokens = cost = 0.0
        own_tokens: dict[str, float] = {}
        for count, subagent in enumerate(subagents):
            usage = self.usage_of(subagent)
            expected_tokens = usage.mean_tokens if usage.answers else math.inf
            tokens += expected_tokens
            cost += usage.mean_cost if usage.answers else math.inf
            is_another = subagent.name in own_tokens
            own_tokens[subagent.name] = own_tokens.get(subagent.name, 0) + expected_tokens
            overruns_own = is_another and own_tokens[subagent.name] > _tokens_left(self._account_of(subagent).budget)
            if count and (overruns_own or tokens > tokens_left or cost > dollars_left):
                return count
        return len(subagents)

    def orders_wrap_up(self, subagent: Subagent) -> bool:
        return any(budget.orders_wrap_up for budget in self._budgets_of(subagent))

    def token_cap(self, subagent: Subagent, calls_at_once: int) -> int | None:
        """What one of several calls side by side may spend."""
        caps = [budget.call_cap // calls_at_once for budget in self._budgets_of(subagent) if budget.call_cap]
        return min(caps, default=None)

    def cost_cap(self, subagent: Subagent) -> float | None:
        """A reserved call's part of what is left of `max_cost`. The calls under way divide that by their means."""
        if not self._purses_with_max_cost:
            return None
        expected = sum(self._usage[name].mean_cost * calls for name, calls in self._under_way.items())
        mean = self.usage_of(subagent).mean_cost
        part = mean / expected if mean and expected else 1 / max(self._under_way.total(), 1)
        return self._dollars_left * part

    def reserve_call(self, subagent: Subagent) -> None:
        """Counts a call before it starts, so that calls side by side can't overrun `max_calls`."""
        self._count_calls(subagent, 1)
        self._under_way[subagent.name] += 1

    def note_running_total(self, subagent: Subagent, tokens: int, had_wrap_up_order: bool) -> None:
        self._account_of(subagent).note_running_total(tokens, had_wrap_up_order)

    def book(self, subagent: Subagent, bill: Bill) -> None:
        """Books a reserved call."""
        self._under_way -= Counter([subagent.name])
        if not bill.started:
            self._count_calls(subagent, -1)
        usage = self.usage_of(subagent)
        is_unpriced = bill.cost is None and bool(bill.answered or bill.tokens)
        if is_unpriced:
            self._unpriced = f"the agent of `{subagent.name}`"
        if is_unpriced and not bill.answered and usage.cost and self._purses_with_max_cost:
            bill = bill._replace(cost=usage.mean_cost, cost_estimated=True)
        self._usage[subagent.name] = usage.plus(bill)

        account = self._account_of(subagent)
        account.book_call(bill.tokens, _wraps_up(account.budget, bill))
        for purse in self._purses:
            booking = Booking(
                tokens=bill.tokens,
                cost=bill.cost or 0,
                wrap_ups=_wraps_up(purse.tokens, bill),
                unpriced_answers=is_unpriced and bill.answered,
                unpriced_breaks=is_unpriced and not bill.answered,
            )
            purse.book(booking)
        if self._ran_low_with is None and self._purses[0].tokens.running_low:
            self._ran_low_with = subagent.name

    def warnings_for(self, subagent: Subagent) -> list[Finding]:
        """About the budgets that run low, with the figures as they are now."""
        low = {f"`{subagent.name}`": self._account_of(subagent).budget}
        if self._ran_low_with == subagent.name:
            low["The run"] = self._purses[0].tokens
        return [
            loop_warning("budget", f"{owner} has used {budget.used:,} of its {budget.limit:,} tokens.")
            for owner, budget in low.items()
            if budget.running_low
        ]

    def _count_calls(self, subagent: Subagent, calls: int) -> None:
        for purse in self._purses:
            purse.book(Booking(calls=calls))
        usage = self.usage_of(subagent)
        self._usage[subagent.name] = usage._replace(calls=usage.calls + calls)

    def _account_of(self, subagent: Subagent) -> TokenAccount:
        return self._accounts.setdefault(subagent.name, MemoryAccount(subagent.tokens))

    def _budgets_of(self, subagent: Subagent) -> list[Budget]:
        return [self._account_of(subagent).budget, *(purse.tokens for purse in self._purses)]


def _tokens_left(budget: Budget) -> float:
    return math.inf if budget.limit is None else budget.limit - budget.used


def _wraps_up(budget: Budget, bill: Bill) -> bool:
    """The order may have come from another budget."""
    return bill.cut_off or (bill.had_wrap_up_order and budget.orders_wrap_up)
