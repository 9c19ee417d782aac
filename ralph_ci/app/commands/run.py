"""`ralph-ci run`: from its options to the work that they ask for."""

from ralph_ci.app.audit import audit_of_run
from ralph_ci.app.idle_rules import remember_rules
from ralph_ci.app.lifecycle import FinishedRun, carry_out, new_result
from ralph_ci.app.options import RunOptions, resolve
from ralph_ci.app.preflight import Preflight, has_leftovers
from ralph_ci.core.audit import AuditResult
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.errors import UsageError
from ralph_ci.core.verdict import judge_run
from ralph_ci.git.repository import GitProcess, Repository
from ralph_ci.system.environment import MAX_DEPTH, outer_depth


def run(options: RunOptions, repo: Repository | None = None, untracked: GitProcess | None = None) -> FinishedRun:
    """A commit hook has found the `repo` already, and has a listing of the `untracked` files under way."""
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
    if is_hook and not context.selections and not audit.has_news and options.out is None and not has_leftovers(context):
        if context.invocation.trigger == "commit":
            remember_rules(context.repo)
        return _nothing_to_do(context.invocation, context.change, audit.result)

    # In a hook and in CI, a fix that is only in the work tree is not in the commit that is judged.
    must_deliver = is_hook or (context.invocation.in_ci and not outer_depth())
    on_fix = options.on_fix or ("fail" if must_deliver else "pass")
    # Only the first shard reports the audit, but a red one keeps each from delivering.
    delivers_for_a_shard = context.shard and (options.branch or on_fix in ("commit", "push"))
    is_barred = delivers_for_a_shard and audit_of_run(context._replace(shard=None), options).has_failed
    preflight = Preflight(context, untracked)
    from ralph_ci.app.subagent_run import SubagentRun  # a hook with nothing to run needs no engine

    work = SubagentRun(
        preflight=preflight,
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
