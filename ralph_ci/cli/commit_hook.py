"""The commit hooks' own command lines, without click, which is a tenth of a hook's time."""

from pathlib import Path

from ralph_ci.core.errors import RalphError
from ralph_ci.git.repository import Repository
from ralph_ci.git.untracked import UNTRACKED


def run_audit_hook() -> int:
    from ralph_ci.app.commands.audit import AuditOptions
    from ralph_ci.cli.auditing import audit_and_show

    return audit_and_show(AuditOptions(staged=True))


def run_commit_hook(arguments: list[str]) -> int:
    """`arguments` is one of `idle_hook.HOOK_COMMANDS`."""
    try:
        repo = Repository(Path.cwd())
        untracked = repo.start(*UNTRACKED)
    except (RalphError, OSError):  # the run will meet that too, and say it
        repo = None
        untracked = None
    # The program loads while git looks for those files.
    from ralph_ci.app.commands.run import RunOptions
    from ralph_ci.app.scope import ScopeOptions
    from ralph_ci.cli.running import run_and_show

    if "--staged" in arguments:
        scope = ScopeOptions(staged=True)
    else:
        scope = ScopeOptions(hook="pre-commit", no_agents="--no-agents" in arguments)
    try:
        return run_and_show(scope, RunOptions(repo=repo, untracked=untracked))
    finally:
        if untracked:
            untracked.abandon()
