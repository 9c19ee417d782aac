"""Running a loop's checks: each once for a tree, with its service up, and with the baseline applied."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.checks import run_check
from ralph_ci.checks.baseline import Baseline
from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest
from ralph_ci.core.config import LAST_GATE, CheckSpec
from ralph_ci.core.findings import Finding
from ralph_ci.core.progress import Progress
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.engine.verification import CheckId, CheckKey, CheckResult, Verification
from ralph_ci.engine.work_tree import WorkTree, differing_paths
from ralph_ci.workspace.changes import all_files, existing
from ralph_ci.workspace.file_states import FileState

if TYPE_CHECKING:
    from ralph_ci.checks.service import Service


class _ServiceStart(NamedTuple):
    """Both are None for a subagent without a service."""

    service: "Service | None" = None
    failure: CheckOutcome | None = None
    """What each check gives in place of running."""


class CheckRunner:
    def __init__(self, tree: WorkTree, baseline: Baseline, progress: Progress) -> None:
        self._tree = tree
        self._baseline = baseline
        self._progress = progress
        self._outcomes: dict[CheckKey, CheckOutcome] = {}
        self._rewritten: dict[CheckId, dict[str, FileState | None]] = {}
        """The files of its own that each check has changed, as it left them."""

    @property
    def remembered(self) -> set[CheckKey]:
        return set(self._outcomes)

    def forget(self, keys: Iterable[CheckKey]) -> None:
        """Makes these checks run again, even on the same tree."""
        for key in keys:
            self._outcomes.pop(key, None)

    def run_checks(self, site: RoundSite, checks: Sequence[CheckSpec], log_suffix: str) -> Verification:
        """Runs those of `checks` that have not seen this tree. One whose `{files}` are all gone is left out."""
        results = []
        # A service lives for one tree's checks only, so it never serves older code or writes during an agent's call.
        with ExitStack() as running:
            started: _ServiceStart | None = None
            for number, check in enumerate(checks, 1):
                key = self._key(site.scope, check)
                if key in self._outcomes:
                    results.append(CheckResult(key, self._outcomes[key], reused=True))
                    continue
                arguments = site.arguments(site.scope.files_of(check))
                if check.takes_files and not arguments:
                    continue
                if started is None:
                    started = self._start_service(site, arguments, running)
                outcome = started.failure
                if outcome is None:
                    outcome = self._run(site, check, arguments, f"check-{number}-{log_suffix}.log", started.service)
                self._outcomes[key] = outcome
                results.append(CheckResult(key, outcome))
        return Verification(tuple(results))

    def _key(self, scope: LoopScope, check: CheckSpec) -> CheckKey:
        if check.takes_files:
            files = scope.files
        else:
            files = ()
        return CheckKey(CheckId.of(scope.subagent.name, check), files, self._tree.version)

    def _start_service(self, site: RoundSite, arguments: Sequence[str], running: ExitStack) -> _ServiceStart:
        subagent = site.subagent
        if subagent.service is None:
            return _ServiceStart()
        from ralph_ci.checks.service import Service  # with it comes httpx, which most hooks never need

        self._progress.step(subagent.name, site.serial, "starting the service")
        service = Service(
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
        self._progress.step(site.subagent.name, site.serial, f"checking: {check.name}")
        request = CheckRequest(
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

        # A built-in check writes nothing.
        if check.run:
            watched = site.scope.files_of(check)
        else:
            watched = ()
        before = self._tree.states(watched)
        outcome = run_check(request)
        changed = differing_paths(before, self._tree.states(watched))

        outcome = self._with_baseline(site.scope, check, outcome)
        repairs = self._repairs(CheckId.of(site.subagent.name, check), sorted(changed))
        return outcome._replace(findings=(*outcome.findings, *repairs))

    def _all_files(self) -> Sequence[str]:
        repo = self._tree.tracker.repo
        return existing(repo, all_files(repo).files)

    def _with_baseline(self, scope: LoopScope, check: CheckSpec, outcome: CheckOutcome) -> CheckOutcome:
        if outcome.broken:
            return outcome
        name = scope.subagent.name
        files_seen = None
        if check.takes_files:
            files_seen = scope.files
        outdated = self._baseline.outdated(name, check.name, outcome, files_seen)
        forgiven = self._baseline.forgive(name, check.name, outcome)
        return forgiven._replace(findings=(*forgiven.findings, *outdated))

    def _repairs(self, check: CheckId, changed: Sequence[str]) -> list[Finding]:
        """A check that changed its own files has failed, and goes on failing while they stay as it left them."""
        tracker = self._tree.tracker
        if changed and check.subagent == LAST_GATE:
            # Its files are the whole change, and so include the output that it left last time.
            changed = [path for path in changed if path in tracker.index.listing]
        as_left = self._rewritten.get(check, {})
        now = tracker.glance.read_all(dict.fromkeys([*as_left, *changed]))
        just_changed = set(changed)
        rewritten = {path: state for path, state in now.items() if path in just_changed or state == as_left[path]}
        self._rewritten[check] = rewritten
        message = f"The check `{check.name}` changed this file. Repairs belong under `fix`, its output under `ignore`."
        return [Finding(message, path, rule="check-changed-file") for path in rewritten]
