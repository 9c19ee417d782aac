"""The audit: which change it grades, and which grades fail it. Only its cross-check runs anything."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci import guards
from ralph_ci.app.options import RunOptions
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
from ralph_ci.core.config import Config
from ralph_ci.core.errors import RalphError
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import ConfiguredCommand, GuardPolicy, Inspection
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.trees import Tree, diff
from ralph_ci.engine.context import RunContext
from ralph_ci.git.difference import Head, Uncommitted, has_the_same_text, text_trees
from ralph_ci.git.repository import Repository
from ralph_ci.git.submodules import with_inner_changes
from ralph_ci.guards import Graded
from ralph_ci.guards.naming import is_code, is_submodule_of_tests, is_test
from ralph_ci.hosts.base import Host
from ralph_ci.system.environment import outer_depth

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
    return with_target_fault(_as_configured(context, options), context, options.allow_test_changes)


def with_target_fault(audit: Audit, context: RunContext, has_flag: bool) -> Audit:
    """A request that its target's config can't judge needs a person, whatever its own says about the audit."""
    config = context.config
    if not config.target_fault:
        return audit
    message = f"The target branch's config is invalid, so its rules did not judge this request: {config.target_fault}"
    finding = Finding(message, config.path, rule=TARGET_CONFIG_INVALID, source="guard")
    is_refused = not is_in_a_queue(context.host)
    allowed_by = _permission(context.host, has_flag)
    result = audit.result or AuditResult("passed")
    if is_refused:
        result = result._replace(status="allowed" if allowed_by else "failed")
    later = audit.cross_checked
    return audit._replace(
        result=result._replace(findings=(_with_level(finding, is_refused, allowed_by), *result.findings)),
        cross_checked=(lambda means: with_target_fault(later(means), context, has_flag)) if later else None,
        summary=", ".join(filter(None, ["the target's config is invalid", audit.summary])),
    )


def is_in_a_queue(host: Host) -> bool:
    """The request was the place to decide, and GitHub's queue knows nothing of its labels."""
    return host.invocation.trigger == "merge"


def _as_configured(context: RunContext, options: RunOptions) -> Audit:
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
    try:
        return audit_change(context, config, mode, options.allow_test_changes, wants_cross_check)
    except RalphError as error:
        trouble = f"The audit could not be done. {error}"
        return Audit(problem=trouble) if mode in ("fail", "strict") else Audit(notice=trouble)


def audit_change(
    context: RunContext, config: Config | None, mode: AuditMode, has_flag: bool, wants_cross_check: bool
) -> Audit:
    """Reads the change now, before any fix. `has_flag` is `--allow-test-changes`."""
    allowed_by = _permission(context.host, has_flag)
    grades = [] if mode == "off" else _grade_files(context.repo, context.change, config)
    later = _plan_cross_check(context, config, grades, mode, allowed_by) if wants_cross_check else None
    return judge_grades(grades, mode, allowed_by)._replace(cross_checked=later)


def _plan_cross_check(
    context: RunContext, config: Config | None, grades: Sequence[Graded], mode: AuditMode, allowed_by: str | None
) -> "Callable[[Means], Audit] | None":
    """None where there is nothing to cross-check."""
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
