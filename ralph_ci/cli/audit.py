"""`ralph-ci audit`."""

from typing import Any

import click

from ralph_ci.app.commands.audit import AuditOptions, audit
from ralph_ci.cli import common
from ralph_ci.cli.output import run_and_show
from ralph_ci.cli.scope_options import allow_test_changes_option, base_option, staged_option
from ralph_ci.core.config import Config
from ralph_ci.git.repository import Repository


@click.command("audit")
@base_option
@staged_option
@click.option("--strict", is_flag=True, help="Also fail on changed values, new suppressions and edits to settings.")
@click.option("--cross-check", is_flag=True, help="Also run the old tests on the new source, and the reverse.")
@click.option("--test", metavar="COMMAND", help="Cross-check with this command, which writes a report to {junit}.")
@allow_test_changes_option
@common.config_option
@common.out_option
@common.format_option
def command(strict: bool, output_format: str, **given: Any) -> int:
    """Fail where a change weakens the tests. It needs no config and calls no agent. Only a cross-check runs anything.

    \b
    Examples:
      ralph-ci audit                 what differs from HEAD; in CI, the request
      ralph-ci audit --base main     this branch
      ralph-ci audit --staged        the next commit
      ralph-ci audit --cross-check   also: which tested behaviours does it alter?

    \b
    Exit codes: 0 green, 1 red, 2 wrong usage, 3 no verdict.
    """
    options = AuditOptions(mode="strict" if strict else "fail", **given)
    return run_and_show(lambda: audit(options, _proposed_config), output_format)


def _proposed_config(repo: Repository) -> Config:
    from ralph_ci.init.setting_up import proposed_config  # only a cross-check without a config needs the detectors

    return proposed_config(repo)
