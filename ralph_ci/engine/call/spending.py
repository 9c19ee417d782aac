"""The one owner of what a call costs: all its attempts, and what their agent didn't report."""

from ralph_ci.core.agent import AgentReply
from ralph_ci.core.budget import estimate_tokens
from ralph_ci.core.config import Subagent
from ralph_ci.engine.call.agent_health import LASTING_FAILURES
from ralph_ci.engine.call.budgets import Bill, Budgets

_NEVER_REACHED_THE_MODEL = LASTING_FAILURES | {"request_too_large"}


class CallSpending:
    """An attempt that an outage cut short is paid for like the one that answers, and the budgets count one call."""

    def __init__(self, budgets: Budgets, subagent: Subagent, prompt: str, has_wrap_up_order: bool = False) -> None:
        self._budgets = budgets
        self._subagent = subagent
        self._prompt = prompt
        self._has_wrap_up_order = has_wrap_up_order
        self._attempts: list[Bill] = []
        self._running_total = 0
        self._cost_cap = budgets.cost_cap(subagent)

    @property
    def dollars_left(self) -> float | None:
        """For the next attempt, of this call's part of `max_cost`."""
        return None if self._cost_cap is None else self._cost_cap - (self._bill().cost or 0)

    @property
    def tokens(self) -> int:
        """Those of the attempts that have ended."""
        return sum(attempt.tokens for attempt in self._attempts)

    def note_running_total(self, tokens: int) -> None:
        """Hears what the attempt under way has used so far."""
        self._running_total = tokens
        self._budgets.note_running_total(self._subagent, self.tokens + tokens, self._has_wrap_up_order)

    def add(self, reply: AgentReply) -> None:
        """Takes an attempt that has ended. Where it reported no tokens, the size of the texts gives them."""
        kind = reply.failure.kind if reply.failure else None
        reached_model = kind not in _NEVER_REACHED_THE_MODEL
        estimated = reply.tokens is None and reached_model
        attempt = Bill(
            tokens=estimate_tokens(self._prompt, reply.answer) if estimated else reply.tokens or 0,
            estimated=estimated,
            cost=reply.cost,
            answered=kind is None,
            had_wrap_up_order=self._has_wrap_up_order and reached_model,
            cut_off=kind == "over_budget",
            started=kind != "not_installed" or bool(self._attempts),
        )
        self._attempts.append(attempt)
        self._running_total = 0

    def book(self) -> Bill:
        """Books the call, once. After a signal, that is as far as it got."""
        bill = self._bill()
        self._budgets.book(self._subagent, bill)
        return bill

    def _bill(self) -> Bill:
        attempts = self._attempts
        if self._running_total or not attempts:
            attempts = [*attempts, Bill(tokens=self._running_total, answered=False)]
        bill = attempts[-1]._replace(
            tokens=sum(attempt.tokens for attempt in attempts),
            estimated=any(attempt.estimated for attempt in attempts),
        )
        return self._with_cost(bill, [attempt for attempt in attempts if attempt.cost is not None])

    def _with_cost(self, bill: Bill, reported: list[Bill]) -> Bill:
        """Tokens of unknown cost count at the agent's `price`, or else at that of the attempts that `reported` one."""
        known_cost = sum(attempt.cost or 0 for attempt in reported)
        known_tokens = sum(attempt.tokens for attempt in reported)
        other_tokens = bill.tokens - known_tokens
        agent = self._subagent.agent
        if agent and agent.price is not None and (other_tokens or (bill.answered and not reported)):
            return bill._replace(cost=known_cost + (agent.cost_of(other_tokens) or 0), cost_estimated=True)
        if other_tokens and known_tokens:
            return bill._replace(cost=known_cost * bill.tokens / known_tokens, cost_estimated=True)
        return bill._replace(cost=known_cost if reported else None)
