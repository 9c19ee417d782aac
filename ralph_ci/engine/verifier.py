"""Running checks: each once per tree, with its service up, and with an eye on what it changes."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.checks import run_check
from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest, TestCase
from ralph_ci.core.config import LAST_GATE, CheckSpec
from ralph_ci.core.findings import Finding, loop_warning
from ralph_ci.engine.guarding import guard_checks
from ralph_ci.engine.loop import Turn, Verification
from ralph_ci.engine.session import Session
from ralph_ci.workspace.file_states import FileState

if TYPE_CHECKING:
    from ralph_ci.checks.service import Service


class _Key(NamedTuple):
    subagent: str
    check: str
    files: tuple[str, ...]
    """Empty for a check without `{files}`, which serves all batches."""
    tree: str


class Verifier:
    def __init__(self, session: Session) -> None:
        self._session, self._tree = session, session.tree
        self._baseline = session.baseline
        self._outcomes: dict[_Key, CheckOutcome] = {}
        self._unexamined: dict[_Key, Turn] = {}
        self._overtaken: set[_Key] = set()
        """Run before another check changed a file of the project."""
        self._repeated: set[_Key] = set()
        self._rewritten: dict[tuple[str, str], dict[str, FileState | None]] = {}
        self._tests_to_keep: dict[tuple[str, str, int], tuple[TestCase, ...]] = {}
        self._agent_edited = self._agent_edited_tests = False
        self._written_by_checks: set[str] = set()
        """Before any agent had edited."""

    def verify(self, turn: Turn, log_suffix: str) -> Verification:
        """Runs those of the loop's checks that have not seen this tree."""
        outcomes = []
        with ExitStack() as running:
            service: Service | CheckOutcome | None = None
            for number, check in enumerate(turn.subagent.verify, 1):
                key = self._key(turn, check)
                if key not in self._outcomes:
                    arguments = self._session.arguments(turn.subagent, self._own_files(turn, check))
                    if check.takes_files and not arguments:
                        continue
                    service = service or self._start_service(turn, arguments, running)
                    if isinstance(service, CheckOutcome):
                        self._outcomes[key] = service
                    else:
                        self._outcomes[key] = self._run(
                            turn, check, arguments, f"check-{number}-{log_suffix}.log", service
                        )
                    self._unexamined[key] = turn
                outcomes.append((check, self._outcomes[key]))
        turn.job.verified |= any(not outcome.broken for _, outcome in outcomes)
        return Verification(
            tuple((check.name, outcome) for check, outcome in outcomes), self._lost_tests(turn, outcomes)
        )

    def catch_up(self) -> None:
        """Sees what checks have changed. That means looking at every file, so it is put off until it matters."""
        ran, self._unexamined = self._unexamined, {}
        changed = self._tree.absorb() if ran else {}
        if not changed:
            return
        self._overtaken |= self._outcomes.keys() - (ran.keys() if len(ran) == 1 else set())
        culprit = " or ".join(dict.fromkeys(f"`{key.check}`" for key in ran))
        message = f"This tracked file changed while {culprit} ran. It stays so, but is not one of the fixes."
        turns = {turn.job: turn for turn in ran.values()}
        for job in turns:
            job.remark(
                loop_warning("check-changed-file", message, path) for path in changed if self._tree.is_tracked(path)
            )
        if not self._agent_edited:
            self._written_by_checks.update(changed)
        elif suspects := {path: edit for path, edit in changed.items() if path not in self._written_by_checks}:
            guard_checks(self._session, list(turns.values()), suspects, culprit)

    def forget_overtaken(self) -> None:
        """Each is repeated once only, or two checks that write a date would never be done."""
        self.catch_up()
        for key in self._overtaken - self._repeated:
            del self._outcomes[key]
        self._repeated |= self._overtaken

    def note_agent_edits(self, turn: Turn) -> None:
        self._agent_edited |= bool(turn.call_edits)
        test_paths = self._session.config.test_paths
        names = ((path, path.lower()) for path in turn.call_edits)
        if any("test" in name or "spec" in name or test_paths.matches(path) for path, name in names):
            self._agent_edited_tests = True
            if turn.subagent.tests == "edit":  # what this subagent may do is no fault in another's eyes
                self._tests_to_keep = {key: one for key, one in self._tests_to_keep.items() if key[0] == turn.job.name}

    def _key(self, turn: Turn, check: CheckSpec) -> _Key:
        return _Key(turn.job.name, check.name, tuple(turn.loop.files) if check.takes_files else (), self._tree.version)

    @staticmethod
    def _own_files(turn: Turn, check: CheckSpec) -> Sequence[str]:
        return turn.loop.files if check.takes_files else turn.job.files

    def _start_service(
        self, turn: Turn, arguments: Sequence[str], running: ExitStack
    ) -> "Service | CheckOutcome | None":
        """It lives for one tree's checks only, so it never serves older code or writes during an agent's call."""
        subagent = turn.subagent
        if subagent.service is None:
            return None
        from ralph_ci.checks.service import Service

        turn.step("starting the service")
        env, log_file = turn.environment(arguments), turn.folder / "service.log"
        service = Service(subagent.service, cwd=turn.cwd, env=env, log_file=log_file, timeout=subagent.timeout)
        running.callback(service.stop)
        why_not = service.start()
        if why_not is None:
            return service
        if not self._tree.fixes:
            return CheckOutcome(output=why_not, broken=why_not)
        return CheckOutcome((Finding("The service no longer comes up after the edits.", rule=UNPARSED),), why_not)

    def _run(
        self, turn: Turn, check: CheckSpec, arguments: tuple[str, ...], log_name: str, service: "Service | None"
    ) -> CheckOutcome:
        session, name, own_files = self._session, turn.job.name, self._own_files(turn, check)
        turn.step(f"checking: {check.name}")
        env, log_file = turn.environment(arguments), turn.folder / log_name
        request = CheckRequest(check, session.repo.root, turn.cwd, env, arguments, session.all_files, log_file)
        before = self._tree.states(own_files) if check.run else {}
        outcome = run_check(request._replace(service_log=service.log) if service else request)
        after = self._tree.states(own_files) if check.run else {}
        if not outcome.broken:
            outdated = self._baseline.outdated(name, check.name, outcome, own_files if check.takes_files else None)
            outcome = self._baseline.forgive(name, check.name, outcome)
            outcome = outcome._replace(findings=(*outcome.findings, *outdated))
        changed = sorted({path for path, _ in before.items() ^ after.items()})
        return outcome._replace(findings=(*outcome.findings, *self._repairs(name, check, changed)))

    def _repairs(self, subagent: str, check: CheckSpec, changed: list[str]) -> list[Finding]:
        """A check that changed its own files has failed, and goes on failing while they stay as it left them."""
        tracker = self._tree.tracker
        if changed and subagent == LAST_GATE:  # its files are the whole change, what it wrote last time included
            changed = [path for path in changed if path in tracker.index.listing]
        earlier = self._rewritten.get((subagent, check.name), {})
        now = tracker.glance.read_all(dict.fromkeys([*earlier, *changed]))
        still = {path: entry for path, entry in now.items() if path in changed or entry == earlier[path]}
        self._rewritten[subagent, check.name] = still
        message = f"The check `{check.name}` changed this file. Repairs belong under `fix`, its output under `ignore`."
        return [Finding(message, path, rule="check-changed-file") for path in still]

    def _lost_tests(self, turn: Turn, outcomes: Sequence[tuple[CheckSpec, CheckOutcome]]) -> tuple[Finding, ...]:
        passing = not any(outcome.open_failures or outcome.broken for _, outcome in outcomes)
        lost: list[Finding] = []
        for check, outcome in outcomes:
            if outcome.tests is None:
                continue
            key = turn.job.name, check.name, turn.loop.number if check.takes_files else 0
            if not self._agent_edited or key not in self._tests_to_keep:
                self._tests_to_keep[key] = outcome.tests
                continue
            from ralph_ci.guards.ledger import lost_tests

            missing = lost_tests(self._tests_to_keep[key], outcome.tests)
            lost += missing if passing else []
            # Tests that a mended import lets load are the project's too; those that an agent wrote are its own.
            if not missing and not self._agent_edited_tests:
                self._tests_to_keep[key] = outcome.tests
        allowed = turn.subagent.tests == "edit"
        return tuple(finding._replace(level="warning") if allowed else finding for finding in lost)
