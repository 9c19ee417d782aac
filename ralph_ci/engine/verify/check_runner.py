"""Running a loop's checks: each once for a tree, with its service up, and with the baseline applied."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.checks import run_check
from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.findings import Finding, flaky_warning
from ralph_ci.core.progress import Progress
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.engine.verify.repair_watch import CHANGED_FILE, RepairWatch
from ralph_ci.engine.verify.verification import CheckKey, CheckResult, Verification
from ralph_ci.engine.work_tree import WorkTree
from ralph_ci.git.changes import all_files, existing
from ralph_ci.memory.baseline import Baseline
from ralph_ci.memory.passes import PassCache

if TYPE_CHECKING:
    from ralph_ci.checks.service import Service
    from ralph_ci.engine.verify.inheritance import Inheritance


class _ServiceStart(NamedTuple):
    """Both are None for a subagent without a service."""

    service: "Service | None" = None
    failure: CheckOutcome | None = None
    """What each check gives in place of running."""


class CheckRunner:
    def __init__(
        self,
        tree: WorkTree,
        baseline: Baseline,
        progress: Progress,
        inheritance: "Inheritance | None" = None,
        passes: PassCache | None = None,
        repairs: RepairWatch | None = None,
    ) -> None:
        self._tree = tree
        self._baseline = baseline
        self._progress = progress
        self._inheritance = inheritance
        self._passes = passes
        self._outcomes: dict[CheckKey, CheckOutcome] = {}
        self._cached: set[CheckKey] = set()
        """Those among them that are an earlier run's pass."""
        self._repairs = repairs or RepairWatch(tree)

    @property
    def remembered(self) -> set[CheckKey]:
        return set(self._outcomes)

    def forget(self, keys: Iterable[CheckKey]) -> None:
        """Makes these checks run again, even on the same tree."""
        for key in keys:
            self._outcomes.pop(key, None)

    def stop_reusing_passes(self) -> None:
        """Once an agent is called, the ledger needs each check's tests, and a cached pass lists none."""
        self.forget(self._cached)
        self._cached.clear()
        self._passes = None

    def run_checks(self, site: RoundSite, checks: Sequence[CheckSpec], log_suffix: str) -> Verification:
        """Runs those of `checks` that have not seen this tree. One whose `{files}` are all gone is left out."""
        results = []
        # A service lives for one tree's checks only, so it never serves older code or writes during an agent's call.
        with ExitStack() as running:
            started: _ServiceStart | None = None
            for number, check in enumerate(checks, 1):
                key = CheckKey.of(site.scope, check, self._tree.version)
                if key in self._outcomes:
                    results.append(CheckResult(key, self._outcomes[key], reused=True, cached=key in self._cached))
                    continue
                arguments = site.arguments(site.scope.files_of(check))
                if check.takes_files and not arguments:
                    continue
                pass_key = self._pass_key(site, check, arguments)
                if pass_key and self._reuse_pass(site, key, pass_key):
                    results.append(CheckResult(key, self._outcomes[key], reused=True, cached=True))
                    continue
                if started is None:
                    started = self._start_service(site, arguments, running)
                outcome = started.failure
                if outcome is None:
                    outcome = self._run(site, check, arguments, f"check-{number}-{log_suffix}.log", started.service)
                if pass_key and not (outcome.findings or outcome.broken):
                    self._remember_pass(pass_key, self._pass_key(site, check, arguments))
                self._outcomes[key] = outcome
                results.append(CheckResult(key, outcome))
        return Verification(tuple(results))

    def _pass_key(self, site: RoundSite, check: CheckSpec, arguments: Sequence[str]) -> str | None:
        if self._passes is None or self._repairs.has_failed_before(site.subagent.name, check):
            return None
        return self._passes.key(site.subagent, check, arguments)

    def _reuse_pass(self, site: RoundSite, key: CheckKey, pass_key: str) -> bool:
        if self._passes is None or not self._passes.has_passed(pass_key):
            return False
        self._progress.notice(f"`{key.check.name}` of `{site.subagent.name}` has passed on this tree within a day.")
        self._outcomes[key] = CheckOutcome()
        self._cached.add(key)
        return True

    def _remember_pass(self, key_before: str, key_after: str | None) -> None:
        """Not where the tree changed under the check: then it is unknown which content passed."""
        if self._passes is not None and key_before == key_after:
            self._passes.remember(key_before)

    def _start_service(self, site: RoundSite, arguments: Sequence[str], running: ExitStack) -> _ServiceStart:
        subagent = site.subagent
        if subagent.service is None:
            return _ServiceStart()
        from ralph_ci.checks.service import Service  # with it comes httpx, which most hooks never need

        self._progress.step(subagent.name, site.serial, "starting the service")
        service = Service(
            site.runner,
            subagent.service,
            cwd=site.cwd,
            env=site.prepare_environment(arguments),
            log_file=site.folder / "service.log",
            timeout=subagent.timeout,
        )
        running.callback(service.stop)
        why_not = service.start()
        if why_not is None:
            return _ServiceStart(service)
        if not self._tree.fixes:
            return _ServiceStart(failure=CheckOutcome(output=why_not, broken=why_not))
        finding = Finding("The service no longer comes up after the edits.", rule=UNPARSED)
        return _ServiceStart(failure=CheckOutcome(findings=(finding,), output=why_not))

    def _run(
        self, site: RoundSite, check: CheckSpec, arguments: tuple[str, ...], log_name: str, service: "Service | None"
    ) -> CheckOutcome:
        """Runs a failing command again, as often as `retries` allows."""
        request = CheckRequest(
            runner=site.runner,
            spec=check,
            root=site.repo.root,
            cwd=site.cwd,
            env=site.prepare_environment(arguments),
            files=arguments,
            all_files=self._all_files,
            log_file=site.folder / log_name,
        )
        if service:
            request = request._replace(service_log=service.log)
        self._progress.step(site.subagent.name, site.serial, f"checking: {check.name}")
        outcome = self._attempt(site.scope, request)
        if service and outcome.open_failures and (refusal := service.refusal()):
            return CheckOutcome(output=outcome.output, broken=f"`{check.name}` failed beside its service. {refusal}")

        earlier_failures: dict[object, Finding] = {}
        for _ in range(site.subagent.retries):
            if not _is_worth_a_retry(check, outcome):
                break
            # A test that fails twice, in other words each time, is one flaky test.
            earlier_failures |= {(found.key, found.line): found for found in outcome.failures}
            self._progress.step(site.subagent.name, site.serial, f"checking again: {check.name}")
            outcome = self._attempt(site.scope, request)
        if outcome.open_failures or outcome.broken:
            return outcome
        return outcome._replace(findings=(*outcome.findings, *map(flaky_warning, earlier_failures.values())))

    def _attempt(self, scope: LoopScope, request: CheckRequest) -> CheckOutcome:
        check = request.spec
        return self._repairs.attempt(scope, check, lambda: self.forgiven(scope, check, run_check(request)))

    def _all_files(self) -> Sequence[str]:
        repo = self._tree.tracker.repo
        return existing(repo, all_files(repo).files)

    def forgiven(self, scope: LoopScope, check: CheckSpec, outcome: CheckOutcome) -> CheckOutcome:
        """With old failures as warnings: those of the baseline, and those that the change's base has too."""
        if outcome.broken:
            return outcome
        name = scope.subagent.name
        files_seen = scope.files if check.takes_files else None
        outdated = self._baseline.outdated(name, check.name, outcome, files_seen)
        outcome = self._baseline.forgive(name, check.name, outcome)
        if self._inheritance:
            outcome = self._inheritance.forgive(scope, check, outcome)
        return outcome._replace(findings=(*outcome.findings, *outdated))


def _is_worth_a_retry(check: CheckSpec, outcome: CheckOutcome) -> bool:
    if check.run is None or outcome.broken or not outcome.open_failures:
        return False
    # After a check that changed its own files, the tree is no longer the same.
    return all(finding.rule != CHANGED_FILE for finding in outcome.failures)
