"""The arguments and options of `ralph-ci goal`."""

import re

import click

from ralph_ci.cli import common
from ralph_ci.core.config import uses_placeholder
from ralph_ci.core.masking import mask
from ralph_ci.core.text import plain
from ralph_ci.goals.control import LONGEST_TEXT, MOST_CRITERIA

LONGEST_OBJECTIVE = 20_000


def _parse_words(text: str, limit: int) -> str:
    """The text as the journal will store it."""
    words = mask(plain(text)).strip()
    if not words or len(words) > limit:
        raise ValueError(f"it must have from 1 to {limit:,} characters. Put long text into a file, and name that.")
    return words


def _parse_criteria(text: str) -> tuple[str, ...]:
    parts = [part.replace("\\;", ";") for part in re.split(r"(?<!\\);", text) if part.strip()]
    if not 1 <= len(parts) <= MOST_CRITERIA:
        raise ValueError(f"give from 1 to {MOST_CRITERIA} criteria, with `;` between them.")
    return tuple(_parse_words(part, LONGEST_TEXT) for part in parts)


def _parse_check(text: str) -> str:
    if not text.strip():
        raise ValueError("an empty command checks nothing.")
    if uses_placeholder(text, "files"):
        raise ValueError("a goal has no list of files, so `{files}` can't be filled. Name the folders instead.")
    if mask(text) != text:
        raise ValueError("it holds a secret, and would be stored. Put it in single quotes, and name the variable.")
    return text


def _parse_answer(text: str) -> str:
    return _parse_words(text, LONGEST_OBJECTIVE) if text.strip() else ""


OBJECTIVE = common.Parsed("text", lambda text: _parse_words(text, LONGEST_OBJECTIVE))
answer_option = click.option(
    "--context", "answer", type=common.Parsed("TEXT", _parse_answer), default="", help="Add TEXT to every later prompt."
)
criteria_option = click.option(
    "--criteria", type=common.Parsed('"A;B"', _parse_criteria), multiple=True, help="What must be true in the end."
)
checks_option = click.option(
    "--check",
    "checks",
    type=common.Parsed("CMD", _parse_check),
    multiple=True,
    help="A command that must pass; repeatable.",
)
_branch_option = click.option(
    "--branch", metavar="NAME", help="The remote branch that holds the work, beside its journal."
)
store_options = common.together(_branch_option, common.state_dir_option)
work_options = common.together(
    _branch_option,
    click.option("--max-rounds", type=click.IntRange(1), default=20, metavar="N", help="For this call.  [default: 20]"),
    click.option("--time-limit", type=common.DURATION, help="For this call, such as 90m."),
    click.option("--allow-test-changes", is_flag=True, help="Keep what a run that was cut short did to the tests."),
    click.option("--update-tests", is_flag=True, help="Let `tests: guard` act as `update` in this call."),
    common.agent_option,
    common.config_option,
    common.out_option,
    common.state_dir_option,
    common.format_option,
    common.quiet_option,
    common.verbose_option,
)


def all_criteria(criteria: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """Those of every `--criteria`, each once."""
    return tuple(dict.fromkeys(text for listed in criteria for text in listed))
