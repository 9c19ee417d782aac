"""The audit: which change it grades, and which grades fail it. Only its cross-check runs anything."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci import guards
from ralph_ci.app.config_loading import NoConfig, load_config, open_repository
from ralph_ci.app.lifecycle import FinishedRun, Work, carry_out, new_result, report_folder
from ralph_ci.app.options import RunOptions, without_own_folders
from ralph_ci.core.audit import (
    ALLOWING_FLAG,
    ALLOWING_LABEL,
    ALLOWING_VARIABLE,
    TARGET_CONFIG_INVALID,
    AuditMode,
    AuditResult,
    at_a_glance,
)
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import CONFIG_NAMES, CheckSpec, Config, uses_placeholder
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import ConfiguredCommand, GuardPolicy, Inspection
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.progress import Notices, Progress
from ralph_ci.core.results import RunResult
from ralph_ci.core.text import one_line
from ralph_ci.core.trees import Tree, diff
from ralph_ci.core.verdict import judge_run
from ralph_ci.engine.context import RunContext
from ralph_ci.git import changes
from ralph_ci.git.difference import Head, Uncommitted, has_the_same_text, text_trees
from ralph_ci.git.history import parents
from ralph_ci.git.repository import Repository
from ralph_ci.git.submodules import with_inner_changes
from ralph_ci.guards import Graded
from ralph_ci.guards.naming import is_code, is_submodule_of_tests, is_test
from ralph_ci.hosts import detect_host
from ralph_ci.hosts.base import Host
from ralph_ci.reports import format_modules
from ralph_ci.system.environment import outer_depth, sandbox_is_forced
from ralph_ci.system.preloading import will_need
from ralph_ci.worktree.run_folders import new_run_id, state_folder

if TYPE_CHECKING:  # it loads the engine, which a hook's audit does without
    from ralph_ci.app.cross_check import Means

NO_BASE = "The audit has no base to compare with. Fetch more history, or name one with --base."
_NOT_JUDGED = "A strict audit needs its cross-check. Mend what kept it from judging, or allow the test changes."
_USUAL_CHECKS = (ConfiguredCommand("npm test", is_check=True), ConfiguredCommand("make test", is_check=True))


class Audit(NamedTuple):
    """What became of a run's audit. With no `result` it was left out, or could not be done."""

    result: AuditResult | None = None
    summary: str = ""
    notice: str = ""
    problem: str = ""
    """Why the run has no verdict."""
    cross_checked: "Callable[[Means], Audit] | None" = None
    """Where a cross-check is still to be made, makes it, and gives the audit that takes this one's place."""

    @property
    def has_failed(self) -> bool:
        return self.result is not None and self.result.status == "failed"

    @property
    def has_news(self) -> bool:
        return bool(self.summary or self.problem or self.cross_checked)


NO_AUDIT = Audit()


def audit_of_run(context: RunContext, options: RunOptions) -> Audit:
    """The audit as the config asks for it, on the change as it is before any fix."""
    is_later_shard = context.shard is not None and context.shard.number > 1
    if is_later_shard or outer_depth():
        return NO_AUDIT
    return _with_target_fault(_audit_of_change(context, options), context, options.allow_test_changes)


def _with_target_fault(audit: Audit, context: RunContext, has_flag: bool) -> Audit:
    """A request that its target's config can't judge needs a person, whatever its own says about the audit."""
    config = context.config
    if not config.target_fault:
        return audit
    message = f"The target branch's config is invalid, so its rules did not judge this request: {config.target_fault}"
    finding = Finding(message, config.path, rule=TARGET_CONFIG_INVALID, source="guard")
    is_refused = not _is_in_a_queue(context.host)
    allowed_by = _permission(context.host, has_flag)
    result = audit.result or AuditResult("passed")
    if is_refused:
        result = result._replace(status="allowed" if allowed_by else "failed")
    later = audit.cross_checked
    return audit._replace(
        result=result._replace(findings=(_with_level(finding, is_refused, allowed_by), *result.findings)),
        cross_checked=(lambda means: _with_target_fault(later(means), context, has_flag)) if later else None,
        summary=", ".join(filter(None, ["the target's config is invalid", audit.summary])),
    )


