"""`goal start` and `goal resume`, from their locks to their reports."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ralph_ci.app.config_loading import TABLES
from ralph_ci.app.scope import ScopeOptions, trusted_config, without_own_folders
from ralph_ci.cli.output import blank_result, show_result
from ralph_ci.cli.running import publish_result
from ralph_ci.core import errors
from ralph_ci.core.changes import ChangeSet
from ralph_ci.core.config import Config
from ralph_ci.core.errors import Interrupted, RalphError, UsageError
from ralph_ci.core.results import RunResult, RunStatus
from ralph_ci.core.text import some_paths
from ralph_ci.core.verdict import Verdict
from ralph_ci.engine.opening import open_session
from ralph_ci.engine.session import Session, Setting
from ralph_ci.engine.tally import tally
from ralph_ci.goals import starting
from ralph_ci.goals.bookmark import mark_run, read_bookmark
from ralph_ci.goals.model import Goal, Spent
from ralph_ci.goals.pursuit import Pursuit
from ralph_ci.goals.sharing import SharedJournal
from ralph_ci.goals.starting import GoalRequest
from ralph_ci.goals.store import GoalStore
from ralph_ci.goals.verdict import GoalVerdict, criterion_results, ending_of, no_verdict
from ralph_ci.goals.worker import goal_config, worker_for
from ralph_ci.hosts import detect_host
from ralph_ci.reports.progress import open_progress
from ralph_ci.system.masking import mask
from ralph_ci.system.nesting import MAX_DEPTH, outer_depth
from ralph_ci.system.signals import deferred_signals, signals_set_aside
from ralph_ci.workspace import run_folders
from ralph_ci.workspace.lock import work_tree_lock

_RUN_STATUS: dict[int, RunStatus] = {
    errors.GREEN: "green",
    errors.RED: "red",
    errors.GOAL_UNFINISHED: "red",
    errors.NO_VERDICT: "error",
}


class WorkOptions(NamedTuple):
    branch: str | None
    max_rounds: int
    time_limit: float | None
    agent: str | None
    context: str
    config_path: Path | None
    out: Path | None
    state_dir: Path | None
    output_format: str
    quiet: bool
    verbose: bool


def work(place: GoalStore, wish: GoalRequest | None, options: WorkOptions) -> int:
    """Without `wish`, resumes. Gives the exit code."""
    place.refuse_from_inside_a_loop()
    if outer_depth() >= MAX_DEPTH:
        raise UsageError(f"Loops nest at most {MAX_DEPTH} deep. Look for a command that starts a goal.")
    repo, host, started = place.repo, detect_host(), time.time()
    config, notices = trusted_config(repo, host, ScopeOptions(config_path=options.config_path, agent=options.agent))
    config = goal_config(without_own_folders(repo, config, options.out, options.state_dir), options.time_limit)
    _refuse_without_agent(config)
    state = run_folders.state_folder(repo, options.state_dir)
    with work_tree_lock(repo), place.journal.sole_runner(), deferred_signals():
        run_id = run_folders.new_run_id()
        change = ChangeSet((), "work tree", repo.head, repo.head, tuple(notices))
        # The folder is opened once the command is known to be allowed: that clears an earlier run out of it.
        setting = Setting(
            repo, config, change, host.invocation, run_id, Path(), state, options.context, use_cache=False
        )
        call = _Call(place, setting, options)
        result = publish_result(call.result(wish), call.setting, host, started)
        return show_result(result, call.setting.folder, options.output_format, quiet=options.quiet)


def _refuse_without_agent(config: Config) -> None:
    if config.goal_worker.agent is None:
        presets = ", ".join(TABLES.presets)
        raise UsageError(f"A goal needs an agent. Add `agent: NAME` to {config.path}, or give --agent: {presets}.")


class _Call:
    def __init__(self, place: GoalStore, setting: Setting, options: WorkOptions) -> None:
        self._place, self._journal, self.setting, self._options = place, place.journal, setting, options
        self._notices = list(setting.change.notices)
        self._journal.warn = self._notices.append
        self._goal: Goal | None = None
        self._shared: SharedJournal | None = None
        self._session: Session | None = None
        self._pursuit: Pursuit | None = None

    def result(self, wish: GoalRequest | None) -> RunResult:
        ending = None
        try:
            self._goal = self._find(wish)
        except UsageError:
            raise
        except (RalphError, OSError) as error:
            ending = _ending_after(error)
        folder = run_folders.open_run_folder(self.setting.repo, self._options.out, self.setting.run_id)
        self.setting = self.setting._replace(folder=folder)
        if self._goal:
            ending = ending_of(self._goal) or self._pursue(self._goal)
        assert ending is not None
        return self._summed_up(ending)

    def _find(self, wish: GoalRequest | None) -> Goal:
        place, own = self._place, self._journal.latest()
        branch = place.branch or (own.branch if own and not own.finished else None)
        shared = place.shared(branch) if branch else None
        with self._journal.locked():
            goal = starting.start(place, shared, wish) if wish else starting.resume(place, shared)
            if shared is None or goal.branch is None or goal.status != "active":
                return goal
            self._shared = shared
            # An entry is pushed at once, so that a refusal comes before any call is paid for.
            return place.existing(shared.share(Spent()).goal)

    def _pursue(self, goal: Goal) -> GoalVerdict:
        try:
            ending = self._in_session(goal)
        except (RalphError, OSError) as error:
            ending = _ending_after(error)
        try:
            with signals_set_aside():
                if self._shared:
                    self._shared.share()
        except (RalphError, OSError) as error:
            if str(error) != ending.reason:
                self._notices.append(f"The goal's latest state is not on the remote. {error}")
            if ending.exit_code in (errors.RED, errors.GOAL_UNFINISHED):
                ending = no_verdict(ending.reason)
        with suppress(RalphError, OSError):
            self._goal = self._journal.latest()
        return ending

    def _in_session(self, goal: Goal) -> GoalVerdict:
        setting, options = self.setting, self._options
        uncommitted = self._bring_in(self._shared) if self._shared else []
        if setting.invocation.in_ci and not self._shared:
            self._notices.append("Without --branch, the work and the tokens spent are lost with this runner.")
        setting = setting._replace(takes_over=read_bookmark(self._journal).open_run)
        verbosity = -1 if options.quiet else int(options.verbose)
        progress = open_progress(verbosity=verbosity, live=not setting.invocation.in_ci and not outer_depth())
        with open_session(setting, progress, [worker_for(goal, setting.config, options.max_rounds)]) as session:
            mark_run(self._journal, setting.run_id)
            self._session, self._journal.warn = session, session.notice
            for notice in self._notices:
                session.notice(notice)
            self._notices = session.notices
            self._pursuit = Pursuit(session, goal, self._journal, self._shared, options.max_rounds)
            ending = self._pursuit.run()
            # After an error, the last edits may not have reached the branch: the next call takes them over.
            if ending.exit_code != errors.NO_VERDICT or session.fault:
                mark_run(self._journal, "")
            if kept_back := [path for path in uncommitted if path not in session.tree.fixes]:
                session.notice(
                    f"The checks saw your uncommitted changes, which the branch lacks: {some_paths(kept_back)}"
                )
        return ending

    def _bring_in(self, shared: SharedJournal) -> list[str]:
        """Gives the user's uncommitted files."""
        rescue = self.setting.state.rescue(self.setting.run_id, "before-branch")
        written, uncommitted = shared.work.bring_in(rescue)
        if written:
            brought = f"Brought in {some_paths(written)} from `{shared.branch}`"
            self._notices.append(f"{brought}. What that replaced is saved in {rescue}")
        return [path for path in uncommitted if not self.setting.config.ignore.matches(path)]

    def _summed_up(self, ending: GoalVerdict) -> RunResult:
        session, pursuit, goal = self._session, self._pursuit, self._goal
        criteria = criterion_results(goal) if goal else ()
        unmet = max(1, sum(not one.met for one in criteria)) if ending.exit_code else 0
        entries = []
        if pursuit:
            entry = tally(pursuit.job, Verdict(ending.status))
            entry = entry._replace(tokens=pursuit.meter.tokens, seconds=sum(one.seconds for one in entry.rounds))
            entries.append(entry._replace(open_failures=unmet, changed_files=0))
        fixed = tuple(sorted(session.tree.fixes)) if session else ()
        pushed = fixed and self._shared and ending.exit_code != errors.NO_VERDICT and not self._shared.work.unpushed
        return blank_result(self.setting.invocation, self.setting.change)._replace(
            status=_RUN_STATUS.get(ending.exit_code, "interrupted"),
            exit_code=ending.exit_code,
            fixed_files=fixed,
            subagents=tuple(entries),
            open_failures=unmet,
            reason=mask(ending.reason),
            delivery=f"The work is on the branch `{self._shared.branch}`." if pushed and self._shared else "",
            notices=tuple(map(mask, self._notices)),
            criteria=tuple(one._replace(text=mask(one.text), evidence=mask(one.evidence)) for one in criteria),
        )


def _ending_after(error: RalphError | OSError) -> GoalVerdict:
    if isinstance(error, Interrupted):
        return GoalVerdict(error.exit_code, "interrupted", "The goal stays as it is; `ralph-ci goal resume` goes on.")
    return no_verdict(str(RalphError.of(error)))
