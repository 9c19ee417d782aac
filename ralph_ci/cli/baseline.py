"""`ralph-ci baseline`."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from ralph_ci.app.config_loading import load_config, open_repository
from ralph_ci.checks.baseline import Baseline, can_be_baselined
from ralph_ci.cli.common import config_option
from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import BASELINE_NAME, Config
from ralph_ci.core.errors import RED, RalphError, UsageError
from ralph_ci.core.text import counted
from ralph_ci.engine.survey import survey_checks
from ralph_ci.system.console import show, tell
from ralph_ci.system.files import write_whole

_SETS_UP = re.compile(r"(cd|export|set|source|\.) |\w+=\S*$|#")


@click.command("baseline")
@config_option
def command(config_path: Path | None) -> None:
    """Record today's failures, so that only new ones fail a run.

    Runs every check on all files, with no fix and no agent, and writes the findings to .ralph-ci-baseline.json. Run it
    again to drop those that are mended. Exits 1 when a failure is left that can't be recorded.

    \b
    Examples:
      ralph-ci baseline
      git add .ralph-ci-baseline.json
    """
    repo = open_repository()
    config = load_config(repo, config_path)
    outcomes = survey_checks(repo, config)
    broken = [f"{subagent}: {outcome.broken}" for (subagent, _), outcome in outcomes.items() if outcome.broken]
    if broken:
        raise RalphError("\n".join([f"{BASELINE_NAME} was not written, because a check could not run.", *broken]))

    old = _usable_baseline(config)
    # All configs share the file.
    new = old.renewed(outcomes, keep_others=config_path is not None)
    write_whole(repo.root / BASELINE_NAME, new.render())
    now, before = new.counts(), old.counts()
    change = f"{(now - before).total():,} added, {(before - now).total():,} dropped"
    show(f"{BASELINE_NAME} holds {counted(now.total(), 'old failure')} ({change}). Commit it.")
    for warning in _chains(config, outcomes):
        tell(warning)
    left = [
        f"  {subagent}: {finding}"
        for (subagent, _), outcome in outcomes.items()
        for finding in outcome.findings
        if finding.level == "error" and not can_be_baselined(finding)
    ]
    if left:
        tell("\n".join(["These can't be recorded, since they could hide any other failure. Mend them:", *left]))
        raise SystemExit(RED)


def _usable_baseline(config: Config) -> Baseline:
    try:
        return Baseline(config.baseline)
    except UsageError:
        tell(f"{BASELINE_NAME} could not be read, and is written anew.")
        return Baseline(None)


def _chains(config: Config, outcomes: Mapping[tuple[str, str], CheckOutcome]) -> Iterator[str]:
    """A script stops at its first failing command, so an old failure there keeps the rest from ever running."""
    for subagent in filter(None, [*config.subagents.values(), config.gate]):
        for check in subagent.verify:
            outcome = outcomes.get((subagent.name, check.name))
            if isinstance(check.run, str) and outcome and any(map(can_be_baselined, outcome.findings)):
                steps = map(str.strip, re.split(r"&&|;|(?<!\\)\n", check.run))
                if sum(1 for step in steps if step and not _SETS_UP.match(step)) > 1:
                    yield (
                        f"Warning: `{check.name}` of `{subagent.name}` has several commands, and those after the "
                        "failing one won't run. List them under `verify` as checks of their own."
                    )
