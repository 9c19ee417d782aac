"""`ralph-ci plan`."""

from typing import Any

import click

from ralph_ci.app.scope import Scope, ScopeOptions, resolve_scope
from ralph_ci.cli.scope_options import scope_options
from ralph_ci.core.text import counted, printable_path, some_paths
from ralph_ci.engine.forecast import Forecast, forecast
from ralph_ci.system.console import show, show_json, tell
from ralph_ci.workspace.run_folders import state_folder


@click.command("plan")
@scope_options
def command(**chosen: Any) -> None:
    """Show what `run` would run on which files, why, and what it can cost. Starts nothing.

    \b
    Examples:
      ralph-ci plan
      ralph-ci plan --all --trigger nightly --format json
    """
    options = ScopeOptions(**chosen)
    scope = resolve_scope(options)
    if options.no_cache:
        state = None
    else:
        state = state_folder(scope.repo, options.state_dir, create=False)
    forecasts = forecast(scope.repo, scope.config, scope.selections, state, options.context, options.no_agents)
    least, most = (
        min(scope.config.max_calls, sum(calls))
        for calls in ([forecast.least_calls for forecast in forecasts], [forecast.most_calls for forecast in forecasts])
    )
    for notice in scope.change.notices:
        tell(notice)
    if options.output_format == "json":
        show_json(_as_json(scope, forecasts) | {"least_calls": least, "most_calls": most}, indent=None)
    else:
        show(
            "\n".join(
                [
                    _heading(scope),
                    *(line for forecast in forecasts for line in _lines(forecast)),
                    _total(scope, least, most),
                ]
            )
        )


def _as_json(scope: Scope, forecasts: list[Forecast]) -> dict[str, object]:
    change = scope.change
    about = {
        "trigger": scope.invocation.trigger,
        "base": change.base,
        "head": change.head,
        "changed_files": change.files,
    }
    return {**about, "subagents": [forecast._asdict() for forecast in forecasts], "token_budget": scope.config.tokens}


def _heading(scope: Scope) -> str:
    change = scope.change
    against = ""
    if change.base:
        against = f" against {change.base[:12]}"
    shard = ""
    if scope.shard:
        shard = f", shard {scope.shard}"
    return f"{counted(len(change.files), 'file')} ({change.kind}{against}), trigger {scope.invocation.trigger}{shard}"


def _lines(one: Forecast) -> list[str]:
    batches = ""
    if one.loops > 1:
        batches = f" in {one.loops:,} loops"
    calls = "none"
    if one.most_calls:
        calls = f"{one.least_calls:,} to {one.most_calls:,}"
    if one.most_calls and one.tokens_per_call:
        calls += f", last time at {one.tokens_per_call:,} tokens a call"
    return [
        f"\n{printable_path(one.name)}: {counted(len(one.files), 'file')}{batches}",
        f"  why:    {one.why}",
        f"  files:  {some_paths(one.files) or 'none'}",
        *([f"  cached: {counted(one.cached_files, 'file')}"] if one.cached_files else []),
        f"  calls:  {calls}",
    ]


def _total(scope: Scope, least: int, most: int) -> str:
    if not scope.selections:
        if scope.change.files:
            return "Nothing to run: no rule matches."
        return "Nothing to run. Try --base REF or --all."
    if not most:
        return "\nNo agent calls, unless a fix selects another subagent."
    budget = ""
    if scope.config.tokens:
        budget = f", within a budget of {scope.config.tokens:,} tokens"
    more = f" Fixes can select more work, up to `max_calls` ({scope.config.max_calls})."
    return f"\nAgent calls: {least:,} to {most:,}{budget}.{more if most < scope.config.max_calls else ''}"
