"""The options that `run` and `plan` share."""

from typing import get_args

import click

from ralph_ci.cli import common
from ralph_ci.core.audit import ALLOWING_FLAG
from ralph_ci.core.config import Trigger
from ralph_ci.core.shapes import parse_dollars
from ralph_ci.engine.routing import parse_shard


def _not_empty(text: str) -> str:
    if not text:  # or an unset variable in a CI script would silently choose other files
        raise ValueError("it is empty; is a variable unset?")
    return text


_REF = common.Parsed("ref", _not_empty)
_PATH = common.Parsed("path", _not_empty)

base_option = click.option("--base", type=_REF, help="Also all commits since the merge base with REF.")
staged_option = click.option("--staged", is_flag=True, help="What is staged for the next commit.")
allow_test_changes_option = click.option(ALLOWING_FLAG, is_flag=True, help="Make the audit's errors warnings.")

scope_options = common.together(
    click.argument("named", metavar="[SUBAGENT]...", nargs=-1),
    base_option,
    click.option("--all", "everything", is_flag=True, help="All files."),
    click.option("--file", "files", type=_PATH, multiple=True, help="This file or folder; repeatable."),
    staged_option,
    click.option("--hook", type=click.Choice(["pre-commit", "pre-push"]), help="Act as this git hook."),
    click.option("--trigger", type=click.Choice(get_args(Trigger)), help="For the rules' `when`.  [default: detected]"),
    common.config_option,
    click.option("--config-from", type=_REF, help="Read config, prompts and baseline from this commit."),
    click.option("--context", metavar="TEXT", default="", help="Add TEXT to every prompt."),
    common.agent_option,
    click.option("--no-agents", is_flag=True, help="Run only `fix` and `verify`."),
    allow_test_changes_option,
    click.option("--update-tests", is_flag=True, help="Let `tests: guard` act as `update`."),
    click.option("--max-rounds", type=click.IntRange(1), metavar="N", help="Bound every loop at N rounds."),
    click.option("--tokens", type=common.TOKENS, help="A budget for the whole run, such as 500k."),
    click.option("--max-cost", type=common.Parsed("dollars", parse_dollars), help="US dollars for the whole run."),
    click.option("--shard", type=common.Parsed("I/N", parse_shard), help="Do only this share of the work."),
    click.option("--no-cache", is_flag=True, help="Neither use nor keep cached verdicts."),
    common.state_dir_option,
    common.format_option,
)
