"""`ralph-ci baseline`: recording today's failures."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ralph_ci.app.config_loading import load_config, open_repository
from ralph_ci.app.sandboxing import runner_for
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import BASELINE_NAME, LAST_GATE, Config, command_text
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.progress import Notices
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.routing import Router
from ralph_ci.engine.session import open_tree
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.engine.verify.check_runner import CheckRunner
from ralph_ci.engine.verify.tamper_watch import TamperWatch
from ralph_ci.git import changes
from ralph_ci.git.repository import Repository
from ralph_ci.memory.accepted import holding, read_accepted
from ralph_ci.memory.baseline import Baseline, can_be_baselined
from ralph_ci.reports.progress import open_progress
from ralph_ci.system.files import write_whole
from ralph_ci.system.signals import deferred_signals
from ralph_ci.worktree.lock import work_tree_lock
from ralph_ci.worktree.run_folders import new_run_id, state_folder

_Outcomes: TypeAlias = Mapping[tuple[str, str], CheckOutcome]
_BETWEEN_COMMANDS = re.compile(r"&&|;|(?<!\\)\n")
_CARGO_STOPS_EARLY = re.compile(r"\bcargo test\b(?!.*--no-fail-fast)")
_ONLY_SETS_UP = re.compile(r"(cd|export|set|source|\.) |\w+=\S*$|#")


class Recording(NamedTuple):
    total: int
    added: int
    dropped: int
    warnings: list[str]
    unrecordable: list[str]
    """The failures that are left, since they could hide any other."""


def record_baseline(config_path: Path | None) -> Recording:
    """Runs every check on all files, and writes the baseline anew."""
    repo = open_repository()
    config = load_config(repo, config_path)
    outcomes = _survey_checks(repo, config)
    broken = [f"{subagent}: {outcome.broken}" for (subagent, _), outcome in outcomes.items() if outcome.broken]
    if broken:
        raise RalphError("\n".join([f"{BASELINE_NAME} was not written, because a check could not run.", *broken]))

    warnings = []
    try:
        old = Baseline(config.baseline)
    except UsageError:
        warnings.append(f"{BASELINE_NAME} could not be read, and is written anew.")
        old = Baseline(None)
        accepted = []
    else:
        accepted = [held.entry for held in holding(repo.root, read_accepted(config.baseline))]
    # All configs share the file.
    new = old.renewed(outcomes, keep_others=config_path is not None)
    write_whole(repo.root / BASELINE_NAME, new.render(accepted))
    added, dropped = new.changes_since(old)
    return Recording(
        total=new.total,
        added=added,
        dropped=dropped,
        warnings=[*warnings, *_warnings_about_chains(config, outcomes)],
        unrecordable=list(_unrecordable(outcomes)),
    )


def _survey_checks(repo: Repository, config: Config) -> dict[tuple[str, str], CheckOutcome]:
    """What every check says of all files, with no fix, agent or baseline, by the names of subagent and check."""
    files = changes.visible(changes.all_files(repo), config.ignore).files
    router = Router(config, "manual", named=[*config.subagents, LAST_GATE])
    outcomes: dict[tuple[str, str], CheckOutcome] = {}
    with (
        tempfile.TemporaryDirectory(prefix="ralph-ci-") as logs,
        work_tree_lock(repo),
        deferred_signals(),
        closing(open_progress(verbosity=0, live=False)) as progress,
        ExitStack() as cleanup,
    ):
        runner = runner_for(repo, config, [Path(logs)])
        change = ChangeSet(files, "all", head=repo.head)
        state = state_folder(repo, None)
        context = RunContext(
            repo, config, change, Invocation("manual"), new_run_id(), Path(logs), state, no_agents=True
        )
        selections = router.select(files, lambda: files)
        tree = cleanup.enter_context(open_tree(context, [selection.subagent for selection in selections]))
        watch = TamperWatch(context, tree, Notices(progress))
        cleanup.callback(watch.look)  # which saves the drafts that the checks overwrite
        checks = CheckRunner(tree, Baseline(None), progress)
        for selection in selections:
            subagent = selection.subagent
            scope = LoopScope.whole(subagent, selection.files)
            site = RoundSite(repo, runner, scope, number=1, serial=1, folder=Path(logs, subagent.name))
            watch.note_unfinished(scope, subagent.verify)
            for result in checks.run_checks(site, subagent.verify, "survey").results:
                outcomes[subagent.name, result.name] = result.outcome
    return outcomes


def _unrecordable(outcomes: _Outcomes) -> Iterator[str]:
    for (subagent, _), outcome in outcomes.items():
        for finding in outcome.findings:
            if finding.level == "error" and not can_be_baselined(finding):
                yield f"{subagent}: {finding}"


def _warnings_about_chains(config: Config, outcomes: _Outcomes) -> Iterator[str]:
    """A script stops at its first failing command, so an old failure there keeps the rest from ever running."""
    for subagent in config.subagents_and_gate:
        for check in subagent.verify:
            outcome = outcomes.get((subagent.name, check.name), CheckOutcome())
            has_old_failures = any(can_be_baselined(finding) for finding in outcome.findings)
            if has_old_failures and isinstance(check.run, str) and _has_several_commands(check.run):
                yield (
                    f"Warning: `{check.name}` of `{subagent.name}` has several commands, and those after the "
                    "failing one won't run. List them under `verify` as checks of their own."
                )
            if has_old_failures and _CARGO_STOPS_EARLY.search(command_text(check.run or "")):
                yield (
                    f"Warning: `{check.name}` of `{subagent.name}` runs no test program after the first that fails. "
                    "Give `cargo test` the flag `--no-fail-fast`."
                )


def _has_several_commands(script: str) -> bool:
    steps = [step.strip() for step in _BETWEEN_COMMANDS.split(script)]
    commands = [step for step in steps if step and not _ONLY_SETS_UP.match(step)]
    return len(commands) > 1
