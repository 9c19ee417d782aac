"""`ralph-ci run`: from its options to the work that they ask for."""

from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.auditing import audit_of_run
from ralph_ci.app.forgotten_files import ForgottenFiles
from ralph_ci.app.idle_rules import remember_rules
from ralph_ci.app.lifecycle import FinishedRun, Request, carry_out, new_result
from ralph_ci.app.scope import ScopeOptions, resolve_scope
from ralph_ci.app.unjudged_edits import notices_of_unjudged_edits
from ralph_ci.core.audit import AuditResult
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.config import OnFix
from ralph_ci.core.errors import UsageError
from ralph_ci.core.verdict import judge_run
from ralph_ci.git.repository import GitProcess, Repository
from ralph_ci.system.nesting import MAX_DEPTH, outer_depth


class RunOptions(NamedTuple):
    """Those that `run` has and `plan` hasn't."""

    on_fix: OnFix | None = None
    branch: str | None = None
    jobs: int | None = None
    out: Path | None = None
    verbosity: int = 0
    repo: Repository | None = None
    """The repository, where it has been found already."""
    untracked: GitProcess | None = None
    """A listing of the untracked files that is already under way."""


def run(chosen: ScopeOptions, options: RunOptions) -> FinishedRun:
    is_hook = chosen.staged or chosen.hook is not None
    if is_hook and outer_depth():
        no_change = ChangeSet((), "staged", notices=("A hook fired from inside a loop does nothing.",))
        return _nothing_to_do(Invocation("commit", in_hook=True), no_change)
    if outer_depth() >= MAX_DEPTH:
        raise UsageError(f"Loops nest at most {MAX_DEPTH} deep. Look for a command that runs its own subagent.")

    scope = resolve_scope(chosen, options.out, options.repo)
    audit = audit_of_run(scope, chosen)
    if audit.notice:
        scope = scope._replace(change=scope.change._replace(notices=(*scope.change.notices, audit.notice)))
    if is_hook and not scope.selections and not audit.has_news and options.out is None:
        if scope.invocation.trigger == "commit":
            remember_rules(scope.repo)
        notices = (*scope.change.notices, *notices_of_unjudged_edits(scope.repo, chosen.state_dir))
        return _nothing_to_do(scope.invocation, scope.change._replace(notices=notices), audit.result)

    request = Request(
        repo=scope.repo,
        host=scope.host,
        invocation=scope.invocation,
        config=scope.config._replace(jobs=options.jobs or scope.config.jobs),
        change=scope.change,
        out=options.out,
        state_dir=chosen.state_dir,
        verbosity=options.verbosity,
        extra_context=chosen.context,
        no_agents=chosen.no_agents,
        use_cache=not chosen.no_cache,
    )
    on_fix = options.on_fix or _default_on_fix(scope.invocation, is_hook=is_hook)
    forgotten = ForgottenFiles(scope, options.untracked)
    from ralph_ci.app.subagent_run import SubagentRun  # a hook with nothing to run needs no engine

    return carry_out(request, SubagentRun(scope, chosen, on_fix, options.branch, audit, forgotten))


def _nothing_to_do(invocation: Invocation, change: ChangeSet, audit: AuditResult | None = None) -> FinishedRun:
    result = new_result(judge_run((), audit=audit), invocation, change)
    return FinishedRun(result._replace(audit=audit))


def _default_on_fix(invocation: Invocation, *, is_hook: bool) -> OnFix:
    """In a hook and in CI, a fix that is only in the work tree is not in the commit that is judged."""
    if is_hook or (invocation.in_ci and not outer_depth()):
        return "fail"
    return "pass"
