"""The commit hooks' own command lines, without click, which is a tenth of a hook's time."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ralph_ci.core.errors import RalphError
from ralph_ci.git.index import Index
from ralph_ci.git.repository import GitProcess, Repository


def run_audit_hook() -> int:
    from ralph_ci.app.commands.audit import AuditOptions, audit
    from ralph_ci.cli.output import run_and_show

    return run_and_show(lambda: audit(AuditOptions(staged=True)))


def run_commit_hook(arguments: list[str]) -> int:
    """`arguments` is one of `idle_hook.HOOK_COMMANDS`."""
    repo = None
    scan: Sequence[GitProcess] = ()
    with suppress(RalphError, OSError):  # the run will meet that too, and say it
        repo = Repository(Path.cwd())
        scan = repo.head_start = Index(repo).start_scan()
    # The program loads while git looks at the files.
    from ralph_ci.app.commands.run import run
    from ralph_ci.app.options import RunOptions
    from ralph_ci.cli.output import run_and_show

    staged = "--staged" in arguments
    options = RunOptions(staged=staged, hook=None if staged else "pre-commit", no_agents="--no-agents" in arguments)
    try:
        return run_and_show(lambda: run(options, repo))
    finally:
        for listing in scan:
            listing.abandon()
