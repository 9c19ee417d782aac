"""Whose edits broke a subagent that has no model of its own, or the last gate. Running without those edits tells."""

from collections.abc import Iterator, Sequence

from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.trees import undoing
from ralph_ci.engine.call.prompt import Breakage
from ralph_ci.engine.loop import Loop
from ralph_ci.engine.session import Session
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.trials import added_failures
from ralph_ci.engine.verify.verification import CheckId, CheckResult


def breakages(session: Session, failed: Sequence[Loop], suspects: Sequence[Loop]) -> dict[Loop, list[Breakage]]:
    """What each of `suspects`, which are in the order of their edits, has broken in the loops that `failed`."""
    found: dict[Loop, list[Breakage]] = {}
    seen = set()
    for loop in failed:
        subagent = loop.job.subagent
        checks = {CheckId.of(subagent.name, check): check for check in subagent.verify}
        for result in loop.verification.failing:
            if result.key in seen:  # a check without `{files}` serves all batches
                continue
            seen.add(result.key)
            search = _Search(session, loop.scope, checks[result.key.check], result)
            for culprit, outcome in search.among(suspects, result.outcome):
                breakage = Breakage(subagent.name, subagent.workdir, result._replace(outcome=outcome))
                found.setdefault(culprit, []).append(breakage)
    return found


class _Search:
    """For one failing check. It halves the suspects, so that many batches cost few runs."""

    def __init__(self, session: Session, scope: LoopScope, check: CheckSpec, result: CheckResult) -> None:
        self._session = session
        self._scope = scope
        self._check = check
        self._result = result

    def among(self, suspects: Sequence[Loop], outcome: CheckOutcome) -> Iterator[tuple[Loop, CheckOutcome]]:
        """The loops that caused failures of `outcome`, each with those alone."""
        outcome = self._caused_by(suspects, outcome)
        if not outcome.open_failures:
            return
        half = len(suspects) // 2
        for part in (suspects[half:], suspects[:half]) if half else ():
            for culprit, own in self.among(part, outcome):
                yield culprit, own
                outcome = outcome.with_fewer_errors([found for found in outcome.findings if found not in own.findings])
            if not outcome.open_failures:
                return
        yield suspects[-1], outcome

    def _caused_by(self, loops: Sequence[Loop], outcome: CheckOutcome) -> CheckOutcome:
        without = self._without(loops)
        if without.broken or without.timed_out:
            return CheckOutcome()
        added = set(added_failures(self._result.outcome, without))
        new = [finding for finding in outcome.failures if finding in added]
        return outcome if len(new) == outcome.open_failures else outcome.with_fewer_errors(new)

    def _without(self, loops: Sequence[Loop]) -> CheckOutcome:
        files = undoing({path: edit for loop in reversed(loops) for path, edit in loop.edits.items()})
        unfixed = self._session.verifier.unfixed_outcomes.get(self._result.key.check)
        if unfixed and self._session.tree.fixes.keys() <= files.keys():
            return unfixed
        return self._session.trials.run(self._scope, self._check, files, "checking without the agent's edits")
