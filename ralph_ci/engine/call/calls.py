"""Calling agents, side by side where there are several, and reading what each call gave."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from ralph_ci.agents import call_agent
from ralph_ci.core import markers
from ralph_ci.core.agent import AgentFailure, AgentReply, AgentRequest
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.core.markers import Claim, defuse, reported_cost
from ralph_ci.core.masking import mask
from ralph_ci.core.progress import Progress
from ralph_ci.engine.call.agent_health import LASTING_FAILURES, AgentHealth
from ralph_ci.engine.call.budgets import Bill, Budgets
from ralph_ci.engine.call.spending import CallSpending
from ralph_ci.engine.site import RoundSite
from ralph_ci.system.signals import pause
from ralph_ci.system.threads import side_by_side

_BACK_OFF_SECONDS = (2.0, 8.0, 20.0)
_BACK_OFF_SECONDS_IN_HOOK = (2.0,)
_LONGEST_WAIT = 60.0
_PROMPT_FILE = "prompt.md"


class AgentCall(NamedTuple):
    site: RoundSite
    prompt: str
    has_wrap_up_order: bool = False
    role: Literal["repair", "challenge"] = "repair"


class CallResult(NamedTuple):
    """What a round got from its agent. The default is a round that needed none."""

    called: bool = False
    cached: bool = False
    """An earlier green verdict stood in for the call."""
    answer: str = ""
    claim: Claim = Claim()
    tokens: int = 0
    cost: float | None = None
    had_wrap_up_order: bool = False
    unanswered: bool = False
    """The round needed an answer, and a limit denied it."""
    denied: bool = False
    """A budget or the time limit kept the call from starting."""
    void: str | None = None
    """Why the answer doesn't count. The loop may call again."""
    fatal: str | None = None
    """Why no further call would help."""
    agent_down: AgentFailure | None = None
    """A failure that is not this call's own. `if_no_agent` decides whether it is fatal."""
    warnings: tuple[Finding, ...] = ()
    """For the reports and the next prompt."""
    remarks: tuple[Finding, ...] = ()
    """For the reports alone."""

    @property
    def answered(self) -> bool:
        return self.called and not (self.unanswered or self.void or self.fatal or self.agent_down)


