"""`inherit_failures`: the default branch's runs record what fails there, and a change is not blamed for that."""

from collections.abc import Sequence

from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.errors import UsageError
from ralph_ci.core.findings import Finding
from ralph_ci.core.progress import Notices
from ralph_ci.core.text import digest
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.verify.verification import CheckId
from ralph_ci.git import changes
from ralph_ci.git.history import is_ancestor
from ralph_ci.memory.baseline import Baseline
from ralph_ci.memory.failure_records import RECORDS, FailureRecord, add_records
from ralph_ci.memory.store import Store

_RECORDING_TRIGGERS = ("push", "nightly")


class Inheritance:
    def __init__(self, context: RunContext, notices: Notices) -> None:
        self._context = context
        self._notices = notices
        self._is_recording = _may_record(context)
        self._found: dict[CheckId, dict[tuple[str, ...], Sequence[Finding]]] = {}
        """What this run is to record, by each check's `{files}`."""
        self._newest: dict[CheckId, FailureRecord | None] = {}
        # Read before any check runs: the change's own code could write a record.
        inherits = context.use_cache and context.invocation.trigger not in _RECORDING_TRIGGERS
        self._stored = Store(context.state).get(RECORDS) if inherits else {}

    def note(self, check: CheckId, files: tuple[str, ...], outcome: CheckOutcome) -> None:
        if self._is_recording and not outcome.broken:
            self._found.setdefault(check, {})[files] = outcome.findings

    def stop_recording(self) -> None:
        """After an agent's edit, a check no longer speaks of the commit."""
        self._is_recording = False

    def save(self) -> None:
        head = self._context.change.head
        if not self._found or head is None:
            return
        failures_by_check = {}
        for check, by_files in self._found.items():
            outcome = CheckOutcome(tuple(finding for findings in by_files.values() for finding in findings))
            baseline = Baseline(None).renewed({(check.subagent, check.name): outcome})
            failures_by_check[digest(*check)] = baseline.render().decode()
        add_records(Store(self._context.state), head, failures_by_check)

    def forgive(self, check: CheckId, outcome: CheckOutcome) -> CheckOutcome:
        """Turns the failures that the check's newest record has too into warnings."""
        if not outcome.open_failures or not self._stored:
            return outcome
        record = self._newest_record(check)
        if record is None:
            return outcome
        try:
            forgiven = Baseline(record.failures.encode(errors="replace")).forgive(check.subagent, check.name, outcome)
        except UsageError:
            return outcome
        if forgiven.open_failures == outcome.open_failures:
            return outcome

        commit = record.commit[:12]
        if not self._context.config.inherit_failures:
            self._notices.add(
                f"Some of what `{check.name}` of `{check.subagent}` finds also fails on {commit}. "
                "With `inherit_failures: true`, that would be a warning and cost no call."
            )
            return outcome
        findings = []
        for finding, judged in zip(outcome.findings, forgiven.findings, strict=True):
            if judged.level != finding.level:
                finding = finding.as_reported().excused(f"(also fails on {commit})")
            findings.append(finding)
        return forgiven._replace(findings=tuple(findings))

    def _newest_record(self, check: CheckId) -> FailureRecord | None:
        if check not in self._newest:
            own = self._stored.get(digest(*check), ())
            self._newest[check] = next(filter(self._counts_here, reversed(own)), None)
        return self._newest[check]

    def _counts_here(self, record: FailureRecord) -> bool:
        # CI records only the default branch, and seldom has the history to tell an ancestor.
        if self._context.invocation.in_ci:
            return True
        commit = self._context.repo.commit_id(record.commit)
        return commit is not None and is_ancestor(self._context.repo, commit, "HEAD")


def _may_record(context: RunContext) -> bool:
    """Only a `push` or `nightly` run on a clean commit does, and in CI only on the default branch."""
    invocation = context.invocation
    if not context.use_cache or invocation.trigger not in _RECORDING_TRIGGERS:
        return False
    if invocation.in_ci:
        # What a job has installed or built lies untracked in its checkout.
        return invocation.on_default_branch and not changes.uncommitted(context.repo)
    return not changes.visible(changes.work_tree_changes(context.repo), context.config.ignore).files
