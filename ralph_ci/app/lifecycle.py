"""The one way from a command to its reports: lock, work, deliver, report. A run and a goal's call each fill it in."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from ralph_ci import __version__
from ralph_ci.core.changes import ChangeSet, Invocation
from ralph_ci.core.errors import RalphError, UsageError
from ralph_ci.core.masking import mask_values
from ralph_ci.core.progress import Notices, Progress
from ralph_ci.core.results import RunResult
from ralph_ci.core.verdict import Outcome
from ralph_ci.engine.context import RunContext
from ralph_ci.git.repository import Repository
from ralph_ci.git.veiled import mask_veiled_text
from ralph_ci.memory.history import Coverage, remember_run
from ralph_ci.reports import write_reports
from ralph_ci.reports.progress import open_progress
from ralph_ci.system.environment import inside_sandbox, outer_depth, outer_logs
from ralph_ci.system.signals import deferred_signals
from ralph_ci.worktree import run_folders
from ralph_ci.worktree.lock import held_by_outer_run, work_tree_lock
from ralph_ci.worktree.state_dir import StateDir


class FinishedRun(NamedTuple):
    result: RunResult
    folder: Path | None = None
    """Where the reports are; None where nothing ran and nothing was written."""


class Work(ABC):
    """What one kind of command does within the lifecycle. A UsageError from it ends the command with no reports."""

    def admit(self, locks: ExitStack, notices: Notices) -> None:  # noqa: B027 (most work needs no admission)
        """Takes any further lock, and refuses what is not allowed, while `--out` still holds the last run."""

    @abstractmethod
    def perform(self, context: RunContext, notices: Notices, progress: Progress) -> None:
        """Judges and edits."""

    def deliver(self, context: RunContext, notices: Notices, stopped: RalphError | None) -> None:  # noqa: B027
        """Commits or pushes. `stopped` is the error that cut `perform` short, if one did."""

    @abstractmethod
    def result(self, context: RunContext, stopped: RalphError | None) -> RunResult:
        """What the reports are to say. `new_result` starts it."""


def carry_out(context: RunContext, work: Work, *, verbosity: int = 0) -> FinishedRun:
    started = time.time()
    context = _with_room_to_write(context)
    shows_live = not context.invocation.in_ci and not outer_depth()
    with ExitStack() as locks:
        locks.enter_context(work_tree_lock(context.repo))
        locks.enter_context(deferred_signals())
        with suppress(OSError):
            run_folders.ignore_in_git(context.repo, context.state.path)

        with closing(open_progress(verbosity=verbosity, live=shows_live)) as progress:
            notices = Notices(progress)
            for notice in context.change.notices:
                notices.add(notice)
            mask_veiled_text(context.repo)
            stopped = _attempt(lambda: work.admit(locks, notices))
            context = context._replace(folder=_open_run_folder(context))
            if stopped is None:
                context, stopped = _confined(context)
            is_sandboxed = stopped is None and context.config.sandbox
            if stopped is None:
                cut_short = _attempt(lambda: work.perform(context, notices, progress))
                undelivered = _attempt(lambda: work.deliver(context, notices, cut_short))
                stopped = cut_short or undelivered

        result = work.result(context, stopped)._replace(
            notices=notices.texts,
            id=context.run_id,
            sandbox=is_sandboxed,
            started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
            seconds=round(time.time() - started, 3),
        )
        # Here the result leaves the process, for every report, the host and the terminal.
        result = mask_values(result)
        _report(result, context)
        return FinishedRun(result, context.folder)


def new_result(outcome: Outcome, invocation: Invocation, change: ChangeSet) -> RunResult:
    return RunResult(
        status=outcome.status,
        exit_code=outcome.exit_code,
        open_failures=outcome.open_failures,
        trigger=invocation.trigger,
        base=change.base,
        head=change.head,
        changed_files=change.files,
        notices=change.notices,
        version=__version__,
    )


def _with_room_to_write(context: RunContext) -> RunContext:
    """An outer run's folders are read-only in its sandbox. It reports for both runs, and saves what they overwrite."""
    if not inside_sandbox():
        return context
    private = Path("/tmp", f"ralph-ci-{context.run_id}")
    if (outer_folder := outer_logs()) and context.folder.is_relative_to(outer_folder):
        context = context._replace(folder=private / "run")
    return context._replace(state=StateDir(private / "state")) if held_by_outer_run(context.repo) else context


def _confined(context: RunContext) -> tuple[RunContext, RalphError | None]:
    """With the sandbox's runner where the config asks for it, or else with the reason why there is none."""
    if not context.config.sandbox:
        return context, None
    from ralph_ci.app.sandboxing import runner_for  # a run without a sandbox loads none of it

    try:
        runner = runner_for(context.repo, context.config, [context.folder, context.state.path])
    except RalphError as error:
        return context, error
    return context._replace(runner=runner), None


def _attempt(step: Callable[[], None]) -> RalphError | None:
    """Gives the error that stopped `step`, so that the reports can name it."""
    try:
        step()
    except UsageError:
        raise
    except (RalphError, OSError) as error:
        return RalphError.of(error)
    return None


def report_folder(repo: Repository, run_id: str, out: Path | None = None) -> Path:
    """`--out`, or a nested run's place among the outer one's logs, or else the default."""
    outer_folder = outer_logs()
    return out or (outer_folder / f"run-{run_id}" if outer_folder else run_folders.default_run_folder(repo, run_id))


def _open_run_folder(context: RunContext) -> Path:
    is_default = context.folder == run_folders.default_run_folder(context.repo, context.run_id)
    return run_folders.open_run_folder(context.repo, None if is_default else context.folder, context.run_id)


def _report(result: RunResult, context: RunContext) -> None:
    write_reports(result, context.folder)
    coverage = Coverage(context.repo.root, context.config.subagents, context.change.kind == "all", context.no_agents)
    remember_run(context.open_store(), result, coverage, context.folder)
    # A nested run is a check of the outer one, which reports for both.
    if not outer_depth():
        run_folders.remember_last_run(context.state, context.folder)
        context.host.announce(result, context.folder)