class AgentCaller:
    def __init__(self, budgets: Budgets, health: AgentHealth, progress: Progress, *, in_hook: bool = False) -> None:
        self._budgets = budgets
        self._health = health
        self._progress = progress
        self._in_hook = in_hook

    def call_agents(self, calls: Sequence[AgentCall], read_claim: Callable[[str], Claim]) -> list[CallResult]:
        """Makes calls that the budgets have reserved, and books them."""
        # Prompts hold others' text, and no line of it may pass for a marker when an agent echoes it.
        calls = [call._replace(prompt=defuse(mask(call.prompt))) for call in calls]
        for call in calls:
            call.site.log(_PROMPT_FILE, call.prompt.encode())
        spendings = [
            CallSpending(self._budgets, call.site.subagent, call.prompt, call.has_wrap_up_order) for call in calls
        ]
        tasks = [
            partial(self._call_patiently, call.site, self._request(call, spending, len(calls)), spending, read_claim)
            for call, spending in zip(calls, spendings, strict=True)
        ]
        try:
            replies = side_by_side(lambda task: task(), tasks, at_once=self._health.calls_at_once)
        finally:
            bills = [spending.book() for spending in spendings]
        return [self._result(call, *reply, bill) for call, reply, bill in zip(calls, replies, bills, strict=True)]

    def _request(self, call: AgentCall, spending: CallSpending, calls_at_once: int) -> AgentRequest:
        site = call.site
        subagent = site.subagent
        assert subagent.agent is not None
        files = site.arguments(site.scope.files)
        prompt_file = site.folder / _PROMPT_FILE
        env = site.prepare_environment(files, for_agent=True)
        return AgentRequest(
            runner=site.runner,
            spec=subagent.agent,
            prompt_file=prompt_file,
            root=site.repo.root,
            cwd=site.cwd,
            env={**env, "RALPH_LOOP_PROMPT_FILE": str(prompt_file), "RALPH_LOOP_ROLE": call.role},
            files=files,
            read_only=subagent.review_only,
            timeout=self._budgets.seconds_for_call(subagent),
            log_dir=site.folder,
            on_activity=lambda line: self._progress.activity(subagent.name, line),
            token_cap=self._budgets.token_cap(subagent, calls_at_once),
            in_hook=self._in_hook,
            on_tokens=spending.note_running_total,
        )

    def _call_patiently(
        self, site: RoundSite, request: AgentRequest, spending: CallSpending, read_claim: Callable[[str], Claim]
    ) -> tuple[AgentReply, Claim]:
        """Waits out a rate limit or an outage, which then uses up no round."""
        name = site.subagent.name
        waits = list(_BACK_OFF_SECONDS_IN_HOOK if self._in_hook else _BACK_OFF_SECONDS)
        cap = request.token_cap
        while True:
            self._progress.step(name, site.serial, f"calling {request.spec.use or 'the agent'}")
            token_cap = None if cap is None else max(1, cap - spending.tokens)
            reply = call_agent(request._replace(token_cap=token_cap, cost_cap=spending.dollars_left))
            claim = read_claim(reply.answer)
            if request.spec.command:
                reply = with_reported_usage(reply, claim)
            spending.add(reply)
            if reply.failure is None or reply.failure.kind != "rate_limited":
                return reply, claim
            self._health.slow_down()
            if spending.dollars_left is not None and spending.dollars_left <= 0:
                message = f"{reply.failure.message} It was not tried again, since `max_cost` has no room for that."
                return reply._replace(failure=AgentFailure("over_budget", message)), claim
            wait = max(waits.pop(0), reply.failure.retry_after or 0) if waits else math.inf
            if wait > _LONGEST_WAIT or self._budgets.out_of_time:
                return reply, claim
            self._progress.step(name, site.serial, f"rate limit or outage; trying again in {wait:.0f} s")
            pause(wait)

    def _result(self, call: AgentCall, reply: AgentReply, claim: Claim, bill: Bill) -> CallResult:
        call.site.log("answer.md", reply.answer.encode(errors="replace"))
        if reply.failure:
            self._health.note_failure(call.site.subagent, reply.failure)
        result = read_reply(reply, claim, out_of_time=self._budgets.out_of_time)
        return result._replace(tokens=bill.tokens, cost=bill.cost, had_wrap_up_order=call.has_wrap_up_order)


def usage_only(answer: str) -> Claim:
    """For a call that needs no markers: those that it gives claim nothing."""
    return Claim(tokens=markers.read_claim(answer).tokens)


def with_reported_usage(reply: AgentReply, claim: Claim) -> AgentReply:
    """A `command` agent tells its tokens and its cost in markers."""
    reply = reply._replace(tokens=claim.tokens)
    try:
        return reply._replace(cost=reported_cost(reply.answer))
    except ValueError as error:
        return reply._replace(warnings=(*reply.warnings, str(error)))


def read_reply(reply: AgentReply, claim: Claim, *, out_of_time: bool) -> CallResult:
    """What a reply means for the round. The claim of a call that failed doesn't count."""
    warnings = tuple(loop_warning("agent", warning) for warning in reply.warnings)
    result = CallResult(called=True, answer=reply.answer, warnings=warnings)
    failure = reply.failure
    if failure is None and claim.fault:
        return result._replace(claim=claim, void=f"{claim.fault}.")
    if failure is None:
        return result._replace(claim=claim)
    if failure.kind in LASTING_FAILURES:
        return result._replace(agent_down=failure)
    if failure.kind == "request_too_large":
        return result._replace(fatal=failure.message)
    if failure.kind == "over_budget" or (failure.kind == "timed_out" and out_of_time):
        return result._replace(unanswered=True, warnings=(*warnings, loop_warning("agent", failure.message)))
    return result._replace(void=failure.message)


def without_agent(result: CallResult, failure: AgentFailure, last_call: CallResult) -> CallResult:
    """The result of a round that goes on with the checks alone. What the agent has found so far stays open."""
    remark = loop_warning("no-agent", f"The agent was not asked: {failure.message}")
    return result._replace(
        answer=last_call.answer,
        claim=last_call.claim._replace(changed_files=0),
        remarks=(*result.remarks, remark),
    )
