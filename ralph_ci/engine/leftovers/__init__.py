"""What keeps a run red for an earlier run's sake. Most runs have none, and never load `judge.py`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding
from ralph_ci.core.results import Challenge, SubagentResult
from ralph_ci.core.text import some_paths
from ralph_ci.core.trees import FileChange, KnownFiles
from ralph_ci.engine.session import Session
from ralph_ci.guards.naming import is_test
from ralph_ci.worktree import undo_records
from ralph_ci.worktree.lock import held_by_outer_run
from ralph_ci.worktree.tracker import COPIES, load_copy
from ralph_ci.worktree.undo_format import UNJUDGED


class Refusal(NamedTuple):
    subagent: str
    """Whose edits they are, or whose check misses tests."""
    reason: str
    """With the person's next step."""
    findings: tuple[Finding, ...]
    can_be_mended: bool = False
    """Whether further edits could end it."""


class LeftRepair(NamedTuple):
    """An earlier run's edits to the source, which are yet to meet their challenge."""

    record: Path
    subagent: str
    edits: dict[str, FileChange]

    @property
    def as_unmade(self) -> Challenge:
        reason = f"Run {self.record.name} ended before its edits to {some_paths(list(self.edits))} had met one."
        return Challenge("not-made", tuple(self.edits), f"{reason} The next run with its agent makes it.")


def judge_of_leftovers(session: Session, *others: Subagent) -> Callable[[], Sequence[Refusal]]:
    """Gives `LeftoverJudge.refusals`."""
    if not _has_leftovers(session):
        return tuple
    from ralph_ci.engine.leftovers.judge import LeftoverJudge

    return LeftoverJudge(session, *others).refusals


def unchallenged_repairs(session: Session) -> list[LeftRepair]:
    """Those that are still in the tree, oldest first."""
    context = session.context
    repairs = []
    for left in undo_records.leftovers_in(context.repo, context.state) if _has_leftovers(session) else ():
        originals = KnownFiles(left.originals, partial(load_copy, context.repo, left.folder / COPIES))
        source = [path for path in left.originals if not is_test(path, context.config.test_paths)]
        for name, known in left.unchallenged.items():
            paths = [path for path in source if path in known or not known]
            if edits := {path: FileChange(path, originals, session.tree.start) for path in paths}:
                repairs.append(LeftRepair(left.folder, name, edits))
    return repairs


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
