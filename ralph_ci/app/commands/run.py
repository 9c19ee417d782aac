"""`ralph-ci run`: from its options to the work that they ask for."""

from ralph_ci.app.audit import audit_of_run
from ralph_ci.app.idle_rules import remember_rules
from ralph_ci.app.lifecycle import FinishedRun, carry_out, new_result
from ralph_ci.app.options import RunOptions, resolve
from ralph_ci.core.audit import AuditResult
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.verdict import judge_run
from ralph_ci.engine.context import RunContext
from ralph_ci.git.repository import Repository
from ralph_ci.system.environment import MAX_DEPTH, outer_depth
from ralph_ci.worktree.lock import work_tree_lock
from ralph_ci.worktree.undo_format import UNJUDGED, open_records


def run(options: RunOptions, repo: Repository | None = None) -> FinishedRun:
    """A commit hook has found the `repo` already."""
    is_hook = options.staged or options.hook is not None
    if is_hook and outer_depth():
        no_change = ChangeSet((), "staged", notices=("A hook fired from inside a loop does nothing.",))
        return _nothing_to_do(Invocation("commit", in_hook=True), no_change)
    if outer_depth() >= MAX_DEPTH:
        raise UsageError(f"Loops nest at most {MAX_DEPTH} deep. Look for a command that runs its own subagent.")

    context = resolve(options, repo)
    audit = audit_of_run(context, options)
    if audit.notice:
        context = context.with_notices(audit.notice)
    if is_hook and not (context.selections or audit.has_news or options.out or _has_leftovers(context)):
        if context.invocation.trigger == "commit":
            remember_rules(context.repo)
        return _nothing_to_do(context.invocation, context.change, audit.result)

    # In a hook and in CI, a fix that is only in the work tree is not in the commit that is judged.
    must_deliver = is_hook or (context.invocation.in_ci and not outer_depth())
    on_fix = options.on_fix or ("fail" if must_deliver else "pass")
    # Only the first shard reports the audit, but a red one keeps each from delivering.
    delivers_for_a_shard = context.shard and (options.branch or on_fix in ("commit", "push"))
    is_barred = delivers_for_a_shard and audit_of_run(context._replace(shard=None), options).has_failed
    from ralph_ci.app.subagent_run import SubagentRun  # a hook with nothing to run needs no engine

    work = SubagentRun(
        audit=audit,
        on_fix=on_fix,
        branch=options.branch,
        agent=options.agent,
        audit_fails_elsewhere=bool(is_barred),
    )
    return carry_out(context, work, verbosity=options.verbosity)


def _nothing_to_do(invocation: Invocation, change: ChangeSet, audit: AuditResult | None = None) -> FinishedRun:
    result = new_result(judge_run((), audit=audit), invocation, change)
    return FinishedRun(result._replace(audit=audit))


def _has_leftovers(context: RunContext) -> bool:
    """For a hook that selects no subagent: whether an earlier run has left something that it must judge anyway."""
    records = open_records(context.state)
    if not records or any((folder / UNJUDGED).exists() for folder in records):
        return bool(records)
    try:
        with work_tree_lock(context.repo):
            return True
    except RalphError:  # a run that is still at work must not stop a commit that needs no check
        return False