def _is_in_a_queue(host: Host) -> bool:
    """The request was the place to decide, and GitHub's queue knows nothing of its labels."""
    return host.invocation.trigger == "merge"


def _audit_of_change(context: RunContext, options: RunOptions) -> Audit:
    mode = _mode_of_run(context)
    wants_cross_check = context.config.cross_check and context.invocation.trigger == "pr"
    if mode == "off" and not wants_cross_check:
        return NO_AUDIT
    if options.named:
        return _left_out(context.config, "subagents are named")
    if context.change.kind == "all":
        expected_a_base = options.base is not None or (context.invocation.trigger == "pr" and not options.everything)
        if expected_a_base and mode in ("fail", "strict"):
            return Audit(problem=NO_BASE)
        return _left_out(context.config, "all files are judged")

    # A change's own `ignore` and `test_paths` could hide its edits.
    config = None if _is_judged_by_its_own_config(context) else context.config
    allowed_by = _permission(context.host, options.allow_test_changes)
    try:
        grades = [] if mode == "off" else _grade_files(context.repo, context.change, config)
        audit = judge_grades(grades, mode, allowed_by)
        if wants_cross_check:
            audit = audit._replace(cross_checked=_plan_cross_check(context, config, grades, mode, allowed_by))
    except RalphError as error:
        trouble = f"The audit could not be done. {error}"
        return Audit(problem=trouble) if mode in ("fail", "strict") else Audit(notice=trouble)
    return audit


def _plan_cross_check(
    context: RunContext, config: Config | None, grades: Sequence[Graded], mode: AuditMode, allowed_by: str | None
) -> "Callable[[Means], Audit] | None":
    """Reads the change now, before any fix. None where there is nothing to cross-check."""
    from ralph_ci.app.cross_check import cross_check, question_of

    change = context.change
    ignore = config.ignore if config else Patterns(context.config.own_folders)
    question = change.base and question_of(context.repo, change.base, _head_of(change), audit_policy(config), ignore)
    if not question:
        return None

    def cross_checked(means: "Means") -> Audit:
        answer = cross_check(means, question, grades)
        audit = judge_grades(answer.grades, mode, allowed_by)
        assert audit.result
        findings = (*audit.result.findings, *answer.warnings)
        must_be_judged = mode == "strict" and not allowed_by and not answer.result.judged
        return Audit(
            audit.result._replace(findings=findings, cross_check=answer.result, evidence=answer.lines),
            summary=", ".join(filter(None, [audit.summary, answer.summary])),
            problem=_NOT_JUDGED if must_be_judged else "",
        )

    return cross_checked


def _mode_of_run(context: RunContext) -> AuditMode:
    trigger = context.invocation.trigger
    mode: AuditMode = context.config.audit or ("warn" if trigger == "pr" else "off")
    if mode == "off":
        return "warn" if _is_judged_by_its_own_config(context) else "off"
    # The request was the place to decide, and a person at the desk is only reminded.
    if trigger in ("push", "merge") or (mode == "fail" and trigger in ("commit", "pre-push")):
        return "warn"
    return mode


def _is_judged_by_its_own_config(context: RunContext) -> bool:
    """Whether this is a request whose target branch has no config to trust."""
    return context.invocation.in_ci and context.invocation.trigger == "pr" and context.config.ref is None


def _left_out(config: Config, why: str) -> Audit:
    if config.audit in (None, "off"):
        return NO_AUDIT
    return Audit(notice=f"The audit is left out, since {why}.")


def _grade_files(repo: Repository, change: ChangeSet, config: Config | None) -> list[Graded]:
    if change.base is None:  # a first commit or push: there were no tests to weaken
        return []
    grades = grade_change(repo, change.base, _head_of(change), config)
    if change.kind != "named":
        return grades
    # The whole change is graded first, since a test may have moved to a file that is not named.
    named = set(change.files)
    return [graded for graded in grades if graded.finding.path in named]


