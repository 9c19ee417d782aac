"""When to end a CLI that is still running."""

import time
from typing import Literal

from ralph_ci.agents.failures import cause_of
from ralph_ci.agents.transcript import Setback, Transcript

Reason = Literal["lingered", "over_budget", "gave_up"]

SECONDS_TO_EXIT = 3.0


class Watch:
    def __init__(self, transcript: Transcript, token_cap: int | None, in_hook: bool) -> None:
        self._transcript = transcript
        self._token_cap = token_cap
        self._in_hook = in_hook
        self._busy_until = time.monotonic()
        self.reason: Reason | None = None

    def should_stop(self) -> bool:
        self.reason = self._reason()
        return self.reason is not None

    def _reason(self) -> Reason | None:
        transcript = self._transcript
        now = time.monotonic()
        if transcript.finished:
            return "lingered" if now - self._busy_until > SECONDS_TO_EXIT else None
        self._busy_until = now
        at_token_cap = self._token_cap is not None and transcript.tokens >= self._token_cap
        # Text that no tool call has followed yet may be the final answer, which is paid for.
        if at_token_cap and not transcript.answer:
            return "over_budget"
        patience = _seconds_to_retry(in_hook=self._in_hook, model_spoke=transcript.model_spoke)
        if transcript.setback and _hopeless(transcript.setback, patience):
            return "gave_up"
        return None


def _seconds_to_retry(*, in_hook: bool, model_spoke: bool) -> float:
    """How long a CLI may go on retrying. Left alone, they take up to four minutes.

    Once the model has spoken, ending the CLI throws away a conversation that was paid for.
    """
    if in_hook:
        return 4.0 if model_spoke else 0.0
    return 60.0 if model_spoke else 8.0


def _hopeless(setback: Setback, patience: float) -> bool:
    """Goes by the time of the latest error and not by the clock: the next attempt may be a slow success."""
    cause = cause_of(setback.latest)
    repeated = setback.attempts > 1
    out_of_patience = setback.seconds + (setback.latest.retry_after or 0) >= patience
    match cause:
        case "plan_limit":
            return True
        case "key":  # after the first refusal a CLI may renew its login
            return repeated
        case "connection" | "busy":
            return out_of_patience
    return repeated and out_of_patience
