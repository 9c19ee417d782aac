"""`ralph-ci audit`: only the audit, with or without a config."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ralph_ci import guards
from ralph_ci.app.audit import NO_AUDIT, NO_BASE, audit_change, is_in_a_queue, with_target_fault
from ralph_ci.app.config_loading import NoConfig, load_config, open_repository
from ralph_ci.app.lifecycle import FinishedRun, Work, carry_out, new_result, report_folder
from ralph_ci.app.options import without_own_folders
from ralph_ci.core.audit import (
    AuditMode,
)
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import CONFIG_NAMES, CheckSpec, Config, uses_placeholder
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.progress import Notices, Progress
from ralph_ci.core.results import RunResult
from ralph_ci.core.text import one_line
from ralph_ci.core.verdict import judge_run
from ralph_ci.engine.context import RunContext
from ralph_ci.git import changes
from ralph_ci.git.history import parents
from ralph_ci.git.repository import Repository
from ralph_ci.hosts import detect_host
from ralph_ci.hosts.base import Host
from ralph_ci.reports import format_modules
from ralph_ci.system.environment import sandbox_is_forced
from ralph_ci.system.preloading import will_need
from ralph_ci.worktree.run_folders import new_run_id, state_folder


class AuditOptions(NamedTuple):
    base: str | None = None
    staged: bool = False
    mode: AuditMode = "fail"
    allow_test_changes: bool = False
    config_path: Path | None = None
    out: Path | None = None
    cross_check: bool = False
    test: str | None = None

    @property
    def runs_checks(self) -> bool:
        return bool(self.cross_check or self.test)


def audit(options: AuditOptions, propose: Callable[[Repository], Config] | None = None) -> FinishedRun:
    """`propose` gives the config that `init` would write."""
    if options.test is not None and not uses_placeholder(options.test, "junit"):
        raise UsageError("--test: the command must write a JUnit report to {junit}, as in `pytest --junitxml {junit}`.")
    if options.base and options.staged:
        raise UsageError("--base and --staged each choose the files. Give only one of them.")
    will_need([*guards.modules_of_the_audit(), *format_modules()])
    repo = open_repository()
    host = detect_host(staged=options.staged)
    change = host.changes_since(repo, options.base) if options.base else host.changes(repo)

    config, notices = _config_before(repo, host, change, options.config_path)
    config = without_own_folders(repo, config, options.out)
    config = config._replace(sandbox=options.runs_checks and (config.sandbox or sandbox_is_forced()))
    change = changes.visible(change, config.ignore)
    run_id = new_run_id()
    context = RunContext(
        repo=repo,
        host=host,
        invocation=host.invocation,
        config=config,
        change=change._replace(notices=(*notices, *change.notices)),
        run_id=run_id,
        folder=report_folder(repo, run_id, options.out),
        state=state_folder(repo, None),
    )
    return carry_out(context, _AuditOnly(options, propose))


def _config_before(repo: Repository, host: Host, change: ChangeSet, path: Path | None) -> tuple[Config, list[str]]:
    """The target branch's or the base's config, with notices. The change's own could hide its edits."""
    no_config = Config(CONFIG_NAMES[0])
    target = host.config_ref(repo)
    commit = target or change.base
    if commit is None:
        return no_config, []
    try:
        return load_config(repo, path, commit=commit), []
    except UsageError as error:
        if isinstance(error, NoConfig) and path is None:
            return no_config, []
        why = one_line(error.cause, 200)
        if target and not isinstance(error, NoConfig):
            no_config = no_config._replace(target_fault=why)
        return no_config, [f"The audit goes without a config, since {commit[:12]} has no valid one: {why}"]


class _AuditOnly(Work):
    def __init__(self, options: AuditOptions, propose: Callable[[Repository], Config] | None) -> None:
        self._options = options
        self._propose = propose
        self._audit = NO_AUDIT

    def perform(self, context: RunContext, notices: Notices, progress: Progress) -> None:
        if context.change.base is None:
            head = context.repo.head
            if self._options.base or (head and parents(context.repo, head)):
                raise RalphError(NO_BASE)
            notices.add("This is the first commit, so there were no tests to weaken.")
        options = self._options
        mode = "warn" if is_in_a_queue(context.host) else options.mode
        judged = audit_change(context, context.config, mode, options.allow_test_changes, options.runs_checks)
        self._audit = with_target_fault(judged, context, options.allow_test_changes)
        if self._audit.cross_checked:
            from ralph_ci.app.cross_check import Means
            from ralph_ci.engine.verify.trials import Trials

            context = context._replace(config=self._with_checks(context))
            with closing(Trials(context, progress)) as trials:
                self._audit = self._audit.cross_checked(Means(context, trials, progress))
        if self._audit.problem:
            raise RalphError(self._audit.problem)

    def _with_checks(self, context: RunContext) -> Config:
        """The config whose checks are to run."""
        config = context.config
        if test := self._options.test:
            check = CheckSpec(one_line(test, 60), test, timeout=config.goal_worker.timeout)
            gate = config.goal_worker._replace(name="cross-check", verify=(check,), service=None, workdir="")
            return config._replace(subagents={}, gate=gate)
        return self._propose(context.repo) if self._propose and config.ref is None else config

    def result(self, context: RunContext, stopped: RalphError | None) -> RunResult:
        outcome = judge_run((), audit=self._audit.result, stopped_with=stopped.exit_code if stopped else None)
        return new_result(outcome, context.invocation, context.change)._replace(
            audit=self._audit.result,
            audit_summary=self._audit.summary,
            reason=str(stopped or ""),
        )
