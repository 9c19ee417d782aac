"""The audit: which change it grades, and which grades fail it."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.app.grading import grade_change
from ralph_ci.app.scope import Scope, ScopeOptions
from ralph_ci.core.audit import ALLOWING_FLAG, ALLOWING_LABEL, ALLOWING_VARIABLE, AuditMode, AuditResult, at_a_glance
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import Config
from ralph_ci.core.errors import RalphError
from ralph_ci.core.findings import Finding
from ralph_ci.git.difference import Head, Uncommitted
from ralph_ci.git.history import parents
from ralph_ci.git.repository import Repository
from ralph_ci.guards import Graded
from ralph_ci.hosts.base import Host
from ralph_ci.system.nesting import outer_depth

NO_BASE = "The audit has no base to compare with. Fetch more history, or name one with --base."


class Audit(NamedTuple):
    """What became of a run's audit. With no `result` it was left out, or could not be done."""

    result: AuditResult | None = None
    summary: str = ""
    notice: str = ""
    problem: str = ""
    """Why the run has no verdict."""

    @property
    def has_news(self) -> bool:
        return bool(self.summary or self.problem)


NO_AUDIT = Audit()


def audit_of_run(scope: Scope, options: ScopeOptions) -> Audit:
    """The audit as the config asks for it, on the change as it is before any fix."""
    mode = _mode_of_run(scope)
    is_later_shard = scope.shard is not None and scope.shard.number > 1
    if mode == "off" or is_later_shard or outer_depth():
        return NO_AUDIT
    if options.named:
        return _left_out(scope.config, "subagents are named")
    if scope.change.kind == "all":
        expected_a_base = options.base is not None or (scope.invocation.trigger == "pr" and not options.everything)
        if expected_a_base and mode != "warn":
            return Audit(problem=NO_BASE)
        return _left_out(scope.config, "all files are judged")

    config: Config | None = scope.config
    if _is_judged_by_its_own_config(scope):
        config = None  # or its `ignore` and `test_paths` could hide its edits
    try:
        grades = grades_of(scope.repo, scope.change, config)
    except RalphError as error:
        trouble = f"The audit could not be done. {error}"
        if mode == "warn":
            return Audit(notice=trouble)
        return Audit(problem=trouble)
    return judge_grades(grades, mode, permission(scope.host, options.allow_test_changes))


def _mode_of_run(scope: Scope) -> AuditMode:
    trigger = scope.invocation.trigger
    mode = scope.config.audit
    if mode is None:
        mode = "off"
        if trigger == "pr":
            mode = "warn"
    if mode == "off":
        if _is_judged_by_its_own_config(scope):
            return "warn"
        return "off"
    # The request was the place to decide, and a person at the desk is only reminded.
    if trigger in ("push", "merge") or (mode == "fail" and trigger in ("commit", "pre-push")):
        return "warn"
    return mode


def _is_judged_by_its_own_config(scope: Scope) -> bool:
    """Whether this is a request whose target branch has no config to trust."""
    return scope.invocation.in_ci and scope.invocation.trigger == "pr" and scope.config.ref is None


def _left_out(config: Config, why: str) -> Audit:
    if config.audit in (None, "off"):
        return NO_AUDIT
    return Audit(notice=f"The audit is left out, since {why}.")


def is_first_commit(repo: Repository) -> bool:
    return repo.head is None or not parents(repo, repo.head)


def grades_of(repo: Repository, change: ChangeSet, config: Config | None) -> list[Graded]:
    if change.base is None:  # a first commit or push: there were no tests to weaken
        return []
    grades = grade_change(repo, change.base, _head_of(change), config)
    if change.kind != "named":
        return grades
    # The whole change is graded first, since a test may have moved to a file that is not named.
    named = set(change.files)
    return [graded for graded in grades if graded.finding.path in named]


def _head_of(change: ChangeSet) -> Head:
    if change.kind == "staged":
        return Uncommitted.INDEX
    if change.kind == "commits" and change.head:
        return change.head
    return Uncommitted.WORK_TREE


def permission(host: Host, has_flag: bool) -> str | None:
    """How a person has allowed this change's edits to tests, in words that follow "allowed by"."""
    if has_flag:
        return f"`{ALLOWING_FLAG}`"
    if os.environ.get(ALLOWING_VARIABLE) == "1":
        return f"`{ALLOWING_VARIABLE}`"
    if host.has_label(ALLOWING_LABEL):
        return f"the label `{ALLOWING_LABEL}`"
    return None


def judge_grades(grades: Sequence[Graded], mode: AuditMode, allowed_by: str | None) -> Audit:
    worst_first = sorted(grades, key=lambda graded: graded.grade != "weakened")
    findings = tuple(_finding(graded, mode, allowed_by) for graded in worst_first)
    summary = at_a_glance(graded.kind for graded in worst_first)
    if not any(_is_refused(graded, mode) for graded in grades):
        return Audit(AuditResult("passed", findings), summary)
    if allowed_by:
        return Audit(AuditResult("allowed", findings), summary)
    return Audit(AuditResult("failed", findings), summary)


def _is_refused(graded: Graded, mode: AuditMode) -> bool:
    return mode == "strict" or (mode == "fail" and graded.grade == "weakened")


def _finding(graded: Graded, mode: AuditMode, allowed_by: str | None) -> Finding:
    finding = graded.finding
    if not _is_refused(graded, mode):
        return finding._replace(level="warning")
    if allowed_by:
        return finding._replace(level="warning", message=f"{finding.message} Allowed by {allowed_by}.")
    return finding._replace(level="error")
