"""A run from its lock to its reports."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.scope import Scope, ScopeOptions
from ralph_ci.cli.output import blank_result, show_result
from ralph_ci.core.changes import Delivery
from ralph_ci.core.config import OnFix
from ralph_ci.core.errors import Interrupted, RalphError, UsageError
from ralph_ci.core.results import SETTLED, RunResult
from ralph_ci.core.text import some_paths
from ralph_ci.core.verdict import Verdict, judge_run
from ralph_ci.engine.opening import open_session
from ralph_ci.engine.schedule import Schedule
from ralph_ci.engine.session import Session, Setting
from ralph_ci.engine.tally import tally, verdict_of
from ralph_ci.hosts.base import Host
from ralph_ci.reports import write_reports
from ralph_ci.reports.progress import open_progress
from ralph_ci.system.masking import mask
from ralph_ci.system.nesting import outer_depth, outer_logs
from ralph_ci.system.signals import deferred_signals, stop_if_interrupted
from ralph_ci.workspace import changes, run_folders
from ralph_ci.workspace.file_states import digest
from ralph_ci.workspace.lock import work_tree_lock


class RunOptions(NamedTuple):
    on_fix: OnFix
    branch: str | None
    out: Path | None
    verbosity: int


def run_scope(scope: Scope, chosen: ScopeOptions, options: RunOptions) -> int:
    """Gives the exit code."""
    repo, started = scope.repo, time.time()
    with work_tree_lock(repo), deferred_signals():
        run_id, outer = run_folders.new_run_id(), outer_logs()
        state = run_folders.state_folder(repo, chosen.state_dir)
        folder = run_folders.open_run_folder(repo, options.out or (outer and outer / f"run-{run_id}"), run_id)
        setting = Setting(
            repo,
            scope.config,
            scope.change,
            scope.invocation,
            run_id,
            folder,
            state,
            chosen.context,
            chosen.no_agents,
            not chosen.no_cache,
        )
        result = _Run(scope, setting, options).result()._replace(shard=str(scope.shard or ""))
        # Shards can be merged only where they did the same job.
        job = digest(scope.config.digest, sorted(chosen.named), chosen.no_agents, chosen.agent, chosen.context)
        result = publish_result(result._replace(config_digest=job), setting, scope.host, started)
        return show_result(result, folder, chosen.output_format, quiet=options.verbosity < 0)


def publish_result(result: RunResult, setting: Setting, host: Host, started: float) -> RunResult:
    """Stamps `result`, writes its reports and tells the host."""
    result = result._replace(
        id=setting.run_id,
        started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
        seconds=round(time.time() - started, 3),
        config_digest=result.config_digest or setting.config.digest,
    )
    write_reports(result, setting.folder)
    if not outer_depth():
        run_folders.remember_last_run(setting.state, setting.folder)
        host.announce(result, setting.folder)
    return result


class _Run:
    def __init__(self, scope: Scope, setting: Setting, options: RunOptions) -> None:
        self._scope, self._setting, self._options = scope, setting, options
        self._session: Session | None = None
        self._schedule: Schedule | None = None
        self._stopped: RalphError | None = None
        self._delivered: Sequence[str] = ()
        self._delivery = ""

    def result(self) -> RunResult:
        try:
            self._work()
        except UsageError:
            raise
        except (RalphError, OSError) as error:
            self._stopped = RalphError.of(error)
        return self._summed_up()

    def _work(self) -> None:
        scope, options = self._scope, self._options
        self._refuse_edits_that_are_not_judged()
        wants_commit = options.on_fix in ("commit", "push") and bool(scope.selections)
        was_clean = (
            wants_commit and not changes.visible(changes.work_tree_changes(scope.repo), scope.config.ignore).files
        )
        progress = open_progress(verbosity=options.verbosity, live=not scope.invocation.in_ci and not outer_depth())
        with open_session(self._setting, progress, [selection.subagent for selection in scope.selections]) as session:
            self._session, self._schedule = session, Schedule(session, scope.router, scope.selections)
            self._schedule.run()
            stop_if_interrupted()
            if session.fault:
                self._stopped = RalphError(session.fault)
            elif session.tree.fixes:
                self._deliver(session, self._schedule, was_clean)

    def _refuse_edits_that_are_not_judged(self) -> None:
        """Work happens in place, so a verdict on a commit needs the files on disk to be that commit's."""
        scope, pushing = self._scope, self._scope.host.invocation.trigger == "pre-push"
        if not scope.selections or not (scope.change.kind == "staged" or (pushing and scope.change.kind == "commits")):
            return
        edited = sorted(path for path, unstaged in changes.uncommitted(scope.repo).items() if unstaged or pushing)
        edited = [path for path in edited if not scope.config.ignore.matches(path)]
        in_the_way = set()
        for subagent, files, _ in scope.selections:
            has_rules = scope.router.rules_of(subagent)
            in_the_way |= set(scope.router.matched(subagent, edited) if has_rules else set(edited).intersection(files))
        if in_the_way:
            kind, step = ("uncommitted", "Commit") if pushing else ("unstaged", "Stage")
            raise RalphError(
                f"There are {kind} edits in {some_paths(sorted(in_the_way), 20)}, so the files on disk are not what "
                f"git would record. {step} them, or set them aside with `git stash --keep-index`."
            )

    def _deliver(self, session: Session, schedule: Schedule, was_clean: bool) -> None:
        on_fix, branch, fixes = self._options.on_fix, self._options.branch, session.tree.fixes
        converged = not any(job.subagent.required and verdict_of(job).status not in SETTLED for job in schedule.jobs)
        ready = fixes if converged else schedule.converged_fixes() if branch else {}
        if ready and (branch or on_fix in ("commit", "push")):
            from ralph_ci.app.delivery import deliver

            whole = session.tree.tracker.changes(ready)
            delivery = Delivery(False, "The fixes were not delivered: some are too large, or in a nested repository.")
            if len(whole) == len(ready):
                host, run_id = self._scope.host, self._setting.run_id
                delivery = deliver(
                    session.repo, host, on_fix=on_fix, branch=branch, changes=whole, was_clean=was_clean, run_id=run_id
                )
            self._delivered, self._delivery = list(ready) if delivery.delivered else (), delivery.message
        elif converged and on_fix == "pass":
            self._delivered = list(fixes)

    def _summed_up(self) -> RunResult:
        session, stopped = self._session, self._stopped
        interrupted = isinstance(stopped, Interrupted)
        unfinished = Verdict("interrupted") if interrupted else Verdict("error", "The run stopped before it was done.")
        subagents = tuple(tally(job, unfinished) for job in (self._schedule.jobs if self._schedule else ()))
        fixed = tuple(sorted(session.tree.fixes)) if session else ()
        undelivered = tuple(sorted(set(fixed).difference(self._delivered)))
        must_deliver = self._options.on_fix != "pass" or self._options.branch is not None
        known_fixes = {path for entry in subagents if not entry.fails_the_run for path in entry.fixed_files}
        outcome = judge_run(
            subagents,
            undelivered=must_deliver and not known_fixes.isdisjoint(undelivered),
            stopped_with=stopped.exit_code if stopped else None,
        )
        return blank_result(self._scope.invocation, self._scope.change)._replace(
            **outcome._asdict(),
            fixed_files=fixed,
            subagents=subagents,
            undelivered_files=undelivered,
            reason=mask(str(stopped or "")),
            delivery=mask(self._delivery),
            notices=tuple(map(mask, session.notices if session else self._scope.change.notices)),
        )
