"""`ralph-ci goal`."""

from pathlib import Path
from typing import Any

import click

from ralph_ci.app.goal_run import GoalOptions, open_goal_store, resume_or_clear, work_on_goal
from ralph_ci.cli import common
from ralph_ci.cli.goal_options import (
    OBJECTIVE,
    all_criteria,
    answer_option,
    checks_option,
    criteria_option,
    store_options,
    work_options,
)
from ralph_ci.cli.output import show_result, verbosity_of
from ralph_ci.core.errors import GOAL_UNFINISHED, UsageError
from ralph_ci.goals import model, status_text
from ralph_ci.goals.model import Goal
from ralph_ci.goals.starting import GoalRequest
from ralph_ci.goals.store import GoalStore
from ralph_ci.system.console import show, show_json, tell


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
@click.argument("objective", type=OBJECTIVE)
@criteria_option
@checks_option
@click.option("--tokens", type=common.TOKENS, help="A budget for the goal's whole life, such as 2m.  [default: none]")
@click.option("--again", is_flag=True, help="Start anew although this goal has ended on --branch.")
@click.option("--no-verify", is_flag=True, help="Let the goal complete without the config's `fix` and `verify`.")
@click.option("--context", metavar="TEXT", default="", help="Add TEXT to this call's prompts.")
@work_options
def start(
    objective: str,
    criteria: tuple[tuple[str, ...], ...],
    checks: tuple[str, ...],
    tokens: int | None,
    again: bool,
    no_verify: bool,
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
    if again and not options["branch"]:
        raise UsageError("--again is for --branch. Without one, `goal start` begins anew whenever the last goal ended.")
    wanted = GoalRequest(
        objective=objective,
        worded=all_criteria(criteria),
        checks=tuple(dict.fromkeys(checks)),
        tokens=tokens,
        again=again,
        verify=not no_verify,
    )
    return _work(wanted, **options)


@command.command()
@answer_option
@click.option("--no-work", is_flag=True, help="Only make the goal active, for a later call or a scheduled job.")
@work_options
def resume(no_work: bool, **options: Any) -> int:
    """Go on with the active, paused or blocked goal. The exit codes are those of `start`.

    \b
    Examples:
      ralph-ci goal resume --time-limit 2h
      ralph-ci goal resume --branch ralph/types --no-work --context "The database is up now."
    """
    if not no_work:
        return _work(None, **options)
    store = _open_store(options["state_dir"], options["branch"])
    store.refuse_from_inside_a_loop()
    goal = resume_or_clear(store, model.Resumed(options["answer"]))
    _show_goal(goal, options["output_format"])
    return GOAL_UNFINISHED


def _work(
    wanted: GoalRequest | None, *, branch: str | None, output_format: str, quiet: bool, verbose: bool, **chosen: Any
) -> int:
    options = GoalOptions(verbosity=verbosity_of(quiet, verbose), **chosen)
    finished = work_on_goal(_open_store(options.state_dir, branch), wanted, options)
    return show_result(finished.result, finished.folder, output_format, quiet=quiet)


@command.command()
@store_options
@common.format_option
def status(branch: str | None, state_dir: Path | None, output_format: str) -> None:
    """Show the latest goal, also when it has ended. With --branch, as the remote has it.

    \b
    Example:
      ralph-ci goal status --branch ralph/types --format json
    """
    goal = _open_store(state_dir, branch).latest()
    if goal is None and output_format == "json":
        show_json(None)
    elif goal is None:
        show(_no_goal(branch))
    else:
        _show_goal(goal, output_format)


@command.command()
@store_options
@common.format_option
def history(branch: str | None, state_dir: Path | None, output_format: str) -> None:
    """List all goals, oldest first.

    \b
    Example:
      ralph-ci goal history --format json
    """
    goals = _open_store(state_dir, branch).goals()
    if output_format == "json":
        show_json(status_text.history_as_json(goals))
    else:
        show("\n".join(status_text.history_lines(goals)) or _no_goal(branch))


@command.command()
@store_options
def pause(branch: str | None, state_dir: Path | None) -> None:
    """Pause the active goal. A running loop stops after its round.

    \b
    Example:
      ralph-ci goal pause --branch ralph/types
    """
    _open_store(state_dir, branch).steer(lambda _goal: model.Paused())
    show("The goal is paused; a round under way is finished first. `ralph-ci goal resume` goes on.")


@command.command()
@store_options
def clear(branch: str | None, state_dir: Path | None) -> None:
    """Give up the unfinished goal. Its work and its history are kept.

    \b
    Example:
      ralph-ci goal clear
    """
    resume_or_clear(_open_store(state_dir, branch), model.Cleared())
    show("The goal is cancelled; a round under way is finished first. Its work is kept.")


@command.command()
@click.argument("objective", type=OBJECTIVE, required=False)
@criteria_option
@checks_option
@click.option("--tokens", type=common.TOKENS, help="A new budget for the goal's whole life.")
@store_options
def update(
    objective: str | None,
    criteria: tuple[tuple[str, ...], ...],
    checks: tuple[str, ...],
    tokens: int | None,
    branch: str | None,
    state_dir: Path | None,
) -> None:
    """Reshape the unfinished goal. --criteria replaces the worded criteria, and --check the checks.

    What was spent stays. All evidence must be given again, unless only --tokens is changed.

    \b
    Examples:
      ralph-ci goal update "Document the public API only" --criteria "Every public endpoint has a page"
      ralph-ci goal update --tokens 5m
    """
    if objective is None and tokens is None:
        raise UsageError("Give the goal's OBJECTIVE, or --tokens to change only its budget.")

    def updated(goal: Goal) -> model.Updated:
        return model.Updated(
            objective=objective or goal.objective,
            worded=all_criteria(criteria) or goal.worded,
            checks=tuple(dict.fromkeys(checks)) or goal.checks,
        )

    store = _open_store(state_dir, branch)
    store.refuse_from_inside_a_loop()
    if objective or criteria or checks:
        goal = store.steer(updated)
    if tokens:
        goal = store.steer(lambda _goal: model.BudgetChanged(tokens))
    _show_goal(goal, "text")


def _show_goal(goal: Goal, output_format: str) -> None:
    if output_format == "json":
        show_json(status_text.as_json(goal))
    else:
        show("\n".join(status_text.status_lines(goal)))


def _open_store(state_dir: Path | None, branch: str | None) -> GoalStore:
    return open_goal_store(state_dir, branch, warn=lambda warning: tell(f"Warning: {warning}"))


def _no_goal(branch: str | None) -> str:
    where = f" on `{branch}`" if branch else ""
    return f"There is no goal{where}. `ralph-ci goal start` creates one."
