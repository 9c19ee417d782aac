"""`ralph-ci audit`."""

from pathlib import Path

import click

from ralph_ci.app.commands.audit import AuditOptions
from ralph_ci.cli import common
from ralph_ci.cli.auditing import audit_and_show
from ralph_ci.cli.scope_options import allow_test_changes_option, base_option, staged_option


@click.command("audit")
@base_option
@staged_option
@click.option("--strict", is_flag=True, help="Also fail on changed values, new suppressions and edits to settings.")
@allow_test_changes_option
@common.config_option
@common.out_option
@common.format_option
def command(
    base: str | None,
    staged: bool,
    strict: bool,
    allow_test_changes: bool,
    config_path: Path | None,
    out: Path | None,
    output_format: str,
) -> int:
    """Fail where a change weakens the tests. It needs no config, runs nothing and calls no agent.

    \b
    Examples:
      ralph-ci audit               what differs from HEAD; in CI, the request
      ralph-ci audit --base main   this branch
      ralph-ci audit --staged      the next commit

    \b
    Exit codes: 0 green, 1 red, 2 wrong usage, 3 no verdict.
    """
    options = AuditOptions(
        base=base,
        staged=staged,
        allow_test_changes=allow_test_changes,
        config_path=config_path,
        out=out,
    )
    if strict:
        options = options._replace(mode="strict")
    return audit_and_show(options, output_format)
