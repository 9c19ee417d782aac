"""A subagent's loop's status from its rounds, and a run's exit code from its subagents."""

from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core import errors
from ralph_ci.core.audit import AuditResult
from ralph_ci.core.results import RunStatus, Status, SubagentResult
from ralph_ci.core.text import counted, some_paths


class Round(NamedTuple):
    """All that a verdict needs to know of a round."""

    open_failures: int = 0
    changed_files: int = 0
    """The larger of the claim and the measure."""
    measured: tuple[str, ...] = ()
    """What really changed, after the guards."""
    tree: str = ""
    """Identifies the loop's edits so far; empty when they add up to none."""
    checks_failing: bool = False
    timed_out: tuple[str, ...] = ()
    """The checks that did not end in time."""
    void: str | None = None
    fatal: str | None = None
    blocker: str | None = None
    irreversible: str | None = None
    """A violation that could not be taken back."""
    unanswered: bool = False
    """It needed a model's answer, and a limit denied it."""
    closing: bool = False
    """Past the limit, so no model was called."""
    recalled: bool = False
    """Its open findings come from the cache, since their files are unchanged."""
    idle: bool = False
    """There was nothing to run."""

    @property
    def faultless(self) -> bool:
        in_doubt = any([self.void, self.fatal, self.blocker, self.unanswered, self.checks_failing])
        return self.open_failures == 0 and self.changed_files == 0 and not in_doubt

    @property
    def green(self) -> bool:
        return self.faultless and not self.idle

    @property
    def stood_still(self) -> bool:
        """It had its answer, and changed nothing."""
        return not (self.measured or self.void or self.unanswered)


class Limits(NamedTuple):
    max_rounds: int
    has_agent: bool
    on_failure: bool = False
    review_only: bool = False
    out_of_budget: str | None = None
    """Which budget allows no further call."""
    out_of_time: bool = False

    def reached(self, rounds_played: int) -> bool:
        return rounds_played >= self.max_rounds or self.out_of_time


class Verdict(NamedTuple):
    status: Status
    reason: str = ""


def decide(rounds: Sequence[Round], limits: Limits) -> Verdict | None:
    """The first status that fits, or None while the loop goes on."""
    last = rounds[-1]
    if last.faultless:
        return _settled(rounds)
    if last.irreversible:
        return Verdict("blocked", last.irreversible)
    if last.fatal:
        return Verdict("error", last.fatal)

    at_limit = limits.reached(len(rounds))
    spent_budget = _budget_in_the_way(last, limits)
    if last.void and (at_limit or spent_budget or void_twice(rounds)):
        return Verdict("error", f"The agent gave no usable answer: {last.void}")
    if last.blocker:
        return Verdict("blocked", f"The agent reported a blocker: {last.blocker}")
    if _oscillates(rounds):
        return Verdict("oscillating", f"Edits to {some_paths(last.measured)} undo earlier ones.")
    if reason := _why_stalled(rounds, limits):
        return Verdict("stalled", reason)
    if spent_budget:
        return Verdict("budget_limited", f"{spent_budget} {_what_is_left(last)}.")

    # A loop that can turn green without a model is granted one closing round past the limit.
    needs_model_for_green = limits.has_agent and not limits.on_failure
    if at_limit and (last.closing or needs_model_for_green):
        limit = "`time_limit`" if limits.out_of_time else f"`max_rounds` ({limits.max_rounds})"
        return Verdict("exhausted", f"{limit} is reached. {_what_is_left(last)}.")
    return None


def void_twice(rounds: Sequence[Round]) -> bool:
    """Whether the last two rounds were both void."""
    return len(rounds) >= 2 and all(played.void for played in rounds[-2:])


def _settled(rounds: Sequence[Round]) -> Verdict:
    if any(played.measured for played in rounds):
        return Verdict("fixed")
    if rounds[-1].idle:
        return Verdict("skipped", "Nothing could run: no agent was called, and no command had files left.")
    return Verdict("passed")


def _budget_in_the_way(last: Round, limits: Limits) -> str | None:
    """The spent budget, if the next round would need a call."""
    needs_call = last.checks_failing or last.unanswered or not limits.on_failure
    return limits.out_of_budget if limits.has_agent and needs_call else None


def _oscillates(rounds: Sequence[Round]) -> bool:
    """Whether the last round's edits brought back the tree of the start or of an earlier round."""
    *earlier, last = rounds
    earlier_trees = {"", *(played.tree for played in earlier)}
    return bool(last.measured) and last.tree in earlier_trees


def _why_stalled(rounds: Sequence[Round], limits: Limits) -> str | None:
    last = rounds[-1]
    if check := _timed_out_twice(rounds):
        step = "Raise its `timeout`, or look for what makes it hang."
        return f"The check `{check}` timed out in two rounds in a row. {step}"
    # The reports count a review's findings, over all its batches.
    is_review = limits.review_only and limits.has_agent and not last.checks_failing
    if last.recalled and last.stood_still:
        left = "The findings are" if is_review else _what_is_left(last)
        return f"{left} from an earlier run, in files that are unchanged. Change them, or use `ralph-ci accept`."
    if _stalled(rounds, limits):
        if is_review:
            return "The review is finished."
        return f"{_what_is_left(last)}, and the last round changed nothing."
    return None


def _timed_out_twice(rounds: Sequence[Round]) -> str | None:
    """A check that timed out in each of the last two rounds."""
    if len(rounds) < 2:
        return None
    return next((check for check in rounds[-1].timed_out if check in rounds[-2].timed_out), None)


def _stalled(rounds: Sequence[Round], limits: Limits) -> bool:
    last = rounds[-1]
    # Nobody could do better on a second try.
    if not limits.has_agent or limits.review_only:
        return last.stood_still
    if len(rounds) < 2:
        return False
    before = rounds[-2]
    return before.stood_still and last.stood_still and last.open_failures >= before.open_failures


def _what_is_left(last: Round) -> str:
    if last.unanswered and not last.checks_failing:
        return "The agent has not judged these files"
    if last.open_failures == 1:
        return "1 failure is open"
    if last.open_failures:
        return f"{counted(last.open_failures, 'failure')} are open"
    if last.measured:
        return "Files were still changing"
    return "The agent claims changes that it didn't make"


class Outcome(NamedTuple):
    status: RunStatus
    exit_code: int
    open_failures: int


def judge_run(
    subagents: Sequence[SubagentResult],
    *,
    audit: AuditResult | None = None,
    undelivered: bool = False,
    stopped_with: int | None = None,
) -> Outcome:
    """`stopped_with` is the exit code of whatever cut the run short. Red wins over no verdict."""
    failing = [entry for entry in subagents if entry.fails_the_run]
    open_failures = max(1, sum(entry.open_failures for entry in failing)) if failing else 0
    audit_failures = audit.open_failures if audit else 0
    open_failures += audit_failures
    if stopped_with is not None:
        open_failures = max(1, open_failures)
        if stopped_with > errors.SIGNAL_BASE:
            return Outcome("interrupted", stopped_with, open_failures)
    if undelivered or audit_failures or any(entry.status != "error" or entry.check_failing for entry in failing):
        return Outcome("red", errors.RED, open_failures)
    if open_failures:
        return Outcome("error", errors.NO_VERDICT, open_failures)
    return Outcome("green", errors.GREEN, 0)
