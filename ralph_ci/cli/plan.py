"""`ralph-ci plan`."""

from typing import Any

import click

from ralph_ci.app.commands.plan import Plan, make_plan
from ralph_ci.app.options import RunOptions
from ralph_ci.cli.scope_options import scope_options
from ralph_ci.core.text import counted, dollars, printable_path, some_paths
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.forecast import Forecast
from ralph_ci.system.console import show, show_json, tell


@click.command("plan")
@scope_options
def command(output_format: str, **given: Any) -> None:
    """Show what `run` would run on which files, why, and what it can cost. Starts nothing.

    \b
    Examples:
      ralph-ci plan
      ralph-ci plan --all --trigger nightly --format json
    """
    plan = make_plan(RunOptions(**given))
    for notice in plan.context.change.notices:
        tell(notice)
    if output_format == "json":
        show_json(_as_json(plan), indent=None)
        return
    lines = [_heading(plan.context)]
    for subagent in plan.forecasts:
        lines.extend(_lines(subagent))
    lines.append(_total(plan))
    show("\n".join(lines))


def _as_json(plan: Plan) -> dict[str, object]:
    change = plan.context.change
    return {
        "trigger": plan.context.invocation.trigger,
        "base": change.base,
        "head": change.head,
        "changed_files": change.files,
        "subagents": [subagent._asdict() for subagent in plan.forecasts],
        "token_budget": plan.context.config.tokens,
        "max_cost": plan.context.config.max_cost,
        "estimated_cost": plan.cost_range,
        "least_calls": plan.least_calls,
        "most_calls": plan.most_calls,
    }


def _heading(context: RunContext) -> str:
    change = context.change
    kind = f"{change.kind} against {change.base[:12]}" if change.base else change.kind
    heading = f"{counted(len(change.files), 'file')} ({kind}), trigger {context.invocation.trigger}"
    if context.shard:
        heading += f", shard {context.shard}"
    return heading


def _lines(subagent: Forecast) -> list[str]:
    title = f"\n{printable_path(subagent.name)}: {counted(len(subagent.files), 'file')}"
    if subagent.loops > 1:
        title += f" in {subagent.loops:,} loops"
    lines = [title, f"  why:    {subagent.why}", f"  files:  {some_paths(subagent.files) or 'none'}"]
    if subagent.cached_files:
        lines.append(f"  cached: {counted(subagent.cached_files, 'file')}")
    lines.append(f"  calls:  {_calls(subagent)}")
    return lines


def _calls(subagent: Forecast) -> str:
    if not subagent.most_calls:
        return "none"
    calls = f"{subagent.least_calls:,} to {subagent.most_calls:,}"
    if subagent.tokens_per_call:
        calls += f", last time at {subagent.tokens_per_call:,} tokens a call"
    return calls


def _total(plan: Plan) -> str:
    config = plan.context.config
    if not plan.forecasts and plan.context.change.files:
        return "Nothing to run: no rule matches."
    if not plan.forecasts:
        return "Nothing to run. Try --base REF or --all."
    if not plan.most_calls:
        return "\nNo agent calls, unless a fix selects another subagent."
    total = f"\nAgent calls: {plan.least_calls:,} to {plan.most_calls:,}"
    if config.tokens:
        total += f", within a budget of {config.tokens:,} tokens"
    total += "."
    if plan.most_calls < config.max_calls:
        total += f" Fixes can select more work, up to `max_calls` ({config.max_calls})."
    if plan.cost_range:
        least, most = plan.cost_range
        total += f"\nEstimated cost, by each subagent's last call: {dollars(least)} to {dollars(most)}."
    if config.max_cost is not None:
        total += f"\nNo call starts once {dollars(config.max_cost)} are spent (`max_cost`)."
    return total
