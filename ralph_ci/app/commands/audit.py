"""`ralph-ci audit`: only the audit, with or without a config."""

from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.auditing import NO_AUDIT, NO_BASE, grades_of, is_first_commit, judge_grades, permission
from ralph_ci.app.config_loading import NoConfig, load_config, open_repository
from ralph_ci.app.lifecycle import FinishedRun, Request, Work, carry_out, new_result
from ralph_ci.app.scope import without_own_folders
from ralph_ci.core.audit import AuditMode
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import CONFIG_NAMES, Config
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.progress import Progress
from ralph_ci.core.results import RunResult
from ralph_ci.core.text import one_line
from ralph_ci.core.verdict import judge_run
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.notices import Notices
from ralph_ci.git import changes
from ralph_ci.git.repository import Repository
from ralph_ci.hosts import detect_host
from ralph_ci.hosts.base import Host


class AuditOptions(NamedTuple):
    base: str | None = None
    staged: bool = False
    mode: AuditMode = "fail"
    allow_test_changes: bool = False
    config_path: Path | None = None
    out: Path | None = None


def audit(options: AuditOptions) -> FinishedRun:
    if options.base and options.staged:
        raise UsageError("--base and --staged each choose the files. Give only one of them.")
    repo = open_repository()
    host = detect_host(staged=options.staged)
    change = host.changes_since(repo, options.base) if options.base else host.changes(repo)

    config, notices = _config_before(repo, host, change, options.config_path)
    config = without_own_folders(repo, config, options.out)
    change = changes.visible(change, config.ignore)
    request = Request(
        repo=repo,
        host=host,
        invocation=host.invocation,
        config=config,
        change=change._replace(notices=(*notices, *change.notices)),
        out=options.out,
    )
    return carry_out(request, _AuditOnly(options, permission(host, options.allow_test_changes)))


def _config_before(repo: Repository, host: Host, change: ChangeSet, path: Path | None) -> tuple[Config, list[str]]:
    """The target branch's or the base's config, with notices. The change's own could hide its edits."""
    no_config = Config(CONFIG_NAMES[0])
    commit = host.config_ref(repo) or change.base
    if commit is None:
        return no_config, []
    try:
        return load_config(repo, path, commit=commit), []
    except UsageError as error:
        if isinstance(error, NoConfig) and path is None:
            return no_config, []
        why = one_line(str(error).partition(" `ralph-ci init`")[0], 200)
        return no_config, [f"The audit goes without a config, since {commit[:12]} has no valid one: {why}"]


class _AuditOnly(Work):
    def __init__(self, options: AuditOptions, allowed_by: str | None) -> None:
        self._options = options
        self._allowed_by = allowed_by
        self._audit = NO_AUDIT

    def perform(self, context: RunContext, notices: Notices, progress: Progress) -> None:
        if context.change.base is None:
            if self._options.base or not is_first_commit(context.repo):
                raise RalphError(NO_BASE)
            notices.add("This is the first commit, so there were no tests to weaken.")
        grades = grades_of(context.repo, context.change, context.config)
        self._audit = judge_grades(grades, self._options.mode, self._allowed_by)

    def result(self, request: Request, stopped: RalphError | None) -> RunResult:
        stopped_with = None
        if stopped:
            stopped_with = stopped.exit_code
        outcome = judge_run((), audit=self._audit.result, stopped_with=stopped_with)
        return new_result(outcome, request.invocation, request.change)._replace(
            audit=self._audit.result,
            audit_summary=self._audit.summary,
            reason=str(stopped or ""),
        )
