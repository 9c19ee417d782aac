"""Calling agents, side by side where there are several, and booking what each call cost."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ralph_ci.agents import call_agent
from ralph_ci.core.agent import NO_AGENT, AgentFailure, AgentReply, AgentRequest
from ralph_ci.core.budget import Budget, estimate_tokens
from ralph_ci.core.findings import loop_warning
from ralph_ci.core.markers import Claim, defuse, read_claim
from ralph_ci.engine.loop import Turn
from ralph_ci.engine.prompt import write_prompt
from ralph_ci.engine.session import Session
from ralph_ci.system.masking import mask
from ralph_ci.system.signals import pause

_BACK_OFF_SECONDS = (2.0, 8.0, 20.0)
_BACK_OFF_SECONDS_IN_HOOK = (2.0,)
_LONGEST_WAIT = 60.0


class Dialogue(NamedTuple):
    """What an agent is told, and how its answer is read. A goal brings its own."""

    write_prompt: Callable[[Turn], str] = write_prompt
    read_claim: Callable[[str], Claim] = read_claim
    on_tokens: Callable[[int], None] = lambda total: None


def call_agents(session: Session, turns: Sequence[Turn], dialogue: Dialogue) -> None:
    """Each turn's call is already counted."""
    prompts = []
    for turn in turns:
        turn.had_wrap_up_order = turn.job.orders_wrap_up
        prompts.append(defuse(mask(dialogue.write_prompt(turn))))
        turn.log("prompt.md", prompts[-1].encode())
    requests = [_request(turn, len(turns))._replace(on_tokens=dialogue.on_tokens) for turn in turns]
    if len(turns) == 1:
        replies = [_call_patiently(turns[0], requests[0])]
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(session.width) as pool:
            replies = list(pool.map(_call_patiently, turns, requests))
    for turn, prompt, reply in zip(turns, prompts, replies, strict=True):
        _take_reply(turn, prompt, reply, dialogue)


def _request(turn: Turn, calls_at_once: int) -> AgentRequest:
    session, subagent = turn.job.session, turn.subagent
    assert subagent.agent is not None
    files, prompt_file = session.arguments(subagent, turn.loop.files), turn.folder / "prompt.md"
    caps = [cap // calls_at_once for cap in (turn.job.budget.call_cap, session.budget.call_cap) if cap]
    time_left = session.deadline - time.monotonic() if session.deadline else subagent.timeout
    return AgentRequest(
        subagent.agent,
        prompt_file,
        session.repo.root,
        turn.cwd,
        {**turn.environment(files, for_agent=True), "RALPH_LOOP_PROMPT_FILE": str(prompt_file)},
        files,
        read_only=subagent.review_only,
        timeout=min(subagent.timeout, time_left),
        log_dir=turn.folder,
        on_activity=lambda line: session.progress.activity(subagent.name, mask(line)),
        token_cap=min(caps, default=None),
        in_hook=session.setting.invocation.in_hook,
    )


def _call_patiently(turn: Turn, request: AgentRequest) -> AgentReply:
    """A rate limit or an outage is waited out, and uses up no round."""
    session, earlier_tokens = turn.job.session, 0
    waits = list(_BACK_OFF_SECONDS_IN_HOOK if request.in_hook else _BACK_OFF_SECONDS)
    while True:
        turn.step(f"calling {request.spec.use or 'the agent'}")
        reply = call_agent(request)
        if earlier_tokens:
            reply = reply._replace(tokens=earlier_tokens + (reply.tokens or 0))
        if reply.failure is None or reply.failure.kind != "rate_limited":
            return reply
        session.width = max(1, session.width // 2)
        wait = max(waits.pop(0), reply.failure.retry_after or 0) if waits else None
        if wait is None or wait > _LONGEST_WAIT or session.out_of_time:
            return reply
        turn.step(f"rate limit or outage; trying again in {wait:.0f} s")
        pause(wait)
        earlier_tokens = reply.tokens or 0


def _take_reply(turn: Turn, prompt: str, reply: AgentReply, dialogue: Dialogue) -> None:
    turn.called, turn.answer = True, mask(reply.answer)
    turn.log("answer.md", turn.answer.encode(errors="replace"))
    turn.warnings += (loop_warning("agent", warning) for warning in reply.warnings)
    claim = dialogue.read_claim(turn.answer)
    _book_tokens(turn, prompt, reply, claim)
    if reply.failure:
        _take_failure(turn, reply.failure)
    else:
        turn.claim, turn.void = claim, claim.fault and f"{claim.fault}."


def _book_tokens(turn: Turn, prompt: str, reply: AgentReply, claim: Claim) -> None:
    job, session = turn.job, turn.job.session
    reported = (
        claim.tokens if reply.tokens is None and job.subagent.agent and job.subagent.agent.command else reply.tokens
    )
    model_answered = not reply.failure or reply.failure.kind not in (*NO_AGENT, "rate_limited", "fatal")
    if reported is None and model_answered:
        reported, job.tokens_estimated = estimate_tokens(prompt, reply.answer), True
    turn.tokens = reported or 0
    if reply.cost is not None:
        job.cost = (job.cost or 0) + reply.cost
    cut_off = bool(reply.failure and reply.failure.kind == "over_budget")

    def booked(budget: Budget, whose: str) -> Budget:
        after = budget.after_call(turn.tokens, cut_off or (turn.had_wrap_up_order and budget.orders_wrap_up))
        if after.running_low and not budget.running_low:
            job.remark([loop_warning("budget", f"{whose} has used {after.used:,} of its {after.limit:,} tokens.")])
        return after

    job.budget, session.budget = booked(job.budget, f"`{job.name}`"), booked(session.budget, "The run")
    job.verdicts.note_call(turn.loop.files, turn.tokens)


def _take_failure(turn: Turn, failure: AgentFailure) -> None:
    session = turn.job.session
    if failure.kind == "not_installed":
        turn.job.calls, session.calls = turn.job.calls - 1, session.calls - 1
    if failure.kind in (*NO_AGENT, "rate_limited", "fatal"):
        session.agents_down[repr(turn.subagent.agent)] = failure
        meet_known_failure(turn, failure)
    elif failure.kind == "over_budget" or (failure.kind == "timed_out" and session.out_of_time):
        turn.unanswered = True
        turn.warnings.append(loop_warning("agent", failure.message))
    else:
        turn.void = failure.message


def meet_known_failure(turn: Turn, failure: AgentFailure) -> None:
    if turn.job.has_agent:
        turn.fatal = failure.message
    else:
        turn.job.session.notice(f"Going on without the agent (`if_no_agent: checks`). {failure.message}")
        turn.job.remark([loop_warning("no-agent", f"The agent was not asked: {failure.message}")])
        if last := turn.loop.last:  # what it has found stays open
            turn.claim, turn.answer = last.claim._replace(changed_files=0), last.answer
