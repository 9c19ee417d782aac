"""What the engine asks of an agent, and what it gets back."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from ralph_ci.core.config import AgentSpec
from ralph_ci.core.runner import Runner

FailureKind = Literal[
    "not_installed",
    "key_refused",
    "unreachable",
    "rate_limited",  # or an outage: the engine waits and calls again, in the same round
    "fatal",  # no retry can mend it: a subscription limit, an unknown flag
    "request_too_large",  # this call's own trouble: too many files, or too long a prompt
    "over_budget",  # ended at `token_cap` or `cost_cap`
    "timed_out",
    "failed",  # any other non-zero exit: a void round
]
NO_AGENT: frozenset[FailureKind] = frozenset({"not_installed", "key_refused", "unreachable"})
"""The failures that `if_no_agent` is about."""


class AgentFailure(NamedTuple):
    kind: FailureKind
    message: str
    """The cause, then the next step."""
    retry_after: float | None = None


class AgentRequest(NamedTuple):
    runner: Runner
    spec: AgentSpec
    prompt_file: Path
    """Holds the prompt, in UTF-8."""
    root: Path
    cwd: Path
    env: Mapping[str, str]
    """Complete, but for `spec.env` and what a preset adds."""
    files: tuple[str, ...]
    """The subagent's files that exist, relative to `cwd`."""
    read_only: bool
    timeout: float
    log_dir: Path
    """The round's folder, for raw output."""
    on_activity: Callable[[str], None]
    """Takes one short line for each thing that the agent does."""
    token_cap: int | None = None
    """Where usage is reported during a call, the call is ended once it has spent this much."""
    cost_cap: float | None = None
    """In US dollars, for a CLI that can keep to one by itself."""
    in_hook: bool = False
    on_tokens: Callable[[int], None] = lambda total: None
    """Hears the call's running total, where usage is reported during a call."""


class AgentReply(NamedTuple):
    answer: str = ""
    """The final answer alone."""
    tokens: int | None = None
    """Real usage. None is unknown: the engine then reads `RALPH_LOOP_TOKENS` of a command, or estimates."""
    cost: float | None = None
    """In US dollars, where the CLI gives it."""
    failure: AgentFailure | None = None
    warnings: tuple[str, ...] = ()
    """Shown to the user and in the next prompt, such as the tools that were denied."""