def grade_change(repo: Repository, base: str | Tree, head: Head | Tree, config: Config | None = None) -> list[Graded]:
    """Every edit from `base` (a commit or a tree) to `head` that is not of the grade *kept*."""
    ignore = config.ignore if config else Patterns()
    policy = audit_policy(config)
    with text_trees(repo, base, head, lambda path: is_code(path) and is_test(path, policy.test_paths)) as trees:
        holds_tests = partial(is_submodule_of_tests, test_paths=policy.test_paths)
        on_disk = head is Uncommitted.WORK_TREE
        found = with_inner_changes(repo, diff(*trees).values(), trees[0], holds_tests, on_disk=on_disk)
        changes = {change.path: change for change in found if not ignore.matches(change.path)}
        grades = guards.classify(Inspection(list(changes.values()), policy, (), *trees))
        # Asked this late, it reads only the files that got a grade.
        paths = changes.keys() & {graded.finding.path for graded in grades}
        unchanged = {path for path in paths if has_the_same_text(changes[path])}
    return [graded for graded in grades if graded.finding.path not in unchanged]


def audit_policy(config: Config | None) -> GuardPolicy:
    policy = guards.policy_for(config, config.goal_worker) if config else GuardPolicy()
    commands = policy.commands
    if not any(command.is_check for command in commands):
        commands += _USUAL_CHECKS
    # No one subagent made the change, so every check judges it.
    checks = tuple(command.text for command in commands if command.is_check)
    return policy._replace(workdir="", commands=commands, own_checks=checks)


def _head_of(change: ChangeSet) -> Head:
    if change.kind == "staged":
        return Uncommitted.INDEX
    if change.kind == "commits" and change.head:
        return change.head
    return Uncommitted.WORK_TREE


def _permission(host: Host, has_flag: bool) -> str | None:
    """How a person has allowed this change's edits to tests, in words that follow "allowed by"."""
    if has_flag:
        return f"`{ALLOWING_FLAG}`"
    if os.environ.get(ALLOWING_VARIABLE) == "1":
        return f"`{ALLOWING_VARIABLE}`"
    if host.has_fresh_label(ALLOWING_LABEL):
        return f"the label `{ALLOWING_LABEL}`"
    return None


def judge_grades(grades: Sequence[Graded], mode: AuditMode, allowed_by: str | None) -> Audit:
    worst_first = sorted(grades, key=lambda graded: graded.grade != "weakened")
    findings = tuple(_with_level(graded.finding, _is_refused(graded, mode), allowed_by) for graded in worst_first)
    summary = at_a_glance(graded.kind for graded in worst_first for _ in range(graded.number))
    if not any(_is_refused(graded, mode) for graded in grades):
        return Audit(AuditResult("passed", findings), summary)
    return Audit(AuditResult("allowed" if allowed_by else "failed", findings), summary)


def _is_refused(graded: Graded, mode: AuditMode) -> bool:
    return mode == "strict" or (mode == "fail" and graded.grade == "weakened")


def _with_level(finding: Finding, is_refused: bool, allowed_by: str | None) -> Finding:
    if not is_refused:
        return finding._replace(level="warning")
    if allowed_by:
        return finding._replace(level="warning", message=f"{finding.message} Allowed by {allowed_by}.")
    return finding._replace(level="error")


class AuditOptions(NamedTuple):
    base: str | None = None
    staged: bool = False
    mode: AuditMode = "fail"
    allow_test_changes: bool = False
    config_path: Path | None = None
    out: Path | None = None
    cross_check: bool = False
    test: str | None = None


def audit(options: AuditOptions, propose: Callable[[Repository], Config] | None = None) -> FinishedRun:
    """`ralph-ci audit`: only the audit, with or without a config. `propose` gives the one that `init` would write."""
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
    runs_checks = bool(options.cross_check or options.test)
    config = config._replace(sandbox=runs_checks and (config.sandbox or sandbox_is_forced()))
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
        grades = _grade_files(context.repo, context.change, context.config)
        allowed_by = _permission(context.host, self._options.allow_test_changes)
        mode = "warn" if _is_in_a_queue(context.host) else self._options.mode
        judged = judge_grades(grades, mode, allowed_by)
        if self._options.cross_check or self._options.test:
            judged = judged._replace(cross_checked=_plan_cross_check(context, context.config, grades, mode, allowed_by))
        self._audit = _with_target_fault(judged, context, self._options.allow_test_changes)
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
