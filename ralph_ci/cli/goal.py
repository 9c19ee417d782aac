"""`ralph-ci goal`. Only `start` and `resume` import the engine."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ralph_ci.app.config_loading import open_repository
from ralph_ci.cli import common
from ralph_ci.core.config import uses_placeholder
from ralph_ci.core.errors import GREEN, UsageError
from ralph_ci.core.text import plain
from ralph_ci.goals import model, status_text
from ralph_ci.goals.control import LONGEST_TEXT, MOST_CRITERIA
from ralph_ci.goals.model import Goal
from ralph_ci.goals.store import GoalStore
from ralph_ci.system.console import show, show_json, tell
from ralph_ci.system.masking import mask

if TYPE_CHECKING:
    from ralph_ci.workspace.remote import Remote

LONGEST_OBJECTIVE = 20_000


def _words(text: str, limit: int) -> str:
    words = mask(plain(text)).strip()
    if not words or len(words) > limit:
        raise ValueError(f"it must have from 1 to {limit:,} characters. Put long text into a file, and name that.")
    return words


def _worded(text: str) -> tuple[str, ...]:
    parts = [part.replace("\\;", ";") for part in re.split(r"(?<!\\);", text) if part.strip()]
    if not 1 <= len(parts) <= MOST_CRITERIA:
        raise ValueError(f"give from 1 to {MOST_CRITERIA} criteria, with `;` between them.")
    return tuple(_words(part, LONGEST_TEXT) for part in parts)


def _check(text: str) -> str:
    if not text.strip():
        raise ValueError("an empty command checks nothing.")
    if uses_placeholder(text, "files"):
        raise ValueError("a goal has no list of files, so `{files}` can't be filled. Name the folders instead.")
    if mask(text) != text:
        raise ValueError("it holds a secret, and would be stored. Put it in single quotes, and name the variable.")
    return text


_objective = click.argument("objective", type=common.Parsed("text", lambda text: _words(text, LONGEST_OBJECTIVE)))
_criteria = click.option(
    "--criteria", type=common.Parsed('"A;B"', _worded), multiple=True, help="What must be true in the end."
)
_checks = click.option(
    "--check", "checks", type=common.Parsed("CMD", _check), multiple=True, help="A command that must pass; repeatable."
)
_branch = click.option("--branch", metavar="NAME", help="The remote branch that holds the work, beside its journal.")
_WORK_OPTIONS = (
    _branch,
    click.option("--max-rounds", type=click.IntRange(1), default=20, metavar="N", help="For this call.  [default: 20]"),
    click.option("--time-limit", type=common.DURATION, help="For this call, such as 90m."),
    common.agent_option,
    click.option("--context", metavar="TEXT", default="", help="Add TEXT to this call's prompts."),
    common.config_option,
    common.out_option,
    common.state_dir_option,
    common.format_option,
    common.quiet_option,
    common.verbose_option,
)


def _work_options(function: Callable[..., int]) -> Callable[..., int]:
    for option in reversed(_WORK_OPTIONS):
        function = option(function)
    return function


def _all_of(criteria: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for listed in criteria for text in listed))


def _place(state_dir: Path | None, branch: str | None) -> GoalStore:
    repo = open_repository()

    def remote() -> "Remote":
        from ralph_ci.hosts import detect_host

        return detect_host().remote(repo)

    return GoalStore(repo, state_dir, branch, remote, lambda warning: tell(f"Warning: {warning}"))


@click.group("goal")
def command() -> None:
    """Pursue one objective over many rounds, days and machines, until there is evidence that it is met.

    \b
    Examples:
      ralph-ci goal start "Make all tests pass" --check "pytest -q"
      ralph-ci goal status
      ralph-ci goal pause
      ralph-ci goal resume --max-rounds 5
    """


@command.command()
@_objective
@_criteria
@_checks
@click.option("--tokens", type=common.TOKENS, help="A budget for the goal's whole life, such as 2m.  [default: none]")
@click.option("--again", is_flag=True, help="Start anew although this goal has ended on --branch.")
@_work_options
def start(
    objective: str,
    criteria: tuple[tuple[str, ...], ...],
    checks: tuple[str, ...],
    tokens: int | None,
    again: bool,
    **options: Any,
) -> int:
    """Create a goal and work on it, or carry on with the active goal of this OBJECTIVE.

    With neither --criteria nor --check, the agent states the criteria first.

    \b
    Examples:
      ralph-ci goal start "Document the API" --criteria "Every endpoint has a page;The README links to them"
      ralph-ci goal start "Type the core" --check "mypy --strict core" --tokens 2m --branch ralph/types

    \b
    Exit codes: 0 complete, 4 active or paused, 1 blocked, out of tokens or cleared, 2 wrong usage, 3 no verdict.
    """
    from ralph_ci.cli.goal_work import WorkOptions, work
    from ralph_ci.goals.starting import GoalRequest

    chosen = WorkOptions(**options)
    if again and not chosen.branch:
        raise UsageError("--again is for --branch. Without one, `goal start` begins anew whenever the last goal ended.")
    wish = GoalRequest(objective, _all_of(criteria), tuple(dict.fromkeys(checks)), tokens, again)
    return work(_place(chosen.state_dir, chosen.branch), wish, chosen)


@command.command()
@_work_options
def resume(**options: Any) -> int:
    """Go on with the active, paused or blocked goal. The exit codes are those of `start`.

    \b
    Examples:
      ralph-ci goal resume --time-limit 2h
      ralph-ci goal resume --branch ralph/types --context "The database is up now."
    """
    from ralph_ci.cli.goal_work import WorkOptions, work

    chosen = WorkOptions(**options)
    return work(_place(chosen.state_dir, chosen.branch), None, chosen)


@command.command()
@_branch
@common.state_dir_option
@common.format_option
def status(branch: str | None, state_dir: Path | None, output_format: str) -> int:
    """Show the latest goal, also when it has ended. With --branch, as the remote has it.

    \b
    Example:
      ralph-ci goal status --branch ralph/types --format json
    """
    goal = _place(state_dir, branch).latest()
    if output_format == "json":
        show_json(goal and status_text.as_json(goal))
    else:
        show("\n".join(status_text.status_lines(goal)) if goal else _no_goal(branch))
    return GREEN


@command.command()
@_branch
@common.state_dir_option
@common.format_option
def history(branch: str | None, state_dir: Path | None, output_format: str) -> int:
    """List all goals, oldest first.

    \b
    Example:
      ralph-ci goal history --format json
    """
    goals = _place(state_dir, branch).goals()
    if output_format == "json":
        show_json(list(map(status_text.as_json, goals)))
    else:
        show("\n".join(status_text.history_lines(goals)) or _no_goal(branch))
    return GREEN


@command.command()
@_branch
@common.state_dir_option
def pause(branch: str | None, state_dir: Path | None) -> int:
    """Pause the active goal. A running loop stops after its round.

    \b
    Example:
      ralph-ci goal pause --branch ralph/types
    """
    _place(state_dir, branch).steer(lambda _goal: model.Paused())
    show("The goal is paused; a round under way is finished first. `ralph-ci goal resume` goes on.")
    return GREEN


@command.command()
@_branch
@common.state_dir_option
def clear(branch: str | None, state_dir: Path | None) -> int:
    """Give up the unfinished goal. Its work and its history are kept.

    \b
    Example:
      ralph-ci goal clear
    """
    _place(state_dir, branch).steer(lambda _goal: model.Cleared())
    show("The goal is cancelled; a round under way is finished first. Its work is kept.")
    return GREEN


@command.command()
@_objective
@_criteria
@_checks
@_branch
@common.state_dir_option
def update(
    objective: str,
    criteria: tuple[tuple[str, ...], ...],
    checks: tuple[str, ...],
    branch: str | None,
    state_dir: Path | None,
) -> int:
    """Reshape the unfinished goal. --criteria replaces the worded criteria, and --check the checks.

    The budget and what was spent stay; all evidence must be given again.

    \b
    Example:
      ralph-ci goal update "Document the public API only" --criteria "Every public endpoint has a page"
    """

    def updated(goal: Goal) -> model.Updated:
        return model.Updated(objective, _all_of(criteria) or goal.worded, tuple(dict.fromkeys(checks)) or goal.checks)

    place = _place(state_dir, branch)
    place.refuse_from_inside_a_loop()
    show("\n".join(status_text.status_lines(place.steer(updated))))
    return GREEN


def _no_goal(branch: str | None) -> str:
    return f"There is no goal{f' on `{branch}`' if branch else ''}. `ralph-ci goal start` creates one."
