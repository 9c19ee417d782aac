"""What keeps a run red for an earlier run's sake. Most runs have none, and never load `judge.py`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.results import Challenge, SubagentResult
from ralph_ci.engine.session import Session
from ralph_ci.worktree.lock import held_by_outer_run
from ralph_ci.worktree.undo_format import UNJUDGED


class Refusal(NamedTuple):
    subagent: str
    """Whose edits they are, or whose check misses tests."""
    reason: str
    """With the person's next step."""
    findings: tuple[Finding, ...]
    can_be_mended: bool = False
    """Whether further edits could end it."""


def judge_of_leftovers(session: Session, *others: Subagent) -> Callable[[], Sequence[Refusal]]:
    """Gives `LeftoverJudge.refusals`."""
    if not _has_leftovers(session):
        return tuple
    from ralph_ci.engine.leftovers.judge import LeftoverJudge

    return LeftoverJudge(session, *others).refusals


def unmade_challenges(session: Session) -> Mapping[str, Sequence[Challenge]]:
    """By subagent, for the repairs in the tree whose run ended before their challenge did."""
    if not _has_leftovers(session):
        return {}
    from ralph_ci.engine.leftovers.judge import LeftoverJudge

    return LeftoverJudge(session).unmade_challenges()


def _has_leftovers(session: Session) -> bool:
    """A nested run leaves them to the outer one, and a stop is about its turn alone."""
    context = session.context
    if held_by_outer_run(context.repo) or context.invocation.trigger == "stop":
        return False
    return any(context.state.undo_records.glob(f"*/{UNJUDGED}"))


def with_refusals(entries: Sequence[SubagentResult], refusals: Sequence[Refusal]) -> tuple[SubagentResult, ...]:
    """The report's `entries`, where each refusal blocks its subagent, be that advisory or not selected."""
    by_name = {entry.name: entry for entry in entries}
    for name in dict.fromkeys(refusal.subagent for refusal in refusals):
        own = [refusal for refusal in refusals if refusal.subagent == name]
        findings = [finding for refusal in own for finding in refusal.findings]
        entry = by_name.get(name, SubagentResult(name, "blocked"))
        by_name[name] = entry._replace(
            status="blocked",
            reason=" ".join(dict.fromkeys(refusal.reason for refusal in own)),
            required=True,
            findings=(*entry.findings, *findings),
            open_failures=entry.open_failures + len(findings),
        )
    return tuple(by_name.values())
