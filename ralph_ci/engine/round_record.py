"""A round as a value: what each of its steps gave, and the counts that follow. No I/O."""

from types import MappingProxyType
from typing import NamedTuple

from ralph_ci.core.config import Subagent
from ralph_ci.core.findings import Finding, Key
from ralph_ci.core.markers import account_of
from ralph_ci.core.results import Repair
from ralph_ci.core.trees import Edits
from ralph_ci.core.verdict import Round
from ralph_ci.engine.call.calls import CallResult
from ralph_ci.engine.call.prompt import Breakage, Feedback
from ralph_ci.engine.fix_commands import FixResult
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.site import RoundSite
from ralph_ci.engine.verify.verification import Verification
from ralph_ci.engine.work_tree import combined_edits, edits_digest

_MOST_MENDED = 10


class RoundRecord(NamedTuple):
    """It starts with the first group of fields. `round.py` adds each step's result, and the challenge its own."""

    site: RoundSite
    previous: Feedback = Feedback()
    earlier_edits: Edits = MappingProxyType({})
    """The loop's, before this round."""
    first_call: bool = True
    """No earlier round of the loop has called the agent."""
    closing: bool = False
    """Past the limit: no model is called."""
    left_to_others: frozenset[Key] = frozenset()
    """The failures of other loops' challenges, for which this one makes no call."""
    breakages: tuple[Breakage, ...] = ()
    """What the loop's edits broke elsewhere, and no call has worked on yet."""

    fix: FixResult = FixResult()
    verification: Verification = Verification()
    """The latest: of the tree after the call, where there was one."""
    keys_at_call: tuple[str, ...] = ()
    """The cache keys of what the agent was shown."""
    verification_at_call: Verification = Verification()
    call: CallResult = CallResult()
    call_review: Review = Review()
    contradictions: tuple[Finding, ...] = ()
    """Where the evidence speaks against the agent's claim."""
    tree_fault: str | None = None
    seconds: float = 0.0

    later_edits: Edits = MappingProxyType({})
    """What a challenge added or took back after the round. They ask for no further round."""
    reopened_by: tuple[str, ...] = ()
    """The files of a challenge that has just failed, which do."""

    @property
    def subagent(self) -> Subagent:
        return self.site.subagent

    @property
    def fatal(self) -> str | None:
        """Why the loop can't go on."""
        return self.tree_fault or self.fix.fatal or self.call.fatal or self.verification.broken

    @property
    def answered(self) -> bool:
        return self.call.answered and not self.fatal

    @property
    def untouched_breakages(self) -> tuple[Breakage, ...]:
        """After any edit, only the checks that broke can tell. The schedule asks them once the loop has ended."""
        return () if self.call_review.accepted else self.breakages

    @property
    def violations(self) -> tuple[Finding, ...]:
        return (*self.fix.review.all_violations, *self.call_review.all_violations)

    @property
    def warnings(self) -> tuple[Finding, ...]:
        return (*self.fix.review.warnings, *self.call.warnings, *self.call_review.warnings, *self.contradictions)

    @property
    def edited(self) -> tuple[str, ...]:
        """The files that `fix` or the call changed, also where one undid the other."""
        return tuple(sorted({*self.fix.review.accepted, *self.call_review.accepted, *self.reopened_by}))

    @property
    def edits(self) -> Edits:
        return combined_edits(self.fix.review.accepted, self.call_review.accepted)

    @property
    def loop_edits(self) -> Edits:
        """The loop's, with this round's."""
        return combined_edits(combined_edits(self.earlier_edits, self.edits), self.later_edits)

    @property
    def feedback(self) -> Feedback:
        return Feedback(
            call=self.call,
            violations=self.violations,
            warnings=self.warnings,
            edited=tuple(self.call_review.accepted),
        )

    @property
    def repair(self) -> Repair | None:
        """What the call's accepted edits did, for the reviewer: which files, which failures, and why in its words."""
        if not self.call_review.accepted:
            return None
        still_open = {finding.key for finding in self.verification.failures}
        mended = [finding for finding in self.verification_at_call.failures if finding.key not in still_open]
        return Repair(
            files=tuple(sorted(self.call_review.accepted)),
            explanation=account_of(self.call.answer),
            # A check that broke says nothing of what is gone.
            mended=() if self.verification.broken else tuple(mended[:_MOST_MENDED]),
        )


def score(record: RoundRecord) -> Round:
    """The round's counts. Each is the larger of the agent's claim and the evidence."""
    call = record.call
    claim = call.claim
    found_by_checks = record.verification.open_failures
    found_by_checks += sum(breakage.result.outcome.open_failures for breakage in record.untouched_breakages)
    open_failures = max(claim.open_failures, found_by_checks) + len(record.violations)

    in_doubt = any([claim.open_failures, claim.blocker, call.unanswered, call.void, record.fatal])
    if in_doubt:
        open_failures = max(open_failures, 1)
    was_judged = record.answered or call.cached or bool(record.verification.results)
    did_work = record.fix.ran or bool(record.edited)
    irreversible = record.call_review.irreversible

    return Round(
        open_failures=open_failures,
        changed_files=max(claim.changed_files, len(record.edited)),
        measured=record.edited,
        tree=edits_digest(record.loop_edits),
        checks_failing=found_by_checks > 0,
        timed_out=tuple(result.name for result in record.verification.results if result.outcome.timed_out),
        void=call.void,
        fatal=record.fatal,
        blocker=claim.blocker,
        irreversible=irreversible.message if irreversible else None,
        unanswered=call.unanswered,
        closing=record.closing,
        recalled=call.cached and claim.open_failures > 0,
        idle=not (in_doubt or was_judged or did_work),
    )
